// A brush for skin masks. The strokes stay vectors here; the server rasterizes them at the photo's full size.
import { ApiError, buildApiUrl, downloadFile, getJson, sendRequest } from "../api.js";
import { openConfirmDialog } from "../dialogs.js";
import { h, isTyping, replaceChildren, svg } from "../dom.js";
import { PhotoNavigator } from "../photo-navigator.js";
import { ARROW_KEY_DIRECTIONS, PhotoViewer } from "../photo-viewer.js";
import { createButton, createCodeBlock, createField, createHeading, createNote, createToggleGroup, showToast } from "../widgets.js";

const roundPoint = (point) => point.map((value) => Math.round(value * 10) / 10);
const formatPath = (points) => `M${points[0]}L${points.join(" ")}`;
const renderStroke = ([points, diameter, isSkin]) => svg("path.stroke", { d: formatPath(points), "stroke-width": diameter, stroke: isSkin ? "#fff" : "#000" });

export function createView() {
  const drafts = new Map(); // photo key to its unsaved strokes, and the revision that this tab wrote
  let draft, cursor;
  let tool = "paint";
  const [savedLayer, strokeLayer] = [svg("g"), svg("g")];
  const [overlay, cursorCircle] = [svg("rect.skin-overlay", { mask: "url(#skin-mask)" }), svg("circle.outline")];
  const viewer = new PhotoViewer("The photo. Arrow keys move the brush; Space paints.", {
    drawOverlay: drawCursor,
    isDrawing: (event) => tool !== "pan" && !event.shiftKey,
    onDraw: (point, phase) => (phase === "start" ? startStroke(point) : phase === "move" && extendStroke(point)),
    onHover: (point) => ((cursor = point), drawCursor()),
  });
  viewer.overlay.append(svg("mask", { id: "skin-mask" }, savedLayer, strokeLayer), overlay, cursorCircle);
  const sizeSlider = h("input", { type: "range", min: 2, max: 120, value: 30, oninput: () => ((cursor ??= viewer.center), drawCursor()) });
  const status = h("div.status", { role: "status" });
  const saveButton = createButton("Save mask", saveMask, { variant: "primary", iconName: "check" });
  const undoButton = createButton("Undo", undoStroke, { iconName: "undo", "data-repeatable": true });
  const photoNavigator = new PhotoNavigator(h("div.workspace",
    h("div.guide.card", h("p", h("b", "Paint all the skin"), "Leave out eyes, lips and hair. Whatever is not painted counts as not skin.")), viewer.element,
    h("div.panel", createToggleGroup("Tool", [["paint", "Paint"], ["erase", "Erase"], ["pan", "Pan"]], (value) => (tool = value)), createField("Size of the brush", sizeSlider),
      h("div.row", saveButton, undoButton, createButton("Download", downloadMask, { iconName: "download" })), status,
      h("p.soft", "Then train on the photos and their masks:"), createCodeBlock("kinlens skin train DIRECTORY -o skin.model"),
      h("p.soft.keys", "Drag with Shift to pan. Arrow keys move the brush, and Space paints."))),
  { isDone: (entry) => entry.masked, loadData: (photo) => getJson(`skin/${photo.key}`), onOpen: showPhoto });
  const element = h("div", createHeading("Skin", "Label skin by hand, to train a skin model of your own."), photoNavigator.element);

  const getDiameter = () => sizeSlider.valueAsNumber * viewer.pixelScale;
  const buildRequest = ({ strokes, stored }) => ({ strokes: [...strokes], use_saved: !stored.problem });

  function drawCursor() {
    const [cx, cy] = cursor ?? [0, 0];
    for (const [name, value] of Object.entries({ cx, cy, r: cursor && tool !== "pan" ? getDiameter() / 2 : 0 })) cursorCircle.setAttribute(name, String(value));
  }

  function showPhoto(photo, stored) {
    if (!drafts.has(photo.key)) drafts.set(photo.key, { photo, strokes: [] });
    [draft, cursor] = [Object.assign(drafts.get(photo.key), { stored }), null];
    viewer.showPhoto(photo);
    renderMask();
  }

  function renderMask() {
    const { photo: { key, size: [width, height] }, stored: { revision, problem } } = draft;
    overlay.setAttribute("width", width);
    overlay.setAttribute("height", height);
    replaceChildren(savedLayer, revision && !problem && svg("image", { href: buildApiUrl(`skin/${key}/preview`, { revision }), width, height, preserveAspectRatio: "none" }));
    replaceChildren(strokeLayer, draft.strokes.map(renderStroke));
    renderStatus();
  }

  function renderStatus() {
    const { photo, strokes, stored } = draft;
    [saveButton.hidden, undoButton.ariaDisabled] = [photo.dropped, String(!strokes.length)];
    const message = photo.dropped ? "This photo was dropped here, so nothing can be saved beside it. Download the mask, and put it in the photo’s directory."
      : strokes.length ? "Not saved yet." : stored.revision && !stored.problem ? `Saved beside the photo as ${stored.name}.` : "This photo has no mask yet.";
    replaceChildren(status, stored.problem && createNote(stored.problem), h("p.soft", message));
  }

  function startStroke(point) {
    draft.strokes.push([[roundPoint(point)], getDiameter(), tool !== "erase"]);
    draft.isDownloaded = false;
    strokeLayer.append(renderStroke(draft.strokes.at(-1)));
    renderStatus();
  }

  function extendStroke(point) {
    const points = draft.strokes.at(-1)?.[0];
    if (!points || Math.hypot(...point.map((value, axis) => value - points.at(-1)[axis])) < 2 * viewer.pixelScale) return;
    points.push(roundPoint(point));
    strokeLayer.lastElementChild?.setAttribute("d", formatPath(points));
  }

  function undoStroke() {
    if (!draft?.strokes.pop()) return;
    draft.isDownloaded = false;
    strokeLayer.lastElementChild?.remove();
    renderStatus();
  }

  async function saveMask() {
    const [target, request] = [draft, buildRequest(draft)];
    const sendMask = (overwrite) => sendRequest("PUT", `skin/${target.photo.key}`, { ...request, revision: target.ownRevision, overwrite });
    const stored = await sendMask(false).catch(async (error) => {
      if (!(error instanceof ApiError && error.overridable)) throw error;
      return (await openConfirmDialog("Replace the mask?", `${error.message} Saving replaces it, and cannot be undone.`, "Replace")) && sendMask(true);
    });
    if (!stored) return;
    Object.assign(target, { stored, ownRevision: stored.revision, strokes: target.strokes.filter((stroke) => !request.strokes.includes(stroke)) });
    photoNavigator.updateEntry(target.photo.key, { masked: true });
    if (target === draft) renderMask();
    else showToast(`Saved ${stored.name}.`);
  }

  async function downloadMask() {
    const target = draft;
    const name = target.photo.dropped ? target.photo.name.replace(/(\.[^.]*)?$/, ".mask.png") : target.stored.name;
    await downloadFile(`skin/${target.photo.key}/download`, buildRequest(target), name);
    target.isDownloaded = true;
  }

  viewer.canvas.onkeydown = (event) => {
    if (ARROW_KEY_DIRECTIONS[event.key]) cursor = viewer.offsetPoint(cursor, event.key, event.shiftKey ? 40 : 4);
    else if (event.key === " ") startStroke((cursor ??= viewer.center));
    else return;
    event.preventDefault();
    viewer.revealPoint(cursor);
    drawCursor();
  };
  document.addEventListener("keydown", (event) => {
    if (element.isConnected && !document.querySelector("dialog") && (event.ctrlKey || event.metaKey) && event.key === "z" && (event.target === sizeSlider || !isTyping(event))) undoStroke();
  });
  addEventListener("beforeunload", (event) => drafts.values().some(({ strokes, isDownloaded }) => strokes.length && !isDownloaded) && event.preventDefault());
  return { element, showRoute: () => photoNavigator.refreshPhotos() };
}
