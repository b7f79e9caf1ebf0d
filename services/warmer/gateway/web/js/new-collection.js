// The dialog that creates a collection from a preset.

import { address, go } from "./address.js";
import { post } from "./api.js";
import { form, openDialog } from "./dialogs.js";
import { field, h, submit } from "./dom.js";
import { validName } from "./names.js";
import { upload } from "./uploads.js";

const PRESETS = [
  ["classic", "Pictures and video, by look", "Compares colour and texture. Ready at once."],
  [
    "photos",
    "Pictures and video, by meaning",
    "Knows what a picture shows, and searches by text. The server needs the models extra, and first downloads 0.8 GB.",
  ],
  ["sounds", "Sound", "Compares timbre and rhythm. Ready at once."],
];

/** `dropped` holds files to add to it. */
export function createCollection(dropped) {
  const name = h("input", { required: true, maxlength: 64, autocomplete: "off" });
  const presets = h(
    "fieldset",
    h("legend", "What will it hold?"),
    PRESETS.map(([value, title, text], index) =>
      h(
        "label.choice",
        h("input", { type: "radio", name: "preset", value, checked: !index }),
        h("strong", title),
        h("small", text),
      ),
    ),
  );
  const create = async () => {
    const collection = validName(name.value);
    await post("/collections", {
      name: collection,
      preset: presets.querySelector(":checked").value,
    });
    go(address({ collection }));
    if (dropped) upload(collection, dropped);
  };
  const slow = h(
    "p.note.while-busy",
    "A model that the server lacks can take minutes to download.",
  );
  openDialog(
    "New collection",
    form(create, field("Name", name), presets, slow, h("div.row.end", submit("Create"))),
  );
}
