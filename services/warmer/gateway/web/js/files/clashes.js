// New files whose names a collection already has. Those with the same bytes are passed over,
// and for the others the user keeps both, replaces or skips.

import { hasOwnLinks } from "../items/links.js";
import { post } from "../server/api.js";
import { holdersOf, inCalls } from "../server/lookup.js";
import { openDialog } from "../ui/dialogs.js";
import { button, html } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { toast } from "../ui/notices.js";
import { fileList } from "./upload-tray.js";

/** @import { NamedFile, Reasons } from "./files.js" */

/** @typedef {"both" | "replace" | "skip"} Choice */

const MANY_FILES = 20;

/**
 * @param {string} collection
 * @param {string[]} ids
 */
export async function markedAmong(collection, ids) {
  const marked = [];
  for (const some of inCalls(ids)) {
    const reply = await post("/collections/{collection}/items/labelled", {
      path: { collection },
      body: { ids: some },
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
      <p>${collection} has other files with these names. If you keep both, the new ones get a number.</p>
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
    const used = await holdersOf(collection, tried);
    for (const [index, id] of tried.entries())
      if (!used.has(id) && !reserved.has(id)) free.set(open[index], id);
  }
  return free;
}

/**
 * Whether the address gives the file's bytes. It reads no further than the first difference. A hash
 * would be quicker, but browsers compute none on a page that is served over plain HTTP.
 * @param {string} url
 * @param {File} file
 */
async function givesBytesOf(url, file) {
  const { ok, body } = await fetch(url, { cache: "no-store" });
  if (!ok || !body) return false;
  const reader = body.getReader();
  for (let offset = 0; ; ) {
    const { done, value: theirs } = await reader.read();
    if (done) return offset === file.size;
    const ours = new Uint8Array(await file.slice(offset, offset + theirs.length).arrayBuffer());
    if (theirs.some((byte, at) => byte !== ours[at])) return reader.cancel().then(() => false);
    offset += theirs.length;
  }
}

/**
 * Sorts the ids that are in use into those of the same file, and those of another.
 * @param {string} collection
 * @param {NamedFile[]} files
 * @param {Map<string, File>} coming
 */
async function compare(collection, files, coming) {
  const holders = await holdersOf(
    collection,
    files.map(({ id }) => id),
  );
  if (holders.size > MANY_FILES)
    toast(`Comparing ${count(holders.size, "file")} with those in ${collection}…`);
  /** @type {[Set<string>, Set<string>]} */
  const [same, clashes] = [new Set(), new Set()];
  for (const { id, file } of files) {
    const [twin, holder] = [coming.get(id), holders.get(id)];
    if (!twin && !holder) continue;
    const isSame = twin
      ? twin.size === file.size && twin.lastModified === file.lastModified
      : holder && hasOwnLinks(holder) && (await givesBytesOf(holder.media_url ?? "", file));
    (isSame ? same : clashes).add(id);
  }
  return { same, clashes };
}

/**
 * The files to send, under the ids to give them. Null if the user calls the upload off.
 * @param {string} collection
 * @param {NamedFile[]} offered
 * @param {Map<string, File>} coming The files that are still on their way to the collection, by id.
 * @returns {Promise<{files: NamedFile[], skipped: Reasons, replaces: boolean} | null>}
 */
export async function settleClashes(collection, offered, coming) {
  const { same, clashes } = await compare(collection, offered, coming);
  const files = offered.filter(({ id }) => !same.has(id));
  const skipped = [...same].map((id) => ({ id, reason: "It is already there." }));
  if (!clashes.size) return { files, skipped, replaces: false };
  switch (await ask(collection, [...clashes])) {
    case "replace":
      return { files, skipped, replaces: true };
    case "skip":
      return {
        files: files.filter(({ id }) => !clashes.has(id)),
        skipped: [...skipped, ...[...clashes].map((id) => ({ id, reason: "Its name is in use." }))],
        replaces: false,
      };
    case "both": {
      const reserved = new Set([...offered.map(({ id }) => id), ...coming.keys()]);
      const free = await freeIds(collection, [...clashes], reserved);
      const renamed = files.map(({ id, file }) => ({ id: free.get(id) ?? id, file }));
      return { files: renamed, skipped, replaces: false };
    }
    default:
      return null;
  }
}
