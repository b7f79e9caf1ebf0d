// Modal dialogs, and forms that show their own progress and errors.

import { button, h, html, render, submit } from "./dom.js";
import { messageOf } from "./format.js";
import { useLayoutEffect, useState } from "./hooks.js";

/** @import { Child } from "./dom.js" */

/** @typedef {{look?: string, required?: boolean}} Options A `required` dialog offers no way out. */
/** @typedef {(name: string) => string} Values Reads a form's field. */
/** @typedef {(value: Values) => unknown} Action */

/** @param {{dialog: HTMLDialogElement, title: string, required?: boolean, children?: Child}} props */
export function Frame({ dialog, title, required, children }) {
  useLayoutEffect(() => {
    dialog.ariaLabel = title;
    // The control that had the focus may have gone.
    if (dialog.open && !dialog.contains(document.activeElement)) dialog.focus();
  });
  return html`
    <div class="head">
      <h2>${title}</h2>
      ${!required && button("Close", () => dialog.close(), { look: "bare", symbol: "close" })}
    </div>
    <div class="content">${children}</div>
    <div class="spoken unseen" role="status" />`;
}

/**
 * Opens a dialog whose content draws its own `Frame`. Resolves when it has closed.
 * @param {(dialog: HTMLDialogElement) => Child} draw
 * @param {Options} [options]
 * @returns {Promise<void>}
 */
export function openModal(draw, { look = "", required } = {}) {
  const dialog = Object.assign(document.createElement("dialog"), { className: look, tabIndex: -1 });
  if (required) dialog.addEventListener("cancel", (event) => event.preventDefault());
  render(draw(dialog), document.body.appendChild(dialog));
  dialog.showModal();
  const first = dialog.querySelector(":is(input, textarea):not([type=checkbox])");
  (first instanceof HTMLElement ? first : dialog).focus();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      render(null, dialog);
      dialog.remove();
      resolve();
    }),
  );
}

/**
 * @param {string} title
 * @param {(close: () => void) => Child} draw
 * @param {Options} [options]
 */
export const openDialog = (title, draw, options) =>
  openModal((dialog) => {
    const content = draw(() => dialog.close());
    return h(Frame, { dialog, title, required: options?.required }, content);
  }, options);

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** @param {{action: Action, children?: Child}} props */
function Form({ action, children }) {
  const [{ isBusy, problem }, setState] = useState({ isBusy: false, problem: "" });
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const onSubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    const element = event.currentTarget;
    const values = new FormData(element);
    setState({ isBusy: true, problem: "" });
    try {
      await action((name) => String(values.get(name) ?? ""));
      setState({ isBusy: false, problem: "" });
    } catch (error) {
      if (!element.isConnected) throw error; // its dialog was closed meanwhile
      setState({ isBusy: false, problem: messageOf(error) });
    }
  };
  return html`
    <form onSubmit=${onSubmit} aria-busy=${isBusy || undefined}>
      ${children}<p class="problem" role="alert">${problem || null}</p>
    </form>`;
}

/**
 * Runs `action` on submission, once at a time. It can read the fields that have a `name`.
 * @param {Action} action
 * @param {...Child} children
 */
export const form = (action, ...children) => h(Form, { action }, ...children);

/**
 * @param {string} title
 * @param {Child} text
 * @param {() => Promise<unknown>} action
 */
export const confirmDeletion = (title, text, action) =>
  openDialog(title, (close) =>
    form(
      () => action().then(close),
      html`
        <div class="stack">${text}</div>
        <div class="row end">${button("Cancel", close)}${submit("Delete", "danger")}</div>`,
    ),
  );
