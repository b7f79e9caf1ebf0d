// Preact's hooks, and the page's own.

import { useLayoutEffect, useRef, useState } from "../../vendor/hooks.js";

/** @import { Store } from "./store.js" */

export { useId, useLayoutEffect, useMemo, useRef, useState } from "../../vendor/hooks.js";

/**
 * @template T
 * @typedef {{value?: T, error?: unknown, isLoading: boolean, reload: () => void}} Loading
 */

/**
 * Runs `start` with a signal that aborts when the component goes, or when `inputs` change.
 * @param {(signal: AbortSignal) => unknown} start
 * @param {unknown[]} inputs
 */
export function useWhileShown(start, inputs) {
  useLayoutEffect(() => {
    const life = new AbortController();
    start(life.signal);
    return () => life.abort();
  }, inputs);
}

/**
 * Holds the value of the latest render, for a listener that outlives it.
 * @template T
 * @param {T} value
 */
export function useLatest(value) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/**
 * Draws the component again when the store changes, or only when what `pick` gives does.
 * @param {Store | undefined} store
 * @param {() => unknown} [pick]
 */
export function useStore(store, pick = () => store?.changes) {
  const [, redraw] = useState({});
  const latest = useLatest({ pick, drawn: pick() });
  const check = () => latest.current.pick() !== latest.current.drawn && redraw({});
  useWhileShown(
    (signal) => {
      store?.subscribe(check, signal);
      check();
    },
    [store],
  );
}

/**
 * Loads a value, and again whenever `inputs` have changed and then rested for `pauseMs`. The former
 * value stays until the new one has come.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {unknown[]} inputs
 * @returns {Loading<T>}
 */
export function useLoad(load, inputs, pauseMs = 0) {
  const [asked, setAsked] = useState(0);
  const [state, setState] = useState(
    /** @type {Omit<Loading<T>, "reload">} */ ({ isLoading: true }),
  );
  useWhileShown(
    (signal) => {
      const run = () =>
        load(signal).then(
          (value) => signal.aborted || setState({ value, isLoading: false }),
          (error) => signal.aborted || setState({ error, isLoading: false }),
        );
      const timer = setTimeout(run, state.value === undefined ? 0 : pauseMs);
      signal.addEventListener("abort", () => clearTimeout(timer));
      if (!state.isLoading) setState({ value: state.value, isLoading: true });
    },
    [asked, ...inputs],
  );
  return { ...state, reload: () => setAsked((times) => times + 1) };
}

/**
 * For a control whose value the server keeps. It shows the user's choice while that is being saved,
 * and then what is stored.
 * @template T
 * @param {T} stored
 * @param {(choice: T) => unknown} save
 * @returns {[shown: T, choose: (choice: T) => Promise<void>]}
 */
export function useChoice(stored, save) {
  const [wanted, setWanted] = useState(/** @type {{choice: T} | null} */ (null));
  /** @param {T} choice */
  const choose = async (choice) => {
    setWanted({ choice });
    try {
      await save(choice);
    } finally {
      setWanted(null);
    }
  };
  return [wanted ? wanted.choice : stored, choose];
}
