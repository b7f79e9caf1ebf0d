// Letting colleagues into a search, and saying whose marks are whose.

import { get } from "../server/api.js";
import { isKeyed } from "../server/key.js";
import { form, openDialog } from "../ui/dialogs.js";
import { field, h, html } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { useLoad } from "../ui/hooks.js";
import { toast } from "../ui/notices.js";
import { Switch } from "./toolbar.js";

/** @import { Session } from "./session.js" */

const LATEST = 100;
const PAUSE_MS = 300;

const everyone = () =>
  isKeyed() ? "Anyone whose key sees this collection" : "Anyone with the link";

/** @param {string} work What others can now do. */
export async function copyLink(work) {
  const note = `It holds no key. ${everyone()} can now ${work}.`;
  try {
    await navigator.clipboard.writeText(location.href);
    toast(`Link copied. ${note}`);
  } catch {
    // There is no clipboard on a page that is served over plain HTTP.
    /** @param {{currentTarget: HTMLInputElement}} event */
    const selectAll = (event) => event.currentTarget.select();
    const box = html`<input readonly value=${location.href} onFocus=${selectAll} />`;
    openDialog("Share this link", (close) => form(close, field("Link", box, note)));
  }
}

/** @param {Session} session */
export async function share(session) {
  await session.keep();
  if (!session.stored.shared) await session.configure({ shared: true });
  await copyLink("mark in this search");
}

/**
 * Who has marked in a shared search.
 * @param {{session: Session}} props
 */
export function Team({ session }) {
  useLoad(
    async (signal) => {
      const { positive, negative } = await get("/sessions/{session}/labels", {
        path: session.path,
        query: { limit: LATEST },
        signal,
      });
      session.authors = new Map([...positive, ...negative].map(({ id, author }) => [id, author]));
      session.marks.notify();
      session.notify();
    },
    [session.stored.version],
    PAUSE_MS,
  );
  const authors = Object.entries(session.stored.authors).map(
    ([name, marks]) =>
      html`<li class="row">${name}<span class="total">${number(marks)}</span></li>`,
  );
  const shared =
    session.stored.can_manage &&
    h(Switch, {
      title: "Shared",
      text: `${everyone()} can mark.`,
      isOn: true,
      change: (isOn) => session.configure({ shared: isOn }),
    });
  return html`<section class="team">${shared}<ul aria-label="Marks by author">${authors}</ul></section>`;
}
