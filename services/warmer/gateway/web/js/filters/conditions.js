// Filters as rows of `{field, test, value}`, all of which must hold. A row means what a person would
// mean: a folder holds its subfolders.

import { plain } from "../ui/format.js";

/** @import { Filter, Schemas } from "../server/types.js" */

/** @typedef {string | number | boolean | null} Simple */
/** @typedef {keyof typeof TESTS} Test */
/** @typedef {{field: string, test: Test, value: Simple}} Row A test may ignore the value. */
/** @typedef {Record<string, unknown>} Clause A filter with one key. */

export const TESTS = {
  is: "is",
  $ne: "is not",
  $gte: "is at least",
  $lte: "is at most",
  $gt: "is above",
  $lt: "is below",
  $prefix: "starts with",
  $words: "has the words",
  present: "is present",
  missing: "is missing",
  $eq: "is exactly",
};
const NUMBER = /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const DAY = /^\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d)/;
const YEAR_OR_MONTH = /^\d{4}(-(0[1-9]|1[0-2]))?$/;

/** How many of a field's values the page asks for. */
export const MOST_VALUES = 1000;

/** @param {Schemas["FieldSummary"] | undefined} summary */
export const holdsDates = (summary) =>
  [summary?.min, summary?.max].every((each) => typeof each === "string" && DAY.test(each));

/**
 * A field's values, the commonest first. A folder counts its subfolders' items, as a row does.
 * @param {string} field
 * @param {Schemas["FieldSummary"]} summary
 */
export function choicesOf(field, { values }) {
  if (field !== "folder") return values;
  /** @type {Map<Simple, number>} */
  const counts = new Map();
  for (const { value, count } of values) {
    const names = typeof value === "string" ? value.split("/") : [];
    const above = names.slice(1).map((_, index) => names.slice(0, index + 1).join("/"));
    for (const each of [...above.filter(Boolean), value])
      counts.set(each, (counts.get(each) ?? 0) + count);
  }
  return [...counts].map(([value, count]) => ({ value, count })).sort((a, b) => b.count - a.count);
}

/** @param {Test} test */
export const takesValue = (test) => test !== "present" && test !== "missing";

/**
 * @param {unknown} value
 * @returns {value is Simple}
 */
const isSimple = (value) => value === null || typeof value !== "object";

/**
 * @param {string} field
 * @param {unknown[]} conditions
 */
const anyOf = (field, ...conditions) => ({ $or: conditions.map((each) => ({ [field]: each })) });

/**
 * @param {Row} row
 * @returns {Clause}
 */
function clauseOf({ field, test, value }) {
  if (!takesValue(test)) return { [field]: { $exists: test === "present" } };
  if (typeof value === "string" && value && field === "folder") {
    if (test === "is") return anyOf(field, value, { $prefix: `${value}/` });
    // The last character of Unicode sorts after every subfolder, and makes no bound a time.
    if (test === "$ne")
      return anyOf(field, { $ne: value, $lt: `${value}/` }, { $gt: `${value}/\u{10ffff}` }, null);
  }
  return { [field]: test === "is" || test === "$eq" ? value : { [test]: value } };
}

/**
 * JSON that does not depend on the order of keys.
 * @param {unknown} value
 */
const canonical = (value) =>
  JSON.stringify(value, (_, each) =>
    isSimple(each) || Array.isArray(each) ? each : Object.fromEntries(Object.entries(each).sort()),
  );

/**
 * @param {unknown} value
 * @returns {Simple[]}
 */
const leaves = (value) => (isSimple(value) ? [value] : Object.values(value ?? {}).flatMap(leaves));

/**
 * The row that gives exactly this clause, or null.
 * @param {Clause} clause
 * @returns {Row | null}
 */
function rowOf(clause) {
  const [field] = Object.keys(Array.isArray(clause.$or) ? (clause.$or[0] ?? {}) : clause);
  if (!field || field === "$or" || field === "$and") return null;
  for (const test of /** @type {Test[]} */ (Object.keys(TESTS)))
    for (const value of takesValue(test) ? leaves(clause) : [""])
      if (canonical(clauseOf({ field, test, value })) === canonical(clause))
        return { field, test, value };
  return null;
}

