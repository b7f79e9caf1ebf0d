// Finding items by their ids or their file, many at a time.

import { get } from "./api.js";

/** @import { Item } from "./types.js" */

const URL_CHARACTERS = 3000; // twice this passes the limits of common proxies
const PAGE = 1000;

/**
 * Lists of ids that are short enough for a URL.
 * @param {string[]} ids
 */
function chunks(ids) {
  /** @type {string[][]} */
  const found = [];
  let length = Infinity;
  for (const id of ids) {
    const own = encodeURIComponent(`${JSON.stringify(id)},`).length;
    length += own;
    if (length > URL_CHARACTERS) {
      found.push([]);
      length = own;
    }
    found.at(-1)?.push(id);
  }
  return found;
}

/**
 * The first `PAGE` of them.
 * @param {string} collection
 * @param {object} filter
 * @param {AbortSignal} [signal]
 */
export async function itemsThatPass(collection, filter, signal) {
  const page = await get("/collections/{collection}/items", {
    path: { collection },
    query: { filter: JSON.stringify(filter), limit: PAGE },
    signal,
  });
  return "items" in page ? page.items : [];
}

/**
 * Those of the items that exist.
 * @param {string} collection
 * @param {string[]} ids
 * @param {AbortSignal} [signal]
 * @returns {Promise<Item[]>}
 */
export async function itemsWithIds(collection, ids, signal) {
  const items = [];
  for (const some of chunks(ids))
    items.push(...(await itemsThatPass(collection, { $id: { $in: some } }, signal)));
  return items;
}

/**
 * Those of the ids that an item has, or a file with parts.
 * @param {string} collection
 * @param {string[]} ids
 */
export async function idsInUse(collection, ids) {
  /** @type {Set<string>} */
  const used = new Set();
  for (let open of chunks(ids)) {
    while (open.length) {
      const filter = { $or: [{ $id: { $in: open } }, { $parent: { $in: open } }] };
      const items = await itemsThatPass(collection, filter);
      const met = new Set(items.flatMap(({ id, parent }) => [id, parent ?? id].map(canonical)));
      for (const id of open) if (met.has(canonical(id))) used.add(id);
      // The parts of one long file can fill a page.
      open = items.length < PAGE ? [] : open.filter((id) => !used.has(id));
    }
  }
  return used;
}

/**
 * Filters do not tell Unicode forms apart.
 * @param {string} id
 */
const canonical = (id) => id.normalize();
