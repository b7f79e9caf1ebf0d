// The page's URL, which names a view and what it shows.

/**
 * The parameters of the URL. One that is empty, false or null is left out.
 * @typedef {"collection" | "session" | "project" | "concept" | "tab" | "why" | "facets" | "view" | "recall"} Part
 * @typedef {{[Name in Part]?: string}} Place
 * @typedef {{[Name in keyof Place]: string | false | null}} PlaceChanges
 */

/** @param {PlaceChanges} place */
export const address = (place) => {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(place)) if (value) search.set(name, value);
  return search.size ? `/?${search}` : "/";
};

/** @returns {Place} */
export const currentPlace = () => Object.fromEntries(new URLSearchParams(location.search));

/** @param {string} url */
export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Records a change of the current view, without a new entry in the history.
 * @param {PlaceChanges} changes
 */
export function amend(changes) {
  history.replaceState(history.state, "", address({ ...currentPlace(), ...changes }));
}

/** A name for the current entry in the history, by which it is known again after Back. */
export function currentEntry() {
  if (!history.state) history.replaceState(String(Math.random()), "");
  return String(history.state);
}
