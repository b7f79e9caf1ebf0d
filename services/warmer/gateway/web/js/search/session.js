// A search as the page knows it. A mark shows at once, and is saved in order behind the scenes.
// The server gets a session only when there is something to keep; until then `id` is null.

import { get, patch, post, statusOf } from "../server/api.js";
import { Store } from "../ui/store.js";

/** @import { Collection, Item, Label, Schemas, ShownItem } from "../server/types.js" */

/** @typedef {"filter" | "group_by" | "collapse" | "seed"} Setting */
/** @typedef {Pick<Schemas["SessionSettings"], Setting>} Settings */
/** @typedef {"name" | "shared" | "target_recall" | "query" | "concept"} Trait */
/** @typedef {Setting | Trait | Label | "version" | "ignored" | "authors"} StoredField */
/** @typedef {Pick<Schemas["Session"], StoredField> & {id: Schemas["Session"]["id"] | null}} Stored */
/** @typedef {Pick<Schemas["NewSession"], "query" | "positive">} Start */
/** @typedef {Map<string, Label | null>} Round New labels by id. Null clears. */

/** @type {Label[]} */
export const LABELS = ["positive", "negative", "skip"];
/** @type {Stored} */
const BLANK = {
  id: null,
  version: 0,
  seed: 0,
  name: null,
  shared: false,
  target_recall: null,
  concept: null,
  authors: {},
  query: null,
  filter: null,
  group_by: null,
  collapse: false,
  positive: [],
  negative: [],
  skip: [],
  ignored: [],
};

const SHARED_POLL_MS = 2500;
const OWN_POLL_MS = 6000;

const randomSeed = () => Math.floor(Math.random() * 2 ** 31);

/**
 * @param {Map<string, Label>} labels
 * @param {Round} round
 */
function apply(labels, round) {
  for (const [id, label] of round) {
    labels.delete(id); // keeps the newest last
    if (label) labels.set(id, label);
  }
}

/**
 * The ids whose label is not the same in both maps.
 * @param {Map<string, Label>} a
 * @param {Map<string, Label>} b
 */
export const differences = (a, b) =>
  [...new Set([...a.keys(), ...b.keys()])].filter((id) => a.get(id) !== b.get(id));

/**
 * With those of deleted items.
 * @param {Stored} stored
 */
const labelsOf = (stored) =>
  new Map(LABELS.flatMap((label) => stored[label].map((id) => [id, label])));

/**
 * The place of the first item that has one of the ids, or else of one whose file has; or -1.
 * @param {Item[]} items
 * @param {string[]} ids
 */
export function placeOf(items, ids) {
  const own = items.findIndex(({ id }) => ids.includes(id));
  return own >= 0 ? own : items.findIndex(({ parent }) => parent !== null && ids.includes(parent));
}

export class Session extends Store {
  /** @type {Stored} */
  stored = BLANK;
  /** @type {Map<string, Label>} What the page shows: the saved labels, then the unsaved ones. */
  labels = new Map();
  /** @type {Map<string, Label>} */
  #saved = new Map();
  /** @type {Round[]} */
  #unsaved = [];
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** @type {Map<string, string[]>} The regions of each picture that has been marked by a box. */
  #regions = new Map();
  /** Whether marks have come from elsewhere since this page opened the search. */
  #hasCompany = false;
  /** @type {Map<string, string | null>} Who gave the latest marks of a shared search. */
  authors = new Map();
  /** Changes only with `labels` and `authors`. Every card follows it. */
  marks = new Store();

  /**
   * @param {Collection} collection
   * @param {Stored | null} stored
   */
  constructor({ name, regions }, stored) {
    super();
    this.collection = name;
    this.#adopt(stored ?? { ...BLANK, group_by: regions ? "parent" : null });
  }

  get id() {
    return this.stored.id;
  }

  /** The `path` of a call to one of this session's routes. */
  get path() {
    if (!this.id) throw new Error("This search has not been saved yet.");
    return { session: this.id };
  }

  /** @returns {Settings} */
  get settings() {
    const { filter, group_by, collapse, seed } = this.stored;
    return { filter, group_by, collapse, seed };
  }

  get isSaving() {
    return this.#unsaved.length > 0;
  }

  get canUndo() {
    return this.isSaving || this.#ownRounds.length > 0;
  }

