// Sending files in small groups. An upload goes on while the user moves around the page.

import { path, post, resultOf } from "./api.js";
import { showUpload } from "./upload-tray.js";

const GROUP_FILES = 24;
const GROUP_BYTES = 16 * 2 ** 20;
const LANES = 2; // one group travels while the server reads another

/** Fires `arrived` when a collection may have new items. */
export const uploads = new EventTarget();

function grouped(files) {
  const groups = [];
  let bytes = Infinity;
  for (const each of files) {
    bytes += each.file.size;
    if (bytes > GROUP_BYTES || groups.at(-1).length === GROUP_FILES) {
      groups.push([]);
      bytes = each.file.size;
    }
    groups.at(-1).push(each);
  }
  return groups;
}

function formOf(group) {
  const body = new FormData();
  body.set("ids", JSON.stringify(group.map(({ id }) => id)));
  for (const { file } of group) body.append("files", file, "file");
  return body;
}

export async function upload(collection, { files, failed, passedOver }) {
  const distinct = files.filter(({ id }, index) => id !== files[index - 1]?.id);
  const twins = files.filter(({ id }, index) => id === files[index - 1]?.id);
  const queue = grouped(distinct);
  const tally = {
    collection,
    passedOver,
    total: distinct.length,
    results: new Map(),
    failed: [
      ...failed,
      ...twins.map(({ id }) => ({ id, reason: "Another of these files has the same name." })),
    ],
    unsent: [],
  };
  const stop = () => tally.unsent.push(...queue.splice(0).flat());
  const paint = showUpload(tally, stop, () =>
    upload(collection, { files: tally.unsent, failed: [], passedOver: 0 }),
  );

  async function send(group) {
    const watch = ({ result }) => {
      if (result) tally.results.set(group, result);
      uploads.dispatchEvent(new Event("arrived"));
      paint();
    };
    try {
      const job = await post(path`/collections/${collection}/media`, formOf(group));
      watch({ result: await resultOf(job, { watch }) });
    } catch (error) {
      if (![413, 422].includes(error.status)) {
        tally.problem = error.message;
        tally.results.delete(group);
        tally.unsent.push(...group);
        stop();
      } else if (group.length > 1) {
        queue.unshift(...group.map((each) => [each])); // finds the file that is at fault
      } else {
        watch({
          result: {
            ingested: 0,
            unchanged: 0,
            superseded: 0,
            failed: [{ id: group[0].id, reason: error.message }],
          },
        });
      }
    }
  }

  async function lane() {
    while (queue.length) await send(queue.shift());
  }

  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  await Promise.all(Array.from({ length: LANES }, lane));
  removeEventListener("beforeunload", warn);
  tally.hasEnded = true;
  paint();
}
