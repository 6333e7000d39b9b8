// Grid layout of a family tree: x is in card widths, y in generations.
// Ancestors extend outward and descendants are nested, so that no edges cross.

/** @typedef {{ person: any, x: number, y: number, kind?: string }} Card */
function getNonBirthKind(child, family) {
  const links = child.parents.filter((link) => link.family === family.id && (link.parent || !family.parents.size));
  const nonBirthLinks = links.filter(({ kind }) => kind !== "birth");
  return nonBirthLinks.length && nonBirthLinks.length < links.length ? `${nonBirthLinks[0].kind} by one` : nonBirthLinks[0]?.kind;
}

/** A sibling's or child's subtree is included only if `isExpanded(id)` holds for one of their children. */
export function computeTreeLayout(people, focusId, isExpanded) {
  const peopleById = new Map(people.map((person) => [person.id, person]));
  const families = new Map();
  for (const person of people) {
    for (const { family, parent } of person.parents) {
      const entry = families.get(family) ?? families.set(family, { id: family, parents: new Set(), children: new Set() }).get(family);
      if (parent) entry.parents.add(parent);
      entry.children.add(person.id);
    }
  }
  /** @type {[Card[], Card[][], { parents: Card[], children: Card[], lane: number }[]]} */
  const [cards, couples, childEdges] = [[], [], []];
  const getBirthFamily = (id) => {
    const { parents } = peopleById.get(id);
    return families.get((parents.find(({ kind }) => kind === "birth") ?? parents[0])?.family);
  };
  const getParentIds = (family) => [...(family?.parents ?? [])].filter((id) => peopleById.has(id));
  const getFamiliesAsParent = (id) => [...families.values()].filter(({ parents }) => parents.has(id));
  const addCard = (id, x, y) => cards[cards.push({ person: peopleById.get(id), x, y }) - 1];

  function addFamilyEdges(family, parents, children, lane = 0) {
    if (parents.length === 2) couples.push(parents);
    for (const child of children) child.kind = getNonBirthKind(child.person, family);
    if (children.length) childEdges.push({ parents, children, lane });
  }

  /** Lay out a person, their partners and descendants at `parentCursor.x`, and advance it. Returns their card. */
  function layoutSubtree(id, parentCursor, y, depth) {
    const left = parentCursor.x;
    const cursor = { x: left };
    /** @type {{ family: any, partner?: string, children: Card[] }[]} */
    const allUnions = getFamiliesAsParent(id).map((family) => ({ family, partner: getParentIds(family).find((other) => other !== id), children: [] }));
    const shouldExpand = id === focusId || allUnions.some(({ family }) => [...family.children].some(isExpanded));
    const unions = depth > 0 && shouldExpand ? allUnions : [];
    if (id === focusId) {
      const childless = peopleById.get(id).partners.filter((partner) => peopleById.has(partner) && !unions.some((union) => union.partner === partner));
      unions.push(...[...new Set(childless)].map((partner) => ({ family: { children: [] }, partner, children: [] })));
    }
    const startIndex = cards.length;
    for (const union of unions) union.children = [...union.family.children].map((child) => layoutSubtree(child, cursor, y + 1, depth - 1));
    const row = unions.map(({ partner }) => partner).filter(Boolean);
    row.splice(row.length > 1 ? 1 : 0, 0, id);
    const width = Math.max(row.length, cursor.x - left);
    for (const descendant of cards.slice(startIndex)) descendant.x += (width - (cursor.x - left)) / 2;
    const cardsById = new Map(row.map((memberId, index) => [memberId, addCard(memberId, left + (width - row.length) / 2 + index, y)]));
    for (const partnerId of row.slice(3)) /** @type {Card} */ (cardsById.get(partnerId)).kind = "partner";
    unions.forEach(({ family, partner, children }, lane) => addFamilyEdges(family, [cardsById.get(id), cardsById.get(partner)].filter(Boolean), children, lane));
    parentCursor.x = left + width;
    return /** @type {Card} */ (cardsById.get(id));
  }

  const birthFamily = getBirthFamily(focusId);
  const parents = getParentIds(birthFamily);
  const siblingCursor = { x: 0 };
  const layoutSiblings = (ids) => [...ids].map((id) => layoutSubtree(id, siblingCursor, 2, id === focusId ? 2 : 1));
  const layoutHalfSiblings = (parent) => getFamiliesAsParent(parent).filter((family) => family !== birthFamily && !family.children.has(focusId)).map((family) => [family, layoutSiblings(family.children)]);
  const [leftHalfSiblings, siblings, rightHalfSiblings] = [layoutHalfSiblings(parents[0]), layoutSiblings(birthFamily?.children ?? [focusId]), layoutHalfSiblings(parents[1])];
  const focusCard = /** @type {Card} */ (siblings.find(({ person }) => person.id === focusId));

  // Center the parents on `focusCard`, not on the middle sibling, so that they share the viewport.
  const couple = parents.map((id, side) => addCard(id, focusCard.x + side - (parents.length - 1) / 2, 1));
  if (birthFamily) addFamilyEdges(birthFamily, couple, siblings);
  couple.forEach((parent, side) => {
    [leftHalfSiblings, rightHalfSiblings][side].forEach(([family, children], lane) => addFamilyEdges(family, [parent], children, lane + 1));
    const family = getBirthFamily(parent.person.id);
    if (!family) return;
    const direction = side ? 1 : -1;
    const parentSiblings = [...family.children].filter((id) => id !== parent.person.id);
    const row = [parent, ...(side ? parentSiblings : parentSiblings.toReversed()).map((id, index) => addCard(id, parent.x + direction * (index + 1), 1))];
    const grandparents = getParentIds(family);
    addFamilyEdges(family, grandparents.map((id, index) => addCard(id, parent.x + index - (side ? 0 : grandparents.length - 1), 0)), row);
  });

  const [left, top] = ["x", "y"].map((axis) => Math.min(...cards.map((card) => card[axis])));
  for (const card of cards) [card.x, card.y] = [card.x - left, card.y - top];
  const otherParents = peopleById.get(focusId).parents.filter(({ family, parent }) => family !== birthFamily.id && peopleById.has(parent));
  return { cards, couples, childEdges, focusCard, otherParents: otherParents.map(({ parent, kind }) => ({ person: peopleById.get(parent), kind })) };
}
