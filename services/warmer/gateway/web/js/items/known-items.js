// The items that this view has met, so that an id can be shown as a picture.

import { itemsWithIds } from "../server/lookup.js";
import { html } from "../ui/dom.js";
import { useLoad } from "../ui/hooks.js";
import { nameOf, thumbnail } from "./media.js";

/** @import { Item, ShownItem } from "../server/types.js" */

/** @extends {Map<string, Item>} */
export class KnownItems extends Map {
  /** @param {string} collection */
  constructor(collection) {
    super();
    this.collection = collection;
  }

  /** @param {ShownItem[]} items */
  note(items) {
    for (const { score, probability, because, duplicates, matched, rank, ...item } of items)
      this.set(item.id, item);
  }

  /** @param {string[]} ids */
  among(ids) {
    return ids.flatMap((id) => this.get(id) ?? []);
  }
}

/**
 * The items with these ids. Those that have not been met are fetched, and are missing until then.
 * @param {KnownItems} known
 * @param {string[]} ids
 */
export function useItems(known, ids) {
  const missing = ids.filter((id) => !known.has(id));
  useLoad(
    async (signal) => known.note(await itemsWithIds(known.collection, missing, signal)),
    [JSON.stringify(missing)],
  );
  return known.among(ids);
}

/** @param {{known: KnownItems, ids: string[]}} props */
export const Miniatures = ({ known, ids }) =>
  useItems(known, ids).map(
    (item) => html`
      <span key=${item.id} class="miniature" role="img" title=${nameOf(item)} aria-label=${item.id}>
        ${thumbnail(known.collection, item)}
      </span>`,
  );
