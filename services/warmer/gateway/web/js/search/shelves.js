// The items that a search has marked right, marked wrong and skipped.

import { useItems } from "../items/known-items.js";
import { nameOf, thumbnail } from "../items/media.js";
import { openViewer } from "../items/viewer.js";
import { button, html } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { useState } from "../ui/hooks.js";
import { icon } from "../ui/icons.js";

/** @import { Label } from "../server/types.js" */
/** @import { Context } from "./workspace.js" */

const FIRST = 12;
const MORE = 240;
const TITLES = { positive: "Right", negative: "Wrong", skip: "Skipped" };

/** @param {{context: Context, label: Label}} props */
export function Shelf({ context, label }) {
  const { session, known } = context;
  const [limit, setLimit] = useState(FIRST);
  const ids = session.ids(label);
  const items = useItems(known, ids.slice(0, limit));
  if (label === "skip" && !ids.length) return null;
  const shelf = { title: TITLES[label], ids: () => session.ids(label) };
  const miniatures = items.map((item) => {
    const author = session.authorOf(item);
    const name = author ? `${nameOf(item)}, by ${author}` : nameOf(item);
    return html`
      <button key=${item.id} type="button" class="miniature" title=${name} aria-label=${name}
        onClick=${() => openViewer(items, item, { ...context, shelf })}>
        ${thumbnail(session.collection, item)}
      </button>`;
  });
  return html`
    <section class="shelf ${label}">
      <h3>${icon(label)}${TITLES[label]}<span class="total">${number(ids.length)}</span></h3>
      <div class="miniatures">${miniatures}</div>
      ${ids.length > limit && button("Show more", () => setLimit(limit + MORE), { look: "quiet" })}
    </section>`;
}
