// The view of a concept: the items that it matches, among those added since it was saved or among all.

import { DropZones } from "../files/drop.js";
import { chooseFiles } from "../files/files.js";
import { upload } from "../files/uploads.js";
import { describe } from "../filters/conditions.js";
import { EventCounts } from "../finish/events.js";
import { downloadTable } from "../finish/table.js";
import { gallery } from "../items/gallery.js";
import { KnownItems } from "../items/known-items.js";
import { nameOf } from "../items/media.js";
import { Layout } from "../layout.js";
import { takesFiles } from "../search/starts.js";
import { get } from "../server/api.js";
import { watchCollection } from "../server/arrivals.js";
import { mayWrite } from "../server/key.js";
import { button, h, html, loaded, oneAtATime, state } from "../ui/dom.js";
import { chance, count, date, marks, sentence } from "../ui/format.js";
import { useMemo, useState, useWhileShown } from "../ui/hooks.js";
import { usePages } from "../ui/pages.js";
import { conceptActions } from "./concepts.js";
import { trail } from "./saved.js";

/** @import { Collection, Schemas } from "../server/types.js" */
/** @import { Found } from "../files/files.js" */
/** @import { Opener } from "../main.js" */

const PAGE = 48;
const EXPORTED_PER_CALL = 1000;
const COLUMNS = ["id", "parent", "time", "end", "score", "probability", "confirmed"];

/** @param {Schemas["Hit"]} item */
const caption = (item) =>
  item.probability === null ? nameOf(item) : `${chance(item.probability)} likely · ${nameOf(item)}`;

/** @param {{collection: Collection, concept: Schemas["Concept"]}} props */
function ConceptMatches({ collection, concept }) {
  const { name } = collection;
  const [since, setSince] = useState(concept.revision);
  const [revision, setRevision] = useState(collection.revision);
  const known = useMemo(() => new KnownItems(name), []);
  useWhileShown(
    (signal) => watchCollection(collection, () => setRevision(collection.revision), signal),
    [],
  );
  /**
   * @param {{cursor: string | null, limit: number}} page
   * @param {AbortSignal} [signal]
   */
  const read = (page, signal) =>
    get("/collections/{collection}/concepts/{concept}/matches", {
      path: { collection: name, concept: concept.name },
      query: { ...page, since, version: concept.version },
      signal,
    });
  const [{ total, among }, setScope] = useState({ total: 0, among: "" });
  const [warnings, setWarnings] = useState(/** @type {string[]} */ ([]));
  const matches = usePages(
    async (cursor, signal) => {
      const reply = await read({ cursor, limit: PAGE }, signal);
      setScope({ total: reply.total, among: describe(reply.filter) });
      if (!cursor) setWarnings(reply.warnings);
      return [reply.results, reply.next_cursor];
    },
    [since, revision],
  );
  const exportAll = async () => {
    const hits = [];
    /** @type {string | null} */
    let cursor = null;
    do {
      const page = await read({ cursor, limit: EXPORTED_PER_CALL });
      hits.push(...page.results);
      cursor = page.next_cursor;
    } while (cursor);
    downloadTable(`${concept.name}.csv`, COLUMNS, hits);
  };
  /**
   * @param {string} by
   * @param {AbortSignal} signal
   */
  const countEvents = (by, signal) =>
    get("/collections/{collection}/concepts/{concept}/events", {
      path: { collection: name, concept: concept.name },
      query: { by, since, version: concept.version },
      signal,
    });
  /** @param {Schemas["Hit"][]} items */
  const found = (items) => html`
    <div class="row apart">
      <h2>${count(total, since ? "new match" : "match", since ? "new matches" : "matches")}</h2>
      ${button("Export as CSV", oneAtATime(exportAll), { symbol: "download" })}
    </div>
    ${gallery("Matches", items, caption, { known })}`;
  const mayAdd = takesFiles(collection) && mayWrite();
  /** @param {Found} found */
  const add = (found) => upload(name, found);
  const choose = () => chooseFiles({ multiple: true }, add);
  const none = state(
    "search",
    since ? "No new matches" : "No matches",
    "Items that match appear here as they are added.",
    mayAdd && button("Add files", choose, { symbol: "upload" }),
  );
  const content = html`
    <div class="home saved">
      <div class="row apart">
        <div>
          <h1>${concept.name}</h1>
          <p class="note">${marks(concept)} · saved ${date(concept.created_at)}</p>
          ${concept.note && html`<p class="note">${sentence(concept.note)}</p>`}
        </div>
        <div class="row">${conceptActions(name, concept)}</div>
      </div>
      <div class="tabs" role="group" aria-label="Which matches">
        ${button("Added since it was saved", () => setSince(concept.revision), { "aria-pressed": since > 0 })}
        ${button("All matches", () => setSince(0), { "aria-pressed": !since })}
      </div>
      ${among && html`<p class="note">Only among the items where ${among}.</p>`}
      ${warnings.map((text) => html`<p class="problem">${sentence(text)}</p>`)}
      ${h(EventCounts, { collection: name, read: countEvents, inputs: [since, revision], said: warnings })}
      ${loaded(matches, (items) => (items.length ? found(items) : none))}
      ${matches.more}
    </div>`;
  return h(
    Layout,
    { title: concept.name, heading: trail(name) },
    content,
    h(DropZones, { zones: mayAdd ? [["upload", `Add to ${name}`, add]] : [] }),
  );
}

/** @type {Opener} */
export async function openConcept({ collection: name = "", concept: conceptName = "" }, signal) {
  const [collection, concept] = await Promise.all([
    get("/collections/{collection}", { path: { collection: name }, signal }),
    get("/collections/{collection}/concepts/{concept}", {
      path: { collection: name, concept: conceptName },
      signal,
    }),
  ]);
  return h(ConceptMatches, { collection, concept });
}
