import { downloadFile, postRequest, serverConfig } from "../api.js";
import { openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { createButton } from "../widgets.js";
import { chooseDirectory } from "./directory-chooser.js";
import { createDownloadLink, jobList } from "./job-list.js";

async function runExport(format, directory) {
  const job = await jobList.waitForJob(await postRequest("album/export", { format, directory }));
  if (job?.state === "done" && job.download) createDownloadLink(job).click();
}

async function exportToDirectory(format, title) {
  const directory = await chooseDirectory(title, serverConfig.album.directory, "Create it in this directory");
  if (directory) await runExport(format, directory);
}

// Title, description, button label and action, by section.
/** @type {Record<string, [string, string, string, () => Promise<void>][]>} */
const FORMATS = {
  "For relatives": [
    ["An album to browse", "A directory of web pages with the people and their photos. It opens in any browser.", "Write pages…", () => exportToDirectory("html", "Where to create the album’s pages")],
    ["A sheet of unnamed faces", "The most frequent ones, to print for a relative who may know them.", "Download sheet", () => runExport("unnamed_sheet")],
  ],
  "For other programs": [
    ["The tree with its photos", "One file for genealogy programs, with each person’s faces marked.", "Download GEDZIP", () => runExport("gedzip")],
    ["Names beside the photos", "XMP sidecars with the confirmed names and your dates. digiKam reads them.", "Write sidecars", () => runExport("xmp")],
    ["Copies with the names inside", "For programs that read no sidecar. Put them outside your photo directories.", "Write copies…", () => exportToDirectory("tagged_copies", "Where to create the directory of copies")],
    ["A table for a spreadsheet", "One row for each face, with its photo, name and date.", "Download CSV", () => downloadFile("album/export/csv", null, `${serverConfig.album.name}.csv`)],
  ],
};

export const openExportDialog = () =>
  openDialog("Export", (closeDialog) => Object.entries(FORMATS).map(([section, formats]) => [h("h3.soft", section),
    formats.map(([title, description, label, startExport]) =>
      h("section.format", h("div", h("b", title), h("p.soft", description)), createButton(label, () => (closeDialog(), startExport()))))]));
