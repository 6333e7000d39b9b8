// All photos, or the results of a search, in justified rows.
import { buildApiUrl, getJson, uploadFile } from "../api.js";
import { clamp, createStaleResponseFilter, formatCount, formatNumber, h, replaceChildrenKeepingFocus } from "../dom.js";
import { createIcon } from "../icons.js";
import { createButton, createEmptyState, createFileButton, createSelect, renderError } from "../widgets.js";
import { renderAddPhotos } from "./add-photos.js";
import { applyEdit, createPagedList, getFileName, getImageUrl, getPhotoHash, getScreenState, getSearchHash, MAX_PAGE_SIZE, renderThumbnail, TileSelection } from "./common.js";
import { openDateDialog } from "./date-form.js";

const PAGE_SIZE = 60;
const FILTERS = { "All photos": {}, "Without a date": { dated: false }, "With a date": { dated: true }, "With people": { has_people: true }, "Without people": { has_people: false } };
const ORDERS = [["date", "Date"], ["path", "Directory"], ["added", "Last added"]];
const SECTION_TITLES = { date: ({ year }) => (year == null ? "No date" : `${year - (year % 10)}s`), path: ({ path }) => path.replace(/[\\/][^\\/]*$/, "").split(/[\\/]/).slice(-2).join(" / ") };
const SEARCH_TITLES = {
  like: ["Photos that may show this person", "The most similar face comes first."],
  resembling: ["Photos that may show a relative", "The strongest family resemblance comes first. These are leads, not proof."],
  upload: ["Photos like the one you chose", "The most similar comes first: by face, or by colour if yours shows no face."],
};

export async function renderScreen(summary, kind, source) {
  if (!summary.photos) return renderAddPhotos();
  const state = getScreenState("photos", { text: "", filter: "All photos", order: "date", list: {}, photos: [] });
  if (state.listHash !== location.hash) Object.assign(state, { listHash: location.hash, list: {} });
  const keepLatest = createStaleResponseFilter();
  const [grid, countLabel] = [h("section", { "aria-label": "Photos" }), h("span.soft", { role: "status" })];
  let total = 0;
  const selection = new TileSelection("photo", (photos) => [
    createButton("Set date…", () => openDateDialog(photos), { variant: "primary" }),
    createButton("Rotate", () => applyEdit("rotate", { photos: photos.map(({ id }) => id), degrees: 90 }), { iconName: "rotate" }),
    photos.length < total && createButton(`Tick all ${formatNumber(total)}`, selectAllPhotos)]);

  const fetchPage = (offset, limit) => kind ? getJson("album/search", { kind, source, offset, limit })
    : getJson("album/photos", { text: state.text, ...FILTERS[state.filter], order: state.order, offset, limit });

  async function selectAllPhotos() {
    for (let offset = 0; offset < total; offset += MAX_PAGE_SIZE) selection.selectItems((await fetchPage(offset, MAX_PAGE_SIZE)).photos);
  }

  function renderTile(photo, previousPhoto) {
    const getTitle = !kind && SECTION_TITLES[state.order];
    const isSectionStart = getTitle && (!previousPhoto || getTitle(previousPhoto) !== getTitle(photo));
    const name = getFileName(photo.path);
    const image = h("img", { src: getImageUrl(`album/photos/${photo.id}/thumbnail`), alt: "", loading: "lazy", draggable: "false", onerror: () => image.replaceWith(h("span.unreadable", createIcon("photo"), "File not readable")) });
    return [isSectionStart && h("li.photo-section", h("h2", getTitle(photo))),
      h("li.photo", { style: { "--aspect": clamp(photo.width / photo.height, 0.65, 2.2) } },
        h("a", { href: getPhotoHash(photo.id), title: photo.path, "data-focus": `photo ${photo.id}` }, image,
          h("span.caption", h("b", photo.names.join(", ") || name), h("span.soft", [photo.video && "Video", photo.date].filter(Boolean).join(" · ")))),
        selection.createCheckbox(photo, `Tick ${name}`))];
  }

  async function loadGrid() {
    const loadPage = (offset, limit) => fetchPage(offset, limit).then((page) => [page.photos, page.total]);
    const list = await keepLatest(createPagedList(loadPage, renderTile, PAGE_SIZE, state.list, "ul.photos"));
    [total, state.photos] = [list.total, list.items];
    countLabel.textContent = formatCount(total, "photo");
    replaceChildrenKeepingFocus(grid, total ? list.element : createEmptyState("search", "No photo matches", h("p", "Try fewer words, or show all photos.")));
  }

  function updateQuery(changes) {
    Object.assign(state, changes, { list: {} });
    selection.clearSelection();
    loadGrid().catch((error) => replaceChildrenKeepingFocus(grid, renderError(error)));
  }

  function renderFilters() {
    const searchInput = h("input", { type: "search", value: state.text, maxlength: 500, placeholder: "Name, year or file name", "aria-label": "Search the photos", "data-focus": "search", oninput: () => updateQuery({ text: searchInput.value }) });
    const searchByPhoto = async (files) => (location.hash = getSearchHash("upload", (await uploadFile(files[0])).key));
    return h("div.toolbar.photo-filters", searchInput,
      createFileButton("Search by photo", searchByPhoto, { multiple: false, iconName: "search" }),
      createSelect("Show", Object.keys(FILTERS).map((name) => [name, name]), (filter) => updateQuery({ filter }), state.filter),
      createSelect("Sort by", ORDERS, (order) => updateQuery({ order }), state.order), countLabel);
  }

  await loadGrid();
  return [kind ? await renderSearchTitle(kind, source) : renderFilters(), grid, selection.toolbar];
}

async function renderSearchTitle(kind, source) {
  const group = kind === "person" && (await getJson(`album/groups/${Number(source)}`));
  const [title, description] = group ? [`Photos of ${group.name ?? "this person"}`, "Confirmed faces come first, then suggestions."] : SEARCH_TITLES[kind];
  return h("div.identity.card.search-title", kind === "upload" ? renderThumbnail(true, buildApiUrl(`photos/${source}/picture`, { side: 160 })) : renderThumbnail(group ? group.cover : source),
    h("div", h("h2", title), h("p.soft", description)), h("a.button", { href: "#album/photos" }, "All photos"));
}
