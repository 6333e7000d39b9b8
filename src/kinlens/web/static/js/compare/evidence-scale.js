// Likelihood ratio scale, with one equal-width band per evidence strength.
import { clamp, h } from "../dom.js";

export function getVerdictClass({ verdict, log10_lr }) {
  if (verdict === "cannot tell") return "unsure";
  return log10_lr > 0 ? "kin" : "strangers";
}

export function renderEvidenceScale({ log10_lr, ratio, strengths, relation }) {
  const ascendingStrengths = strengths.toReversed();
  const positiveEdges = ascendingStrengths.map(([minRatio]) => Math.log10(minRatio));
  positiveEdges.push(positiveEdges.at(-1) + 1);
  const edges = [...positiveEdges.toReversed().map((edge) => -edge), ...positiveEdges];
  const value = clamp(log10_lr, edges[0], edges.at(-1) - 1e-9);
  const bandIndex = edges.findLastIndex((edge) => edge <= value);
  const position = (bandIndex + (value - edges[bandIndex]) / (edges[bandIndex + 1] - edges[bandIndex])) / (edges.length - 1);
  const renderBands = (kind) => ascendingStrengths.map(([, text], index) => h(`div.${kind}`, { style: { "--depth": `${35 + 30 * index}%` } }, h("span", text)));
  const bands = [...renderBands("strangers").toReversed(), h("div.unsure", h("span", "cannot tell")), ...renderBands("kin")];
  bands[bandIndex].classList.add("here");
  const hypothesis = relation === "identity" ? "one person" : "kinship";
  return h("div.scale", { role: "img", "aria-label": `Likelihood ratio ${ratio}` },
    h("div.pointer", { style: { "--place": `${100 * position}%` } }, h("b", `ratio ${ratio}`)),
    h("div.bands", bands),
    h("div.ends", h("span.strangers", `← against ${hypothesis}`), h("span.kin", `for ${hypothesis} →`)));
}
