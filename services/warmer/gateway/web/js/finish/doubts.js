// The marks that are most likely to be slips, and those on which colleagues differ.

import { WORDS } from "../items/card.js";
import { gallery } from "../items/gallery.js";
import { nameOf } from "../items/media.js";
import { get } from "../server/api.js";
import { button, html, loaded } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { useLoad } from "../ui/hooks.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Context } from "../search/workspace.js" */

const SHOWN = 12;
const WORTH_A_LOOK = 0.2;
const PAUSE_MS = 250;

/** @param {Schemas["Doubt"]} item */
function caption({ label, doubt, opinions }) {
  if (new Set(opinions.map((each) => each.label)).size > 1)
    return opinions.map((each) => `${each.author ?? "Someone"}: ${WORDS[each.label]}`).join(", ");
  return `Marked ${WORDS[label].toLowerCase()}, ${percent(doubt)} doubt`;
}

/** @param {{context: Context, undo: Child}} props */
export function Doubts({ context, undo }) {
  const { session } = context;
  const doubts = useLoad(
    (signal) =>
      get("/sessions/{session}/doubts", { path: session.path, query: { limit: SHOWN }, signal }),
    [session.stored.version],
    PAUSE_MS,
  );
  /** @param {Schemas["Doubts"]} reply */
  const draw = ({ results }) => {
    const items = results.filter(({ doubt }) => doubt >= WORTH_A_LOOK);
    if (!items.length) return html`<p class="note">None of your marks looks like a slip.</p>`;
    const { can_manage } = session.stored;
    /** @param {Schemas["Doubt"]} item */
    const entry = (item) => {
      const keep = () => session.confirm(item, item.label);
      const label = `Keep ${WORDS[item.label].toLowerCase()}`;
      return [
        caption(item),
        can_manage && button(label, keep, { "aria-label": `${label}: ${nameOf(item)}` }),
      ];
    };
    const effect = can_manage
      ? "A mark that you give or keep here settles it."
      : "The maker of this search can settle them.";
    return html`
      <p class="note">These do not fit the other marks. Open one to mark it again. ${effect}</p>
      ${gallery("Doubtful marks", items, entry, { ...context, confirms: true })}`;
  };
  return html`
    <section class="whole">
      <div class="row apart"><h2>Marks to look at again</h2>${undo}</div>
      ${loaded(doubts, draw)}
    </section>`;
}
