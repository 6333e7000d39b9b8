// Renders the family tree around one person. Clicking a card recenters the view.
import { getJson } from "../api.js";
import { createStaleResponseFilter, formatCount, h, replaceChildren, replaceChildrenKeepingFocus, svg } from "../dom.js";
import { createButton, createEmptyState, createFileButton, createSpinner, renderError } from "../widgets.js";
import { formatLifespan, getDisplayName, getPersonHash, getTreeHash, renderThumbnail } from "./common.js";
import { pickPerson } from "./person-picker.js";
import { getTreeState, importTree } from "./tree-import.js";
import { computeTreeLayout } from "./tree-layout.js";

const [CELL_WIDTH, CELL_HEIGHT, CARD_WIDTH, CARD_HEIGHT, MARGIN] = [132, 164, 118, 124, 24];

export class TreeView {
  #keepLatest = createStaleResponseFilter();
  #title = h("div.tree-title");
  #viewport = h("div.tree-window", createSpinner("Drawing the tree"));
  element = h("section.tree.card", { "aria-label": "The family tree" }, this.#title, this.#viewport);

  constructor(onNavigate) {
    this.onNavigate = onNavigate;
    new ResizeObserver(() => this.#scrollToFocus()).observe(this.#viewport);
  }

  async showFamily(relative, annotations = new Map()) {
    let family;
    try {
      family = await this.#keepLatest(getJson("album/tree", { around: relative }));
    } catch (error) {
      return replaceChildren(this.#viewport, renderError(error));
    }
    const navigateToPerson = (id) => {
      this.onNavigate?.(id);
      return this.showFamily(id, annotations);
    };
    const layout = computeTreeLayout(family.people, family.around, (id) => annotations.has(id));
    const { person } = (this.focusCard = layout.focusCard);
    const [width, height] = [computeExtent(layout.cards, "x", CELL_WIDTH) + CARD_WIDTH, computeExtent(layout.cards, "y", CELL_HEIGHT) + CARD_HEIGHT];
    replaceChildren(this.#title, h("h3", `The family of ${getDisplayName(person)}`),
      person.group && h("a", { href: getPersonHash(person.group) }, "See their faces"),
      layout.otherParents.length > 0 && h("p.soft", "Also a child of ", layout.otherParents.map((other, index) => [index > 0 && ", ",
        createButton(`${getDisplayName(other.person)} (${other.kind})`, () => navigateToPerson(other.person.id), { variant: "link" })])));
    replaceChildrenKeepingFocus(this.#viewport, h("div.tree-sheet", { style: { width: `${width}px`, height: `${height}px` } },
      svg("svg", { width, height, "aria-hidden": true }, renderEdges(layout)),
      layout.cards.toSorted((a, b) => a.y - b.y || a.x - b.x).map((card) => renderCard(card, card === layout.focusCard, annotations.get(card.person.id), navigateToPerson))));
    this.#scrollToFocus();
  }

  #scrollToFocus() {
    if (!this.focusCard) return;
    const { clientWidth, clientHeight } = this.#viewport;
    this.#viewport.scrollTo(getCenterX(this.focusCard) - clientWidth / 2, getTopY(this.focusCard) + CARD_HEIGHT + MARGIN - clientHeight);
  }
}

const computeExtent = (cards, axis, cellSize) => Math.max(...cards.map((card) => card[axis])) * cellSize + 2 * MARGIN;
const getCenterX = ({ x }) => MARGIN + x * CELL_WIDTH + CARD_WIDTH / 2;
const getTopY = ({ y }) => MARGIN + y * CELL_HEIGHT;

function renderEdges({ couples, childEdges }) {
  const areAdjacent = (a, b) => Math.abs(a.x - b.x) < 1.5;
  // Edges between non-adjacent partners are routed above the cards in between.
  const couplePaths = couples.map(([a, b]) => svg("path", {
    d: areAdjacent(a, b) ? `M${getCenterX(a)} ${getTopY(a) + CARD_HEIGHT / 2}H${getCenterX(b)}` : `M${getCenterX(a) + CARD_WIDTH / 3} ${getTopY(a)}v-8H${getCenterX(b)}v8`,
  }));
  return [couplePaths, childEdges.map(({ parents, children, lane }) => {
    const busY = getTopY(children[0]) - 18 - (lane % 3) * 7;
    const [parent, partner] = parents;
    const startX = partner && areAdjacent(parent, partner) ? (getCenterX(parent) + getCenterX(partner)) / 2 : getCenterX(partner ?? parent ?? children[0]);
    const parentPath = parent && svg("path", { d: `M${startX} ${getTopY(parent) + CARD_HEIGHT / 2}V${busY}` });
    return [parentPath, children.map((child) => svg(child.kind ? "path.other" : "path", { d: `M${startX} ${busY}H${getCenterX(child)}V${getTopY(child)}` }))];
  })];
}

function renderCard(card, isFocused, annotation, navigateToPerson) {
  const { person, kind } = card;
  const { probabilityLabel, contribution, ruledOut } = annotation ?? {};
  const classes = ["relative", isFocused && "focus", probabilityLabel && "possible", ruledOut && "ruled-out"].filter(Boolean);
  const style = { left: `${getCenterX(card) - CARD_WIDTH / 2}px`, top: `${getTopY(card)}px`, width: `${CARD_WIDTH}px`, height: `${CARD_HEIGHT}px` };
  return h("button", { type: "button", class: classes.join(" "), style, title: ruledOut ?? getDisplayName(person), "data-focus": person.id, onclick: () => navigateToPerson(person.id) },
    renderThumbnail(person.cover), h("b", getDisplayName(person)), h("small", formatLifespan(person)), kind && h("small", kind),
    (probabilityLabel || ruledOut) && h("span.badge", probabilityLabel ?? "ruled out"), contribution && h(`span.pull.${contribution.kind}`, contribution.text));
}

export function renderScreen(summary, relative) {
  const { importWarnings } = getTreeState();
  const createImportButton = (label, buttonOptions) => createFileButton(label, ([file]) => importTree(file, summary), { accept: ".ged,.gedcom,.gdz,.zip", multiple: false, ...buttonOptions });
  if (!summary.tree) {
    return createEmptyState("tree", "Add your family tree",
      h("p", "Export it from your genealogy program as a GEDCOM file (.ged), or as a GEDZIP (.gdz) to bring its portraits too. kinlens then suggests people of whom you have no photo, and rules out those who were not alive."),
      createImportButton("Choose a GEDCOM file", { variant: "primary" }));
  }
  const view = new TreeView((id) => history.replaceState(null, "", getTreeHash(id)));
  async function findPerson() {
    const selected = await pickPerson("Find in the tree", { treeOnly: true });
    if (selected) location.hash = getTreeHash(selected.relative);
  }
  view.showFamily(relative && decodeURIComponent(relative));
  return [h("div.section-title", h("p.soft", "Click anyone to see the family around them."),
    h("div.row", createButton("Find a person", findPerson, { iconName: "search" }), createImportButton("Replace the tree"))),
    importWarnings.length > 0 && h("details.note", h("summary", `${formatCount(importWarnings.length, "thing", "things")} to know about this tree`), h("ul", importWarnings.map((warning) => h("li", warning)))),
    view.element];
}
