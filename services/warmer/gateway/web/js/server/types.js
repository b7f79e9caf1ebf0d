// The API's types, for the type check. Browsers never load this file.
// `make lint` generates the module "openapi" from the server's OpenAPI document.

/** @import { components, paths } from "openapi" */

/** @typedef {components["schemas"]} Schemas */
/** @typedef {Schemas["Collection"]} Collection */
/** @typedef {Schemas["Item"]} Item */
/**
 * @typedef {Item & Partial<Schemas["Hit"]> & {rank?: number}} ShownItem An item, with a score if it
 *   was ranked, and its place from 1 if it is among the best results.
 */
/** @typedef {Schemas["Session"]["filter"]} Filter */
/** @typedef {keyof Pick<Schemas["LabelRound"], "positive" | "negative" | "skip">} Label */

/** @typedef {"get" | "post" | "patch" | "delete"} Method */

/**
 * The routes that take a method, as the OpenAPI document writes them but without `/v1`.
 * @template {Method} M
 * @typedef {keyof {
 *   [P in keyof paths as paths[P][M] extends object ? (P extends `/v1${infer R}` ? R : never) : never]: P
 * } & string} Route
 */

/**
 * @template {Method} M
 * @template {string} R
 * @typedef {paths[`/v1${R}` & keyof paths][M]} Operation
 */

/**
 * What a route takes: a value for each `{name}` in its path, a query, and JSON or a form.
 * @template {Method} M
 * @template {string} R
 * @typedef {Operation<M, R> extends infer O ? AnyCall & PathOf<O> & QueryOf<O> & BodyOf<O> : never} Call
 */

/**
 * @typedef {object} AnyCall
 * @property {object} [path]
 * @property {object} [query]
 * @property {object | null} [body]
 * @property {object} [form]
 * @property {AbortSignal} [signal]
 * @property {boolean} [patient] It is repeated for as long as the server is away or busy.
 * @property {boolean} [keepalive] It outlasts the page.
 */

/**
 * @template O
 * @typedef {O extends {parameters: {path: infer P}} ? {path: P} : {path?: never}} PathOf
 */

/**
 * @template O
 * @typedef {O extends {parameters: {query?: infer Q}} ? {query?: Q} : never} QueryOf
 */

/**
 * @template O
 * @typedef {O extends {requestBody?: undefined}
 *   ? {body?: never, form?: never}
 *   : O extends {requestBody?: {content: {"application/json": infer B}}}
 *     ? {body: B, form?: never}
 *     : O extends {requestBody: {content: {"multipart/form-data": infer F}}}
 *       ? {form: {[K in keyof F]: string | File | File[]}, body?: never}
 *       : never} BodyOf
 */

/**
 * The JSON that a route replies with when it succeeds.
 * @template {Method} M
 * @template {string} R
 * @typedef {Operation<M, R> extends {responses: infer Replies}
 *   ? Replies[keyof Replies & (200 | 201 | 202)] extends {content: {"application/json": infer Json}}
 *     ? Json
 *     : unknown
 *   : unknown} Reply
 */

/**
 * @template Result
 * @typedef {Omit<Schemas["AnyJob"], "result"> & {result: Result | null}} Job
 */

export {};
