// One item, large, with its details. Marking by keyboard moves on to the next.

import { placeOf } from "../search/session.js";
import { takesFiles } from "../search/starts.js";
import { itemsWithIds } from "../server/lookup.js";
import { Frame, openModal } from "../ui/dialogs.js";
import { button, h, html, oneAtATime } from "../ui/dom.js";
import { chance, number, plain } from "../ui/format.js";
import { useLayoutEffect, useRef, useState, useStore } from "../ui/hooks.js";
import { announce, toast } from "../ui/notices.js";
import { useKeys } from "../ui/shortcuts.js";
import { boxKeys, MIDDLE } from "./box.js";
import { markButtons, markKeys, WORDS } from "./card.js";
import { Miniatures } from "./known-items.js";
import { useLinks } from "./links.js";
import { kindOf, nameOf, stage } from "./media.js";
import { roundFor, useRegions } from "./regions.js";
import { removeItems } from "./removal.js";
import { Timeline } from "./timeline.js";
import { allWords, SENSES } from "./words.js";

/** @import { Label, ShownItem } from "../server/types.js" */
/** @import { Box } from "./box.js" */
/** @import { KnownItems } from "./known-items.js" */
/** @import { Results } from "../search/results.js" */
/** @import { Context } from "../search/workspace.js" */

/**
 * @typedef {object} Origin Where the items come from.
 * @property {Results} [supply] It has their further pages.
 * @property {{title: string, ids: () => string[]}} [shelf] They are some of these, which have one mark.
 * @property {boolean} [confirms] Their marks are in doubt, so to give one again says that it was meant.
 */

/** @typedef {Pick<Context, "known"> & Partial<Context> & Origin} Setting Without a session, nothing is marked. */

/**
 * @typedef {object} State
 * @property {number} index
 * @property {boolean} [isAnswered] The last item has just been marked by key.
 * @property {ShownItem} [part] Another part of that item's file, chosen on the timeline.
 * @property {Box | null} [box] What the user has drawn on its picture.
 */

const MINIATURES = 12;
const FETCH_WHEN_LEFT = 8;

/**
 * The first items, and those that follow as the user comes near their end. None changes its place.
 * @param {ShownItem[]} first
 * @param {number} index
 * @param {Results} [supply]
 */
function useItemsOf(first, index, supply) {
  const items = useRef([...first]).current;
  useStore(supply);
  const held = new Set(items.map(({ id }) => id));
  items.push(...(supply?.items ?? []).filter(({ id }) => !held.has(id)));
  const isDue = index + FETCH_WHEN_LEFT >= items.length && supply?.ranking?.hasMore;
  useLayoutEffect(() => {
    if (isDue) supply.more();
  }, [index, items.length]);
  return items;
}

/**
 * @param {ShownItem} item
 * @param {KnownItems} known
 * @param {string | null | undefined} author
 * @param {string | null} original
 * @param {string | null | undefined} sentence
 */
function details(item, known, author, original, sentence) {
  /**
   * @param {string} title
   * @param {string[] | null} [ids]
   */
  const others = (title, ids) =>
    !!ids?.length &&
    html`
      <h3>${title}</h3>
      <div class="miniatures">${h(Miniatures, { known, ids: ids.slice(0, MINIATURES) })}</div>`;
  /** @type {[name: string, value: unknown][]} */
  const facts = [["id", item.id]];
  if (author) facts.push(["marked by", author]);
  if (item.score != null) facts.push(["score", item.score.toPrecision(3)]);
  if (item.probability != null) facts.push(["chance of a match", chance(item.probability)]);
  if (item.matched) facts.push(["ranked by", SENSES[item.matched][1]]);
  const words = allWords(item, sentence);
  const rest = Object.entries(item.metadata).filter(([name]) => !words.fields.includes(name));
  facts.push(...rest.filter(([, value]) => value !== ""));
  return html`
    ${words.shown}
    ${others("Ranked here because it is like", item.because)}
    ${others("Near-copies, which get the same mark", item.duplicates)}
    <dl class="facts">${facts.map(([name, value]) => html`<dt>${name}</dt><dd>${plain(value)}</dd>`)}</dl>
    ${original && html`<a href=${original} target="_blank" rel="noopener">Open the original</a>`}`;
}

/**
 * @param {Box | null | undefined} box
 * @param {boolean} hasRegions
 */
function boxHint(box, hasRegions) {
  if (!box)
    return html`<small>Or drag over a part of the picture, to ${hasRegions && "mark it or "}search for it.</small>`;
  return html`
    <small>
      ${hasRegions ? "A mark now goes to this box alone." : "This collection has no regions, so a mark goes to the whole picture."}
      <span class="needs-keyboard"> Arrows move the box, and with Shift resize it.</span>
    </small>`;
}

