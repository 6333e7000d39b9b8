// Draws regions on a zoomable album photo, and moves their corners.
import { h, replaceChildrenKeepingFocus, svg } from "../dom.js";
import { createIcon } from "../icons.js";
import { ARROW_KEY_DIRECTIONS, PhotoViewer } from "../photo-viewer.js";
import { getFileName, getImageUrl } from "./common.js";

const MIN_SIDE = 8; // screen pixels
const HANDLE_RADIUS = 8; // screen pixels

/** @param {number[]} box */
export const getBoxCorners = ([left, top, right, bottom]) => [[left, top], [right, top], [right, bottom], [left, bottom]];

export class RegionEditor {
  /** @type {number[][][]} Each is four corners, or with `isSingleBox` two opposite ones. */
  regions = [];
  /** @type {number[]} */
  #dragBox = [];

  /** `fixedBoxes` are shown, but cannot be edited. */
  constructor(photo, { onChange, isSingleBox = false, fixedBoxes = /** @type {number[][]} */ ([]) }) {
    this.photo = photo;
    this.onChange = onChange;
    this.isSingleBox = isSingleBox;
    this.fixedBoxes = fixedBoxes;
    this.viewer = new PhotoViewer("The photo. Tab goes to each corner, and arrow keys move it.", {
      drawOverlay: () => this.#renderOverlay(),
      isDrawing: (event) => !event.shiftKey && !(/** @type {Element} */ (event.target).closest("[data-handle]")),
      onDraw: (point, phase) => this.#drawBox(this.viewer.clampPoint(point), phase),
      onDrag: (handle, point) => this.#moveCorner(handle, () => point),
    });
    this.viewer.canvas.onkeydown = (event) => {
      const { handle } = /** @type {SVGElement} */ (event.target).dataset;
      if (!handle || !ARROW_KEY_DIRECTIONS[event.key]) return;
      event.preventDefault();
      this.#moveCorner(handle, (point) => this.viewer.offsetPoint(point, event.key, event.shiftKey ? 20 : 2));
    };
    this.viewer.showPhoto({ size: [photo.width, photo.height], src: getImageUrl(`album/photos/${photo.id}/picture`, { side: 4096 }) });
  }

  setRegions(regions) {
    this.regions = regions;
    this.#renderOverlay();
    this.onChange();
  }

  /** The default box is in the center of the view, for those who cannot drag. */
  addBox(box = [-60, 60].flatMap((offset) => this.viewer.clampPoint(this.viewer.center.map((value) => value + offset * this.viewer.pixelScale)))) {
    this.setRegions(this.isSingleBox ? [[box.slice(0, 2), box.slice(2)]] : [...this.regions, getBoxCorners(box)]);
  }

  renderLayout(backHash, title, instructions, ...panelContent) {
    return h("div.region-editor",
      h("div.row", h("a.button", { href: backHash, "aria-keyshortcuts": "Escape" }, createIcon("left"), "Back"), h("h2", getFileName(this.photo.path))),
      h("div.workspace", h("div.guide.card", h("p", h("b", title), instructions)), this.viewer.element,
        h("div.panel", panelContent, h("p.soft.keys", "Drag with Shift to pan. Tab goes to each corner, and arrow keys move it."))));
  }

  #drawBox(point, phase) {
    const box = [...(phase === "start" ? point : this.#dragBox.slice(0, 2)), ...point];
    this.#dragBox = phase === "end" ? [] : box;
    const isLargeEnough = [0, 1].every((axis) => Math.abs(box[axis] - box[axis + 2]) > MIN_SIDE * this.viewer.pixelScale);
    if (phase === "end" && isLargeEnough) this.addBox(box);
    else this.#renderOverlay();
  }

  #moveCorner(handle, getPosition) {
    const [regionIndex, cornerIndex] = handle.split("-").map(Number);
    this.regions[regionIndex][cornerIndex] = getPosition(this.regions[regionIndex][cornerIndex]);
    this.#renderOverlay();
  }

  #renderOverlay() {
    const { overlay, pixelScale } = this.viewer;
    const renderPolygon = (selector, points) => svg(selector, { points: (points.length === 2 ? getBoxCorners(points.flat()) : points).join(" ") });
    const renderLabel = (points, index) => {
      const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
      return svg("text", { transform: `translate(${x} ${y}) scale(${pixelScale})` }, index + 1);
    };
    replaceChildrenKeepingFocus(overlay,
      this.fixedBoxes.map((box) => renderPolygon("polygon.outline.fixed", getBoxCorners(box))),
      this.regions.map((points, index) => svg("g.region", renderPolygon("polygon.outline", points), !this.isSingleBox && renderLabel(points, index),
        points.map(([cx, cy], corner) => svg("circle", { cx, cy, r: HANDLE_RADIUS * pixelScale, tabindex: 0, role: "button", "aria-label": `Corner ${corner + 1} of outline ${index + 1}`,
          "data-handle": `${index}-${corner}`, "data-focus": `${index}-${corner}` })))),
      this.#dragBox.length > 0 && renderPolygon("polygon.outline.current", getBoxCorners(this.#dragBox)));
  }
}
