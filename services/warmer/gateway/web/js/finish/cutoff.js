// The number of matches, the slider that moves the cut-off, and the items on both sides of it.

import { WORDS } from "../items/card.js";
import { gallery } from "../items/gallery.js";
import { button, html, withValue } from "../ui/dom.js";
import { chance, count, number, percent } from "../ui/format.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Context } from "../search/workspace.js" */

export const NOTHING = "Nothing seems to match";

/**
 * @param {Schemas["Cutoff"]} cutoff
 * @param {boolean} isDefault
 */
export function matchCount({ confirmed, predicted, expected }, isDefault) {
  /**
   * @param {keyof Schemas["Ranges"]} name
   * @param {(value: number) => string} show
   */
  const ranged = (name, show) =>
    `${show(expected[name])} (${expected.range[name].map(show).join(" to ")})`;
  const size = confirmed + predicted;
  const right = `Expect ${ranged("precision", percent)} of these to be right, and to be ${ranged("recall", percent)} of all that match.`;
  const parts = `${number(confirmed)} marked right, and ${number(predicted)} that Warmer predicts.`;
  const hint = "If you see a match among the first ones out, mark it right.";
  return html`
    <div class="matches" role="status">
      <strong>${!size && isDefault ? NOTHING : count(size, "match", "matches")}</strong>
      <p class="note">${size ? parts : hint}</p>
      ${size > 0 && html`<p class="note">${right}</p>`}
      <p class="note">True matches in all: about ${ranged("matches", number)}. A range holds nine times in ten.</p>
    </div>`;
}

/**
 * @param {Schemas["Cutoff"]} cutoff
 * @param {number | null} recall The recall asked for, or null for the default cut-off.
 * @param {(recall: number | null) => void} move
 */
export function slider({ expected }, recall, move) {
  const share = recall ?? expected.recall;
  return html`
    <div class="slider">
      <label class="field">
        <span>Recall to aim for: ${percent(share)}</span>
        <input type="range" min="1" max="100" value=${Math.round(100 * share)}
          onInput=${withValue((value) => move(Number(value) / 100))} />
      </label>
      <div class="row apart">
        <small>Fewer, surer</small>
        ${recall !== null && button("Use the default", () => move(null), { look: "quiet" })}
        <small>More, less sure</small>
      </div>
      ${recall !== null && html`<small>The advice still speaks of the default.</small>`}
    </div>`;
}

/**
 * @param {Schemas["Cutoff"]} cutoff
 * @param {Context} context
 */
export function borderline({ above, below }, context) {
  /** @param {Schemas["Hit"]} item */
  const caption = (item) => {
    const label = context.session.labelOf(item);
    return label ? WORDS[label] : `${chance(item.probability ?? 0)} likely`;
  };
  /**
   * @param {string} title
   * @param {Schemas["Hit"][]} items
   * @param {string} none
   */
  const side = (title, items, none) => html`
    <div>
      <h3>${title}</h3>
      ${items.length ? gallery(title, items, caption, context) : html`<p class="note">${none}</p>`}
    </div>`;
  return html`
    <div class="sides">
      ${side("The last ones in", above, "No unmarked item is in.")}
      ${side("The first ones out", below, "No unmarked item is left out.")}
    </div>`;
}
