// Saves a finding as one HTML file, with the user's note.
import { downloadFile } from "../api.js";
import { openDialog } from "../dialogs.js";
import { h, replaceChildren } from "../dom.js";
import { createButton, createField, renderError } from "../widgets.js";
import { getFileName, getScreenState } from "./common.js";

export const createReportButton = (path, photo, request = {}) =>
  createButton("Save as a report", () => openDialog("Save as a report", (closeDialog) => {
    const notes = getScreenState("report notes"); // by `path`, so that closing the dialog loses no text
    const noteInput = h("textarea", { rows: 5, autofocus: true, maxlength: 10_000, oninput: () => (notes[path] = noteInput.value) }, notes[path]);
    const errorContainer = h("div");
    const name = `Who is in ${getFileName(photo.path).replace(/\.\w+$/, "")}.html`;
    const saveReport = () => downloadFile(path, { ...request, note: noteInput.value }, name)
      .then(() => closeDialog(), (error) => replaceChildren(errorContainer, renderError(error)));
    return [h("p.soft", "One file with the photo, the candidates, the reasons and their relatives’ faces, to send to a relative."),
      createField("Your note", noteInput), errorContainer, createButton("Download report", saveReport, { variant: "primary", iconName: "download" })];
  }), { iconName: "download" });
