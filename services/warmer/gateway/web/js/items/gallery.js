// Pictures with a caption each, which open in the viewer.

import { html } from "../ui/dom.js";
import { picture } from "./card.js";
import { nameOf } from "./media.js";
import { openViewer } from "./viewer.js";

/** @import { ShownItem } from "../server/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Setting } from "./viewer.js" */

/**
 * @template {ShownItem} T
 * @param {string} label
 * @param {T[]} items
 * @param {(item: T) => Child} caption
 * @param {Setting} setting
 */
export function gallery(label, items, caption, setting) {
  const entries = items.map(
    (item) => html`
      <li key=${item.id} data-id=${item.id}>
        ${picture(setting.known.collection, item, () => openViewer(items, item, setting), { "aria-label": nameOf(item) })}
        <small>${caption(item)}</small>
      </li>`,
  );
  return html`<ul class="gallery" aria-label=${label}>${entries}</ul>`;
}
