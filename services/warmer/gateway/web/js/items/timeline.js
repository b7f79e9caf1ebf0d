// Beneath a recording or a video: how likely each of its parts is to match, and a way to go there.

import { get } from "../server/api.js";
import { itemsWithIds } from "../server/lookup.js";
import { button, html, withValue } from "../ui/dom.js";
import { chance, clock } from "../ui/format.js";
import { useLoad, useRef, useState } from "../ui/hooks.js";

/** @import { Item, Schemas } from "../server/types.js" */
/** @import { Session } from "../search/session.js" */

/** @typedef {Schemas["TimelinePart"]} Part */

const LEAST_HEIGHT = 0.06;
const PAUSE_MS = 400;
const FINGER_PIXELS = 24;

/**
 * The place of the likeliest part within `reach` places of `index`; of equals, the nearest.
 * @param {Part[]} parts
 * @param {number} index
 * @param {number} reach
 */
function likeliestNear(parts, index, reach) {
  let best = index;
  for (let step = 1; step <= reach; step++)
    for (const place of [index - step, index + step])
      if (parts[place]?.probability > parts[best].probability) best = place;
  return best;
}

/**
 * One bar for each part, as a path. A hairline keeps a bar visible among thousands.
 * @param {Part[]} parts
 * @param {string} kind
 * @param {(part: Part) => number} heightOf Between 0, for no bar, and 1.
 */
function bars(parts, kind, heightOf) {
  const steps = parts.map((part, index) =>
    heightOf(part) ? `M${index} 1v${-heightOf(part)}h1V1z` : "",
  );
  return html`<path class=${kind} d=${steps.join("")} />`;
}

/** @param {{session: Session, item: Item, file: string, go: (part: Item) => void}} props */
export function Timeline({ session, item, file, go }) {
  const { value, error } = useLoad(
    (signal) =>
      get("/sessions/{session}/timeline", { path: session.path, query: { parent: file }, signal }),
    [session.stored.version],
    PAUSE_MS,
  );
  const [aimed, setAimed] = useState(/** @type {number | null} */ (null));
  const latest = useRef(0);
  /** How many bars to each side the finger on the timeline covers. */
  const reach = useRef(0);
  if (error) return html`<p class="timeline note">The timeline could not be loaded.</p>`;
  if (!value) return html`<div class="timeline" />`;
  const { parts } = value;
  if (parts.length < 2) return null;
  const index =
    aimed ??
    Math.max(
      0,
      parts.findLastIndex(({ time }) => time <= (item.time ?? 0)),
    );
  const text = `${clock(parts[index].time)}, ${chance(parts[index].probability)} likely`;
  /** @param {PointerEvent & {currentTarget: HTMLElement}} event */
  const touch = ({ pointerType, currentTarget }) => {
    const bars = (parts.length * FINGER_PIXELS) / 2 / currentTarget.clientWidth;
    reach.current = pointerType === "touch" ? Math.floor(bars) : 0;
  };
  /** @param {number} place */
  const choose = async (place) => {
    const turn = ++latest.current;
    reach.current = 0;
    setAimed(place);
    const [part] = await itemsWithIds(session.collection, [parts[place].id]);
    if (turn !== latest.current) return;
    setAimed(null);
    if (part) go(part);
  };
  /** @param {"positive" | "negative"} label */
  const marked = (label) =>
    bars(parts, label, ({ id }) => Number(session.labels.get(id) === label));
  /**
   * @param {string} label
   * @param {"previous" | "next"} symbol
   * @param {number} to
   */
  const step = (label, symbol, to) =>
    button(label, () => parts[to] && choose(to), {
      look: "bare",
      symbol,
      "aria-disabled": !parts[to],
      "data-repeats": true,
    });
  const last = parts[parts.length - 1];
  return html`
    <div class="timeline">
      <svg viewBox="0 0 ${parts.length} 1" preserveAspectRatio="none" aria-hidden="true">
        ${bars(parts, "likely", ({ id, probability }) => (session.labels.has(id) ? 0 : Math.max(LEAST_HEIGHT, probability)))}
        ${marked("positive")}${marked("negative")}
        <rect class="here" x=${index} width="1" height="1" />
      </svg>
      <input type="range" max=${parts.length - 1} value=${index} aria-label="Timeline" aria-valuetext=${text}
        style=${{ "--parts": String(parts.length) }}
        onInput=${withValue((chosen) => setAimed(Number(chosen)))} onPointerDown=${touch}
        onChange=${withValue((chosen) => choose(likeliestNear(parts, Number(chosen), reach.current)))} />
      <div class="row apart">
        <small>${clock(parts[0].time)}</small>
        <div class="row">
          ${step("Earlier part", "previous", index - 1)}<small>${text}</small>${step("Later part", "next", index + 1)}
        </div>
        <small>${clock(last.end ?? last.time)}</small>
      </div>
    </div>`;
}
