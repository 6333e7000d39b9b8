import { ApiError, buildApiUrl, getJson, postRequest, sendRequest } from "../api.js";
import { openConfirmDialog } from "../dialogs.js";
import { formatCount, h, ignoreWhilePending, replaceChildren, replaceChildrenKeepingFocus, svg } from "../dom.js";
import { PhotoNavigator } from "../photo-navigator.js";
import { ARROW_KEY_DIRECTIONS, PhotoViewer } from "../photo-viewer.js";
import { createButton, createCodeBlock, createFaceStrip, createField, createHeading, showToast } from "../widgets.js";

const DUPLICATE_DISTANCE_FRACTION = 0.02; // of the side of a square

export function createView() {
  /** @type {import("../api.js").Photo} */
  let photo;
  /** @type {number[] | null} */
  let cursor = null;
  const storedCrops = new Map(); // crop URL to position, for the crops stored since page load
  const thumbnailCache = new Map(); // crop URL to <img>, so that a gallery refresh does not refetch all images

  const viewer = new PhotoViewer("The photo. Arrow keys move the square; Enter stores it.", {
    drawOverlay,
    onClick: (point) => storeCrop(point),
    onHover(point) {
      cursor = point;
      drawOverlay();
    },
  });
  const nameSuggestions = h("datalist", { id: "known-people" });
  const nameInput = h("input", { type: "text", list: nameSuggestions.id, autocomplete: "off", placeholder: "Their name" });
  const fitCheckbox = h("input", { type: "checkbox", checked: true, onchange: drawOverlay });
  const sizeSlider = h("input", { type: "range", min: 2, max: 100, step: 0.5, value: 25 });
  const [detectedFaces, gallery] = [h("div"), h("section.database")];
  const photoNavigator = new PhotoNavigator(h("div.workspace",
    h("div.guide.card", createField("Whose face are you storing?", nameInput), nameSuggestions),
    viewer.element,
    h("div.panel", h("p", "Then click the tip of their nose in the photo."), detectedFaces,
      h("label.check", fitCheckbox, "Fit the square to the face"),
      createField("Size of the square otherwise", sizeSlider),
      h("p.soft.keys", "With the photo in focus, arrow keys move the square and Enter stores it."))), { onOpen: showPhoto });

  sizeSlider.oninput = () => {
    [fitCheckbox.checked, cursor] = [false, cursor ?? viewer.center];
    drawOverlay();
  };
  viewer.canvas.onkeydown = (event) => {
    if (ARROW_KEY_DIRECTIONS[event.key]) cursor = viewer.offsetPoint(cursor, event.key, event.shiftKey ? 40 : 4);
    else if (event.key === "Enter" && cursor) storeCrop(cursor);
    else return;
    event.preventDefault();
    viewer.revealPoint(cursor);
    drawOverlay();
  };

  function showPhoto(loadedPhoto) {
    [photo, cursor] = [loadedPhoto, null];
    viewer.showPhoto(photo);
    replaceChildren(detectedFaces, photo.faces.length > 0 && [h("p.soft", "Or pick a face that was found:"),
      createFaceStrip(photo, (face) => ({ "aria-label": `Store face ${face.number}`, onclick: () => storeCrop(face.guess.nose) }))]);
  }

  /**
   * The crop shrinks near an edge to stay centered and inside the photo.
   * @param {number[]} center
   */
  function computeCropSize([x, y]) {
    const face = fitCheckbox.checked && photo.faces.find(({ box: [left, top, right, bottom] }) => x >= left && x <= right && y >= top && y <= bottom);
    const requestedSize = face ? face.square : (sizeSlider.valueAsNumber / 100) * Math.min(...photo.size);
    return Math.max(0, Math.min(requestedSize, 2 * Math.min(x, y, photo.size[0] - x, photo.size[1] - y)));
  }

  function drawOverlay() {
    if (!photo) return;
    const renderSquare = (className, center, side) => svg(`rect.${className}`, { x: center[0] - side / 2, y: center[1] - side / 2, width: side, height: side });
    replaceChildren(viewer.overlay,
      [...storedCrops.values()].filter((crop) => crop.photo === photo.key).map(({ nose, side, person }) => [renderSquare("outline", nose, side),
        svg("g.mark", { transform: `translate(${nose[0]} ${nose[1] + side / 2}) scale(${viewer.pixelScale})` }, svg("text", { y: 16, "text-anchor": "middle" }, person))]),
      cursor && [renderSquare("outline.current", cursor, computeCropSize(cursor)),
        svg("g.mark.current", { transform: `translate(${cursor}) scale(${viewer.pixelScale})` }, svg("circle.dot", { r: 2.5 }))]);
  }

  const storeCrop = ignoreWhilePending(async (nose) => {
    if (!nameInput.value.trim()) {
      setTimeout(() => nameInput.focus()); // deferred, since the click focuses the photo
      throw new ApiError("Type the person’s name first, then click their nose.");
    }
    const request = { person: nameInput.value, photo: photo.key, nose, side: computeCropSize(nose) };
    const isSameSquare = (stored) => stored.photo === photo.key && stored.typedName === request.person && stored.side === request.side
      && Math.hypot(stored.nose[0] - nose[0], stored.nose[1] - nose[1]) < DUPLICATE_DISTANCE_FRACTION * stored.side;
    if (storedCrops.values().some(isSameSquare)) return showToast("That square is already stored.");
    const crop = await postRequest("squares", request);
    storedCrops.set(buildApiUrl("squares/one", crop), { ...request, person: crop.person, typedName: request.person });
    showToast(`Stored a face of ${crop.person}.`, { action: createButton("Undo", () => deleteCrop(crop)) });
    await refreshGallery();
  });

  async function deleteCrop(crop) {
    await sendRequest("DELETE", "squares/one", null, crop);
    for (const cache of [storedCrops, thumbnailCache]) cache.delete(buildApiUrl("squares/one", crop));
    showToast(`Removed a face of ${crop.person}.`);
    await refreshGallery();
  }

  async function confirmDeleteCrop(crop) {
    if (await openConfirmDialog(`Delete this face of ${crop.person}?`, "The photo that it was cut from stays as it is.", "Delete")) await deleteCrop(crop);
  }

  function getThumbnail(crop) {
    const url = buildApiUrl("squares/one", crop);
    // Cache busting: the server reuses the file names of deleted crops.
    if (!thumbnailCache.has(url)) thumbnailCache.set(url, h("img", { src: `${url}&at=${Date.now()}`, alt: `A face of ${crop.person}`, loading: "lazy" }));
    return thumbnailCache.get(url);
  }

  async function refreshGallery() {
    const { folder: directory, people } = await getJson("squares");
    const total = people.reduce((sum, { squares }) => sum + squares.length, 0);
    const renderTile = (crop, index) => h("li",
      getThumbnail(crop),
      createButton(`Remove face ${index + 1} of ${crop.person}`, () => confirmDeleteCrop(crop), { iconName: "close", iconOnly: true }));
    replaceChildren(nameSuggestions, people.map(({ person }) => h("option", { value: person })));
    replaceChildrenKeepingFocus(gallery, total > 0 && [
      h("h2", `${formatCount(total, "face")} of ${formatCount(people.length, "person", "people")}`),
      h("div.people", people.map(({ person, squares }) =>
        h("section.card", h("h3", person), h("ul.squares", squares.map((name, index) => renderTile({ person, name }, index)))))),
      h("p.soft", "Each person has a directory of PNG files. With a few faces of each, run the eigenfaces lab on them:"),
      createCodeBlock(`kinlens eigen lab "${directory}" --report lab.html`)]);
    drawOverlay();
  }

  return {
    element: h("div", createHeading("Face database", "Collect squares of faces, person by person, for the eigenfaces lab."), photoNavigator.element, gallery),
    showRoute: () => Promise.all([photoNavigator.refreshPhotos(), refreshGallery()]),
  };
}
