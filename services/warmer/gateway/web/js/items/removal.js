// Removing items from their collection, each with the file that it is a part of.

import { markedAmong } from "../files/clashes.js";
import { fileList } from "../files/upload-tray.js";
import { uploads } from "../files/uploads.js";
import { post } from "../server/api.js";
import { inCalls } from "../server/lookup.js";
import { confirmDeletion } from "../ui/dialogs.js";
import { html } from "../ui/dom.js";
import { count } from "../ui/format.js";

/** @import { Item } from "../server/types.js" */

/**
 * Asks first. `removed` hears the ids that were deleted.
 * @param {string} collection
 * @param {Item[]} items
 * @param {(ids: string[]) => unknown} removed
 */
export async function removeItems(collection, items, removed) {
  const ids = [...new Set(items.map(({ id, parent }) => parent ?? id))];
  const wholes = new Set(items.map(({ parent }) => parent));
  const marked = await markedAmong(collection, ids);
  const entries = ids.map((id) => ({
    id,
    reason: wholes.has(id) ? "The whole file, with all its parts." : "",
  }));
  const text = html`
    <p>
      ${ids.length > 1 ? "These" : "This"} will be deleted from ${collection} for good.
      ${marked.size > 0 && " Searches will no longer learn from the marks on what you delete."}
    </p>
    ${fileList(entries)}`;
  const what =
    ids.length > 1
      ? count(ids.length, items.some(({ parent }) => parent) ? "file" : "item")
      : ids[0];
  await confirmDeletion(`Delete ${what}?`, text, async () => {
    for (const some of inCalls(ids)) {
      const call = { path: { collection }, body: { ids: some } };
      await post("/collections/{collection}/items/delete", call);
      uploads.dispatchEvent(new Event("written"));
      removed(some);
    }
  });
}
