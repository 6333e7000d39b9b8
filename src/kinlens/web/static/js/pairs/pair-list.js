import { getJson } from "../api.js";
import { capitalizeFirstLetter, createStaleResponseFilter, formatNumber, formatPercent, h, replaceChildren } from "../dom.js";
import { createButton, createNote, createSelect } from "../widgets.js";
import { renderPairCard } from "./pair-card.js";

const FILTER_OPTIONS = [["all", "All pairs"], ["wrong", "The model’s mistakes"], ["right", "Its right answers"], ["kin", "Relatives"], ["strangers", "Strangers"]];
const SORT_OPTIONS = [["listed", "As listed"], ["most alike", "Most alike first"], ["least alike", "Least alike first"]];

export function createPairList(summary) {
  const query = { start: 0 };
  const keepLatest = createStaleResponseFilter();
  let page = { total: 0, step: 0 };
  const createFilterHandler = (name) => (value) => loadPage({ [name]: value, start: 0 });
  const [list, rangeLabel] = [h("ul.pairs", { "aria-label": "Pairs" }), h("span", { role: "status" })];
  const previousButton = createButton("Previous", () => changePage(-1), { iconName: "left", "data-repeatable": true });
  const nextButton = createButton("Next", () => changePage(1), { iconName: "right", "data-repeatable": true });
  const relations = Object.entries(summary.relations).map(([code, text]) => [code, capitalizeFirstLetter(text)]);
  const filters = h("div.filters", createSelect("Show", FILTER_OPTIONS, createFilterHandler("shown")),
    createSelect("Relation", [["", "All"], ...relations], createFilterHandler("relation")), createSelect("Order", SORT_OPTIONS, createFilterHandler("order")));

  async function changePage(direction) {
    const start = query.start + direction * page.step;
    if (start < 0 || start >= page.total) return;
    await loadPage({ start });
    filters.scrollIntoView({ block: "nearest" });
  }

  async function loadPage(changes) {
    page = await keepLatest(getJson("pairs", Object.assign(query, changes)));
    const end = query.start + page.items.length;
    replaceChildren(list, page.items.map((pair) => renderPairCard(pair)));
    rangeLabel.textContent = page.total ? `${formatNumber(query.start + 1)} to ${formatNumber(end)} of ${formatNumber(page.total)}` : "No such pairs";
    [previousButton.ariaDisabled, nextButton.ariaDisabled] = [query.start === 0, end >= page.total].map(String);
  }

  loadPage();
  const renderStatistic = (value, text) => h("p", h("b", value), text);
  return h("div",
    h("div.figures.card", renderStatistic(formatNumber(summary.trials), "test pairs"),
      renderStatistic(formatPercent(summary.accuracy), `judged right by the model${summary.method === "learned" ? "" : ` (${summary.method})`}`),
      renderStatistic(formatPercent(summary.colour_only), "by the photos’ colour alone")),
    summary.left_out.length > 0 && createNote(`Photos left out: ${formatNumber(summary.left_out.length)}. ${summary.left_out[0]}`),
    filters, list, h("div.pager", previousButton, rangeLabel, nextButton));
}
