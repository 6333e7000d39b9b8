import { ApiError, downloadBlob, getJson, postRequest } from "../api.js";
import { openConfirmDialog } from "../dialogs.js";
import { h, isTyping, replaceChildren } from "../dom.js";
import { PhotoNavigator } from "../photo-navigator.js";
import { ARROW_KEY_DIRECTIONS, PhotoViewer } from "../photo-viewer.js";
import { createButton, createFaceStrip, createFileButton, createHeading, createNote, showToast } from "../widgets.js";
import { LandmarkAnnotation } from "./annotation.js";
import { computeFaceBounds, formatLandmarkFile, isComplete, POINTS, renderFaceDiagram, renderLandmarks } from "./points.js";

const MAX_IMPORT_BYTES = 1e6;
const getLandmarkFileName = (photo) => `${photo.name.split("/").at(-1)}.landmarks.txt`;

export function createView() {
  const annotations = new Map();
  /** @type {LandmarkAnnotation} */
  let annotation;
  let currentPoint;

  const viewer = new PhotoViewer("The photo. Arrow keys move the chosen point; Enter goes on to the next.", {
    drawOverlay: () => annotation && replaceChildren(viewer.overlay, renderLandmarks(annotation.marks, currentPoint?.name, viewer.pixelScale)),
    onClick(point, handle) {
      if (handle && handle !== currentPoint?.name) return selectPoint(findPoint(handle));
      if (!currentPoint) return showToast("Choose a point from the list first, or drag one.");
      setPointPosition(point);
      selectNextPoint();
    },
    onDrag(handle, point, phase) {
      currentPoint = findPoint(handle);
      setPointPosition(point, { coalesce: phase !== "start" });
    },
  }, createButton("Face", () => viewer.fitBox(computeFaceBounds(annotation.marks))));

  const rows = POINTS.map((point, index) =>
    h("button", { type: "button", onclick: () => selectPoint(point), onfocus: () => selectPoint(point) }, h("b", index + 1), h("span", point.label), h("small")));
  const [guide, status, otherFaces] = [h("div.guide.card", { "aria-live": "polite" }), h("div.status", { role: "status" }), h("div.others")];
  const saveButton = createButton("Save and go on", saveAndOpenNext, { variant: "primary", iconName: "check" });
  const undoButton = createButton("Undo", () => annotation.undoChange(), { iconName: "undo" });
  const clearButton = createButton("Clear point", clearPoint);
  const list = h("div.points", { role: "group", "aria-label": "Points" }, rows);
  const photoNavigator = new PhotoNavigator(h("div.workspace", guide, viewer.element,
    h("div.panel", list, h("div.row", saveButton, undoButton), status,
      h("div.row", createButton("Export", exportFile, { iconName: "download" }),
        createFileButton("Import", importFile, { iconName: "upload", accept: ".txt,.bak,.csv", multiple: false }), clearButton),
      otherFaces,
      h("p.soft.keys", "Arrow keys move the chosen point; with Shift, further. Drag the photo to pan."))), {
    isDone: (entry) => entry.marked,
    loadData: (photo) => getJson(`landmarks/${photo.key}`),
    onOpen: showPhoto,
  });
  const element = h("div", createHeading("Landmarks", "Mark a face by hand, for the methods that measure its parts."), photoNavigator.element);

  const findPoint = (name) => POINTS.find((point) => point.name === name);
  const setPointPosition = (point, options) => annotation.setLandmarks({ ...annotation.marks, [currentPoint.name]: point }, options);
  const selectNextPoint = () => selectPoint(POINTS[POINTS.indexOf(currentPoint) + 1]);

  function showPhoto(photo, stored) {
    annotation = annotations.get(photo.key);
    // Another tab or process may have modified the file since it was cached.
    const isStale = annotation && !annotation.hasUnsavedChanges && !areLandmarksClose(annotation.marks, stored.marks ?? {});
    if (!annotation || isStale) annotations.set(photo.key, (annotation = new LandmarkAnnotation(photo, stored, handleAnnotationChange)));
    else if (!annotation.hasUnsavedChanges) annotation.setRevision(stored.revision);
    currentPoint = annotation.state === "saved" ? null : POINTS[0]; // an accidental click must not move saved landmarks
    viewer.showPhoto(photo, computeFaceBounds(annotation.marks));
    replaceChildren(otherFaces, photo.faces.length > 1 && [h("p.soft", "A photo has one set of marks. Start from another face:"),
      createFaceStrip(photo, (face) => ({ "aria-label": `Face ${face.number}`, onclick: () => startFromFace(face) }))]);
    renderEditor();
  }

  /** Returns whether the landmarks were replaced. Only the detector's guess is replaced without confirmation. */
  async function replaceLandmarks(marks, source) {
    const target = annotation;
    const message = `${source} will replace this photo’s marks. ${target.photo.dropped ? "Undo brings them back." : "A copy of the saved ones is kept beside the photo."}`;
    if (target.state !== "guess" && !(await openConfirmDialog("Replace your marks?", message, "Replace"))) return false;
    await target.replaceLandmarks(marks);
    if (target === annotation) viewer.fitBox(computeFaceBounds(marks));
    return true;
  }

  function startFromFace({ guess, number }) {
    if (annotation.state !== "guess") return replaceLandmarks(guess, `The detector’s guess for face ${number}`);
    annotation.setGuess(guess);
    viewer.fitBox(computeFaceBounds(guess));
  }

  async function loadStoredLandmarks() {
    annotations.delete(annotation.photo.key);
    await photoNavigator.openPhoto(photoNavigator.currentIndex);
  }

  function selectPoint(point) {
    currentPoint = point;
    if (annotation.marks[point?.name]) viewer.revealPoint(annotation.marks[point.name]);
    renderEditor();
  }

  function clearPoint() {
    if (!annotation.marks[currentPoint?.name]) return;
    const { [currentPoint.name]: _, ...rest } = annotation.marks;
    annotation.setLandmarks(rest);
  }

  function handleAnnotationChange(target) {
    if (target.state === "saved") photoNavigator.updateEntry(target.photo.key, { marked: true });
    if (target === annotation) renderEditor();
    else if (["failed", "conflict"].includes(target.state)) showToast(`${target.photo.name} is not saved. ${target.errorMessage}`, { isError: true });
  }

  function renderEditor() {
    viewer.handlers.drawOverlay();
    POINTS.forEach((point, index) => {
      const position = annotation.marks[point.name];
      rows[index].ariaPressed = String(point === currentPoint);
      rows[index].classList.toggle("placed", Boolean(position));
      // Display file coordinates, where (0, 0) is the center of the first pixel.
      rows[index].children[2].textContent = position?.map((value) => (value - 0.5).toFixed(2)).join(", ") ?? (point.optional ? "optional" : "needed");
    });
    const verb = annotation.marks[currentPoint?.name] ? "To correct it, click" : "Click";
    replaceChildren(guide, renderFaceDiagram(currentPoint), currentPoint
      ? h("p", h("b", currentPoint.label), `${verb} ${currentPoint.hint}.`)
      : h("p", h("b", "Marked"), "To change a point, drag it or choose it from the list."));
    [saveButton.ariaDisabled, undoButton.ariaDisabled, clearButton.ariaDisabled] = [!isComplete(annotation.marks), !annotation.history.length, !annotation.marks[currentPoint?.name]].map(String);
    const isUnreadable = annotation.errorMessage && !["failed", "conflict", "saving"].includes(annotation.state);
    replaceChildren(status, annotation.errorMessage && createNote(`${annotation.errorMessage}${isUnreadable ? " New marks will replace that file, and a copy of it is kept." : ""}`),
      annotation.state === "conflict" && h("div.row", createButton("Load those marks", () => void loadStoredLandmarks()),
        createButton("Replace them with mine", () => annotation.saveLandmarks({ overwrite: true }))),
      annotation.photo.faces[0]?.turn > 0 && createNote("This photo is not upright. Right and left are the person’s own."), h("p.soft", formatSaveState(annotation)));
  }

  async function saveAndOpenNext() {
    const target = annotation;
    if (target.state !== "saved") await target.saveLandmarks();
    if (target.state !== "saved" || target !== annotation) return;
    if (photoNavigator.currentIndex + 1 < photoNavigator.photos.length) await photoNavigator.openPhoto(photoNavigator.currentIndex + 1);
    else showToast("Saved. That was the last photo.");
  }

  function exportFile() {
    if (!isComplete(annotation.marks)) return showToast("Mark the first five points before you export.", { isError: true });
    downloadBlob(new Blob([formatLandmarkFile(annotation.marks)], { type: "text/plain" }), getLandmarkFileName(annotation.photo));
    annotation.exportedMarks = annotation.marks;
  }

  /** @param {File[]} files */
  async function importFile([file]) {
    if (file.size > MAX_IMPORT_BYTES) throw new ApiError(`${file.name} is too large for a landmark file.`);
    const target = annotation;
    const marks = await postRequest("landmarks/import", { name: file.name, text: await file.text() });
    if (target !== annotation) return;
    if (Object.values(marks).some((position) => !areLandmarksClose({ position }, { position: viewer.clampPoint(position) }, 0.5 * Math.max(...annotation.photo.size)))) {
      throw new ApiError(`${file.name} has points far outside this photo. Is it another photo’s file?`);
    }
    if (!(await replaceLandmarks(marks, file.name))) return;
    target.exportedMarks = marks;
    selectPoint(null);
  }

  function handleKeyDown(event) {
    if (ARROW_KEY_DIRECTIONS[event.key] && currentPoint) {
      setPointPosition(viewer.offsetPoint(annotation.marks[currentPoint.name], event.key, event.shiftKey ? 10 : 1), { coalesce: event.repeat });
      viewer.revealPoint(annotation.marks[currentPoint.name]);
    } else if (event.key === "Enter" && event.currentTarget === viewer.canvas) selectNextPoint();
    else if (["Delete", "Backspace"].includes(event.key)) clearPoint();
    else return;
    event.preventDefault();
  }

  viewer.canvas.onkeydown = list.onkeydown = handleKeyDown;
  document.addEventListener("keydown", (event) => {
    if (element.isConnected && !document.querySelector("dialog") && (event.ctrlKey || event.metaKey) && event.key === "z" && !isTyping(event)) annotation?.undoChange();
  });
  addEventListener("beforeunload", (event) => annotations.values().some((item) => item.hasUnsavedChanges) && event.preventDefault());
  return { element, showRoute: () => photoNavigator.refreshPhotos() };
}

function areLandmarksClose(first, second, tolerance = 0.001) {
  return Object.keys({ ...first, ...second }).every((name) =>
    [0, 1].every((axis) => Math.abs(first[name]?.[axis] - second[name]?.[axis]) <= tolerance));
}

function formatSaveState({ state, photo, backup }) {
  const backupMessage = backup ? ` The earlier marks are kept in ${backup}.` : "";
  return {
    guess: photo.faces.length ? "These points are the detector’s guess. Nothing is saved yet." : "No face was found, so there is no guess to start from.",
    incomplete: "Not saved until the first five points are marked.",
    saving: "Saving…",
    conflict: "Not saved. If you replace those marks, a copy of them is kept.",
    failed: "Not saved. Export keeps a copy of these marks.",
    saved: photo.dropped ? "Kept only until kinlens stops, as this photo was dropped here. Export the marks to keep them." : `Saved beside the photo as ${getLandmarkFileName(photo)}.${backupMessage}`,
  }[state];
}
