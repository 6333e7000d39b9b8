import { formatUploadLimit, postRequest, serverConfig } from "../api.js";
import { createStaleResponseFilter, h, replaceChildrenKeepingFocus } from "../dom.js";
import { addDropHandler, createButton, createHeading, createSelect, createSpinner, createTabs, renderError, showToast } from "../widgets.js";
import { PhotoSlot } from "./photo-slot.js";
import { renderResult } from "./result.js";

const MODES = [["#compare", "Two people"], ["#compare/trio", "Parents and child"], ["#compare/identity", "Same person?"]];
const TITLES = { identity: "Is this one person?", kinship: "Do they look related?" };
const RELATIONS = { any: "close relatives", parent: "parent and child", sibling: "brothers or sisters", grandparent: "grandparent and grandchild" };

export function createView() {
  /** @type {[string[], string, string | null, unknown[], boolean]} */
  let [roles, relation, lastRequestJson, samples, isIdentity] = [[], "any", null, [], false];
  const keepLatest = createStaleResponseFilter();
  const slots = [0, 1, 2].map(() => new PhotoSlot({ onChange: updateComparison, loadFiles, getGroupPhoto }));
  const [tabContainer, slotContainer, resultContainer] = [h("div"), h("div.slots"), h("div.answer", { "aria-live": "polite" })];
  const relationSelect = createSelect("Could they be", serverConfig.relations.map((name) => [name, RELATIONS[name]]), (value) => {
    relation = value;
    updateComparison();
  });
  const element = addDropHandler(h("div",
    createHeading(TITLES.kinship, "Add a photo of each person. Old scans, group photos and photos on their side are fine."),
    h("div.toolbar", tabContainer, relationSelect), slotContainer, resultContainer), (files) => loadFiles(files));

  const getVisibleSlots = () => slots.slice(0, roles.length);
  const getModeHash = () => MODES[isIdentity ? 2 : Number(roles.length === 3)][0];

  function getGroupPhoto() {
    return getVisibleSlots().find((slot) => slot.photo?.faces.length > 1)?.photo;
  }

  function loadFiles(files, target) {
    if (files.length > 3) return showToast("Drop two photos, or three for a child and both parents.", { isError: true });
    if (files.length === 3) {
      location.hash = MODES[1][0];
      showRoute(["trio"]);
    }
    const preferredSlots = files.length === roles.length ? getVisibleSlots() : [target, ...getVisibleSlots().filter((slot) => slot.isEmpty), ...getVisibleSlots().toReversed()];
    const targetSlots = [...new Set(preferredSlots.filter(Boolean))];
    files.forEach((file, index) => targetSlots[index].loadFile(file));
  }

  async function loadSamples() {
    samples = await postRequest("samples");
    samples.forEach((photo, index) => slots[index].setPhoto(photo));
  }

  function swapSlots(index) {
    const [first, second] = [slots[index], slots[index + 1]];
    slots.splice(index, 2, second, first);
    updateComparison();
  }

  function renderHint() {
    if (getVisibleSlots().some((slot) => !slot.isEmpty)) {
      const missing = roles.filter((_, index) => !slots[index].number).map((role) => `the ${role.toLowerCase()}`);
      return h("p.hint", `The answer appears here once you have chosen ${new Intl.ListFormat("en").format(missing)}.`);
    }
    return h("p.hint", roles.length === 2 && h("span", createButton("Try it with two sample portraits", loadSamples, { variant: "link" })),
      `JPEG, PNG, TIFF and most other kinds, up to ${formatUploadLimit()} each. This weighs resemblance; it is not a DNA test.`);
  }

  async function updateComparison() {
    getVisibleSlots().forEach((slot, index) => slot.renderContent(roles[index]));
    const elements = getVisibleSlots().map((slot) => slot.element);
    if (slotContainer.children.length !== elements.length || elements.some((slot, index) => slotContainer.children[index] !== slot)) replaceChildrenKeepingFocus(slotContainer, elements);
    const faces = getVisibleSlots().map((slot) => [slot.photo?.key, !slot.loadingName && slot.number]);
    if (!faces.every(([, number]) => number)) {
      [lastRequestJson, resultContainer.ariaBusy] = [null, "false"];
      keepLatest(); // discard any pending response
      return replaceChildrenKeepingFocus(resultContainer, renderHint());
    }
    const request = { faces, relation, identity: isIdentity };
    if (JSON.stringify(request) === lastRequestJson) return;
    lastRequestJson = JSON.stringify(request);
    resultContainer.ariaBusy = "true";
    if (!resultContainer.querySelector(".result")) replaceChildrenKeepingFocus(resultContainer, createSpinner("Weighing the resemblance"));
    try {
      const evidence = await keepLatest(postRequest("compare", request));
      const areSamples = getVisibleSlots().every((slot) => samples.includes(slot.photo));
      replaceChildrenKeepingFocus(resultContainer, areSamples && h("p.hint", "These two are in truth not related. Drop your own photos on theirs."), renderResult(evidence, request, swapSlots));
      resultContainer.querySelector(".verdict")?.scrollIntoView({ block: "nearest" });
    } catch (error) {
      lastRequestJson = null;
      replaceChildrenKeepingFocus(resultContainer, renderError(error));
    }
    resultContainer.ariaBusy = "false";
  }

  /** `#compare/face/7` loads album face 7 into the first empty slot. */
  async function loadAlbumFace(face) {
    history.replaceState(null, "", getModeHash());
    showRoute(getModeHash().split("/").slice(1));
    const { photo, number } = await postRequest(`album/faces/${face}/open`);
    (getVisibleSlots().find((slot) => slot.isEmpty) ?? getVisibleSlots().at(-1)).setPhoto({ ...photo, isFromAlbum: true }, number);
  }

  /** @param {string[]} segments */
  function showRoute([mode, face]) {
    if (mode === "face") return loadAlbumFace(Number(face));
    const isTrio = mode === "trio";
    roles = isTrio ? ["Father", "Mother", "Child"] : ["First person", "Second person"];
    isIdentity = mode === "identity";
    relationSelect.hidden = isTrio || isIdentity;
    element.querySelector("h1").textContent = isIdentity ? TITLES.identity : TITLES.kinship;
    replaceChildrenKeepingFocus(tabContainer, createTabs("Who is compared", MODES, getModeHash()));
    updateComparison();
  }

  // A forgotten person must not stay on screen. The server has closed these photos too.
  document.addEventListener("person-forgotten", () => slots.filter((slot) => slot.photo?.isFromAlbum).forEach((slot) => slot.setPhoto(null)));
  document.addEventListener("paste", ({ clipboardData }) => element.isConnected && clipboardData?.files.length && loadFiles([...clipboardData.files]));
  return { element, showRoute };
}
