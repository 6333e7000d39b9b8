/**
 * @typedef {Record<"method" | "show", HTMLSelectElement> & Record<"previous" | "next", HTMLButtonElement>
 *   & Record<"data" | "worst" | "pairs" | "place", HTMLElement>} ElementsById
 */
/** @type {<Id extends keyof ElementsById>(id: Id) => ElementsById[Id]} */
const getElement = (id) => /** @type {never} */ (document.getElementById(id));
const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);
const data = JSON.parse(getElement("data").textContent);
const PAGE_SIZE = 24;
let pageStart = 0;

const getLog10Ratio = (row) => data.ratios[getElement("method").value][row];
const isMisclassified = (row) => getLog10Ratio(row) > 0 !== Boolean(data.kin[row]);
const filters = { all: () => true, wrong: isMisclassified, kin: (row) => data.kin[row], strangers: (row) => !data.kin[row] };

function renderCard(row) {
  const strength = data.strengths.find(([minRatio]) => 10 ** Math.abs(getLog10Ratio(row)) >= minRatio);
  const verdict = strength ? `${strength[1]} support for ${getLog10Ratio(row) > 0 ? "" : "no "}kinship` : "cannot tell";
  const card = createElement("div", { className: "card" });
  card.append(
    ...data.faces[row].map((face) => createElement("img", { className: "face", src: data.pictures[face], alt: data.names[face], title: data.names[face] })),
    createElement("div", { textContent: `Truth: ${data.kin[row] ? "kin" : "strangers"} (${data.relations[row]})` }),
    createElement("div", { className: isMisclassified(row) ? "wrong" : "kin", textContent: `${isMisclassified(row) ? "✗" : "✓"} ratio ${(10 ** getLog10Ratio(row)).toPrecision(2)}, ${verdict}` }),
  );
  return card;
}

function renderPage(start) {
  pageStart = start;
  const allRows = [...data.kin.keys()];
  const worstRows = allRows.filter(isMisclassified).sort((a, b) => Math.abs(getLog10Ratio(b)) - Math.abs(getLog10Ratio(a)));
  const getWorstRows = (kin) => worstRows.filter((row) => data.kin[row] === kin).slice(0, 8);
  getElement("worst").replaceChildren(...[...getWorstRows(1), ...getWorstRows(0)].map(renderCard));
  const rows = allRows.filter(filters[getElement("show").value]);
  getElement("pairs").replaceChildren(...rows.slice(pageStart, pageStart + PAGE_SIZE).map(renderCard));
  getElement("place").textContent = `${Math.min(pageStart + 1, rows.length)} to ${Math.min(pageStart + PAGE_SIZE, rows.length)} of ${rows.length}`;
  getElement("previous").disabled = pageStart === 0;
  getElement("next").disabled = pageStart + PAGE_SIZE >= rows.length;
}

getElement("method").onchange = getElement("show").onchange = () => renderPage(0);
getElement("previous").onclick = () => renderPage(pageStart - PAGE_SIZE);
getElement("next").onclick = () => renderPage(pageStart + PAGE_SIZE);
renderPage(0);
