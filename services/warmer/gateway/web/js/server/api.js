// Calling the server: the key, retries, and problem documents as errors.
// A call names its route as the OpenAPI document does, so that the type check knows the route's
// parameters and reply: `get("/sessions/{session}", { path: { session: id } })`.

import { askForKey, storedKey } from "./key.js";
import { reworded } from "./wording.js";

/** @import { AnyCall, Call, Job, Method, Reply, Route, Schemas } from "./types.js" */

const RETRIES = 4;
const LONGEST_PAUSE_SECONDS = 3;
/** The statuses after which a call is worth repeating. */
const PASSING = [429, 502, 503, 504];
export const UNREACHABLE =
  "The server cannot be reached. Check that it is running, and your connection.";
const OTHER_KEY = "The key under which you gave it is no longer in use.";

/** @type {{key: string | null} | null} The key of the answer that is being saved. */
let giver = null;

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(reworded(detail));
    this.status = status;
  }
}

/**
 * The HTTP status with which the server refused, or 0 for any other failure.
 * @param {unknown} error
 */
export const statusOf = (error) => (error instanceof ApiError ? error.status : 0);

/** @param {number} seconds */
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// crypto.randomUUID is missing on a page that is served over plain HTTP.
export const unique = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * The patient calls of `save` go with this key or fail, so that no answer gets another author.
 * @template T
 * @param {string | null} key
 * @param {() => Promise<T>} save Only one runs at a time.
 */
export function underKey(key, save) {
  giver = { key };
  return save().finally(() => {
    giver = null;
  });
}

/**
 * @param {string} route
 * @param {AnyCall} call
 */
function urlOf(route, { path = {}, query = {} }) {
  let url = `/v1${route}`;
  for (const [name, value] of Object.entries(path))
    url = url.replace(`{${name}}`, encodeURIComponent(value));
  const search = new URLSearchParams();
  for (const [name, values] of Object.entries(query))
    for (const value of [values].flat()) if (value != null) search.append(name, value);
  return search.size ? `${url}?${search}` : url;
}

/**
 * Files all go under one name, since their ids travel in a field of their own.
 * @param {object} fields
 */
function formOf(fields) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) {
      if (value instanceof File) form.append(name, value, "file");
      else form.append(name, value);
    }
  }
  return form;
}

/**
 * @param {Method} method
 * @param {string} route
 * @param {AnyCall} call
 */
async function send(method, route, call) {
  const [url, headers, { signal, keepalive }] = [urlOf(route, call), new Headers(), call];
  if (method === "post" || method === "patch") headers.set("Idempotency-Key", unique());
  if (call.body) headers.set("Content-Type", "application/json");
  const body = call.form ? formOf(call.form) : JSON.stringify(call.body);
  const request = { method: method.toUpperCase(), headers, body, signal, keepalive };
  const bound = call.patient && giver;
  for (let tries = 0; ; tries++) {
    const key = storedKey();
    if (bound && bound.key !== key) throw new ApiError(401, OTHER_KEY);
    if (key) headers.set("Authorization", `Bearer ${key}`);
    const response = await fetch(url, request).catch(() => null);
    signal?.throwIfAborted();
    if (response?.ok) return response;
    if (response?.status === 401) {
      const asking = key === storedKey() && askForKey();
      if (bound) throw new ApiError(401, OTHER_KEY);
      await asking;
    } else if ((call.patient || tries < RETRIES) && PASSING.includes(response?.status ?? 503)) {
      const asked = Number(response?.headers.get("Retry-After"));
      await pause(asked || Math.min(0.2 * 2 ** tries, LONGEST_PAUSE_SECONDS));
    } else if (response) {
      /** @type {Partial<Schemas["Problem"]>} */
      const problem = await response.json().catch(() => ({}));
      throw new ApiError(
        response.status,
        problem.detail ?? `the server replied ${response.status}`,
      );
    } else {
      throw new ApiError(0, UNREACHABLE);
    }
  }
}

/**
 * @template {Method} M
 * @param {M} method
 * @returns {<R extends Route<M>>(route: R, call: Call<M, R>) => Promise<Reply<M, R>>}
 */
const json = (method) => async (route, /** @type {AnyCall} */ call) => {
  const reply = await (await send(method, route, call)).json();
  call.signal?.throwIfAborted();
  return reply;
};

export const get = json("get");
export const post = json("post");
export const patch = json("patch");

/** @type {<R extends Route<"delete">>(route: R, call: Call<"delete", R>) => Promise<unknown>} */
export const remove = (route, /** @type {AnyCall} */ call) => send("delete", route, call);

/** @type {<R extends Route<"get">>(route: R, call: Call<"get", R>) => Promise<Blob>} */
export const getFile = async (route, /** @type {AnyCall} */ call) =>
  (await send("get", route, call)).blob();

/**
 * Waits for a job, and gives its result. `watch` hears of the result so far about once a second.
 * @template Result
 * @param {Job<Result>} job
 * @param {{signal?: AbortSignal, watch?: (result: Result | null) => void}} [options]
 */
export async function resultOf(job, { signal, watch } = {}) {
  while (job.status === "queued" || job.status === "running") {
    const { result, ...state } = await get("/jobs/{job}", {
      path: { job: job.id },
      query: { wait: watch ? 1 : 25 },
      signal,
    });
    job = { ...state, result: /** @type {Result | null} */ (result) };
    watch?.(job.result);
  }
  if (job.status !== "succeeded") throw new ApiError(0, job.error ?? `the job was ${job.status}`);
  return /** @type {Result} */ (job.result);
}

/**
 * Looks for what others have changed, every so many seconds while the page can be seen.
 * @param {() => Promise<unknown>} look If it fails, the next look makes up for that.
 * @param {() => number} seconds
 * @param {AbortSignal} signal
 */
export async function poll(look, seconds, signal) {
  while (!signal.aborted) {
    await pause(seconds());
    if (!signal.aborted && !document.hidden) await look().catch(() => {});
  }
}
