// One item, large, with its details. Marking by keyboard moves on to the next.

import { markButtons, markKeys, paintMarks } from "./card.js";
import { openDialog } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { plain } from "./format.js";
import { nameOf, stage } from "./media.js";
import { bindKeys } from "./shortcuts.js";

const MINIATURES = 12;

function details(item, known) {
  const others = (title, ids) =>
    ids?.length > 0 && [
      h("h3", title),
      h(
        "div.miniatures",
        ids.slice(0, MINIATURES).map((id) => known.miniature(id)),
      ),
    ];
  const facts = [
    ["id", item.id],
    ...(item.score == null ? [] : [["score", item.score.toPrecision(3)]]),
    ...Object.entries(item.metadata),
  ];
  return [
    others("Ranked here because it is like", item.because),
    others("Near-copies", item.duplicates),
    h(
      "dl.facts",
      facts.map(([name, value]) => [h("dt", name), h("dd", plain(value))]),
    ),
    item.media_url &&
      h("a", { href: item.media_url, target: "_blank", rel: "noopener" }, "Open the original"),
  ];
}

/** `left(index)` hears where the user was on closing. */
export function openViewer(items, index, { session, known, startFrom }, left) {
  const [screen, about, closed] = [h("div.screen"), h("div.about"), new AbortController()];
  const label = () => session.labels.get(items[index].id);
  const paint = () => paintMarks(dialog, label());
  const mark = (chosen) => session.mark([items[index].id], chosen);
  const similar = () => startFrom(items[index]);
  const step = (by) => items[index + by] && show((index += by));
  const previous = button("Previous", () => step(-1), { look: "bare", symbol: "previous" });
  const next = button("Next", () => step(1), { look: "bare", symbol: "next" });
  const marks = markButtons((chosen) => mark(chosen === label() ? null : chosen));
  const side = h(
    "div.side",
    button("More like this", similar, { symbol: "search", key: "M" }),
    about,
  );
  const dialog = openDialog("Item", [screen, h("div.row.controls", previous, marks, next), side], {
    look: "viewer",
  });

  function show() {
    const item = items[index];
    dialog.querySelector("h2").textContent = dialog.ariaLabel = nameOf(item);
    fill(screen, stage(item));
    fill(about, details(item, known));
    if (!dialog.contains(document.activeElement)) dialog.focus();
    previous.ariaDisabled = index === 0;
    next.ariaDisabled = index === items.length - 1;
    paint();
  }

  bindKeys(dialog, {
    ...markKeys((chosen) => {
      mark(chosen);
      if (chosen) step(1);
    }),
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    " ": () => dialog.close(),
    m: similar,
    z: async () => {
      const changed = await session.undo();
      const place = items.findIndex(({ id }) => changed.includes(id));
      if (place >= 0) step(place - index);
    },
  });
  session.addEventListener("change", paint, { signal: closed.signal });
  dialog.addEventListener("close", () => {
    closed.abort();
    left?.(index);
  });
  show();
}
