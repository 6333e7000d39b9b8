import { getJson, serverConfig } from "../api.js";
import { formatNumber, h, replaceChildren, replaceChildrenKeepingFocus } from "../dom.js";
import { createCodeBlock, createEmptyState, createHeading, createMeter, createSpinner, createTabs, renderError } from "../widgets.js";
import { createPairList } from "./pair-list.js";
import { createQuiz } from "./quiz.js";

const SCREENS = [["#pairs", "Browse"], ["#pairs/quiz", "Quiz"]];

export function createView() {
  const [tabContainer, body] = [h("div"), h("div")];
  const element = h("div", createHeading("Pairs", "See how the model judges people whose kinship is known, then try it yourself.", tabContainer), body);
  /** @type {[Promise<Element[]> | null, number]} */
  let [screens, screenIndex] = [null, 0];

  async function loadScreens() {
    replaceChildren(body, createSpinner("Reading the data set"));
    for (;;) {
      const summary = await getJson("pairs/summary"); // long polling: the server delays each progress response
      if (!summary.progress) return [createPairList(summary), createQuiz(summary)];
      const { stage, done, total } = summary.progress;
      if (total) {
        replaceChildren(body, createEmptyState("pairs", "Weighing every pair", createMeter(done / total),
          h("p", `${formatNumber(done)} of ${formatNumber(total)} ${stage}. The next time is much quicker.`)));
      }
    }
  }

  async function showRoute([screen]) {
    if (!serverConfig.pairs) {
      return replaceChildren(body, createEmptyState("pairs", "No data set is open",
        h("p", "Start kinlens with FIW, KinFaceW or TSKinFace, with a folder of families, or with a table of pairs:"),
        createCodeBlock("kinlens serve --pairs KinFaceW-II")));
    }
    screenIndex = Number(screen === "quiz");
    replaceChildrenKeepingFocus(tabContainer, createTabs("Screens", SCREENS, SCREENS[screenIndex][0]));
    try {
      const loadedScreens = await (screens ??= loadScreens());
      replaceChildren(body, loadedScreens[screenIndex]);
    } catch (error) {
      screens = null;
      replaceChildren(body, renderError(error));
    }
  }

  return { element, showRoute };
}
