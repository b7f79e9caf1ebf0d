"""Still images as a person sees them: upright, sRGB, 8 bits."""

import io
import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np
import pi_heif
from PIL import Image, ImageSequence, UnidentifiedImageError

from warmer.media.decoders.colours import CodePoints, to_srgb
from warmer.media.decoders.decoder import AddPart, Decoder, FileInfo
from warmer.media.decoders.deep_tiffs import other_pages
from warmer.media.decoders.descriptions import read_iptc
from warmer.media.decoders.exif import Tags, picture_metadata, read_tags, upright
from warmer.media.decoders.picture_repairs import FILLERS, find_repair, heif_bytes
from warmer.media.decoders.picture_sizes import check_pixels, reduced_size

MAX_BYTES = 1 << 30

# Pillow reads more formats, but some run other programs (EPS) and many are rarely tested.
CONTENT_TYPES = {
    "JPEG": "image/jpeg",
    "PNG": "image/png",
    "WEBP": "image/webp",
    "GIF": "image/gif",
    "TIFF": "image/tiff",
    "BMP": "image/bmp",
    "AVIF": "image/avif",
    "HEIF": "image/heic",
    "JPEG2000": "image/jp2",
    "PSD": "image/vnd.adobe.photoshop",
    "PPM": "image/x-portable-anymap",
}
_HEAD_BYTES = 1 << 16
_CODE_POINTS = re.compile(rb"(?:colrnclx\0|\0\0\0\x04cICP)(.)\0?(.)", re.DOTALL)
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
# What Pillow's readers raise.
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, struct.error)
_COMPARED_SIDE = 1500  # a JPEG that is reduced further shows little of its last bytes


Frame = Callable[[int], Image.Image]
"""Gives one picture of an animation at a resolution."""


class Animation(NamedTuple):
    frames: Iterator[tuple[Frame, float]]  # each with the milliseconds for which it shows
    plays: int  # 0 for without end


@cache
def _configure_pillow() -> None:
    """These settings hold for the whole process, so they wait until it decodes a file."""
    from PIL import AvifImagePlugin

    Image.MAX_IMAGE_PIXELS = None  # check_pixels takes its place
    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    pi_heif.register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False)


def _open(file: BinaryIO, formats: Iterable[str] = CONTENT_TYPES) -> Image.Image:
    """Reads only the header."""
    _configure_pillow()
    return Image.open(file, formats=list(formats))


def _is_too_large(file: BinaryIO) -> bool:
    """Pillow may search a whole file for a header."""
    return file.seek(0, io.SEEK_END) > MAX_BYTES


def accepts(file: BinaryIO) -> bool:
    head = file.read(12)
    if _is_too_large(file):
        return False
    # Even if it is damaged: FFmpeg would play the tiles of such a picture as a video.
    if find_repair(head):
        return True
    with suppress(UnidentifiedImageError):
        return bool(_open(file))
    return False


def _load(file: BinaryIO, side: int) -> tuple[Image.Image, tuple[int, int]]:
    """The picture, perhaps reduced towards `side`, and its full size."""
    try:
        image = _open(file)
    except UnidentifiedImageError:
        raise OSError("its header cannot be read") from None
    size = image.size
    if image.format == "HEIF":  # libheif leaves missing tiles blank, and reports nothing
        file.seek(0)
        if (stated := heif_bytes(data := file.read())) > len(data):
            raise OSError(f"it has {len(data)} of {stated} bytes")
    image.draft(None, reduced_size(*size, side))
    check_pixels(*image.size)
    _align_transparent_colour(image)
    image.load()
    return image, size


def _repaired(file: BinaryIO) -> BinaryIO | None:
    """A file that Pillow reads, if this one holds its whole picture."""
    file.seek(0)
    data = file.read()
    if repair := find_repair(data[:12]):
        copies = [io.BytesIO(repair(data, filler)) for filler in FILLERS]
        with suppress(*DAMAGE):
            if len({_load(copy, _COMPARED_SIDE)[0].tobytes() for copy in copies}) == 1:
                return copies[0]
    return None


