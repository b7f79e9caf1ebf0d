// The items that a project asks about, one at a time. An answer or an undo shows at once, and is
// saved behind the scenes. The next batch is fetched while the last items of this one are answered.

import { nameOf } from "../items/media.js";
import { pollSeconds } from "../search/session.js";
import { get, poll, post, remove, resultOf, statusOf } from "../server/api.js";
import { goneAmong } from "../server/lookup.js";
import { send, settled } from "../server/outbox.js";
import { RESERVE_SECONDS, releaseOnLeaving } from "../server/reservations.js";
import { listed } from "../ui/format.js";
import { Store } from "../ui/store.js";

/** @import { Item, Schemas } from "../server/types.js" */

/**
 * An item on which people differ comes with their `opinions`.
 * @typedef {Item & {classes: Schemas["LikelyClass"][], opinions?: Schemas["ClassOpinion"][]}} Question
 */

/**
 * @typedef {object} Answer
 * @property {Question} item
 * @property {string[] | "skip"} classes
 * @property {string[]} offered The classes that the user could choose from.
 * @property {number | null} [round] The round in which it was saved.
 * @property {boolean} [isUndone]
 */

const SIZE = 12;
const FETCH_WHEN_LEFT = 3;
const MOST_EXCLUDED = 100;

export class Questions extends Store {
  /** @type {Question[]} */
  open = [];
  isFetching = false;
  /** @type {unknown} Why the latest batch did not come. */
  error = null;
  /** @type {Answer[]} */
  #answers = [];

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
    poll(
      () => this.refresh(),
      () => pollSeconds(this.project.shared),
      signal,
    );
    releaseOnLeaving(
      () => (this.project.shared ? this.open.map(({ id }) => id) : []),
      (call) => remove("/projects/{project}/reservations", { ...call, path: this.path }),
      signal,
    );
  }

  get classes() {
    return Object.keys(this.project.sessions);
  }

  get canUndo() {
    return this.#answers.length > 0;
  }

  /** Reads what has changed on the server. */
  async refresh(patient = false) {
    const project = await get("/projects/{project}", { path: this.path, patient });
    if (project.version < this.project.version) return; // a later reply has overtaken it
    const isNewlyShared = project.shared && !this.project.shared;
    this.project = project;
    if (isNewlyShared) {
      this.open = []; // these are not reserved, so a colleague would get them too
      this.fetch();
    }
    this.notify();
  }

  async fetch() {
    if (this.isFetching) return;
    [this.isFetching, this.error] = [true, null];
    this.notify();
    try {
      await settled();
      const items = await this.#batch();
      const met = this.#met();
      this.open.push(...items.filter(({ id }) => !met.includes(id)));
    } catch (error) {
      this.error = error;
    }
    this.isFetching = false;
    this.notify();
  }

  /**
   * Asks at once about an item on which people differ.
   * @param {Schemas["ProjectDisagreement"]} item
   */
  review(item) {
    this.open = [{ ...item, classes: [] }, ...this.open.filter(({ id }) => id !== item.id)];
    this.notify();
  }

  /**
   * Answers the first open item. If the server refuses the answer, the item is asked again later.
   * @param {Answer["classes"]} classes
   */
  answer(classes) {
    const item = this.open.shift();
    // To skip a disagreement leaves everyone's answers as they are.
    if (item && !(item.opinions && classes === "skip")) {
      const answer = { item, classes, offered: this.classes };
      this.#answers.push(answer);
      this.#send(`Your answer on ${nameOf(item)}`, () =>
        this.#save(answer).catch((error) => this.#withdraw(answer, error)),
      );
    }
    if (this.open.length <= FETCH_WHEN_LEFT) this.fetch();
    this.notify();
  }

  /** Takes back the latest answer that was given here, and asks about its item again. */
  undo() {
    const answer = this.#answers.pop();
    if (!answer) return;
    answer.isUndone = true;
    this.open.unshift(answer.item);
    this.notify();
    this.#send(`Your undo on ${nameOf(answer.item)}`, async () => {
      if (!answer.round) return;
      const call = { path: this.path, body: { round: answer.round }, patient: true };
      await post("/projects/{project}/undo", call).catch((error) => {
        if (statusOf(error) !== 409) throw error; // it has been undone elsewhere
      });
    });
  }

  #met() {
    const answered = this.#answers.slice(-MOST_EXCLUDED).map(({ item }) => item);
    return [...answered, ...this.open].map(({ id }) => id);
  }

  /** @returns {Promise<Question[]>} */
  async #batch() {
    const { path, signal } = this;
    const { shared } = this.project;
    const body = {
      size: SIZE,
      exclude: this.#met(),
      reserve_seconds: shared ? RESERVE_SECONDS : 0,
    };
    const job = await post("/projects/{project}/batches", { path, body, signal, patient: true });
    const { items } = await resultOf(job, { signal });
    return this.project.shared && !shared ? this.#batch() : items;
  }

  /**
   * @param {string} what
   * @param {() => Promise<void>} save
   */
  async #send(what, save) {
    await send(what, save);
    await this.refresh().catch(() => {}); // the next poll makes up for it
  }

  /** @param {Answer} answer */
  async #save(answer) {
    const { item, classes, offered, isUndone } = answer;
    if (isUndone) return;
    const { exclusive, can_manage } = this.project;
    // The server takes such an answer to deny every class that it does not name.
    if (classes !== "skip" && !(exclusive && classes.length)) {
      await this.refresh(true);
      const added = this.classes.filter((name) => !offered.includes(name));
      if (added.length)
        throw new Error(
          `Someone has added the class ${listed(added)}, so you will be asked again.`,
        );
    }
    const settle = Boolean(item.opinions) && can_manage;
    const body =
      classes === "skip"
        ? { skip: [item.id] }
        : { answers: { [item.id]: exclusive ? (classes[0] ?? null) : classes }, settle };
    const call = { path: this.path, body, patient: true };
    answer.round = (await post("/projects/{project}/labels", call)).round;
  }

  /**
   * The item goes to the end of the queue, so that the one on the screen stays.
   * @param {Answer} answer
   * @param {unknown} error
   */
  async #withdraw(answer, error) {
    const gone = await goneAmong(this.project.collection, [answer.item.id], error);
    this.#answers = this.#answers.filter((each) => each !== answer);
    if (!gone.length && !answer.isUndone) this.open.push(answer.item);
    this.notify();
    throw gone.length ? new Error("It is no longer in the collection.") : error;
  }
}
