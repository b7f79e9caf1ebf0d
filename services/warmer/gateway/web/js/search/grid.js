// The grid of cards, and moving through it by keyboard.

import { Card, markKeys, WORDS } from "../items/card.js";
import { nameOf } from "../items/media.js";
import { openViewer } from "../items/viewer.js";
import { h, html } from "../ui/dom.js";
import {
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  useStore,
  useWhileShown,
} from "../ui/hooks.js";
import { announce } from "../ui/notices.js";
import { useKeys } from "../ui/shortcuts.js";
import { BLOCK, indexOf } from "./grid-focus.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Label, ShownItem } from "../server/types.js" */
/** @import { GridFocus } from "./grid-focus.js" */
/** @import { Context } from "./workspace.js" */

const NEAR_PIXELS = 1200;

/**
 * @param {Context} context
 * @param {GridFocus} focus
 * @param {(item: ShownItem) => unknown} enlarge
 */
function gridKeys({ session, results, startFrom }, focus, enlarge) {
  // Without a card in focus, a key only shows which card the next one will act on.
  /** @param {(item: ShownItem) => unknown} act */
  const onCard = (act) => () => {
    if (!results.items.length || results.loading === "first") return false;
    if (focus.isWithin) act(results.items[focus.index]);
    else focus.moveTo(focus.index);
  };
  /** @param {() => number} steps */
  const move = (steps) =>
    onCard(() => {
      focus.isAnswered = false;
      focus.moveTo(focus.index + steps());
    });
  /** @param {Label | null} label */
  const mark = (label) =>
    onCard((item) => {
      if (label && focus.isAnswered) {
        announce("That was the last item. Press Enter for more.");
        return focus.moveTo(focus.index + 1); // a page may have come meanwhile
      }
      session.mark([item], label);
      focus.isAnswered = Boolean(label);
      if (label) focus.moveTo(focus.index + 1);
      announce(`${nameOf(item)}: ${label ? WORDS[label] : "cleared"}`);
    })();
  return {
    ...markKeys(mark),
    ArrowLeft: move(() => -1),
    ArrowRight: move(() => 1),
    ArrowUp: move(() => -focus.columns),
    ArrowDown: move(() => focus.columns),
    " ": () => focus.isWithin && onCard(enlarge)(),
    m: onCard(startFrom),
  };
}

/**
 * Its cards are in the document only while it is near the screen or has the focus, so that the cost
 * of a mark does not grow with the list. Without them, it keeps the height that it last had.
 * @param {{items: ShownItem[], start: number, focus: GridFocus, draw: (item: ShownItem) => Child}} props
 */
function Block({ items, start, focus, draw }) {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  const [isNear, setNear] = useState(false);
  useStore(focus, () => focus.start === start);
  useWhileShown((signal) => {
    const near = new IntersectionObserver((entries) => setNear(!!entries.at(-1)?.isIntersecting), {
      rootMargin: `${NEAR_PIXELS}px`,
    });
    if (element.current) near.observe(element.current);
    signal.addEventListener("abort", () => near.disconnect());
  }, []);
  const hasFocus = focus.start === start;
  useLayoutEffect(() => {
    if (hasFocus) focus.settle();
  }, [hasFocus]);
  const own = items.slice(start, start + BLOCK);
  const isDrawn = isNear || hasFocus;
  return html`
    <ul aria-label="Results" aria-hidden=${!isDrawn || undefined} data-start=${start} ref=${element}
      style=${{ "--cards": String(own.length) }}>
      ${isDrawn && own.map(draw)}
    </ul>`;
}

/** @param {{context: Context, focus: GridFocus}} props */
export function Grid({ context, focus }) {
  const { results } = context;
  const { items, showings } = results;
  const isWaiting = results.loading === "first";
  const hadFocus = focus.isWithin; // read before the cards are replaced
  /** @param {ShownItem} item */
  const enlarge = async (item) => {
    const last = await openViewer(results.items, item, { ...context, supply: results });
    focus.moveTo(results.items.findIndex(({ id }) => id === last.id));
  };
  /** @param {FocusEvent & {target: Element}} event */
  const follow = ({ target }) => {
    const index = indexOf(target);
    if (index !== focus.index || !target.matches(".card")) focus.moveTo(index, false);
  };
  useKeys(window, gridKeys(context, focus, enlarge));
  useLayoutEffect(() => {
    focus.isAnswered = false;
    focus.rest(0);
    scrollTo(0, 0);
    if (hadFocus || results.startsAt) focus.moveTo(results.startsAt, results.startsAt > 0);
  }, [showings]);
  useLayoutEffect(() => {
    focus.rest(Math.min(focus.index, items.length - 1));
  }, [items]);
  const blocks = useMemo(() => {
    /** @param {ShownItem} item */
    const draw = (item) => h(Card, { item, context, enlarge, key: item.id });
    return Array.from({ length: Math.ceil(items.length / BLOCK) }, (_, index) =>
      h(Block, { items, start: index * BLOCK, focus, draw, key: `${showings} ${index}` }),
    );
  }, [items]);
  const blanks = () =>
    html`<ul>${Array.from({ length: 12 }, () => html`<li class="blank" />`)}</ul>`;
  return useMemo(
    () => html`
      <div class="grid" aria-busy=${isWaiting || undefined} ref=${focus.list} onfocusin=${follow}>
        ${isWaiting && !items.length ? blanks() : blocks}
      </div>`,
    [blocks, isWaiting],
  );
}
