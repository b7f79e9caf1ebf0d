// The user's answers on their way to the server: marks, and those in projects and audits. They go in
// the order in which they were given, also after the user has left their view. A notice says how many
// are waiting, and names each that was not saved as it was given.

import { button, find, html, render } from "../ui/dom.js";
import { count, messageOf } from "../ui/format.js";

const QUIET_MS = 1500; // most answers are saved sooner, and need no notice

const notice = find("#outbox");
/** @type {Promise<unknown>} */
let queue = Promise.resolve();
let [waiting, isSlow, timer] = [0, false, 0];
/** @type {string[]} */
let problems = [];

function paint() {
  const dismiss = () => {
    problems = [];
    paint();
  };
  const list = html`
    <div class="row apart">
      <ul class="files problem" tabindex="0">${problems.map((text) => html`<li>${text}</li>`)}</ul>
      ${button("Dismiss", dismiss, { look: "bare", symbol: "close" })}
    </div>`;
  const delay = html`
    <p class="waiting">${count(waiting, "answer is", "answers are")} waiting to be saved. Keep this page open.</p>`;
  notice.togglePopover(false); // shown anew, it lies above any dialog that has opened since
  notice.togglePopover(isSlow || problems.length > 0);
  render([isSlow && delay, problems.length > 0 && list], notice);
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
  if (!waiting)
    timer = setTimeout(() => {
      isSlow = true;
      paint();
    }, QUIET_MS);
  waiting += answers;
  if (isSlow) paint();
  try {
    return await inTurn(save);
  } catch (error) {
    tell(`${what} was not saved. ${messageOf(error)}`);
  } finally {
    waiting -= answers;
    if (!waiting) clearTimeout(timer);
    if (isSlow) {
      isSlow = waiting > 0;
      paint();
    }
  }
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
