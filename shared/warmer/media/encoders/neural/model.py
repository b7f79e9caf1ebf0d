"""Hugging Face models as encoders. Imported only in a model's own child process."""

import ctypes
import io
import logging
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from warmer.media.encoders.neural import clap, devices, int8_layers
from warmer.media.encoders.neural.image_processors import (
    load_image_processor,
    wanted_side,
    without_cropping,
)
from warmer.media.encoders.neural.messages import DeviceError, ModelInfo, ModelInput, WithCalls
from warmer.media.encoders.neural.precisions import Abilities
from warmer.media.encoders.neural.region_pooling import POOLINGS
from warmer.media.encoders.neural.revisions import WITH_CALLS, pin, with_side
from warmer.media.encoders.neural.sentences import UNRELATED
from warmer.media.encoders.specs import NO_REGIONS, EncoderInfo, EncoderSpec
from warmer.media.errors import MediaError
from warmer.media.records import Sense

logger = logging.getLogger(__name__)

MAX_TEXT_CHARACTERS = 4000  # far more than any of these models' tokens hold
SHORTEST_SOUND_SECONDS = 1
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h

_loaded: dict[tuple[EncoderSpec, str], "NeuralEncoder"] = {}


def load(spec: EncoderSpec, device: str) -> "NeuralEncoder":
    if (spec, device) not in _loaded:
        _loaded.clear()  # a child has one model, so this frees only a device that was given up
        with loading(spec.model, "a model of pictures or sound that needs no code of its own"):
            encoder = NeuralEncoder(*pin(spec), devices.choose_device(device))
        _loaded[spec, device] = _loaded[encoder.spec, device] = encoder
    return _loaded[spec, device]


