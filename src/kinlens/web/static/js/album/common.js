import { ApiError, buildApiUrl, postRequest } from "../api.js";
import { openConfirmDialog, openDialog } from "../dialogs.js";
import { formatCount, h, ignoreWhilePending } from "../dom.js";
import { createIcon } from "../icons.js";
import { createButton, showToast } from "../widgets.js";

export const getPersonHash = (group) => `#album/person/${group}`;
export const getFaceHash = (face) => `#album/face/${face}`;
export const getPhotoHash = (photo) => `#album/photo/${photo}`;
export const getSearchHash = (kind, source) => `#album/photos/${kind}/${source}`;
export const getTreeHash = (relative) => `#album/tree/${encodeURIComponent(relative)}`;
export const getFileName = (path) => path?.split(/[\\/]/).at(-1) ?? "a file that is gone";
export const getDisplayName = (person) => person.name || "Unknown";
export const formatNamedMessage = (count, person) => `${formatCount(count, "face is", "faces are")} now named ${getDisplayName(person)}.`;

// A document reuses the image of a URL that it has loaded, so the edits that change images change their URLs.
const IMAGE_EDITS = ["rotate", "prints", "draw-face", "undo"];
let imageVersion = 0;
export const getImageUrl = (path, query = {}) => buildApiUrl(path, { ...query, version: imageVersion });

export const renderThumbnail = (face, src = getImageUrl(`album/faces/${face}/thumbnail`)) =>
  face ? h("img.portrait", { src, alt: "", loading: "lazy" }) : h("span.portrait", createIcon("person"));

/** A range of ages or years. */
export const formatRange = (range) => [...new Set(range.map(Math.round))].join(" to ");

export function formatLifespan({ born, died }) {
  // Cards are narrow: omit day and month, but keep GEDCOM qualifiers such as ABT and BEF.
  const formatYear = (date) => {
    const matches = date.match(/\d{3,4}s?/g);
    if (!matches) return date;
    const qualifier = /^bef/i.test(date) ? "before " : /^aft/i.test(date) ? "after " : /^(ab|est|cal|bet|from|c)/i.test(date) ? "c. " : "";
    return qualifier + matches[0];
  };
  if (born && died) return `${formatYear(born)}–${formatYear(died)}`;
  return born ? `born ${formatYear(born)}` : died ? `died ${formatYear(died)}` : "";
}

/** The fields that identify a person in a request. */
export const getPersonReference = (person) => ({ someone: person.group ?? person.relative ?? person.name, ...(person.isNew && { new: true }) });

export const dispatchAlbumChanged = () => document.dispatchEvent(new Event("album-changed"));

const screenStates = new Map();
export const clearScreenStates = () => screenStates.clear();

/** State that outlasts a render, until another album is opened. `defaults` fills the missing keys. */
export function getScreenState(name, defaults = {}) {
  if (!screenStates.has(name)) screenStates.set(name, {});
  return Object.assign(screenStates.get(name), { ...defaults, ...screenStates.get(name) });
}

/** Ask whatever the server needs to know first. Returns null if the user cancels. */
async function postEdit(action, request) {
  try {
    return await postRequest(`album/${action}`, request);
  } catch (error) {
    if (!(error instanceof ApiError && (error.needs_merge || error.matches))) throw error;
    const { message, matches } = error;
    const answer = matches
      ? await openDialog("Which person?", (closeDialog) => h("div.entries",
        matches.map(({ someone, label }) => createButton(label, () => closeDialog({ someone }))), createButton("Someone else of that name", () => closeDialog({ new: true }))))
      : (await openConfirmDialog("Are they one person?", message, "Merge them")) && { merge: true };
    return answer && postEdit(action, { ...request, ...answer });
  }
}

/** Post one edit or an array of them, offer undo, and rerender. `getRedirect(change)` may return a URL hash. Returns the last change, if any. */
export const applyEdit = ignoreWhilePending(async (action, request, message, getRedirect) => {
  const [requests, changes] = [[request].flat(), /** @type {any[]} */ ([])];
  try {
    for (const item of requests) changes.push(await postEdit(action, item));
    const appliedChanges = changes.filter(Boolean);
    const change = appliedChanges.at(-1);
    if (!change) return;
    if (IMAGE_EDITS.includes(action)) imageVersion++;
    const warnings = appliedChanges.flatMap((item) => item.warnings);
    const changeIds = appliedChanges.map(({ id }) => id).filter((id) => id != null).toReversed();
    showToast([message ?? change.what, ...warnings].join(" "), { action: changeIds.length > 0 && createButton("Undo", () => undoEdit(...changeIds)), isPersistent: warnings.length > 0 });
    const redirectHash = getRedirect?.(change);
    if (redirectHash) history.replaceState(null, "", redirectHash);
    dispatchAlbumChanged();
    return change;
  } catch (error) {
    if (changes.length || (error instanceof ApiError && error.is_stale)) dispatchAlbumChanged();
    if (!(error instanceof ApiError && error.overridable)) throw error;
    const [failed, ...remaining] = requests.slice(changes.length);
    showToast(error.message, { isError: true, action: createButton("Do it anyway", () => applyEdit(action, [{ ...failed, override: true }, ...remaining], message, getRedirect)) });
  }
});

