// The API key. It lives in the browser's storage. The link that the server prints brings one in
// its fragment, which is sent nowhere, and is taken out of the address at once.

import { form, openDialog } from "../ui/dialogs.js";
import { button, field, html, submit } from "../ui/dom.js";
import { Store } from "../ui/store.js";

/** @import { Values } from "../ui/dialogs.js" */
/** @import { Reply, Route } from "./types.js" */

const NAME = "warmer.key";
/** @satisfies {Route<"get">} */
const WHOAMI = "/whoami";
/** @type {Promise<void> | null} */
let asking = null;

const keyInAddress = () => new URLSearchParams(location.hash.slice(1)).get("key");
const linked = keyInAddress();
if (linked) history.replaceState(null, "", location.pathname + location.search);
addEventListener("hashchange", () => keyInAddress() && location.reload());

export const OWNERSHIP =
  "A key of scope search opens only the searches and projects that it made, and those that are shared. To go on with one under a new key, send its address to someone whose key has scope write, and ask them to press Share.";

/** Who the key stands for. It is no secret. */
export let holder = "";

/** Changes when another key has been entered. */
export const keyHolder = new Store();

export const storedKey = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

/**
 * The style sheet hides whatever this identity may not do.
 * @param {Reply<"get", typeof WHOAMI>} identity
 */
export function adopt(identity) {
  holder = `${identity.key_id}/${identity.user ?? ""}`;
  document.body.dataset.scope = identity.scope;
  document.body.classList.toggle("keyed", Boolean(identity.key_id));
  document.body.classList.toggle("filtered", Boolean(identity.filter));
}

export const mayWrite = () => document.body.dataset.scope !== "search";
export const isKeyed = () => document.body.classList.contains("keyed");

function forget() {
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
}

/**
 * @param {string} key
 * @param {Storage} storage
 */
async function accept(key, storage) {
  const headers = { Authorization: `Bearer ${encodeURI(key)}` };
  const response = await fetch(`/v1${WHOAMI}`, { headers });
  if (response.status === 401) throw new Error("The server does not accept this key.");
  if (!response.ok) throw new Error(`The server replied ${response.status}. Try again.`);
  forget();
  storage.setItem(NAME, key);
  adopt(await response.json());
}

/** @param {() => void} close */
function keyForm(close) {
  /** @param {Values} value */
  const enter = async (value) => {
    await accept(value("key").trim(), value("remember") ? localStorage : sessionStorage);
    close();
    keyHolder.notify();
  };
  return form(
    enter,
    storedKey() && html`<p>The key that you used before is no longer accepted. ${OWNERSHIP}</p>`,
    field(
      "API key",
      html`<input name="key" type="password" required autocomplete="off" />`,
      html`Whoever runs the server finds one in the file <code>api-key</code> of its data folder, or
        makes one with <code>warmer keys create</code>.`,
    ),
    html`
      <label class="check"><input name="remember" type="checkbox" />Remember it on this device</label>
      <div class="row end">${submit("Continue")}</div>`,
  );
}

/**
 * Resolves once a valid key is stored. Calls that are refused meanwhile share one dialog.
 * A link's key is tried only now, so that a stranger's link cannot replace a key that works.
 */
export function askForKey() {
  const dialog = () => openDialog("This server needs a key", keyForm, { required: true });
  asking ??= (linked ? accept(linked, localStorage).catch(dialog) : dialog()).then(() => {
    asking = null;
  });
  return asking;
}

export function showKey() {
  const signOut = () => {
    forget();
    location.reload();
  };
  openDialog(
    "Your key",
    () => html`
      <p>You are using a key of scope <strong>${document.body.dataset.scope}</strong>.</p>
      ${!mayWrite() && html`<p class="note">${OWNERSHIP}</p>`}
      <div class="row end">${button("Forget this key", signOut)}</div>`,
  );
}
