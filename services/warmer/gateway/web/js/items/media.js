// Showing an item: small in a grid, or large with its player.

import { button, h, html } from "../ui/dom.js";
import { clock, plain } from "../ui/format.js";
import { useLoad, useState } from "../ui/hooks.js";
import { useDrawing } from "./box.js";
import { renewLinks, useLinks, whyUnshown } from "./links.js";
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
 * In these a browser finds a moment exactly. In others it may be seconds off, count the time from
 * another start, or play no sound without a word.
 */
const EXACT_TYPES = ["audio/wav", "audio/flac"];
const ROUGH =
  "In the whole file, your browser may start away from the moment that was found, or play no sound.";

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

/** @param {{collection: string, given: Item}} props */
function Thumbnail({ collection, given }) {
  const item = useLinks(given);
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
      onError=${() => renewLinks(collection, given).then(() => setFailed(src))} />
    ${outline(item.region, shape)}`;
}

/**
 * @param {string} collection
 * @param {Item} given
 */
export const thumbnail = (collection, given) => h(Thumbnail, { collection, given, key: given.id });

/** @param {{item: Item, retry: () => void}} props */
function Unshown({ item, retry }) {
  const { value: reason } = useLoad((signal) => whyUnshown(item, signal), []);
  return html`
    <div class="row aside">
      <p>This is only the thumbnail. ${reason}</p>${button("Try again", retry, { look: "quiet" })}
    </div>`;
}

/**
 * Sound and video play the item's own seconds, which the server cuts out as its preview, unless the
 * browser is sure to find them in the original. Either stands in if the other fails.
 * @param {{collection: string, given: Item} & StageOptions} props
 */
function Stage({ collection, given, alt = nameOf(given), region = given.region, drawn, marked }) {
  const item = useLinks(given);
  const drawing = useDrawing(drawn);
  const [failed, setFailed] = useState(/** @type {unknown[]} */ ([]));
  const [wantsWhole, setWantsWhole] = useState(false);
  const [player, setPlayer] = useState(/** @type {HTMLMediaElement | null} */ (null));
  const { shape, onLoad } = useShape();
  const { media_url: original, preview_url: preview } = item;
  const kind = kindOf(item);
  const isRough = kind !== "image" && preview && !EXACT_TYPES.includes(item.media_type ?? "");
  const sources = isRough && !wantsWhole ? [preview, original] : [original, preview];
  const src = sources.find((url) => url && !failed.includes(url));
  const fail = () => renewLinks(collection, given).then(() => setFailed([...failed, src]));
  if (src && kind === "image")
    return html`
      <div class="stage">
        <img src=${src} alt=${alt} draggable=${false} onLoad=${onLoad} onError=${fail}
          ...${drawing.attributes} />
        ${outline(drawing.box ?? region, shape, marked)}
      </div>`;
  if (!src || (kind !== "video" && kind !== "audio"))
    return html`
      <div class="stage">
        ${thumbnail(collection, given)}
        ${failed.length > 0 && h(Unshown, { item, retry: () => setFailed([]) })}
      </div>`;

  /** @param {{currentTarget: HTMLMediaElement}} event */
  const checkPicture = ({ currentTarget: player }) => {
    // A browser that lacks only the picture's codec plays the sound, and reports no error.
    if (preview && "videoWidth" in player && !player.videoWidth) fail();
  };
  const isClip = src === preview;
  const offset = isClip ? (item.time ?? 0) : 0;
  const sight =
    item.thumbnail_url && player && (isClip || !isRough)
      ? h(Spectrogram, { collection, item, player, offset })
      : thumbnail(collection, given);
  const other = isClip ? "Play the whole file" : "Play only the moment";
  const note = isClip
    ? failed.includes(original) && "This browser cannot play the whole file."
    : ROUGH;
  const choice = html`
    <div class="row aside">
      ${note && html`<p>${note}</p>`}
      ${!sources.some((url) => failed.includes(url)) && button(other, () => setWantsWhole(isClip), { look: "quiet" })}
    </div>`;
  return html`
    <div class="stage">
      ${kind === "audio" && sight}
      <${kind} key=${src} ref=${setPlayer} src=${src} controls autoplay playsinline onError=${fail}
        currentTime=${(item.time ?? 0) - offset} onloadedmetadata=${checkPicture} />
      ${isRough && item.time !== null && choice}
    </div>`;
}

/**
 * @param {string} collection
 * @param {Item} item
 * @param {StageOptions} [options]
 */
export const stage = (collection, item, options) =>
  html`<div class="screen">${h(Stage, { collection, given: item, ...options, key: item.id })}</div>`;
