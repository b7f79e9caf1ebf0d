// A chart of the events in each hour, day, file or other group, for a search or a concept.

import { get } from "../server/api.js";
import { button, check, field, html, loaded, select } from "../ui/dom.js";
import { count, number, plain, sentence } from "../ui/format.js";
import { useLoad, useState } from "../ui/hooks.js";
import { downloadTable } from "./table.js";

/** @import { Schemas } from "../server/types.js" */

/** @typedef {Schemas["EventGroup"]} Group */

const OWN = { hour: "Hour", day: "Day", hour_of_day: "Hour of the day", file: "File" };
const STEP_MS = new Map([
  ["hour", 3_600_000],
  ["day", 86_400_000],
]);
/** A group with less than this share of the usual recording is marked as partial. */
const FULL = 0.9;
const PAUSE_MS = 250;
const COLUMNS = ["value", "events", "expected", "low", "high", "seconds", "per_hour", "unlike"];

/**
 * @param {Group} group
 * @param {string} by
 */
function nameOf({ value }, by) {
  if (value === null) return "(none)";
  if (by === "hour_of_day") return `${String(value).padStart(2, "0")}:00`;
  return by === "hour" ? plain(value).replace("T", " ") : plain(value) || "(empty)";
}

/** @param {number} seconds */
function length(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {Schemas["EventCount"]} group */
function truth({ expected, range, unlike }) {
  if (unlike) return html`<span class="problem">Unknown</span>`;
  return range ? `${number(expected ?? 0)} (${range.map(number).join(" to ")})` : "Unknown";
}

/**
 * How many hours or days without any recording lie between two groups.
 * @param {Group | undefined} before
 * @param {Group} group
 * @param {string} by
 */
function skipped(before, group, by) {
  const step = STEP_MS.get(by);
  if (!(step && before && group.value)) return 0;
  /** @param {Group} each */
  const start = ({ value }) => Date.parse(by === "hour" ? `${value}Z` : String(value));
  return (start(group) - start(before)) / step - 1;
}

/**
 * @param {Schemas["EventCounts"]} counts
 * @param {string} by
 * @param {boolean} asRates
 */
function chart({ groups, total }, by, asRates) {
  const isTimed = total.seconds > 0;
  // A group of pictures has no length, so it is neither partial nor part of any rate.
  const lengths = groups.flatMap((each) => each.seconds || []).sort((a, b) => a - b);
  const hasRates = groups.every((each) => each.seconds || !each.events);
  const usual = by === "hour" ? (lengths.at(-1) ?? 0) : lengths[Math.floor(lengths.length / 2)];
  /** @param {Group} group */
  const scale = ({ seconds }) => (asRates && isTimed ? seconds && 3600 / seconds : 1);
  const most = Math.max(1, ...groups.map((x) => scale(x) * Math.max(x.events, x.range?.[1] ?? 0)));
  /** @param {Schemas["EventCount"]} group */
  const figures = (group, isPartial = false) => {
    const recorded = group.seconds > 0 && `${isPartial ? "only " : ""}${length(group.seconds)}`;
    const rate = (group !== total || hasRates) && group.per_hour?.toFixed(1);
    return html`<td>${truth(group)}</td>${isTimed && html`<td>${recorded}</td><td>${rate}</td>`}`;
  };
  /**
   * @param {Group} group
   * @param {number} at
   */
  const rows = (group, at) => {
    const isPartial = group.seconds > 0 && group.seconds < FULL * usual;
    /** @param {number} events */
    const place = (events) => `${(100 * events * scale(group)) / most}%`;
    const [low, high] = group.range ?? [0, 0];
    const gap = skipped(groups[at - 1], group, by);
    return html`
      ${gap > 0 && html`<tr class="gap"><td colspan=${isTimed ? 6 : 4}>${count(gap, by)} with no recording to search</td></tr>`}
      <tr class=${group.unlike ? "unlike" : ""}>
        <th scope="row">${nameOf(group, by)}</th>
        <td>${number(group.events)}</td>
        <td class="plot">
          <div>
            <span class=${isPartial ? "column partial" : "column"} style=${{ width: place(group.events) }}></span>
            ${high > 0 && html`<span class="whisker" style=${{ left: place(low), width: place(high - low) }}></span>`}
          </div>
        </td>
        ${figures(group, isPartial)}
      </tr>`;
  };
  const headings = ["True number", ...(isTimed ? ["Recorded", "Found an hour"] : [])];
  return html`
    <div class="chart" role="region" aria-label="Chart of events" tabindex="0">
      <table>
        <thead>
          <tr>
            <th scope="col">Group</th>
            <th scope="col">Found</th>
            <th scope="col" class="plot">${asRates && isTimed ? "Events an hour" : "Events"}</th>
            ${headings.map((each) => html`<th scope="col">${each}</th>`)}
          </tr>
        </thead>
        <tbody>${groups.map(rows)}</tbody>
        <tfoot>
          <tr><th scope="row">All</th><td>${number(total.events)}</td><td class="plot"></td>${figures(total)}</tr>
        </tfoot>
      </table>
    </div>`;
}

/** @param {Group[]} groups */
const save = (groups) =>
  downloadTable(
    "events.csv",
    COLUMNS,
    groups.map(({ value, range, ...rest }) => ({
      ...rest,
      value: value === null ? null : plain(value),
      low: range?.[0],
      high: range?.[1],
    })),
  );

/**
 * A count reads every item, so none is made until a grouping is chosen. This browser remembers it.
 * @param {object} props
 * @param {string} props.collection
 * @param {(by: string, signal: AbortSignal) => Promise<Schemas["EventCounts"]>} props.read
 * @param {unknown[]} props.inputs What the counts depend on.
 * @param {string[]} [props.said] Warnings that the page shows already.
 */
export function EventCounts({ collection, read, inputs, said = [] }) {
  const stored = `warmer.events.${collection}`;
  const [by, setBy] = useState(localStorage.getItem(stored) ?? "");
  const [asRates, setAsRates] = useState(false);
  const fields = useLoad(
    (signal) =>
      get("/collections/{collection}/fields", {
        path: { collection },
        query: { limit: 0 },
        signal,
      }),
    [],
  );
  const counts = useLoad(
    async (signal) => (by ? { by, reply: await read(by, signal) } : null),
    [by, ...inputs],
    PAUSE_MS,
  );
  const names = Object.keys(fields.value?.fields ?? {});
  /** @type {Record<string, string>} */
  const choices = {
    "": "Choose…",
    ...(names.includes("captured") || by in OWN ? OWN : { file: OWN.file }),
    ...Object.fromEntries(names.map((name) => [`metadata.${name}`, name])),
  };
  /** @param {string} choice */
  const choose = (choice) => {
    localStorage.setItem(stored, choice);
    setBy(choice);
  };
  const shown = counts.value?.reply;
  /** @param {{by: string, reply: Schemas["EventCounts"]} | null} value */
  const draw = (value) =>
    value &&
    html`
      ${value.reply.warnings.filter((text) => !said.includes(text)).map((text) => html`<p class="problem">${sentence(text)}</p>`)}
      ${chart(value.reply, value.by, asRates)}
      <p class="note">
        A bar is what was found, and is striped where less was recorded than elsewhere. The line on
        it is the range of the true number, which holds nine times in ten.
        ${value.reply.total.unlike && " A grey bar is of material that is unlike what was taught, whose true number is unknown."}
      </p>`;
  return html`
    <section class="events whole" aria-busy=${counts.isLoading}>
      <h2>Count events</h2>
      <p class="note">Matching parts of a file that overlap or touch are one event, such as one call.</p>
      <div class="row">
        ${field("Count by", select(choices, by, choose))}
        ${shown && shown.total.seconds > 0 && check("For each hour recorded", asRates, setAsRates)}
        ${shown && button("Download the counts", () => save(shown.groups), { symbol: "download" })}
      </div>
      ${by && loaded(counts, draw, "Counting the events…")}
    </section>`;
}
