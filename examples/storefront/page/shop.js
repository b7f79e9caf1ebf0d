// The shop's page: one session for each visitor, which learns from clicks and answers.

import { absolute, call, connect, NotFound } from "./warmer.js";

/** @import { components } from "openapi" */
/** @typedef {components["schemas"]} Schemas */

const PAGE = 24;
const CLICK_WEIGHT = 0.1;

/** @type {Schemas["NewSession"]} */
const SETTINGS = {
  half_life: 10,
  boost: [
    { filter: { in_stock: false }, factor: 0.2 },
    { filter: { promoted: true }, factor: 2 },
  ],
};

const element = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));
const words = /** @type {HTMLInputElement} */ (element("words"));
const material = /** @type {HTMLSelectElement} */ (element("material"));
let [collection, session] = ["", ""];
let latest = Promise.resolve();

/**
 * Steps run in turn, so that quick clicks are all kept and the last one's page is shown.
 * @param {() => Promise<void>} step
 */
function run(step) {
  latest = latest.then(async () => {
    try {
      if (!session) await begin();
      await step().catch(async (error) => {
        if (!(error instanceof NotFound)) throw error;
        await begin(); // the session has expired, or was erased in another tab
        await step();
      });
    } catch (error) {
      console.error(error);
      element("status").textContent = "Something went wrong. Press Search to try again.";
    }
  });
}

/**
 * @param {string | Node} content
 * @param {Schemas["LabelRound"]} labels
 */
function button(content, labels) {
  const made = Object.assign(document.createElement("button"), { type: "button" });
  made.append(content);
  made.onclick = ({ detail }) => {
    if (detail > 1) return; // a double click's second would hit the product that took this place
    run(async () =>
      show(await call("label", "POST", `${session}/labels`, { ...labels, limit: PAGE })),
    );
  };
  return made;
}

/**
 * @param {Schemas["Hit"]} hit
 * @param {number} place
 */
function card({ id, metadata, thumbnail_url }, place) {
  const ranks = { [id]: place + 1 };
  const alt = String(metadata.title);
  const picture = Object.assign(new Image(), { src: absolute(thumbnail_url ?? ""), alt });
  const made = document.createElement("article");
  made.append(
    button(picture, { positive: [id], weights: { [id]: CLICK_WEIGHT }, ranks }),
    `${alt}, €${metadata.price}${metadata.in_stock ? "" : ", sold out"}`,
    button("More like this", { positive: [id], ranks }),
    button("Not for me", { negative: [id], ranks }),
  );
  return made;
}

/** @param {Schemas["Page"]} page */
function show({ results }) {
  element("products").replaceChildren(...results.map(card));
  element("status").textContent = results.length ? "" : "Nothing fits.";
}

async function search() {
  const worded = /[\p{L}\p{N}]/u.test(words.value) ? { title: { $words: words.value } } : {};
  const chosen = material.value;
  const filter = { ...worded, ...(chosen && { material: chosen }) };
  await call("change_session", "PATCH", session, { filter });

  const query = new URLSearchParams({ field: "material", filter: JSON.stringify(worded) });
  const { fields } = await call("list_fields", "GET", `${collection}/fields?${query}`);
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const { value, count } of fields.material?.values ?? []) counts.set(String(value), count);
  const options = [...counts].map(([name, count]) => new Option(`${name} (${count})`, name));
  material.replaceChildren(new Option("Any material", ""), ...options);
  material.value = chosen;
  show(await call("get_ranking", "GET", `${session}/ranking?limit=${PAGE}`));
}

async function begin() {
  collection = await connect();
  const { sessions } = await call("list_sessions", "GET", `${collection}/sessions?limit=1`);
  const { id } =
    sessions[0] ?? (await call("create_session", "POST", `${collection}/sessions`, SETTINGS));
  session = `/sessions/${id}`;
}

element("search").onsubmit = (event) => {
  event.preventDefault();
  run(search);
};
material.onchange = () => run(search);
element("forget").onclick = () =>
  run(async () => {
    if (!(await fetch("/history", { method: "DELETE" })).ok) throw new Error("Please try again.");
    await begin();
    await search();
    element("status").textContent = "Your clicks have been erased.";
  });
run(search);
