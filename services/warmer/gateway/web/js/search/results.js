// The items that either tab shows, and how they are loaded. Marking an item never moves it.

import { statusOf } from "../server/api.js";
import { count } from "../ui/format.js";
import { announce, toast } from "../ui/notices.js";
import { Store } from "../ui/store.js";
import { Batches } from "./batches.js";
import { PAGE, Ranking } from "./ranking.js";
import { differences } from "./session.js";

/** @import { Label, ShownItem } from "../server/types.js" */
/** @import { KnownItems } from "../items/known-items.js" */
/** @import { Session } from "./session.js" */

/** @typedef {"best" | "teach" | "finish"} Tab */
/** @typedef {{results: Results, place: number}} Visit */

export class Results extends Store {
  /** @type {Tab} */
  tab = "best";
  explain = false;
  /** @type {ShownItem[]} */
  items = [];
  /** How often all the items have been replaced. */
  showings = 0;
  /** How many items the collection has gained since then. */
  arrived = 0;
  isSample = true;
  /** @type {"first" | "more" | null} */
  loading = "first";
  /** @type {unknown} Why the latest loading failed. */
  error = null;
  /** How many cards make a row. The grid sets it. */
  columns = () => 1;
  /** The place of the card that the user is at. The grid sets it. */
  place = () => 0;
  /** The place of the card at which the grid starts: the first, unless the user has come back. */
  startsAt = 0;
  #turn = new AbortController();
  /** @type {Batches | Ranking | null} */
  #source = null;
  /** @type {Map<string, Label>} */
  #labelsShown = new Map();

  /**
   * @param {Session} session
   * @param {KnownItems} known
   * @param {AbortSignal} signal
   */
  constructor(session, known, signal) {
    super();
    this.session = session;
    this.known = known;
    signal.addEventListener("abort", () => this.#turn.abort());
    // A batch from before the search was shared is not reserved, so a colleague would get it too.
    let { shared } = session.stored;
    session.subscribe(() => {
      const isNew = session.stored.shared && !shared;
      ({ shared } = session.stored);
      if (isNew && this.tab === "teach") this.restart();
    }, signal);
  }

  get newMarks() {
    return differences(this.#labelsShown, this.session.labels).length;
  }

  get ranking() {
    return this.#source instanceof Ranking ? this.#source : null;
  }

  /**
   * Starts the current tab afresh.
   * @returns {Promise<void>}
   */
  async restart() {
    this.#turn.abort();
    this.#turn = new AbortController();
    const { signal } = this.#turn;
    const { session, explain, tab } = this;
    if (tab === "finish") {
      [this.#source, this.items] = [null, []];
      return this.notify();
    }
    this.#source =
      tab === "teach"
        ? new Batches({ session, columns: () => this.columns(), signal })
        : new Ranking({ session, explain, signal });
    return this.#load();
  }

  /**
   * Shows again what an earlier visit to this search showed, if that can be continued.
   * @param {Visit} visit
   */
  resume({ results: former, place }) {
    const { ranking } = former;
    const isSame =
      JSON.stringify(former.session.settings) === JSON.stringify(this.session.settings);
    if (!ranking || !isSame || former.loading === "first" || !former.items.length) return;
    ranking.signal = this.#turn.signal;
    [this.#source, this.#labelsShown] = [ranking, former.#labelsShown];
    [this.items, this.isSample, this.startsAt] = [former.items, former.isSample, place];
    this.known.note(this.items);
    this.loading = null;
  }

  async advance() {
    if (this.loading === "first") return;
    if (this.tab === "teach") return this.#load();
    if (this.isSample && !this.newMarks) await this.session.reshuffle();
    return this.restart();
  }

  /** Appends the ranking's next page. */
  async more() {
    const { ranking } = this;
    if (this.loading || !ranking) return;
    this.#begin("more");
    try {
      const items = await ranking.next();
      const held = new Set(this.items.map(({ id }) => id));
      this.known.note(items);
      this.items = [...this.items, ...items.filter(({ id }) => !held.has(id))];
    } catch (error) {
      if (ranking.signal.aborted) return;
      if (statusOf(error) === 409) {
        toast("These results had gone out of date, so they start again from the top.");
        return this.restart();
      }
      this.error = error;
    }
    this.#begin(null);
  }

  /**
   * The collection has changed, by `added` items. Cards that the user may be aiming at stay.
   * @param {number} added
   */
  noteArrivals(added) {
    this.arrived += Math.max(0, added);
    const isSample = added > 0 && this.tab === "best" && this.isSample;
    const isUntouched =
      matchMedia("(hover: hover)").matches &&
      !(
        scrollY ||
        this.newMarks ||
        document.querySelector(".grid:is(:hover, :focus-within), dialog")
      );
    if (!this.loading && (!this.items.length || (isSample && isUntouched))) this.restart();
    else if (isSample) {
      this.ranking?.extend();
      if (this.items.length < PAGE) this.more();
    }
    this.notify();
  }

  /**
   * Takes out a deleted item, or all the parts of a deleted file.
   * @param {string} id
   */
  drop(id) {
    this.items = this.items.filter((item) => item.id !== id && item.parent !== id);
    this.notify();
  }

  /** @param {Results["loading"]} loading */
  #begin(loading) {
    this.loading = loading;
    if (loading) this.error = null;
    this.notify();
  }

  async #load() {
    const [source, { signal }] = [this.#source, this.#turn];
    this.#labelsShown = this.session.labels;
    this.isSample = !this.session.knowsAMatch;
    this.arrived = 0;
    this.#begin("first");
    try {
      const items = (await source?.next()) ?? [];
      signal.throwIfAborted();
      this.known.note(items);
      this.items = items;
      announce(`Showing ${count(items.length, "item")}.`);
    } catch (error) {
      if (signal.aborted) return;
      [this.items, this.error] = [[], error];
    }
    this.showings++;
    this.startsAt = 0;
    this.#begin(null);
    if (this.arrived && !this.items.length) await this.restart();
  }
}
