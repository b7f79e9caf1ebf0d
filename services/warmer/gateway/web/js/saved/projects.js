// A collection's projects, and the dialog that starts one.

import { address, go } from "../address.js";
import { get, post, remove } from "../server/api.js";
import { confirmDeletion, form, openDialog } from "../ui/dialogs.js";
import { button, field, html, loaded, submit } from "../ui/dom.js";
import { count, date } from "../ui/format.js";
import { useLoad } from "../ui/hooks.js";

/** @import { Collection, Schemas } from "../server/types.js" */
/** @import { Values } from "../ui/dialogs.js" */

/**
 * The classes named in `text`, one a line. Where an encoder reads text, each starts from its name.
 * @param {Collection} collection
 * @param {string} text
 */
export function classesIn({ features }, text) {
  const readsText = Object.values(features).some((feature) => feature.reads_text);
  const names = text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  if (!names.length) throw new Error("Name at least one class.");
  return Object.fromEntries(
    names.map((name) => [name, readsText ? { query: { text: name } } : {}]),
  );
}

export const classesField = () =>
  field("Classes", html`<textarea name="classes" rows="5" required />`, "One on each line.");

/** @param {Collection} collection */
function createProject(collection) {
  const path = { collection: collection.name };
  /** @param {Values} value */
  const create = async (value) => {
    const body = {
      name: value("name").trim(),
      classes: classesIn(collection, value("classes")),
      exclusive: !value("several"),
    };
    const { id } = await post("/collections/{collection}/projects", { path, body });
    go(address({ ...path, project: id }));
  };
  openDialog("New project", () =>
    form(
      create,
      field("Name", html`<input name="name" required pattern=".*\\S.*" autocomplete="off" />`),
      classesField(),
      html`
        <label class="check"><input type="checkbox" name="several" />An item may have several classes</label>
        <div class="row end">${submit("Create")}</div>`,
    ),
  );
}

/** @param {{collection: Collection}} props */
export function Projects({ collection }) {
  const path = { collection: collection.name };
  const projects = useLoad(
    (signal) => get("/collections/{collection}/projects", { path, signal }),
    [],
  );
  /** @param {Schemas["Project"]} project */
  function entry({ id, name, sessions, created_at, can_manage }) {
    const erase = () =>
      confirmDeletion(`Delete ${name}?`, "Its classes and answers will be deleted for good.", () =>
        remove("/projects/{project}", { path: { project: id } }).then(() => go(location.href)),
      );
    return html`
      <li key=${id}>
        <a class="entry" href=${address({ ...path, project: id })}>
          <strong>${name}</strong>
          <small>${count(Object.keys(sessions).length, "class", "classes")} · ${date(created_at)}</small>
        </a>
        ${can_manage && button(`Delete ${name}`, erase, { look: "bare", symbol: "trash" })}
      </li>`;
  }
  const none = html`<p class="note">None yet. A project sorts the items into several classes at once.</p>`;
  return html`
    <section aria-label="Projects">
      <div class="row apart">
        <h2>Projects</h2>
        ${button("New project", () => createProject(collection), { symbol: "plus" })}
      </div>
      ${loaded(projects, (all) => (all.projects.length ? html`<ul class="entries">${all.projects.map(entry)}</ul>` : none))}
    </section>`;
}
