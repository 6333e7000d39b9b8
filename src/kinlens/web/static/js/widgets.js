// UI components shared by the views.
import { ApiError, getFaceUrl } from "./api.js";
import { h, ignoreWhilePending, replaceChildren } from "./dom.js";
import { createIcon } from "./icons.js";

/**
 * @typedef {{ variant?: string, iconName?: string, iconOnly?: boolean, [attribute: string]: unknown }} ButtonOptions
 * `variant` is a CSS class such as "primary". Other keys become HTML attributes.
 */

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {ButtonOptions} [options]
 */
export function createButton(label, onclick, { variant = "", iconName, iconOnly, ...attributes } = {}) {
  const labelAttributes = iconOnly ? { "aria-label": label, title: label } : {};
  const listener = attributes["data-repeatable"] ? onclick : ignoreWhilePending(onclick);
  return h("button", { type: "button", class: `${variant}${iconOnly ? " bare" : ""}`, onclick: listener, "data-focus": label, ...labelAttributes, ...attributes },
    iconName && createIcon(iconName), !iconOnly && label);
}

/**
 * @param {string} label
 * @param {(files: File[]) => unknown} onFiles
 * @param {ButtonOptions} [options]
 */
export function createFileButton(label, onFiles, { accept = "image/*,.heic,.heif,.tga,.pgm,.ppm,.psd,.jp2,.pdf", multiple = true, ...buttonOptions } = {}) {
  const input = h("input", { type: "file", hidden: true, accept, multiple });
  input.onchange = () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    if (files.length) onFiles(files);
  };
  return [createButton(label, () => input.click(), buttonOptions), input];
}

/** `onFiles(files, entries)` also gets the file system entries, through which a dropped directory is read. */
export function addDropHandler(element, onFiles) {
  const handleDragEvent = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    event.stopPropagation();
    element.classList.toggle("dropping", event.type === "dragover");
    if (event.type !== "drop" || !event.dataTransfer.files.length) return;
    onFiles([...event.dataTransfer.files], [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean));
  };
  for (const eventType of ["dragover", "drop"]) element.addEventListener(eventType, handleDragEvent);
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  return element;
}

/** `items` is an array of [value, text]. */
export function createSelect(label, items, onchange, selectedValue) {
  const options = items.map(([value, text]) => h("option", { value, selected: value === selectedValue }, text));
  const control = h("select", { "data-focus": label, onchange: () => onchange(control.value) }, options);
  return createField(label, control);
}

let fieldCount = 0;
export function createField(label, control) {
  control.id ||= `field-${++fieldCount}`;
  return h("div.field", h("label", { for: control.id }, label), control);
}

/** `items` is an array of [href, text]. */
export const createTabs = (label, items, currentHref) =>
  h("nav.tabs", { "aria-label": label }, items.map(([href, text]) =>
    h("a", { href, "aria-current": href === currentHref && "page", "data-focus": href }, text)));

export const createHeading = (title, description, ...controls) =>
  h("div.heading", h("div", h("h1", title), description && h("p.about", description)), controls);

export const createSpinner = (text) => h("p.busy", { role: "status" }, text);
export const createNote = (text) => h("p.note", text);
export const createCodeBlock = (text) => h("pre", h("code", text));
export const createEmptyState = (iconName, title, ...children) => h("div.empty", createIcon(iconName), h("h2", title), children);
export const createMeter = (fraction, variant = "") =>
  h("span", { class: `meter ${variant}`, "aria-hidden": true }, h("span", { style: { width: `${fraction * 100}%` } }));

/** `createAttributes(face)` returns the attributes of the button for `face`. */
export const createFaceStrip = (photo, createAttributes) =>
  h("div.strip", photo.faces.map((face) =>
    h("button", { type: "button", ...createAttributes(face) }, h("img", { src: getFaceUrl(photo.key, face.number, 112), alt: "", loading: "lazy" }))));

export function renderError(error) {
  if (!(error instanceof ApiError)) throw error;
  return h("p.note.problem", { role: "alert" }, error.message);
}

const toastContainer = document.getElementById("toast");
export const closeToast = () => replaceChildren(toastContainer);

let toastTimer;
/**
 * A toast times out unless it is persistent, as an error is by default.
 * @param {string} text
 * @param {{ action?: Element | false, isError?: boolean, isPersistent?: boolean }} [options]
 */
export function showToast(text, { action, isError, isPersistent = isError } = {}) {
  clearTimeout(toastTimer);
  replaceChildren(toastContainer, h(isError ? "div.problem" : "div", h("span", text), action,
    createButton("Close", closeToast, { iconName: "close", iconOnly: true })));
  if (!isPersistent) toastTimer = setTimeout(closeToast, 9000);
}

/** Buttons of which one is pressed. `items` is an array of [value, text]. */
export function createToggleGroup(label, items, onchange) {
  const buttons = items.map(([value, text], index) => createButton(text, () => {
    buttons.forEach((button, other) => (button.ariaPressed = String(other === index)));
    onchange(value);
  }, { "aria-pressed": index === 0 }));
  return h("div.row.toggles", { role: "group", "aria-label": label }, buttons);
}