/**
 * The filter as clauses that must all hold, with one operator each.
 * @param {object} filter
 * @returns {Clause[]}
 */
function clausesOf(filter) {
  return Object.entries(filter).flatMap(([key, condition]) => {
    if (key === "$and" && Array.isArray(condition) && !condition.some(isSimple))
      return condition.flatMap(clausesOf);
    const operators = isSimple(condition) ? [] : Object.entries(condition);
    if (!operators.length || !operators.every(([name]) => name.startsWith("$")))
      return { [key]: condition };
    return operators.map(([name, value]) => ({
      [key]: name === "$eq" && isSimple(value) ? value : { [name]: value },
    }));
  });
}

/**
 * @param {Clause[]} clauses
 * @returns {Filter}
 */
function joined(clauses) {
  if (!clauses.length) return null;
  const entries = clauses.flatMap(Object.entries);
  const areDistinct = new Set(entries.map(([key]) => key)).size === entries.length;
  return areDistinct ? Object.fromEntries(entries) : { $and: clauses };
}

/**
 * Null if rows cannot say what the filter says.
 * @param {Filter} filter
 */
export function toRows(filter) {
  const rows = clausesOf(filter ?? {}).map(rowOf);
  return rows.every((row) => row !== null) ? rows : null;
}

/** @param {Row[]} rows */
export const toFilter = (rows) => joined(rows.map(clauseOf));

/**
 * The value with which the filter puts a field to a test, if it does.
 * @param {Filter} filter
 * @param {string} field
 * @param {Test} test
 */
export const valueIn = (filter, field, test) =>
  clausesOf(filter ?? {})
    .map(rowOf)
    .find((row) => row?.field === field && row.test === test)?.value;

/**
 * The filter with another value for one test of a field, or without that test.
 * @param {Filter} filter
 * @param {string} field
 * @param {Test} test
 * @param {Simple | undefined} value
 */
export function withValueIn(filter, field, test, value) {
  const others = clausesOf(filter ?? {}).filter((clause) => {
    const row = rowOf(clause);
    return !(row?.field === field && row.test === test);
  });
  return joined(value === undefined ? others : [...others, clauseOf({ field, test, value })]);
}

/**
 * The server refuses most other spellings of a date too, but in the words of its API.
 * @param {Row} row
 * @param {Schemas["FieldSummary"] | undefined} summary
 */
export function checkDate({ field, test, value }, summary) {
  if (!holdsDates(summary) || typeof value !== "string" || test === "$words" || !takesValue(test))
    return;
  const day = value.slice(0, 10);
  const isDay = DAY.test(value) && new Date(day).toJSON()?.startsWith(day);
  if (!isDay && !YEAR_OR_MONTH.test(value))
    throw new Error(`${field} holds dates. Write one as 2024-06-30, 2024-06 or 2024.`);
}

/**
 * Types never compare with each other, so typed text takes the type of the field's values.
 * @param {Row & {value: string}} row
 * @param {Schemas["FieldSummary"] | undefined} summary
 * @returns {Simple}
 */
export function typed({ field, test, value: text }, summary) {
  checkDate({ field, test, value: text }, summary);
  if (test === "$prefix" || test === "$words" || !takesValue(test)) return text;
  const values = summary?.values.map(({ value }) => value) ?? [];
  const same = values.find((value) => plain(value) === text);
  if (same !== undefined) return same;
  const types = new Set([...(summary?.types ?? []), ...values.map((value) => typeof value)]);
  /** @param {"boolean" | "number" | "string"} type */
  const holds = (type) => !summary || types.has(type);
  if (holds("boolean") && (text === "true" || text === "false")) return text === "true";
  if (holds("number") && NUMBER.test(text.trim())) return Number(text);
  if (holds("string")) return text;
  if (holds("number")) throw new Error(`${field} holds numbers, and “${text}” is not one.`);
  if (holds("boolean")) throw new Error(`${field} holds true or false.`);
  return text;
}

/** @param {Filter} filter */
export const describe = (filter) =>
  toRows(filter)
    ?.map(
      ({ field, test, value }) =>
        `${field} ${TESTS[test]}${takesValue(test) ? ` ${plain(value)}` : ""}`,
    )
    .join(", and ") ?? JSON.stringify(filter);
