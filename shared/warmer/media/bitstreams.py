"""The codecs whose packets can be copied without tags, and what is taken of each packet.

Cameras also write into the packets: AVCHD has its position in H.264's SEI messages, and each frame
of Motion JPEG may have EXIF. So only the units that a decoder needs are taken, and a codec that is
not listed here is encoded again.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import av
from av.bitstream import BitStreamFilterContext

_START_CODE = b"\0\0\1"
_MP3_RATES = (44100, 48000, 32000)
_MP3_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MP3_LOW_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


class UnfitPacketsError(Exception):
    """A stream's packets cannot be copied, though its codec is listed."""


class Bitstream(NamedTuple):
    """`take` gets each packet after FFmpeg's bitstream `filters`, and the header if one is needed.

    `settings` gives those of a packet that the new file can state only once.
    """

    filters: str = "null"
    take: Callable[[bytes], bytes] = bytes
    needs_header: bool = True
    settings: Callable[[memoryview], object] = lambda packet: None


def _units(is_needed: Callable[[int], bool], data: bytes) -> bytes:
    """Of a codec that begins each unit with a start code, and then a byte that gives its type."""
    units = data.split(_START_CODE)[1:]
    return _START_CODE.join([b"", *(unit for unit in units if unit and is_needed(unit[0]))])


def _av1_units(data: bytes) -> bytes:
    """The sequence header, frames and tiles."""
    only = BitStreamFilterContext("filter_units=pass_types=1-4|6|7", "libdav1d")
    return b"".join(map(bytes, only.filter(av.Packet(data))))


def _mp3_frame(data: bytes) -> bytes:
    """FFmpeg leaves a tag between or after the frames in the packet of one of them."""
    head = int.from_bytes(data[:4])
    version, kilobits, rate = head >> 19 & 3, head >> 12 & 15, head >> 10 & 3
    if head & 0xFFE60000 != 0xFFE20000 or version == 1 or kilobits in (0, 15) or rate == 3:
        raise UnfitPacketsError
    if version == 3:
        size = 144_000 * _MP3_KILOBITS[kilobits] // _MP3_RATES[rate]
    else:
        size = 72_000 * _MP3_LOW_KILOBITS[kilobits] // (_MP3_RATES[rate] // (4 - version))
    return data[: size + (head >> 9 & 1)]


def _adts_settings(packet: memoryview) -> int | None:
    """The profile, rate and channels, which may change where bare streams were joined."""
    head = int.from_bytes(packet[:4])
    return head & 0xFDC0 if head >> 20 == 0xFFF else None


def _opus_packet(data: bytes) -> bytes:
    """In a chain of Ogg files, the comments of the later ones may come as packets."""
    if data.startswith(b"OpusTags"):
        raise UnfitPacketsError
    return data


_MPEG_UNITS = partial(_units, lambda code: code != 0xB2)  # all the others describe pictures

BITSTREAMS = {
    # Slices and parameter sets.
    "h264": Bitstream(
        "h264_mp4toannexb", partial(_units, lambda b: b & 31 in (1, 2, 3, 4, 5, 7, 8))
    ),
    "hevc": Bitstream("hevc_mp4toannexb", partial(_units, lambda b: b >> 1 <= 34)),
    "av1": Bitstream("av1_metadata", _av1_units),
    "mpeg1video": Bitstream(take=_MPEG_UNITS),
    "mpeg2video": Bitstream(take=_MPEG_UNITS),
    "mpeg4": Bitstream(take=_MPEG_UNITS),
    "vp8": Bitstream(needs_header=False),
    "vp9": Bitstream(needs_header=False),
    "aac": Bitstream("aac_adtstoasc", settings=_adts_settings),
    "ac3": Bitstream(needs_header=False),
    "eac3": Bitstream(needs_header=False),
    "mp3": Bitstream(take=_mp3_frame, needs_header=False),
    "opus": Bitstream(take=_opus_packet),
    "vorbis": Bitstream(),
}
