"""One file in, its pieces out. Runs in a decoder child."""

import os
import stat
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image
from threadpoolctl import threadpool_limits

from warmer.media import pictures
from warmer.media.encoders import ENCODERS
from warmer.media.extraction import Extracted, Failure, MediaError, Piece, Sense
from warmer.media.model_host import ModelInput


@dataclass(frozen=True)
class Decoded:
    """Pieces with their built-in features, and per neural feature one input for each piece."""

    extracted: Extracted
    model_inputs: dict[str, list[ModelInput]]


def decode(
    path: Path, sense: Sense, built_in: Mapping[str, str], model_rates: Mapping[str, int | None]
) -> Decoded | Failure:
    """`built_in` maps features to encoder names, `model_rates` neural ones to sample rates."""
    _configure_process()
    try:
        with _open_regular(path) as file:
            return _see(file, built_in, model_rates)
    except MediaError as error:
        return Failure(str(error))
    except MemoryError:
        return Failure("Decoding the file needs more memory than the limit allows.")
    except Exception as error:  # decoders raise almost anything on damaged input
        # They are given a descriptor, never a path, so their messages cannot hold one.
        detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
        return Failure(f"The file is damaged or truncated: {detail.strip()[:200].rstrip('.')}.")


@cache
def _configure_process() -> None:
    pictures.configure_pillow()
    threadpool_limits(1)  # the pool has a process per core
    warnings.simplefilter("ignore")  # about oddities of single files, which they do not name


def _open_regular(path: Path) -> BinaryIO:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise MediaError("It is a folder, pipe or device, not a regular file.")
        # Opened by descriptor, so that no decoder can take a hint from the name.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise MediaError(f"The file cannot be read: {error.strerror}.") from None
    if os.fstat(descriptor).st_size == 0:
        os.close(descriptor)
        raise MediaError("The file is empty.")
    return os.fdopen(descriptor, "rb")


def _see(file: BinaryIO, built_in: Mapping[str, str], models: Iterable[str]) -> Decoded:
    image = pictures.open_still(file)
    if image is None:
        raise MediaError("The file is not a picture, sound or video in a supported format.")
    still = pictures.read_still(image)
    piece = Piece(None, _encode(built_in, still.picture), pictures.thumbnail(still.picture))
    extracted = Extracted(still.content_type, _known(still.metadata), [piece])
    return Decoded(extracted, {name: [pictures.to_bytes(still.picture, "PPM")] for name in models})


def _encode(built_in: Mapping[str, str], signal: Image.Image) -> dict[str, Any]:
    return {name: ENCODERS[encoder].encode(signal) for name, encoder in built_in.items()}


def _known(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if value is not None}
