// A button that opens a small panel beneath itself.

import { button, h } from "./dom.js";

const MARGIN = 8;

export function menu(label, options, ...content) {
  const panel = h("div.menu", { popover: "auto" }, content);
  const opener = button(label, () => {}, options);
  opener.popoverTargetElement = panel;
  panel.addEventListener("beforetoggle", () => {
    const { bottom, right } = opener.getBoundingClientRect();
    panel.style.top = `${bottom + MARGIN}px`;
    panel.style.right = `${Math.max(MARGIN, document.documentElement.clientWidth - right)}px`;
  });
  panel.addEventListener("click", ({ target }) => target.closest("button") && panel.hidePopover());
  return [opener, panel];
}
