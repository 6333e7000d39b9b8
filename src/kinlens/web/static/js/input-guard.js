// One gesture is one action. These capturing listeners run before those of any control.
import { isTyping } from "./dom.js";

const REPEATABLE_KEY = /^(Arrow|Page|Tab$|Home$|End$)/;

function discardEvent(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** A control that only steps or zooms opts out with `data-repeatable`. */
export function installInputGuard() {
  addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    // `detail` counts the clicks at one position, even if the first has replaced the control there.
    const isRepeated = event.detail > 1 && !target.closest("[data-repeatable]");
    if (isRepeated || target.closest('[aria-busy="true"], [aria-disabled="true"]')) discardEvent(event);
  }, { capture: true });
  addEventListener("keydown", (event) => {
    const isRepeatable = REPEATABLE_KEY.test(event.key) || (isTyping(event) && event.key !== "Enter");
    if (event.repeat && !isRepeatable) discardEvent(event);
  }, { capture: true });
}
