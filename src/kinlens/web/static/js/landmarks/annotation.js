// The landmarks of one photo, with undo history and debounced saving.
import { ApiError, sendRequest } from "../api.js";
import { isComplete } from "./points.js";

const SAVE_DEBOUNCE_MS = 300;

export class LandmarkAnnotation {
  history = [];
  exportedMarks;
  backup;
  #lastSaved = null; // the server backs up the file if its content differs from this
  #revision; // of the file as last read or written; the server rejects a save over any other
  #saveQueue = Promise.resolve();
  #saveTimer;

  /** `state` is "guess", "saved", "saving", "incomplete", "conflict" or "failed". */
  constructor(photo, stored, onChange) {
    this.photo = photo;
    this.onChange = onChange;
    this.errorMessage = stored.problem;
    this.#revision = stored.revision;
    const computeArea = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
    const largest = photo.faces.toSorted((a, b) => computeArea(b) - computeArea(a))[0];
    this.marks = stored.marks ?? largest?.guess ?? {};
    this.state = stored.marks ? "saved" : "guess";
  }

  get hasUnsavedChanges() {
    const isUnexported = this.photo.dropped && this.state !== "guess" && this.exportedMarks !== this.marks;
    return isUnexported || !["guess", "saved"].includes(this.state);
  }

  /** With `coalesce`, the change joins the previous undo step, as during a drag. */
  setLandmarks(marks, { coalesce = false } = {}) {
    if (!coalesce) this.history.push(this.marks);
    this.marks = marks;
    this.#scheduleSave();
  }

  /** Replace all landmarks. The next save backs up the file, even if this tab wrote it. */
  async replaceLandmarks(marks) {
    if (this.state === "saving") await this.saveLandmarks();
    this.#lastSaved = null;
    this.setLandmarks(marks);
  }

  /** Switch to another face's guess, which is not saved until it is edited or accepted. */
  setGuess(marks) {
    this.marks = marks;
    this.onChange(this);
  }

  setRevision(revision) {
    this.#revision = revision;
  }

  undoChange() {
    if (!this.history.length) return;
    this.marks = this.history.pop();
    this.#scheduleSave();
  }

  #scheduleSave() {
    clearTimeout(this.#saveTimer);
    this.state = isComplete(this.marks) ? "saving" : "incomplete";
    if (this.state === "saving") this.#saveTimer = setTimeout(() => this.saveLandmarks(), SAVE_DEBOUNCE_MS);
    this.onChange(this);
  }

  /** Requests are serialized, so that an older save cannot overwrite a newer one. */
  saveLandmarks({ overwrite = false } = {}) {
    clearTimeout(this.#saveTimer);
    return (this.#saveQueue = this.#saveQueue.then(async () => {
      const { marks } = this;
      if (!isComplete(marks)) return;
      try {
        const { backup, revision } = await sendRequest("PUT", `landmarks/${this.photo.key}`, { marks, own: this.#lastSaved, revision: this.#revision, overwrite });
        [this.#lastSaved, this.#revision, this.errorMessage, this.backup] = [marks, revision, null, backup ?? this.backup];
        if (marks === this.marks) this.state = "saved";
      } catch (error) {
        [this.state, this.errorMessage] = [error instanceof ApiError && error.overridable ? "conflict" : "failed", /** @type {Error} */ (error).message];
      }
      this.onChange(this);
    }));
  }
}
