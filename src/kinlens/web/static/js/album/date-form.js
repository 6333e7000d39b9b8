// Date entry, which shows the range that the text is read as.
import { getJson } from "../api.js";
import { openDialog } from "../dialogs.js";
import { createStaleResponseFilter, formatCount, formatNumber, h, ignoreWhilePending } from "../dom.js";
import { createButton, createField, createNote } from "../widgets.js";
import { applyEdit, formatRange, renderThumbnail } from "./common.js";

const HINT = "Even a rough date rules out people who were not alive then.";

/** `onSubmit(text)` is called only for a valid date. Empty text means unknown. */
function createDateForm(label, initialText, onSubmit, { autofocus = false, extraControl = /** @type {unknown} */ (null) } = {}) {
  const keepLatest = createStaleResponseFilter();
  const input = h("input", { type: "text", value: initialText, placeholder: "1920s, about 1900", autocomplete: "off", maxlength: 200, autofocus, "data-focus": "date", oninput: previewRange });
  const status = h("p.soft.date-range", { role: "status" }, HINT);
  const parseDate = () => getJson("album/date-range", { text: input.value.trim() });

  function showRange({ range, problem }, isSubmitted = false) {
    status.textContent = input.value.trim() ? (problem ?? `Read as ${range}.`) : HINT;
    status.classList.toggle("invalid", isSubmitted && Boolean(problem));
  }
  async function previewRange() {
    showRange(await keepLatest(parseDate()));
  }
  const submitDate = ignoreWhilePending(async () => {
    const [text, parsed] = [input.value.trim(), await parseDate()];
    showRange(parsed, true);
    if (!parsed.problem) await onSubmit(text);
  });
  if (initialText) previewRange();
  return h("form.date-form", { onsubmit: (event) => (event.preventDefault(), submitDate()) },
    h("div", createField(label, input), h("button", { "data-focus": "set date" }, "Set date")), status, extraControl);
}

const applyDate = (photos, text) =>
  applyEdit("date", { photos: photos.map(({ id }) => id), date: text || null }, text ? null : `Removed the date of ${formatCount(photos.length, "photo")}.`);

export const renderPhotoDateForm = (photo) => createDateForm("When was it taken?", photo.date, (text) => applyDate([photo], text), {
  extraControl: photo.faces.some((face) => face.confirmed && face.name) && h("p.soft", createButton("Estimate it from the named faces", () => openEstimateDialog(photo), { variant: "link" })),
});

async function openEstimateDialog(photo) {
  const { year, year_range: yearRange, faces, cautions } = await getJson(`album/photos/${photo.id}/date-estimate`);
  const renderRow = ({ face, born, age_range: ageRange, year_range: faceYearRange }) => h("li", renderThumbnail(face.id),
    h("span.name", face.name, h("small", `looks ${formatRange(ageRange)}; ${born ? `born ${born}` : "birth inferred from relatives"}`)), formatRange(faceYearRange));
  const isAccepted = await openDialog("Estimated date", (closeDialog) => [
    yearRange ? h("p", h("b", formatRange(yearRange)), `, with a chance of 80%. The middle estimate is ${year}.`) : !cautions.length && createNote("No named face has a year of birth in the tree."),
    h("ul.face-list", faces.map(renderRow)), cautions.map(createNote),
    yearRange && createButton(photo.date ? `Replace ${photo.date} with these years` : "Use these years", () => closeDialog(true), { variant: "primary" })]);
  if (isAccepted) await applyDate([photo], [...new Set(yearRange)].join("-"));
}

/** Existing dates are kept unless the user asks to replace them. */
export const openDateDialog = (photos) =>
  openDialog(`Date ${formatCount(photos.length, "photo")}`, (closeDialog) => {
    const undatedPhotos = photos.filter(({ date }) => !date);
    const datedCount = photos.length - undatedPhotos.length;
    const replaceCheckbox = h("input", { type: "checkbox" });
    const extraControl = datedCount > 0 && (undatedPhotos.length
      ? h("label.check", replaceCheckbox, `Also replace the date of the ${formatNumber(datedCount)} already dated`)
      : h("p.note", datedCount > 1 ? "This replaces the dates that they have." : `This replaces its date, ${photos[0].date}.`));
    return createDateForm(photos.length > 1 ? "When were they taken?" : "When was it taken?", "", (text) => {
      closeDialog();
      return applyDate(replaceCheckbox.checked || !undatedPhotos.length ? photos : undatedPhotos, text);
    }, { autofocus: true, extraControl });
  });
