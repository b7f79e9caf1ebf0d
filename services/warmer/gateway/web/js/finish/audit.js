// Audits: the user judges a random sample, and learns how good the result is.

import { pollSeconds } from "../search/session.js";
import { get, poll, post } from "../server/api.js";
import { settled } from "../server/outbox.js";
import { form } from "../ui/dialogs.js";
import { button, html, loaded, oneAtATime, submit } from "../ui/dom.js";
import { count, date, number, percent } from "../ui/format.js";
import { useLoad, useRef, useState, useWhileShown } from "../ui/hooks.js";
import { judge } from "./judging.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Session } from "../search/session.js" */

/** @typedef {Schemas["Audit"] & Pick<Schemas["AuditSummary"], "created_at">} DatedAudit */

const LISTED = 5;

/**
 * A number that rises when anyone draws or answers an audit, and a way to look for that at once.
 * @param {Session} session
 * @returns {[changes: number, look: () => Promise<void>]}
 */
export function useAuditChanges(session) {
  const [changes, setChanges] = useState(0);
  const seen = useRef("");
  const look = async (isOwn = true) => {
    const now = JSON.stringify(await get("/sessions/{session}/audits", { path: session.path }));
    if (isOwn || (seen.current && seen.current !== now)) setChanges((times) => times + 1);
    seen.current = now;
  };
  useWhileShown((signal) => {
    look(false).catch(() => {}); // the list of audits says why
    poll(
      () => look(false),
      () => pollSeconds(session.stored.shared),
      signal,
    );
  }, []);
  return [changes, look];
}

/** @param {Schemas["Estimate"]} estimate */
function estimates(estimate) {
  /**
   * @param {string} title
   * @param {Schemas["Interval"]} interval
   * @param {(value: number) => string} show
   */
  const figure = (title, { value, low, high }, show) => html`
    <div>
      <dt>${title}</dt>
      <dd><strong>${show(value)}</strong><small>${show(low)} to ${show(high)}</small></dd>
    </div>`;
  return html`
    <dl class="estimates">
      ${figure("Precision", estimate.precision, percent)}
      ${figure("Recall", estimate.recall, percent)}
      ${figure("True matches", estimate.matches, number)}
    </dl>`;
}

/**
 * The newest audits, with their open items or their estimates.
 * @param {Session} session
 * @param {AbortSignal} signal
 * @returns {Promise<DatedAudit[]>}
 */
async function latestAudits(session, signal) {
  const { audits } = await get("/sessions/{session}/audits", {
    path: session.path,
    query: { limit: LISTED },
    signal,
  });
  return Promise.all(
    audits.map(async ({ id, created_at }) => ({
      ...(await get("/audits/{audit}", { path: { audit: id }, signal })),
      created_at,
    })),
  );
}

/**
 * `shown` is the result that the page counts, and `answered` hears that answers may have corrected it.
 * @param {{session: Session, recall: number | null, shown?: Schemas["Cutoff"], changes: number, answered: () => unknown}} props
 */
export function Audits({ session, recall, shown, changes, answered }) {
  const audits = useLoad((signal) => latestAudits(session, signal), [changes]);
  /** @param {Schemas["Audit"]} audit */
  const work = async (audit) => {
    if (audit.items.length) await judge(session.collection, audit);
    await answered();
  };
  const start = async () => {
    await settled();
    await work(await post("/sessions/{session}/audits", { path: session.path, body: { recall } }));
  };
  /** @param {DatedAudit} audit */
  const entry = ({ id, created_at, version, cutoff, result_size, confidence, estimate, items }) => {
    const resume = async () => work(await get("/audits/{audit}", { path: { audit: id } }));
    const difference =
      version !== session.stored.version
        ? "The search has changed since."
        : cutoff !== shown?.cutoff && "It has another cut-off.";
    const size = count(result_size, "match", "matches");
    const subject = difference
      ? html`<strong>Of another result, which had ${size}.</strong> ${difference}`
      : html`<strong>Of the result above</strong>, which had ${size} before any audit.`;
    const notes = [
      created_at && `Drawn ${date(created_at)}.`,
      estimate && `The ranges are ${percent(confidence)} intervals.`,
      estimate && `The answers alone prove a recall of ${percent(estimate.proved_recall)}.`,
    ];
    return html`
      <li key=${id} class="stack ${difference ? "outdated" : ""}">
        <p>${shown && subject}</p>
        ${estimate ? estimates(estimate) : button(`Continue the audit (${items.length} left)`, oneAtATime(resume))}
        <small>${notes.filter(Boolean).join(" ")}</small>
      </li>`;
  };
  const explanation =
    "Judge a random sample of about 60 items, to learn what share of the result is right (its precision) and what share of the true matches it holds (its recall). Your answers correct the export, but teach nothing.";
  return html`
    <section>
      <h2>Check the result</h2>
      <p class="note">${explanation}</p>
      ${loaded(audits, (all) => all.length > 0 && html`<ul class="stack">${all.map(entry)}</ul>`)}
      ${shown && html`<small>An audit of this result can prove a recall of at most ${percent(shown.provable_recall)}.</small>`}
      ${form(start, html`<div>${submit(audits.value?.length ? "Start another audit" : "Start an audit", "plain")}</div>`)}
    </section>`;
}
