// Import of a GEDCOM or GEDZIP file.
import { ApiError, uploadFile } from "../api.js";
import { openConfirmDialog, openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { createButton, createNote, createSelect, showToast } from "../widgets.js";
import { dispatchAlbumChanged, getScreenState } from "./common.js";
import { formatTreeImport, jobList } from "./job-list.js";

const ENCODINGS = Object.entries({
  cp1252: "Western European (Windows)", mac_roman: "Western European (old Mac)", cp850: "Western European (DOS)", cp865: "Nordic (DOS)",
  cp1250: "Central European (Windows)", "iso8859-2": "Central European (ISO)", cp1257: "Baltic", cp1251: "Cyrillic (Windows)", "koi8-r": "Cyrillic (KOI8-R)",
  cp1253: "Greek", cp1254: "Turkish", cp1255: "Hebrew", cp1256: "Arabic", cp1258: "Vietnamese", cp874: "Thai",
  cp932: "Japanese", cp949: "Korean", gb18030: "Chinese (simplified)", cp950: "Chinese (traditional)", "utf-8": "Unicode (UTF-8)",
}).map(([codec, label]) => [codec, `${label}: ${codec}`]);

export const getTreeState = () => getScreenState("tree", { importWarnings: [] });

export async function importTree(file, summary) {
  const message = "Names stay, and people are linked to the new tree by name and birth. Undo brings the current tree back.";
  if (summary.tree && !(await openConfirmDialog(`Replace the tree with ${file.name}?`, message, "Replace"))) return;
  const startHash = location.hash;
  const imported = await uploadTree(file);
  if (!imported) return;
  showToast(formatTreeImport(imported));
  getTreeState().importWarnings = imported.warnings;
  if (location.hash === startHash) history.replaceState(null, "", "#album/tree"); // a long import must not interrupt other work
  dispatchAlbumChanged();
}

/** Returns nothing if the user cancels the import. */
async function uploadTree(file, encoding) {
  const job = await jobList.waitForJob(await uploadFile(file, "album/tree", { encoding }));
  if (!job || job.state === "cancelled") return;
  await jobList.dismissJob(job);
  if (job.result) return job.result;
  if (job.parameter !== "encoding") throw new ApiError(job.error);
  const selected = await chooseEncoding(job.error, encoding);
  return selected && uploadTree(file, selected);
}

const chooseEncoding = (message, selected = ENCODINGS[0][0]) =>
  openDialog("Choose the tree’s encoding", (closeDialog) => [createNote(message),
    createSelect("Encoding", ENCODINGS, (codec) => (selected = codec), selected),
    h("p.soft", "Choose by the language of the names. If their letters then look wrong, press Undo and try another."),
    createButton("Read the tree", () => closeDialog(selected), { variant: "primary" })]);
