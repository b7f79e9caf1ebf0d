// "Best results": the ranking, page after page.

import { settled } from "../server/outbox.js";

/** @import { Session } from "./session.js" */

export const PAGE = 48;

export class Ranking {
  /** @type {string | null} */
  #cursor = null;
  #hasGrown = false;
  #passed = 0;
  /** @type {ReturnType<Session["pager"]> | null} */
  #page = null;
  /** @type {string[]} What the server had to say about the settings. */
  warnings = [];

  /**
   * It lasts until `signal` aborts.
   * @param {{session: Session, explain: boolean, signal: AbortSignal}} options
   */
  constructor({ session, explain, signal }) {
    this.session = session;
    this.explain = explain;
    this.signal = signal;
  }

  get hasMore() {
    return Boolean(this.#cursor) || this.#hasGrown;
  }

  async next() {
    if (!this.#page) await settled();
    this.#page ??= this.session.pager({ limit: PAGE, explain: this.explain });
    const isSample = !this.session.knowsAMatch;
    this.#hasGrown &&= Boolean(this.#cursor);
    const { results, next_cursor, warnings } = await this.#page(this.#cursor, this.signal);
    const first = (this.#cursor ? this.#passed : 0) + 1;
    [this.#cursor, this.#passed] = [next_cursor, first - 1 + results.length];
    this.warnings = warnings;
    // Before anything is sought, a score and a chance would be of nothing.
    const figures = isSample && { score: undefined, probability: null };
    return results.map((hit, place) => ({ ...hit, ...figures, rank: first + place }));
  }

  /** Items that have arrived since the first page will follow the last one. */
  extend() {
    this.#hasGrown = true;
  }
}
