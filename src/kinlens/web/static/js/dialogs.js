import { h } from "./dom.js";
import { createButton } from "./widgets.js";

/** Resolves to the value that `renderContent` passes to its callback, or to null if dismissed. */
export function openDialog(title, renderContent) {
  const { promise, resolve } = Promise.withResolvers();
  const closeDialog = (result = null) => {
    resolve(result);
    element.close();
  };
  // Not `closedby`, with which the second click of a double click would dismiss the dialog.
  let isBackdropPressed = false;
  function handlePointerDown({ clientX, clientY, target }) {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    isBackdropPressed = target === element && (clientX < left || clientX > right || clientY < top || clientY > bottom);
  }
  const element = h("dialog", { "aria-label": title, onpointerdown: handlePointerDown, onclick: (event) => isBackdropPressed && event.target === element && closeDialog(), onclose: () => (resolve(null), element.remove()) },
    h("div.dialog-title", h("h2", title), createButton("Cancel", () => closeDialog(), { iconName: "close", iconOnly: true, variant: "quiet" })), renderContent(closeDialog));
  document.body.append(element);
  element.showModal();
  return promise;
}

/** `message` is a paragraph or an array of them. */
export const openConfirmDialog = (title, message, confirmLabel) =>
  openDialog(title, (closeDialog) => [[message].flat().map((paragraph) => h("p", paragraph)),
    h("div.row", createButton(confirmLabel, () => closeDialog(true), { variant: "danger" }), createButton("Keep as it is", () => closeDialog(), { autofocus: true }))]);
