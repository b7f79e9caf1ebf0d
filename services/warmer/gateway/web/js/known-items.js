// The items that this view has met, for naming examples and for suggesting filters.

import { get, path } from "./api.js";
import { h } from "./dom.js";
import { nameOf, thumbnail } from "./media.js";

export class KnownItems extends Map {
  constructor(collection) {
    super();
    this.route = path`/collections/${collection}/items`;
  }

  note(items) {
    for (const { score, because, duplicates, ...item } of items) this.set(item.id, item);
  }

  /** A small picture of the item with this id, which is fetched if need be. */
  miniature(id) {
    const box = h("span.miniature", { role: "img", title: id, "aria-label": id });
    const show = (item) => {
      this.note([item]);
      box.title = nameOf(item);
      box.append(thumbnail(item));
    };
    if (this.has(id)) show(this.get(id));
    else get(this.route, { id }).then(show, () => box.remove());
    return box;
  }

  /** The values met for each metadata field, by dotted path. */
  fields() {
    const fields = new Map();
    const visit = (name, value) => {
      if (Array.isArray(value)) value.forEach((each) => visit(name, each));
      else if (value && typeof value === "object") {
        for (const [key, inner] of Object.entries(value))
          visit(name ? `${name}.${key}` : key, inner);
      } else fields.set(name, (fields.get(name) ?? new Set()).add(value));
    };
    for (const item of this.values()) visit("", item.metadata);
    return fields;
  }
}
