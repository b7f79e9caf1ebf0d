// A recording's spectrogram, which follows the player. Each part's thumbnail is the spectrogram of
// its seconds, so a line crosses the thumbnail, and the next part's takes its place at the edge.

import { itemsThatPass } from "../server/lookup.js";
import { html } from "../ui/dom.js";
import { clock } from "../ui/format.js";
import { useLoad, useRef, useState, useWhileShown } from "../ui/hooks.js";

/** @import { Item } from "../server/types.js" */

const WINDOW_SECONDS = 5; // of a part that was stored without its end
const FETCHED_SECONDS = 60;
const ROUNDING_SECONDS = 0.05; // a player may seek to just before the time that it was given

/**
 * Where a part starts and ends, in seconds. A short sound is one part, without a time.
 * @param {Item} part
 * @param {HTMLMediaElement} player
 */
const spanOf = ({ time, end }, { duration }) =>
  time === null ? [0, duration || Infinity] : [time, end ?? time + WINDOW_SECONDS];

/**
 * The player's time, anew in each frame while it plays.
 * @param {HTMLMediaElement} player
 */
function useTime(player) {
  const [, redraw] = useState({});
  useWhileShown(
    (signal) => {
      let frame = 0;
      const follow = () => {
        cancelAnimationFrame(frame);
        if (signal.aborted) return;
        redraw({});
        if (!player.paused) frame = requestAnimationFrame(follow);
      };
      for (const event of ["loadedmetadata", "play", "seeking", "timeupdate"])
        player.addEventListener(event, follow, { signal });
    },
    [player],
  );
  return player.readyState ? player.currentTime : null;
}

/**
 * The parts of the item's file from a while before `now` until a while after.
 * @param {string} collection
 * @param {Item} item
 * @param {number} now
 */
function useNeighbours(collection, { parent }, now) {
  const from = (Math.floor(now / FETCHED_SECONDS) - 1) * FETCHED_SECONDS;
  const filter = { $parent: parent, $time: { $gte: from, $lt: from + 3 * FETCHED_SECONDS } };
  const { value = [], isLoading } = useLoad(
    async (signal) => {
      const parts = parent === null ? [] : await itemsThatPass(collection, filter, signal);
      return parts.sort((a, b) => (a.time ?? 0) - (b.time ?? 0));
    },
    [from],
  );
  return { parts: value, isLoading };
}

/**
 * `offset` is where in the file the player's sound starts: a preview starts at its part.
 * @param {{collection: string, item: Item, player: HTMLMediaElement, offset: number}} props
 */
export function Spectrogram({ collection, item, player, offset }) {
  const time = useTime(player);
  const now = time === null ? (item.time ?? 0) : offset + time;
  const { parts, isLoading } = useNeighbours(collection, item, now);
  /** @param {number} moment */
  const holds = (moment) => (/** @type {Item} */ part) => {
    const [start, end] = spanOf(part, player);
    return moment >= start - ROUNDING_SECONDS && moment <= end + ROUNDING_SECONDS;
  };
  // Parts overlap. The one on show stays until it has been played, and the item itself comes first.
  const latest = useRef(item);
  const part = [item, latest.current].find(holds(now)) ?? parts.findLast(holds(now));
  latest.current = part ?? latest.current;
  if (!part?.thumbnail_url)
    return html`<p class="spectrogram">${!isLoading && `No part of this file covers ${clock(now)}.`}</p>`;

  const [start, end] = spanOf(part, player);
  const share = Math.min(1, Math.max(0, (now - start) / (end - start)));
  const next = parts.findLast(holds(end + 2 * ROUNDING_SECONDS));
  /** @param {MouseEvent & {currentTarget: HTMLElement}} event */
  const seek = ({ currentTarget, offsetX }) => {
    const chosen = start + (offsetX / currentTarget.clientWidth) * (end - start);
    if (Number.isFinite(chosen)) player.currentTime = Math.max(0, chosen - offset);
  };
  return html`
    <div class="spectrogram">
      <img src=${part.thumbnail_url} alt="Spectrogram" draggable=${false} onClick=${seek} />
      ${next && html`<img src=${next.thumbnail_url} alt="" hidden />`}
      <span class="playhead" style=${{ left: `${100 * share}%` }} />
      <span class="badges">
        ${Number.isFinite(end) && html`<span>${clock(start)} to ${clock(end)}</span>`}
        ${part !== item && html`<span>Outside the part that was found</span>`}
      </span>
    </div>`;
}
