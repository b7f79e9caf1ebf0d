// The view of one collection and one search. It wires the parts together.

import { address, amend, currentEntry } from "../address.js";
import { DropZones } from "../files/drop.js";
import { chooseFiles } from "../files/files.js";
import { upload, uploads } from "../files/uploads.js";
import { Facets } from "../filters/facets.js";
import { Finish } from "../finish/finish.js";
import { KnownItems } from "../items/known-items.js";
import { Layout } from "../layout.js";
import { get } from "../server/api.js";
import { watchCollection } from "../server/arrivals.js";
import { mayWrite, storedKey } from "../server/key.js";
import { button, h, html, link, state } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { useLoad, useState, useStore, useWhileShown } from "../ui/hooks.js";
import { Menu } from "../ui/menu.js";
import { Panel } from "./panel.js";
import { Results } from "./results.js";
import { ResultsView } from "./results-view.js";
import { Session } from "./session.js";
import { Starter, Starts, takesFiles } from "./starts.js";
import { Toolbar } from "./toolbar.js";

/** @import { Collection, Item, Schemas } from "../server/types.js" */
/** @import { Zone } from "../files/drop.js" */
/** @import { Found } from "../files/files.js" */
/** @import { Opener } from "../main.js" */
/** @import { Tab, Visit } from "./results.js" */

/**
 * What the parts of the workspace share.
 * @typedef {object} Context
 * @property {Collection} collection It is kept up to date.
 * @property {Session} session
 * @property {KnownItems} known
 * @property {Results} results
 * @property {Starter} starter
 * @property {(tab: Tab) => void} choose
 * @property {(settings: Schemas["SessionSettings"]) => Promise<void>} configure Renews the results.
 * @property {(item: Item) => unknown} startFrom Starts a new search from an item.
 * @property {(ids: string[]) => unknown} removed Hears of items or files that the user has deleted.
 */

const PAUSE_MS = 350;
const VISITS_KEPT = 10;

/** @type {Map<string, Visit>} The searches that the user has left, by their entry in the history. */
const visits = new Map();

/**
 * @param {(found: Found) => unknown} add
 * @param {string} [look]
 */
const pickers = (add, look) => [
  button("Choose files", () => chooseFiles({ multiple: true }, add), { look, symbol: "upload" }),
  button("Choose a folder", () => chooseFiles({ webkitdirectory: true }, add), {
    symbol: "folder",
  }),
];

/**
 * What to show when there are no results.
 * @param {Context} context
 * @param {false | ((found: Found) => unknown)} add
 */
function whyEmpty({ collection, session, configure, choose }, add) {
  if (!collection.items) {
    const text = add
      ? "Drop files or folders anywhere on this page."
      : "Add items through the API or with the warmer command.";
    const actions = add && pickers(add, "primary");
    return state("upload", "Nothing here yet", `${text} They appear here as they arrive.`, actions);
  }
  if (session.stored.filter) {
    const clear =
      session.stored.can_manage && button("Show everything", () => configure({ filter: null }));
    return state(
      "filter",
      "Nothing passes the filter",
      "No unmarked item meets its conditions.",
      clear,
    );
  }
  if (!session.labels.size)
    return state(
      "search",
      "Nothing to show",
      "This search may see none of the collection's items.",
    );
  const finish = button("Take the result", () => choose("finish"), { look: "primary" });
  return state("flag", "You have marked everything", "No items are left to show.", finish);
}

/**
 * Keeps the view in step with the server, until `signal` aborts.
 * @param {Context} context
 * @param {AbortSignal} signal
 */
function follow({ collection, session, known, results }, signal) {
  const renew = () => {
    known.clear();
    results.restart();
  };
  watchCollection(collection, (added) => results.noteArrivals(added), signal);
  uploads.addEventListener("replaced", renew, { signal });
  session.follow(signal);
}

/**
 * After Back, takes up the results that the user left. Keeps these for the next such return.
 * @param {Results} results
 * @param {AbortSignal} signal
 */
