"""Pins a model to one revision, so that a collection never mixes the vectors of two.

A revision is a hub model's commit, or a digest of a folder's files. If the model gets pictures
larger than `PICTURE_SIDE`, their side follows, as in "COMMIT@384px", since it changes the vectors.
So does the way in which `clap` feeds a model and adds to its vectors, as in "COMMIT+calls".
"""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from huggingface_hub import hf_hub_download

from warmer.media.encoders.specs import EncoderSpec
from warmer.media.errors import MediaError
from warmer.media.signals import PICTURE_SIDE

MAX_PICTURE_SIDE = 2048
WITH_CALLS = "+calls"
_MODEL_SUFFIXES = {".json", ".safetensors", ".bin", ".model", ".txt"}


def pin(spec: EncoderSpec) -> tuple[EncoderSpec, int | None]:
    """The spec with the revision of its files alone, and the side of pictures if that is fixed.

    The side is None for a new feature, and for one that has recorded `WITH_CALLS`.
    """
    if spec.revision and spec.revision.endswith(WITH_CALLS):
        return _pin_files(replace(spec, revision=spec.revision.removesuffix(WITH_CALLS))), None
    sized = re.fullmatch(r"(.+)@([0-9]{1,9})px", spec.revision or "")
    if not sized:
        pinned = _pin_files(spec)
        # A feature that recorded this revision was filled at PICTURE_SIDE, whatever its model.
        return pinned, PICTURE_SIDE if pinned.revision == spec.revision else None
    if not PICTURE_SIDE <= int(sized[2]) <= MAX_PICTURE_SIDE:
        raise MediaError(
            f"The size in a revision must be from {PICTURE_SIDE}px to {MAX_PICTURE_SIDE}px."
        )
    return _pin_files(replace(spec, revision=sized[1])), int(sized[2])


def with_side(pinned: EncoderSpec, side: int) -> EncoderSpec:
    """The spec for a feature to record."""
    if side == PICTURE_SIDE:
        return pinned
    return replace(pinned, revision=f"{pinned.revision}@{side}px")


def _pin_files(spec: EncoderSpec) -> EncoderSpec:
    """A hub model gets its commit; a folder, its absolute path and a digest of its files."""
    if not spec.model:
        raise MediaError("A neural encoder needs a model: a Hugging Face name, or a folder.")
    folder = Path(spec.model).expanduser()
    if (folder / "config.json").is_file():
        digest = _digest(folder)
        if spec.revision not in (None, digest):
            raise MediaError(
                f"The files of the model in {folder.name!r} have changed since this feature was "
                "made. Restore them, or add the model to the collection as a new feature."
            )
        return replace(spec, model=str(folder.absolute()), revision=digest)
    if folder.is_absolute() or spec.model.startswith(".") or folder.is_dir():
        raise MediaError(
            f"There is no model in the folder {folder.name!r}: it needs a config.json."
        )
    # The hub's cache keeps a file in a folder named after its commit, and answers when offline.
    config = hf_hub_download(spec.model, "config.json", revision=spec.revision)
    return replace(spec, revision=Path(config).parent.name)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _MODEL_SUFFIXES and not path.name.startswith(".") and path.is_file():
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
