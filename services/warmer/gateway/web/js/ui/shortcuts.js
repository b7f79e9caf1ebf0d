// Single-key shortcuts. A key pressed with Ctrl, Cmd or Alt always stays the browser's.

import { openDialog } from "./dialogs.js";
import { html } from "./dom.js";
import { useLatest, useWhileShown } from "./hooks.js";

/** @typedef {Record<string, () => unknown>} Actions */

const OFF = "warmer.letters-off";
const TYPING = "input:not([type=checkbox], [type=range]), textarea, select";
/** @type {Record<string, string>} */
const SYNONYMS = { 1: "y", 2: "n", 3: "s", Delete: "Backspace" };
/** @type {[keys: string[], text: string][]} */
const HELP = [
  [["←", "↑", "↓", "→"], "Move between items"],
  [["Y", "1"], "Right"],
  [["N", "2"], "Wrong"],
  [["S", "3"], "Skip"],
  [["Backspace"], "Clear the mark"],
  [["Z"], "Undo"],
  [["Enter"], "Update the results, or get the next batch"],
  [["X"], "Mark the rest on the screen, or of the batch, wrong"],
  [["Space"], "Enlarge or play"],
  [["M"], "Start a new search from this item"],
  [["D"], "Draw a box on an enlarged picture. Arrows move it, and with Shift resize it"],
  [["B", "T"], "Best results, Teach it"],
  [["/"], "Search by text"],
  [["F"], "Filter"],
  [["E"], "Finish and export"],
  [["1", "9"], "In a project, keys 1 to 9 give the class, and 0 none"],
  [["?"], "This list"],
];

/**
 * @param {string} key
 * @param {EventTarget | null} target
 */
function belongsToTarget(key, target) {
  if (!(target instanceof Element)) return false;
  if (target.matches(TYPING)) return true;
  if (target.matches("audio, video, [type=range]")) return key === " " || key.startsWith("Arrow");
  return (key === " " || key === "Enter") && target.matches("a, button, input, summary");
}

/**
 * `scope` is a dialog, or the window. An action that returns false leaves the key alone.
 * @param {GlobalEventHandlers} scope
 * @param {() => Actions} currentActions
 * @param {AbortSignal} signal
 */
function bindKeys(scope, currentActions, signal) {
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !event.key) return;
    if (scope === window && document.querySelector("dialog[open], .menu:popover-open")) return;
    const isCharacter = /^\S$/.test(event.key);
    if (isCharacter && localStorage.getItem(OFF)) return;
    const [actions, pressed] = [
      currentActions(),
      isCharacter ? event.key.toLowerCase() : event.key,
    ];
    const names = [event.shiftKey ? `Shift+${pressed}` : pressed, pressed, SYNONYMS[pressed]];
    const key = names.find((name) => actions[name]);
    if (!key || belongsToTarget(pressed, event.target)) return;
    const isHeld = event.repeat && !pressed.startsWith("Arrow");
    if (isHeld || actions[key]() !== false) event.preventDefault();
    event.stopPropagation();
  };
  scope.addEventListener("keydown", onKey, { signal });
}

/**
 * Binds the keys for as long as the component lives.
 * @param {GlobalEventHandlers} scope
 * @param {Actions} actions
 */
export function useKeys(scope, actions) {
  const latest = useLatest(actions);
  useWhileShown((signal) => bindKeys(scope, () => latest.current, signal), [scope]);
}

export function showShortcuts() {
  const lines = HELP.map(
    ([keys, text]) => html`<dt>${keys.map((key) => html`<kbd>${key}</kbd>`)}</dt><dd>${text}</dd>`,
  );
  /** @param {{currentTarget: HTMLInputElement}} event */
  const change = ({ currentTarget }) =>
    localStorage.setItem(OFF, currentTarget.checked ? "" : "yes");
  openDialog(
    "Keyboard shortcuts",
    () => html`
      <dl class="keys">${lines}</dl>
      <label class="check">
        <input type="checkbox" checked=${!localStorage.getItem(OFF)} onChange=${change} />
        Use letters and digits as shortcuts
      </label>`,
  );
}
