// The files that a collection once had, and whose marks it keeps until they come back.

import { get, post } from "../server/api.js";
import { confirmDeletion } from "../ui/dialogs.js";
import { button, html, loaded } from "../ui/dom.js";
import { usePages } from "../ui/pages.js";

/** @import { Schemas } from "../server/types.js" */

const PAGE = 30;

/** @param {{collection: string}} props */
export function MissingFiles({ collection }) {
  const path = { collection };
  const files = usePages(async (cursor, signal) => {
    const query = { missing: true, cursor, limit: PAGE };
    const page = await get("/collections/{collection}/sources", { path, query, signal });
    return [page.sources, page.next_cursor];
  }, []);
  /** @param {Schemas["Source"]} source */
  function entry({ id, former_id }) {
    const call = { path, body: { ids: [id] } };
    const erase = () =>
      confirmDeletion(`Delete ${id}?`, "Its marks will not come back if you add it again.", () =>
        post("/collections/{collection}/sources/missing/delete", call).then(files.reload),
      );
    return html`
      <li key=${id}>
        <div class="entry">
          <strong>${id}</strong>
          ${former_id && html`<small>Another file has taken its name, ${former_id}.</small>`}
        </div>
        ${button(`Delete ${id}`, erase, { look: "bare", symbol: "trash" })}
      </li>`;
  }
  if (!files.error && !files.value?.length) return null;
  return html`
    <section aria-label="Missing files">
      <h2>Missing files</h2>
      <p class="note">These are in no result. Add one again, and it comes back with its marks.</p>
      ${loaded(files, (all) => html`<ul class="entries">${all.map(entry)}</ul>`)}
      ${files.more}
    </section>`;
}
