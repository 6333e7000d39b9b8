// The unnamed groups, ordered by how much one name would settle.
import { getJson } from "../api.js";
import { formatCount, h } from "../dom.js";
import { createEmptyState } from "../widgets.js";
import { createPagedList, getFaceHash, getPersonHash, getScreenState, renderThumbnail } from "./common.js";

function renderEntry({ group, photos, companions, similar }) {
  const reasons = [companions > 0 && `beside ${formatCount(companions, "other unnamed face")}`, similar > 0 && `similar to ${formatCount(similar, "face")} in other groups`];
  return h("li.card", renderThumbnail(group.cover),
    h("span.name", h("a", { href: getPersonHash(group.id) }, `In ${formatCount(photos, "photo")}`), reasons.map((reason) => reason && h("small", reason))),
    h("a.button", { href: getFaceHash(group.cover), "data-focus": `group ${group.id}` }, "Who is this?"));
}

export async function renderScreen() {
  const loadPage = (offset, limit) => getJson("album/queue", { offset, limit }).then(({ groups, total }) => [groups, total]);
  const { total, element } = await createPagedList(loadPage, renderEntry, 12, getScreenState("queue"), "ol.queue");
  if (!total) return createEmptyState("check", "Every group has a name", h("a", { href: "#album" }, "See everyone"));
  return [h("div.section-title", h("div", h("h2", "What to ask next"), h("p.soft", "The first name on this list would settle the most. Ask your relatives about these faces in order."))), element];
}
