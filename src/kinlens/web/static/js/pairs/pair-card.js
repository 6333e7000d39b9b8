import { buildApiUrl } from "../api.js";
import { capitalizeFirstLetter, h } from "../dom.js";
import { createIcon } from "../icons.js";

export const getPairFaceUrl = (face, side) => buildApiUrl(`pairs/faces/${face}`, { side });

export const renderOutcome = (isCorrect, text) =>
  h(isCorrect ? "p.judgement.right" : "p.judgement.wrong", createIcon(isCorrect ? "check" : "close"),
    h("span", h("span.unseen", isCorrect ? "Right. " : "Wrong. "), text));

/** `extraContent` is inserted between the ground truth and the model's verdict. */
export function renderPairCard(pair, extraContent) {
  const directionSuffix = pair.verdict === "cannot tell" ? `, but leans to ${pair.log10_lr > 0 ? "related" : "strangers"}` : "";
  return h("li.pair.card",
    h("div.two", pair.faces.map((face, index) => h("img", { src: getPairFaceUrl(face), alt: pair.names[index], title: pair.names[index] }))),
    h("h3", pair.kin ? capitalizeFirstLetter(pair.relation) : "Strangers"),
    extraContent,
    renderOutcome(pair.right, `Model: ${pair.verdict}${directionSuffix} (ratio ${pair.ratio})`));
}
