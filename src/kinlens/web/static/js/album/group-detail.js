// Screen for one face group: rename it, link it to the tree, and reassign faces.
import { getJson } from "../api.js";
import { openConfirmDialog, openDialog } from "../dialogs.js";
import { formatCount, h } from "../dom.js";
import { createIcon } from "../icons.js";
import { createButton, createEmptyState } from "../widgets.js";
import { applyEdit, createPagedList, formatNamedMessage, getFaceHash, getFileName, getPersonHash, getPersonReference, getScreenState, getSearchHash, getTreeHash, renderThumbnail, TileSelection } from "./common.js";
import { pickPerson } from "./person-picker.js";

const getGroupRedirect = (change) => getPersonHash(change.group.id);

export async function renderScreen(summary, id) {
  const group = await getJson(`album/groups/${Number(id)}`);
  if (!group.faces) return createEmptyState("person", "This group has no faces now", h("a", { href: "#album" }, "See everyone"));
  const listState = getScreenState("group");
  if (listState.id !== id) Object.assign(listState, { id, accepted: {}, suggested: {} });
  const selection = new TileSelection("face", (faces) => renderFaceActions(group, faces));

  const renderTile = (face) => h("li.tile",
    h("a", { href: getFaceHash(face.id), title: face.path, "data-focus": `face ${face.id}` }, renderThumbnail(face.id, face.thumbnail),
      h("span.soft.file", getFileName(face.path)), face.date && h("span.soft.file", face.date),
      face.conflict && h("span.tag", { title: face.conflict }, "date does not fit")),
    selection.createCheckbox(face, `Tick the face in ${getFileName(face.path)}`));

  /** The API sorts confirmed faces first, so each list is a contiguous range. */
  const createFaceList = (start, count, state) => count > 0 &&
    createPagedList(async (offset, limit) => {
      const { faces } = await getJson(`album/groups/${group.id}/faces`, { offset: start + offset, limit: Math.min(limit, count - offset) });
      return [faces, count];
    }, renderTile, 48, state);

  const acceptedCount = group.name ? group.confirmed : group.faces;
  const suggestedCount = group.faces - acceptedCount;
  const [acceptedList, suggestedList] = await Promise.all([createFaceList(0, acceptedCount, listState.accepted), createFaceList(acceptedCount, suggestedCount, listState.suggested)]);
  const confirmAllFaces = () => applyEdit("name", { someone: group.id, group: group.id, face_count: group.faces }, `Confirmed ${formatCount(suggestedCount, "face")} of ${group.name}.`);
  return [
    h("div.identity.card", renderThumbnail(group.cover),
      h("div", h("h2", group.name ?? "Not yet named"),
        h("p.soft", formatCount(acceptedCount, "face"), " · ", h("a", { href: getSearchHash("person", group.id) }, "See the photos"), group.relative && [" · ", h("a", { href: getTreeHash(group.relative) }, "See in the family tree")])),
      h("div.row", renderGroupActions(group, summary))),
    suggestedList && [
      h("div.section-title", h("div", h("h2", `Is this ${group.name} too?`), h("p.soft", "These are only suggestions. Tick the wrong ones and split them off, then confirm the rest.")),
        createButton(suggestedCount > 1 ? `Confirm all ${suggestedCount}` : "Confirm", confirmAllFaces, { iconName: "check" })),
      suggestedList.element],
    acceptedList && [
      h("div.section-title", h("div", h("h2", group.name ? "Confirmed faces" : "Faces that look like one person"),
        h("p.soft", "Open a face to see its photo. Tick any that show someone else."))),
      acceptedList.element],
    h("p.forget", createButton(group.name ? "Forget this person…" : "Forget these faces…", () => deleteGroup(group), { variant: "link" })),
    selection.toolbar];
}

