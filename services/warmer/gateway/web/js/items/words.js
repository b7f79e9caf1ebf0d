// An item's words, with those of the search's sentence marked, and what a result is ranked by.

import { get, statusOf } from "../server/api.js";
import { html } from "../ui/dom.js";

/** @import { ShownItem } from "../server/types.js" */

/** @typedef {{text: string, isSought: boolean}} Piece */

/** @type {Record<string, string>} The fields that a sentence searches, and their titles. */
export const WORD_FIELDS = {
  speech: "Said",
  caption: "Caption",
  keywords: "Keywords",
  place: "Place",
};

/** What a result owes its place to, also if it is no match: on its card, and in the viewer. */
export const SENSES = {
  image: ["By sight", "what is seen"],
  audio: ["By sound", "what is heard"],
  words: ["By words", "its words"],
};

const PIECES_BEFORE = 4;
const UNSPACED = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const collator = new Intl.Collator("en", { sensitivity: "base" });

/**
 * Roughly as the server compares them. It only decides what is marked.
 * @param {string} word
 * @param {string} sought
 */
function areAlike(word, sought) {
  if (UNSPACED.test(sought)) return word.includes(sought) || sought.includes(word);
  const [short, long] = [word, sought].sort((a, b) => a.length - b.length);
  const stem = short.length > 5 ? short.slice(0, -1) : short;
  const hasEnding = short.length > 2 && long.length - short.length <= (short.length > 3 ? 3 : 1);
  return !(hasEnding
    ? collator.compare(stem, long.slice(0, stem.length))
    : collator.compare(word, sought));
}

/**
 * The item's texts, each cut into words and what lies between them.
 * @param {ShownItem} item
 * @param {string | null | undefined} sentence
 */
function textsOf({ metadata }, sentence) {
  const all = [...segmenter.segment(sentence ?? "")].flatMap((x) =>
    x.isWordLike ? x.segment : [],
  );
  const long = all.filter((word) => !/^(\p{sc=Latin}{1,2}|the|and)$/iu.test(word));
  const sought = long.length ? long : all;
  return Object.keys(WORD_FIELDS).flatMap((field) => {
    const texts = [metadata[field]].flat().filter((each) => each && typeof each === "string");
    const pieces = [...segmenter.segment(texts.join(", "))].map(({ segment, isWordLike }) => ({
      text: segment,
      isSought: Boolean(isWordLike) && sought.some((word) => areAlike(segment, word)),
    }));
    return pieces.length ? { field, pieces } : [];
  });
}

/** @param {Piece[]} pieces */
const marked = (pieces) =>
  pieces.map(({ text, isSought }) => (isSought ? html`<mark>${text}</mark>` : text));

/**
 * For a card: the texts that match, each from just before its first match.
 * @param {ShownItem} item
 * @param {string | null | undefined} sentence
 */
export function excerpt(item, sentence) {
  const texts = textsOf(item, sentence);
  const matching = texts.filter(({ pieces }) => pieces.some(({ isSought }) => isSought));
  const lines = (matching.length ? matching : texts).slice(0, 2).map(({ field, pieces }) => {
    const start = Math.max(0, pieces.findIndex(({ isSought }) => isSought) - PIECES_BEFORE);
    return html`<p dir="auto" title=${WORD_FIELDS[field]}>${start > 0 && "…"}${marked(pieces.slice(start))}</p>`;
  });
  return html`<div class="excerpt">${lines}</div>`;
}

/**
 * For the viewer: all its texts, and the names of their fields.
 * @param {ShownItem} item
 * @param {string | null | undefined} sentence
 */
export function allWords(item, sentence) {
  const texts = textsOf(item, sentence);
  const shown = texts.map(
    ({ field, pieces }) =>
      html`<div class="text"><h3>${WORD_FIELDS[field]}</h3><p dir="auto">${marked(pieces)}</p></div>`,
  );
  return { shown, fields: texts.map(({ field }) => field) };
}

/**
 * The fields in which some item has words that the user may see.
 * @param {string} collection
 * @param {AbortSignal} signal
 */
export async function wordFields(collection, signal) {
  /** @param {string[]} field */
  const read = (field) =>
    get("/collections/{collection}/fields", {
      path: { collection },
      query: { field, limit: 0 },
      signal,
    });
  // A token may not name a field that it hides. Without names, it gets those that it sees.
  const { fields } = await read(Object.keys(WORD_FIELDS)).catch((error) =>
    statusOf(error) === 403 ? read([]) : Promise.reject(error),
  );
  return Object.keys(WORD_FIELDS).filter((field) => fields[field]?.types.includes("string"));
}
