// Saving a search as a concept, and the concepts that the collection already has.

import { get, getFile, path, post, remove } from "./api.js";
import { confirmDeletion, form } from "./dialogs.js";
import { button, field, fill, h, submit } from "./dom.js";
import { download } from "./download.js";
import { validName } from "./names.js";
import { announce } from "./notices.js";

export function conceptSection(session) {
  const route = path`/collections/${session.collection}/concepts`;
  const name = h("input", { required: true, maxlength: 64, autocomplete: "off" });
  const list = h("ul.concepts");

  function entry({ name, positives, negatives }) {
    const own = route + path`/${name}`;
    const saveModel = async () =>
      download(URL.createObjectURL(await getFile(`${own}/onnx`)), `${name}.onnx`);
    const erase = () =>
      confirmDeletion(
        `Delete ${name}?`,
        "Programs that use this concept will no longer find it.",
        () => remove(own).then(load),
      );
    return h(
      "li.row",
      h("span", h("strong", name), h("small", `${positives} right, ${negatives} wrong`)),
      button("ONNX", saveModel, {
        look: "quiet",
        symbol: "download",
        "aria-label": `Download ${name} as ONNX`,
      }),
      button(`Delete ${name}`, erase, { look: "bare", symbol: "trash" }),
    );
  }

  async function load() {
    fill(list, (await get(route)).concepts.map(entry));
  }

  async function save() {
    await post(route, { name: validName(name.value), session: session.id });
    announce(`Saved ${name.value}.`);
    name.value = "";
    await load();
  }

  load();
  return h(
    "section",
    h("h3", "Save as a concept"),
    h("p.note", "Keep what you taught under a name, to score new files with it later."),
    form(save, h("div.row.fields", field("Concept name", name), submit("Save", "plain"))),
    list,
  );
}
