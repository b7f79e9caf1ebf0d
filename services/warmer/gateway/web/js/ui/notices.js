// Short messages: a toast for everyone, and announcements for screen readers.

import { button, find, html, render } from "./dom.js";
import { messageOf } from "./format.js";

const box = find("#toast");
let timer = 0;

/** @param {string} text */
export function toast(text, { isError = false } = {}) {
  const hide = () => box.togglePopover(false);
  hide(); // shown anew, it lies above any dialog that has opened since
  box.classList.toggle("error", isError);
  box.showPopover();
  render(
    html`<span>${text}</span>${button("Dismiss", hide, { look: "bare", symbol: "close" })}`,
    box,
  );
  clearTimeout(timer);
  timer = setTimeout(hide, isError ? 12000 : Math.max(3500, 70 * text.length));
}

/**
 * Whether the page itself called the work off.
 * @param {unknown} error
 */
export const isAbort = (error) => error instanceof Error && error.name === "AbortError";

/** @param {unknown} error */
export function report(error) {
  if (!isAbort(error)) toast(messageOf(error), { isError: true });
}

/** @param {string} text */
export function announce(text) {
  // Screen readers hear nothing that lies outside the topmost dialog.
  const inDialog = [...document.querySelectorAll("dialog[open] > .spoken")].at(-1);
  (inDialog ?? find("#spoken")).textContent = text;
}