/** @param {{dialog: HTMLDialogElement, first: ShownItem[], place: {item: ShownItem}, setting: Setting}} props */
function Viewer({ dialog, first, place, setting }) {
  const { known, session, startFrom, removed, starter, collection, supply, shelf, confirms } =
    setting;
  const [state, setState] = useState(/** @type {State} */ ({ index: first.indexOf(place.item) }));
  const { index, isAnswered, part, box } = state;
  const items = useItemsOf(first, index, supply);
  const item = part ?? items[index];
  const { media_url } = useLinks(item);
  place.item = items[index];
  useStore(session);
  /** @param {number} to */
  const show = (to) => setState({ index: items[to] ? to : index });
  const file = item.parent ?? item.id;
  const isPicture = Boolean(collection) && kindOf(item) === "image";
  const regions = useRegions(
    known.collection,
    item,
    isPicture && Boolean(collection?.regions || item.region),
  );
  // A box is cut out of a file that the server has, or else picks among the file's regions.
  const takesBox = isPicture && collection && (takesFiles(collection) || item.region);
  const marksBox = box && regions?.length !== 0;
  /** @param {Box | null} box */
  const drawn = (box) => setState({ ...state, isAnswered: false, box });
  const toggleBox = () => Boolean(takesBox) && drawn(box ? null : (item.region ?? MIDDLE));
  /** @param {Label | null} label */
  const markBox = (label) => {
    if (!box || !regions) return toast("The picture's regions are still loading.");
    const round = roundFor(box, regions, label);
    if (!round.size) return toast("The box meets none of this picture's regions.");
    announce(label ? `The box is marked ${WORDS[label].toLowerCase()}.` : "The box is cleared.");
    known.note(regions);
    drawn(null);
    return session?.markRegions(file, regions, round);
  };
  /** @param {Label | null} label */
  const give = (label) =>
    confirms && !part ? session?.confirm(item, label) : session?.mark([item], label);
  /** @param {Label | null} label */
  const markByButton = (label) => (marksBox ? markBox(label) : give(label));
  /** @param {Label | null} label */
  const mark = (label) => {
    if (marksBox) return markBox(label);
    if (label && isAnswered) {
      if (items[index + 1]) return show(index + 1); // a page has come meanwhile
      if (supply?.error) supply.more();
      return toast(
        supply?.ranking?.hasMore ? "More are being loaded." : "That was the last of these.",
      );
    }
    give(label);
    if (part) return; // the user is working through one file
    if (label && items[index + 1]) show(index + 1);
    else setState({ index, isAnswered: Boolean(label) });
  };
  const similar = () =>
    box ? starter?.start({ query: { item: file, region: box } }) : startFrom?.(item);
  const timeline =
    session?.id &&
    session.knowsAMatch &&
    item.parent &&
    item.time !== null &&
    h(Timeline, { session, item, file, key: file, go: (part) => setState({ index, part }) });
  /**
   * @param {string} label
   * @param {() => Promise<ShownItem[]>} find
   */
  const deletion = (label, find) => {
    const erase = async () =>
      removeItems(known.collection, await find(), (ids) => {
        dialog.close();
        removed?.(ids);
      });
    return button(label, oneAtATime(erase), { look: "quiet needs-write", symbol: "trash" });
  };
  const alike = shelf?.ids() ?? [];
  useKeys(dialog, {
    ...(session && markKeys(mark)),
    ArrowLeft: () => show(index - 1),
    ArrowRight: () => show(index + 1),
    " ": () => dialog.close(),
    m: similar,
    d: toggleBox,
    ...(box && { ...boxKeys(box, drawn), Escape: toggleBox }),
    z: async () => {
      const changed = (await session?.undo()) ?? [];
      const undone = placeOf(items, changed);
      if (undone >= 0) show(undone);
    },
  });
  /**
   * @param {string} label
   * @param {"previous" | "next"} symbol
   * @param {number} to
   */
  const step = (label, symbol, to) =>
    button(label, () => show(to), {
      look: "bare",
      symbol,
      "aria-disabled": !items[to],
      "data-repeats": true,
    });
  const author = session?.authorOf(item);
  const marked = regions?.flatMap(({ id, region }) => {
    const label = session?.labels.get(id);
    return label ? [{ region, label }] : [];
  });
  const options = takesBox ? { region: box ?? item.region, drawn, marked } : {};
  const content = html`
    <div class="shown">${stage(known.collection, item, options)}${timeline}</div>
    <div class="row controls">
      ${step("Previous", "previous", index - 1)}
      ${session && markButtons(marksBox ? undefined : session.labelOf(item), markByButton)}
      ${step("Next", "next", index + 1)}
    </div>
    <div class="side">
      ${startFrom && button(box ? "Search for this box" : "More like this", similar, { look: box ? "primary" : "", symbol: "search", key: "M" })}
      ${takesBox && button(box ? "Remove the box" : "Draw a box", toggleBox, { symbol: "box", key: "D" })}
      ${takesBox && boxHint(box, regions?.length !== 0)}
      ${session && button("Clear the mark", () => markByButton(null), { symbol: "undo", key: "Backspace", "aria-disabled": !marksBox && !session.labelOf(item) })}
      <div class="about">${details(item, known, author, media_url, session?.stored.query?.text)}</div>
      ${removed && deletion("Delete this item", async () => [item])}
      ${alike.length > 1 && deletion(`Delete all ${number(alike.length)} under ${shelf?.title}`, () => itemsWithIds(known.collection, alike))}
    </div>`;
  return h(Frame, { dialog, title: nameOf(item) }, content);
}

/**
 * Resolves to the item that was shown on closing.
 * @param {ShownItem[]} items
 * @param {ShownItem} first
 * @param {Setting} setting
 */
export async function openViewer(items, first, setting) {
  const place = { item: first };
  const draw = (/** @type {HTMLDialogElement} */ dialog) =>
    h(Viewer, { dialog, first: items, place, setting });
  await openModal(draw, { look: "viewer" });
  return place.item;
}
