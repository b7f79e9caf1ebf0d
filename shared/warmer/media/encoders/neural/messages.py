"""What passes between a model's host and its child process."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warmer.media.encoders.specs import EncoderInfo
from warmer.media.signals import WINDOW_SECONDS, Samples


class WithCalls(NamedTuple):
    """The calls were found in the sound as it was recorded, which the model's process never has."""

    samples: Samples
    calls: NDArray[np.float32]


# The bytes of an image file, or mono samples at the model's rate.
ModelInput = bytes | Samples | WithCalls


@dataclass(frozen=True)
class ModelInfo:
    """The model gets signals at `resolution`. Its revision may hold that below the wanted one."""

    encoder: EncoderInfo
    device: str
    batch_size: int
    resolution: int
    wanted_resolution: int
    window: float = WINDOW_SECONDS  # the seconds of sound that suit it
    precision: str | None = None  # on this device, which may lack the one that the feature records
    takes_calls: bool = False


class DeviceError(Exception):
    """The model failed on a device other than the CPU. The message is for the server's log."""
