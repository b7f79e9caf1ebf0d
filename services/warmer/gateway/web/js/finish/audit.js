// Audits: the user judges a random sample, and learns how good the result is.

import { get, post } from "../server/api.js";
import { form } from "../ui/dialogs.js";
import { button, html, loaded, submit } from "../ui/dom.js";
import { date, number, percent } from "../ui/format.js";
import { useLoad } from "../ui/hooks.js";
import { judge } from "./judging.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Session } from "../search/session.js" */

/** @typedef {Schemas["Audit"] & Pick<Schemas["AuditSummary"], "created_at">} DatedAudit */

const LISTED = 5;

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
 * `answered` hears that answers may have corrected the result.
 * @param {{session: Session, recall: number | null, answered: () => void}} props
 */
export function Audits({ session, recall, answered }) {
  const audits = useLoad((signal) => latestAudits(session, signal), []);
  /** @param {Schemas["Audit"]} audit */
  const work = async (audit) => {
    if (audit.items.length) await judge(session.collection, audit);
    audits.reload();
    answered();
  };
  const start = async () => {
    await session.settled();
    await work(await post("/sessions/{session}/audits", { path: session.path, body: { recall } }));
  };
  /** @param {DatedAudit} audit */
  const entry = ({ id, created_at, version, confidence, estimate, items }) => {
    const resume = async () => work(await get("/audits/{audit}", { path: { audit: id } }));
    const notes = [
      created_at && `Drawn ${date(created_at)}.`,
      version !== session.stored.version && "The search has changed since.",
      estimate && `The ranges are ${percent(confidence)} intervals.`,
    ];
    return html`
      <li key=${id} class="stack">
        ${estimate ? estimates(estimate) : button(`Continue the audit (${items.length} left)`, resume)}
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
      ${form(start, html`<div>${submit(audits.value?.length ? "Start another audit" : "Start an audit", "plain")}</div>`)}
    </section>`;
}
