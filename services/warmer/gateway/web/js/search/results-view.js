// The middle of the workspace: either tab's cards, and the bar that moves the search on.

import { button, h, html, state, undoButton, waiting } from "../ui/dom.js";
import { count, messageOf, sentence } from "../ui/format.js";
import { useMemo, useRef, useWhileShown } from "../ui/hooks.js";
import { announce, toast } from "../ui/notices.js";
import { useKeys } from "../ui/shortcuts.js";
import { Grid } from "./grid.js";
import { GridFocus } from "./grid-focus.js";
import { PAGE } from "./ranking.js";
import { placeOf } from "./session.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { ShownItem } from "../server/types.js" */
/** @import { Results } from "./results.js" */
/** @import { Context } from "./workspace.js" */

const AHEAD_PIXELS = 800;
const HINTS = {
  sample: "A varied sample to start from. Mark anything close to what you want as right.",
  best: "The best items that you have not marked yet. Mark a few, then update the results.",
  teach: "Your answers on these will teach Warmer the most.",
};

/**
 * Beneath the cards. Coming near it loads the ranking's next page.
 * @param {{results: Results, whyEmpty: () => Child}} props
 */
function Foot({ results, whyEmpty }) {
  const { items, loading, error, ranking } = results;
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  const mayGrow = ranking?.hasMore && !loading && !error;
  // Observing anew reports at once if the end is still in sight.
  useWhileShown(
    (signal) => {
      if (!mayGrow || !element.current) return;
      const nearEnd = new IntersectionObserver(
        (entries) => entries.at(-1)?.isIntersecting && results.more(),
        { rootMargin: `${AHEAD_PIXELS}px` },
      );
      nearEnd.observe(element.current);
      signal.addEventListener("abort", () => nearEnd.disconnect());
    },
    [mayGrow, items],
  );

  function content() {
    if (loading) return loading === "more" && waiting("Loading more…");
    if (error && items.length)
      return html`
        <p class="problem" role="alert">${messageOf(error)}</p>
        ${button("Try again", () => results.more())}`;
    if (error) {
      const retry = button("Try again", () => results.restart(), { look: "primary" });
      return state("warning", "The results could not be loaded", messageOf(error), retry);
    }
    if (!items.length) return whyEmpty();
    return (
      items.length > PAGE && !ranking?.hasMore && html`<p class="note">That is everything.</p>`
    );
  }
  return html`<div class="foot" ref=${element}>${content()}</div>`;
}

/** @param {{context: Context, whyEmpty: () => Child}} props */
export function ResultsView({ context, whyEmpty }) {
  const { session, results } = context;
  const { items, arrived, isSample, newMarks } = results;
  const focus = useMemo(() => new GridFocus(results), []);
  results.columns = () => focus.columns;
  results.place = () => focus.place;
  const [isTeaching, isLoading] = [results.tab === "teach", results.loading === "first"];
  /** @param {ShownItem} item */
  const isOpen = (item) => !session.labelOf(item);

  function rejectRest() {
    if (isLoading) return;
    const covered = focus.covered();
    const meant = isTeaching
      ? items.filter((_, index) => !covered.includes(index))
      : focus.onScreen().map((index) => items[index]);
    const unmarked = meant.filter(isOpen);
    session.mark(unmarked, "negative");
    announce(`Marked ${count(unmarked.length, "item")} wrong.`);
  }

  async function undo() {
    const changed = await session.undo();
    if (!changed.length) return;
    const index = placeOf(results.items, changed);
    const text = `Took back ${count(changed.length, "mark")}.`;
    if (index >= 0) {
      focus.moveTo(index);
      announce(text);
    } else {
      toast(text);
      if (results.tab === "best" || !results.items.length) await results.restart();
    }
  }

  const advance = () => results.advance();
  useKeys(window, { z: undo, x: rejectRest, Enter: advance });

  const changes = [newMarks && count(newMarks, "new mark"), arrived && count(arrived, "new item")];
  const news = isTeaching
    ? `${items.length - items.filter(isOpen).length} of ${items.length} marked`
    : changes.filter(Boolean).join(" · ");
  const next = isTeaching
    ? "Next batch"
    : isSample && !newMarks && session.stored.can_manage
      ? "Another sample"
      : "Update results";
  const look = [(isTeaching || newMarks || arrived) && "primary", isLoading && "working"];
  const bar = html`
    <div class="actions">
      ${undoButton(undo, session.canUndo, "brief")}
      <p class="note">${news}</p>
      ${button("Rest are wrong", rejectRest, { key: "X", "aria-disabled": !items.some(isOpen) })}
      <button type="button" class="button ${look.filter(Boolean).join(" ")}" aria-keyshortcuts="Enter"
        onClick=${advance}>
        <span>${next}</span><kbd class="needs-keyboard" aria-hidden="true">↵</kbd>
      </button>
    </div>`;
  const hint = HINTS[isTeaching ? "teach" : isSample ? "sample" : "best"];
  return html`
    <div class="results">
      ${(items.length > 0 || isLoading) && html`<p class="hint">${hint}</p>`}
      ${results.ranking?.warnings.map((text) => html`<p class="hint problem">${sentence(text)}</p>`)}
      ${h(Grid, { context, focus })}
      ${h(Foot, { results, whyEmpty })}
      ${(items.length > 0 || session.canUndo) && bar}
    </div>`;
}
