// "Teach it": batches of the items whose labels teach most. The next one is always fetched ahead.

import { post, remove, resultOf } from "../server/api.js";
import { RESERVE_SECONDS, releaseOnLeaving } from "../server/reservations.js";

/** @import { ShownItem } from "../server/types.js" */
/** @import { Session } from "./session.js" */

const LEAST_SIZE = 10;
const MOST_EXCLUDED = 5000;
const PAUSE_MS = 700;

export class Batches {
  /** @type {Set<string>} */
  #shown = new Set();
  /** @type {ShownItem[] | null} */
  #ready = null;
  /** @type {Promise<ShownItem[] | null> | null} */
  #coming = null;
  /** @type {ShownItem[]} */
  #reserved = [];

  /**
   * It lasts until `signal` aborts.
   * @param {{session: Session, columns: () => number, signal: AbortSignal}} options
   */
  constructor({ session, columns, signal }) {
    this.session = session;
    this.columns = columns;
    this.signal = signal;
    // A batch that knows the latest marks teaches more, so a pause in marking renews the next one.
    // A shared search keeps the one that it has, since each batch reserves its items.
    let timer = 0;
    const renew = () => {
      clearTimeout(timer);
      if (session.stored.shared) return;
      timer = setTimeout(() => this.#shown.size && this.#fetchAhead(), PAUSE_MS);
    };
    session.subscribe(renew, signal);
    signal.addEventListener("abort", () => clearTimeout(timer));
    releaseOnLeaving(
      () => this.#reserved.filter((item) => !session.labelOf(item)).map(({ id }) => id),
      (call) => remove("/sessions/{session}/reservations", { ...call, path: session.path }),
      signal,
    );
  }

  async next() {
    /** @param {ShownItem[] | null} items */
    const unmarked = (items) =>
      (items ?? []).filter((item) => !this.session.labelOf(item) && !this.#shown.has(item.id));
    let items = unmarked(this.#ready ?? (await this.#coming));
    if (!items.length) items = await this.#fetch();
    if (!items.length && this.#shown.size) {
      this.#shown.clear(); // only items that were passed over are left
      items = await this.#fetch();
    }
    for (const { id } of items) this.#shown.add(id);
    this.#ready = null;
    this.#fetchAhead();
    return items;
  }

  #fetchAhead() {
    // If this fails, `next` tries again and reports it.
    const coming = this.#fetch().catch(() => null);
    this.#coming = coming;
    coming.then((items) => {
      if (items && this.#coming === coming) this.#ready = items;
    });
  }

  async #fetch() {
    const { session, signal } = this;
    await session.keep();
    const exclude = [...this.#shown].slice(-MOST_EXCLUDED);
    const columns = this.columns();
    const size = columns * Math.ceil(LEAST_SIZE / columns); // whole rows
    const { shared } = session.stored;
    const job = await post("/sessions/{session}/batches", {
      path: session.path,
      body: { size, exclude, ...(shared && { reserve_seconds: RESERVE_SECONDS }) },
      signal,
    });
    const { items } = await resultOf(job, { signal });
    if (shared) this.#reserved.push(...items);
    return items;
  }
}
