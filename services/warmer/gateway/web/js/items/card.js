// One result, and the three buttons that mark it.

import { LABELS } from "../search/session.js";
import { button, h, html } from "../ui/dom.js";
import { clock, count } from "../ui/format.js";
import { useMemo, useStore } from "../ui/hooks.js";
import { icon } from "../ui/icons.js";
import { Miniatures } from "./known-items.js";
import { kindOf, nameOf, thumbnail } from "./media.js";
import { excerpt, SENSES } from "./words.js";

/** @import { Label, ShownItem } from "../server/types.js" */
/** @import { ButtonOptions } from "../ui/dom.js" */
/** @import { Context } from "../search/workspace.js" */

export const WORDS = { positive: "Right", negative: "Wrong", skip: "Skip" };
const KEYS = { positive: "Y", negative: "N", skip: "S" };

/**
 * The shortcuts for `mark(label)`.
 * @param {(label: Label | null) => unknown} mark
 */
export const markKeys = (mark) => ({
  y: () => mark("positive"),
  n: () => mark("negative"),
  s: () => mark("skip"),
  Backspace: () => mark(null),
});

/**
 * @param {Label | undefined} given
 * @param {(label: Label) => unknown} mark
 * @param {ButtonOptions} [attributes]
 */
export function markButtons(given, mark, attributes) {
  const buttons = LABELS.map((label) =>
    button(WORDS[label], () => mark(label), {
      look: label,
      symbol: label,
      key: KEYS[label],
      "aria-pressed": given === label,
      ...attributes,
    }),
  );
  return html`<div class="marks">${buttons}</div>`;
}

/**
 * The item's picture as a button, with its moment, what it is ranked by and its number of copies.
 * @param {string} collection
 * @param {ShownItem} item
 * @param {() => unknown} enlarge
 * @param {{tabindex?: number, "aria-label"?: string}} attributes
 */
export function picture(collection, item, enlarge, attributes) {
  const plays = ["audio", "video"].includes(kindOf(item) ?? "");
  const copies = item.duplicates?.length ?? 0;
  return html`
    <button type="button" class="picture" onClick=${enlarge} ...${attributes}>
      <span class="unseen">${plays ? "Play" : "Enlarge"}</span>
      ${thumbnail(collection, item)}
      <span class="badges">
        ${plays && html`<span>${icon("play")}${item.time != null && clock(item.time)}</span>`}
        ${item.matched && html`<span title="Ranked by ${SENSES[item.matched][1]}">${SENSES[item.matched][0]}</span>`}
        ${copies > 0 && html`<span>+${count(copies, "copy", "copies")}</span>`}
      </span>
    </button>`;
}

/**
 * The card is one stop for the Tab key; its buttons have shortcuts. It is drawn again only when its
 * own mark changes. Pressing the button of that mark clears it.
 * @param {{item: ShownItem, context: Context, enlarge: (item: ShownItem) => unknown}} props
 */
export function Card({ item, context: { session, known, startFrom }, enlarge }) {
  useStore(session.marks, () => session.labelOf(item)?.concat(session.authorOf(item) ?? ""));
  const label = session.labelOf(item);
  const author = session.authorOf(item);
  return useMemo(() => {
    const name = label ? `${nameOf(item)}, marked ${WORDS[label].toLowerCase()}` : nameOf(item);
    const similar = button("More like this", () => startFrom(item), {
      look: "bare similar",
      symbol: "search",
      key: "M",
      tabindex: -1,
    });
    const ids = item.because ?? [];
    return html`
      <li class="card" tabindex="-1" data-id=${item.id} data-label=${label ?? ""} aria-label=${name}>
        ${picture(session.collection, item, () => enlarge(item), { tabindex: -1 })}
        ${similar}
        ${author && html`<p class="author">${author}</p>`}
        <p class="name" title=${item.id}><bdi>${item.parent ?? item.id}</bdi></p>
        ${item.matched === "words" && excerpt(item, session.stored.query?.text)}
        ${ids.length > 0 && html`<p class="because">Like${h(Miniatures, { known, ids })}</p>`}
        ${markButtons(label, (pressed) => session.mark([item], pressed === label ? null : pressed), { tabindex: -1 })}
      </li>`;
  }, [item, label, author]);
}
