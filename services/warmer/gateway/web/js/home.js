// The list of collections.

import { address, go } from "./address.js";
import { DropZones } from "./files/drop.js";
import { thumbnail } from "./items/media.js";
import { Layout } from "./layout.js";
import { createCollection } from "./new-collection.js";
import { get, remove } from "./server/api.js";
import { mayWrite } from "./server/key.js";
import { confirmDeletion } from "./ui/dialogs.js";
import { button, h, html, state } from "./ui/dom.js";
import { count } from "./ui/format.js";
import { useLoad } from "./ui/hooks.js";
import { icon } from "./ui/icons.js";

/** @import { Schemas } from "./server/types.js" */
/** @import { Opener } from "./main.js" */

const COVERS = 3;
const ITEMS_PER_PICTURE = 50; // with its regions
const KINDS = /** @type {const} */ ({
  image: ["picture", "pictures and video"],
  audio: ["sound", "sound"],
  both: ["picture", "pictures, video and sound"],
  vectors: ["vector", "own vectors"],
});

/** @param {string} name */
async function erase(name) {
  const path = { collection: name };
  const { items } = await get("/collections/{collection}", { path }); // the list may be old
  confirmDeletion(
    `Delete ${name}?`,
    `Its ${count(items, "item")}, its searches and its concepts will be deleted for good.`,
    () => remove("/collections/{collection}", { path }).then(() => go("/")),
  );
}

/** @param {{collection: Schemas["ListedCollection"]}} props */
function Tile({ collection: { name, items, features, regions } }) {
  const [sense, other] = new Set(Object.values(features).flatMap((each) => each.sense ?? []));
  const [symbol, kind] = KINDS[other ? "both" : (sense ?? "vectors")];
  const path = { collection: name };
  const query = { limit: regions ? COVERS * ITEMS_PER_PICTURE : COVERS };
  const { value } = useLoad(
    (signal) => get("/collections/{collection}/items", { path, query, signal }),
    [],
  );
  const firsts = value && "items" in value ? value.items : [];
  // A region's thumbnail is that of its whole picture.
  const byPicture = new Map(firsts.map((item) => [`${item.time} ${item.parent ?? item.id}`, item]));
  const covers = [...byPicture.values()]
    .slice(0, COVERS)
    .map((item) => ({ ...item, region: null }));
  return html`
    <li>
      <a href=${address(path)}>
        <div class="cover">${covers[0]?.thumbnail_url ? covers.map((item) => thumbnail(name, item)) : icon(symbol)}</div>
        <h2>${name}</h2>
        <p>${items === null ? kind : `${count(items, "item")} · ${kind}`}</p>
      </a>
      ${button(`Delete ${name}`, () => erase(name), { look: "bare needs-admin", symbol: "trash" })}
    </li>`;
}

/** @param {{collections: Schemas["ListedCollection"][]}} props */
function Home({ collections }) {
  const create = button("New collection", () => createCollection(), {
    look: "primary needs-write",
    symbol: "plus",
  });
  const welcome = mayWrite()
    ? "Make a collection and drop in pictures, sound or video. Then mark a few results right or wrong, and Warmer finds the rest."
    : "Your key can search, but cannot make a collection. Ask whoever runs the server for one.";
  const list = html`
    <div class="row apart">
      <div>
        <h1>Collections</h1>
        <p class="note">Choose one, mark a few results, and Warmer finds the rest.</p>
      </div>
      ${create}
    </div>
    <ul class="collections">${collections.map((collection) => h(Tile, { collection }))}</ul>`;
  const none = html`
    <h1 class="unseen">Collections</h1>
    ${state("picture", "No collections yet", welcome, create)}`;
  return h(
    Layout,
    {},
    html`<div class="home">${collections.length ? list : none}</div>`,
    h(DropZones, {
      zones: mayWrite() ? [["plus", "Make a collection of these", createCollection]] : [],
    }),
  );
}

/** @type {Opener} */
export const openHome = async (_, signal) => h(Home, await get("/collections", { signal }));
