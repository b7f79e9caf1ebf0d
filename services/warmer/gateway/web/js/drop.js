// The targets that cover the page while files are dragged over it.

import { h } from "./dom.js";
import { droppedFiles } from "./files.js";
import { icon } from "./icons.js";

const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

/** Each zone is `[icon, label, use]`. The first also takes a drop that misses them all. */
export function acceptDrops(zones, signal) {
  const targets = zones.map(([symbol, label]) => h("div", icon(symbol), label));
  const cover = h("div.drop", targets);
  const under = (event) =>
    Math.max(
      0,
      targets.findIndex((each) => each.contains(event.target)),
    );
  const on = (type, handle) =>
    addEventListener(type, (event) => holdsFiles(event) && handle(event), { signal });

  on("dragover", (event) => {
    event.preventDefault(); // or the browser would leave the page to show the file
    event.dataTransfer.dropEffect = zones.length ? "copy" : "none";
    if (zones.length && !cover.isConnected) document.body.append(cover);
    targets.forEach((each, index) => each.classList.toggle("over", index === under(event)));
  });
  on("dragleave", (event) => event.relatedTarget || cover.remove());
  on("drop", async (event) => {
    event.preventDefault();
    cover.remove();
    zones[under(event)]?.[2](await droppedFiles(event.dataTransfer));
  });
  // No pointer events come during a drag, so one means that it has ended.
  cover.addEventListener("pointermove", () => cover.remove());
  signal.addEventListener("abort", () => cover.remove());
}
