// Identification screen: the source photo, the ranked candidates and their positions in the tree.
import { ApiError, getJson } from "../api.js";
import { capitalizeFirstLetter, formatCount, h } from "../dom.js";
import { createIcon } from "../icons.js";
import { createButton, createEmptyState, createField, createNote, showToast } from "../widgets.js";
import { buildTreeAnnotations, renderCandidates } from "./candidates.js";
import { applyEdit, dispatchAlbumChanged, formatNamedMessage, formatRange, getDisplayName, getFaceHash, getFileName, getImageUrl, getPersonHash, getPersonReference, getPhotoHash, getScreenState, getSearchHash, renderThumbnail } from "./common.js";
import { renderPhotoDateForm } from "./date-form.js";
import { pickPerson } from "./person-picker.js";
import { renderPhotoWithFaces } from "./photo-detail.js";
import { createReportButton } from "./report-dialog.js";
import { TreeView } from "./tree-view.js";

// "Next unnamed" skips `visitedGroups`. "Give the name to all" stays unticked for `singleFaces`. `ages` has the user's estimate by face id.
const getState = () => getScreenState("identification", { visitedGroups: new Set(), singleFaces: new Set(), ages: new Map() });

const fetchRanking = (faceId, age) => getJson(`album/faces/${faceId}/who`, { age });

export async function renderScreen(summary, id) {
  const ranking = await fetchRanking(Number(id), getState().ages.get(Number(id)));
  const { face, photo, group } = ranking;
  const { visitedGroups, singleFaces } = getState();
  visitedGroups.add(face.group);
  const isNamed = face.confirmed && face.name;
  const groupCheckbox = group && !group.name && group.faces > 1 && h("input", { type: "checkbox", checked: !singleFaces.has(face.id),
    onchange: (event) => (event.target.checked ? singleFaces.delete(face.id) : singleFaces.add(face.id)) });

  function acceptCandidate(person) {
    const target = groupCheckbox?.checked ? { group: group.id, cover: face.id } : { faces: [face.id] };
    return applyEdit("name", { ...getPersonReference(person), ...target }, target.group ? null : formatNamedMessage(1, person));
  }
  const rejectCandidate = (person) => applyEdit("reject", { face: face.id, ...getPersonReference(person) }, `This face will not be offered as ${getDisplayName(person)} again.`);
  async function assignOtherName() {
    const selected = await pickPerson("Whom does this face show?");
    if (selected) await acceptCandidate(selected);
  }

  const treeView = new TreeView();
  const showCandidateInTree = (candidate) => summary.tree && treeView.showFamily(candidate?.relative, buildTreeAnnotations(ranking, candidate));
  const list = renderCandidates(ranking, { onAccept: acceptCandidate, onReject: rejectCandidate, onSelect: showCandidateInTree });
  showCandidateInTree(ranking.candidates.find((candidate) => candidate.relative));
  return h("div.who",
    h("div.identity.card", renderThumbnail(face.id),
      h("div", h("h2", isNamed ? face.name : "Who is this?"),
        h("p.soft", isNamed ? "Confirmed" : face.name ? `Suggested as ${face.name}` : "Not yet named",
          group?.faces > 1 && [" · ", h("a", { href: getPersonHash(group.id) }, `See all ${formatCount(group.faces, "face")}`)]),
        groupCheckbox && h("label.check", groupCheckbox, `Give the name to all ${group.faces}`)),
      h("div.row", createButton(isNamed ? "Change the name" : "I know who it is", assignOtherName, { "data-focus": "name" }),
        !photo.video && photo.path && h("a.button", { href: `#compare/face/${face.id}` }, createIcon("compare"), "Compare"),
        createButton("Next unnamed", openNextUnnamedGroup, { variant: isNamed ? "primary" : "", iconName: "right" }))),
    h("section.ranking", { "aria-label": "Who it may be" },
      face.conflict && createNote(`${face.name} cannot be in this photo: ${face.conflict}.`),
      list,
      list && createReportButton(`album/faces/${face.id}/report`, photo, { age: getState().ages.get(face.id) || null }),
      ranking.cautions.map(createNote)),
    renderSourcePhoto(ranking),
    summary.tree ? treeView.element : createEmptyState("tree", "Add your family tree",
      h("p", "With it, kinlens can also suggest people of whom you have no photo, from the faces of their relatives."),
      h("a.button", { href: "#album/tree" }, "Add a tree")));
}

function renderAgeForm({ face, date, age_range: ageRange, is_age_given: isAgeGiven }) {
  const { ages } = getState();
  const input = h("input", { type: "text", value: ages.get(face.id), placeholder: "5, 30-40", autocomplete: "off", maxlength: 40, "data-focus": "age" });
  const hint = isAgeGiven ? `Using your estimate, ${formatRange(ageRange)}. Clear it to use the face’s.` : ageRange && `The face looks ${formatRange(ageRange)}. ${date ? "Your own estimate replaces that." : "Age says most once the photo has a date."}`;
  const status = h("p.soft", { role: "status" }, hint);
  async function submitAge(event) {
    event.preventDefault();
    const age = input.value.trim();
    try {
      await fetchRanking(face.id, age); // validates it
    } catch (error) {
      if (!(error instanceof ApiError && error.parameter === "age")) throw error;
      status.classList.add("invalid");
      return void (status.textContent = capitalizeFirstLetter(error.message));
    }
    ages.set(face.id, age);
    dispatchAlbumChanged();
  }
  return h("form.date-form", { onsubmit: submitAge }, h("div", createField("How old are they here?", input), h("button", { "data-focus": "set age" }, "Use age")), status);
}

function renderSourcePhoto(ranking) {
  const { face, photo } = ranking;
  const faces = photo.faces.filter(({ second }) => second === face.second);
  return h("section.source.card", { "aria-label": "The photo" }, renderPhotoWithFaces(photo, getImageUrl(`album/faces/${face.id}/photo`), faces, face.id),
    h("div.about-photo",
      h("p", h("a", { href: getPhotoHash(photo.id), title: photo.path }, getFileName(photo.path)), face.second != null && ` at ${Math.round(face.second)} s`),
      renderPhotoDateForm(photo), renderAgeForm(ranking),
      h("p.soft", "Search the photos for ", h("a", { href: getSearchHash("like", face.id) }, "this face"), " or for ", h("a", { href: getSearchHash("resembling", face.id) }, "its relatives"), ".")));
}

async function openNextUnnamedGroup() {
  const { visitedGroups } = getState();
  const { groups } = await getJson("album/queue", { limit: Math.min(visitedGroups.size + 1, 10_000) });
  const next = groups.map(({ group }) => group).find(({ id }) => !visitedGroups.has(id));
  if (next) location.hash = getFaceHash(next.cover);
  else {
    visitedGroups.clear();
    showToast("You have seen every group without a name.");
  }
}
