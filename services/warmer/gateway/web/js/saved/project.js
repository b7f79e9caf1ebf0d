// The view of a project: one item at a time, whose class a number key gives.

import { address } from "../address.js";
import { ProjectExport } from "../finish/export.js";
import { picture } from "../items/card.js";
import { nameOf, stage } from "../items/media.js";
import { Layout } from "../layout.js";
import { ADVICE } from "../search/panel.js";
import { copyLink } from "../search/sharing.js";
import { get, patch, post } from "../server/api.js";
import { form, openDialog } from "../ui/dialogs.js";
import { button, find, h, html, loaded, state, submit, undoButton, waiting } from "../ui/dom.js";
import { chance, count, messageOf, number } from "../ui/format.js";
import { useLoad, useState, useStore, useWhileShown } from "../ui/hooks.js";
import { useKeys } from "../ui/shortcuts.js";
import { classesField, classesIn } from "./projects.js";
import { Questions } from "./questions.js";
import { trail } from "./saved.js";

/** @import { Collection, Schemas } from "../server/types.js" */
/** @import { Opener } from "../main.js" */
/** @import { Question } from "./questions.js" */

const NUMBER_KEYS = 9;
const PAUSE_MS = 1000;
const DISAGREEMENTS = 12;

/** @param {Schemas["ClassOpinion"][]} opinions */
const whoSaidWhat = (opinions) =>
  opinions
    .map(({ author, classes }) => `${author ?? "Someone"}: ${classes.join(" and ") || "none"}`)
    .join(", ");

/**
 * Where an item may have several classes, each button is a switch and Enter gives the answer.
 * @param {{item: Question, questions: Questions}} props
 */
function Answers({ item, questions }) {
  const { exclusive } = questions.project;
  const [ticks, setTicks] = useState({ item, names: /** @type {string[]} */ ([]) });
  const chosen = ticks.item === item ? ticks.names : [];
  /** @param {string} name */
  const pick = (name) => () => {
    if (exclusive) return questions.answer([name]);
    const names = chosen.includes(name)
      ? chosen.filter((each) => each !== name)
      : [...chosen, name];
    setTicks({ item, names });
  };
  const names = questions.classes;
  const keys = {
    ...Object.fromEntries(
      names.slice(0, NUMBER_KEYS).map((name, index) => [index + 1, pick(name)]),
    ),
    0: () => questions.answer([]),
    s: () => questions.answer("skip"),
    Enter: () => chosen.length > 0 && questions.answer(chosen),
  };
  // A digit that names no class must not stand for the letter that it does elsewhere.
  useKeys(window, { 3: () => false, ...keys });
  const classes = names.map((name, index) => {
    const likely = item.classes.find((each) => each.name === name);
    const key = index < NUMBER_KEYS ? index + 1 : undefined;
    return html`
      <button type="button" class="button" onClick=${pick(name)} aria-keyshortcuts=${key}
        aria-pressed=${exclusive ? undefined : chosen.includes(name)}>
        ${key && html`<kbd class="needs-keyboard" aria-hidden="true">${key}</kbd>`}
        <span>${name}</span> <small>${likely && `${chance(likely.probability)} likely`}</small>
      </button>`;
  });
  return html`
    <div class="classes" role="group" aria-label="Its class">
      ${classes}
      ${!exclusive && button("These", keys.Enter, { look: "primary", key: "Enter", "aria-disabled": !chosen.length })}
      ${button("None of these", keys[0], { key: "0" })}
      ${button("Skip", keys.s, { look: "quiet", symbol: "skip", key: "S" })}
    </div>`;
}

/** @param {Questions} questions */
function question(questions) {
  const [item] = questions.open;
  if (item)
    return html`
      ${stage(questions.project.collection, item)}
      <p class="note" role="status" data-id=${item.id}>${nameOf(item)}</p>
      ${item.opinions && html`<p class="note">${whoSaidWhat(item.opinions)}</p>`}
      ${h(Answers, { item, questions })}`;
  if (questions.isFetching) return waiting("Choosing what to ask…");
  const again = button("Try again", () => questions.fetch());
  if (questions.error)
    return state("warning", "No items could be loaded", messageOf(questions.error), again);
  return state(
    "flag",
    "Nothing is left to ask",
    "Every item is answered, or is with a colleague.",
    again,
  );
}

