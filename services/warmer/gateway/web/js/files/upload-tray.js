// The corner of the page that shows how uploads are going.

import { button, html, render } from "../ui/dom.js";
import { count, number } from "../ui/format.js";

/** @import { Schemas } from "../server/types.js" */
/** @import { Tally } from "./uploads.js" */

const FILES_LISTED = 500;
const tray = document.body.appendChild(
  Object.assign(document.createElement("div"), { className: "tray" }),
);

/** @param {Schemas["FailedFile"][]} files */
export const fileList = (files) => html`
  <ul class="files" tabindex="0">
    ${files.slice(0, FILES_LISTED).map(({ id, reason }) => html`<li><strong>${id}</strong>${reason}</li>`)}
    ${files.length > FILES_LISTED && html`<li>And ${number(files.length - FILES_LISTED)} more</li>`}
  </ul>`;

/** @param {Tally} tally */
function account(tally) {
  const results = [...tally.results.values()];
  /** @param {(result: Schemas["MediaResult"]) => number} pick */
  const sum = (pick) => results.reduce((total, each) => total + pick(each), 0);
  const refused = results.flatMap((each) => each.failed);
  const failed = [...tally.failed, ...refused];
  const partial = results
    .flatMap((each) => each.left_out)
    .map(({ id, reason, start, end }) => ({
      id,
      reason: start === null ? reason : `From ${start} s to ${end} s: ${reason}`,
    }));
  const replaced = results
    .flatMap((each) => each.replaced)
    .map(({ id, kept_as }) => ({
      id,
      reason: `It is not an edit of the earlier file, which is kept as missing: ${kept_as}`,
    }));
  const added = sum((each) => each.ingested);
  const known = sum((each) => each.unchanged + each.superseded);
  const done = added + known + refused.length;
  /** @type {[amount: number, what: string][]} */
  const amounts = [
    [tally.hasEnded ? 0 : done, `of ${number(tally.total)} done`],
    [known, "already there"],
    [sum((each) => each.returned), "back after being missing"],
    [replaced.length, "in place of other content"],
    [failed.length, "failed"],
    [new Set(partial.map(({ id }) => id)).size, "added only in part"],
    [tally.passedOver.length, "passed over"],
    [tally.unsent.length, "not sent"],
  ];
  const summary = amounts
    .filter(([amount]) => amount)
    .map(([amount, what]) => `${number(amount)} ${what}`)
    .join(" · ");
  return { added, done, summary, listed: [...failed, ...replaced, ...partial] };
}

/**
 * Returns the function that redraws it from `tally`.
 * @param {Tally} tally
 * @param {() => unknown} stop
 * @param {() => unknown} resume
 */
export function showUpload(tally, stop, resume) {
  const box = tray.appendChild(document.createElement("section"));
  box.ariaLabel = "Upload";
  const dismiss = () => box.remove();
  const sendRest = () => {
    dismiss();
    resume();
  };

  function paint() {
    const { hasEnded, total, collection, passedOver, problem, unsent } = tally;
    const { added, done, summary, listed } = account(tally);
    const heading = hasEnded ? `Added ${count(added, "file")}` : `Adding ${count(total, "file")}`;
    const action = hasEnded
      ? button("Dismiss", dismiss, { look: "bare", symbol: "close" })
      : button("Stop", stop, { look: "quiet" });
    const others = html`<details><summary>Which were passed over</summary>${fileList(passedOver)}</details>`;
    const content = html`
      <div class="row apart"><strong role="status">${heading} to ${collection}</strong>${action}</div>
      ${!hasEnded && html`<progress max=${total || 1} value=${done || undefined} aria-label="Files read" />`}
      ${summary && html`<p class="note">${summary}</p>`}
      ${problem && html`<p class="problem">${problem}</p>`}
      ${listed.length > 0 && fileList(listed)}
      ${passedOver.length > 0 && others}
      ${hasEnded && unsent.length > 0 && button("Send the rest", sendRest)}`;
    render(content, box);
    if (hasEnded && !summary) setTimeout(dismiss, 8000);
  }
  paint();
  return paint;
}
