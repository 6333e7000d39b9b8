// Hash router. Each view is created once and cached, so it keeps its state.
import { ApiError, getJson, serverConfig } from "./api.js";
import { focusElement, h, replaceChildren } from "./dom.js";
import { createIcon } from "./icons.js";
import { installInputGuard } from "./input-guard.js";
import { closeToast, showToast } from "./widgets.js";

const VIEW_TITLES = { album: "Album", compare: "Compare", landmarks: "Landmarks", skin: "Skin", faces: "Face database", pairs: "Pairs" };
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const viewCache = {};
let navigationCount = 0;

async function handleNavigation() {
  const [requestedName, ...segments] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEW_TITLES, requestedName) ? requestedName : serverConfig.pairs && !serverConfig.album ? "pairs" : "album";
  const navigationId = ++navigationCount;
  document.title = `${VIEW_TITLES[name]} · kinlens`;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  }
  const view = await (viewCache[name] ??= import(`./${name}/index.js`).then((module) => module.createView()));
  if (navigationId !== navigationCount) return;
  if (main.firstChild !== view.element) {
    replaceChildren(main, view.element);
    scrollTo(0, 0);
    if (navigationId > 1) focusElement(main);
  }
  await view.showRoute?.(segments);
}

installInputGuard();
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  showToast(event.reason.message, { isError: true });
});
// By default, the browser navigates to a file dropped outside a drop target.
for (const eventType of ["dragover", "drop"]) addEventListener(eventType, (event) => event.preventDefault());
/** @type {HTMLElement} */ (document.getElementById("skip")).onclick = () => focusElement(main);

replaceChildren(document.querySelector("header nav"), Object.entries(VIEW_TITLES).map(([name, title]) =>
  h("a", { href: `#${name}` }, createIcon(name), h("span", title))));
Object.assign(serverConfig, await getJson("setup"));
addEventListener("hashchange", handleNavigation);
addEventListener("hashchange", closeToast);
handleNavigation();
