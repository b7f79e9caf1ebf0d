"""An ONNX file as an encoder. A JSON file of the same name says what it takes."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from warmer.media.encoders.own.plugin import (
    Distance,
    Plugin,
    SampleRate,
    Seconds,
    Side,
    first_fault,
)
from warmer.media.errors import MediaError
from warmer.media.signals import PICTURE_SIDE, WINDOW_SECONDS

Shape = Sequence[int | str | None]  # an axis of any length has a name, or none
Prepare = Callable[[Any], NDArray[Any]]
Positive = Annotated[float, Field(gt=0)]

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
_POOLINGS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "first_token": lambda values: values.reshape(-1, values.shape[-1])[0],
    "mean_of_tokens": lambda values: values.reshape(-1, values.shape[-1]).mean(axis=0),
    "mean_of_map": lambda values: values.reshape(len(values), -1).mean(axis=1),
}


class _Description(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    output: str | None = None
    pooling: Literal["first_token", "mean_of_tokens", "mean_of_map"] | None = None
    distance: Distance = "cosine"


class _OfSound(_Description):
    sense: Literal["audio"]
    sample_rate: SampleRate
    seconds: Seconds | None = None
    peak: Positive | None = None


class _OfPictures(_Description):
    sense: Literal["image"]
    size: tuple[Side, Side] | None = None
    fit: Literal["crop", "stretch"] = "crop"
    crop_share: Annotated[float, Field(ge=0.5, le=1)] = 1
    colours: Literal["rgb", "bgr"] = "rgb"
    white: Positive | None = None
    mean: tuple[float, float, float] | float = 0
    std: tuple[Positive, Positive, Positive] | Positive = 1


_DESCRIPTION: TypeAdapter[_OfSound | _OfPictures] = TypeAdapter(
    Annotated[_OfSound | _OfPictures, Field(discriminator="sense")]
)


def load(model: str, threads: int) -> Plugin:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    path = Path(model)
    if not path.is_file():
        raise MediaError(f"The server has no file {path.name!r} at that path.")
    description = _read_description(path.with_suffix(".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads  # by default it takes every core of the machine
    # Threads that spin while they wait would take cores from the decoders and the server.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    taken, output = _only_input(session.get_inputs()), _output(session.get_outputs(), description)
    dtype = _TYPES[taken.type]
    if isinstance(description, _OfSound):
        prepare, facts = _for_sound(description, taken.shape)
    else:
        prepare, facts = _for_pictures(description, taken.shape, 255 if dtype is np.uint8 else 1)

    def encode(signal: Any) -> NDArray[Any]:
        (values,) = session.run([output], {taken.name: prepare(signal).astype(dtype)})
        return _pooled(np.atleast_1d(np.squeeze(values)), output, description)

    return Plugin(
        sense=description.sense,
        revision=_digest(path, description),
        encode=encode,
        distance=description.distance,
        **facts,
    )


def _read_description(path: Path) -> _OfSound | _OfPictures:
    if not path.is_file():
        raise MediaError(
            f"The model needs a file {path.name!r} beside it that describes its input, such as "
            '{"sense": "audio", "sample_rate": 48000} or {"sense": "image"}.'
        )
    try:
        return _DESCRIPTION.validate_json(path.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        raise MediaError(f"{path.name} cannot be used: {first_fault(error)}.") from None


def _digest(path: Path, description: _Description) -> str:
    """Of the description, the model, and the files that hold its weights.

    Files with unusual names count after a `+`, since stored features may have recorded no more
    than what comes before it.
    """
    import onnx

    usual = [path, Path(f"{path}.data"), Path(f"{path}_data")]
    described = description.model_dump_json(exclude_defaults=True).encode()
    revision = f"sha256:{_hash(described, [each for each in usual if each.is_file()])}"
    names = _weight_files(onnx.load(path, "protobuf", load_external_data=False))
    others = {path.parent / name for name in names} - set(usual)
    return f"{revision}+{_hash(b'', sorted(others))[:24]}" if others else revision


def _hash(start: bytes, files: Sequence[Path]) -> str:
    digest = hashlib.sha256(start)
    for each in files:
        with each.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _weight_files(part: Any) -> Iterator[str]:
    """A tensor may lie anywhere in a model, as in a node's attribute or in a subgraph."""
    if part.DESCRIPTOR.name == "TensorProto":
        yield from (entry.value for entry in part.external_data if entry.key == "location")
        return
    for field, value in part.ListFields():
        if field.message_type:
            for each in value if isinstance(value, Sequence) else [value]:
                yield from _weight_files(each)


