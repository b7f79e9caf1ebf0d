// Sending files in small groups. An upload goes on while the user moves around the page.

import { post, resultOf, statusOf } from "../server/api.js";
import { messageOf } from "../ui/format.js";
import { settleClashes } from "./clashes.js";
import { showUpload } from "./upload-tray.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Found, NamedFile } from "./files.js" */

/**
 * How an upload is going.
 * @typedef {object} Tally
 * @property {string} collection
 * @property {number} total
 * @property {Found["passedOver"]} passedOver
 * @property {Map<NamedFile[], Schemas["MediaResult"]>} results The server's counts for each group.
 * @property {Found["failed"]} failed The files that failed before they were sent.
 * @property {NamedFile[]} unsent
 * @property {boolean} hasEnded
 * @property {string} [problem] Why the upload stopped early.
 */

const GROUP_FILES = 24;
const GROUP_BYTES = 16 * 2 ** 20;
const FEW_FILES = 32;
const LANES = 2; // one group travels while the server reads another

/** Fires `written` when a collection may have changed, and `replaced` when its files have. */
export const uploads = new EventTarget();

/**
 * The first file, the middle one, the two quarters, and so on, as in the server's `spreading.py`.
 * @param {NamedFile[]} files
 */
function spread(files) {
  if (files.length <= FEW_FILES) return files;
  let shares = [0];
  while (shares.length < files.length) {
    shares = [...shares, ...shares.map((share, _, all) => share + 0.5 / all.length)];
  }
  return [...new Set(shares.map((share) => files[Math.floor(share * files.length)]))];
}

/** @param {NamedFile[]} files */
function grouped(files) {
  /** @type {NamedFile[][]} */
  const groups = [];
  let bytes = Infinity;
  for (const each of files) {
    bytes += each.file.size;
    if (bytes > GROUP_BYTES || groups.at(-1)?.length === GROUP_FILES) {
      groups.push([]);
      bytes = each.file.size;
    }
    groups.at(-1)?.push(each);
  }
  return groups;
}

/** @type {Set<{collection: string, files: NamedFile[]}>} */
const underWay = new Set();

/**
 * Adds the files, once the user has said what is to become of those whose names are taken.
 * @param {string} collection
 * @param {Found} found
 */
export async function upload(collection, { files, failed, passedOver }) {
  const distinct = files.filter(({ id }, index) => id !== files[index - 1]?.id);
  const twins = files
    .filter(({ id }, index) => id === files[index - 1]?.id)
    .map(({ id }) => ({ id, reason: "Another of these files has the same name." }));
  const coming = [...underWay].flatMap((each) =>
    each.collection === collection ? each.files : [],
  );
  const settled = await settleClashes(
    collection,
    distinct,
    new Map(coming.map(({ id, file }) => [id, file])),
  );
  if (!settled) return;
  const found = {
    files: settled.files,
    failed: [...failed, ...twins],
    passedOver: [...passedOver, ...settled.skipped],
  };
  await sendAll(collection, found, settled.replaces);
}

/**
 * @param {string} collection
 * @param {Found} found
 * @param {boolean} replaces
 * @returns {Promise<void>}
 */
async function sendAll(collection, { files, failed, passedOver }, replaces) {
  const queue = grouped(spread(files));
  /** @type {Tally} */
  const tally = {
    collection,
    passedOver,
    total: files.length,
    results: new Map(),
    failed,
    unsent: [],
    hasEnded: false,
  };
  const stop = () => tally.unsent.push(...queue.splice(0).flat());
  const paint = showUpload(tally, stop, () =>
    sendAll(collection, { files: tally.unsent, failed: [], passedOver: [] }, replaces),
  );

  /** @param {NamedFile[]} group */
  async function send(group) {
    /** @param {Schemas["MediaResult"] | null} result */
    const watch = (result) => {
      if (result) tally.results.set(group, result);
      uploads.dispatchEvent(new Event("written"));
      paint();
    };
    try {
      const job = await post("/collections/{collection}/media", {
        path: { collection },
        form: {
          ids: JSON.stringify(group.map(({ id }) => id)),
          files: group.map(({ file }) => file),
        },
      });
      watch(await resultOf(job, { watch }));
    } catch (error) {
      if (![413, 422].includes(statusOf(error))) {
        tally.problem = messageOf(error);
        tally.results.delete(group);
        tally.unsent.push(...group);
        stop();
      } else if (group.length > 1) {
        queue.unshift(...group.map((each) => [each])); // finds the file that is at fault
      } else {
        watch({
          ingested: 0,
          unchanged: 0,
          superseded: 0,
          failed: [{ id: group[0].id, reason: messageOf(error) }],
          left_out: [],
          replaced: [],
          returned: 0,
        });
      }
    }
  }

  async function lane() {
    for (let group = queue.shift(); group; group = queue.shift()) await send(group);
  }

  /** @param {Event} event */
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  const entry = { collection, files };
  underWay.add(entry);
  await Promise.all(Array.from({ length: LANES }, lane));
  underWay.delete(entry);
  if (replaces) uploads.dispatchEvent(new Event("replaced"));
  removeEventListener("beforeunload", warn);
  tally.hasEnded = true;
  paint();
}
