"""Shows HDR pictures and video in sRGB, by the transfer functions of ITU-R BT.2100.

FFmpeg's scaler can do this too, but takes seconds to set itself up for each size of frame.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFilter

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them
BT709, DISPLAY_P3 = 1, 12  # and primaries
WHITE_NITS = 203  # a sheet of paper, by ITU-R BT.2408
KNEE = 0.7  # of white; brighter light is compressed into what is left

_GRID = 52
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_P3_TO_BT709 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])


@cache
def to_srgb(transfer: int, primaries: int) -> ImageFilter.Color3DLUT:
    """A filter for a picture that holds a frame's RGB values as they were coded."""
    levels = np.linspace(0, 1, _GRID)
    coded = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    light = (_pq_nits if transfer == PQ else _hlg_nits)(coded) / WHITE_NITS
    if primaries != BT709:
        matrix = _P3_TO_BT709 if primaries == DISPLAY_P3 else _BT2020_TO_BT709
        light = np.maximum(0, light @ matrix.T)
    # All three channels shrink alike, so that a highlight keeps its hue.
    brightest = np.maximum(KNEE, light.max(axis=-1, keepdims=True))
    over = brightest - KNEE
    light *= (KNEE + (1 - KNEE) * over / (over + 1 - KNEE)) / brightest
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return ImageFilter.Color3DLUT(_GRID, srgb.astype(np.float32))


def _pq_nits(coded: NDArray[np.float64]) -> NDArray[np.float64]:
    power = coded ** (1 / 78.84375)
    ratio = np.maximum(0, power - 0.8359375) / (18.8515625 - 18.6875 * power)
    return np.asarray(10_000 * ratio ** (1 / 0.1593017578125))


def _hlg_nits(coded: NDArray[np.float64]) -> NDArray[np.float64]:
    """On the standard's display of 1,000 nits."""
    bright = (np.exp((coded - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(coded <= 0.5, coded**2 / 3, bright)
    return np.asarray(1000 * scene * (scene @ _BT2020_LUMINANCE)[..., None] ** 0.2)
