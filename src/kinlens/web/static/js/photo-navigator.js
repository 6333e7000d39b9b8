// Navigation through the `--photos` directory and the uploaded photos.
import { formatUploadLimit, getJson, postRequest, uploadFile } from "./api.js";
import { createStaleResponseFilter, formatNumber, h, replaceChildren } from "./dom.js";
import { addDropHandler, createButton, createCodeBlock, createEmptyState, createFileButton, createSpinner, renderError, showToast } from "./widgets.js";

export class PhotoNavigator {
  /** @type {{ key: string, name: string }[]} */
  photos = [];
  currentIndex = -1;
  #keepLatest = createStaleResponseFilter();
  #photoSelect = h("select", { "aria-label": "Photo", onchange: () => this.openPhoto(this.#photoSelect.selectedIndex) });
  #counter = h("span.soft");
  #previousButton = createButton("Previous photo", () => this.openPhoto(this.currentIndex - 1), { iconName: "left", iconOnly: true, "data-repeatable": true });
  #nextButton = createButton("Next photo", () => this.openPhoto(this.currentIndex + 1), { iconName: "right", iconOnly: true, "data-repeatable": true });
  #notice = h("div");

  /**
   * @param {HTMLElement} workspace
   * @param {object} handlers
   * @param {(photo, data) => void} handlers.onOpen
   * @param {(photo) => Promise<unknown>} [handlers.loadData] Fetches the `data` for `onOpen`.
   * @param {(entry) => boolean} [handlers.isDone] Whether a list entry gets a check mark.
   */
  constructor(workspace, handlers) {
    this.workspace = workspace;
    this.handlers = handlers;
    workspace.hidden = true;
    this.toolbar = h("div.stepper", { hidden: true }, this.#previousButton, this.#photoSelect, this.#nextButton, this.#counter,
      createFileButton("Add photos", (files) => this.#addFiles(files), { iconName: "plus" }));
    this.element = addDropHandler(h("div", this.toolbar, this.#notice, workspace), (files) => this.#addFiles(files));
  }

  async refreshPhotos(requestedKey) {
    const currentKey = this.photos[this.currentIndex]?.key;
    this.photos = await getJson("photos");
    replaceChildren(this.#photoSelect);
    for (const entry of this.photos) this.#photoSelect.append(h("option", this.#formatLabel(entry)));
    this.toolbar.hidden = !this.photos.length;
    if (!this.photos.length) return replaceChildren(this.#notice, this.#renderEmptyState());
    const key = requestedKey ?? currentKey;
    const index = this.photos.findIndex((entry) => (key ? entry.key === key : !this.handlers.isDone?.(entry)));
    if (key && key === currentKey) return this.#setCurrentIndex(index);
    await this.openPhoto(Math.max(0, index));
  }

  async openPhoto(index) {
    if (!this.photos[index]) return;
    this.#setCurrentIndex(index);
    this.workspace.ariaBusy = "true";
    const loadPhoto = async () => {
      const photo = await getJson(`photos/${this.photos[index].key}`);
      return [photo, await this.handlers.loadData?.(photo)];
    };
    try {
      const [photo, data] = await this.#keepLatest(loadPhoto());
      replaceChildren(this.#notice);
      this.workspace.hidden = false;
      this.handlers.onOpen(photo, data);
    } catch (error) {
      this.workspace.hidden = true;
      replaceChildren(this.#notice, renderError(error));
    }
    this.workspace.ariaBusy = "false";
  }

  updateEntry(key, changes) {
    const index = this.photos.findIndex((entry) => entry.key === key);
    this.#photoSelect.options[index].textContent = this.#formatLabel(Object.assign(this.photos[index], changes));
    this.#setCurrentIndex(this.currentIndex);
  }

  #setCurrentIndex(index) {
    this.currentIndex = this.#photoSelect.selectedIndex = index;
    this.#previousButton.ariaDisabled = String(index === 0);
    this.#nextButton.ariaDisabled = String(index === this.photos.length - 1);
    const doneSuffix = this.handlers.isDone ? `, ${formatNumber(this.photos.filter(this.handlers.isDone).length)} marked` : "";
    this.#counter.textContent = `${formatNumber(index + 1)} of ${formatNumber(this.photos.length)}${doneSuffix}`;
  }

  #formatLabel(entry) {
    return this.handlers.isDone?.(entry) ? `${entry.name} ✓` : entry.name;
  }

  async #addFiles(files) {
    /** @type {string[][]} */
    const [keys, errorMessages] = [[], []];
    for (const file of files) {
      replaceChildren(this.#notice, createSpinner(`Reading ${file.name}`));
      await uploadFile(file).then(({ key }) => keys.push(key), (error) => errorMessages.push(error.message));
    }
    replaceChildren(this.#notice);
    await this.refreshPhotos(keys[0]);
    if (errorMessages.length) showToast(errorMessages.join(" "), { isError: true });
  }

  #renderEmptyState() {
    return createEmptyState("photo", "Drop photos here",
      h("div.row", createFileButton("Choose photos", (files) => this.#addFiles(files), { variant: "primary" }),
        createButton("Try two sample portraits", async () => this.refreshPhotos((await postRequest("samples"))[0].key))),
      h("p", `Each can be up to ${formatUploadLimit()}. To work through a whole directory, start kinlens with:`),
      createCodeBlock("kinlens serve --photos DIRECTORY"));
  }
}
