// One input of a comparison: a photo and its selected face.
import { getJson, uploadFile } from "../api.js";
import { createStaleResponseFilter, h, replaceChildrenKeepingFocus } from "../dom.js";
import { createIcon } from "../icons.js";
import { renderPhotoWithOverlays } from "../photo-overlay.js";
import { addDropHandler, createButton, createFaceStrip, createFileButton, createNote, createSelect, createSpinner, renderError } from "../widgets.js";
/** @import { Photo } from "../api.js" */

export class PhotoSlot {
  /** @type {Photo | null} */
  photo = null;
  /** @type {number | null} */
  number = null;
  /** @type {string | null} */
  loadingName = null;
  /** @type {Element | null} */
  errorElement = null;
  #keepLatest = createStaleResponseFilter();

  /** @param {{ onChange(): void, loadFiles(files: File[], slot: PhotoSlot): void, getGroupPhoto(): unknown }} controller */
  constructor(controller) {
    this.controller = controller;
    this.element = addDropHandler(h("section.slot.card"), (files) => controller.loadFiles(files, this));
  }

  get isEmpty() {
    return !this.photo && !this.loadingName;
  }

  loadFile(file) {
    return this.#loadPhoto(file.name, uploadFile(file));
  }

  async #loadPhoto(loadingName, photoPromise) {
    // The current photo stays until its replacement has loaded.
    this.#setState({ photo: this.photo, number: this.number, loadingName });
    try {
      this.setPhoto(await this.#keepLatest(photoPromise));
    } catch (error) {
      this.#setState({ photo: this.photo, number: this.number, errorElement: renderError(error) });
    }
  }

  setPhoto(photo, number = photo?.main) {
    this.#keepLatest(); // discard any pending upload
    this.#setState({ photo, number });
  }

  /** @param {Partial<Pick<PhotoSlot, "photo" | "number" | "loadingName" | "errorElement">>} state */
  #setState({ photo = null, number = null, loadingName = null, errorElement = null }) {
    Object.assign(this, { photo, number, loadingName, errorElement });
    this.controller.onChange();
  }

  renderContent(role) {
    // Skip unchanged state: rerendering the photo causes flicker.
    const state = [role, this.photo, this.loadingName, this.errorElement, this.photo ? null : this.controller.getGroupPhoto()];
    if (!this.renderedState?.every((value, index) => value === state[index])) {
      this.renderedState = state;
      this.element.ariaLabel = role;
      const removeButton = this.photo && createButton("Remove the photo", () => this.setPhoto(null), { iconName: "close", iconOnly: true, variant: "quiet" });
      replaceChildrenKeepingFocus(this.element, h("div.slot-title", h("h2", role), h("span.file", this.photo?.name), removeButton),
        this.photo && !this.loadingName ? this.#renderFacePicker(this.photo) : this.#renderDropZone(), this.#renderPageSelect(), this.errorElement);
    }
    for (const faceButton of this.element.querySelectorAll("[data-number]")) {
      faceButton.ariaPressed = String(Number(faceButton.dataset.number) === this.number);
    }
    this.element.classList.toggle("chosen", Boolean(this.number));
    if (this.prompt) this.prompt.textContent = this.number ? "To choose someone else, click their face." : "Click this person’s face.";
  }

  #renderPageSelect() {
    const { key, pages = [] } = this.photo ?? {};
    const loadPage = (pageKey) => this.#loadPhoto(`page ${pages.indexOf(pageKey) + 1}`, getJson(`photos/${pageKey}`).then((photo) => ({ ...photo, pages })));
    return pages.length > 1 && h("div.toolbar.pages", createSelect("Page", pages.map((pageKey, index) => [pageKey, `${index + 1} of ${pages.length}`]), loadPage, key));
  }

  #renderDropZone() {
    if (this.loadingName) return h("div.drop", createSpinner(`Looking for faces in ${this.loadingName}`));
    const groupPhoto = this.controller.getGroupPhoto();
    return h("div.drop", createIcon("photo"), h("p", "Drop a photo here"),
      createFileButton("Choose a photo", (files) => this.controller.loadFiles(files, this), { variant: "primary" }),
      groupPhoto && createButton("Use the same group photo", () => this.setPhoto(groupPhoto, null), { variant: "link" }));
  }

  #renderFacePicker(photo) {
    const createAttributes = ({ number }) => ({ "data-number": number, onclick: () => this.#setState({ photo, number }) });
    // Overlay boxes are pointer-only. The thumbnails give keyboard access and larger click targets.
    const photoContainer = h("div.mat", renderPhotoWithOverlays(photo, photo.faces, (face) =>
      h("button", { type: "button", ...createAttributes(face), tabindex: -1, "aria-hidden": true })));
    this.prompt = h("p.prompt", { role: "status" });
    if (!photo.faces.length) return [photoContainer, createNote(`No face was found. Try ${photo.pages?.length > 1 ? "another page" : "a larger or clearer copy"}.`)];
    return [photoContainer, photo.faces.length > 1 && [this.prompt,
      createFaceStrip(photo, (face) => ({ ...createAttributes(face), "aria-label": `Face ${face.number}` }))]];
  }
}
