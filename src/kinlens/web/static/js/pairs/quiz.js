// Ground truth is hidden until the round ends, so that feedback does not bias later answers.
import { getJson, postRequest } from "../api.js";
import { focusElement, formatCount, formatPercent, h, ignoreWhilePending, isTyping, replaceChildren, replaceChildrenKeepingFocus } from "../dom.js";
import { createButton, createField, createMeter, createNote } from "../widgets.js";
import { getPairFaceUrl, renderOutcome, renderPairCard } from "./pair-card.js";

const ANSWER_BY_KEY = { y: "kin", n: "strangers", s: "skipped" };
const FACE_SIZE = 320;
const LEADER_MESSAGES = {
  player: "You are ahead by more than luck would explain.",
  model: "The model is ahead by more than luck would explain.",
  neither: "Luck could explain any gap so far. More rounds will tell.",
};

export function createQuiz(summary) {
  /** @type {[{ row: number, faces: number[], relation: string }[], { pair: any, answer: string, isCorrect: boolean }[]]} */
  let [round, responses] = [[], []];
  const element = h("div.quiz");
  const playerInput = h("input", { type: "text", value: "Me", required: true, maxlength: 200, autocomplete: "off" });

  function renderStartForm(notice) {
    replaceChildrenKeepingFocus(element, h("form.card.welcome", { onsubmit: (event) => (event.preventDefault(), startRound()) },
      h("h2", "Can you beat the model?"),
      h("p", "You will see up to 20 pairs. Half are relatives and half are strangers. Say which, and see the truth at the end."),
      notice, createField("Who is playing?", playerInput), h("button.primary", "Start the quiz"),
      h("p.soft", `Your answers are saved in ${summary.answers}`)));
  }

  const startRound = ignoreWhilePending(async () => {
    [round, responses] = [await postRequest("quiz/round", { player: playerInput.value }), []];
    if (round.length) await renderQuestion();
    else renderStartForm(createNote("You have judged all the pairs that make a balanced round."));
  });

  async function renderQuestion() {
    const { faces, relation } = round[responses.length];
    const images = faces.map((face, index) => h("img", { src: getPairFaceUrl(face, FACE_SIZE), alt: index ? "The second face" : "The first face" }));
    await Promise.allSettled(images.map((image) => image.decode())); // a pair cannot be answered before it is visible
    const createAnswerButton = (text, key, variant) => createButton(text, () => submitAnswer(ANSWER_BY_KEY[key]), { variant, "aria-keyshortcuts": key });
    replaceChildrenKeepingFocus(element, h("section.card.question",
      h("p.soft", { role: "status" }, `Pair ${responses.length + 1} of ${round.length}`), createMeter(responses.length / round.length),
      h("div.two", images),
      h("h2", `Are they ${relation}?`),
      h("div.two", createAnswerButton("Yes, related", "y", "large"), createAnswerButton("No, strangers", "n", "large")),
      h("div.row", createAnswerButton("Skip: I know who they are", "s", "link"), responses.length > 0 && createButton("Stop and see the score", renderScore, { variant: "link" })),
      h("p.soft.keys", "Keys: ", h("kbd", "Y"), " yes, ", h("kbd", "N"), " no, ", h("kbd", "S"), " skip")));
  }

  const submitAnswer = ignoreWhilePending(async (answer) => {
    const pair = await postRequest("quiz/answer", { player: playerInput.value, row: round[responses.length].row, answer });
    responses.push({ pair, answer, isCorrect: answer === (pair.kin ? "kin" : "strangers") });
    await (responses.length < round.length ? renderQuestion() : renderScore());
  });

  async function renderScore() {
    const total = await getJson("quiz/score", { player: playerInput.value });
    const scoredResponses = responses.filter(({ answer }) => answer !== "skipped");
    const renderScoreSection = (title, count, playerCorrect, modelCorrect) => count > 0 && h("section", h("h3", title),
      [["You", playerCorrect], ["The model", modelCorrect]].map(([label, correctCount]) =>
        h("div.rated", h("b", label), createMeter(correctCount / count), h("span", `${correctCount} of ${count} right (${formatPercent(correctCount / count)})`))));
    const title = h("h2", "Your score");
    replaceChildren(element,
      h("section.card.score", title,
        renderScoreSection("This round", scoredResponses.length, scoredResponses.filter(({ isCorrect }) => isCorrect).length, scoredResponses.filter(({ pair }) => pair.right).length),
        total.judged > scoredResponses.length && renderScoreSection("All your rounds", total.judged, total.player_right, total.model_right),
        h("p", total.judged ? `Both judged the same ${formatCount(total.judged, "pair")}; guessing gets half. ${LEADER_MESSAGES[total.ahead]}` : "You skipped every pair."),
        h("div.row", createButton("Another round", startRound, { variant: "primary" }), createButton("Change player", () => renderStartForm()))),
      h("ul.pairs", { "aria-label": "Your answers" }, scoredResponses.map(({ pair, answer, isCorrect }) =>
        renderPairCard(pair, renderOutcome(isCorrect, `You: ${answer === "kin" ? "related" : "strangers"}`)))));
    focusElement(title);
  }

  document.addEventListener("keydown", (event) => {
    const answer = ANSWER_BY_KEY[event.key.toLowerCase()];
    const isShortcut = !(event.ctrlKey || event.metaKey || event.altKey || isTyping(event));
    if (answer && isShortcut && document.querySelector(".question")) submitAnswer(answer);
  });
  renderStartForm();
  return element;
}