def _only_input(inputs: Sequence[Any]) -> Any:
    if len(inputs) != 1 or inputs[0].type not in _TYPES:
        found = ", ".join(f"{each.name!r}, a {each.type}" for each in inputs)
        raise MediaError(
            f"The model must have one input, of floats or bytes. It has: {found or 'none'}. "
            "Export it again, or wrap it in a Python entry point."
        )
    return inputs[0]


def _output(outputs: Sequence[Any], description: _Description) -> str:
    names: list[str] = [each.name for each in outputs]
    if description.output in names or (description.output is None and len(names) == 1):
        return description.output or names[0]
    raise MediaError(f'The description\'s "output" must name one of: {", ".join(names)}.')


def _pooled(values: NDArray[Any], output: str, description: _Description) -> NDArray[Any]:
    if values.ndim == 1:
        return values
    if description.pooling is None:
        raise MediaError(
            f"The output {output!r} has the shape {values.shape}, so the description needs a "
            f'"pooling": {", ".join(_POOLINGS)}.'
        )
    return _POOLINGS[description.pooling](values)


def _for_sound(description: _OfSound, shape: Shape) -> tuple[Prepare, dict[str, Any]]:
    """The samples lie along the one fixed axis that is longer than 1, or else the last free one."""
    fixed = {axis: n for axis, n in enumerate(shape) if isinstance(n, int) and n > 1}
    free = [axis for axis, n in enumerate(shape) if not isinstance(n, int)]
    rate, seconds = description.sample_rate, description.seconds
    if len(fixed) > 1 or not (fixed or free) or min(fixed.values(), default=rate) < 0.2 * rate:
        raise MediaError(
            f"The model's input has the shape {list(shape)}, which is not that of mono samples. "
            "Export it with its spectrogram inside, or wrap it in a Python entry point."
        )
    (axis,) = fixed or free[-1:]
    if fixed and seconds and round(seconds * rate) != fixed[axis]:
        raise MediaError(
            f"The model takes {fixed[axis]} samples, but {seconds:g} s at {rate} Hz are "
            f"{round(seconds * rate)}."
        )
    seconds = fixed[axis] / rate if fixed else seconds or WINDOW_SECONDS
    wanted = [-1 if each == axis else 1 for each in range(len(shape))]

    def prepare(samples: NDArray[Any]) -> NDArray[Any]:
        if description.peak:
            samples = samples - samples.mean(dtype=np.float64)
            samples = samples * (description.peak / (np.abs(samples).max() or 1))
        return samples.reshape(wanted)

    return prepare, {"sample_rate": rate, "seconds": seconds}


def _for_pictures(
    description: _OfPictures, shape: Shape, white: float
) -> tuple[Prepare, dict[str, Any]]:
    if len(shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
        raise MediaError(
            f"The model's input has the shape {list(shape)}. That of pictures has four axes, "
            "with 3 or 1 channels in the second or the last."
        )
    channels_first = shape[1] in (1, 3)
    channels, height, width = shape[1:] if channels_first else (shape[3], shape[1], shape[2])
    fixed = (width, height) if isinstance(width, int) and isinstance(height, int) else None
    if (size := description.size or fixed) is None:
        raise MediaError('The model takes any size, so the description needs "size": [W, H].')
    if fixed not in (None, size):
        raise MediaError(f"The model takes the size {width} x {height}, not {size[0]} x {size[1]}.")

    def prepare(picture: Image.Image) -> NDArray[Any]:
        if description.fit == "crop":
            picture = ImageOps.fit(picture, size, bleed=(1 - description.crop_share) / 2)
        sized = picture.resize(size, Image.Resampling.BICUBIC)
        pixels = np.atleast_3d(np.asarray(sized.convert("L") if channels == 1 else sized))
        pixels = pixels[..., ::-1] if description.colours == "bgr" else pixels
        values = (
            pixels * ((description.white or white) / 255) - description.mean
        ) / description.std
        return np.asarray(values.transpose(2, 0, 1) if channels_first else values)[None]

    return prepare, {
        "side": min(2048, max(PICTURE_SIDE, round(max(size) / description.crop_share)))
    }
