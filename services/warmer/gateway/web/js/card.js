// One result, and the three buttons that mark it.

import { button, h } from "./dom.js";
import { clock, count } from "./format.js";
import { icon } from "./icons.js";
import { kindOf, nameOf, thumbnail } from "./media.js";

export const WORDS = { positive: "Right", negative: "Wrong", skip: "Skip" };
const KEYS = { positive: "Y", negative: "N", skip: "S" };

/** The shortcuts for `mark(label)`. */
export const markKeys = (mark) => ({
  y: () => mark("positive"),
  n: () => mark("negative"),
  s: () => mark("skip"),
  Backspace: () => mark(null),
});

export const markButtons = (press, attributes) =>
  h(
    "div.marks",
    Object.keys(WORDS).map((label) =>
      button(WORDS[label], () => press(label), {
        look: label,
        symbol: label,
        key: KEYS[label],
        value: label,
        ...attributes,
      }),
    ),
  );

export function paintMarks(element, label) {
  element.dataset.label = label ?? "";
  for (const each of element.querySelectorAll(".marks button"))
    each.ariaPressed = each.value === label;
}

export function paintCard(element, item, label) {
  if (element.dataset.label === (label ?? "")) return;
  paintMarks(element, label);
  element.ariaLabel = label
    ? `${nameOf(item)}, marked ${WORDS[label].toLowerCase()}`
    : nameOf(item);
}

/** The card is one stop for the Tab key; its buttons have shortcuts. */
export function card(item, known, { toggle, enlarge, startFrom }) {
  const plays = ["audio", "video"].includes(kindOf(item));
  return h(
    "li.card",
    { tabindex: -1, "data-id": item.id },
    h(
      "button.picture",
      { type: "button", tabindex: -1, onclick: enlarge },
      h("span.unseen", plays ? "Play" : "Enlarge"),
      thumbnail(item),
      h(
        "span.badges",
        plays && h("span", icon("play"), item.time != null && clock(item.time)),
        item.duplicates?.length > 0 &&
          h("span", `+${count(item.duplicates.length, "copy", "copies")}`),
      ),
    ),
    button("More like this", startFrom, {
      look: "bare.similar",
      symbol: "search",
      key: "M",
      tabindex: -1,
    }),
    h("p.name", { title: item.id }, h("bdi", item.parent ?? item.id)),
    item.because?.length > 0 &&
      h(
        "p.because",
        "Like",
        item.because.map((id) => known.miniature(id)),
      ),
    markButtons(toggle, { tabindex: -1 }),
  );
}
