// Filters as rows of `{field, test, value}`, all of which must hold.

import { plain } from "./format.js";

export const TESTS = {
  $eq: "is",
  $ne: "is not",
  $gte: "is at least",
  $lte: "is at most",
  $gt: "is above",
  $lt: "is below",
  present: "is present",
  missing: "is missing",
};

export const takesValue = (test) => test.startsWith("$");
const isSimple = (value) => value === null || typeof value !== "object";

function rowsOf(filter) {
  return Object.entries(filter).flatMap(([field, condition]) => {
    if (field === "$and" && Array.isArray(condition))
      return condition.flatMap((inner) => (isSimple(inner) ? null : rowsOf(inner)));
    if (field.startsWith("$")) return null;
    const tests = Object.entries(isSimple(condition) ? { $eq: condition } : condition);
    if (!tests.length) return null;
    return tests.map(([test, value]) => {
      if (test === "$exists") return { field, test: value ? "present" : "missing" };
      return takesValue(test) && test in TESTS && isSimple(value) ? { field, test, value } : null;
    });
  });
}

/** Null if rows cannot say what the filter says. */
export function toRows(filter) {
  const rows = rowsOf(filter ?? {});
  return rows.includes(null) ? null : rows;
}

export function toFilter(rows) {
  const entries = rows.map(({ field, test, value }) => {
    if (!takesValue(test)) return [field, { $exists: test === "present" }];
    return [field, test === "$eq" ? value : { [test]: value }];
  });
  if (!entries.length) return null;
  const areDistinct = new Set(rows.map(({ field }) => field)).size === rows.length;
  return areDistinct
    ? Object.fromEntries(entries)
    : { $and: entries.map((entry) => Object.fromEntries([entry])) };
}

/** Types never compare with each other, so typed text takes the type of the field's values. */
export function typed(text, examples = []) {
  const values = [...examples];
  const same = values.find((value) => plain(value) === text);
  if (same !== undefined) return same;
  if (values.length && values.every((value) => typeof value === "string")) return text;
  if (text === "true" || text === "false") return text === "true";
  return /^-?(0|[1-9]\d*)?(\.\d+)?$/.test(text) && /\d/.test(text) ? Number(text) : text;
}

export const describe = (filter) =>
  toRows(filter)
    ?.map(
      ({ field, test, value }) =>
        `${field} ${TESTS[test]}${takesValue(test) ? ` ${plain(value)}` : ""}`,
    )
    .join(", and ") ?? JSON.stringify(filter);
