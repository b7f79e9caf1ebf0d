// Starts the page, and shows the view that its URL names.

import { address, currentPlace, go } from "./address.js";
import { get } from "./api.js";
import { watchCollection } from "./arrivals.js";
import { closeDialogs } from "./dialogs.js";
import { button, fill, h, state, waiting } from "./dom.js";
import { showHome } from "./home.js";
import { adopt, showKey } from "./key.js";
import { report } from "./notices.js";
import { showShortcuts } from "./shortcuts.js";
import { switchTheme } from "./theme.js";
import { showWorkspace } from "./workspace.js";

const main = document.querySelector("main");
const heading = document.getElementById("place");
let leaving = new AbortController();

function failure(error, { collection, session }) {
  if (error.status !== 404) {
    const retry = button("Try again", show, { look: "primary" });
    return state("warning", "This page could not be loaded", error.message, retry);
  }
  const why = "It may have expired or been deleted, or it may belong to another key.";
  return state(
    "search",
    session ? "This search is not here" : "This collection is not here",
    session ? why : error.message,
    session && collection && h("a.button", { href: address({ collection }) }, "Start a new search"),
    h("a.button.primary", { href: "/" }, "All collections"),
  );
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const place = currentPlace();
  closeDialogs();
  document.title = "Warmer";
  fill(heading);
  fill(main, waiting("Loading…"));
  main.focus({ preventScroll: true });
  try {
    if (!document.body.dataset.scope) adopt(await get("/whoami", {}, signal));
    const view = place.collection || place.session ? showWorkspace : showHome;
    await view({ main, heading, place, signal });
  } catch (error) {
    if (signal.aborted) return;
    fill(heading, h("h1.unseen", "Error"));
    fill(main, failure(error, place));
    // An ingest that is just starting may be about to create it.
    if (error.status === 404 && !place.session)
      watchCollection({ name: place.collection }, show, signal);
  }
}

function followLink(event) {
  const link = event.target.closest("a[href='/'], a[href^='/?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
}

fill(
  document.getElementById("tools"),
  button("Keyboard shortcuts", showShortcuts, {
    look: "bare.needs-keyboard",
    symbol: "keyboard",
    key: "?",
  }),
  button("Switch between light and dark", switchTheme, { look: "bare", symbol: "theme" }),
  button("Your key", showKey, { look: "bare.needs-key", symbol: "key" }),
);
addEventListener("popstate", show);
addEventListener("click", followLink);
// Whatever a click or a key set going, its failure is shown.
addEventListener("unhandledrejection", (event) => {
  if ("status" in event.reason || event.reason.name === "AbortError") event.preventDefault();
  report(event.reason);
});
show();
