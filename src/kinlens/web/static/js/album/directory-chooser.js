// Dialog that browses the server's file system: a browser never reveals a local path.
import { postRequest } from "../api.js";
import { openDialog } from "../dialogs.js";
import { createStaleResponseFilter, formatCount, h, replaceChildren, replaceChildrenKeepingFocus } from "../dom.js";
import { createButton, renderError } from "../widgets.js";

export const listDirectory = (path) => postRequest("directory", { path });

/** Without `confirmLabel`, the dialog selects an album file instead of a directory. */
export const chooseDirectory = (title, startPath, confirmLabel) =>
  openDialog(title, (closeDialog) => {
    const keepLatest = createStaleResponseFilter();
    let listing;
    const pathInput = h("input", { type: "text", "aria-label": "Path", autocomplete: "off", spellcheck: "false" });
    const [shortcuts, entries, status] = [h("div.row"), h("div.entries", { role: "group", "aria-label": "Contents" }), h("div.soft", { role: "status" })];
    const parentButton = createButton("Parent directory", () => void showDirectory(listing.parent), { iconName: "up", iconOnly: true, "aria-disabled": true });
    const createEntry = ({ name, path }, options) => createButton(name, () => void showDirectory(path), options);

    /** Returns whether the directory could be listed. */
    async function showDirectory(path) {
      try {
        listing = await keepLatest(listDirectory(path));
      } catch (error) {
        replaceChildren(status, renderError(error));
        return false;
      }
      [pathInput.value, parentButton.ariaDisabled] = [listing.path, String(!listing.parent)];
      const albums = confirmLabel ? [] : listing.albums;
      replaceChildrenKeepingFocus(shortcuts, listing.shortcuts.map((entry) => createEntry(entry, { variant: "chip" })));
      replaceChildrenKeepingFocus(entries,
        albums.map((album) => createButton(album.name, () => closeDialog(album.path), { iconName: "album", variant: "selectable" })),
        listing.directories.map((entry) => createEntry(entry, { iconName: "directory" })));
      entries.scrollTop = 0;
      const fileCount = confirmLabel ? formatCount(listing.photo_count, "photo or video", "photos or videos") : formatCount(albums.length, "album");
      status.textContent = `${fileCount} and ${formatCount(listing.directories.length, "subdirectory", "subdirectories")} here`;
      return true;
    }

    function submitPath(event) {
      event.preventDefault();
      if (!confirmLabel && /\.kinlens["'\s]*$/i.test(pathInput.value)) closeDialog(pathInput.value);
      else showDirectory(pathInput.value);
    }

    // The path may have been typed without Enter.
    const confirmPath = async () => (pathInput.value === listing?.path || (await showDirectory(pathInput.value))) && closeDialog(listing.path);
    pathInput.value = startPath;
    showDirectory(startPath);
    return h("div.chooser", shortcuts, h("form", { onsubmit: submitPath }, parentButton, pathInput), entries,
      h("div.dialog-footer", status, confirmLabel && createButton(confirmLabel, confirmPath, { variant: "primary" })));
  });

export const chooseAlbumFile = (startPath) => chooseDirectory("Open an album", startPath);