def decode(file: BinaryIO, side: int, add_part: AddPart) -> FileInfo:
    """An animation, or a TIFF of many pages, gives its first picture."""
    try:
        image, size = _load(file, side)
    except DAMAGE:
        if (repaired := _repaired(file)) is None:
            raise
        image, size = _load(repaired, side)
    content_type = CONTENT_TYPES.get(image.format or "", "image/jpeg")  # cameras' MPO is a JPEG
    # After loading, which turns a TIFF upright and drops its tag.
    tags = read_tags(image.getexif, image.info.get("xmp"))
    tags.iptc = read_iptc(image)
    add_part(None, _seen(image, side, tags, _stated_colours(file, image)))
    gaps = other_pages(file) if image.format == "TIFF" else []
    return FileInfo(content_type, picture_metadata(size, tags.orientation, tags), gaps)


def _stated_colours(file: BinaryIO, image: Image.Image) -> CodePoints | None:
    """Pillow does not report those of an AVIF or a PNG."""
    if stated := image.info.get("nclx_profile"):
        return stated["color_primaries"], stated["transfer_characteristics"]
    if image.format not in ("AVIF", "PNG"):
        return None
    before, _ = file.tell(), file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(before)
    if b"tmap" in head:  # it has a gain map, which the later boxes of colours describe
        head = b"colr".join(head.split(b"colr")[:2])
    found = _CODE_POINTS.search(head)
    return (found[1][0], found[2][0]) if found else None


def animation(file: BinaryIO) -> Animation | None:
    """None for any other file. The further pictures of a TIFF or a JPEG are no animation."""
    if _is_too_large(file):
        return None
    try:
        if not getattr(image := _open(file, _ANIMATED), "is_animated", False):
            return None
    except DAMAGE:
        return None
    plays = image.info.get("loop", 0)
    if image.format == "GIF":  # it counts the repeats
        plays = plays and plays + 1 if "loop" in image.info else 1
    return Animation(_frames(image, _stated_colours(file, image)), plays)


def _frames(image: Image.Image, colours: CodePoints | None) -> Iterator[tuple[Frame, float]]:
    tags = read_tags(image.getexif)
    first = int(image.info.get("default_image", 0))  # a PNG may have a still for old viewers
    for frame in islice(ImageSequence.Iterator(image), first, None):
        check_pixels(*frame.size)
        seen = partial(_seen, frame.copy(), tags=tags, colours=colours)
        yield seen, frame.info.get("duration", 0)


def _seen(image: Image.Image, side: int, tags: Tags, colours: CodePoints | None) -> Image.Image:
    reduced = _to_8_bits(image).resize(reduced_size(*image.size, side), reducing_gap=2)
    return upright(to_srgb(reduced, image.info.get("icc_profile"), colours), tags.orientation)


def _align_transparent_colour(image: Image.Image) -> None:
    """Pillow scales a PNG's pixels to 8 bits, but not always the colour that is transparent."""
    colour = image.info.get("transparency")
    if image.format != "PNG" or colour is None:
        return
    stored = getattr(image, "tile")[0].args  # noqa: B009
    if stored == "RGB;16B":
        image.info["transparency"] = tuple(level >> 8 for level in colour)
    elif stored in ("L;2", "L;4"):
        image.info["transparency"] = colour * 255 // (2 ** int(stored[-1]) - 1)


def _to_8_bits(image: Image.Image) -> Image.Image:
    """In mode L, RGB or CMYK, or RGBA if it has transparency."""
    if image.mode.startswith(("I", "F")):
        return _deep_grey_to_8_bits(image)
    if image.has_transparency_data:
        return image.convert("RGBA")
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _deep_grey_to_8_bits(image: Image.Image) -> Image.Image:
    levels = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    low, high = min(0.0, float(levels.min())), float(levels.max())
    # Floats, 32-bit integers and a sensor's 12 bits have no agreed level for white, so the
    # brightest pixel is taken as white.
    if image.mode.startswith("I;16") and high >= 2**12:
        high = 2**16 - 1
    scale = 255 / max(high - low, 1 if image.mode == "F" else 255)
    grey = np.rint((levels - low) * scale).astype(np.uint8)
    grey[levels == image.info.get("transparency", math.nan)] = 255
    return Image.fromarray(grey)


DECODER = Decoder(
    noun="picture",
    suffixes=[
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".tif", ".tiff", ".bmp"),
        *(
            ".avif",
            ".heic",
            ".heif",
            ".hif",
            ".jp2",
            ".j2k",
            ".psd",
            ".pbm",
            ".pgm",
            ".ppm",
            ".pnm",
        ),
    ],
    signature=(
        rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|BM.{4}\0\0\0\0|RIFF.{4}WEBP|.{4}ftyp"
    ),
    accepts=accepts,
    decode={"image": decode},
)
