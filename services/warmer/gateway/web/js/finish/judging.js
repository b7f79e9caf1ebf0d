// The dialog that shows an audit's items one by one. It names none, since a name can give the
// answer away.

import { stage } from "../items/media.js";
import { post } from "../server/api.js";
import { Frame, openModal } from "../ui/dialogs.js";
import { button, h, html, once } from "../ui/dom.js";
import { useState } from "../ui/hooks.js";
import { report } from "../ui/notices.js";
import { useKeys } from "../ui/shortcuts.js";

/** @import { Schemas } from "../server/types.js" */

/** @typedef {(id: string, label: keyof Schemas["Labels"]) => void} Save */

/** @param {{dialog: HTMLDialogElement, collection: string, audit: Schemas["Audit"], save: Save}} props */
function Judging({ dialog, collection, audit: { items, size }, save }) {
  const [index, setIndex] = useState(0);
  const done = size - items.length + index;
  /** @param {keyof Schemas["Labels"]} label */
  const answer = (label) => () => {
    if (!dialog.open) return;
    save(items[index].id, label);
    if (items[index + 1]) setIndex(index + 1);
    else dialog.close();
  };
  const keys = {
    y: answer("positive"),
    n: answer("negative"),
    z: () => setIndex(Math.max(0, index - 1)),
  };
  useKeys(dialog, keys);
  const content = html`
    <progress max=${size} value=${done} aria-label="Items judged" />
    ${stage(collection, items[index], { alt: "The item to judge" })}
    <p class="note" role="status">${done + 1} of ${size}</p>
    <div class="row controls">
      ${button("Back", keys.z, { look: "quiet", symbol: "undo", key: "Z", "aria-disabled": !index })}
      <div class="marks">
        ${button("Right", once(keys.y), { look: "positive", symbol: "positive", key: "Y" })}
        ${button("Wrong", once(keys.n), { look: "negative", symbol: "negative", key: "N" })}
      </div>
    </div>`;
  return h(Frame, { dialog, title: "Is this a match?" }, content);
}

/**
 * Resolves when the dialog has closed and the answers are saved.
 * @param {string} collection
 * @param {Schemas["Audit"]} audit
 */
export async function judge(collection, audit) {
  /** @type {Promise<unknown>} */
  let saving = Promise.resolve();
  /** @type {Save} */
  const save = (id, label) => {
    // An answer that fails to arrive leaves its item open, to be asked again.
    saving = saving
      .then(() =>
        post("/audits/{audit}/labels", { path: { audit: audit.id }, body: { [label]: [id] } }),
      )
      .catch(report);
  };
  await openModal((dialog) => h(Judging, { dialog, collection, audit, save }), {
    look: "wide audit",
  });
  await saving;
}
