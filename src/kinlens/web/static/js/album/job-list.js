// Progress and results of uploads, and of the server's indexing and export jobs.
import { buildApiUrl, getJson, postRequest, sendRequest } from "../api.js";
import { formatCount, formatNumber, h, replaceChildren, replaceChildrenKeepingFocus } from "../dom.js";
import { createButton, createMeter } from "../widgets.js";
import { getFileName } from "./common.js";

const POLL_INTERVAL_MS = 600;
const STAGE_LABELS = { photos: "Finding faces", "known files": "Recognizing known files", sidecars: "Writing sidecars", upload: "Copying",
  copies: "Writing copies", pictures: "Copying pictures", pages: "Writing pages", faces: "Cutting out faces" };
const EXPORT_SUMMARIES = {
  xmp: ({ sidecars }) => [h("b", `Wrote ${formatCount(sidecars, "sidecar")}.`), " Those that were up to date are unchanged."],
  gedzip: ({ pictures }) => h("b", `Exported the tree with ${formatCount(pictures, "picture")}.`),
  unnamed_sheet: ({ unnamed }) => [h("b", `Made a sheet of ${formatCount(unnamed, "face")}.`), " Open it and print it."],
  html: ({ pages, written }) => [h("b", `Wrote ${formatCount(pages, "page")}`), ` to ${written[0]}. Open index.html there.`],
  tagged_copies: ({ copies, written }) => [h("b", `Wrote ${formatCount(copies, "copy", "copies")}`), ` to ${written[0]}.`],
};
const isActive = ({ state }) => state === "queued" || state === "running";

/** Dispatches "polled" after each poll, "progress" after each one during a job, and "finished" when one ends. */
class JobList extends EventTarget {
  element = h("div.jobs");
  #serverJobs = [];
  #uploads = new Set();
  #rows = new Map(); // job id to its row, which persists so that a poll cannot interrupt a click
  #pollTimer;

