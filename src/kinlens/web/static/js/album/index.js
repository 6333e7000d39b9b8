import { getJson, serverConfig } from "../api.js";
import { createStaleResponseFilter, focusElement, formatCount, formatNumber, h, isTyping, replaceChildrenKeepingFocus } from "../dom.js";
import { addDropHandler, createButton, createEmptyState, createTabs, renderError } from "../widgets.js";
import { addFiles, openAddPhotosDialog } from "./add-photos.js";
import { clearScreenStates, undoEdit } from "./common.js";
import { openExportDialog } from "./export-dialog.js";
import { jobList } from "./job-list.js";
import { importTree } from "./tree-import.js";
import { renderWelcomeScreen } from "./welcome.js";

// Hash segment to module name.
const SCREEN_MODULES = new Map([["person", "group-detail"], ["face", "identification"], ["tree", "tree-view"], ["photos", "photo-grid"], ["photo", "photo-detail"],
  ["draw", "face-editor"], ["prints", "print-editor"], ["names", "photo-naming"], ["queue", "naming-queue"]]);
const TABS = { "group-list": ["#album", "People"], "photo-grid": ["#album/photos", "Photos"], "tree-view": ["#album/tree", "Family tree"] };
const LIST_MODULES = ["group-list", "photo-grid"]; // these follow changes in the background, and keep their scroll position
const REFRESH_INTERVAL_MS = 2500;

const getSegments = () => location.hash.split("/").slice(1);
const getModuleName = (segments) => SCREEN_MODULES.get(segments[0]) ?? "group-list";

