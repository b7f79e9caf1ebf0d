// The dialog that shows an audit's items one by one. It names none, since a name can give the
// answer away.

import { stage } from "../items/media.js";
import { post } from "../server/api.js";
import { send, settled } from "../server/outbox.js";
import { Frame, openModal } from "../ui/dialogs.js";
import { button, h, html, state } from "../ui/dom.js";
import { useState } from "../ui/hooks.js";
import { useKeys } from "../ui/shortcuts.js";

/** @import { Schemas } from "../server/types.js" */

/** @typedef {(id: string, label: keyof Schemas["Labels"], place: number) => void} Save */

/** @param {{dialog: HTMLDialogElement, collection: string, audit: Schemas["Audit"], save: Save}} props */
function Judging({ dialog, collection, audit: { items, size }, save }) {
  const [index, setIndex] = useState(0);
  const done = size - items.length + index;
  const item = items.at(index);
  /** @param {keyof Schemas["Labels"]} label */
  const answer = (label) => () => {
    if (!item) return;
    save(item.id, label, done + 1);
    setIndex(index + 1);
  };
  const keys = {
    y: answer("positive"),
    n: answer("negative"),
    z: () => setIndex(Math.max(0, index - 1)),
    Enter: () => !item && dialog.close(),
  };
  useKeys(dialog, keys);
  const marks = html`
    <div class="marks">
      ${button("Right", keys.y, { look: "positive", symbol: "positive", key: "Y" })}
      ${button("Wrong", keys.n, { look: "negative", symbol: "negative", key: "N" })}
    </div>`;
  const end = state("flag", "That was the last one", "You can still go back to change an answer.");
  const content = html`
    <progress max=${size} value=${done} aria-label="Items judged" />
    ${item ? stage(collection, item, { alt: "The item to judge" }) : html`<div class="screen">${end}</div>`}
    <p class="note" role="status">${Math.min(done + 1, size)} of ${size}</p>
    <div class="row controls">
      ${button("Back", keys.z, { look: "quiet", symbol: "undo", key: "Z", "aria-disabled": !index, "data-repeats": true })}
      ${item ? marks : button("See the estimate", keys.Enter, { look: "primary", key: "Enter" })}
    </div>`;
  return h(Frame, { dialog, title: "Is this a match?" }, content);
}

/**
 * Resolves when the dialog has closed and the answers are saved.
 * @param {string} collection
 * @param {Schemas["Audit"]} audit
 */
export async function judge(collection, audit) {
  /** @type {Save} An answer that is refused leaves its item open, to be asked again. */
  const save = (id, label, place) => {
    const call = { path: { audit: audit.id }, body: { [label]: [id] }, patient: true };
    send(`Your answer on item ${place} of the audit`, () => post("/audits/{audit}/labels", call));
  };
  await openModal((dialog) => h(Judging, { dialog, collection, audit, save }), {
    look: "wide audit",
  });
  await settled();
}
