// The page's URL, which names a collection, a session and a tab.

export const address = (place) =>
  `/?${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`.replace(/\?$/, "");

export const currentPlace = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Records a change of the current view, without a new entry in the history. */
export function amend(changes) {
  history.replaceState(null, "", address({ ...currentPlace(), ...changes }));
}
