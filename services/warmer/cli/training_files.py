"""Files for a folder of classes, in formats that its readers take. They skip others silently."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from warmer.media.errors import MediaError

# What Hugging Face's imagefolder, audiofolder and videofolder list, of Warmer's formats.
LISTED = {
    "image": {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".webp", ".gif", ".bmp", ".dib"),
        *(".tif", ".tiff", ".jp2", ".j2k", ".jpf", ".jpx", ".psd", ".pbm", ".pgm", ".ppm", ".pnm"),
    },
    "audio": {".wav", ".flac", ".mp3", ".ogg", ".opus", ".aiff", ".au", ".caf", ".w64", ".rf64"},
    "video": {".mp4", ".mov", ".mkv", ".avi", ".mpeg"},
}


def readable_copy(
    file: Path, name: str, metadata: Mapping[str, Any], scratch: Path
) -> tuple[Path, str]:
    """The file and its name, or a copy in `scratch` whose name has one more suffix."""
    from warmer.media.copies import make_copy
    from warmer.media.decoders import videos
    from warmer.media.decoders.table import MEDIA_SUFFIXES, SOUND_SUFFIXES
    from warmer.media.decoding import read_file
    from warmer.media.records import Failure
    from warmer.media.remuxing import copy_as_flac

    suffix, target = PurePath(name).suffix.lower(), scratch / "converted"
    if any(suffix in each for each in LISTED.values()):
        return file, name
    if suffix == ".webm":  # WebM is a form of Matroska
        return file, f"{name}.mkv"
    if suffix in SOUND_SUFFIXES or metadata.get("kind") == "audio":
        made = read_file(file, partial(copy_as_flac, target=target))
    elif suffix in videos.DECODER.suffixes or metadata.get("kind") == "video":
        made = make_copy(file, "video/", target)
    elif suffix in MEDIA_SUFFIXES or metadata.get("kind") == "image":
        made = make_copy(file, "image/", target)
    else:
        return file, name
    if isinstance(made, Failure):
        raise MediaError(made.reason)
    return target, name + made.replace(".webm", ".webm.mkv")
