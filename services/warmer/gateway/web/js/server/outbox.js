// The user's answers on their way to the server: marks, and those in projects and audits. They go in
// the order in which they were given, also after the user has left their view. A notice says how many
// are waiting, and names each that was not saved as it was given. Answers do not outlive their page,
// since a late one could overrule a newer one. Their names do, so that the next page can list them.

import { button, find, html, render } from "../ui/dom.js";
import { count, messageOf } from "../ui/format.js";
import { underKey, unique } from "./api.js";
import { holder, storedKey } from "./key.js";

/** @typedef {{what: string, answers: number, place: string, holder: string}} Waiting */

const QUIET_MS = 1500; // most answers are saved sooner, and need no notice
const RECORDS = "warmer.waiting.";

const notice = find("#outbox");
/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** @type {Waiting[]} */
const waiting = [];
let [isSlow, timer] = [false, 0];
/** @type {string[]} */
let problems = [];
const ownRecord = RECORDS + unique();
const earlierRecords = Object.keys(localStorage).filter((name) => name.startsWith(RECORDS));

/**
 * @param {string} record
 * @returns {Waiting[]}
 */
const read = (record) => JSON.parse(localStorage.getItem(record) ?? "[]");

/**
 * @param {string} record
 * @param {Waiting[]} all
 */
function write(record, all) {
  if (all.length) localStorage.setItem(record, JSON.stringify(all));
  else localStorage.removeItem(record);
}

/** Call it when the key's holder is known, who is then told what earlier pages left waiting. */
export function paint() {
  const dismiss = () => {
    problems = [];
    for (const record of earlierRecords)
      write(
        record,
        read(record).filter((each) => each.holder !== holder),
      );
    paint();
  };
  const left = earlierRecords.flatMap(read).filter((each) => each.holder === holder);
  const lines = [
    ...left.map(
      ({ what, place }) =>
        html`${what} may not have been saved: it was still waiting when you left <a href=${place}>its page</a>.`,
    ),
    ...problems,
  ];
  const answers = waiting.reduce((sum, each) => sum + each.answers, 0);
  const list = html`
    <div class="row apart">
      <ul class="files problem" tabindex="0">${lines.map((line) => html`<li>${line}</li>`)}</ul>
      ${button("Dismiss", dismiss, { look: "bare", symbol: "close" })}
    </div>`;
  const delay = html`
    <p class="waiting">${count(answers, "answer is", "answers are")} waiting to be saved. Keep this page open, or ${answers === 1 ? "it" : "they"} will be lost.</p>`;
  notice.togglePopover(false); // shown anew, it lies above any dialog that has opened since
  notice.togglePopover(isSlow || lines.length > 0);
  render([isSlow && delay, lines.length > 0 && list], notice);
}

/**
 * Shows the text until the user dismisses it.
 * @param {string} text
 */
export function tell(text) {
  problems.push(text);
  paint();
}

/**
 * Runs `step` after all that has been queued so far.
 * @template T
 * @param {() => Promise<T>} step
 */
export function inTurn(step) {
  const done = queue.then(step);
  queue = done.catch(() => {});
  return done;
}

/** Resolves when every answer so far has been saved, or has been refused. */
export const settled = () => queue;

/**
 * @template T
 * @param {string} what The start of a sentence, such as "Your mark on a.jpg".
 * @param {() => Promise<T>} save Its calls should be `patient`.
 * @param {number} [answers] How many it saves.
 */
export async function send(what, save, answers = 1) {
  if (!waiting.length)
    timer = setTimeout(() => {
      isSlow = true;
      paint();
    }, QUIET_MS);
  const key = storedKey();
  waiting.push({ what, answers, place: `/${location.search}`, holder });
  write(ownRecord, waiting);
  if (isSlow) paint();
  try {
    return await inTurn(() => underKey(key, save));
  } catch (error) {
    tell(`${what} was not saved. ${messageOf(error)}`);
  } finally {
    waiting.shift();
    write(ownRecord, waiting);
    if (!waiting.length) clearTimeout(timer);
    if (isSlow) {
      isSlow = waiting.length > 0;
      paint();
    }
  }
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
// An earlier page may still be open in another tab, and save its answers after all.
addEventListener("storage", ({ key }) => earlierRecords.includes(key ?? "") && paint());
