// Numbers, times and messages as people read them.

/** @param {number} value */
export const number = (value) => Math.round(value).toLocaleString("en");

/**
 * @param {number} value
 * @param {string} one
 */
export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

/** @param {string[]} names */
export const listed = ([first, ...others]) =>
  others.length ? `${first} and ${number(others.length)} more` : first;

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * A probability, which is never rounded to a certainty.
 * @param {number} share
 */
export const chance = (share) =>
  share > 0.99 ? "over 99%" : share < 0.01 ? "under 1%" : percent(share);

/** @param {string} text */
export const date = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} seconds */
export function clock(seconds) {
  /** @param {number} value */
  const two = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  const start = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`;
  return `${start}:${two(seconds)}`;
}

/** @param {unknown} value */
export const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/**
 * The server's details are clauses. A field's name at the start keeps its case.
 * @param {string} text
 */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {{positives: number, negatives: number}} counts */
export const marks = ({ positives, negatives }) =>
  `${number(positives)} right, ${number(negatives)} wrong`;
