// Elements are never parsed from HTML strings, so user text cannot inject markup.

function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((declaration) => element.style.setProperty(...declaration));
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return replaceChildren(element, children);
}

/** Create a hyperscript function: `h("p.note", { id }, ...children)`. The attributes are optional. */
const createElementFactory = (createElement) => (selector, ...rest) => {
  const [tag, ...classes] = selector.split(".");
  const element = createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return initializeElement(element, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
};
/**
 * @template Tags, Fallback
 * @typedef {<Selector extends string>(selector: Selector, ...rest: unknown[]) =>
 *   (Selector extends `${infer Tag}.${string}` ? Tag : Selector) extends infer Name extends keyof Tags ? Tags[Name] : Fallback} ElementFactory
 */
/** @type {ElementFactory<HTMLElementTagNameMap, HTMLElement>} */
export const h = createElementFactory((tag) => document.createElement(tag));
/** @type {ElementFactory<SVGElementTagNameMap, SVGElement>} */
export const svg = createElementFactory((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/** Nested arrays are flattened. Falsy children other than 0 are omitted. */
export function replaceChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** If the focused control is removed, focus moves to the new control with the same `data-focus`. */
export function replaceChildrenKeepingFocus(element, ...children) {
  const hadFocus = element.contains(document.activeElement);
  const focusKey = document.activeElement?.getAttribute("data-focus");
  replaceChildren(element, children);
  if (hadFocus && !element.contains(document.activeElement)) {
    const replacement = focusKey && element.querySelector(`[data-focus="${CSS.escape(focusKey)}"]:not(:disabled)`);
    focusElement(replacement || element);
  }
}

export function focusElement(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

export const isTyping = (event) => event.target.matches?.("input:not([type=checkbox]), select, textarea");
export const formatNumber = (value) => value.toLocaleString("en");
export const formatCount = (count, singular, plural = `${singular}s`) => `${formatNumber(count)} ${count === 1 ? singular : plural}`;
export const capitalizeFirstLetter = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clamp = (value, min, max) => Math.min(max, Math.max(min, value));

/** Never rounds to 0% or 100%, which would suggest certainty. */
export function formatProbability(probability) {
  if (probability > 0.99) return "over 99%";
  return probability < 0.01 ? "under 1%" : formatPercent(probability);
}
export const formatPercent = (fraction) => `${Math.round(fraction * 100)}%`;

/** Wrap `action` so that calls are ignored until the previous call's promise settles. */
export function ignoreWhilePending(action) {
  let isPending = false;
  return async (...parameters) => {
    if (isPending) return;
    isPending = true;
    try {
      return await action(...parameters);
    } finally {
      isPending = false;
    }
  };
}

/** Returns `keepLatest(promise)`, whose result never settles if a later call supersedes it. */
export function createStaleResponseFilter() {
  let latestId = 0;
  return async (promise) => {
    const requestId = ++latestId;
    const [outcome] = await Promise.allSettled([promise]);
    if (requestId !== latestId) return new Promise(() => {});
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  };
}
