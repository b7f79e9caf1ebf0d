// New files whose names a collection already has. The user keeps both, replaces or skips.

import { post } from "../server/api.js";
import { idsInUse } from "../server/lookup.js";
import { openDialog } from "../ui/dialogs.js";
import { button, html } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { fileList } from "./upload-tray.js";

/** @import { NamedFile, Reasons } from "./files.js" */

/** @typedef {"both" | "replace" | "skip"} Choice */

const IDS_PER_CALL = 5000;

/**
 * @param {string} collection
 * @param {string[]} ids
 */
async function markedAmong(collection, ids) {
  const marked = [];
  for (let start = 0; start < ids.length; start += IDS_PER_CALL) {
    const reply = await post("/collections/{collection}/items/labelled", {
      path: { collection },
      body: { ids: ids.slice(start, start + IDS_PER_CALL) },
    });
    marked.push(...reply.ids);
  }
  return new Set(marked);
}

/**
 * Null if the user closes the dialog.
 * @param {string} collection
 * @param {string[]} ids
 * @returns {Promise<Choice | null>}
 */
async function ask(collection, ids) {
  const marked = await markedAmong(collection, ids);
  const warning = `If you replace them, the marks on ${count(marked.size, "file")} pass only to an edit of the same picture or sound. Other files are kept as missing, with their marks.`;
  /** @type {Choice | null} */
  let choice = null;
  await openDialog(`${count(ids.length, "name is", "names are")} already in use`, (close) => {
    /** @param {Choice} chosen */
    const choose = (chosen) => () => {
      choice = chosen;
      close();
    };
    return html`
      <p>${collection} has files with these names. If you keep both, the new ones get a number.</p>
      ${marked.size > 0 && html`<p class="problem">${warning}</p>`}
      ${fileList(ids.map((id) => ({ id, reason: marked.has(id) ? "Marked in a search" : "" })))}
      <div class="row end">
        ${button("Skip these", choose("skip"))}
        ${button("Replace", choose("replace"))}
        ${button("Keep both", choose("both"), { look: "primary" })}
      </div>`;
  });
  return choice;
}

/**
 * A free id for each of the ids: `a.jpg` becomes `a (2).jpg`, or `a (3).jpg` if that is in use.
 * @param {string} collection
 * @param {string[]} ids
 * @param {Set<string>} reserved
 */
async function freeIds(collection, ids, reserved) {
  /** @type {Map<string, string>} */
  const free = new Map();
  for (let copy = 2; free.size < ids.length; copy++) {
    const open = ids.filter((id) => !free.has(id));
    const tried = open.map((id) => id.replace(/(\.[^./]*)?$/, ` (${copy})$1`));
    const used = await idsInUse(collection, tried);
    for (const [index, id] of tried.entries())
      if (!used.has(id) && !reserved.has(id)) free.set(open[index], id);
  }
  return free;
}

/**
 * The files to send, under the ids to give them. Null if the user calls the upload off.
 * @param {string} collection
 * @param {NamedFile[]} files
 * @param {Set<string>} coming The ids of files that are still on their way to the collection.
 * @returns {Promise<{files: NamedFile[], skipped: Reasons, replaces: boolean} | null>}
 */
export async function settleClashes(collection, files, coming) {
  const ids = files.map(({ id }) => id);
  const used = await idsInUse(collection, ids);
  const clashes = new Set(ids.filter((id) => used.has(id) || coming.has(id)));
  if (!clashes.size) return { files, skipped: [], replaces: false };
  switch (await ask(collection, [...clashes])) {
    case "replace":
      return { files, skipped: [], replaces: true };
    case "skip":
      return {
        files: files.filter(({ id }) => !clashes.has(id)),
        skipped: [...clashes].map((id) => ({ id, reason: "Its name is in use." })),
        replaces: false,
      };
    case "both": {
      const free = await freeIds(collection, [...clashes], new Set([...ids, ...coming]));
      const renamed = files.map(({ id, file }) => ({ id: free.get(id) ?? id, file }));
      return { files: renamed, skipped: [], replaces: false };
    }
    default:
      return null;
  }
}
