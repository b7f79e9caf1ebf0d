// Modal dialogs, and forms that show their own progress and errors.

import { button, h, submit } from "./dom.js";

/** A `required` dialog offers no way out. */
export function openDialog(title, content, { look, required } = {}) {
  const close = () => dialog.close();
  const dialog = h(
    look ? `dialog.${look}` : "dialog",
    { "aria-label": title, tabindex: -1, onclose: () => dialog.remove() },
    h(
      "div.head",
      h("h2", title),
      !required && button("Close", close, { look: "bare", symbol: "close" }),
    ),
    h("div.content", content),
  );
  if (required) dialog.addEventListener("cancel", (event) => event.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
  (
    dialog.querySelector(":is(input, textarea):not([type=checkbox], [hidden] *, section *)") ??
    dialog
  ).focus();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Runs `action` on submission, once at a time. */
export function form(action, ...children) {
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    problem.textContent = "";
    try {
      await action();
    } catch (error) {
      if (!element.isConnected) throw error; // its dialog was closed meanwhile
      problem.textContent = error.message;
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h("form", { onsubmit }, children, problem);
  return element;
}

export function confirmDeletion(title, text, action) {
  const confirm = async () => {
    await action();
    dialog.close();
  };
  const choices = h(
    "div.row.end",
    button("Cancel", () => dialog.close()),
    submit("Delete", "danger"),
  );
  const dialog = openDialog(title, form(confirm, h("p", text), choices));
}
