// Saving a file to the user's disk.

import { h } from "./dom.js";

export const download = (href, name = "") => h("a", { href, download: name }).click();
