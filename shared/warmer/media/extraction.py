"""What goes into the media pool, and what comes out of it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Sense = Literal["image", "audio"]

NEURAL = "neural"  # the encoder name of every Hugging Face model


class MediaError(Exception):
    """A file, text or model cannot be used. The message is fit to show to the user."""


@dataclass(frozen=True)
class EncoderSpec:
    """An encoder by name; a neural one also has a model (hub name or folder) and its revision."""

    name: str
    model: str | None = None
    revision: str | None = None


@dataclass(frozen=True)
class EncoderFacts:
    """What an encoder produces. `spec` has its revision pinned."""

    spec: EncoderSpec
    dim: int
    distance: str
    sense: Sense
    reads_text: bool


@dataclass(frozen=True)
class Piece:
    """A whole picture or short sound (`time` is None), or a frame or window at `time` seconds."""

    time: float | None
    vectors: dict[str, NDArray[np.float32]]
    thumbnail: bytes  # JPEG


@dataclass(frozen=True)
class Extracted:
    """One file's pieces. `content_type` comes from its bytes, never from its name."""

    content_type: str
    metadata: dict[str, Any]
    pieces: list[Piece]


@dataclass(frozen=True)
class Failure:
    reason: str
