import { buildApiUrl } from "./api.js";
import { h } from "./dom.js";

/** `createOverlay(face)` returns the element to position over the bounding box of `face`. */
export function renderPhotoWithOverlays(photo, faces, createOverlay) {
  const [width, height] = photo.size;
  const toCssPercent = (length, total) => `${(100 * length) / total}%`;
  const boxes = faces.map((face) => {
    const [left, top, right, bottom] = face.box;
    const box = createOverlay(face);
    box.classList.add("box");
    Object.assign(box.style, { left: toCssPercent(left, width), top: toCssPercent(top, height),
      width: toCssPercent(right - left, width), height: toCssPercent(bottom - top, height) });
    return box;
  });
  const src = photo.src ?? buildApiUrl(`photos/${photo.key}/picture`);
  return h("div.framed", { style: { "--aspect": width / height } }, h("img", { src, alt: photo.name, draggable: "false" }), boxes);
}
