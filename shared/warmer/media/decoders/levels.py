"""Samples of any type and range, as the 8 bits of a picture in which the scene can be seen."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warmer.media.decoders.picture_sizes import reduced_size

# What programs write for a missing value, also where no tag says so.
NO_DATA = (-9999, -32767, -32768, -99999, -(2**31))
WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
FILLED_SHARE = 0.7  # values that fill this much of a usual range are shown as they are
CLIPPED_PERCENT = 0.5  # at each end, so that a few hot pixels do not darken the rest


def visible_picture(
    samples: NDArray[Any],
    side: int,
    alpha: NDArray[Any] | None = None,
    no_data: float = math.nan,
    may_stretch: bool = True,
) -> Image.Image:
    """From samples of shape (height, width, 1 or 3), in mode RGBA and reduced to `side`."""
    size = reduced_size(samples.shape[1], samples.shape[0], side)
    step = max(1, samples.shape[1] // (4 * size[0]))  # spares memory, and leaves enough to average
    values = samples[::step, ::step].astype(np.float32)
    missing = ~(np.abs(values) < 1e30) | np.isin(values, NO_DATA)
    opacity = np.where((missing | (values == np.float32(no_data))).all(axis=2), 0.0, 255.0)
    if alpha is not None:
        opaque = 1 if alpha.dtype.kind in "bf" else _white(float(alpha.max()), WHITES[1:])
        opacity *= np.nan_to_num(alpha[::step, ::step] / opaque).clip(0, 1)
    black, white = 0.0, 1.0
    if may_stretch and samples.dtype != np.uint8:
        is_known = ~missing & (values != np.float32(no_data)) & (opacity > 0)[..., None]
        black, white = _range(values[is_known], samples.dtype)
    elif samples.dtype.kind != "f":
        white = _white(float(values.max()), WHITES[1:])
    values -= black  # in place, since a picture at full size takes much memory
    values *= 255 / (white - black)
    values[missing] = 0
    np.rint(values.clip(0, 255, out=values), out=values)
    colours = np.broadcast_to(values.astype(np.uint8), (*opacity.shape, 3))
    picture = Image.fromarray(np.dstack([colours, np.rint(opacity).astype(np.uint8)]))
    return picture.resize(size, reducing_gap=2)


def _white(brightest: float, whites: tuple[int, ...]) -> float:
    return next((white for white in whites if white >= brightest), brightest)


def _range(known: NDArray[np.float32], kind: np.dtype[Any]) -> tuple[float, float]:
    """The values that become black and white. All bands share them, so that colours stay."""
    if not known.size:
        return 0, 1
    least, most = float(known.min()), float(known.max())
    low, high = map(float, np.percentile(known, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]))
    if kind == np.uint16 and not (known % 257).any():  # widened from 8 bits
        return 0, WHITES[-1]
    if least >= 0 and most <= WHITES[-1] and high - low > FILLED_SHARE * _white(most, WHITES):
        return 0, _white(most, WHITES)
    if low < high:
        return low, high
    return (least, most) if least < most else (min(0, least), _white(most, WHITES))
