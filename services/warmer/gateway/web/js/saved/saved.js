// The view of what a collection has kept: its projects, concepts, searches and missing files.

import { address } from "../address.js";
import { Layout } from "../layout.js";
import { get } from "../server/api.js";
import { mayWrite } from "../server/key.js";
import { h, html, link } from "../ui/dom.js";
import { Concepts } from "./concepts.js";
import { MissingFiles } from "./missing.js";
import { Projects } from "./projects.js";
import { Searches } from "./searches.js";

/** @import { Collection } from "../server/types.js" */
/** @import { Opener } from "../main.js" */

/**
 * The links back, for the bar at the top.
 * @param {string} collection
 */
export const trail = (collection) => html`
  <a class="trail" href=${address({ collection })}>${collection}</a>
  ${link("Saved", address({ collection, tab: "saved" }), { look: "brief", symbol: "saved" })}`;

/** @param {{collection: Collection}} props */
function Saved({ collection }) {
  const { name } = collection;
  const content = html`
    <div class="home saved">
      <div class="row apart">
        <h1>Saved in ${name}</h1>
        ${link("New search", address({ collection: name }), { look: "primary", symbol: "plus" })}
      </div>
      ${h(Concepts, { collection: name })}
      ${h(Projects, { collection })}
      ${h(Searches, { collection: name })}
      ${mayWrite() && h(MissingFiles, { collection: name })}
    </div>`;
  return h(Layout, { title: `Saved in ${name}`, heading: trail(name) }, content);
}

/** @type {Opener} */
export const openSaved = async ({ collection = "" }, signal) =>
  h(Saved, {
    collection: await get("/collections/{collection}", { path: { collection }, signal }),
  });
