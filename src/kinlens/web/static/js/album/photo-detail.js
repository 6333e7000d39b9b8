// One photo, with its faces and its date.
import { getJson } from "../api.js";
import { formatCount, h, replaceChildren } from "../dom.js";
import { createIcon } from "../icons.js";
import { renderPhotoWithOverlays } from "../photo-overlay.js";
import { createButton } from "../widgets.js";
import { applyEdit, formatNamedMessage, getFaceHash, getFileName, getImageUrl, getPersonReference, getPhotoHash, getScreenState, renderThumbnail } from "./common.js";
import { renderPhotoDateForm } from "./date-form.js";
import { pickPerson } from "./person-picker.js";

export async function renderScreen(summary, id) {
  const photo = await getJson(`album/photos/${Number(id)}`);
  const { photos = [], listHash = "#album/photos" } = getScreenState("photos");
  const index = photos.findIndex((other) => other.id === photo.id);
  const createStepButton = (label, iconName, key, target) => index >= 0 && createButton(label, () => location.replace(getPhotoHash(target.id)),
    { iconName, iconOnly: true, "aria-disabled": !target, "aria-keyshortcuts": key, "data-repeatable": true });
  return h("div.photo-detail",
    h("div.row", h("a.button", { href: listHash, "aria-keyshortcuts": "Escape" }, createIcon("left"), "Photos"), h("h2", getFileName(photo.path)),
      !photo.video && photo.path && renderCorrections(photo),
      createStepButton("Previous photo", "left", "ArrowLeft", photos[index - 1]), createStepButton("Next photo", "right", "ArrowRight", photos[index + 1])),
    renderPhotoWithFaces(photo, getImageUrl(`album/photos/${photo.id}/picture`), photo.faces.filter(({ second }) => !second)),
    h("aside.card", renderPhotoDateForm(photo),
      h("h3", photo.faces.length ? formatCount(photo.faces.length, "face") : "No face was found"),
      h("ul.face-list", photo.faces.map(renderFaceRow)),
      !photo.video && photo.faces.length > 1 && photo.faces.some((face) => !(face.confirmed && face.name)) && (summary.tree > 0 || summary.named > 0) &&
        h("a.button", { href: `#album/names/${photo.id}` }, createIcon("search"), "Name everyone at once"),
      h("p.soft", h("span.path", photo.path), ` · ${photo.width}\u00a0×\u00a0${photo.height}`)));
}

const renderCorrections = (photo) => h("div.row",
  createButton("Rotate", () => applyEdit("rotate", { photos: [photo.id], degrees: 90 }), { iconName: "rotate", "aria-keyshortcuts": "r" }),
  h("a.button", { href: `#album/draw/${photo.id}` }, createIcon("plus"), "Add a face"),
  h("a.button", { href: `#album/prints/${photo.scan ?? photo.id}` }, createIcon("prints"), photo.scan || photo.prints.length ? "Correct the split" : "Split into prints"));

export function renderPhotoWithFaces(photo, src, faces, currentFaceId) {
  const displayPhoto = { name: getFileName(photo.path), size: [photo.width, photo.height], src };
  const container = h("div.mat", renderPhotoWithOverlays(displayPhoto, faces, (face) =>
    h(face.id === currentFaceId ? "a.current" : "a", { href: getFaceHash(face.id), "data-face": face.id, "aria-label": (face.confirmed && face.name) || "A face without a name" },
      face.confirmed && face.name && h("span", face.name))));
  /** @type {HTMLImageElement} */ (container.querySelector("img")).onerror = () => replaceChildren(container, h("p.soft", "The photo’s file cannot be read. Was it moved?"));
  return container;
}

/** Returns the listeners with which a row highlights its face in the photo. */
export function createBoxHighlighter(face) {
  const setHighlight = (isCurrent) => () => document.querySelector(`[data-face="${face.id}"]`)?.classList.toggle("current", isCurrent);
  return { onpointerenter: setHighlight(true), onpointerleave: setHighlight(false), onfocusin: setHighlight(true), onfocusout: setHighlight(false) };
}

function renderFaceRow(face) {
  const isNamed = face.confirmed && face.name;
  async function nameFace() {
    const selected = await pickPerson("Whom does this face show?", { text: face.name ?? "" });
    if (selected) await applyEdit("name", { ...getPersonReference(selected), faces: [face.id] }, formatNamedMessage(1, selected));
  }
  const details = [!isNamed && face.name && `Suggested as ${face.name}`, face.second != null && `at ${Math.round(face.second)} s`, face.conflict];
  return h("li", createBoxHighlighter(face), renderThumbnail(face.id),
    h("span.name", h("a", { href: getFaceHash(face.id) }, isNamed || "Who is this?"), h("small", details.filter(Boolean).join(" · "))),
    createButton(isNamed ? "Change" : "Name", nameFace, { "data-focus": `name ${face.id}` }),
    createButton("Remove: not a face", () => applyEdit("remove-faces", { faces: [face.id] }), { iconName: "close", iconOnly: true, variant: "quiet", "data-focus": `remove ${face.id}` }));
}
