// The dialog that creates a collection from a preset.

import { address, go } from "./address.js";
import { upload } from "./files/uploads.js";
import { post } from "./server/api.js";
import { form, openDialog } from "./ui/dialogs.js";
import { field, html, submit } from "./ui/dom.js";

/** @import { Schemas } from "./server/types.js" */
/** @import { Values } from "./ui/dialogs.js" */
/** @import { Found } from "./files/files.js" */

/** @type {[preset: Schemas["NewCollection"]["preset"], title: string, text: string][]} */
const PRESETS = [
  ["classic", "Pictures and video, by look", "Compares colour and texture. Ready at once."],
  [
    "photos",
    "Pictures and video, by meaning",
    "Knows what a picture shows, and searches by text. The server needs the models extra, and first downloads 1.5 GB.",
  ],
  ["sounds", "Sound, by timbre", "Compares timbre and rhythm. Ready at once."],
  [
    "audio",
    "Sound, by meaning",
    "Knows what makes a sound, and searches by text. The server needs the models extra, and first downloads 0.6 GB.",
  ],
  [
    "media",
    "Pictures, sound, and video with its sound",
    "Searches what is seen and what is heard, also by text. The server needs the models extra, and first downloads 2.1 GB.",
  ],
];

/**
 * `dropped` holds files to add to it.
 * @param {Found} [dropped]
 */
export function createCollection(dropped) {
  /** @param {Values} value */
  const create = async (value) => {
    const collection = value("name").trim();
    const [preset] = PRESETS[Number(value("preset"))];
    const regions = preset === "photos" && Boolean(value("regions"));
    await post("/collections", { body: { name: collection, preset, regions } });
    go(address({ collection }));
    if (dropped) upload(collection, dropped);
  };
  const presets = PRESETS.map(
    ([preset, title, text], index) => html`
      <label class="choice">
        <input type="radio" name="preset" value=${index} data-preset=${preset} defaultChecked=${!index} />
        <strong>${title}</strong><small>${text}</small>
      </label>`,
  );
  openDialog("New collection", () =>
    form(
      create,
      field(
        "Name",
        html`<input name="name" required pattern=".*\\S.*" maxlength="64" autocomplete="off" />`,
      ),
      html`
        <fieldset><legend>What will it hold?</legend>${presets}</fieldset>
        <label class="choice regions">
          <input type="checkbox" name="regions" />
          <strong>Also find small things in pictures</strong>
          <small>Indexes each picture by its regions too, which takes 50 times the room.</small>
        </label>
        <p class="note while-busy">A model that the server lacks can take minutes to download.</p>
        <div class="row end">${submit("Create")}</div>`,
    ),
  );
}
