// Default album screen: named groups, then unnamed groups.
import { getJson } from "../api.js";
import { createStaleResponseFilter, formatCount, formatNumber, h, replaceChildren, replaceChildrenKeepingFocus } from "../dom.js";
import { createButton, createEmptyState } from "../widgets.js";
import { renderAddPhotos } from "./add-photos.js";
import { applyEdit, createPagedList, getFaceHash, getFileName, getPersonHash, getScreenState, renderThumbnail, TileSelection } from "./common.js";

const MAX_CONFLICTS = 20;

export async function renderScreen(summary) {
  if (!summary.photos && !summary.faces) return renderAddPhotos();
  if (!summary.groups) return createEmptyState("person", "No faces yet", h("p", "People appear here as their faces are found."), h("a.button", { href: "#album/photos" }, "See the photos"));
  const listState = getScreenState("groups", { text: "", named: {}, unnamed: {} });
  const selection = new TileSelection("group", (groups) => [groups.length < 2
    ? h("span.soft", "Tick another group of the same person to merge them.")
    : createButton("Merge into one person", () => mergeGroups(groups), { variant: "primary", iconName: "merge" })]);
  const [namedSection, conflicts] = [h("section.groups"), h("div")];
  const keepLatest = createStaleResponseFilter();

  function mergeGroups(groups) {
    const name = groups.find((group) => group.name)?.name;
    return applyEdit("merge", { groups: groups.map(({ id }) => id) }, `Merged ${groups.length} groups${name ? ` into ${name}` : ""}.`);
  }

  const renderTile = (group) => h("li.tile",
    h("a", { href: getPersonHash(group.id), "data-focus": `group ${group.id}` }, renderThumbnail(group.cover, group.thumbnail), group.name && h("b", group.name),
      h("span.soft", formatCount(group.name ? group.confirmed : group.faces, "face")),
      group.name && group.faces > group.confirmed && h("span.tag", `${formatNumber(group.faces - group.confirmed)} to check`)),
    !group.name && h("a.ask", { href: getFaceHash(group.cover) }, "Who is this?"),
    selection.createCheckbox(group, `Tick ${group.name ?? `the unnamed group of ${formatCount(group.faces, "face")}`}`));

  const createGroupList = (query, pageSize, state) =>
    createPagedList(async (offset, limit) => {
      const { groups, total } = await getJson("album/groups", { ...query, offset, limit });
      return [groups, total];
    }, renderTile, pageSize, state);

  async function searchNamedGroups() {
    const { total, element } = await keepLatest(createGroupList({ named: true, text: listState.text }, 16, listState.named));
    replaceChildrenKeepingFocus(namedSection, total ? element : h("p.soft", "Nobody has such a name."));
  }

  const searchInput = h("input", { type: "search", value: listState.text, placeholder: "Find a name", "aria-label": "Find a name" });
  searchInput.oninput = () => {
    listState.text = searchInput.value;
    searchNamedGroups();
  };
  const [unnamed] = await Promise.all([createGroupList({ named: false }, 32, listState.unnamed), summary.named && searchNamedGroups()]);
  if (summary.tree) getJson("album/conflicts").then((page) => replaceChildren(conflicts, page.total > 0 && renderConflicts(page)));
  return [conflicts,
    summary.named > 0 && [h("div.section-title", h("h2", "People with a name"), searchInput), namedSection],
    unnamed.total > 0 && [
      h("div.section-title", h("div", h("h2", "Not yet named"),
        h("p.soft", `${formatCount(unnamed.total, "group")} of faces that look like one person. Open one to name it, or tick several to merge them. The more you name, the better “Who is this?” gets.`)),
        h("a.button", { href: "#album/queue" }, "What to ask next")),
      h("section.groups", unnamed.element)],
    selection.toolbar];
}

const renderConflicts = ({ faces, total }) =>
  h("details.note", h("summary", `${formatCount(total, "named face does", "named faces do")} not fit the photo’s date`),
    h("ul", faces.slice(0, MAX_CONFLICTS).map((face) =>
      h("li", h("a", { href: getFaceHash(face.id) }, `${face.name} in ${getFileName(face.path)}`), `: ${face.conflict}`))));
