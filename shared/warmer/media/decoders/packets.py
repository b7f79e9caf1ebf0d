"""A stream's packets on a player's clock, from its start or from a mark within it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream

from warmer.media.decoders.containers import UNINDEXED
from warmer.media.decoders.decoder import Mark

Packet: TypeAlias = "av.Packet[Any]"

USUAL_RATE = 25  # packets a second, where the file does not say
JUMP_SECONDS = 10  # as in FFmpeg's own command
_ADTS_RATES = (
    96000,
    88200,
    64000,
    48000,
    44100,
    32000,
    24000,
    22050,
    16000,
    12000,
    11025,
    8000,
    7350,
)


def seconds(container: InputContainer, stream: Stream, timestamp: int) -> float:
    """A stream's timestamp as a player's clock shows it."""
    return float(timestamp * (stream.time_base or 0)) - (container.start_time or 0) / av.time_base


def decoding_ticks(packet: Packet) -> int | None:
    return packet.pts if packet.dts is None else packet.dts


def _adts_seconds(packet: Packet) -> float | None:
    """How long a packet of AAC lasts by its own header. FFmpeg goes by the stream's first rate."""
    head = memoryview(packet)[:7]
    if len(head) < 7 or head[0] != 0xFF or head[1] & 0xF6 != 0xF0:
        return None
    rate, blocks = head[2] >> 2 & 15, 1 + (head[6] & 3)
    return 1024 * blocks / _ADTS_RATES[rate] if rate < len(_ADTS_RATES) else None


class Clock:
    """Gives one stream's packets timestamps that run on.

    A camera's bare stream has none, and those of a broadcast or of joined clips start again midway.
    Those of bare AAC and FLAC only count samples, so they go astray where the sample rate changes.
    """

    def __init__(self, container: InputContainer, stream: Stream, first: int | None = None) -> None:
        self._may_jump = bool(container.format.flags & cast(int, Flags.ts_discont.value))
        self._format = container.format.name
        self._is_aac = stream.codec_context is not None and stream.codec_context.name == "aac"
        self._per_second = float(1 / (stream.time_base or 1))
        self._first = first
        self._due: int | None = None
        self._shift = 0

    def mend(self, packet: Packet) -> int:
        """Changes the packet, and returns the tick at which it is decoded."""
        if self._is_aac and (length := _adts_seconds(packet)):
            packet.duration = round(length * self._per_second)
        if (stated := decoding_ticks(packet)) is None:
            stated = packet.pts = packet.dts = (self._due or 0) - self._shift
        if self._due is None:
            self._shift = 0 if self._first is None else self._first - stated
        elif self._format == "aac" or (
            self._format == "flac" and (self._shift or stated < self._due)  # it has started again
        ):
            self._shift = self._due - stated
        elif self._may_jump:
            late = (stated + self._shift - self._due) / self._per_second
            if not -0.5 < late < JUMP_SECONDS:
                self._shift = self._due - stated
        if self._shift:
            packet.pts = None if packet.pts is None else packet.pts + self._shift
            packet.dts = None if packet.dts is None else packet.dts + self._shift
        self._due = stated + self._shift + (packet.duration or round(self._per_second / USUAL_RATE))
        return stated + self._shift


def seek(container: InputContainer, stream: Stream, mark: Mark) -> Iterator[Packet] | None:
    """The packets from the mark on, or None if the file does not allow a jump to it."""
    with suppress(av.FFmpegError):
        # Without an index, FFmpeg would read up to the time, or trust timestamps that may repeat.
        if container.format.name in UNINDEXED:
            container.seek(mark.position, unsupported_byte_offset=True)
        elif mark.times_repeat:
            return None
        else:
            container.seek(mark.stated, stream=stream)
        return scan(container, stream, mark)
    return None


def scan(container: InputContainer, stream: Stream, mark: Mark) -> Iterator[Packet] | None:
    """The packets from the mark on, or None if the container is past it."""
    packets = container.demux(stream)
    for packet in packets:
        if (packet.pos, packet.size) == (mark.position, mark.size):
            return chain([packet], packets)
        if (packet.pos or 0) > mark.position:
            break
    return None