function renderGroupActions(group, summary) {
  async function renameGroup() {
    const description = "If you choose someone who already has faces, the two groups are merged.";
    const selected = await pickPerson(group.name ? "Rename or merge" : "Name these faces", { text: group.name ?? "", description, renamedGroup: group.id });
    if (!selected || selected.group === group.id) return;
    await applyEdit("name", { ...getPersonReference(selected), group: group.id, cover: group.cover }, null, getGroupRedirect);
  }

  async function linkRelative() {
    const selected = await pickPerson(`Who is ${group.name} in the tree?`, { text: group.name.split(" ")[0], treeOnly: true });
    if (selected) await applyEdit("link", { group: group.id, relative: selected.relative }, null, getGroupRedirect);
  }

  const unlinkRelative = () => applyEdit("link", { group: group.id, relative: null }, `${group.name} is no longer linked to the tree.`);
  if (!group.name) {
    return [createButton("Name", renameGroup, { variant: "primary" }), h("a.button", { href: getFaceHash(group.cover) }, createIcon("search"), "Who is this?")];
  }
  const treeButton = group.relative ? createButton("Unlink from the tree", unlinkRelative, { "data-focus": "tree" })
    : summary.tree > 0 && createButton("Link to the tree", linkRelative, { variant: "primary", iconName: "tree", "data-focus": "tree" });
  return [treeButton, createButton("Rename or merge", renameGroup, { "data-focus": "Name" })];
}

function renderFaceActions(group, selectedFaces) {
  const faces = selectedFaces.map(({ id }) => id);
  const countLabel = formatCount(faces.length, "face");
  const getRedirectIfEmpty = (change) => faces.length === group.faces && getGroupRedirect(change);

  async function reassignFaces() {
    const selected = await pickPerson(`Whom ${faces.length > 1 ? "do these faces" : "does this face"} show?`);
    if (selected) await applyEdit("name", { ...getPersonReference(selected), faces }, formatNamedMessage(faces.length, selected), getRedirectIfEmpty);
  }

  return [
    group.name && selectedFaces.some((face) => !face.confirmed) &&
      createButton("Confirm", () => applyEdit("name", { someone: group.id, faces }, `Confirmed ${countLabel} of ${group.name}.`), { variant: "primary", iconName: "check" }),
    createButton("Split off", () => applyEdit("split", { faces }, `Moved ${countLabel} to a new group without a name.`, getRedirectIfEmpty)),
    createButton("Give another name", reassignFaces),
    createButton("Not a face", () => applyEdit("remove-faces", { faces }, null, () => faces.length === group.faces && "#album"))];
}

async function deleteGroup(group) {
  const isConfirmed = Boolean(group.name || group.confirmed);
  const suggestedCount = isConfirmed ? group.faces - group.confirmed : 0;
  const keptItems = ["your photos and their sidecars", suggestedCount > 0 && `${formatCount(suggestedCount, "suggested face")}, without a name`,
    group.relative && "their entry in the family tree, which “Who is this?” and the name list still offer"];
  const message = [
    `This erases ${group.name ? `the name ${group.name} and ` : ""}${formatCount(group.faces - suggestedCount, isConfirmed ? "confirmed face" : "face")} from the album. It cannot be undone, and neither can any earlier change.`,
    `What stays: ${keptItems.filter(Boolean).join("; ")}.`];
  if (!(await openConfirmDialog("Forget for good?", message, "Forget"))) return;
  const change = await applyEdit("forget", { group: group.id }, null, () => "#album");
  if (!change) return;
  document.dispatchEvent(new Event("person-forgotten"));
  if (change.remaining.length) await showRemainingGroups(change.remaining);
}

const showRemainingGroups = (groups) =>
  openDialog("These faces stay", (closeDialog) => [h("p", "They may show the same person. Open a group to check it and to forget it too."),
    h("ul.tiles", groups.map(({ id, cover, name, faces }) =>
      h("li.tile", h("a", { href: getPersonHash(id), onclick: () => closeDialog() }, renderThumbnail(cover), name && h("b", name), h("span.soft", formatCount(faces, "face"))))))]);