  get hasActiveJobs() {
    return [...this.#uploads, ...this.#serverJobs].some(isActive);
  }

  get isUploading() {
    return this.#uploads.values().some(isActive);
  }

  reset() {
    clearTimeout(this.#pollTimer);
    [this.#serverJobs, this.#uploads, this.#rows] = [[], new Set(), new Map()];
    this.#renderRows();
  }

  async pollJobs() {
    const jobs = await getJson("album/jobs");
    const finishedIds = new Set(this.#serverJobs.filter((job) => !isActive(job)).map(({ id }) => id));
    this.#serverJobs = jobs;
    this.#renderRows();
    this.dispatchEvent(new Event("polled"));
    if (jobs.some((job) => !isActive(job) && !finishedIds.has(job.id))) this.dispatchEvent(new Event("finished"));
    clearTimeout(this.#pollTimer);
    if (!jobs.some(isActive)) return;
    this.dispatchEvent(new Event("progress"));
    this.#pollTimer = setTimeout(() => this.pollJobs(), POLL_INTERVAL_MS);
  }

  /** Resolves to the job once it has ended, or to undefined if another tab has dismissed it. */
  async waitForJob({ id }) {
    const findJob = () => this.#serverJobs.find((job) => job.id === id);
    await this.pollJobs();
    while (isActive(findJob() ?? {})) await new Promise((resolve) => this.addEventListener("polled", resolve, { once: true }));
    return findJob();
  }

  startUpload() {
    /** @type {string[]} */
    const errors = [];
    const upload = { id: crypto.randomUUID(), kind: "upload", state: "running", stage: "upload", done: 0, total: 0, is_cancel_requested: false, errors };
    this.#uploads.add(upload);
    this.#renderRows();
    return upload;
  }

  updateUpload(upload, changes) {
    Object.assign(upload, changes);
    this.#renderRows();
  }

  finishUpload(upload) {
    if (!upload.errors.length) this.#uploads.delete(upload);
    this.updateUpload(upload, { state: "done" });
    return this.pollJobs();
  }

  async #cancelJob(job) {
    if (job.kind === "upload") return this.updateUpload(job, { is_cancel_requested: true });
    await postRequest(`album/jobs/${job.id}/cancel`);
    await this.pollJobs();
  }

  async dismissJob(job) {
    if (!this.#uploads.delete(job)) await sendRequest("DELETE", `album/jobs/${job.id}`);
    await this.pollJobs();
  }

  #renderRows() {
    const jobs = [...this.#serverJobs, ...this.#uploads];
    const previousRows = this.#rows;
    this.#rows = new Map(jobs.map((job) => {
      const previous = previousRows.get(job.id);
      const row = previous?.isActive === isActive(job) ? previous : this.#createRow(job);
      if (row.isActive) replaceChildren(row.content, renderProgress(job));
      return [job.id, row];
    }));
    const elements = [...this.#rows.values()].map(({ element }) => element);
    const isUnchanged = elements.length === this.element.children.length && elements.every((element, index) => element === this.element.children[index]);
    if (!isUnchanged) replaceChildrenKeepingFocus(this.element, elements);
  }

  #createRow(job) {
    const content = isActive(job) ? h("div") : h("div", { role: "status" }, renderOutcome(job));
    const button = isActive(job) ? createButton("Cancel", () => this.#cancelJob(job))
      : createButton("Dismiss", () => this.dismissJob(job), { iconName: "close", iconOnly: true, variant: "quiet" });
    return { isActive: isActive(job), content, element: h("section.job.card", { "data-kind": job.kind, "data-finished": !isActive(job) }, content, button) };
  }
}

function renderProgress({ kind, label, state, stage, done, total, is_cancel_requested: isCancelling }) {
  const title = { add: `Adding ${label}`, export: "Exporting", tree: `Reading ${label}`, upload: "Copying files beside the album" }[kind];
  const count = total > 0 ? `${STAGE_LABELS[stage] ?? "Grouping faces"}: ${formatNumber(done)} of ${formatNumber(total)}` : kind === "add" ? "Listing the files" : "Starting";
  const status = isCancelling ? "Stopping" : state === "queued" ? "Waiting for the job above" : count;
  return [h("p", h("b", title), " ", h("span.soft", `${status}.`, kind === "add" && " You can name people meanwhile.")), createMeter(total ? done / total : 0)];
}

export const createDownloadLink = ({ id, download }) =>
  h("a", { href: buildApiUrl(`album/jobs/${id}/download`), download: getFileName(download) }, "Download it again");

export const formatTreeImport = ({ people, linked, pictures }) =>
  `Read a tree of ${formatCount(people, "person", "people")}${pictures ? ` and ${formatCount(pictures, "picture")}` : ""}, with named faces for ${formatNumber(linked)}.`;

function renderOutcome(job) {
  const { kind, label, state, result, error, errors } = job;
  if (kind === "upload") return renderMessages(`${formatCount(errors.length, "file")} could not be copied`, errors, true);
  if (state === "failed") return h("p.note.problem", error);
  if (state === "cancelled") {
    return h("p", h("b", "Cancelled."), kind === "add" ? ` The photos read so far are in the album. Add ${label} again to continue.` : kind === "export" && !job.download && " The files written so far stay.");
  }
  if (kind === "tree") return h("p", formatTreeImport(result));
  const failures = renderMessages(`${formatCount(result.errors.length, "file")} failed`, result.errors, true);
  const warnings = renderMessages(result.skipped ? "What was skipped or ignored" : formatCount(result.warnings?.length ?? 0, "warning"), result.warnings);
  if (kind === "export") return [h("p", EXPORT_SUMMARIES[label](result), " ", job.download && createDownloadLink(job)), failures, warnings];
  const otherCounts = Object.entries({ unchanged: "already in the album", moved: "moved or copied", updated: "updated", missing: "no longer found", skipped: "skipped" })
    .filter(([key]) => result[key]).map(([key, text]) => `${formatNumber(result[key])} ${text}`);
  return [
    h("p", h("b", `Added ${formatCount(result.added, "photo")} with ${formatCount(result.faces, "face")}`), ` from ${label}. `,
      result.prints > 0 && `Scans were split into ${formatCount(result.prints, "print")}. `, h("span.soft", otherCounts.join(" · "))),
    failures, warnings];
}

const renderMessages = (title, messages, isProblem = false) => messages?.length > 0 &&
  h(isProblem ? "details.note.problem" : "details.note", h("summary", title), h("ul", messages.map((message) => h("li", message))));

export const jobList = new JobList();
