// Drawing a box on a picture, with a pointer or by keyboard.

import { percent } from "../ui/format.js";
import { useState } from "../ui/hooks.js";
import { announce } from "../ui/notices.js";

/** @import { Actions } from "../ui/shortcuts.js" */

/** @typedef {number[]} Box `[x, y, width, height]` in shares of the picture. */
/** @typedef {PointerEvent & {currentTarget: HTMLImageElement}} OnPicture */

const LEAST_SIDE = 0.02;
const STEP = 0.05;
/** Each arrow's axis and direction. */
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };

/** @type {Box} */
export const MIDDLE = [0.4, 0.4, 0.2, 0.2];

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/**
 * The shortcuts for a box: an arrow moves it, and with Shift moves its right or its lower edge.
 * @param {Box} box
 * @param {(box: Box) => void} drawn
 */
export function boxKeys(box, drawn) {
  /** @param {Box} changed */
  const take = (changed) => {
    const [x, y, width, height] = changed.map(percent);
    announce(`${x} from the left, ${y} from the top, ${width} wide, ${height} high.`);
    drawn(changed);
  };
  const keys = Object.entries(ARROWS).flatMap(([arrow, [axis, sign]]) => {
    const [start, side] = [box[axis], box[axis + 2]];
    const moved = box.with(axis, clamp(start + sign * STEP, 0, 1 - side));
    const resized = box.with(axis + 2, clamp(side + sign * STEP, STEP, 1 - start));
    return [
      [arrow, () => take(moved)],
      [`Shift+${arrow}`, () => take(resized)],
    ];
  });
  return /** @type {Actions} */ (Object.fromEntries(keys));
}

/**
 * Where the pointer is, in shares of a picture that is shown whole in the middle of its element.
 * @param {OnPicture} event
 */
function pointOf({ currentTarget: image, clientX, clientY }) {
  const { left, top, width, height } = image.getBoundingClientRect();
  const scale = Math.min(width / image.naturalWidth, height / image.naturalHeight);
  return [
    (clientX - left - width / 2) / (scale * image.naturalWidth),
    (clientY - top - height / 2) / (scale * image.naturalHeight),
  ].map((share) => clamp(0.5 + share, 0, 1));
}

/**
 * @param {number[]} a
 * @param {number[]} b
 */
const between = (a, b) => [
  ...a.map((share, axis) => Math.min(share, b[axis])),
  ...a.map((share, axis) => Math.abs(share - b[axis])),
];

/**
 * The box so far, and the attributes for the picture. `drawn` hears null of a mere click.
 * @param {(box: Box | null) => void} [drawn]
 */
export function useDrawing(drawn) {
  const [corners, setCorners] = useState(/** @type {[number[], number[]] | null} */ (null));
  const attributes = drawn && {
    class: "drawable",
    /** @param {OnPicture} event */
    onPointerDown(event) {
      if (event.button || !event.currentTarget.naturalWidth) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      setCorners([pointOf(event), pointOf(event)]);
    },
    /** @param {OnPicture} event */
    onPointerMove: (event) => corners && setCorners([corners[0], pointOf(event)]),
    /** @param {OnPicture} event */
    onPointerUp(event) {
      if (!corners) return;
      const box = between(corners[0], pointOf(event));
      setCorners(null);
      drawn(Math.min(box[2], box[3]) >= LEAST_SIDE ? box : null);
    },
    onPointerCancel: () => setCorners(null),
    /**
     * Chromium takes a quick stroke for a fling, and would spend the next tap on stopping it.
     * @param {TouchEvent} event
     */
    onTouchMove(event) {
      if (event.touches.length === 1) event.preventDefault();
    },
  };
  return { box: corners && between(...corners), attributes };
}
