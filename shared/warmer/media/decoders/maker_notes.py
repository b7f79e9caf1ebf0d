"""What cameras put only into their maker notes, whose layouts are those that ExifTool documents."""

import struct
from contextlib import suppress
from datetime import datetime

from warmer.media.decoders.tags import tag_text

# By how a note of Reconyx's trail cameras starts: where its time is, the types of its six numbers,
# and whether the month comes before the day. They run from the second to the year.
_RECONYX = {
    b"\x01\xf1": (0x16, "6H", True),  # HyperFire
    b"RECONYXH2\0": (0x3E, "6H", False),
    b"RECONYXHF4K\0": (0x2F, "5BH", False),
    b"RECONYXMF\0": (0x4E, "6H", True),
    b"RECONYXUF\0": (0x3B, "5BH", False),
}
_APPLE, _APPLE_ENTRIES_AT = b"Apple iOS\0", 16
_CONTENT_IDENTIFIER = 0x11


def trail_camera_time(note: object) -> datetime | None:
    for start, (at, types, month_first) in _RECONYX.items():
        if isinstance(note, bytes) and note.startswith(start):
            for order in "<>":  # some cameras turn the bytes of only these numbers
                with suppress(struct.error, ValueError):
                    second, minute, hour, *date, year = struct.unpack_from(order + types, note, at)
                    month, day = date if month_first else date[::-1]
                    return datetime(year, month, day, hour, minute, second)
    return None


def live_photo_identifier(note: object) -> str:
    """What an iPhone writes into both the still and the film of a Live Photo, or nothing."""
    if isinstance(note, bytes) and note.startswith(_APPLE):
        count = int.from_bytes(note[_APPLE_ENTRIES_AT - 2 : _APPLE_ENTRIES_AT])
        with suppress(struct.error):
            for at in range(_APPLE_ENTRIES_AT, _APPLE_ENTRIES_AT + 12 * count, 12):
                tag, _, size, start = struct.unpack_from(">HHII", note, at)
                if tag == _CONTENT_IDENTIFIER:
                    return tag_text(note[start : start + size].decode(errors="replace"))
    return ""
