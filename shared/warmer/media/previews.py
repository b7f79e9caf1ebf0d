"""What a browser can show of a file that it may not be able to open. Made in a child process."""

import io
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL import Image

from warmer.media.clips import cut_clip
from warmer.media.decoders.colours import on_white
from warmer.media.decoders.decoder import Timeline
from warmer.media.decoders.table import find_decode
from warmer.media.decoding import read_file
from warmer.media.errors import MediaError
from warmer.media.records import Failure
from warmer.media.signals import Signal

PICTURE_SIDE = 1440


class Preview(NamedTuple):
    content_type: str
    content: bytes


def make_preview(path: Path, seconds: tuple[float, float] | None) -> Preview | Failure:
    """A clip of these seconds, or without any a JPEG of the picture."""
    return read_file(path, partial(_clip, *seconds) if seconds else _picture)


def _clip(start: float, end: float, file: BinaryIO) -> Preview:
    target = io.BytesIO()
    return Preview(cut_clip(file, target, start, end, reduced=True), target.getvalue())


def _picture(file: BinaryIO) -> Preview:
    target = io.BytesIO()
    on_white(read_picture(file, PICTURE_SIDE)).save(target, "JPEG", quality=88)
    return Preview("image/jpeg", target.getvalue())


def read_picture(file: BinaryIO, side: int) -> Image.Image:
    """Only its pixels, as the decoders give them."""
    decode, found = find_decode(file, "image"), list[Signal]()
    if isinstance(decode, Timeline):
        raise MediaError("The file has changed since it was ingested.")
    file.seek(0)
    decode(file, side, lambda _, picture: found.append(picture))
    assert isinstance(found[0], Image.Image)
    return found[0]
