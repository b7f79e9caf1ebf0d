"""What decoders give and encoders take: an RGB picture, or samples between -1 and 1.

A signal's resolution is the most pixels on a picture's shorter side, or a sound's sample rate.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warmer.media.records import Sense

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Sound:
    """A sound at its own rate. `channels` has the shape (channels, samples)."""

    channels: Samples
    rate: int

    @property
    def length(self) -> int:
        return len(self.channels[0])


Signal = Image.Image | Samples | Sound

LONGER_SIDES = 4  # a picture's longer side has at most this many times the resolution
AS_RECORDED = 0  # the resolution that gives a `Sound`; any other gives mono samples
WINDOW_SECONDS = 5.0  # a part of a long sound, unless the encoders ask for another length

# What the built-in encoders get. Stored vectors depend on both numbers, so they must not change.
PICTURE_SIDE = 360  # a 12-megapixel JPEG can then be decoded at 1/8 of its width and height
SAMPLE_RATE = 16_000
BUILT_IN_RESOLUTIONS: dict[Sense, int] = {"image": PICTURE_SIDE, "audio": SAMPLE_RATE}
