// The server's links to files end after an hour or two, or with their key. These get new ones.

import { UNREACHABLE } from "../server/api.js";
import { holdersOf } from "../server/lookup.js";
import { sentence } from "../ui/format.js";
import { useStore } from "../ui/hooks.js";
import { Store } from "../ui/store.js";

/** @import { Item } from "../server/types.js" */

/** @type {WeakMap<Item, Item>} */
const renewed = new WeakMap();
const renewals = new Store();

/**
 * Whether the server has the item's file. A user's own vectors may come with any address.
 * @param {Item} item
 */
export const hasOwnLinks = ({ media_url }) => Boolean(media_url?.startsWith("/v1/"));

/**
 * The item with its latest links.
 * @param {Item} item
 */
export function useLinks(item) {
  useStore(renewals, () => renewed.get(item));
  return renewed.get(item) ?? item;
}

/**
 * For when a link has failed. If that has another cause, the links stay as they are.
 * @param {string} collection
 * @param {Item} item
 */
export async function renewLinks(collection, item) {
  if (!hasOwnLinks(item)) return;
  const now = (await holdersOf(collection, [item.id]).catch(() => null))?.get(item.id);
  if (!now) return;
  const { thumbnail_url, media_url, preview_url } = now;
  renewed.set(item, { ...item, thumbnail_url, media_url, preview_url });
  renewals.notify();
}

/**
 * Why the item's file cannot be shown. A player or a picture reports no more than that it failed.
 * @param {Item} item
 * @param {AbortSignal} signal
 */
export async function whyUnshown(item, signal) {
  if (!hasOwnLinks(item)) return "The file cannot be loaded from its address.";
  const request = { headers: { Range: "bytes=0-0" }, signal };
  const reply = await fetch(item.media_url ?? "", request).catch(() => null);
  if (!reply) return UNREACHABLE;
  return reply.ok ? "This browser cannot open the file." : sentence((await reply.json()).detail);
}
