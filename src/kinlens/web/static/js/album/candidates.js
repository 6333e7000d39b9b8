// Candidate ranking for a face, with each relative's contribution to the likelihood ratio.
import { capitalizeFirstLetter, formatCount, formatProbability, h } from "../dom.js";
import { createButton, createMeter, createNote } from "../widgets.js";
import { formatLifespan, formatRange, getDisplayName, renderThumbnail } from "./common.js";

const TOP_CANDIDATE_COUNT = 5;
const MIN_LOG10_LR = 0.05; // smaller absolute contributions are negligible

function formatContribution({ log10_lr }) {
  if (Math.abs(log10_lr) < MIN_LOG10_LR) return { kind: "soft", text: "says little" };
  const ratio = 10 ** Math.abs(log10_lr);
  const factor = ratio >= 1000 ? "over 1,000" : ratio.toFixed(ratio < 10 ? 1 : 0);
  return log10_lr > 0 ? { kind: "kin", text: `${factor}× for` } : { kind: "strangers", text: `${factor}× against` };
}

/** Map relative IDs to candidate probabilities, exclusions, and contributions to `selected`. */
export function buildTreeAnnotations(ranking, selected) {
  const annotations = new Map();
  const addAnnotation = (relative, annotation) => annotations.set(relative, { ...annotations.get(relative), ...annotation });
  ranking.candidates.forEach(({ relative, probability }, index) =>
    (index < TOP_CANDIDATE_COUNT || probability >= 0.05) && addAnnotation(relative, { probabilityLabel: formatProbability(probability) }));
  if (selected) addAnnotation(selected.relative, { probabilityLabel: formatProbability(selected.probability) });
  for (const { relative, ruled_out } of ranking.ruled_out) addAnnotation(relative, { ruledOut: ruled_out });
  for (const driver of selected?.drivers ?? []) {
    if (driver.relation !== "self" && Math.abs(driver.log10_lr) >= MIN_LOG10_LR) addAnnotation(driver.relative, { contribution: formatContribution(driver) });
  }
  return annotations;
}

const renderCandidateRow = (thumbnail, name, details, probability) => [thumbnail,
  h("span.name", h("b", name), details && h("small", details)), h("b.chance", formatProbability(probability)), createMeter(probability)];

function renderContributions({ drivers, age, age_log10_lr: ageLog10Lr, sex_log10_lr: sexLog10Lr }, ranking) {
  const renderRow = (cover, title, details, log10_lr) => {
    const { kind, text } = formatContribution({ log10_lr });
    return h("li", renderThumbnail(cover), h("span.name", title, details && h("small", details)), h(`span.${kind}`, text));
  };
  const ageDetails = [ranking.age_range && `${ranking.is_age_given ? "you say" : "the face looks"} ${formatRange(ranking.age_range)}`, age != null && `they were about ${Math.max(0, Math.round(age))}`];
  const factorRows = [
    Math.abs(ageLog10Lr) >= MIN_LOG10_LR && renderRow(null, ranking.is_age_given ? "Age" : "Apparent age", ageDetails.filter(Boolean).join("; "), ageLog10Lr),
    Math.abs(sexLog10Lr) >= MIN_LOG10_LR && renderRow(null, "Apparent sex", ranking.apparent_sex && `the face looks ${ranking.apparent_sex === "F" ? "female" : "male"}`, sexLog10Lr),
  ].filter(Boolean);
  return [
    !drivers.length && h("p.soft", `Neither they nor a close relative has a named photo, so ${factorRows.length ? "only the following counts" : "resemblance says nothing either way"}.`),
    (drivers.length > 0 || factorRows.length > 0) && h("ul.drivers", drivers.length > 0 && h("li.soft", "Likeness to:"),
      drivers.map(({ cover, name, relation, log10_lr }) => relation === "self" ? renderRow(cover, "Their own photos", null, log10_lr) : renderRow(cover, name, `their ${relation}`, log10_lr)), factorRows)];
}

export function renderCandidates(ranking, { onAccept, onReject, onSelect }) {
  if (!ranking.considered && !ranking.ruled_out.length) return null;
  const { face } = ranking;
  const renderCandidate = (candidate, index) => {
    const isConfirmed = face.confirmed && candidate.group === face.group;
    const description = [formatLifespan(candidate), !candidate.cover && "no photo"].filter(Boolean).join(" · ");
    return h("details.candidate", { name: "candidates", open: index === 0 },
      h("summary", { onclick: () => candidate.relative && onSelect(candidate) }, renderCandidateRow(renderThumbnail(candidate.cover), getDisplayName(candidate), description, candidate.probability)),
      h("div", renderContributions(candidate, ranking), candidate.cautions.map(createNote),
        h("div.row", !isConfirmed && createButton("Yes, it is", () => onAccept(candidate), { variant: candidate.probability > 0.5 ? "primary" : "", iconName: "check", "aria-label": `Yes, it is ${getDisplayName(candidate)}`, "data-focus": "Next unnamed" }),
          createButton("Not this person", () => onReject(candidate)))));
  };
  const entries = ranking.candidates.map(renderCandidate);
  const topEntries = entries.slice(0, TOP_CANDIDATE_COUNT);
  const unknownEntry = h("div.candidate.outsider", renderCandidateRow(renderThumbnail(null), "Someone else", "not in the tree, nor named", ranking.outside));
  const unknownIndex = ranking.candidates.slice(0, TOP_CANDIDATE_COUNT).filter(({ probability }) => probability > ranking.outside).length;
  const remainingProbability = ranking.others + ranking.candidates.slice(TOP_CANDIDATE_COUNT).reduce((sum, { probability }) => sum + probability, 0);
  return [
    h("h3", face.confirmed && face.name ? "What the face alone suggests" : "Who it may be"),
    h("div.candidates.card", topEntries.toSpliced(unknownIndex, 0, unknownEntry)),
    entries.length > TOP_CANDIDATE_COUNT && h("details.more",
      h("summary", `${formatCount(ranking.considered - TOP_CANDIDATE_COUNT, "other person", "other people")}: ${formatProbability(remainingProbability)} in all`),
      h("div.candidates.card", entries.slice(TOP_CANDIDATE_COUNT))),
    ranking.ruled_out.length > 0 && h("details.more", h("summary", `Ruled out: ${formatCount(ranking.ruled_out.length + ranking.ruled_out_others, "person", "people")}`),
      h("ul", ranking.ruled_out.map((person) => h("li", h("b", getDisplayName(person)), `. ${capitalizeFirstLetter(person.ruled_out)}.`))),
      ranking.ruled_out_others > 0 && h("p.soft", `And ${formatCount(ranking.ruled_out_others, "other")}, whom the face fits less well.`)),
    h("p.soft", "These are leads from resemblance, not proof. It is not a DNA test. Never decide paternity, custody, immigration or a police matter by this.")];
}
