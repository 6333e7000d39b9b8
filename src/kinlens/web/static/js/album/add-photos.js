// Adding photos: a directory is indexed where it is, and dropped files are copied beside the album.
import { ApiError, postRequest, serverConfig, uploadFile } from "../api.js";
import { openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { addDropHandler, createButton, createEmptyState, createFileButton } from "../widgets.js";
import { chooseDirectory } from "./directory-chooser.js";
import { jobList } from "./job-list.js";

let lastDirectory;

async function addDirectory() {
  const path = await chooseDirectory("Add a directory of photos", lastDirectory ?? serverConfig.album.directory, "Add this directory");
  if (!path) return;
  await postRequest("album/add", { path: (lastDirectory = path) });
  await jobList.pollJobs();
}

/**
 * Dropped directories are expanded recursively, so that sidecars stay beside their photos.
 * @param {File[]} files
 * @param {FileSystemEntry[]} [entries]
 */
export async function addFiles(files, entries = []) {
  const timestamp = new Date().toLocaleString("sv").replaceAll(":", ".");
  const batch = `${timestamp} ${crypto.randomUUID().slice(0, 4)}`;
  const upload = jobList.startUpload();
  let storedCount = 0;
  try {
    const namedFiles = entries.length ? await Array.fromAsync(walkEntries(entries, upload.errors)) : files.map((file) => ({ file, name: file.name }));
    for (const [index, { file, name }] of namedFiles.entries()) {
      if (upload.is_cancel_requested) break;
      jobList.updateUpload(upload, { done: index, total: namedFiles.length });
      try {
        await uploadFile(file, "album/uploads", { batch, name });
        storedCount++;
      } catch (error) {
        if (!(error instanceof ApiError) || error.is_album_replaced) throw error;
        upload.errors.push(error.message);
      }
    }
    if (storedCount) await postRequest("album/uploads/add", { batch });
  } finally {
    await jobList.finishUpload(upload);
  }
}

async function* walkEntries(entries, errors) {
  for (const entry of entries) {
    const name = entry.fullPath.slice(1);
    try {
      if (entry.isFile) yield { name, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) };
      else {
        const reader = entry.createReader(); // it returns a directory's entries in chunks
        for (let chunk; (chunk = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) yield* walkEntries(chunk, errors);
      }
    } catch {
      errors.push(`${name} cannot be read.`);
    }
  }
}

/** `onStart` is called as soon as a source is chosen. */
export function renderAddPhotos(onStart = () => {}) {
  const addChosenFiles = (files, entries) => (onStart(), addFiles(files, entries));
  return addDropHandler(createEmptyState("photo", "Drop photos or directories here",
    h("div.row", createButton("Choose a directory", () => (onStart(), addDirectory()), { variant: "primary", iconName: "directory" }),
      createFileButton("Choose files", addChosenFiles, { accept: "", iconName: "upload" })),
    h("p", "A directory that you choose is read where it is, with its subdirectories."),
    h("p.soft", "Whatever you drop, and files that you choose, are copied to ", h("span.path", serverConfig.album.uploads))), addChosenFiles);
}

export const openAddPhotosDialog = (hasPhotos) => openDialog("Add photos", (closeDialog) => [renderAddPhotos(closeDialog),
  hasPhotos && h("div.dialog-footer", h("p.soft", "Have you added, moved or edited photos since?"),
    createButton("Check for changes", () => (closeDialog(), postRequest("album/rescan").then(() => jobList.pollJobs()))))]);
