// The server writes for programmers. These are its errors and warnings that a person can meet in
// the page, and that name what the page does not show: ids, fields, operators and options.

import { sentence } from "../ui/format.js";

/** @type {[pattern: RegExp, replacement: string][]} */
const WORDINGS = [
  [/^name: String should have (at most .*)/, "a name may have $1"],
  [/^name: (?=a name)/, ""],
  [/^classes\..*: String should have (at most .*)/, "the name of a class may have $1"],
  [/^classes: Dictionary should have (at most \d+) .*/, "a project may have $1 classes"],
  [
    /^there is no session '.*/,
    "this search has expired or been deleted, or belongs to another key",
  ],
  [/^there is no (project|audit) '.*/, "this $1 has been deleted, or belongs to another key"],
  [
    /^\$\w+ on '(.*)': the field holds times, .*/,
    "the field $1 holds dates. Write one as 2024-06-30, 2024-06 or 2024",
  ],
  [
    /^counting by .* gives (more than \S+ groups).*/,
    "this gives $1. Count by something else, or use a filter",
  ],
  [
    /^Raven will not find the files .*/,
    "the table does not say where the recordings lie, so Raven will not find them by itself",
  ],
];

/**
 * An error or a warning of the server, as a sentence for a person.
 * @param {string} text
 */
export const reworded = (text) =>
  sentence(
    WORDINGS.reduce((now, [pattern, replacement]) => now.replace(pattern, replacement), text),
  );
