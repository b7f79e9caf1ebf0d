// Above the results: the three tabs, the filter and the view's options.

import { amend } from "../address.js";
import { describe } from "../filters/conditions.js";
import { openFilter } from "../filters/filter.js";
import { button, h, html } from "../ui/dom.js";
import { useChoice } from "../ui/hooks.js";
import { Menu } from "../ui/menu.js";
import { useKeys } from "../ui/shortcuts.js";

/** @import { Tab } from "./results.js" */
/** @import { Context } from "./workspace.js" */

/** @type {[tab: Tab, label: string, key: string][]} */
const TABS = [
  ["best", "Best results", "B"],
  ["teach", "Teach it", "T"],
  ["finish", "Finish", "E"],
];

/**
 * A switch that shows the user's choice while it is being saved.
 * @param {{title: string, text: string, isOn: boolean, change: (isOn: boolean) => unknown}} props
 */
export function Switch({ title, text, isOn, change }) {
  const [checked, choose] = useChoice(isOn, change);
  return html`
    <label class="choice">
      <input type="checkbox" checked=${checked} onChange=${() => choose(!checked)} />
      <strong>${title}</strong><small>${text}</small>
    </label>`;
}

/** @param {{context: Context, hasFacets: boolean, showFacets: (isOn: boolean) => void}} props */
export function Toolbar({ context, hasFacets, showFacets }) {
  const { session, results, configure, choose } = context;
  const { group_by, collapse, filter, can_manage } = session.stored;
  const edit = () => openFilter(session.collection, filter, (filter) => configure({ filter }));
  /** @param {boolean} isOn */
  const explain = (isOn) => {
    results.explain = isOn;
    amend({ why: isOn && "1" });
    results.restart();
  };
  useKeys(window, {
    ...Object.fromEntries(TABS.map(([tab, , key]) => [key.toLowerCase(), () => choose(tab)])),
    f: () => can_manage && edit(),
  });
  const tabs = TABS.map(([tab, label, key]) =>
    button(label, () => choose(tab), { key, "aria-pressed": tab === results.tab }),
  );
  const options = h(
    Menu,
    { label: "View", options: { look: "brief", symbol: "options" } },
    can_manage &&
      h(Switch, {
        title: "One result per file",
        text: "Only the best moment or region of each file.",
        isOn: Boolean(group_by),
        change: (isOn) => configure({ group_by: isOn ? "parent" : null }),
      }),
    can_manage &&
      h(Switch, {
        title: "Collapse near-copies",
        text: "Fold each set of them into its best result. They all get its mark.",
        isOn: collapse,
        change: (isOn) => configure({ collapse: isOn }),
      }),
    h(Switch, {
      title: "Show why",
      text: "The examples that most raised each result.",
      isOn: results.explain,
      change: explain,
    }),
    can_manage &&
      h(Switch, {
        title: "Show facets",
        text: "What the metadata holds, to narrow the results by.",
        isOn: hasFacets,
        change: showFacets,
      }),
  );
  const applied = describe(filter);
  const chip = html`
    <div class="applied" title=${applied}>
      <span class="chip">
        <span>${applied}</span>
        ${can_manage && button("Remove the filter", () => configure({ filter: null }), { look: "bare", symbol: "close" })}
      </span>
    </div>`;
  return html`
    <div class="toolbar">
      <div class="tabs" role="group" aria-label="What to show">${tabs}</div>
      ${can_manage && button("Filter", edit, { look: "brief", symbol: "filter", key: "F" })}
      ${options}
      ${applied && chip}
    </div>`;
}
