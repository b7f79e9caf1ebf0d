"""A copy of a whole file that looks and sounds the same, and has no tags. Made in a child process.

No tag is ever deleted. Only pixels, samples, or the packets that hold them, go into a new file.
"""

from functools import partial
from pathlib import Path
from typing import BinaryIO

from warmer.media.decoders import pictures
from warmer.media.decoders.colours import on_white
from warmer.media.decoding import read_file
from warmer.media.previews import read_picture
from warmer.media.records import Failure
from warmer.media.remuxing import CONTAINERS, copy_recording

COPY_TYPES = {".jpg": "image/jpeg", ".png": "image/png", ".webp": "image/webp"} | {
    each.suffix: each.content_type for each in CONTAINERS
}
PICTURE_SIDE = 6000  # 54 megapixels at 3:2, which fit into a decoder's memory
QUALITY = 92

# These often hold drawings or text, which JPEG would blur.
_LOSSLESS = {pictures.CONTENT_TYPES[name] for name in ("PNG", "GIF", "BMP", "PPM")}
_WEBP_SIDE = 16383 // 4  # the format's limit on the longer side


def make_copy(path: Path, content_type: str, target: Path) -> str | Failure:
    """Writes `target`, and returns its suffix. Raises OSError if the disk has no room for it."""
    if content_type.startswith("image/"):
        return read_file(path, partial(_copy_picture, content_type in _LOSSLESS, target))
    return read_file(path, partial(_copy_recording, path, target))


def _copy_recording(path: Path, target: Path, file: BinaryIO) -> str:
    with path.open("rb") as second:
        return copy_recording(file, second, target)


def _copy_picture(is_lossless: bool, target: Path, file: BinaryIO) -> str:
    if animation := pictures.animation(file):
        shown = ((frame(_WEBP_SIDE), duration) for frame, duration in animation.frames)
        frames, durations = zip(*shown, strict=True)
        frames[0].save(
            target,
            "WEBP",
            append_images=frames[1:],
            duration=durations,
            loop=min(animation.plays, 2**16 - 1),
            lossless=is_lossless,
            quality=25 if is_lossless else QUALITY,  # without loss it is the effort
        )
        return ".webp"
    picture = read_picture(file, PICTURE_SIDE)
    if is_lossless or (picture.mode == "RGBA" and picture.getchannel("A").getextrema()[0] != 255):
        picture.save(target, "PNG", compress_level=3)
        return ".png"
    on_white(picture).save(target, "JPEG", quality=QUALITY, subsampling=0)
    return ".jpg"
