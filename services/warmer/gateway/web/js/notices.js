// Short messages: a toast for everyone, and announcements for screen readers.

import { button, fill, h } from "./dom.js";

const box = document.getElementById("toast");
let timer;

export function toast(text, { isError = false } = {}) {
  const hide = () => box.togglePopover(false);
  hide(); // shown anew, it lies above any dialog that has opened since
  box.classList.toggle("error", isError);
  box.showPopover();
  fill(box, h("span", text), button("Dismiss", hide, { look: "bare", symbol: "close" }));
  clearTimeout(timer);
  timer = setTimeout(hide, isError ? 12000 : 3500);
}

export function report(error) {
  if (error.name !== "AbortError") toast(error.message, { isError: true });
}

export function announce(text) {
  document.getElementById("spoken").textContent = text;
}
