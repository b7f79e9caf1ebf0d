// The frame of every view: the bar at the top, and the main part beneath it.

import { showKey } from "./server/key.js";
import { button, html } from "./ui/dom.js";
import { useLayoutEffect, useRef } from "./ui/hooks.js";
import { showShortcuts, useKeys } from "./ui/shortcuts.js";
import { switchTheme } from "./ui/theme.js";

/** @import { Child } from "./ui/dom.js" */

/** @param {{title?: string, heading?: Child, children?: Child}} props */
export function Layout({ title, heading, children }) {
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (!main.current?.matches(":focus-within")) main.current?.focus({ preventScroll: true });
  }, []);
  useLayoutEffect(() => {
    document.title = title ? `${title} · Warmer` : "Warmer";
  }, [title]);
  useKeys(window, { "?": showShortcuts });
  return html`
    <header class="top">
      <a class="brand" href="/" aria-label="Warmer: all collections">
        <img src="/assets/icon.svg" alt="" width="28" height="28" /><span>Warmer</span>
      </a>
      <div id="place">${heading}</div>
      <div id="tools">
        ${button("Keyboard shortcuts", showShortcuts, { look: "bare needs-keyboard", symbol: "keyboard", key: "?" })}
        ${button("Switch between light and dark", switchTheme, { look: "bare", symbol: "theme" })}
        ${button("Your key", showKey, { look: "bare needs-key", symbol: "key" })}
      </div>
    </header>
    <main tabindex="-1" ref=${main}>${children}</main>`;
}
