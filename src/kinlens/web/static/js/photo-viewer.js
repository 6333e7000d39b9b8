// Zoomable, pannable photo. Coordinates are fractional pixels of the original photo.
import { buildApiUrl } from "./api.js";
import { clamp, h, svg } from "./dom.js";
import { createButton } from "./widgets.js";

const DRAG_THRESHOLD = 4; // screen pixels
const MAX_ZOOM = 40;
const PREVIEW_SIZE = 1600;
export const ARROW_KEY_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class PhotoViewer {
  pixelScale = 1; // photo pixels per screen pixel
  overlay = svg("g");
  #preview = svg("image", { preserveAspectRatio: "none" });
  #detailLayer = svg("g");
  #center = [0, 0];
  #extent = [1, 1];

  /**
   * @param {string} label
   * @param {object} handlers
   * @param {() => void} handlers.drawOverlay
   * @param {(point: number[], handle?: string) => void} [handlers.onClick]
   * @param {(handle: string, point: number[], phase: "start" | "move") => void} [handlers.onDrag]
   * @param {(event: PointerEvent) => boolean} [handlers.isDrawing] Whether a press calls `onDraw` instead of panning.
   * @param {(point: number[], phase: "start" | "move" | "end") => void} [handlers.onDraw]
   * @param {(point: number[] | null) => void} [handlers.onHover]
   * @param {...Element} controls
   */
  constructor(label, handlers, ...controls) {
    this.handlers = handlers;
    this.canvas = svg("svg", { tabindex: 0, role: "application", "aria-label": label }, this.#preview, this.#detailLayer, this.overlay);
    this.element = h("div.stage", this.canvas, h("div.zoom", controls,
      createButton("Whole photo", () => this.fitBox()),
      createButton("Zoom out", () => this.zoomBy(1 / 1.5), { iconName: "minus", iconOnly: true, "data-repeatable": true }),
      createButton("Zoom in", () => this.zoomBy(1.5), { iconName: "plus", iconOnly: true, "data-repeatable": true })));
    this.canvas.onpointerdown = (event) => event.button === 0 && event.isPrimary && this.#handlePointerDown(event);
    this.canvas.addEventListener("pointermove", (event) => handlers.onHover?.(this.#toPhotoPoint(event)));
    this.canvas.onpointerleave = () => handlers.onHover?.(null);
    this.canvas.onwheel = (event) => {
      if (!event.ctrlKey) return; // pinch gestures also set ctrlKey; without it, the page scrolls
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100), this.#toPhotoPoint(event));
    };
    new ResizeObserver(() => this.#updateViewport()).observe(this.element);
  }

  get center() {
    return this.#center;
  }

  showPhoto(photo, box) {
    this.photo = photo;
    // Replace the element: after an href change, it would show the previous photo while loading.
    const [width, height] = photo.size;
    const preview = svg("image", { href: photo.src ?? buildApiUrl(`photos/${photo.key}/picture`, { side: PREVIEW_SIZE }), width, height, preserveAspectRatio: "none" });
    this.#preview.replaceWith((this.#preview = preview));
    this.#detailLayer.replaceChildren();
    this.fitBox(box);
  }

  /** @param {number[]} [box] Left, top, right and bottom. The default is the whole photo. */
  fitBox([left, top, right, bottom] = [0, 0, ...this.photo.size]) {
    [this.#center, this.#extent] = [[(left + right) / 2, (top + bottom) / 2], [right - left, bottom - top]];
    this.#updateViewport();
  }

  zoomBy(factor, anchor = this.#center) {
    const maxPixelScale = (4 * Math.max(...this.photo.size)) / this.canvas.clientHeight;
    const scaleRatio = clamp(this.pixelScale / factor, 1 / MAX_ZOOM, maxPixelScale) / this.pixelScale;
    this.#extent = this.#extent.map((side) => side * scaleRatio);
    this.#center = this.#center.map((value, axis) => anchor[axis] + (value - anchor[axis]) * scaleRatio);
    this.#updateViewport();
  }

  /** Pan only if `point` is outside the viewport. */
  revealPoint(point) {
    const viewportSize = [this.canvas.clientWidth, this.canvas.clientHeight];
    if (point.every((value, axis) => Math.abs(value - this.#center[axis]) < (viewportSize[axis] * this.pixelScale) / 2)) return;
    this.#center = point;
    this.#updateViewport();
  }

  /** Move `point`, or else the viewport center, by `distance` screen pixels in the direction of an arrow `key`. */
  offsetPoint(point, key, distance) {
    return this.clampPoint((point ?? this.#center).map((value, axis) => value + this.pixelScale * distance * ARROW_KEY_DIRECTIONS[key][axis]));
  }

  clampPoint(point) {
    return point.map((value, axis) => clamp(value, 0, this.photo.size[axis]));
  }

  #toPhotoPoint({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.canvas.getScreenCTM()?.inverse());
    return [x, y];
  }

  #handlePointerDown(downEvent) {
    const handle = downEvent.target.closest("[data-handle]")?.dataset.handle;
    const start = this.#toPhotoPoint(downEvent);
    let isDragging = false;
    this.canvas.setPointerCapture(downEvent.pointerId);
    if (this.handlers.isDrawing?.(downEvent)) return this.#trackDrawing(start);
    this.canvas.onpointermove = (event) => {
      if (!event.isPrimary || (!isDragging && Math.hypot(event.clientX - downEvent.clientX, event.clientY - downEvent.clientY) < DRAG_THRESHOLD)) return;
      const point = this.#toPhotoPoint(event);
      if (handle && this.handlers.onDrag) this.handlers.onDrag(handle, this.clampPoint(point), isDragging ? "move" : "start");
      else {
        this.#center = this.clampPoint(this.#center.map((value, axis) => value + start[axis] - point[axis]));
        this.#updateViewport();
      }
      isDragging = true;
    };
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => {
      if (!event.isPrimary) return;
      this.canvas.onpointermove = this.canvas.onpointerup = this.canvas.onpointercancel = null;
      const isOnPhoto = this.clampPoint(start).every((value, axis) => value === start[axis]);
      // Act on the click that follows, since only that event tells a double click apart.
      this.canvas.onclick = !isDragging && event.type === "pointerup" && isOnPhoto ? () => this.handlers.onClick?.(start, handle) : null;
    };
  }

  #trackDrawing(start) {
    this.handlers.onDraw?.(start, "start");
    this.canvas.onpointermove = (event) => event.isPrimary && this.handlers.onDraw?.(this.#toPhotoPoint(event), "move");
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => {
      if (!event.isPrimary) return;
      this.canvas.onpointermove = this.canvas.onpointerup = this.canvas.onpointercancel = this.canvas.onclick = null;
      this.handlers.onDraw?.(this.#toPhotoPoint(event), "end");
    };
  }

  #updateViewport() {
    const { width, height } = this.canvas.getBoundingClientRect();
    if (!this.photo || !width) return;
    this.pixelScale = Math.max(this.#extent[0] / width, this.#extent[1] / height);
    const size = [width * this.pixelScale, height * this.pixelScale];
    const origin = this.#center.map((value, axis) => value - size[axis] / 2);
    this.canvas.setAttribute("viewBox", [...origin, ...size].join(" "));
    this.handlers.drawOverlay();
    clearTimeout(this.detailTimer);
    this.detailTimer = setTimeout(() => this.#loadDetail(origin, size), 120);
  }

  /** Overlay a higher-resolution crop when the preview is upscaled. */
  #loadDetail(origin, size) {
    const downscaleFactor = Math.max(...this.photo.size) / PREVIEW_SIZE;
    if (this.photo.src || downscaleFactor <= 1 || this.pixelScale / devicePixelRatio >= downscaleFactor) return this.#detailLayer.replaceChildren();
    const [left, top] = this.clampPoint(origin).map(Math.floor);
    const [right, bottom] = this.clampPoint(origin.map((value, axis) => value + size[axis])).map(Math.ceil);
    const href = buildApiUrl(`photos/${this.photo.key}/detail`, { left, top, right, bottom });
    const image = svg("image", { href, x: left, y: top, width: right - left, height: bottom - top, preserveAspectRatio: "none" });
    image.onload = () => image.previousSibling?.remove();
    this.#detailLayer.append(image);
  }
}
