// Turning dropped or chosen files and folders into `{files: [{id, file}], failed, passedOver}`.

import { h } from "./dom.js";

const HIDDEN = /(^|\/)(\.|(__macosx|@eadir|\$recycle\.bin)\/)/i;
const MEDIA =
  /(\.(jpe?g|jpe|jfif|png|webp|gif|tiff?|bmp|avif|hei[cf]|hif|wav|flac|mp3|og[ga]|opus|m4[av]|aac|aiff?|mp4|mov|mkv|webm|avi|3gp)|\/[^./]+)$/i;

/** A file that was chosen by itself is always sent, so that the server can say what is wrong. */
function sift(found, failed = []) {
  const files = found.filter(
    ({ id }) => !id.includes("/") || (MEDIA.test(id) && !HIDDEN.test(id.replace(/^[^/]*/, ""))),
  );
  files.sort((a, b) => (a.id < b.id ? -1 : 1));
  return { files, failed, passedOver: found.length - files.length };
}

async function walk(entry, found, failed) {
  const id = entry.fullPath.slice(1);
  try {
    if (entry.isFile) {
      found.push({ id, file: await new Promise((...ends) => entry.file(...ends)) });
      return;
    }
    const reader = entry.createReader();
    const readSome = () => new Promise((...ends) => reader.readEntries(...ends));
    for (let some; (some = await readSome()).length;) {
      await Promise.all(some.map((inner) => walk(inner, found, failed)));
    }
  } catch {
    failed.push({ id, reason: "The browser cannot read it." });
  }
}

export async function droppedFiles(transfer) {
  const [found, failed] = [[], []];
  // The items are readable only until the drop's handler first waits.
  const walks = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory
      ? walk(entry, found, failed)
      : file && found.push({ id: file.name, file });
  });
  await Promise.all(walks);
  return sift(found, failed);
}

/** Opens the system's picker. `attributes` are those of a file input. */
export function chooseFiles(attributes, use) {
  const onchange = ({ target }) =>
    use(
      sift([...target.files].map((file) => ({ id: file.webkitRelativePath || file.name, file }))),
    );
  h("input", { type: "file", onchange, ...attributes }).click();
}
