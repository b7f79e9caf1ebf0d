// Finding items by their ids or their file, many at a time.

import { get, post, statusOf } from "./api.js";

/** @import { Item } from "./types.js" */

const URL_CHARACTERS = 3000; // twice this passes the limits of common proxies
const PAGE = 1000;
const IDS_PER_CALL = 5000;

/**
 * Lists of ids that are short enough for a request's body.
 * @param {string[]} ids
 */
export const inCalls = (ids) =>
  Array.from({ length: Math.ceil(ids.length / IDS_PER_CALL) }, (_, index) =>
    ids.slice(index * IDS_PER_CALL, (index + 1) * IDS_PER_CALL),
  );

/**
 * Lists of ids that are short enough for a URL.
 * @param {string[]} ids
 */
export function chunks(ids) {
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
 * Those of the ids whose items have gone, if that may be why the server has refused to label them.
 * @param {string} collection
 * @param {string[]} ids
 * @param {unknown} refusal
 */
export async function goneAmong(collection, ids, refusal) {
  if (statusOf(refusal) !== 422) return [];
  const call = { path: { collection }, body: { ids }, patient: true };
  return (await post("/collections/{collection}/items/lookup", call)).unknown;
}

/**
 * For each of the ids that is in use, its item or else a part of its file.
 * @param {string} collection
 * @param {string[]} ids
 */
export async function holdersOf(collection, ids) {
  /** @type {Map<string, Item>} */
  const used = new Map();
  for (let open of chunks(ids)) {
    while (open.length) {
      const filter = { $or: [{ $id: { $in: open } }, { $parent: { $in: open } }] };
      const items = await itemsThatPass(collection, filter);
      const met = new Map(items.map((item) => [canonical(item.parent ?? item.id), item]));
      for (const item of items) met.set(canonical(item.id), item);
      for (const id of open) {
        const item = met.get(canonical(id));
        if (item) used.set(id, item);
      }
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
