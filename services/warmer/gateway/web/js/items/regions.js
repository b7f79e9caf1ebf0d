// The regions of a picture, and which of them a box that the user has drawn stands for.

import { itemsThatPass } from "../server/lookup.js";
import { useLoad } from "../ui/hooks.js";

/** @import { Item, Label } from "../server/types.js" */
/** @import { Round } from "../search/session.js" */
/** @import { Box } from "./box.js" */

/** @typedef {Item & {region: Box}} Region */

/** The rim of a large box is mostly background, which must not be taught as a match. */
const MOST_RIGHT = 4;

/** @param {Box} box */
const area = (box) => box[2] * box[3];

/**
 * @param {Box} a
 * @param {Box} b
 */
function overlap(a, b) {
  /** @param {number} axis */
  const side = (axis) =>
    Math.max(
      0,
      Math.min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]) - Math.max(a[axis], b[axis]),
    );
  return side(0) * side(1);
}

/**
 * Between their middles.
 * @param {Box} a
 * @param {Box} b
 */
const distance = (a, b) =>
  Math.hypot(...[0, 1].map((axis) => a[axis] - b[axis] + (a[axis + 2] - b[axis + 2]) / 2));

/**
 * The regions that lie mostly inside a box, from its middle outwards, or else the one that is most
 * like it. A box that meets no region has none.
 * @param {Box} box
 * @param {Region[]} regions
 */
function regionsIn(box, regions) {
  /** @param {Region} each */
  const likeness = ({ region }) =>
    overlap(box, region) / (area(box) + area(region) - overlap(box, region));
  const met = regions.filter(likeness).sort((a, b) => likeness(b) - likeness(a));
  const inside = met
    .filter(({ region }) => overlap(box, region) > area(region) / 2)
    .sort((a, b) => distance(box, a.region) - distance(box, b.region));
  return inside.length ? inside : met.slice(0, 1);
}

/**
 * The labels that a mark on a box gives. Those that its regions had before give way.
 * @param {Box} box
 * @param {Region[]} regions
 * @param {Label | null} label
 * @returns {Round}
 */
export const roundFor = (box, regions, label) =>
  new Map(
    regionsIn(box, regions).map(({ id }, place) => [
      id,
      label === "positive" && place >= MOST_RIGHT ? null : label,
    ]),
  );

/**
 * The regions of the picture that `item` is, or is a part of. Undefined until they have come.
 * @param {string} collection
 * @param {Item} item
 * @param {boolean} mayHaveAny
 * @returns {Region[] | undefined}
 */
export function useRegions(collection, item, mayHaveAny) {
  const file = item.parent ?? item.id;
  const { value, error } = useLoad(
    async (signal) => ({
      file,
      parts: mayHaveAny ? await itemsThatPass(collection, { $parent: file }, signal) : [],
    }),
    [file, mayHaveAny],
  );
  if (!mayHaveAny || error) return [];
  if (value?.file !== file) return undefined;
  return value.parts.flatMap(({ region, ...part }) =>
    region && part.time === item.time ? [{ ...part, region }] : [],
  );
}
