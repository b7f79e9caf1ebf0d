// Calls Warmer with the visitor's token. The types come from its OpenAPI document.

/** @import { operations } from "openapi" */

/**
 * @template {keyof operations} Name
 * @typedef {NonNullable<operations[Name]["requestBody"]> extends
 *   { content: { "application/json": infer Body } } ? Body : never} Body
 */

/**
 * @template {keyof operations} Name
 * @typedef {operations[Name]["responses"] extends
 *   | { 200: { content: { "application/json": infer Reply } } }
 *   | { 201: { content: { "application/json": infer Reply } } } ? Reply : never} Reply
 */

/** @returns {Promise<{ token: string, warmer: string, collection: string }>} */
async function mint() {
  const reply = await fetch("/token", { method: "POST" });
  if (!reply.ok) throw new Error("The shop cannot reach its search.");
  return reply.json();
}

let access = { token: "", warmer: "", collection: "" };

/** Gets a token, and gives the path of the collection that it is for. */
export async function connect() {
  access = await mint();
  return `/collections/${encodeURIComponent(access.collection)}`;
}

export class NotFound extends Error {}

/** @param {string} link An item's link, which is a path on Warmer. */
export const absolute = (link) => new URL(link, access.warmer).href;

/**
 * @template {keyof operations} Name
 * @param {Name} _operation Its id in the OpenAPI document, which gives the types.
 * @param {string} method
 * @param {string} path
 * @param {Body<Name>} [body]
 * @returns {Promise<Reply<Name>>}
 */
export async function call(_operation, method, path, body) {
  const send = () =>
    fetch(`${access.warmer}/v1${path}`, {
      method,
      headers: { Authorization: `Bearer ${access.token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
  let reply = await send();
  if (reply.status === 401) {
    // The token has expired. The next one sees the same sessions.
    access = await mint();
    reply = await send();
  }
  const content = await reply.json();
  if (!reply.ok) throw new (reply.status === 404 ? NotFound : Error)(content.detail);
  return content;
}
