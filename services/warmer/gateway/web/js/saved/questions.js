// The items that a project asks about, one at a time. An answer moves on at once, and is saved in
// order behind the scenes. The next batch is fetched while the last items of this one are answered.

import { RESERVE_SECONDS } from "../search/batches.js";
import { post, remove, resultOf } from "../server/api.js";
import { Store } from "../ui/store.js";

/** @import { Schemas } from "../server/types.js" */

/** @typedef {Schemas["ClassedHit"]} Question */

const SIZE = 12;
const FETCH_WHEN_LEFT = 3;
const MOST_EXCLUDED = 100;

export class Questions extends Store {
  /** @type {Question[]} */
  open = [];
  /** How many answers, and how many undos, have been saved. */
  saves = 0;
  unsaved = 0;
  isFetching = false;
  /** @type {unknown} Why the latest batch did not come. */
  error = null;
  /** @type {Question[]} */
  #answered = [];
  /** @type {Map<Question, number | null | undefined>} The round in which each answer was saved. */
  #rounds = new Map();
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * It lasts until `signal` aborts.
   * @param {Schemas["Project"]} project
   * @param {AbortSignal} signal
   */
  constructor(project, signal) {
    super();
    this.project = project;
    this.path = { project: project.id };
    this.signal = signal;
    signal.addEventListener("abort", () => {
      // If this fails, the reservations run out by themselves.
      if (project.shared)
        remove("/projects/{project}/reservations", { path: this.path }).catch(() => {});
    });
  }

  get canUndo() {
    return this.#answered.length > 0;
  }

  async fetch() {
    if (this.isFetching) return;
    const { path, signal, project } = this;
    [this.isFetching, this.error] = [true, null];
    this.notify();
    try {
      await this.#queue;
      const met = () => [...this.#answered.slice(-MOST_EXCLUDED), ...this.open].map(({ id }) => id);
      const body = {
        size: SIZE,
        exclude: met(),
        ...(project.shared && { reserve_seconds: RESERVE_SECONDS }),
      };
      const job = await post("/projects/{project}/batches", { path, body, signal });
      const { items } = await resultOf(job, { signal });
      this.open.push(...items.filter(({ id }) => !met().includes(id)));
    } catch (error) {
      this.error = error;
    }
    this.isFetching = false;
    this.notify();
  }

  /**
   * Answers the first open item. If saving fails, the item is asked again.
   * @param {string[] | "skip"} classes
   */
  async answer(classes) {
    const item = this.open.shift();
    if (!item) return;
    this.#answered.push(item);
    const body =
      classes === "skip"
        ? { skip: [item.id] }
        : { answers: { [item.id]: this.project.exclusive ? (classes[0] ?? null) : classes } };
    const saving = this.#inTurn(async () => {
      try {
        const saved = await post("/projects/{project}/labels", { path: this.path, body });
        this.#rounds.set(item, saved.round);
      } catch (error) {
        this.#reopen(item);
        if (error instanceof Error) error.message = `Your answer was not saved. ${error.message}`;
        throw error;
      }
    });
    if (this.open.length <= FETCH_WHEN_LEFT) this.fetch();
    await saving;
  }

  /** Takes back the latest answer that was given here, and asks about its item again. */
  undo() {
    const item = this.#answered.pop(); // now, since more answers may be given before its turn
    return this.#inTurn(async () => {
      if (!item || !this.#rounds.has(item)) return; // its answer was not saved, so it is open again
      const round = this.#rounds.get(item);
      try {
        if (round) await post("/projects/{project}/undo", { path: this.path, body: { round } });
      } catch (error) {
        this.#answered.push(item);
        throw error;
      }
      this.#reopen(item);
    });
  }

  /** @param {Question} item */
  #reopen(item) {
    this.#answered = this.#answered.filter((each) => each !== item);
    this.#rounds.delete(item);
    this.open.unshift(item);
  }

  /** @param {() => Promise<void>} change */
  #inTurn(change) {
    this.unsaved++;
    this.notify();
    const done = this.#queue.then(change).finally(() => {
      this.unsaved--;
      this.saves++;
      this.notify();
    });
    this.#queue = done.catch(() => {});
    return done;
  }
}