/**
 * @param {Schemas["ProjectProgress"]} progress
 * @param {string} collection
 */
function standing({ answered, classes, confused }, collection) {
  const entries = Object.entries(classes).map(
    ([name, { session, positives, advice }]) => html`
      <li>
        <a class="entry" href=${address({ collection, session })}>
          <strong>${name}</strong><small>${count(positives, "example")} · ${ADVICE[advice]}</small>
        </a>
      </li>`,
  );
  const mixUps = confused.map(
    (pair) =>
      html`<p class="note">${pair.count} of ${pair.out_of} in ${pair.actual} look like ${pair.taken_for}.</p>`,
  );
  return html`<h2>${number(answered)} answered</h2><ul class="entries">${entries}</ul>${mixUps}`;
}

/**
 * @param {Schemas["ProjectDisagreements"]} disagreements
 * @param {Questions} questions
 */
function disputes({ total, results }, questions) {
  if (!total) return null;
  const { collection, can_manage } = questions.project;
  const entries = results.map((item) => {
    const review = () => {
      questions.review(item);
      find("main").focus(); // so that Enter gives the answer
      scrollTo(0, 0);
    };
    return html`
      <li key=${item.id}>
        ${picture(collection, item, review, { "aria-label": nameOf(item) })}
        <small>${whoSaidWhat(item.opinions)}</small>
      </li>`;
  });
  const effect = can_manage
    ? "Your answer then replaces everyone's."
    : "The project's maker can settle them.";
  return html`
    <section aria-label="Disagreements">
      <h2>${count(total, "disagreement")}</h2>
      <p class="note">Choose one to answer it again. ${effect}</p>
      <ul class="gallery">${entries}</ul>
    </section>`;
}

/** @param {{collection: Collection, questions: Questions}} props */
function Project({ collection, questions }) {
  const { project, path } = questions;
  useStore(questions);
  useWhileShown(() => questions.fetch(), []);
  const undo = () => questions.undo();
  useKeys(window, { z: undo });
  const changes = [project.version, questions.classes.length];
  const progress = useLoad(
    (signal) => get("/projects/{project}/progress", { path, signal }),
    changes,
    PAUSE_MS,
  );
  const disagreements = useLoad(
    (signal) =>
      get("/projects/{project}/disagreements", { path, query: { limit: DISAGREEMENTS }, signal }),
    changes,
    PAUSE_MS,
  );
  const addClasses = () =>
    openDialog("Add classes", (close) =>
      form(
        async (value) => {
          const body = { classes: classesIn(collection, value("classes")) };
          await post("/projects/{project}/classes", { path, body });
          await questions.refresh();
          close();
        },
        classesField(),
        html`<div class="row end">${submit("Add")}</div>`,
      ),
    );
  const share = async () => {
    if (!project.shared) await patch("/projects/{project}", { path, body: { shared: true } });
    await questions.refresh();
    await copyLink("answer");
  };
  const content = html`
    <div class="project">
      <div class="question">
        <div class="row apart"><h1>${project.name}</h1>${undoButton(undo, questions.canUndo)}</div>
        ${question(questions)}
      </div>
      <aside aria-label="This project">
        <section>
          ${loaded(progress, (value) => standing(value, collection.name))}
          <div class="row">
            ${project.can_manage && button("Add classes", addClasses, { symbol: "plus" })}
            ${button("Share", share, { symbol: "link" })}
          </div>
        </section>
        ${project.shared && loaded(disagreements, (value) => disputes(value, questions))}
        ${h(ProjectExport, path)}
      </aside>
    </div>`;
  return h(Layout, { title: project.name, heading: trail(collection.name) }, content);
}

/** @type {Opener} */
export async function openProject(place, signal) {
  const project = await get("/projects/{project}", {
    path: { project: place.project ?? "" },
    signal,
  });
  const path = { collection: project.collection };
  const collection = await get("/collections/{collection}", { path, signal });
  return h(Project, { collection, questions: new Questions(project, signal) });
}
