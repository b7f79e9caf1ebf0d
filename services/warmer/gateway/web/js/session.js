// A search as the page knows it. A mark shows at once, and is saved in order behind the scenes.
// The server gets a session only when there is something to keep; until then `id` is null.

import { get, patch, path, post } from "./api.js";

const LABELS = ["positive", "negative", "skip"];
const BLANK = {
  id: null,
  version: 0,
  seed: 0,
  query: null,
  filter: null,
  group_by: null,
  collapse: false,
  can_undo: false,
  positive: [],
  negative: [],
  skip: [],
  ignored: [],
};

const randomSeed = () => Math.floor(Math.random() * 2 ** 31);

function apply(labels, { ids, label }) {
  for (const id of ids) {
    labels.delete(id); // keeps the newest last
    if (label) labels.set(id, label);
  }
}

/** The ids whose label is not the same in both maps. */
export const differences = (a, b) =>
  [...new Set([...a.keys(), ...b.keys()])].filter((id) => a.get(id) !== b.get(id));

/** Fires `created`, `change` when what it shows has changed, and `saved` once the server agrees. */
export class Session extends EventTarget {
  #saved;
  #unsaved = [];
  #queue = Promise.resolve();

  constructor(collection, stored) {
    super();
    this.collection = collection;
    this.#adopt(stored ?? { ...BLANK });
  }

  get id() {
    return this.stored.id;
  }

  get route() {
    return path`/sessions/${this.id}`;
  }

  get settings() {
    const { filter, group_by, collapse, seed } = this.stored;
    return { filter, group_by, collapse, seed };
  }

  get isSaving() {
    return this.#unsaved.length > 0;
  }

  get canUndo() {
    return this.stored.can_undo || this.isSaving;
  }

  get knowsAMatch() {
    return Boolean(this.stored.query || this.ids("positive").length);
  }

  /** Newest first. */
  ids(label) {
    return [...this.labels.keys()].filter((id) => this.labels.get(id) === label).reverse();
  }

  /** Resolves when every change so far has been saved, or has failed. */
  settled() {
    return this.#queue;
  }

  /** A null label clears. If saving fails, the marks are taken back. */
  async mark(ids, label) {
    const round = { ids: ids.filter((id) => (this.labels.get(id) ?? null) !== label), label };
    if (!round.ids.length) return;
    this.#unsaved.push(round);
    this.#changed();
    await this.#inTurn(async () => {
      try {
        await this.#create();
        const body = { [label ?? "clear"]: round.ids, limit: 1 };
        const { version } = await post(`${this.route}/labels`, body);
        apply(this.#saved, round);
        Object.assign(this.stored, { version, can_undo: true });
      } catch (error) {
        error.message = `Your mark was not saved. ${error.message}`;
        throw error;
      } finally {
        this.#unsaved.shift();
        this.#changed();
      }
    });
  }

  /** Gives the ids whose labels it changed. */
  undo() {
    return this.#inTurn(async () => {
      if (!this.stored.can_undo) return [];
      const before = this.#saved;
      await post(`${this.route}/undo`, { limit: 1 });
      this.#adopt(await get(this.route));
      return differences(before, this.#saved);
    });
  }

  configure(settings) {
    return this.#inTurn(async () => {
      await this.#create();
      this.#adopt(await patch(this.route, settings));
    });
  }

  async reshuffle() {
    if (this.id) await this.configure({ seed: randomSeed() });
    else this.stored.seed = randomSeed();
  }

  keep() {
    return this.id ? this.settled() : this.#inTurn(() => this.#create());
  }

  /** A function from a cursor to a page. It stays with the route that its cursors belong to. */
  pager(options, signal) {
    const [search, settings] = [path`/collections/${this.collection}/search`, this.settings];
    return this.id
      ? (cursor) => get(`${this.route}/ranking`, { ...options, cursor }, signal)
      : (cursor) => post(search, { ...settings, ...options, cursor }, signal);
  }

  /** Another session on this collection, with the same filter and grouping. */
  startAnother(start, file) {
    const route = path`/collections/${this.collection}/sessions`;
    if (!file) return post(route, { ...this.settings, ...start });
    const body = new FormData();
    body.set("file", file, "file");
    body.set("body", JSON.stringify(this.settings));
    return post(`${route}/upload`, body);
  }

  async #create() {
    if (this.id) return;
    this.#adopt(await this.startAnother());
    this.dispatchEvent(new Event("created"));
  }

  #inTurn(change) {
    const done = this.#queue.then(change);
    const turn = done
      .catch(() => {})
      .then(() => {
        if (this.#queue === turn) this.dispatchEvent(new Event("saved"));
      });
    this.#queue = turn;
    return done;
  }

  #adopt(stored) {
    this.stored = stored;
    this.#saved = new Map(LABELS.flatMap((label) => stored[label].map((id) => [id, label])));
    for (const id of stored.ignored) this.#saved.delete(id);
    this.#changed();
  }

  #changed() {
    this.labels = new Map(this.#saved);
    for (const round of this.#unsaved) apply(this.labels, round);
    this.dispatchEvent(new Event("change"));
  }
}
