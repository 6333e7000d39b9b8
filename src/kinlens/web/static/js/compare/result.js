// Renders a comparison result for users who are unfamiliar with likelihood ratios.
import { downloadFile, getFaceUrl } from "../api.js";
import { capitalizeFirstLetter, formatPercent, formatProbability, h } from "../dom.js";
import { createButton, createField, createMeter, createNote } from "../widgets.js";
import { getVerdictClass, renderEvidenceScale } from "./evidence-scale.js";

const POPULATION_LABELS = {
  trio: ["true families", "couples with an unrelated child"],
  identity: ["same-person pairs", "pairs of strangers"],
};

/** @type {number} */
let priorIndex; // persists across comparisons

export function renderResult(evidence, request, swapSlots) {
  priorIndex ??= evidence.chances.findIndex(([priorProbability]) => priorProbability === 0.5);
  const saveReport = () => downloadFile("compare/report", { ...request, prior: evidence.chances[priorIndex][0] }, "kinlens-report.html");
  const thumbnails = request.faces.map(([key, number]) => h("img", { src: getFaceUrl(key, number), alt: "" }));
  return h("section.result.card", { "aria-label": "The answer" },
    h("div.verdict", h("div.portraits", thumbnails),
      h("div", h("h2", { class: getVerdictClass(evidence) }, capitalizeFirstLetter(evidence.verdict)), h("p", evidence.meaning))),
    renderEvidenceScale(evidence),
    evidence.among_alike && h("p", evidence.among_alike),
    evidence.cautions.map(createNote),
    h("div.readings",
      evidence.likeness && renderParentSimilarity(evidence, swapSlots),
      evidence.at_least_as_alike && renderPopulationRates(evidence),
      renderPriorSlider(evidence),
      evidence.reasons && renderFeatureWeights(evidence.reasons)),
    h("div.closing",
      h("p.soft", `${evidence.disclaimer} Strangers of like ancestry resemble each other more than strangers at large. Never decide paternity, custody, immigration or a police matter by this.`),
      createButton("Save as a report", saveReport, { iconName: "download" })));
}

function renderParentSimilarity({ likeness, resemblance, parent_ratios: parentRatios }, swapSlots) {
  return h("section", h("h3", "Who does the child take after?"), h("p", likeness),
    Object.entries(resemblance).map(([parent, pairEvidence]) =>
      h("div.rated", h("b", capitalizeFirstLetter(parent)), createMeter(pairEvidence.share), h("span.soft", `Alone with the child: ratio ${parentRatios[parent]}, ${pairEvidence.verdict}`))),
    h("p.soft", "Photos in the wrong places? Swap ",
      createButton("father and mother", () => swapSlots(0), { variant: "link" }), " or ",
      createButton("mother and child", () => swapSlots(1), { variant: "link" }), "."));
}

function renderPopulationRates({ at_least_as_alike: fractions, relation }) {
  const renderDotGrid = (kind, label) => {
    const count = Math.round(fractions[kind] * 100);
    const grid = Array.from({ length: 100 }, (_, index) => h(index < count ? "i.on" : "i"));
    return h(`figure.crowd.${kind}`, h("div", { "aria-hidden": true }, grid),
      h("figcaption", h("b", capitalizeFirstLetter(formatProbability(fractions[kind]))), ` of ${label}`));
  };
  const labels = POPULATION_LABELS[relation] ?? ["pairs of relatives", "pairs of strangers"];
  return h("section", h("h3", "How common is such a likeness?"),
    h("p", "Among known cases, these looked at least as alike:"),
    h("div.crowds", renderDotGrid("kin", labels[0]), renderDotGrid("strangers", labels[1])));
}

function renderPriorSlider({ chances, relation }) {
  const output = h("div.change");
  const slider = h("input", { type: "range", max: chances.length - 1, value: priorIndex, oninput: updatePosterior });
  function updatePosterior() {
    const [priorProbability, posteriorProbability] = chances[(priorIndex = slider.valueAsNumber)];
    slider.ariaValueText = formatPercent(priorProbability);
    output.replaceChildren(
      h("p", h("b", formatPercent(priorProbability)), "from your records"), h("span", { "aria-hidden": true }, "→"),
      h("p", h("b", formatProbability(posteriorProbability)), "with these photos too"));
  }
  updatePosterior();
  return h("section", h("h3", "What does it change?"),
    createField(`Before you saw these photos, how sure were you that they are ${relation === "identity" ? "one person" : "related"}?`, slider), output);
}

function renderFeatureWeights(weights) {
  const maxWeight = Math.max(...Object.values(weights).map(Math.abs)) || 1;
  return h("section", h("h3", "What speaks for and against"),
    Object.entries(weights).toSorted((a, b) => b[1] - a[1]).map(([name, weight]) =>
      h("div.rated", h("b", capitalizeFirstLetter(name)), createMeter(Math.abs(weight) / maxWeight, weight > 0 ? "" : "strangers"),
        h("span.soft", weight > 0 ? "for" : "against"))));
}
