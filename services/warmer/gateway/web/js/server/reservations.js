// A shared search or project reserves its batches, so that two people are not asked the same.

import { chunks } from "./lookup.js";

export const RESERVE_SECONDS = 600;

/**
 * Gives items back when the user leaves the view, or closes or reloads the page. They go by their
 * ids, since others may be working with the same key. If this fails, they run out by themselves.
 * @param {() => string[]} held
 * @param {(call: {query: {id: string[]}, keepalive: boolean}) => Promise<unknown>} release
 * @param {AbortSignal} signal
 */
export function releaseOnLeaving(held, release, signal) {
  const leave = () => {
    for (const id of chunks(held())) release({ query: { id }, keepalive: true }).catch(() => {});
  };
  addEventListener("pagehide", leave, { signal });
  signal.addEventListener("abort", leave);
}
