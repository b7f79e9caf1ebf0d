// Starts the page, and shows the view that its URL names.

import { address, currentPlace, go } from "./address.js";
import { openHome } from "./home.js";
import { Layout } from "./layout.js";
import { openConcept } from "./saved/concept-matches.js";
import { openProject } from "./saved/project.js";
import { openSaved } from "./saved/saved.js";
import { openWorkspace } from "./search/workspace.js";
import { ApiError, get, statusOf } from "./server/api.js";
import { watchCollection } from "./server/arrivals.js";
import { adopt, keyHolder, mayWrite, OWNERSHIP } from "./server/key.js";
import { paint as paintOutbox, settled } from "./server/outbox.js";
import { closeDialogs } from "./ui/dialogs.js";
import { button, closestToTarget, find, h, html, link, render, state, waiting } from "./ui/dom.js";
import { messageOf } from "./ui/format.js";
import { isAbort, report } from "./ui/notices.js";

/** @import { Place } from "./address.js" */
/** @import { Child } from "./ui/dom.js" */

/**
 * Loads what a view needs, and gives the view. `signal` aborts when the user leaves it.
 * @typedef {(place: Place, signal: AbortSignal) => Promise<Child>} Opener
 */

const root = find("#app");
let leaving = new AbortController();

/**
 * @param {Place} place
 * @returns {[open: Opener, subject: string]}
 */
function viewOf({ collection, session, project, concept, tab }) {
  if (project) return [openProject, "project"];
  if (session) return [openWorkspace, "search"];
  if (!collection) return [openHome, "page"];
  if (concept) return [openConcept, "concept"];
  return [tab === "saved" ? openSaved : openWorkspace, "collection"];
}

/**
 * @param {unknown} error
 * @param {Place} place
 * @param {string} subject
 */
function failure(error, { collection, session, project }, subject) {
  if (statusOf(error) !== 404) {
    const retry = button("Try again", show, { look: "primary" });
    return state("warning", "This page could not be loaded", messageOf(error), retry);
  }
  const why = `It may have expired or been deleted. ${mayWrite() ? "" : OWNERSHIP}`;
  return state(
    "search",
    `This ${subject} is not here`,
    session || project ? why : messageOf(error),
    subject !== "collection" && collection && link("Start a new search", address({ collection })),
    link("All collections", "/", { look: "primary" }),
  );
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const place = currentPlace();
  const [open, subject] = viewOf(place);
  closeDialogs();
  render(h(Layout, {}, waiting("Loading…")), root);
  try {
    if (!document.body.dataset.scope) adopt(await get("/whoami", { signal }));
    paintOutbox();
    await settled();
    render(await open(place, signal), root);
  } catch (error) {
    if (signal.aborted) return;
    const heading = html`<h1 class="unseen">Error</h1>`;
    render(h(Layout, { heading }, failure(error, place, subject)), root);
    // An ingest that is just starting may be about to create it.
    if (statusOf(error) === 404 && place.collection && subject === "collection")
      watchCollection({ name: place.collection }, show, signal);
  }
}

/** @param {MouseEvent} event */
function followLink(event) {
  const anchor = closestToTarget(event, "a[href='/'], a[href^='/?']");
  if (!(anchor instanceof HTMLAnchorElement)) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
}

/**
 * The second click of a double click would repeat an action, or hit whatever the first has put under
 * the pointer. A button that is meant to be pressed many times has `data-repeats`.
 * @param {MouseEvent} event
 */
function dropSecondClick(event) {
  if (event.detail < 2 || !closestToTarget(event, "a, button:not([data-repeats])")) return;
  event.preventDefault();
  event.stopPropagation();
}

history.scrollRestoration = "manual"; // a search finds its own place again
addEventListener("popstate", show);
addEventListener("click", dropSecondClick, { capture: true });
addEventListener("click", followLink);
keyHolder.subscribe(show);
// Whatever a click or a key set going, its failure is shown.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof ApiError || isAbort(event.reason)) event.preventDefault();
  report(event.reason);
});
show();
