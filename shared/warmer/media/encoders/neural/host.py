"""Starts a neural model in a child process, and sends it work."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warmer.media.child_process import CRASHED, ChildCrashedError, ChildLostError, ChildProcess
from warmer.media.encoders.neural.messages import DeviceError, ModelInfo, ModelInput
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.errors import MediaError

LOAD_SECONDS = 3600  # may include a download of gigabytes
BATCH_SECONDS = 300


logger = logging.getLogger(__name__)


class ModelHost:
    """A model that runs out of memory gets smaller batches. One whose GPU fails moves to the CPU.

    Both last as long as the host does.
    """

    def __init__(
        self, spec: EncoderSpec, device: str, ask: Callable[..., Any] | None = None
    ) -> None:
        """`ask` stands in for `_ask`, for a model that is not from Hugging Face."""
        self._ask = ask or _ask
        self.child = ChildProcess()
        self._spec = spec
        self._device = device
        self._model: ModelInfo | None = None

    @property
    def model(self) -> ModelInfo:
        """Loads the model on first use."""
        return self._model or self._load()

    def encode(
        self, inputs: Sequence[ModelInput], halvings: int = 0
    ) -> Iterator[NDArray[np.float32]]:
        """One batch per call to the child, so that a query waits for one batch at most.

        `halvings` is how often the job has crashed. When a child runs out of memory, Kubernetes
        kills this process too, so only the job's next attempt can take smaller batches.
        """
        done = 0
        while done < len(inputs):
            model = self.model
            size = max(1, model.batch_size >> halvings)
            batch = inputs[done : done + size]
            try:
                vectors = self._call(BATCH_SECONDS, "encode", batch, size)
            except (MemoryError, ChildCrashedError) as error:
                self._use_less_memory(model, error)
            except DeviceError as error:
                self._move_to_cpu(model.device, error)
            else:
                yield from vectors
                done += len(batch)

    def encode_text(self, text: str) -> NDArray[np.float32]:
        model = self.model
        try:
            vector: NDArray[np.float32] = self._call(BATCH_SECONDS, "encode_text", text)
        except (DeviceError, MemoryError) as error:
            if model.device == "cpu":
                raise MediaError("Encoding the text ran out of memory.") from None
            self._move_to_cpu(model.device, error)
            return self.encode_text(text)
        except ChildLostError as error:
            raise MediaError(f"Encoding the text {error}.") from None
        return vector

    def _load(self) -> ModelInfo:
        device = self._device
        try:
            model: ModelInfo = self._call(LOAD_SECONDS, "describe")
        # A GPU's driver may crash the process instead of raising an error.
        except (DeviceError, MemoryError, ChildCrashedError) as error:
            if device == "cpu":
                raise MediaError(f"Loading the model {self._spec.model!r} {CRASHED}.") from None
            self._move_to_cpu(device, error)
            return self._load()
        except ChildLostError as error:
            raise MediaError(f"Loading the model {self._spec.model!r} {error}.") from None
        # A child that is started again must load the same revision.
        self._spec, self._model = model.encoder.spec, model
        in_precision = f" in {model.precision}" if model.precision else ""
        logger.info("The model %r runs on %s%s", self._spec.model, model.device, in_precision)
        if model.resolution < model.wanted_resolution:
            logger.warning(
                "The model %r can use pictures of %d pixels, but revision %s keeps them at %d. "
                "Add it as a new feature, with no revision, to give it the larger ones.",
                self._spec.model,
                model.wanted_resolution,
                self._spec.revision,
                model.resolution,
            )
        return model

    def _use_less_memory(self, model: ModelInfo, error: Exception) -> None:
        """Halves the batch. With a batch of one, leaves the GPU or else gives up on the input."""
        if model.batch_size > 1:
            size = model.batch_size // 2
            logger.warning(
                "The model %r %s on %s. Its batch size is now %d.",
                self._spec.model,
                CRASHED,
                model.device,
                size,
            )
            if self._model is model:  # else another thread has already acted
                self._model = replace(model, batch_size=size)
        elif model.device != "cpu":
            self._move_to_cpu(model.device, error)
        else:
            raise ChildCrashedError(CRASHED) from None

    def _move_to_cpu(self, device: str, error: Exception) -> None:
        logger.warning(
            "The model %r cannot use the device %r (%s). It runs on the CPU from now on.",
            self._spec.model,
            device,
            error,
        )
        self._device, self._model = "cpu", None
        self.child.stop_idle()  # a failed GPU may hold its memory until the process ends

    def _call(self, seconds: float, method: str, *args: Any) -> Any:
        return self.child.run(seconds, self._ask, self._spec, self._device, method, *args)


@contextmanager
def importing_models(model: str | None) -> Iterator[None]:
    # transformers reads these when it is imported. Kernels from the hub would be remote code, and
    # converting a checkpoint would send a request to a service of the hub.
    os.environ.update(USE_HUB_KERNELS="0", DISABLE_SAFETENSORS_CONVERSION="1")
    # Threads that spin while they wait would take cores from the decoders and the server.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        yield
    except ModuleNotFoundError as error:
        raise MediaError(
            f"The model {model!r} needs {error.name}, which is not installed. Run "
            '`pip install ".[models]"` in the checkout. The presets classic and sounds need none.'
        ) from None


def _ask(spec: EncoderSpec, device: str, method: str, *args: Any) -> Any:
    """Runs in the child, so that the server itself never imports PyTorch."""
    with importing_models(spec.model):
        from warmer.media.encoders.neural.model import load
    return getattr(load(spec, device), method)(*args)
