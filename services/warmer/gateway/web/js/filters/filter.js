// The filter dialog: rows of conditions, or JSON.

import { get } from "../server/api.js";
import { form, openDialog } from "../ui/dialogs.js";
import { button, field, h, html, select, submit, withValue } from "../ui/dom.js";
import { messageOf, plain } from "../ui/format.js";
import { useLayoutEffect, useLoad, useRef, useState } from "../ui/hooks.js";
import {
  checkDate,
  choicesOf,
  holdsDates,
  MOST_VALUES,
  TESTS,
  takesValue,
  toFilter,
  toRows,
  typed,
} from "./conditions.js";

/** @import { Filter, Schemas } from "../server/types.js" */
/** @import { Row, Test } from "./conditions.js" */

/**
 * A row as it is being typed. While its field and text stay those of `origin`, so does its value.
 * @typedef {{key: number, field: string, test: Test, text: string, origin?: Row}} Draft
 */

const DAY_OR_NOTHING = /^(\d{4,}-\d\d-\d\d)?$/;
let drafts = 0;

/**
 * @param {Row} [row]
 * @returns {Draft}
 */
const draftOf = (row) => ({
  key: drafts++,
  field: row?.field ?? "",
  test: row?.test ?? "is",
  text: row && takesValue(row.test) ? plain(row.value) : "",
  origin: row,
});

/** @param {Row[] | null} rows */
const draftsOf = (rows) => rows && (rows.length ? rows.map(draftOf) : [draftOf()]);

/**
 * @param {string} id
 * @param {string[]} values
 */
const suggestions = (id, values) =>
  html`<datalist id=${id}>${values.toSorted().map((value) => html`<option value=${value} />`)}</datalist>`;

/**
 * @param {string} collection
 * @param {{field?: string[], signal?: AbortSignal}} options
 */
async function summaries(collection, { field, signal }) {
  const { fields } = await get("/collections/{collection}/fields", {
    path: { collection },
    query: { field, limit: MOST_VALUES },
    signal,
  });
  return new Map(Object.entries(fields));
}

/**
 * @param {string} collection
 * @param {Draft[]} rows
 */
async function filterOf(collection, rows) {
  const named = rows.filter((row) => row.field);
  const field = [...new Set(named.map((row) => row.field))].filter((name) => name !== "$id");
  const known = field.length ? await summaries(collection, { field }) : new Map();
  return toFilter(
    named.map(({ field, test, text, origin }) => {
      const isKept =
        origin?.field === field && origin.test === test && plain(origin.value) === text;
      if (isKept) return origin;
      const value = field === "$id" ? text : typed({ field, test, value: text }, known.get(field));
      return { field, test, value };
    }),
  );
}

/**
 * @param {string} text
 * @returns {Filter}
 */
function parse(text) {
  let filter;
  try {
    filter = JSON.parse(text.trim() || "{}");
  } catch (error) {
    throw new Error(`This is not valid JSON: ${messageOf(error)}`);
  }
  if (!filter || typeof filter !== "object" || Array.isArray(filter))
    throw new Error("A filter is a JSON object.");
  return Object.keys(filter).length ? filter : null;
}

/** @param {{row: Draft, summary?: Schemas["FieldSummary"], change: (row: Draft | null) => void}} props */
function Condition({ row, summary, change }) {
  const name = useRef(/** @type {HTMLElement | null} */ (null));
  const list = `values-${row.key}`;
  useLayoutEffect(() => {
    if (!row.field) name.current?.focus();
  }, []);
  const drop = () => {
    name.current?.closest("dialog")?.focus();
    change(null);
  };
  // A date control could not show a month or a time of day that the row has from elsewhere.
  const isDay =
    holdsDates(summary) &&
    !["$prefix", "$words"].includes(row.test) &&
    DAY_OR_NOTHING.test(row.text);
  const choices = summary && !holdsDates(summary) ? choicesOf(row.field, summary) : [];
  return html`
    <div class="condition">
      <input aria-label="Field" placeholder="Field" list="fields" ref=${name} value=${row.field}
        onInput=${withValue((field) => change({ ...row, field }))} />
      ${select(TESTS, row.test, (test) => change({ ...row, test }), { "aria-label": "Test" })}
      <input type=${isDay ? "date" : "text"} aria-label="Value" placeholder="Value" list=${list} value=${row.text}
        disabled=${!takesValue(row.test)} onInput=${withValue((text) => change({ ...row, text }))} />
      ${suggestions(
        list,
        choices.map(({ value }) => plain(value)),
      )}
      ${button("Remove this condition", drop, { look: "bare", symbol: "trash" })}
    </div>`;
}

/** @param {{collection: string, current: Filter, apply: (filter: Filter) => Promise<unknown>}} props */
function FilterForm({ collection, current, apply }) {
  const [rows, setRows] = useState(() => draftsOf(toRows(current)));
  const [json, setJson] = useState(JSON.stringify(current ?? {}, null, 2));
  const [problem, setProblem] = useState("");
  const fields = useLoad((signal) => summaries(collection, { signal }), []).value;

  async function read() {
    if (rows) return filterOf(collection, rows);
    const filter = parse(json);
    for (const row of toRows(filter) ?? []) checkDate(row, fields?.get(row.field));
    return filter;
  }

  async function switchForm() {
    try {
      const filter = await read();
      const other = rows ? null : draftsOf(toRows(filter));
      setProblem(rows || other ? "" : "Only JSON can express this filter.");
      setJson(JSON.stringify(filter ?? {}, null, 2));
      setRows(other);
    } catch (error) {
      setProblem(messageOf(error));
    }
  }

  /** @param {Draft[]} rows */
  const conditions = (rows) => html`
    <div class="stack">
      ${rows.map((row) =>
        h(Condition, {
          key: row.key,
          row,
          summary: fields?.get(row.field),
          change: (changed) =>
            setRows(rows.flatMap((each) => (each === row ? (changed ?? []) : each))),
        }),
      )}
      <div>${button("Add a condition", () => setRows([...rows, draftOf()]), { look: "quiet", symbol: "plus" })}</div>
    </div>`;
  const text = field(
    "Filter as JSON",
    html`<textarea rows="8" spellcheck=${false} value=${json} onInput=${withValue(setJson)} />`,
    html`Also takes <code>$or $in $nin $all</code>, as MongoDB does.`,
  );
  return form(
    async () => apply(await read()),
    html`
      <p class="note">Show only items whose metadata meets every condition. Your marks are kept.</p>
      ${rows ? conditions(rows) : text}
      ${suggestions("fields", [...(fields?.keys() ?? [])])}
      ${problem && html`<p class="problem" role="alert">${problem}</p>`}
      <div class="row apart">
        ${button(rows ? "Edit as JSON" : "Edit as conditions", switchForm, { look: "quiet" })}
        ${submit("Apply")}
      </div>`,
  );
}

/**
 * @param {string} collection
 * @param {Filter} current
 * @param {(filter: Filter) => Promise<unknown>} apply
 */
export function openFilter(collection, current, apply) {
  openDialog(
    "Filter",
    (close) => h(FilterForm, { collection, current, apply: (filter) => apply(filter).then(close) }),
    { look: "wide" },
  );
}
