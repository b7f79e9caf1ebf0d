"""JPEG XL, through libjxl."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import imagecodecs
import numpy as np

from warmer.media.decoders import pictures
from warmer.media.decoders.colours import CodePoints, to_srgb
from warmer.media.decoders.decoder import AddPart, Decoder, FileInfo
from warmer.media.decoders.exif import parse_exif, picture_metadata, read_tags
from warmer.media.decoders.levels import visible_picture
from warmer.media.decoders.picture_sizes import check_pixels
from warmer.media.decoders.tone_mapping import BT709, DISPLAY_P3
from warmer.media.errors import MediaError
from warmer.media.records import Gap

CONTENT_TYPE = "image/jxl"
_SIGNATURE = re.compile(rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n")
_HEADER_BYTES = 4096
_ALPHA, _GREY, _CUSTOM, _P3 = 0, 1, 2, 11  # a channel, a colour space, and two choices of primaries


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The kinds and contents of a container's boxes. A bare picture has none."""
    start = 0
    while data[4:8] == b"JXL " and start + 8 <= len(data):
        size = int.from_bytes(data[start : start + 4])
        size = size if size >= 8 else len(data) - start  # the last may not state its size
        kind, content = data[start + 4 : start + 8], data[start + 8 : start + size]
        if kind == b"brob" and content[:4] in (b"Exif", b"xml "):  # compressed with Brotli
            with suppress(RuntimeError):
                kind, content = content[:4], bytes(imagecodecs.brotli_decode(content[4:]))
        yield kind, content
        start += size


class _Bits:
    """The fields of a header, as ISO/IEC 18181-1 packs them: the lowest bit first."""

    def __init__(self, data: bytes) -> None:
        self._rest = int.from_bytes(data, "little")

    def take(self, count: int = 1) -> int:
        self._rest, value = divmod(self._rest, 1 << count)
        return value

    def number(self, counts: Sequence[int], offsets: Sequence[int] = (0, 0, 0, 0)) -> int:
        """Two bits choose its count of bits, and what is added to them."""
        form = self.take(2)
        return offsets[form] + self.take(counts[form])

    def choice(self) -> int:
        return self.number((0, 0, 4, 6), (0, 1, 2, 18))

    def skip_size(self, small: Sequence[int] = (), large: Sequence[int] = (9, 13, 18, 30)) -> None:
        counts = small if self.take() else large
        side = partial(self.number, counts) if counts else partial(self.take, 5)
        side()
        if not self.take(3):  # no usual ratio gives the width
            side()

    def skip_depth(self) -> None:
        is_float = self.take()
        self.number((0, 0, 0, 6))
        self.take(4 * is_float)


def _header(codestream: bytes) -> tuple[bool, CodePoints | None]:
    """Whether it is an animation, and its colours if it numbers them. imagecodecs tells neither."""
    bits, is_animated = _Bits(codestream[2:_HEADER_BYTES]), False
    bits.skip_size()
    if bits.take():  # all is as usual
        return False, None
    if bits.take():
        bits.take(3)  # the orientation
        if bits.take():
            bits.skip_size()  # at which it is to be shown
        if bits.take():
            bits.skip_size((0, 0, 5, 9), (6, 8, 10, 12))  # of a preview
        if is_animated := bool(bits.take()):
            for counts in (0, 0, 10, 30), (0, 0, 8, 10), (0, 3, 16, 32):  # its clock and repeats
                bits.number(counts)
            bits.take()
    bits.skip_depth()
    bits.take()
    for _ in range(bits.number((0, 0, 4, 12), (0, 1, 2, 1))):  # further channels
        if not bits.take():
            if bits.choice() != _ALPHA:
                return is_animated, None
            bits.skip_depth()
            bits.number((0, 0, 0, 3))
            bits.take(8 * bits.number((0, 4, 5, 10), (0, 0, 16, 48)) + 1)  # its name, and a flag
    bits.take()
    if bits.take() or bits.take():  # sRGB, or a profile
        return is_animated, None
    space, white = bits.choice(), bits.choice()
    primaries = BT709 if space == _GREY else bits.choice()
    if space > _GREY or _CUSTOM in (white, primaries) or bits.take():  # or a plain gamma
        return is_animated, None
    return is_animated, (DISPLAY_P3 if primaries == _P3 else primaries, bits.choice())


def decode(file: BinaryIO, side: int, add_part: AddPart) -> FileInfo:
    """An animation gives its first picture. libjxl turns it upright."""
    boxes = dict(reversed([*_boxes(data := file.read())]))  # the first of each kind
    try:
        if b"jbrd" in boxes:  # it was made from a JPEG, which it gives back with its profile
            jpeg = io.BytesIO(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1))
            return FileInfo(CONTENT_TYPE, pictures.decode(jpeg, side, add_part).metadata)
        samples = np.atleast_3d(imagecodecs.jpegxl_decode(data, index=0, numthreads=1))
    except (RuntimeError, ValueError):
        raise MediaError("The picture is damaged or truncated.") from None
    height, width, bands = samples.shape
    check_pixels(width, height)
    alpha = samples[..., -1] if bands in (2, 4) else None
    shown = samples[..., : 3 if bands > 2 else 1]
    is_animated, colours = _header(boxes.get(b"jxlc") or boxes.get(b"jxlp", b"")[4:] or data)
    add_part(None, to_srgb(visible_picture(shown, side, alpha, may_stretch=False), None, colours))
    exif = boxes.get(b"Exif", b"")
    tiff = exif[4 + int.from_bytes(exif[:4]) :]
    tags = read_tags(lambda: parse_exif(tiff), boxes.get(b"xml "))
    gaps = [Gap("Only the first frame of an animated JPEG XL is indexed.")] if is_animated else []
    return FileInfo(CONTENT_TYPE, picture_metadata((width, height), 1, tags), gaps)


DECODER = Decoder(
    noun="picture",
    suffixes=[".jxl"],
    signature=_SIGNATURE.pattern,
    accepts=lambda file: _SIGNATURE.match(file.read(12)) is not None,
    decode={"image": decode},
)
