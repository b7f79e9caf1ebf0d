// The ways to start a search: from text, from an item or from a file.

import { address, currentPlace, go } from "../address.js";
import { chooseFiles } from "../files/files.js";
import { wordFields } from "../items/words.js";
import { button, html } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { useLoad, useRef, useStore } from "../ui/hooks.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/notices.js";
import { useKeys } from "../ui/shortcuts.js";
import { Store } from "../ui/store.js";

/** @import { Collection } from "../server/types.js" */
/** @import { Found } from "../files/files.js" */
/** @import { Session, Start } from "./session.js" */
/** @import { Context } from "./workspace.js" */

/** @param {Collection} collection */
export const takesFiles = ({ features }) => Object.values(features).every((each) => each.encoder);

const PAUSE_MS = 200;
const BY_WORDS = "Search speech, captions and keywords";

/**
 * What a sentence can find, or null if it can find nothing.
 * @param {Collection} collection
 * @param {string[]} worded The fields that hold words.
 */
function invitation({ features }, worded) {
  const reading = Object.values(features).filter((feature) => feature.reads_text);
  const [hears, sees] = [true, false].map((x) =>
    reading.some(({ sense }) => (sense === "audio") === x),
  );
  if (hears && worded.includes("speech"))
    return sees ? "Describe what is seen, heard or said" : "Describe a sound, or type what is said";
  if (hears) return sees ? "Describe what is seen or heard" : "Describe a sound";
  if (sees) return "Describe what you are looking for";
  return worded.length ? BY_WORDS : null;
}

/** Starts other searches, and takes the user there. */
export class Starter extends Store {
  isBusy = false;

  /**
   * @param {Session} session
   * @param {AbortSignal} signal
   */
  constructor(session, signal) {
    super();
    this.session = session;
    this.signal = signal;
  }

  /**
   * @param {Start} from
   * @param {File} [file]
   */
  async start(from, file) {
    if (this.isBusy) return;
    this.isBusy = true;
    this.notify();
    try {
      const { id, collection } = await this.session.startAnother(from, file);
      const { why, facets } = currentPlace();
      if (!this.signal.aborted) go(address({ collection, session: id, why, facets }));
    } finally {
      this.isBusy = false;
      this.notify();
    }
  }

  /** @param {Found} found */
  fromFiles = ({ files }) => {
    if (files.length === 1) return this.start({}, files[0].file);
    toast("A search starts from one file. Choose just one.", { isError: true });
  };
}

/** @param {{context: Context}} props */
export function Starts({ context: { collection, session, starter, configure } }) {
  const words = useRef(/** @type {HTMLInputElement | null} */ (null));
  useStore(starter);
  const asksForWords = invitation(collection, []) !== invitation(collection, ["speech"]);
  const worded = useLoad(
    async (signal) => (asksForWords ? wordFields(collection.name, signal) : []),
    [asksForWords && collection.revision],
    PAUSE_MS,
  );
  const described = invitation(collection, worded.value ?? []);
  useKeys(window, { "/": () => words.current?.select() ?? Boolean(words.current) });

  /** @param {Event} event */
  async function search(event) {
    event.preventDefault();
    const text = words.current?.value.trim();
    if (!text) return;
    const { query, can_manage } = session.stored;
    if (!can_manage || !session.labels.size) return starter.start({ query: { text } });
    await configure({ query: { text, without: query?.without } });
    const start =
      query?.file || query?.item || query?.vectors
        ? " The sentence replaces the example that you started from."
        : "";
    toast(
      `Kept your ${count(session.labels.size, "mark")}.${start} To start without marks, press New search.`,
    );
  }

  const box = html`
    <form class="words" role="search" onSubmit=${search}>
      ${icon("search")}
      <input type="search" ref=${words} maxlength="2000" aria-label="Search by text"
        placeholder=${described ?? BY_WORDS}
        defaultValue=${session.stored.query?.text ?? ""} />
    </form>`;
  const byFile = () => chooseFiles({}, starter.fromFiles);
  return html`
    <div class="starts" aria-busy=${starter.isBusy || undefined}>
      ${(described || session.stored.query?.text) && box}
      ${takesFiles(collection) && button("Search by file", byFile, { look: "brief", symbol: "search" })}
    </div>`;
}