function keepPlace(results, signal) {
  const entry = `${currentEntry()} ${storedKey()}`; // another key may see other items
  const visit = visits.get(entry);
  visits.delete(entry);
  signal.addEventListener("abort", () => {
    visits.set(entry, { results, place: results.place() });
    for (const old of [...visits.keys()].slice(0, -VISITS_KEPT)) visits.delete(old);
  });
  if (visit) results.resume(visit);
}

/** @param {{context: Context, facets: boolean}} props */
function Workspace({ context, facets }) {
  const { collection, session, results, starter } = context;
  const { name } = collection;
  const [hasFacets, setFacets] = useState(facets);
  useStore(session);
  useStore(results);
  useWhileShown((signal) => follow(context, signal), []);
  useWhileShown(() => results.loading && results.restart(), []);
  const view = !session.id && Object.keys(session.view).length > 0 && JSON.stringify(session.view);
  useWhileShown(() => amend({ session: session.id, view }), [session.id, view]);
  const progress = useLoad(
    async (signal) =>
      session.id ? get("/sessions/{session}/progress", { path: session.path, signal }) : null,
    [session.stored.version],
    PAUSE_MS,
  );
  /** @param {boolean} isOn */
  const showFacets = (isOn) => {
    setFacets(isOn);
    amend({ facets: isOn && "1" });
  };

  const add =
    takesFiles(collection) && mayWrite() && ((/** @type {Found} */ found) => upload(name, found));
  /** @type {Zone[]} */
  const zones = [];
  if (add) zones.push(["upload", `Add to ${name}`, add]);
  if (takesFiles(collection)) zones.push(["search", "Search with this file", starter.fromFiles]);
  const heading = html`
    <h1>${name}</h1>
    <span class="size">${count(collection.items, "item")}</span>
    ${h(Starts, { context })}
    ${link("Saved", address({ collection: name, tab: "saved" }), { look: "brief", symbol: "saved" })}
    ${add && h(Menu, { label: "Add files", options: { look: "brief", symbol: "upload" } }, pickers(add))}`;
  const isFinishing = results.tab === "finish";
  const middle = isFinishing
    ? h(Finish, { context, progress })
    : h(ResultsView, { context, whyEmpty: () => whyEmpty(context, add) });
  const content = html`
    <div class="workspace ${collection.items ? "" : "vacant"}">
      <div class="work">
        ${h(Toolbar, { context, hasFacets, showFacets })}
        <div class="middle">${hasFacets && session.stored.can_manage && !isFinishing && h(Facets, { context })}${middle}</div>
      </div>
      ${h(Panel, { context, progress })}
    </div>`;
  const title = session.stored.name ? `${session.stored.name} · ${name}` : name;
  return h(Layout, { title, heading }, content, h(DropZones, { zones }));
}

/** @type {Opener} */
export async function openWorkspace(place, signal) {
  const stored = place.session
    ? await get("/sessions/{session}", { path: { session: place.session }, signal })
    : null;
  const collection = await get("/collections/{collection}", {
    path: { collection: stored?.collection ?? place.collection ?? "" },
    signal,
  });
  const session = new Session(collection, JSON.parse(place.view ?? "{}"));
  if (stored) await session.load(stored);
  signal.throwIfAborted();
  const known = new KnownItems(collection.name);
  const results = new Results(session, known, signal);
  const starter = new Starter(session, signal);
  results.tab = place.tab === "teach" || place.tab === "finish" ? place.tab : "best";
  results.explain = Boolean(place.why);
  keepPlace(results, signal);
  /** @type {Context} */
  const context = {
    collection,
    session,
    known,
    results,
    starter,
    choose(tab) {
      if (results.tab === tab) return;
      results.tab = tab;
      amend({ tab: tab !== "best" && tab });
      results.restart();
    },
    async configure(settings) {
      await session.configure(settings);
      results.restart();
    },
    startFrom: ({ id }) => starter.start({ positive: [id] }),
    removed(ids) {
      for (const id of ids) results.drop(id);
      return session.refresh();
    },
  };
  return h(Workspace, { context, facets: Boolean(place.facets) });
}
