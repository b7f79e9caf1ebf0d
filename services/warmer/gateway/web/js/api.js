// Calling the server: the key, retries, and problem documents as errors.

import { sentence } from "./format.js";
import { askForKey, storedKey } from "./key.js";

const RETRIES = 4;
const UNREACHABLE = "The server cannot be reached. Check that it is running, and your connection.";

export class ApiError extends Error {
  constructor(status, detail) {
    super(sentence(detail));
    this.status = status;
  }
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** A template tag that escapes each value as one segment of a path. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

// crypto.randomUUID is missing on a page that is served over plain HTTP.
const unique = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function send(method, route, { query = {}, body, signal } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const headers = {};
  if (method === "POST" || method === "PATCH") headers["Idempotency-Key"] = unique();
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const url = `/v1${route}${search.size ? `?${search}` : ""}`;
  for (let tries = 0; ; tries++) {
    const key = storedKey();
    if (key) headers.Authorization = `Bearer ${key}`;
    const response = await fetch(url, { method, headers, body, signal }).catch(() => null);
    signal?.throwIfAborted();
    if (response?.ok) return response;
    if (response?.status === 401) {
      if (key === storedKey()) await askForKey();
    } else if (tries < RETRIES && (!response || [429, 503].includes(response.status))) {
      await pause(Number(response?.headers.get("Retry-After") || NaN) || 0.2 * 2 ** tries);
    } else if (response) {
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

async function json(method, route, options) {
  const reply = await (await send(method, route, options)).json();
  options.signal?.throwIfAborted();
  return reply;
}

export const get = (route, query, signal) => json("GET", route, { query, signal });
export const post = (route, body, signal) => json("POST", route, { body, signal });
export const patch = (route, body) => json("PATCH", route, { body });
export const remove = (route) => send("DELETE", route);
export const getFile = async (route) => (await send("GET", route)).blob();

/** Waits for a job, and gives its result. `watch` hears of the job about once a second. */
export async function resultOf(job, { signal, watch } = {}) {
  while (job.status === "queued" || job.status === "running") {
    job = await get(path`/jobs/${job.id}`, { wait: watch ? 1 : 25 }, signal);
    watch?.(job);
  }
  if (job.status !== "succeeded") throw new ApiError(0, job.error ?? `the job was ${job.status}`);
  return job.result;
}
