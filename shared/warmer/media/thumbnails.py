"""The small JPEG that shows a part: the picture itself, or a sound's spectrogram."""

import io
import math

import numpy as np
from PIL import Image

from warmer.media.signals import LONGER_SIDES, Signal, Sound
from warmer.media.spectra import FRAME_SECONDS, HOP_SECONDS, power_as_recorded

THUMBNAIL_SIDE = 320
# A long picture's thumbnail grows, so that its shorter side has this many pixels.
SHORTER_SIDE, LONGEST_SIDE = 128, 8192
ROWS = 100  # of a spectrogram


def _longer_side(width: int, height: int) -> int:
    wanted = math.ceil(SHORTER_SIDE * max(width, height) / min(width, height))
    return min(max(THUMBNAIL_SIDE, wanted), LONGEST_SIDE)


def resolution_for_thumbnail(width: int, height: int) -> int:
    """The least at which a picture of this shape is large enough."""
    return math.ceil(_longer_side(width, height) / LONGER_SIDES)


def thumbnail(signal: Signal) -> bytes:
    assert isinstance(signal, Image.Image | Sound)
    small = signal.copy() if isinstance(signal, Image.Image) else _spectrogram(signal)
    small.thumbnail((_longer_side(*small.size),) * 2)
    buffer = io.BytesIO()
    small.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def _spectrogram(sound: Sound) -> Image.Image:
    """Time runs to the right, and pitch upwards on the mel scale, as high as the sound goes."""
    hop_seconds = max(HOP_SECONDS, sound.length / sound.rate / THUMBNAIL_SIDE)
    power = power_as_recorded(sound, hop_seconds=hop_seconds)
    mels = np.linspace(0, np.log1p(sound.rate / 2 / 700), ROWS, endpoint=False)
    lowest = np.minimum(np.expm1(mels) * 700 * FRAME_SECONDS, power.shape[1] - 1).astype(int)
    decibels = 10 * np.log10(np.maximum.reduceat(power, lowest, axis=1) + 1e-12)
    level = np.clip(1 + (decibels - max(decibels.max(), -50)) / 70, 0, 1).T[::-1]
    stops = np.array([[0, 0, 8], [70, 15, 110], [185, 55, 95], [250, 145, 30], [255, 250, 190]])
    at = np.linspace(0, 1, len(stops))
    palette = [np.interp(np.linspace(0, 1, 256), at, channel) for channel in stops.T]
    picture = Image.fromarray((level * 255).astype(np.uint8))
    picture = picture.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE * 5 // 8))
    picture.putpalette(np.array(palette, np.uint8).T.tobytes())
    return picture.convert("RGB")