  /**
   * The numbers of the rounds that this tab has saved. Others may label here with the same key.
   * @returns {number[]}
   */
  get #ownRounds() {
    return JSON.parse(sessionStorage.getItem(`warmer.rounds.${this.id}`) ?? "[]");
  }

  set #ownRounds(rounds) {
    sessionStorage.setItem(`warmer.rounds.${this.id}`, JSON.stringify(rounds));
  }

  get knowsAMatch() {
    return Boolean(
      this.stored.query || this.stored.concept?.examples || this.ids("positive").length,
    );
  }

  /**
   * Newest first.
   * @param {Label} label
   */
  ids(label) {
    return [...this.labels.keys()].filter((id) => this.labels.get(id) === label).reverse();
  }

  /**
   * The id under which a result has its mark: that of a box that is right in the picture it stands
   * for, or its own, or else that of the picture.
   * @param {Item} item
   */
  markedId(item) {
    const [right] = this.#rightRegions(item);
    if (right) return right;
    return this.labels.has(item.id) ? item.id : (this.#pictureOf(item) ?? item.id);
  }

  /** @param {Item} item */
  labelOf(item) {
    return this.labels.get(this.markedId(item));
  }

  /** @param {Item} item */
  authorOf(item) {
    return this.labelOf(item) && this.authors.get(this.markedId(item));
  }

  /** Resolves when every change so far has been saved, or has failed. */
  settled() {
    return this.#queue;
  }

  /**
   * A null label clears. If saving fails, the marks are taken back.
   * @param {ShownItem[]} items
   * @param {Label | null} label
   */
  mark(items, label) {
    return this.#give(items.flatMap((item) => [...this.#roundFor(item, label)]));
  }

  /**
   * Marks some of a picture's regions, and leaves the rest of it open.
   * @param {string} picture
   * @param {Item[]} all Its regions.
   * @param {Round} round
   */
  markRegions(picture, all, round) {
    this.#regions.set(
      picture,
      all.map(({ id }) => id),
    );
    // A region that is right says more than the picture's own mark, or contradicts it.
    return this.#give(
      [...round.values()].includes("positive") ? [...round, [picture, null]] : [...round],
    );
  }

  /** @param {[id: string, label: Label | null][]} wanted */
  async #give(wanted) {
    const round = new Map(wanted.filter(([id, each]) => (this.labels.get(id) ?? null) !== each));
    if (!round.size) return;
    this.#unsaved.push(round);
    this.#changed();
    await this.#inTurn(async () => {
      try {
        await this.#create();
        await this.#save(round);
      } catch (error) {
        if (error instanceof Error) error.message = `Your mark was not saved. ${error.message}`;
        throw error;
      } finally {
        this.#unsaved.shift();
        this.#changed();
      }
    });
  }

  /** Takes back this user's latest marks, and gives the ids whose labels that changed. */
  undo() {
    return this.#inTurn(async () => {
      const round = this.#ownRounds.at(-1);
      if (!round) return [];
      await this.#catchUp();
      const before = new Map(this.#saved);
      await post("/sessions/{session}/undo", { path: this.path, body: { round, limit: 0 } }).catch(
        (error) => {
          if (statusOf(error) !== 409) throw error; // it has been undone elsewhere
        },
      );
      this.#ownRounds = this.#ownRounds.slice(0, -1);
      this.#adopt(await get("/sessions/{session}", { path: this.path }));
      return differences(before, this.#saved);
    });
  }

  /** Reads what has changed on the server. */
  refresh() {
    return this.#inTurn(async () => this.id && this.#catchUp());
  }

  /**
   * Shows the marks of others as they come, until `signal` aborts.
   * @param {AbortSignal} signal
   */
  async follow(signal) {
    while (!signal.aborted) {
      const delay = this.stored.shared || this.#hasCompany ? SHARED_POLL_MS : OWN_POLL_MS;
      await new Promise((resolve) => setTimeout(resolve, delay));
      if (!signal.aborted && !document.hidden) await this.refresh().catch(() => {}); // next time
    }
  }

  /** @param {Schemas["SessionSettings"]} settings */
  configure(settings) {
    return this.#inTurn(async () => {
      await this.#create();
      this.#compare(await patch("/sessions/{session}", { path: this.path, body: settings }));
    });
  }

  async reshuffle() {
    if (this.id) await this.configure({ seed: randomSeed() });
    else this.stored.seed = randomSeed();
  }

  keep() {
    return this.id ? this.settled() : this.#inTurn(() => this.#create());
  }

  /**
   * A function from a cursor to a page. It stays with the route that its cursors belong to.
   * @param {{limit: number, explain: boolean}} options
   * @param {AbortSignal} signal
   * @returns {(cursor: string | null) => Promise<Schemas["Page"]>}
   */
  pager({ limit, explain }, signal) {
    const { collection, settings } = this;
    return this.id
      ? (cursor) =>
          get("/sessions/{session}/ranking", {
            path: this.path,
            query: { limit, explain, cursor },
            signal,
          })
      : (cursor) =>
          post("/collections/{collection}/search", {
            path: { collection },
            body: { ...settings, limit, explain, cursor },
            signal,
          });
  }

  /**
   * Another session on this collection, with the same filter and grouping.
   * @param {Start} [start]
   * @param {File} [file]
   */
  startAnother(start, file) {
    const path = { collection: this.collection };
    const body = { ...this.settings, ...start };
    if (!file) return post("/collections/{collection}/sessions", { path, body });
    return post("/collections/{collection}/sessions/upload", {
      path,
      form: { file, body: JSON.stringify(body) },
    });
  }

  async #create() {
    if (this.id) return;
    this.#adopt(await this.startAnother());
  }

  /**
   * In a search by file, a region stands for its picture.
   * @param {Item} item
   */
  #pictureOf({ parent, region, time }) {
    return this.stored.group_by === "parent" && region && time === null ? parent : null;
  }

  /**
   * In a search by file, the regions that a box has marked right in the result's picture. A region
   * that is itself wrong or skipped does not stand for them.
   * @param {Item} item
   */
  #rightRegions({ id, parent, region }) {
    const isOpen = !region || (this.labels.get(id) ?? "positive") === "positive";
    if (this.stored.group_by !== "parent" || !isOpen) return [];
    return (this.#regions.get(parent ?? id) ?? []).filter(
      (each) => this.labels.get(each) === "positive",
    );
  }

  /**
   * A result's near-copies get its mark too. A picture is marked wrong or skipped as a whole, or its
   * next best region would take this one's place.
   * @param {ShownItem} item
   * @param {Label | null} label
   * @returns {Round}
   */
  #roundFor(item, label) {
    /** @type {Round} */
    const round = new Map(this.#rightRegions(item).map((id) => [id, null]));
    if (label === "positive" && round.size) return new Map();
    for (const id of [item.id, ...(item.duplicates ?? [])]) round.set(id, label);
    const picture = this.#pictureOf(item);
    if (picture) round.set(label === "positive" ? picture : item.id, null);
    if (picture && label !== "positive") round.set(picture, label);
    return round;
  }

  /** @param {Round} round */
  async #save(round) {
    /** @type {Schemas["LabelRound"]} */
    const body = { limit: 0 };
    for (const [id, label] of round)
      body[label ?? "clear"] = [...(body[label ?? "clear"] ?? []), id];
    const saved = await post("/sessions/{session}/labels", { path: this.path, body });
    apply(this.#saved, round);
    this.stored.version = saved.version;
    if (saved.round) this.#ownRounds = [...this.#ownRounds, saved.round];
  }

  async #catchUp() {
    const stored = await get("/sessions/{session}", { path: this.path });
    const isSame =
      stored.version === this.stored.version &&
      stored.ignored.length === this.stored.ignored.length &&
      JSON.stringify(stored.authors) === JSON.stringify(this.stored.authors) &&
      !this.#foreign(stored).length;
    if (!isSame) this.#compare(stored);
  }

  /**
   * The ids whose labels were changed elsewhere.
   * @param {Stored} stored
   */
  #foreign(stored) {
    const ignored = new Set([...stored.ignored, ...this.stored.ignored]);
    return differences(this.#saved, labelsOf(stored)).filter((id) => !ignored.has(id));
  }

  /** @param {Stored} stored */
  #compare(stored) {
    this.#hasCompany ||= this.#foreign(stored).length > 0;
    this.#adopt(stored);
  }

  /**
   * @template T
   * @param {() => Promise<T>} change
   */
  #inTurn(change) {
    const done = this.#queue.then(change);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {Stored} stored */
  #adopt(stored) {
    this.stored = stored;
    this.#saved = labelsOf(stored);
    for (const id of stored.ignored) this.#saved.delete(id);
    this.#changed();
  }

  #changed() {
    const former = this.labels;
    this.labels = new Map(this.#saved);
    for (const round of this.#unsaved) apply(this.labels, round);
    if (differences(former, this.labels).length) this.marks.notify();
    this.notify();
  }
}
