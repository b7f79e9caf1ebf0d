// A search as the page knows it. A mark shows at once, and is saved in order behind the scenes.
// The server gets a session only when there is something to keep; until then `id` is null.

import { get, patch, poll, post, statusOf } from "../server/api.js";
import { goneAmong, itemsWithIds } from "../server/lookup.js";
import { inTurn, send, settled, tell } from "../server/outbox.js";
import { listed } from "../ui/format.js";
import { Store } from "../ui/store.js";

/** @import { Collection, Item, Label, Schemas, ShownItem } from "../server/types.js" */

/** @typedef {"filter" | "group_by" | "collapse" | "seed"} Setting */
/** @typedef {Pick<Schemas["SessionSettings"], Setting>} Settings */
/** @typedef {"name" | "shared" | "target_recall" | "query" | "concept" | "can_manage"} Trait */
/** @typedef {Setting | Trait | Label | "version" | "ignored" | "authors"} StoredField */
/** @typedef {Pick<Schemas["Session"], StoredField> & {id: Schemas["Session"]["id"] | null}} Stored */
/** @typedef {Pick<Schemas["NewSession"], "query" | "positive">} Start */
/** @typedef {Map<string, Label | null>} Round New labels by id. Null clears. */
/** @typedef {{round: Round, items: ShownItem[], settle: boolean, isUndone: boolean}} Unsaved */

