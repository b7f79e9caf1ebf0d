"""The decoders, and the choice of one for a file."""

import io
import re
from collections.abc import Sequence
from typing import BinaryIO

from warmer.media.decoders import (
    animations,
    deep_tiffs,
    jpeg_xl,
    pictures,
    raw_pictures,
    sounds,
    videos,
)
from warmer.media.decoders.decoder import Decode, Decoder, Timeline
from warmer.media.errors import MediaError
from warmer.media.records import Sense

# The first that accepts a file decodes it. Pillow would misread raw files and deep TIFFs, and
# FFmpeg would take some pictures for videos.
DECODERS = [
    raw_pictures.DECODER,
    deep_tiffs.DECODER,
    jpeg_xl.DECODER,
    animations.DECODER,
    pictures.DECODER,
    videos.DECODER,
    sounds.DECODER,
]

MEDIA_SUFFIXES = {suffix for each in DECODERS for suffix in each.suffixes}
SOUND_SUFFIXES = {s for each in DECODERS if "image" not in each.decode for s in each.suffixes}
VIDEO_SUFFIXES = set(videos.DECODER.suffixes)
PICTURE_SUFFIXES = MEDIA_SUFFIXES - SOUND_SUFFIXES - VIDEO_SUFFIXES
RAW_SUFFIXES = set(raw_pictures.DECODER.suffixes)
DEVELOPED_SUFFIXES = {".jpg", ".jpeg", ".heic", ".heif", ".hif"}  # what cameras save beside them
MEDIA_SIGNATURE = re.compile(b"|".join(each.signature for each in DECODERS), re.DOTALL)
_HELD: dict[Sense, str] = {"image": "pictures", "audio": "sounds"}


def find_decode(file: BinaryIO, sense: Sense) -> Decode | Timeline:
    """What decodes this file for a collection of that sense."""
    return find_for_senses(file, [sense])[1]


def find_for_senses(file: BinaryIO, senses: Sequence[Sense]) -> tuple[Sense, Decode | Timeline]:
    """The sense of the file's parts in a collection of these senses, and what decodes them."""
    decoder = _find_decoder(file)
    if len(senses) > 1 and decoder.with_sound:
        return "image", decoder.with_sound
    for sense in senses:
        if sense in decoder.decode:
            return sense, decoder.decode[sense]
    raise MediaError(
        f"The file is a {decoder.noun}, but this collection holds {_HELD[senses[0]]}. "
        "The media preset takes both."
    )


def _find_decoder(file: BinaryIO) -> Decoder:
    for decoder in DECODERS:
        file.seek(0)
        if decoder.accepts(file):
            return decoder
    if file.seek(0, io.SEEK_END) > pictures.MAX_BYTES:
        raise MediaError(
            "The file is not a sound or video in a supported format, and it is over the "
            f"limit of {pictures.MAX_BYTES >> 30} GiB for a picture."
        )
    raise MediaError(
        "The file is not a picture, sound or video in a supported format, or it is damaged."
    )
