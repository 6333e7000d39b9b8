// Screen that names all faces of a photo jointly.
import { getJson } from "../api.js";
import { formatCount, formatProbability, h, replaceChildren } from "../dom.js";
import { createIcon } from "../icons.js";
import { createButton, createNote } from "../widgets.js";
import { applyEdit, formatLifespan, formatRange, getDisplayName, getFaceHash, getFileName, getImageUrl, getPersonReference, getPhotoHash, renderThumbnail } from "./common.js";
import { createBoxHighlighter, renderPhotoWithFaces } from "./photo-detail.js";
import { createReportButton } from "./report-dialog.js";

const MIN_PRESELECTED_PROBABILITY = 0.5;
const getPersonKey = (person) => getPersonReference(person).someone;

export async function renderScreen(_summary, id) {
  const { photo, faces, year_range: yearRange } = await getJson(`album/photos/${Number(id)}/who`);
  const selectedPeople = new Map(); // by face id
  const footer = h("div.naming-footer");

  function renderRow({ face, best, who }, index) {
    const attributes = createBoxHighlighter(face);
    if (!who) return h("li", attributes, renderThumbnail(face.id), h("span.name", h("b", face.name ?? "No face was found here"), face.confirmed && h("small", "confirmed")));
    const people = [best, ...who.candidates.filter((person) => !best || getPersonKey(person) !== getPersonKey(best))].filter(Boolean);
    const formatOption = (person) => [`${formatProbability(person.probability)} ${getDisplayName(person)}`, formatLifespan(person)].filter(Boolean).join(", ");
    const select = h("select", { "aria-label": `Face ${index + 1} from the left`, onchange: () => (selectedPeople.set(face.id, people[select.selectedIndex - 1]), renderFooter()) },
      h("option", "Leave without a name"), people.map((person) => h("option", formatOption(person))));
    if (best?.probability > MIN_PRESELECTED_PROBABILITY) {
      select.selectedIndex = 1;
      selectedPeople.set(face.id, best);
    }
    const suggestion = best ? `${getDisplayName(best)}, ${formatProbability(best.probability)}` : `someone else, ${formatProbability(who.outside)}`;
    return h("li", attributes, renderThumbnail(face.id), h("span.name", select, h("small", `Best fit: ${suggestion} · `, h("a", { href: getFaceHash(face.id) }, "Details"))));
  }

  function renderFooter() {
    const requests = [...selectedPeople].filter(([, person]) => person).map(([face, person]) => ({ ...getPersonReference(person), faces: [face] }));
    const hasDuplicate = new Set(requests.map(({ someone }) => someone)).size < requests.length;
    const countLabel = formatCount(requests.length, "face");
    replaceChildren(footer, hasDuplicate && createNote("One person is chosen for two faces."),
      createButton(requests.length ? `Name ${countLabel}` : "Name the chosen faces", () => applyEdit("name", requests, `Named ${countLabel}.`, () => getPhotoHash(photo.id)),
        { variant: "primary", iconName: "check", "aria-disabled": hasDuplicate || !requests.length }));
  }

  const rows = faces.map(renderRow);
  renderFooter();
  return h("div.photo-detail.photo-naming",
    h("div.row", h("a.button", { href: getPhotoHash(photo.id), "aria-keyshortcuts": "Escape" }, createIcon("left"), "Back"), h("h2", getFileName(photo.path))),
    renderPhotoWithFaces(photo, getImageUrl(`album/photos/${photo.id}/picture`), photo.faces),
    h("aside.card", h("h3", "Who is in this photo?"),
      h("p.soft", "Each person appears once at most, all ages fit one date, and close relatives are often photographed together.", yearRange && !photo.date && ` The photo then dates from ${formatRange(yearRange)}.`),
      h("ul.face-list", rows), footer, createReportButton(`album/photos/${photo.id}/report`, photo), h("p.soft", "These are leads from resemblance, not proof.")));
}