export const undoEdit = (...changeIds) => applyEdit("undo", changeIds.map((change) => ({ change })), changeIds.length > 1 ? `Undid ${changeIds.length} changes.` : null);

export const MAX_PAGE_SIZE = 10_000;

/**
 * `loadPage(offset, limit)` returns `[items, total]`, and `renderTile(item, previousItem)` the list's children for one item.
 * `state.itemCount` persists across renders.
 */
export async function createPagedList(loadPage, renderTile, pageSize, state, selector = "ul.tiles") {
  const [firstItems, total] = await loadPage(0, Math.min(MAX_PAGE_SIZE, Math.max(pageSize, state.itemCount ?? 0)));
  const items = [];
  const [list, remainingLabel] = [h(selector), h("span.soft")];
  const moreButton = createButton("Show more", async () => {
    const [[nextItems], lastTile] = [await loadPage(items.length, 2 * pageSize), list.lastElementChild];
    appendItems(nextItems);
    lastTile?.nextElementSibling?.querySelector("a")?.focus({ preventScroll: true });
    state.itemCount = items.length;
  });
  const footer = h("div.pager", moreButton, remainingLabel);
  function appendItems(newItems) {
    for (const item of newItems) {
      list.append(...[renderTile(item, items.at(-1))].flat().filter(Boolean));
      items.push(item);
    }
    footer.hidden = items.length >= total || !newItems.length;
    remainingLabel.textContent = formatCount(total - items.length, "other");
  }
  appendItems(firstItems);
  return { total, items, element: [list, footer] };
}

/** Tile checkboxes and a toolbar. `renderActions(items)` returns the buttons for the selected items. */
export class TileSelection {
  #items = new Map();
  #itemsByCheckbox = new WeakMap();
  #anchor; // the checkbox from which Shift extends the selection
  toolbar = h("div.bar", { hidden: true, role: "region", "aria-label": "Ticked" });

  constructor(noun, renderActions) {
    this.noun = noun;
    this.renderActions = renderActions;
  }

  createCheckbox(item, label) {
    const checkbox = h("input", { type: "checkbox", "aria-label": label, checked: this.#items.has(item.id) });
    this.#itemsByCheckbox.set(checkbox, item);
    checkbox.onclick = (event) => {
      const checkboxes = this.#listCheckboxes();
      const ends = [event.shiftKey && this.#anchor?.isConnected ? this.#anchor : checkbox, checkbox].map((end) => checkboxes.indexOf(end));
      this.#anchor = checkbox;
      this.selectItems(checkboxes.slice(Math.min(...ends), Math.max(...ends) + 1).map((other) => this.#itemsByCheckbox.get(other)), checkbox.checked);
    };
    // Enter jumps to the toolbar, which may be hundreds of tab stops away.
    checkbox.onkeydown = (event) => {
      if (event.key === "Escape") this.clearSelection();
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.toolbar.querySelector("button")?.focus();
    };
    return h("label.tick", checkbox);
  }

  selectItems(items, isSelected = true) {
    for (const item of items) {
      if (isSelected) this.#items.set(item.id, item);
      else this.#items.delete(item.id);
    }
    for (const checkbox of this.#listCheckboxes()) checkbox.checked = this.#items.has(this.#itemsByCheckbox.get(checkbox).id);
    this.#renderToolbar();
  }

  clearSelection() {
    this.selectItems([...this.#items.values()], false);
  }

  #listCheckboxes() {
    return [.../** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(".tick input"))].filter((checkbox) => this.#itemsByCheckbox.has(checkbox));
  }

  #renderToolbar() {
    const items = [...this.#items.values()];
    this.toolbar.hidden = !items.length;
    this.toolbar.replaceChildren(h("b", { role: "status" }, `${formatCount(items.length, this.noun)} ticked`), h("span.soft.keys", h("kbd", "Enter"), " comes here"),
      ...this.renderActions(items).filter(Boolean), createButton("Untick all", () => this.clearSelection(), { iconName: "close", iconOnly: true, variant: "quiet" }));
  }
}
