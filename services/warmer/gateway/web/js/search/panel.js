// Beside the results: what the search has been taught, and whether to go on.

import { address } from "../address.js";
import { NOTHING } from "../finish/cutoff.js";
import { askForName, RecentSearches } from "../saved/searches.js";
import { button, h, html, link } from "../ui/dom.js";
import { count, listed, messageOf, number, percent } from "../ui/format.js";
import { useState, useWhileShown } from "../ui/hooks.js";
import { icon } from "../ui/icons.js";
import { LABELS } from "./session.js";
import { share, Team } from "./sharing.js";
import { Shelf } from "./shelves.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Loading } from "../ui/hooks.js" */
/** @import { Session } from "./session.js" */
/** @import { Context } from "./workspace.js" */

/** @typedef {Pick<Schemas["Progress"], "advice" | "reason" | "stability" | "history" | "expected">} Advice */

const TELLING_ROUNDS = 3; // over fewer, the stability says little
export const ADVICE = {
  start: "Find a first match",
  continue: "Keep going",
  stop: "You can stop here",
  out_of_reach: "The target looks out of reach",
};
/** @type {Advice} */
const FIRST_STEP = {
  advice: "start",
  reason: "Mark an item that matches what you want.",
  stability: null,
  history: [],
  expected: null,
};

/**
 * @param {Advice} progress
 * @param {Context} context
 */
function advice({ advice, reason, stability, history, expected }, { results, choose }) {
  const meter =
    stability !== null &&
    history.length >= TELLING_ROUNDS &&
    html`
      <label class="stability">
        Ranking stability<strong>${percent(stability)}</strong><progress value=${stability} />
      </label>`;
  const isOver = advice === "stop" || advice === "out_of_reach";
  const finish = button("Take the result", () => choose("finish"), {
    look: "primary",
    symbol: "flag",
  });
  const isEmpty = expected && expected.matches < 1 && !expected.recall;
  return html`
    <h2 data-advice=${advice}>${isEmpty ? NOTHING : ADVICE[advice]}</h2>
    <p class="note">${reason}</p>
    ${meter}
    ${isOver && results.tab !== "finish" && finish}`;
}

/** @param {Session["stored"]} stored */
function origin({ query, concept }) {
  const source = query && (query.file ? "a file" : query.item ? "an item" : "vectors");
  const start = query?.region
    ? `a box in ${source}`
    : (source ?? (concept && `the concept ${concept.name}`));
  const text = query?.text ? `“${query.text}”` : `Started from ${start}`;
  return start && html`<p class="origin">${icon("search")}<span>${text}</span></p>`;
}

/** @param {Session} session */
function naming(session) {
  const { name, can_manage } = session.stored;
  if (!can_manage) return name && html`<div class="named"><strong>${name}</strong></div>`;
  const rename = () => askForName(name, (name) => session.configure({ name }));
  if (!name)
    return html`<div class="row">${button("Name this search", rename, { symbol: "saved" })}</div>`;
  return html`
    <div class="named">
      <strong>${name}</strong>${button("Rename this search", rename, { look: "bare", symbol: "edit" })}
    </div>`;
}

function useIsWide() {
  const wide = matchMedia("(min-width: 900px)");
  const [isWide, setWide] = useState(wide.matches);
  useWhileShown(
    (signal) => wide.addEventListener("change", () => setWide(wide.matches), { signal }),
    [],
  );
  return isWide;
}

/** @param {{context: Context, progress: Loading<Advice | null>}} props */
export function Panel({ context, progress }) {
  const { session } = context;
  const { collection } = session;
  const [right, wrong] = LABELS.map((label) => number(session.ids(label).length));
  const { ignored } = session.stored;
  const idle = `${count(ignored.length, "more mark teaches", "more marks teach")} nothing, since ${listed(ignored)} ${ignored.length > 1 ? "are" : "is"} missing or deleted.`;
  const guidance = progress.error
    ? html`<h2>No advice for now</h2><p class="note">${messageOf(progress.error)}</p>`
    : advice(progress.value ?? FIRST_STEP, context);
  return html`
    <aside class="panel" aria-label="This search">
      <section class="advice">${guidance}</section>
      <details open=${useIsWide()}>
        <summary>${right} right, ${wrong} wrong</summary>
        ${session.id && naming(session)}
        ${origin(session.stored)}
        ${LABELS.map((label) => h(Shelf, { context, label }))}
        ${ignored.length > 0 && html`<p class="note">${idle}</p>`}
        <div class="row">
          ${button("Share", () => share(session), { symbol: "link" })}
          ${link("New search", address({ collection }), { symbol: "plus" })}
        </div>
        ${session.stored.shared && h(Team, { session })}
        ${!session.id && h(RecentSearches, { collection })}
      </details>
    </aside>`;
}
