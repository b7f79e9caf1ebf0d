// Taking the result away: where the matches end, how far to trust them, and every way out.

import { amend, currentPlace } from "../address.js";
import { SaveConcept } from "../saved/concepts.js";
import { get } from "../server/api.js";
import { h, html, loaded, state, undoButton } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { useLoad, useState, useWhileShown } from "../ui/hooks.js";
import { toast } from "../ui/notices.js";
import { useKeys } from "../ui/shortcuts.js";
import { Audits, useAuditChanges } from "./audit.js";
import { borderline, matchCount, slider } from "./cutoff.js";
import { Doubts } from "./doubts.js";
import { EventCounts } from "./events.js";
import { SessionExport } from "./export.js";
import { Target } from "./target.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Loading } from "../ui/hooks.js" */
/** @import { Context } from "../search/workspace.js" */

const AROUND = 6;
const PAUSE_MS = 250;

/** @typedef {{context: Context, progress: Loading<Schemas["Progress"] | null>}} Props */

/**
 * The recall that the slider asks for, or null. A link names it, and this browser remembers it.
 * @param {string} session
 * @returns {[recall: number | null, move: (recall: number | null) => void]}
 */
function useRecall(session) {
  const name = `warmer.recall.${session}`;
  const [recall, move] = useState(() => {
    const asked = Number(currentPlace().recall ?? localStorage.getItem(name));
    return asked > 0 && asked <= 1 ? asked : null;
  });
  useWhileShown(() => {
    amend({ recall: recall !== null && String(recall) });
    if (recall === null) localStorage.removeItem(name);
    else localStorage.setItem(name, String(recall));
  }, [recall]);
  return [recall, move];
}

/** @param {Props & {undo: Child}} props */
function Matches({ context, progress, undo }) {
  const { collection, session } = context;
  const [recall, move] = useRecall(session.path.session);
  const [changes, answered] = useAuditChanges(session);
  useWhileShown(() => changes && progress.reload(), [changes]);
  const inputs = [recall, session.stored.version, collection.revision, changes];
  const cutoff = useLoad(
    (signal) =>
      get("/sessions/{session}/cutoff", {
        path: session.path,
        query: { recall, around: AROUND },
        signal,
      }),
    inputs,
    PAUSE_MS,
  );
  /**
   * @param {string} by
   * @param {AbortSignal} signal
   */
  const read = (by, signal) =>
    get("/sessions/{session}/events", { path: session.path, query: { by, recall }, signal });
  /** @param {Schemas["Cutoff"]} value */
  const draw = (value) => html`
    <div class="row apart summary">${matchCount(value, recall === null)}${slider(value, recall, move)}</div>
    ${borderline(value, context)}`;
  return html`
    <section class="cutoff whole" aria-busy=${cutoff.isLoading || session.isSaving}>
      <h2 class="unseen">The matches</h2>
      ${loaded(cutoff, draw, "Counting the matches…")}
    </section>
    ${h(EventCounts, { collection: collection.name, read, inputs })}
    ${h(Doubts, { context, undo })}
    ${h(SessionExport, { session, recall })}
    ${h(Audits, { session, recall, shown: cutoff.value, changes, answered })}
    ${h(Target, { session, target: progress.value?.target })}
    ${h(SaveConcept, { session, recall })}`;
}

/** @param {Props} props */
export function Finish({ context, progress }) {
  const { session } = context;
  const takeBack = async () => {
    const changed = await session.undo();
    if (changed.length) toast(`Took back ${count(changed.length, "mark")}.`);
  };
  useKeys(window, { z: takeBack });
  const undo = undoButton(takeBack, session.canUndo);
  if (session.id && session.knowsAMatch)
    return html`<div class="finish">${h(Matches, { context, progress, undo })}</div>`;
  const text =
    "Mark at least one item right. Then you can count, check and export the matches here.";
  return html`
    <div class="finish">
      <div class="whole">${state("flag", "No matches yet", text, session.canUndo && undo)}</div>
      ${session.id && session.labels.size > 0 && h(SessionExport, { session, recall: null })}
    </div>`;
}