export function createView() {
  const [headerContainer, body] = [h("div"), h("div.album")];
  const element = addDropHandler(h("div", headerContainer, jobList.element, body), handleDrop);
  const keepLatest = createStaleResponseFilter();
  const scrollPositions = new Map();
  let summary, currentRoute, renderedSummaryJson, refreshTimer;
  let [renderCount, lastRefreshTime] = [0, 0];

  async function loadScreen(segments, loadedSummary) {
    if (!serverConfig.album || segments[0] === "open") return [null, await renderWelcomeScreen()];
    const [module, counts] = await Promise.all([import(`./${getModuleName(segments)}.js`), loadedSummary ?? getJson("album")]);
    return [counts, await Promise.try(module.renderScreen, counts, ...segments.slice(1)).catch(renderScreenError)];
  }

  function showHeader(counts) {
    summary = counts;
    replaceChildrenKeepingFocus(headerContainer, summary && renderHeader(summary, TABS[getModuleName(getSegments())]?.[0]));
  }

  /** @param {string[]} segments */
  async function showRoute(segments) {
    renderCount++;
    body.ariaBusy = "true";
    headerContainer.querySelector(".row")?.setAttribute("aria-busy", "true"); // its Undo names the previous change
    const [counts, content] = await keepLatest(loadScreen(segments)).catch((error) => [summary, renderError(error)]);
    const [previousRoute, nextRoute] = [currentRoute, (currentRoute = segments.join("/"))];
    scrollPositions.set(previousRoute, scrollY);
    showHeader(counts);
    renderedSummaryJson = JSON.stringify(counts);
    replaceChildrenKeepingFocus(body, content);
    body.ariaBusy = "false";
    if (previousRoute === nextRoute || previousRoute === undefined) return;
    scrollTo(0, LIST_MODULES.includes(getModuleName(segments)) ? (scrollPositions.get(nextRoute) ?? 0) : 0);
    if (!element.contains(document.activeElement)) focusElement(body);
  }

  /** Whether replacing the screen would discard a selection or move a click's target. */
  const isInUse = () => document.querySelector("dialog, .bar:not([hidden]), .album input[type=search]:focus, .album select:focus, .album :active")
    || (jobList.hasActiveJobs && body.querySelector("li:hover"));

  /** Show the changes of a job, another tab or a command. `force` rerenders even if the counts are unchanged. */
  async function refreshInBackground(force = false) {
    if (!element.isConnected || !summary) return;
    const [segments, startCount] = [getSegments(), renderCount];
    const isSuperseded = () => startCount !== renderCount || body.ariaBusy === "true";
    const retryLater = () => (clearTimeout(refreshTimer), (refreshTimer = setTimeout(refreshInBackground, 500, force)));
    lastRefreshTime = performance.now();
    const counts = await getJson("album");
    if (isSuperseded()) return retryLater();
    if (JSON.stringify(counts) !== JSON.stringify(summary)) showHeader(counts);
    if (!LIST_MODULES.includes(getModuleName(segments)) || (!force && JSON.stringify(counts) === renderedSummaryJson)) return;
    if (isInUse()) return retryLater();
    const [, content] = await loadScreen(segments, counts);
    if (isSuperseded() || isInUse()) return retryLater();
    renderedSummaryJson = JSON.stringify(counts);
    replaceChildrenKeepingFocus(body, content);
  }

  function handleDrop(files, entries) {
    if (!summary) return;
    return files.length === 1 && /\.(ged|gedcom|gdz)$/i.test(files[0].name) ? importTree(files[0], summary) : addFiles(files, entries);
  }

  function handleKeyDown(event) {
    if (!element.isConnected || body.ariaBusy === "true" || document.querySelector("dialog") || isTyping(event) || event.shiftKey || event.altKey) return;
    if (!event.ctrlKey && !event.metaKey) /** @type {HTMLElement | null} */ (body.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`))?.click();
    else if (event.key === "z" && summary?.undo) undoEdit(summary.undo_id);
  }

  const rerenderScreen = () => element.isConnected && showRoute(getSegments());
  document.addEventListener("album-changed", rerenderScreen);
  document.addEventListener("album-opened", () => {
    clearScreenStates();
    jobList.reset();
    jobList.pollJobs();
    rerenderScreen();
  });
  document.addEventListener("person-forgotten", () => (clearScreenStates(), jobList.pollJobs()));
  document.addEventListener("keydown", handleKeyDown);
  jobList.addEventListener("progress", () => performance.now() - lastRefreshTime > REFRESH_INTERVAL_MS && refreshInBackground());
  jobList.addEventListener("finished", () => refreshInBackground(true));
  addEventListener("focus", () => summary && Promise.all([refreshInBackground(), jobList.pollJobs()]));
  addEventListener("beforeunload", (event) => jobList.isUploading && event.preventDefault());
  if (serverConfig.album) jobList.pollJobs();
  return { element, showRoute };
}

/** The library names a missing record by its id, which means nothing to the user. */
const renderScreenError = (error) => /^The album has no \w+ \d+\.$/.test(error.message)
  ? createEmptyState("search", "This is no longer in the album", h("a", { href: "#album" }, "See everyone")) : renderError(error);

function renderHeader({ photos, faces, named, tree, undo: lastEdit, undo_id: lastEditId }, currentHref) {
  const counts = [formatCount(photos, "photo"), formatCount(faces, "face"), `${formatCount(named, "person", "people")} named`, tree && `${formatNumber(tree)} in the tree`];
  return h("div.album-header",
    h("div", h("h1", { title: serverConfig.album.path }, serverConfig.album.name),
      h("p.about", counts.filter(Boolean).map((count) => count.replaceAll(" ", "\u00a0")).join(" · "), " · ", h("a", { href: "#album/open", "data-focus": "open" }, "Other\u00a0albums"))),
    createTabs("Screens", Object.values(TABS), currentHref),
    h("div.row",
      createButton("Undo", () => undoEdit(lastEditId), { iconName: "undo", iconOnly: true, "aria-disabled": !lastEdit, title: lastEdit ? `Undo: ${lastEdit}` : "Nothing to undo" }),
      createButton("Export", openExportDialog, { iconName: "download", "aria-disabled": !photos && !faces && !tree }),
      createButton("Add photos", () => openAddPhotosDialog(photos > 0), { iconName: "plus", variant: "primary" })));
}
