// Beside the grid: what the items that pass the filter hold, and a click to narrow them further.

import { get } from "../server/api.js";
import { form } from "../ui/dialogs.js";
import { button, field, h, html, loaded, submit } from "../ui/dom.js";
import { count, number, plain } from "../ui/format.js";
import { useLoad, useState } from "../ui/hooks.js";
import { choicesOf, holdsDates, MOST_VALUES, valueIn, withValueIn } from "./conditions.js";

/** @import { Filter, Schemas } from "../server/types.js" */
/** @import { Values } from "../ui/dialogs.js" */
/** @import { Context } from "../search/workspace.js" */

/** @typedef {{name: string, summary: Schemas["FieldSummary"], filter: Filter, apply: (filter: Filter) => unknown}} Facet */

const VALUES = 8;
const PAUSE_MS = 200;
const MORE_VALUES = 50;

/** @param {Facet} facet */
function Choices({ name, summary, filter, apply }) {
  const [limit, setLimit] = useState(VALUES);
  const chosen = valueIn(filter, name, "is");
  const all = choicesOf(name, summary);
  const entries = all.slice(0, limit).map(({ value, count }) => {
    const toggle = () =>
      apply(withValueIn(filter, name, "is", value === chosen ? undefined : value));
    return html`
      <li key=${plain(value)}>
        <button type="button" aria-pressed=${value === chosen} onClick=${toggle}>
          <span>${plain(value) || "(empty)"}</span> <small>${number(count)}</small>
        </button>
      </li>`;
  });
  const isCut = summary.values.length === MOST_VALUES;
  const left = `${number(all.length - limit)}${isCut ? "+" : ""}`;
  const more =
    all.length > limit
      ? button(`${left} more`, () => setLimit(limit + MORE_VALUES), { look: "quiet" })
      : isCut && html`<small>These are the commonest. Use Filter for the others.</small>`;
  return html`<ul>${entries}</ul>${more}`;
}

/**
 * @param {Facet} facet
 * @param {"date" | "number"} type
 */
function range({ name, summary, filter, apply }, type) {
  /** @param {string} text */
  const read = (text) => (text ? (type === "number" ? Number(text) : text) : undefined);
  /** @param {Values} value */
  const narrow = (value) =>
    apply(
      withValueIn(
        withValueIn(filter, name, "$gte", read(value("$gte"))),
        name,
        "$lte",
        read(value("$lte")),
      ),
    );
  /**
   * @param {string} label
   * @param {"$gte" | "$lte"} test
   */
  const end = (label, test) => {
    const value = String(valueIn(filter, name, test) ?? "");
    return field(
      label,
      html`<input key=${value} name=${test} type=${type} step="any" defaultValue=${value} />`,
    );
  };
  /** @param {unknown} value */
  const shown = (value) => (type === "date" ? plain(value).slice(0, 10) : plain(value));
  return form(
    narrow,
    html`<small>${shown(summary.min)} to ${shown(summary.max)}</small>`,
    html`<div class="range ${type}">${end("From", "$gte")}${end("To", "$lte")}</div>`,
    submit("Narrow", "plain"),
  );
}

/**
 * Nothing for a field that cannot tell the items apart, unless the filter already uses it.
 * @param {Facet} facet
 * @param {number} items
 */
function control(facet, items) {
  const { name, summary, filter } = facet;
  const commonest = summary.values.slice(0, VALUES);
  const tests = /** @type {const} */ (["is", "$gte", "$lte"]);
  const [isChosen, ...ends] = tests.map((test) => valueIn(filter, name, test) !== undefined);
  if (!(isChosen || ends.includes(true)) && (!commonest.length || commonest[0].count === items))
    return null;
  if (holdsDates(summary)) return range(facet, "date");
  const isListed = commonest.reduce((sum, { count }) => sum + count, 0) >= summary.count;
  if (typeof summary.min === "number" && (!isListed || ends.includes(true)))
    return range(facet, "number");
  return isChosen || isListed || choicesOf(name, summary)[0]?.count > 1 ? h(Choices, facet) : null;
}

/** @param {{context: Context}} props */
export function Facets({ context: { collection, session, configure } }) {
  const { filter } = session.stored;
  const text = filter ? JSON.stringify(filter) : undefined;
  const fields = useLoad(
    (signal) =>
      get("/collections/{collection}/fields", {
        path: { collection: collection.name },
        query: { filter: text, limit: MOST_VALUES },
        signal,
      }),
    [text, collection.revision],
    PAUSE_MS,
  );
  /** @param {Schemas["Fields"]} reply */
  const draw = ({ fields, items }) => {
    const groups = Object.entries(fields).flatMap(([name, summary]) => {
      const content = control(
        { name, summary, filter, apply: (filter) => configure({ filter }) },
        items,
      );
      return content
        ? html`<fieldset key=${name}><legend>${name}</legend>${content}</fieldset>`
        : [];
    });
    const none = html`<p class="note">No field tells them apart.</p>`;
    return html`<p class="note">${count(items, "item")}</p>${groups.length ? groups : none}`;
  };
  return html`<section class="facets" aria-label="Facets">${loaded(fields, draw)}</section>`;
}
