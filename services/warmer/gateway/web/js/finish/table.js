// A CSV file that the page writes itself.

import { download } from "../ui/download.js";

/**
 * As in the server's own CSV, text that a spreadsheet would run as a formula gets a leading `'`.
 * @param {unknown} value
 */
const cell = (value) =>
  typeof value === "string"
    ? `"${value.replace(/^(?=[\t\r\n]|\s*[=+@-])/, "'").replaceAll('"', '""')}"`
    : (value ?? "");

/**
 * @param {string} name
 * @param {readonly string[]} columns
 * @param {Record<string, unknown>[]} rows
 */
export function downloadTable(name, columns, rows) {
  const lines = rows.map((row) => `${columns.map((each) => cell(row[each]))}\r\n`);
  // Excel reads UTF-8 only after a byte order mark.
  const file = new Blob([`\ufeff${columns}\r\n`, ...lines], { type: "text/csv" });
  download(URL.createObjectURL(file), name);
}
