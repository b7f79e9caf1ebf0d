// Showing an item: small in a grid, or large with its player.

import { h, html } from "../ui/dom.js";
import { clock, plain } from "../ui/format.js";
import { useState } from "../ui/hooks.js";
import { useDrawing } from "./box.js";
import { Spectrogram } from "./spectrogram.js";

/** @import { Box } from "./box.js" */
/** @import { Item, Label } from "../server/types.js" */

/**
 * @typedef {object} StageOptions
 * @property {string} [alt]
 * @property {Box | null} [region] What to outline in a picture, if not the item's own region.
 * @property {(box: Box | null) => void} [drawn] Lets the user draw a box on a picture.
 * @property {{region: Box, label: Label}[]} [marked] The picture's regions that have a mark.
 */

/** @type {Record<string, RegExp>} */
const BY_SUFFIX = {
  image: /\.(jpe?g|png|webp|gif|avif|bmp|svg)($|[?#])/i,
  video: /\.(mp4|m4v|mov|mkv|webm)($|[?#])/i,
  audio: /\.(wav|flac|mp3|og[ga]|opus|m4a|aac)($|[?#])/i,
};

/**
 * `image`, `video`, `audio` or nothing. A user's own URL comes without a type.
 * @param {Item} item
 */
export const kindOf = (item) =>
  item.media_type?.split("/")[0] ??
  Object.keys(BY_SUFFIX).find((kind) => BY_SUFFIX[kind].test(item.media_url ?? ""));

/** @param {Item} item */
export const nameOf = (item) =>
  item.parent && item.time != null ? `${item.parent} at ${clock(item.time)}` : item.id;

/** @param {Item} item */
function placeholder({ id, metadata }) {
  const { title, name, text, ...rest } = metadata;
  const facts = Object.entries(rest).slice(0, 2);
  const hue = [...id].reduce((sum, c) => (sum * 31 + 47 * (c.codePointAt(0) ?? 0)) % 360, 0);
  return html`
    <span class="placeholder" style=${{ "--hue": String(hue) }}>
      <strong>${plain(title ?? name ?? text ?? id)}</strong>
      ${facts.map(([key, value]) => html`<small>${key}: ${plain(value)}</small>`)}
    </span>`;
}

/**
 * The box of a region, to lie over a picture that is shown whole.
 * @param {Item["region"]} region
 * @param {number | null} shape The picture's width over its height.
 * @param {StageOptions["marked"]} marked
 */
function outline(region, shape, marked = []) {
  if (!shape || !(region || marked.length)) return null;
  /** @type {(box: Box, label?: Label) => unknown} */
  const rectangle = ([x, y, width, height], label) =>
    html`<rect class=${label} x=${x * shape} y=${y} width=${width * shape} height=${height} />`;
  return html`
    <svg class="region" viewBox="0 0 ${shape} 1" aria-hidden="true">
      ${marked.map(({ region, label }) => rectangle(region, label))}${region && rectangle(region)}
    </svg>`;
}

/** A picture's width over its height, and the `load` handler that finds it. */
function useShape() {
  const [shape, setShape] = useState(/** @type {number | null} */ (null));
  /** @param {{currentTarget: HTMLImageElement}} event */
  const onLoad = ({ currentTarget: image }) => setShape(image.naturalWidth / image.naturalHeight);
  return { shape, onLoad };
}

/** @param {{item: Item}} props */
function Thumbnail({ item }) {
  const { shape, onLoad } = useShape();
  const [failed, setFailed] = useState("");
  const src = item.thumbnail_url ?? (kindOf(item) === "image" && item.media_url);
  if (!src || src === failed) return placeholder(item);
  // Cropping would hide too much of a picture whose shape is far from the frame's.
  // A very long one would be a sliver, though.
  const isLong = shape && (shape < 0.2 || shape > 5);
  const isWhole = item.region || (shape && !isLong && (shape < 0.95 || shape > 1.9));
  const fit = kindOf(item) === "audio" ? "stretched" : isWhole ? "whole" : "cropped";
  return html`
    <img class=${fit} loading="lazy" src=${src} alt="" draggable=${false} onLoad=${onLoad}
      onError=${() => setFailed(src)} />
    ${outline(item.region, shape)}`;
}

/** @param {Item} item */
export const thumbnail = (item) => h(Thumbnail, { item, key: item.id });

/**
 * Sound and video start at the item's time. If the browser cannot open the original, the item's
 * preview takes its place, and failing that its thumbnail.
 * @param {{collection: string, item: Item} & StageOptions} props
 */
function Stage({ collection, item, alt = nameOf(item), region = item.region, drawn, marked }) {
  const drawing = useDrawing(drawn);
  const [failures, setFailures] = useState(0);
  const [player, setPlayer] = useState(/** @type {HTMLMediaElement | null} */ (null));
  const { shape, onLoad } = useShape();
  const kind = kindOf(item);
  const src = [item.media_url, item.preview_url][failures];
  const fail = () => setFailures(failures + 1);
  /** @param {{currentTarget: HTMLMediaElement}} event */
  const checkPicture = ({ currentTarget: player }) => {
    // A browser that lacks only the picture's codec plays the sound, and reports no error.
    if (item.preview_url && "videoWidth" in player && !player.videoWidth) fail();
  };
  if (src && kind === "image")
    return html`
      <div class="stage">
        <img src=${src} alt=${alt} draggable=${false} onLoad=${onLoad} onError=${fail}
          ...${drawing.attributes} />
        ${outline(drawing.box ?? region, shape, marked)}
      </div>`;
  const offset = failures ? (item.time ?? 0) : 0;
  const sight = () =>
    item.thumbnail_url && player
      ? h(Spectrogram, { collection, item, player, offset })
      : thumbnail(item);
  if (src && (kind === "video" || kind === "audio"))
    return html`
      <div class="stage">
        ${kind === "audio" && sight()}
        <${kind} key=${src} ref=${setPlayer} src=${src} controls autoplay playsinline onError=${fail}
          currentTime=${(item.time ?? 0) - offset} onloadedmetadata=${checkPicture} />
      </div>`;
  return html`
    <div class="stage">
      ${thumbnail(item)}
      ${failures > 0 && html`<p>This browser cannot open the original, so this is its thumbnail.</p>`}
    </div>`;
}

/**
 * @param {string} collection
 * @param {Item} item
 * @param {StageOptions} [options]
 */
export const stage = (collection, item, options) =>
  html`<div class="screen">${h(Stage, { collection, item, ...options, key: item.id })}</div>`;
