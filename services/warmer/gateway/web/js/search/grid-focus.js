// Which card of the grid the keys act on. Most cards of a long list are not in the document, so a
// card is known by its place among the results.

import { Store } from "../ui/store.js";

/** @import { Results } from "./results.js" */

/** How many cards make a block. `cards.css` allows only numbers of columns that divide it. */
export const BLOCK = 120;

/**
 * The place among the results of the card that holds the element.
 * @param {Element} element
 */
export function indexOf(element) {
  const card = element.closest(".card");
  const block = card?.parentElement;
  return card && block ? Number(block.dataset.start) + [...block.children].indexOf(card) : -1;
}

export class GridFocus extends Store {
  /** @type {{current: HTMLElement | null}} */
  list = { current: null };
  index = 0;
  /** Whether that card has just been marked by key, and had no next one to move on to. */
  isAnswered = false;
  /** @type {{scroll: boolean} | null} A move that waits for its card to be drawn. */
  #move = null;

  /** @param {Results} results */
  constructor(results) {
    super();
    this.results = results;
  }

  /** The place of the first card in the block that has the focus. */
  get start() {
    return this.index - (this.index % BLOCK);
  }

  get isWithin() {
    return Boolean(this.list.current?.contains(document.activeElement));
  }

  get columns() {
    const block = this.list.current?.querySelector("ul:not(:empty)");
    return block ? getComputedStyle(block).gridTemplateColumns.split(" ").length : 1;
  }

  /**
   * Makes it the grid's one stop for the Tab key.
   * @param {number} index
   */
  rest(index) {
    const former = this.start;
    this.index = Math.max(0, index);
    this.settle();
    if (this.start !== former) this.notify();
  }

  /** @param {number} index */
  moveTo(index, scroll = true) {
    if (!this.results.items[index]) return;
    this.isAnswered = false;
    this.#move = { scroll };
    this.rest(index);
  }

  /** Brings the document in step, if the card has been drawn. */
  settle() {
    const { current: list } = this.list;
    const card = list?.children[this.start / BLOCK]?.children[this.index - this.start];
    if (!(card instanceof HTMLElement)) return;
    list?.querySelector(".card[tabindex='0']")?.setAttribute("tabindex", "-1");
    card.tabIndex = 0;
    const move = this.#move;
    this.#move = null;
    if (move) card.focus({ preventScroll: true });
    if (move?.scroll) card.scrollIntoView({ block: "nearest" });
  }

  /** The place of the card in focus if it can be seen, and else of the first that can. */
  get place() {
    const seen = this.onScreen();
    return seen.includes(this.index) ? this.index : (seen[0] ?? this.index);
  }

  /** The places of the cards whose pictures lie between the bars, and under nothing. */
  onScreen() {
    const top = document.querySelector(".toolbar")?.getBoundingClientRect().bottom ?? 0;
    const bottom = document.querySelector(".actions")?.getBoundingClientRect().top ?? innerHeight;
    const covered = this.covered();
    return this.#where((box) => box.top >= top - 1 && box.bottom <= bottom).filter(
      (index) => !covered.includes(index),
    );
  }

  /** The places of the cards whose pictures lie under the tray of uploads, or under a notice. */
  covered() {
    const covers = [...document.querySelectorAll(".tray section, :popover-open")].map((each) =>
      each.getBoundingClientRect(),
    );
    return this.#where((a) =>
      covers.some(
        (b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom,
      ),
    );
  }

  /** @param {(box: DOMRect) => boolean} test */
  #where(test) {
    const pictures = [...(this.list.current?.querySelectorAll(".card > .picture") ?? [])];
    return pictures.filter((each) => test(each.getBoundingClientRect())).map(indexOf);
  }
}
