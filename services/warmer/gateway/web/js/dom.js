// Building elements. Strings always become text nodes, so users' text is never parsed as HTML.

import { icon } from "./icons.js";

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("p.note", {title: "x", onclick}, ...children)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** `look` holds class names. With the class `bare`, only the icon shows. */
export function button(label, onclick, { look = "", symbol, key, ...attributes } = {}) {
  const title = key ? `${label} (${key})` : look.includes("bare") && label;
  return h(
    `button.button${look && `.${look}`}`,
    { type: "button", onclick, title, "aria-keyshortcuts": key, ...attributes },
    symbol && icon(symbol),
    h("span", label),
  );
}

export const submit = (label, look = "primary") => h(`button.button.${look}`, h("span", label));

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

export const select = (options, chosen, attributes = {}) =>
  h(
    "select",
    attributes,
    Object.entries(options).map(([value, text]) =>
      h("option", { value, selected: value === chosen }, text),
    ),
  );

/** What stands in for content that is absent, or that failed to load. */
export const state = (symbol, title, text, ...actions) =>
  h("div.state", icon(symbol), h("h2", title), h("p", text), h("div.row", actions));

export const waiting = (text) => h("p.waiting", { role: "status" }, text);
