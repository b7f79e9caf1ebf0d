// Saving a search as a concept, and the concepts that a collection has.

import { address, go } from "../address.js";
import { get, getFile, post, remove, statusOf } from "../server/api.js";
import { settled } from "../server/outbox.js";
import { confirmDeletion, form, openDialog } from "../ui/dialogs.js";
import { button, check, field, html, link, loaded, oneAtATime, submit } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { count, date, marks } from "../ui/format.js";
import { useLoad, useState } from "../ui/hooks.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Values } from "../ui/dialogs.js" */
/** @import { Session } from "../search/session.js" */

/**
 * A moved cut-off is taken only on request. The slider counts the marked items as found, but the
 * concept has only its scores, so the same cut-off can leave it with almost nothing.
 * @param {{session: Session, recall: number | null}} props
 */
export function SaveConcept({ session, recall }) {
  const { collection } = session;
  const [saved, setSaved] = useState(/** @type {Schemas["Concept"] | null} */ (null));
  const [takesSlider, setTakesSlider] = useState(false);
  const { value: matches, isLoading } = useLoad(
    async (signal) =>
      saved &&
      get("/collections/{collection}/concepts/{concept}/matches", {
        path: { collection, concept: saved.name },
        query: { limit: 1 },
        signal,
      }),
    [saved],
  );
  /**
   * @param {string} name
   * @param {boolean} new_version
   */
  const store = async (name, new_version) => {
    await settled();
    const body = { ...session.path, name, new_version, recall: takesSlider ? recall : null };
    setSaved(await post("/collections/{collection}/concepts", { path: { collection }, body }));
  };
  /** @param {Values} value */
  const save = async (value) => {
    const name = value("name").trim();
    await store(name, name === saved?.name).catch((error) => {
      if (statusOf(error) !== 409) throw error;
      openDialog(`There is a concept ${name} already`, (close) =>
        form(
          () => store(name, true).then(close),
          html`
            <p>Save this search as its next version? Whatever uses the concept will then use that one.</p>
            <div class="row end">${button("Cancel", close)}${submit("Save as the next version")}</div>`,
        ),
      );
    });
  };
  const name = html`
    <input name="name" required pattern=".*\\S.*" maxlength="64" autocomplete="off"
      defaultValue=${session.stored.concept?.name ?? ""} />`;
  const reach =
    matches && !isLoading && ` It matches ${count(matches.total, "item")} of this collection.`;
  const outcome =
    saved &&
    html`Saved version ${saved.version} of <a href=${address({ collection, concept: saved.name })}>${saved.name}</a>.${reach}`;
  return html`
    <section>
      <h2>Save as a concept</h2>
      <p class="note">Keep what you taught under a name, to see which files match as you add them.</p>
      ${recall !== null && check("Use the cut-off that I have moved, not the default", takesSlider, setTakesSlider)}
      ${form(save, html`<div class="row fields">${field("Concept name", name)}${submit("Save", "plain")}</div>`)}
      <p class="note" role="status">${outcome}</p>
    </section>`;
}

/**
 * The buttons that reopen a concept and download it.
 * @param {string} collection
 * @param {Schemas["Concept"]} concept
 */
export function conceptActions(collection, { name, can_reopen }) {
  const reopen = async () => {
    const body = { concept: name };
    const { id } = await post("/collections/{collection}/sessions", { path: { collection }, body });
    go(address({ collection, session: id }));
  };
  const saveModel = async () => {
    const path = { collection, concept: name };
    const model = await getFile("/collections/{collection}/concepts/{concept}/onnx", { path });
    download(URL.createObjectURL(model), `${name}.onnx`);
  };
  return [
    can_reopen && button("Teach it further", oneAtATime(reopen), { look: "quiet" }),
    button("ONNX", oneAtATime(saveModel), {
      look: "quiet needs-all",
      symbol: "download",
      "aria-label": `Download ${name} as ONNX`,
    }),
  ];
}

/** @param {{collection: string}} props */
export function Concepts({ collection }) {
  const concepts = useLoad(
    (signal) => get("/collections/{collection}/concepts", { path: { collection }, signal }),
    [],
  );
  /** @param {Schemas["Concept"]} concept */
  function entry(concept) {
    const { name, version, created_at } = concept;
    const path = { collection, concept: name };
    const erase = () =>
      confirmDeletion(
        `Delete ${name}?`,
        "Programs that use this concept will no longer find it.",
        () =>
          remove("/collections/{collection}/concepts/{concept}", { path }).then(concepts.reload),
      );
    return html`
      <li key=${name}>
        <a class="entry" href=${address(path)}>
          <strong>${name}</strong>
          <small>${marks(concept)} · version ${version} · ${date(created_at)}</small>
        </a>
        ${link("New matches", address(path), { look: "quiet" })}
        ${conceptActions(collection, concept)}
        ${button(`Delete ${name}`, erase, { look: "bare", symbol: "trash" })}
      </li>`;
  }
  const none = html`<p class="note">None yet. Save a search as a concept under Finish.</p>`;
  return html`
    <section aria-label="Concepts">
      <h2>Concepts</h2>
      ${loaded(concepts, (all) => (all.concepts.length ? html`<ul class="entries">${all.concepts.map(entry)}</ul>` : none))}
    </section>`;
}