/** @type {Label[]} */
export const LABELS = ["positive", "negative", "skip"];
/** @type {Stored} */
const BLANK = {
  id: null,
  version: 0,
  seed: 0,
  name: null,
  shared: false,
  can_manage: true,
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

/** These need no session on the server. */
const SETTINGS = ["filter", "group_by", "collapse", "seed"];

/**
 * How long the page waits before it looks for others' changes.
 * @param {boolean} hasCompany
 */
export const pollSeconds = (hasCompany) => (hasCompany ? 2.5 : 6);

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
 * What a picture, or a frame of a video, has in common with its regions.
 * @param {Item} item
 */
const frameOf = ({ id, parent, time }) => `${time} ${parent ?? id}`;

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
  stored;
  /** @type {Settings} What the user has set before the search was stored. */
  view;
  /** @type {Map<string, Label>} What the page shows: the saved labels, then the unsaved ones. */
  labels = new Map();
  /** @type {Map<string, Label>} */
  #saved = new Map();
  /** @type {Unsaved[]} */
  #unsaved = [];
  /** @type {Set<string>} The ids whose marks this page has saved since it last read the labels. */
  #unconfirmed = new Set();
  /** @type {Map<string, Set<string>>} By `frameOf`, its regions that are or may become right. */
  #regions = new Map();
  /** @type {Set<string>} The ids that need no looking up for that. */
  #placed = new Set();
  /** Whether marks have come from elsewhere since this page opened the search. */
  #hasCompany = false;
  /** @type {Map<string, string | null>} Who gave the latest marks of a shared search. */
  authors = new Map();
  /** Changes only with `labels` and `authors`. Every card follows it. */
  marks = new Store();

  /**
   * A new search. To make it a stored one, `load` that.
   * @param {Collection} collection
   * @param {Settings} view
   */
  constructor({ name, regions }, view) {
    super();
    this.collection = name;
    this.view = Object.fromEntries(
      Object.entries(view).filter(([name]) => SETTINGS.includes(name)),
    );
    this.stored = { ...BLANK, group_by: regions ? "parent" : null, ...this.view };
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
    return this.#unsaved.some(({ isUndone }) => !isUndone) || this.#ownRounds.length > 0;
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

  /**
   * A null label clears. If the server refuses the marks, they are taken back.
   * @param {ShownItem[]} items
   * @param {Label | null} label
   */
  mark(items, label) {
    this.#place(items);
    const round = this.#news(items.flatMap((item) => [...this.#roundFor(item, label)]));
    return this.#give(round, items);
  }

  /**
   * A mark that the user has thought over, which may be the one that the item has. From someone who
   * manages the search it is final: it replaces colleagues' marks, and is doubted no more.
   * @param {ShownItem} item
   * @param {Label | null} label
   */
  confirm(item, label) {
    const round =
      this.labels.get(item.id) === label
        ? new Map([[item.id, label]])
        : this.#news([...this.#roundFor(item, label)]);
    return this.#give(round, [], this.stored.can_manage);
  }

  /**
   * Marks some of a picture's regions, and leaves the rest of it open.
   * @param {string} picture
   * @param {Item[]} all Its regions.
   * @param {Round} round
   */
  markRegions(picture, all, round) {
    this.#place(all);
    // A region that is right says more than the picture's own mark, or contradicts it.
    const isRight = [...round.values()].includes("positive");
    return this.#give(this.#news(isRight ? [...round, [picture, null]] : [...round]));
  }

  /** Takes back this user's latest marks, and gives the ids whose labels that changed. */
  async undo() {
    const unsaved = this.#unsaved.findLast(({ isUndone }) => !isUndone);
    if (unsaved) {
      unsaved.isUndone = true;
      this.#changed();
      return [...unsaved.round.keys()];
    }
    const changed = await send("Your undo", async () => {
      const round = this.#ownRounds.at(-1);
      if (!round) return [];
      await this.#catchUp(true);
      const before = new Map(this.#saved);
      await this.#takeBack(round);
      return differences(before, this.#saved);
    });
    return changed ?? [];
  }

  /** Reads what has changed on the server. */
  refresh() {
    return inTurn(async () => this.id && this.#catchUp());
  }

  /**
   * Shows the marks of others as they come, until `signal` aborts.
   * @param {AbortSignal} signal
   */
  follow(signal) {
    const seconds = () => pollSeconds(this.stored.shared || this.#hasCompany);
    return poll(() => this.refresh(), seconds, signal);
  }

  /** @param {Schemas["SessionSettings"]} settings */
  configure(settings) {
    return inTurn(async () => {
      if (this.id || Object.keys(settings).some((name) => !SETTINGS.includes(name))) {
        await this.#create();
        return this.#compare(
          await patch("/sessions/{session}", { path: this.path, body: settings }),
        );
      }
      const [path, body] = [{ collection: this.collection }, { filter: settings.filter, limit: 1 }];
      if (body.filter) await post("/collections/{collection}/search", { path, body }); // checks it
      this.view = { ...this.view, ...settings };
      this.stored = { ...this.stored, ...this.view };
      this.notify();
    });
  }

  async reshuffle() {
    if (this.stored.can_manage) await this.configure({ seed: randomSeed() });
  }

  keep() {
    return this.id ? settled() : inTurn(() => this.#create());
  }

  /** @param {Stored} stored */
  async load(stored) {
    if (stored.group_by === "parent") {
      const unknown = stored.positive.filter((id) => !this.#placed.has(id));
      this.#place(await itemsWithIds(this.collection, unknown));
      for (const id of unknown) this.#placed.add(id);
    }
    this.stored = stored;
    this.#saved = labelsOf(stored);
    for (const id of stored.ignored) this.#saved.delete(id);
    this.#unconfirmed.clear();
    this.#changed();
  }

  /**
   * A function from a cursor to a page. It stays with the route that its cursors belong to.
   * @param {{limit: number, explain: boolean}} options
   * @returns {(cursor: string | null, signal: AbortSignal) => Promise<Schemas["Page"]>}
   */
  pager({ limit, explain }) {
    const { collection, settings } = this;
    return this.id
      ? (cursor, signal) =>
          get("/sessions/{session}/ranking", {
            path: this.path,
            query: { limit, explain, cursor },
            signal,
          })
      : (cursor, signal) =>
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

  async #create(patient = false) {
    if (this.id) return;
    const call = { path: { collection: this.collection }, body: this.settings, patient };
    await this.load(await post("/collections/{collection}/sessions", call));
  }

  /** @param {Item[]} items */
  #place(items) {
    for (const item of items.filter(({ region }) => region)) {
      const frame = frameOf(item);
      this.#regions.set(frame, (this.#regions.get(frame) ?? new Set()).add(item.id));
    }
  }

  /**
   * In a search by file, a region stands for its picture.
   * @param {Item} item
   */
  #pictureOf({ parent, region, time }) {
    return this.stored.group_by === "parent" && region && time === null ? parent : null;
  }

  /**
   * In a search by file, the regions that are right in the result's picture. A region that is
   * itself wrong or skipped does not stand for them.
   * @param {Item} item
   */
  #rightRegions(item) {
    const isOpen = !item.region || (this.labels.get(item.id) ?? "positive") === "positive";
    if (this.stored.group_by !== "parent" || !isOpen) return [];
    return [...(this.#regions.get(frameOf(item)) ?? [])].filter(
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

  /** @param {[id: string, label: Label | null][]} wanted */
  #news(wanted) {
    return new Map(wanted.filter(([id, label]) => (this.labels.get(id) ?? null) !== label));
  }

  /**
   * @param {Round} round
   * @param {ShownItem[]} items The results on which it was given.
   */
  #give(round, items = [], settle = false) {
    if (!round.size) return;
    const unsaved = { round, items, settle, isUndone: false };
    this.#unsaved.push(unsaved);
    this.#changed();
    const save = () =>
      this.#save(unsaved).finally(() => {
        this.#unsaved.shift();
        this.#changed();
      });
    send(`Your mark on ${listed([...round.keys()])}`, save, round.size);
  }

  /** @param {Unsaved} unsaved */
  async #save(unsaved) {
    if (unsaved.isUndone) return;
    await this.#create(true);
    const { version, round } = await this.#post(unsaved);
    if (unsaved.isUndone) return round ? this.#takeBack(round) : undefined;
    apply(this.#saved, unsaved.round);
    for (const id of unsaved.round.keys()) this.#unconfirmed.add(id);
    this.stored.version = version;
    if (round) this.#ownRounds = [...this.#ownRounds, round];
  }

  /**
   * Items that have been deleted meanwhile leave the round, and the others are saved.
   * @param {Unsaved} unsaved
   * @returns {Promise<Schemas["LabelledPage"]>}
   */
  async #post(unsaved) {
    const { round, items, settle } = unsaved;
    const ranks = items.flatMap((item) => {
      const id = [item.id, this.#pictureOf(item)].find((each) => each && round.get(each));
      return id && item.rank ? [[id, item.rank]] : [];
    });
    /** @type {Schemas["LabelRound"]} */
    const body = { limit: 0, settle, ranks: Object.fromEntries(ranks) };
    for (const [id, label] of round)
      body[label ?? "clear"] = [...(body[label ?? "clear"] ?? []), id];
    try {
      return await post("/sessions/{session}/labels", { path: this.path, body, patient: true });
    } catch (error) {
      const gone = await goneAmong(this.collection, [...round.keys()], error);
      if (!gone.length) throw error;
      for (const id of gone) {
        round.delete(id);
        tell(`Your mark on ${id} was not saved. It is no longer in the collection.`);
      }
      return this.#post(unsaved);
    }
  }

  /** @param {number} round */
  async #takeBack(round) {
    const call = { path: this.path, patient: true };
    const body = { round, limit: 0 };
    await post("/sessions/{session}/undo", { ...call, body }).catch((error) => {
      if (statusOf(error) !== 409) throw error; // it has been undone elsewhere
    });
    this.#ownRounds = this.#ownRounds.filter((each) => each !== round);
    await this.load(await get("/sessions/{session}", call));
  }

  async #catchUp(patient = false) {
    const stored = await get("/sessions/{session}", { path: this.path, patient });
    const isSame =
      stored.version === this.stored.version &&
      stored.ignored.length === this.stored.ignored.length &&
      JSON.stringify(stored.authors) === JSON.stringify(this.stored.authors) &&
      !this.#foreign(stored).length;
    if (isSame) this.#unconfirmed.clear();
    else await this.#compare(stored);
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
    const foreign = this.#foreign(stored);
    const outvoted = foreign.filter((id) => stored.shared && this.#unconfirmed.has(id));
    if (outvoted.length)
      tell(
        `Your colleagues' marks on ${listed(outvoted)} outweigh yours. Finish lists where you differ.`,
      );
    this.#hasCompany ||= foreign.length > 0;
    return this.load(stored);
  }

  #changed() {
    const former = this.labels;
    this.labels = new Map(this.#saved);
    for (const { round, isUndone } of this.#unsaved) if (!isUndone) apply(this.labels, round);
    if (differences(former, this.labels).length) this.marks.notify();
    this.notify();
  }
}
