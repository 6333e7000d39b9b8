// Landmark definitions, in annotation order, and their rendering.
import { svg } from "../dom.js";

const definePoint = (name, label, hint, diagramPosition, optional = false) => ({ name, label, hint, diagramPosition, optional });
export const POINTS = [
  definePoint("right_eye", "Right eye", "the middle of their right eye, on your left", [36, 54]),
  definePoint("left_eye", "Left eye", "the middle of their left eye, on your right", [64, 54]),
  definePoint("nose", "Nose tip", "the tip of the nose", [50, 72]),
  definePoint("right_mouth", "Mouth, right", "the corner of the mouth on your left", [38, 86]),
  definePoint("left_mouth", "Mouth, left", "the corner of the mouth on your right", [62, 86]),
  definePoint("right_wing", "Nose, right", "the outer edge of the nostril on your left", [42, 74], true),
  definePoint("left_wing", "Nose, left", "the outer edge of the nostril on your right", [58, 74], true),
  definePoint("chin", "Chin", "the lowest point of the chin", [50, 106], true),
  definePoint("hair_a", "Hair corner 1", "a corner of a rectangle that holds only hair", [38, 13], true),
  definePoint("hair_b", "Hair corner 2", "the opposite corner of that rectangle", [62, 25], true),
];

export const isComplete = (marks) => POINTS.every(({ name, optional }) => optional || marks[name]);

/** The text of a landmark file, where (0, 0) is the center of the first pixel. Export must work without the server. */
export const formatLandmarkFile = (marks) => POINTS.filter(({ name }) => marks[name])
  .map(({ name }) => `${name} ${marks[name].map((value) => (value - 0.5).toFixed(3)).join(" ")}\n`).join("");

/** Bounding box of all landmarks, padded to include the hair. Undefined without both eyes and `right_mouth`. */
export function computeFaceBounds(marks) {
  const [right, left, mouth] = [marks.right_eye, marks.left_eye, marks.right_mouth];
  if (!right || !left || !mouth) return undefined;
  const radius = 2.1 * Math.max(Math.hypot(right[0] - left[0], right[1] - left[1]), Math.hypot(right[0] - mouth[0], right[1] - mouth[1]));
  const [x, y] = [(right[0] + left[0]) / 2, (right[1] + left[1]) / 2];
  const [xs, ys] = [0, 1].map((axis) => Object.values(marks).map((position) => position[axis]));
  return [Math.min(x - 0.8 * radius, ...xs), Math.min(y - radius, ...ys), Math.max(x + 0.8 * radius, ...xs), Math.max(y + radius, ...ys)];
}

export function renderLandmarks(marks, currentName, pixelScale) {
  const { hair_a: a, hair_b: b } = marks;
  const hair = a && b && svg("path.outline", { d: `M${a}H${b[0]}V${b[1]}H${a[0]}z` });
  return [hair, POINTS.map(({ name }, index) => marks[name] &&
    svg(name === currentName ? "g.mark.current" : "g.mark", { "data-handle": name, transform: `translate(${marks[name]}) scale(${pixelScale})` },
      svg("circle.reach", { r: 12 }), svg("circle.halo", { r: 7 }), svg("circle.ring", { r: 7 }), svg("circle.dot", { r: 1.3 }),
      svg("text", { x: 9, y: -8 }, index + 1)))];
}

/** Schematic face that highlights the position of `currentPoint`. */
export const renderFaceDiagram = (currentPoint) =>
  svg("svg.sketch", { viewBox: "8 0 84 114", "aria-hidden": true },
    svg("path.hair", { d: "M17 58C8 20 30 5 50 5s42 15 33 53C79 40 70 32 50 32S21 40 17 58z" }),
    svg("path", { d: "M18 54c0 30 14 52 32 52s32-22 32-52M28 54q8-6 16 0-8 5-16 0M56 54q8-6 16 0-8 5-16 0M46 66q-8 9 0 10h8q8-1 0-10M38 86q12 8 24 0" }),
    currentPoint?.name.startsWith("hair") && svg("path", { d: "M38 13h24v12H38z" }),
    currentPoint && svg("circle", { cx: currentPoint.diagramPosition[0], cy: currentPoint.diagramPosition[1], r: 4.5 }));
