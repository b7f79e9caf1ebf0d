// Markup, and the elements that every view uses. Values in a template always become text nodes or
// attributes, so users' text is never parsed as HTML.

import htm from "../../vendor/htm.js";
import { h } from "../../vendor/preact.js";
import { messageOf } from "./format.js";
import { icon } from "./icons.js";

/** @import { ComponentChildren } from "../../vendor/preact.js" */
/** @import { Loading } from "./hooks.js" */
/** @import { IconName } from "./icons.js" */

export { h, render } from "../../vendor/preact.js";

/** @typedef {ComponentChildren} Child */
/** @typedef {string | number | boolean | null | undefined} Value */
/** @typedef {{look?: string, symbol?: IconName, key?: string, [attribute: string]: Value}} ButtonOptions */

/**
 * Elements are written in templates, and components as `h(Component, props)`, because the type
 * check cannot see into a template.
 * @type {(strings: TemplateStringsArray, ...values: unknown[]) => Child}
 */
export const html = htm.bind(h);

/**
 * An element that must be there.
 * @param {string} selector
 */
export function find(selector) {
  const element = document.querySelector(selector);
  if (element instanceof HTMLElement) return element;
  throw new Error(`The page lacks its ${selector}.`);
}

/**
 * @param {Event} event
 * @param {string} selector
 */
export const closestToTarget = ({ target }, selector) =>
  target instanceof Element ? target.closest(selector) : null;

/**
 * A handler for a field's `input` or `change`.
 * @param {(value: string) => unknown} use
 * @returns {(event: {currentTarget: {value: string}}) => unknown}
 */
export const withValue = (use) => (event) => use(event.currentTarget.value);

/**
 * A click handler whose button takes no further click until `act` has ended.
 * @param {() => Promise<unknown>} act
 * @returns {(event: MouseEvent) => Promise<void>}
 */
export const oneAtATime =
  (act) =>
  async ({ currentTarget: control }) => {
    if (!(control instanceof Element) || control.ariaBusy) return;
    control.ariaBusy = "true";
    await act().finally(() => control.removeAttribute("aria-busy"));
  };

/**
 * `look` holds class names. With the class `bare`, only the icon shows.
 * @param {string} label
 * @param {((event: MouseEvent) => unknown) | null} onClick
 * @param {ButtonOptions} [options]
 */
export function button(label, onClick, { look = "", symbol, key, ...attributes } = {}) {
  const title = key ? `${label} (${key})` : look.includes("bare") ? label : undefined;
  return html`
    <button type="button" class="button ${look}" onClick=${onClick} title=${title}
      aria-keyshortcuts=${key} ...${attributes}>
      ${symbol && icon(symbol)}<span>${label}</span>
    </button>`;
}

/**
 * @param {() => unknown} undo
 * @param {boolean} isPossible
 */
export const undoButton = (undo, isPossible, look = "") =>
  button("Undo", undo, {
    look: `quiet ${look}`,
    symbol: "undo",
    key: "Z",
    "aria-disabled": !isPossible,
    "data-repeats": true,
  });

/**
 * A link that looks like a button.
 * @param {string} label
 * @param {string} href
 * @param {Pick<ButtonOptions, "look" | "symbol">} [options]
 */
export const link = (label, href, { look = "", symbol } = {}) =>
  html`<a class="button ${look}" href=${href}>${symbol && icon(symbol)}<span>${label}</span></a>`;

/** @param {string} label */
export const submit = (label, look = "primary") =>
  html`<button class="button ${look}"><span>${label}</span></button>`;

/**
 * @param {string} label
 * @param {Child} control
 * @param {Child} [hint]
 */
export const field = (label, control, hint) =>
  html`<label class="field"><span>${label}</span>${control}${hint && html`<small>${hint}</small>`}</label>`;

/**
 * @template {string} Choice
 * @param {{[Each in NoInfer<Choice>]?: string}} options
 * @param {Choice} chosen
 * @param {(choice: NoInfer<Choice>) => unknown} choose
 * @param {Record<string, Value>} [attributes]
 */
export const select = (options, chosen, choose, attributes) => html`
  <select value=${chosen} ...${attributes}
    onChange=${withValue((value) => choose(/** @type {Choice} */ (value)))}>
    ${Object.entries(options).map(([value, text]) => html`<option value=${value}>${text}</option>`)}
  </select>`;

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(isOn: boolean) => unknown} change
 */
export const check = (label, checked, change) => html`
  <label class="check">
    <input type="checkbox" checked=${checked} onChange=${() => change(!checked)} />${label}
  </label>`;

/**
 * What stands in for content that is absent, or that failed to load.
 * @param {IconName} symbol
 * @param {string} title
 * @param {string} text
 * @param {...Child} actions
 */
export const state = (symbol, title, text, ...actions) => html`
  <div class="state">
    ${icon(symbol)}<h2>${title}</h2><p>${text}</p><div class="row">${actions}</div>
  </div>`;

/** @param {string} text */
export const waiting = (text) => html`<p class="waiting" role="status">${text}</p>`;

/**
 * Draws what has been loaded, or else says that it is coming or why it did not.
 * @template T
 * @param {Loading<T>} loading
 * @param {(value: T) => Child} draw
 */
export function loaded({ value, error, reload }, draw, text = "Loading…") {
  if (value !== undefined) return draw(value);
  if (!error) return waiting(text);
  return html`
    <div class="row">
      <p class="problem" role="alert">${messageOf(error)}</p>${button("Try again", reload)}
    </div>`;
}
