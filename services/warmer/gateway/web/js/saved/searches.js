// Earlier searches of a collection: to take up again, to name, or to delete.

import { address } from "../address.js";
import { thumbnail } from "../items/media.js";
import { get, patch, remove } from "../server/api.js";
import { confirmDeletion, form, openDialog } from "../ui/dialogs.js";
import { button, check, field, html, loaded, submit, withValue } from "../ui/dom.js";
import { date, marks } from "../ui/format.js";
import { useLoad, useState } from "../ui/hooks.js";
import { usePages } from "../ui/pages.js";

/** @import { Schemas } from "../server/types.js" */

const RECENT = 5;
const PAGE = 30;
const PAUSE_MS = 200;

/** @param {Schemas["SessionSummary"]} summary */
const titleOf = (summary) => summary.name ?? summary.text ?? marks(summary);

/**
 * @param {string} collection
 * @param {Schemas["SessionSummary"]} summary
 * @param {string} note
 */
const entry = (collection, summary, note) => html`
  <a class="entry pictured" href=${address({ collection, session: summary.id })}>
    <span class="miniature" aria-hidden="true">${summary.cover && thumbnail(collection, summary.cover)}</span>
    <strong>${titleOf(summary)}</strong>
    <small>${note}</small>
  </a>`;

/**
 * @param {string | null} current
 * @param {(name: string | null) => Promise<unknown>} save
 */
export function askForName(current, save) {
  const box = html`<input name="name" maxlength="1024" autocomplete="off" defaultValue=${current ?? ""} />`;
  openDialog("Name this search", (close) =>
    form(
      (value) => save(value("name").trim() || null).then(close),
      field("Name", box, "A search with a name is kept until you delete it."),
      html`<div class="row end">${submit("Save")}</div>`,
    ),
  );
}

/** @param {{collection: string}} props */
export function RecentSearches({ collection }) {
  const { value } = useLoad(
    (signal) =>
      get("/collections/{collection}/sessions", {
        path: { collection },
        query: { limit: RECENT, order: "used_at" },
        signal,
      }),
    [],
  );
  if (!value?.sessions.length) return null; // the page works without this list
  return html`
    <section class="recent">
      <h3>Recent searches</h3>
      ${value.sessions.map((each) => entry(collection, each, date(each.used_at)))}
      <a href=${address({ collection, tab: "saved" })}>All searches</a>
    </section>`;
}

/** @param {{collection: string}} props */
export function Searches({ collection }) {
  const [words, setWords] = useState("");
  const [onlyNamed, setOnlyNamed] = useState(false);
  const search = words.trim() || (onlyNamed ? "" : null);
  const searches = usePages(
    async (cursor, signal) => {
      const { sessions, next_cursor } = await get("/collections/{collection}/sessions", {
        path: { collection },
        query: { search, cursor, limit: PAGE, order: "used_at" },
        signal,
      });
      return [sessions, next_cursor];
    },
    [search],
    PAUSE_MS,
  );
  /** @param {Schemas["SessionSummary"]} summary */
  function row(summary) {
    const [path, title] = [{ session: summary.id }, titleOf(summary)];
    const rename = () =>
      askForName(summary.name, (name) =>
        patch("/sessions/{session}", { path, body: { name } }).then(searches.reload),
      );
    const erase = () =>
      confirmDeletion(
        `Delete ${title}?`,
        "Its marks and audits will be deleted for good. The items stay.",
        () => remove("/sessions/{session}", { path }).then(searches.reload),
      );
    const notes = [
      title !== marks(summary) && marks(summary),
      summary.shared && "shared",
      date(summary.used_at),
    ];
    return html`
      <li key=${summary.id}>
        ${entry(collection, summary, notes.filter(Boolean).join(" · "))}
        ${summary.can_manage && button(`Rename ${title}`, rename, { look: "bare", symbol: "edit" })}
        ${summary.can_manage && button(`Delete ${title}`, erase, { look: "bare", symbol: "trash" })}
      </li>`;
  }
  const none =
    search === null
      ? "None yet. A search is kept from its first mark."
      : "No search has such a name.";
  /** @param {Schemas["SessionSummary"][]} all */
  const list = (all) =>
    all.length ? html`<ul class="entries">${all.map(row)}</ul>` : html`<p class="note">${none}</p>`;
  return html`
    <section aria-label="Searches">
      <div class="row apart">
        <h2>Searches</h2>
        <div class="row">
          ${check("Only named", onlyNamed, setOnlyNamed)}
          <input type="search" aria-label="Find a search by name" placeholder="Find by name"
            value=${words} onInput=${withValue(setWords)} />
        </div>
      </div>
      ${loaded(searches, list)}
      ${searches.more}
    </section>`;
}
