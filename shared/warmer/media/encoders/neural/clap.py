"""What a CLAP model gets, and the calls that follow its own numbers in a feature's vectors.

CLAP describes the loudest thing in a sound, and nothing above 14 kHz. So a faint bird beside a
stream, or a bat, is found by the pitch and rhythm of its calls, as `sound_calls` gives them.
Features record `revisions.WITH_CALLS`, so nothing here may change.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from warmer.media.encoders.sound_calls import CALLS_DIM
from warmer.media.signals import Samples

WEIGHT = 1.1  # of the calls, beside CLAP's unit vector; docs/results/quality.md has the trade


def tensors(extractor: Any, samples: Samples) -> dict[str, Any]:
    """Only a sound beyond the model's ten seconds is fused from crops, and always from the same.

    The extractor marks one sound of each batch as too long, which was meant for training.
    """
    np.random.seed(0)  # noqa: NPY002 - the extractor draws its crops from the global generator
    found = extractor([samples], sampling_rate=extractor.sampling_rate, return_tensors="pt")
    is_longer = len(samples) >= extractor.nb_max_samples + extractor.hop_length
    return dict(found) | {"is_longer": torch.tensor([[is_longer]])}


def with_calls(
    vector: NDArray[np.float32], calls: NDArray[np.float32] | None = None
) -> NDArray[np.float32]:
    """A unit vector. A sentence has no calls."""
    joined = np.pad(vector, (0, CALLS_DIM))
    if calls is not None:
        joined[-CALLS_DIM:] = WEIGHT * calls
    return np.asarray(joined / np.linalg.norm(joined), np.float32)
