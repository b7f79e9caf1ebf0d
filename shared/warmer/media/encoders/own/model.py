"""A user's encoder, with the methods that a model's host calls. Runs in the model's process."""

import io
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warmer.media.child_process import ChildLostError
from warmer.media.encoders.neural.messages import ModelInfo, ModelInput, WithCalls
from warmer.media.encoders.own import onnx_file
from warmer.media.encoders.own.plugin import Plugin, load_entry_point
from warmer.media.encoders.specs import ONNX, EncoderInfo, EncoderSpec
from warmer.media.errors import MediaError
from warmer.media.signals import Samples

logger = logging.getLogger(__name__)

BATCH_SIZE = 4  # inputs in one call to the process. The encoder still gets one at a time
MAX_LENGTH = 8192  # as for any vector

_loaded: dict[EncoderSpec, "OwnEncoder"] = {}


def ask(spec: EncoderSpec, device: str, method: str, *args: Any, threads: int = 1) -> Any:
    return getattr(_encoder(spec, threads), method)(*args)


def _encoder(spec: EncoderSpec, threads: int) -> "OwnEncoder":
    if spec not in _loaded:
        try:
            encoder = _load(spec, threads)
        except (MediaError, MemoryError):
            raise
        except Exception as error:
            # Its message may hold the server's paths, so only the log gets it.
            logger.warning("Cannot load the model %r", spec.model, exc_info=True)
            raise MediaError(
                f"The model {spec.model!r} cannot be loaded and tried ({type(error).__name__}; "
                "the server's log has more)."
            ) from None
        _loaded[spec] = _loaded[encoder.spec] = encoder
    return _loaded[spec]


def _load(spec: EncoderSpec, threads: int) -> "OwnEncoder":
    if not spec.model:
        raise MediaError(f"The encoder {spec.name!r} needs a model.")
    model = str(Path(spec.model).expanduser().absolute()) if spec.name == ONNX else spec.model
    plugin = onnx_file.load(model, threads) if spec.name == ONNX else load_entry_point(model)
    stem = plugin.revision.partition("+")[0] if spec.name == ONNX else None  # see `_digest`
    if spec.revision not in (None, plugin.revision, stem):
        raise MediaError(
            f"The model {spec.model!r} has changed since this feature was made. Restore it, or "
            "add it to the collection as a new feature."
        )
    return OwnEncoder(replace(spec, model=model, revision=spec.revision or plugin.revision), plugin)


class OwnEncoder:
    def __init__(self, spec: EncoderSpec, plugin: Plugin) -> None:
        self.spec, self._plugin = spec, plugin
        self._rate = plugin.sample_rate or 0
        self._samples = round(plugin.seconds * self._rate)
        noise = np.random.default_rng(0).uniform(-0.1, 0.1, self._samples).astype(np.float32)
        trial = noise if plugin.sense == "audio" else Image.new("RGB", (plugin.side,) * 2, "grey")
        vector = np.asarray(plugin.encode(trial), np.float32).squeeze()
        if vector.ndim != 1 or not 0 < len(vector) <= MAX_LENGTH or not np.isfinite(vector).all():
            raise MediaError(
                f"The model {spec.model!r} must give one vector of 2 to {MAX_LENGTH} finite "
                f"numbers. In a trial it gave the shape {vector.shape}"
                f"{'' if np.isfinite(vector).all() else ', with NaN or infinity'}."
            )
        self._dim = len(vector)

    def describe(self) -> ModelInfo:
        plugin, reads_text = self._plugin, self._plugin.encode_text is not None
        encoder = EncoderInfo(self.spec, self._dim, plugin.distance, plugin.sense, reads_text)
        resolution = self._rate if plugin.sense == "audio" else plugin.side
        return ModelInfo(encoder, "cpu", BATCH_SIZE, resolution, resolution, plugin.seconds)

    def encode(self, inputs: Sequence[ModelInput], batch_size: int) -> list[NDArray[np.float32]]:
        return [self._mean(self._plugin.encode, self._pieces(each)) for each in inputs]

    def _pieces(self, given: ModelInput) -> Sequence[Any]:
        assert not isinstance(given, WithCalls)
        return [Image.open(io.BytesIO(given))] if isinstance(given, bytes) else self._windows(given)

    def encode_text(self, text: str) -> NDArray[np.float32]:
        assert self._plugin.encode_text
        vector = self._mean(self._plugin.encode_text, [text])
        if not np.isfinite(vector).all():
            raise ChildLostError("gave no usable vector")
        return vector

    def _windows(self, samples: Samples) -> list[Samples]:
        """A short sound is padded with silence, and a long one covered by overlapping windows."""
        spare = len(samples) - self._samples
        if spare <= self._samples // 100:  # times are rounded
            return [np.pad(samples[: self._samples], (0, max(0, -spare)))]
        starts = np.linspace(0, spare, math.ceil(2 * spare / self._samples) + 1).astype(int)
        return [samples[start : start + self._samples].copy() for start in starts]

    def _mean(self, encode: Callable[[Any], Any], pieces: Sequence[Any]) -> NDArray[np.float32]:
        try:
            vectors = [np.asarray(encode(each), np.float32).reshape(self._dim) for each in pieces]
        except MemoryError:
            raise
        except Exception as error:
            logger.warning("The model %r failed", self.spec.model, exc_info=True)
            raise ChildLostError(
                f"failed in the model ({type(error).__name__}; the server's log has more)"
            ) from None
        mean = np.mean(vectors, axis=0, dtype=np.float64)
        if self._plugin.distance == "cosine":
            # Zeros, as some models give for silence, have no direction. They all get the same.
            mean = mean if mean.any() else np.ones(self._dim)
            mean /= np.linalg.norm(mean)
        return np.asarray(mean, np.float32)
