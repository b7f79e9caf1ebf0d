// The share of all matches that the user needs, and how near the search is to it.

import { field, html, select } from "../ui/dom.js";
import { chance, count, percent } from "../ui/format.js";
import { useChoice } from "../ui/hooks.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Session } from "../search/session.js" */

const USUAL = [0.7, 0.8, 0.9, 0.95];

/** @param {Schemas["Target"]} target */
function standing(target) {
  const { met, out_of_reach, labels_needed, explored } = target;
  const cost = `about ${count(labels_needed, "more mark")}`;
  const pending = out_of_reach
    ? `It looks out of reach: it would take ${cost}.`
    : `Not met yet. It may take ${cost}.`;
  return html`
    <p>${met ? "The target is met." : pending}</p>
    <p class="note">The chance that the default result has this recall: ${chance(target.chance)}.</p>
    <label class="stability">
      Search for other kinds of match<strong>${percent(explored)}</strong><progress value=${explored} />
    </label>`;
}

/** @param {{session: Session, target?: Schemas["Target"] | null}} props */
export function Target({ session, target }) {
  const current = session.stored.target_recall;
  const shares = [...new Set([...USUAL, ...(current ? [current] : [])])].sort();
  /** @type {Record<string, string>} */
  const options = {
    "": "None",
    ...Object.fromEntries(shares.map((each) => [each, percent(each)])),
  };
  const [chosen, choose] = useChoice(String(current ?? ""), (choice) =>
    session.configure({ target_recall: Number(choice) || null }),
  );
  const disabled = !session.stored.can_manage;
  return html`
    <section>
      <h2>Find them all</h2>
      <p class="note">
        With a target, Teach it also looks for kinds of match that you have not met, and the advice waits for it.
      </p>
      ${field("Recall target", select(options, chosen, choose, { disabled }), disabled && "Only the maker of this search can change it.")}
      ${current && target && standing(target)}
    </section>`;
}