@contextmanager
def loading(model: str | None, kind: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (MediaError, DeviceError, MemoryError):
        raise
    except Exception as error:
        # The libraries' messages hold the server's paths, so only its log gets them.
        logger.warning("Cannot load the model %r: %s", model, error)
        raise MediaError(
            f"The model {model!r} cannot be loaded ({type(error).__name__}; the server's log has "
            f"more). Check its name and the connection to the Hugging Face hub. It must be {kind}."
        ) from None
    _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Stops glibc from handing each layer's buffers back to the kernel, which is slow."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the most it allows
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


class NeuralEncoder:
    """Gives unit vectors, to be compared by cosine."""

    def __init__(self, spec: EncoderSpec, side: int | None, device: str) -> None:
        """`spec` and `side` are as `pin` gives them."""
        source = {"revision": spec.revision, "trust_remote_code": False}
        self._device = device
        model, report = transformers.AutoModel.from_pretrained(
            spec.model,
            dtype=torch.float32,
            attn_implementation=None,  # a config could name a kernel to fetch from the hub
            output_loading_info=True,
            **source,
        )
        self._sense = _sense(model, spec)
        # A feature that recorded a bare revision keeps the vectors that it has always had.
        self._takes_calls = model.config.model_type == "clap" and side is None
        self._pooling = POOLINGS.get(model.config.model_type) if spec.regions else None
        if spec.regions and not self._pooling:
            raise MediaError(f"{NO_REGIONS}; {spec.model!r} is a {model.config.model_type} model.")
        self._any_sentence: NDArray[np.float32] | None = None
        # transformers fills weights that the checkpoint lacks with random numbers, which would
        # differ at every start. With NaN in their place, the trial below fails if they are used.
        missing = set(report["missing_keys"])
        for name, weights in model.named_parameters():
            if name in missing:
                weights.data.fill_(torch.nan)
        self._has_pooler = not any(name.startswith("pooler.") for name in missing)
        self._reads_text = hasattr(model, "get_text_features")
        self._model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
        spec = replace(spec, precision=self._place(spec.precision))
        if self._reads_text:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(spec.model, **source)
        trial: Any
        if self._sense == "image":
            self._prepare = load_image_processor(spec.model, spec.revision)
            self._options = without_cropping(self._prepare) if spec.regions else {}
            self._wanted_resolution = wanted_side(self._prepare)
            self._resolution = side or self._wanted_resolution
            self.spec = with_side(spec, self._resolution)
            trial = Image.new("RGB", (64, 64), "grey")
        else:
            self._prepare = transformers.AutoFeatureExtractor.from_pretrained(spec.model, **source)
            self._resolution = self._wanted_resolution = self._prepare.sampling_rate
            suffix = WITH_CALLS if self._takes_calls else ""
            self.spec = replace(spec, revision=f"{spec.revision}{suffix}")
            trial = np.zeros(1, np.float32)
        (vector,) = self._run([self._tensors(trial)], [trial])
        if not np.isfinite(vector).all():
            raise MediaError(f"The checkpoint of {spec.model!r} lacks weights that it needs.")
        self._dim = (clap.with_calls(vector) if self._takes_calls else vector).shape[-1]

    def _place(self, wanted: str | None) -> str | None:
        """Puts the model on its device. Returns the precision for its feature to record."""
        tower = int8_layers.picture_tower(self._model)
        abilities = Abilities(
            on_cpu=self._device == "cpu",
            has_bfloat16=devices.has_bfloat16(self._device),
            has_amx=devices.has_amx(self._device),
            reads_pictures=self._sense == "image",
            takes_int8=tower is not None,
            is_clap=self._takes_calls,
        )
        recorded = abilities.to_record(wanted)
        self._precision = abilities.to_run(recorded)
        self._dtype = torch.bfloat16 if self._precision == "bfloat16" else torch.float32
        with devices.running_on(self._device):
            self._model.to(self._device, self._dtype)
            if self._precision == "int8":
                int8_layers.quantise(tower)
        return recorded

    def describe(self) -> ModelInfo:
        encoder = EncoderInfo(self.spec, self._dim, "cosine", self._sense, self._reads_text)
        batch_size = devices.batch_size(self._device, self._sense)
        resolutions = self._resolution, self._wanted_resolution
        return ModelInfo(
            encoder,
            self._device,
            batch_size,
            *resolutions,
            precision=self._precision,
            takes_calls=self._takes_calls,
        )

    def encode(self, inputs: Sequence[ModelInput], batch_size: int) -> list[NDArray[np.float32]]:
        """At most `batch_size` inputs.

        Rounding depends on the shape of a batch. So that a file's vector does not depend on its
        neighbours, only inputs of one shape share a batch, and a batch is always filled up.
        """
        signals = list(map(_signal, inputs))
        tensors = [self._tensors(signal) for signal in signals]
        by_shape: dict[object, list[int]] = {}
        for at, entry in enumerate(tensors):
            by_shape.setdefault(tuple(value.shape for value in entry.values()), []).append(at)
        vectors: dict[int, NDArray[np.float32]] = {}
        for members in by_shape.values():
            filled = members + members[:1] * (batch_size - len(members))
            rows = self._run([tensors[at] for at in filled], [signals[at] for at in filled])
            vectors.update(zip(members, rows, strict=False))
        return [
            clap.with_calls(vectors[at], each.calls) if isinstance(each, WithCalls) else vectors[at]
            for at, each in enumerate(inputs)
        ]

    def encode_text(self, text: str) -> NDArray[np.float32]:
        """For pictures, less what all sentences share: see `sentences`."""
        (vector,) = self._sentences([text[:MAX_TEXT_CHARACTERS].encode(errors="replace").decode()])
        if self._sense != "image":
            return clap.with_calls(vector) if self._takes_calls else vector
        if self._any_sentence is None:
            self._any_sentence = np.mean(self._sentences(UNRELATED), axis=0)
        return _unit_rows(torch.from_numpy(vector - self._any_sentence)[None])[0]

    def _sentences(self, texts: Sequence[str]) -> list[NDArray[np.float32]]:
        config = self._model.config
        limit = min(config.text_config.max_position_embeddings, self._tokenizer.model_max_length)
        # SigLIP was trained on lower-case text padded to full length, and reads its last token.
        is_siglip = config.model_type.startswith("siglip")
        tokens = self._tokenizer(
            [text.lower() if is_siglip else text for text in texts],
            padding="max_length" if is_siglip else "longest",
            truncation=True,
            max_length=limit,
            return_attention_mask=not is_siglip,
            return_token_type_ids=False,
            return_tensors="pt",
        )
        with torch.inference_mode(), devices.running_on(self._device):
            output = self._model.get_text_features(**tokens.to(self._device))
            return _unit_rows(getattr(output, "pooler_output", output))

    def _tensors(self, signal: Any) -> dict[str, Any]:
        """One input at a time, since some extractors pad to, or choose among, their batch."""
        if self._sense == "image":
            return dict(self._prepare(images=[signal], return_tensors="pt", **self._options))
        if self._takes_calls:
            return clap.tensors(self._prepare, signal)
        # CLAP would crop a long sound at random, and convolutions fail on a very short one.
        rate = self._resolution
        samples = signal[: getattr(self._prepare, "nb_max_samples", None)]
        samples = np.pad(samples, (0, max(0, SHORTEST_SOUND_SECONDS * rate - len(samples))))
        return dict(self._prepare([samples], sampling_rate=rate, return_tensors="pt"))

    def _run(self, tensors: list[dict[str, Any]], signals: list[Any]) -> list[NDArray[np.float32]]:
        joined = {key: torch.cat([entry[key] for entry in tensors]) for key in tensors[0]}
        with torch.inference_mode(), devices.running_on(self._device):
            batch = transformers.BatchFeature(joined).to(self._device, self._dtype)
            project = getattr(self._model, f"get_{self._sense}_features", None)
            if self._pooling:
                return _unit_rows(self._pooling(self._model, (project or self._model)(**batch)))
            if project is not None:
                output = project(**batch)
                return _unit_rows(getattr(output, "pooler_output", output))
            output = self._model(**batch, output_hidden_states=self._sense == "audio")
            if self._has_pooler and output.get("pooler_output") is not None:
                return _unit_rows(output.pooler_output.flatten(1))
            if self._sense == "audio":
                return _unit_rows(self._over_layers_and_time(output.hidden_states, signals))
            states = output.last_hidden_state
            return _unit_rows(states.mean((2, 3)) if states.ndim == 4 else states[:, 0])

    def _over_layers_and_time(self, layers: Sequence[Any], signals: list[Any]) -> Any:
        """The mean of all layers: a speech model's last layer describes only the words."""
        states = torch.nn.functional.normalize(torch.stack(layers), dim=-1).mean(0)
        padded_to = getattr(self._prepare, "n_samples", None)  # Whisper's 30 seconds
        rows = []
        for steps, signal in zip(states, signals, strict=True):
            heard = len(steps) * len(signal) // padded_to if padded_to else len(steps)
            rows.append(steps[: max(1, heard)].mean(0))
        return torch.stack(rows)


def _signal(given: ModelInput) -> Any:
    if isinstance(given, bytes):
        return Image.open(io.BytesIO(given))
    return given.samples if isinstance(given, WithCalls) else given


def _sense(model: Any, spec: EncoderSpec) -> Sense:
    if hasattr(model, "get_image_features") or model.main_input_name == "pixel_values":
        return "image"
    if hasattr(model, "get_audio_features") or model.main_input_name in (
        "input_values",
        "input_features",
    ):
        return "audio"
    raise MediaError(f"The model {spec.model!r} reads neither pictures nor sound.")


def _unit_rows(rows: Any) -> list[NDArray[np.float32]]:
    """A row of zeros has no direction, and becomes NaN."""
    return list(torch.nn.functional.normalize(rows.float(), dim=-1, eps=0).cpu().numpy())
