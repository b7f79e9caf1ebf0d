// Line icons on a 24-unit grid.

import { h } from "../../vendor/preact.js";

/** @type {(x: number, y: number, r: number) => string} */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  positive: "M5 12.5l4.5 4.5L19 7",
  negative: "M6 6l12 12M18 6L6 18",
  skip: "M6 6l8 6-8 6zM18 6v12",
  close: "M6 6l12 12M18 6L6 18",
  undo: "M8 5L4 9l4 4M4 9h10a5 5 0 0 1 0 10h-4",
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 3.5v5h-5",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  plus: "M12 5v14M5 12h14",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
  folder: "M3 5h6l2 3h10v11H3z",
  picture: `M3 5h18v14H3zM3 17l6-6 5 5 2-2 5 4${ring(16, 9.5, 1)}`,
  sound: "M4 10v4M8 6v12M12 3v18M16 8v8M20 11v2",
  vector: `${ring(6, 17, 2)}${ring(11, 6, 2)}${ring(18, 14, 2)}M7 15l3-7M12.5 7.5l4 5`,
  play: "M8 5l11 7-11 7z",
  filter: "M4 6h16M7 12h10M10 18h4",
  options: `M4 8h9M17 8h3M4 16h3M11 16h9${ring(15, 8, 2)}${ring(9, 16, 2)}`,
  flag: "M5 21V4h13l-3 4.5 3 4.5H5",
  link: "M9.5 14.5l5-5M11 6.5l1.5-1.5a4.5 4.5 0 0 1 6.5 6.5L17.5 13M13 17.5L11.5 19A4.5 4.5 0 0 1 5 12.5L6.5 11",
  key: `${ring(8, 15, 4)}M11 12l8-8M16 7l3 3`,
  keyboard: "M2.5 6h19v12h-19zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
  theme: "M20 14A8.3 8.3 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  warning: "M12 4l9 16H3zM12 10v4M12 17h.01",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  saved: "M6 4h12v17l-6-4.5L6 21z",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  box: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  facets: "M3 5h18v14H3zM9 5v14",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
