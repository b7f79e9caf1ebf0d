"""Cuts a stretch out of a recording or a video, in a format that browsers play.

A video gives WebM with VP9 and Opus, and a recording gives WAV. A clip has none of its
file's tags, and the same arguments give the same bytes.
"""

import math
from bisect import insort
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from heapq import merge
from itertools import chain, dropwhile, groupby, islice, takewhile
from typing import Any, BinaryIO, cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.format import Flags
from av.stream import Stream
from numpy.typing import NDArray
from PIL import Image
from scipy.io import wavfile

from warmer.media.decoders import animations
from warmer.media.decoders.containers import (
    main_stream,
    open_container,
    recording_kind,
)
from warmer.media.decoders.frames import as_picture
from warmer.media.decoders.packets import Clock, Packet, decoding_ticks, seconds
from warmer.media.decoders.picture_sizes import check_pixels
from warmer.media.errors import MediaError
from warmer.media.records import Sense

SUFFIXES = {"video/webm": ".webm", "audio/wav": ".wav"}
BIT_EXACT = {"fflags": "+bitexact"}  # no version, date or random id in the file
FULL_SIDE = 1 << 16
PREVIEW_SIDE = 480
PREVIEW_RATES = (8000, 48_000)  # browsers play any sample rate between these
QUIETEST_PEAK = 0.1  # of full scale, in a preview
OPUS_RATE = 48_000
MAX_FRAME_RATE = 30
LEAD_SECONDS = 0.25  # a codec of sound needs a run-up

_UNSURE_TIMES = cast(int, Flags.ts_discont.value) | cast(int, Flags.no_timestamps.value)
_MILLISECOND = Fraction(1, 1000)
_ROUNDING_SECONDS = 0.002  # containers and the ids of parts round times to milliseconds
_REORDERED_FRAMES = 4
_BT601 = 6
_VP9 = {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "0", "threads": "1"}

Timed = tuple[float, Any]  # a frame of pictures or of sound


def cut_clip(
    file: BinaryIO, target: BinaryIO, start: float, end: float, reduced: bool = False
) -> str:
    """Writes the seconds from `start` to `end`, and returns their content type.

    The clip keeps the size of the picture, or a recording's sample rate, channels and depth,
    unless it is `reduced`. Raises MediaError.
    """
    file.seek(0)
    kind = "video" if animations.accepts(file) else recording_kind(file)
    if kind is None:
        raise MediaError("The file is not a sound or video in a supported format.")
    try:
        if kind == "video":
            _write_video(file, target, start, end, PREVIEW_SIDE if reduced else FULL_SIDE)
            return "video/webm"
        _write_recording(file, target, start, end, reduced)
        return "audio/wav"
    except av.FFmpegError as error:
        raise MediaError(f"No clip can be cut from the file: {error.strerror}.") from None


def _sought(container: InputContainer, stream: Stream, since: float) -> Iterator[Packet]:
    """The packets from the key frame that a seek finds; none if the file's times may be off."""
    if since <= 0 or container.format.flags & _UNSURE_TIMES or container.format.name == "aac":
        return
    try:
        ticks = (since - seconds(container, stream, 0)) / (stream.time_base or 1)
        container.seek(int(ticks), stream=stream)
    except av.FFmpegError:
        return
    yield from dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))


def _scanned(container: InputContainer, stream: Stream, since: float) -> Iterator[Packet]:
    """The packets from the last key frame before `since`, found by reading up to it."""
    clock, held = Clock(container, stream), list[Packet]()
    for packet in container.demux(stream):
        if packet.size:
            ticks = clock.mend(packet)
            if seconds(container, stream, ticks if packet.pts is None else packet.pts) <= since:
                held = [] if packet.is_keyframe else held
                held.append(packet)
                continue
        yield from [*held, packet]
        held, since = [], -math.inf


def _decoded(container: InputContainer, stream: Stream, found: Iterator[Packet]) -> Iterator[Timed]:
    due: float | None = None
    for packet in found:
        try:
            frames: list[Any] = packet.decode()
        except MemoryError:
            raise
        except av.FFmpegError:  # players go on past a damaged packet
            continue
        for frame in frames:
            if frame.pts is None and due is not None:  # a packet of sound may hold several frames
                time = due
            elif (ticks := frame.dts if frame.pts is None else frame.pts) is not None:
                time = seconds(container, stream, ticks)
            else:
                continue
            if stream.type == "audio":
                due = time + frame.samples / frame.sample_rate
            yield time, frame


def _in_order(frames: Iterator[Timed]) -> Iterator[Timed]:
    """AVI and bare streams time their frames in the order of decoding, not of showing."""
    times, held = list[float](), deque[Any]()
    for time, frame in frames:
        insort(times, time)
        held.append(frame)
        if len(held) > _REORDERED_FRAMES:
            yield times.pop(0), held.popleft()
    yield from zip(times, held, strict=True)


@contextmanager
def timed_frames(
    file: BinaryIO, sense: Sense, start: float
) -> Iterator[tuple[Any, Iterator[Timed]]]:
    """A stream, and its frames from no later than `start`."""
    for find in (_sought, _scanned):
        with open_container(file) as container:
            stream = main_stream(container, sense)
            stream.codec_context.thread_count = 1
            packets = find(container, stream, start - LEAD_SECONDS)
            frames = _in_order(_decoded(container, stream, packets))
            first = list(islice(frames, 1))
            if find is _scanned or (first and first[0][0] <= start):
                yield stream, chain(first, frames)
                return


def _pictures(
    file: BinaryIO, start: float, end: float, side: int
) -> Iterator[tuple[float, Image.Image]]:
    """With their times in the clip. The first is the one that is on show at `start`."""
    if animations.accepts(file):
        yield from animations.clip(file, start, end, side)
        return
    held, held_at = None, 0.0
    with timed_frames(file, "image", start) as (stream, frames):
        check_pixels(stream.width, stream.height)
        for time, frame in frames:
            if held is None or time < start + _ROUNDING_SECONDS:
                held = frame
            elif time >= end - _ROUNDING_SECONDS:
                break
            elif time - start - held_at > 1 / MAX_FRAME_RATE - _ROUNDING_SECONDS:
                yield held_at, as_picture(stream, held, side)
                held, held_at = frame, time - start
        if held is None:
            raise MediaError(f"The video has no picture that can be decoded at {start:g} s.")
        yield held_at, as_picture(stream, held, side)


def sound_shape(timed: Timed) -> tuple[str, str, int]:
    return timed[1].format.name, timed[1].layout.name, timed[1].sample_rate


def _samples(
    file: BinaryIO, start: float, end: float, layout: av.AudioLayout | str, rate: int, form: str
) -> NDArray[Any]:
    """Of shape (time, channels)."""
    blocks, first = [], None
    with timed_frames(file, "audio", start) as (_, frames):
        # A file may change rate or channels midway, and a resampler takes only one of each.
        for _, run in groupby(takewhile(lambda timed: timed[0] < end, frames), sound_shape):
            resampler = av.AudioResampler(form, layout, rate, threads=1)
            for time, frame in chain(run, [(end, None)]):
                first = time if first is None else first
                blocks += [b.to_ndarray().reshape(b.samples, -1) for b in resampler.resample(frame)]
    if first is None or not blocks:
        return np.zeros((0, 1), np.int16)
    skipped = round((start - first) * rate)
    samples = np.pad(np.concatenate(blocks), [(max(0, -skipped), 0), (0, 0)])[max(0, skipped) :]
    return np.asarray(samples[: round((end - start) * rate)])


def _write_recording(
    file: BinaryIO, target: BinaryIO, start: float, end: float, reduced: bool
) -> None:
    with open_container(file) as container:
        codec = main_stream(container, "audio").codec_context
        layout, rate, form = codec.layout, codec.sample_rate, _sample_format(codec)
    if reduced:
        rate = int(np.clip(rate, *PREVIEW_RATES))
    samples = _samples(file, start, end, layout, rate, form)
    if not len(samples):
        raise MediaError(f"The file has no sound that can be decoded at {start:g} s.")
    wavfile.write(target, rate, _playable(samples) if reduced else samples)


def _sample_format(codec: Any) -> str:
    """One that holds what was recorded. Lossy codecs give floats, but need only 16 bits."""
    if not (codec.codec.lossless and codec.format and codec.format.bits > 16):
        return "s16"
    return "s32" if codec.format.name.startswith("s") else "flt"


def _playable(samples: NDArray[Any]) -> NDArray[np.int16]:
    """In 16 bits, and at most two channels. A recorder of floats has no gain, so it is set here."""
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples.astype(float), posinf=0, neginf=0)
        peak = np.abs(samples).max() or 1
        samples *= (2**15 - 1) * np.clip(peak, QUIETEST_PEAK, 1) / peak
    elif samples.dtype == np.int32:
        samples = samples >> 16
    if samples.shape[1] > 2:
        samples = samples.mean(axis=1, keepdims=True)
    return samples.astype(np.int16)


def _sound_track(file: BinaryIO, start: float, end: float, output: OutputContainer) -> list[Packet]:
    """A video may have none."""
    if not has_sound(file):
        return []
    if not len(samples := _samples(file, start, end, "stereo", OPUS_RATE, "s16")):
        return []
    stream = output.add_stream("libopus", OPUS_RATE, layout="stereo")
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "s16", "stereo")
    frame.sample_rate, frame.pts = OPUS_RATE, 0
    return [*stream.encode(frame), *stream.encode(None)]


def has_sound(file: BinaryIO) -> bool:
    if animations.accepts(file):
        return False
    with open_container(file) as container:
        return any(each.codec_context for each in container.streams.audio)


def picture_track(
    file: BinaryIO, start: float, end: float, side: int, output: OutputContainer
) -> Iterator[Packet]:
    """Adds a stream of VP9 to `output`, and gives its packets."""
    stream: Any = output.add_stream("libvpx-vp9", MAX_FRAME_RATE, _VP9)
    stream.pix_fmt, stream.codec_context.time_base = "yuv420p", _MILLISECOND
    stream.codec_context.colorspace = _BT601  # what RGB is converted to

    def packets() -> Iterator[Packet]:
        for time, picture in _pictures(file, start, end, side):
            if not time:
                stream.width, stream.height = picture.size
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
            frame = frame.reformat(stream.width, stream.height, "yuv420p", threads=1)
            frame.pts, frame.time_base = round(time * 1000), _MILLISECOND
            yield from stream.encode(frame)
        yield from stream.encode(None)

    return packets()


def mux_in_step(output: OutputContainer, *tracks: Iterable[Packet]) -> int:
    """Returns the number of packets. Every track is started before the first one is written."""
    count = 0
    for packet in merge(*tracks, key=lambda p: (decoding_ticks(p) or 0) * float(p.time_base or 0)):
        output.mux(packet)
        count += 1
    return count


def _write_video(file: BinaryIO, target: BinaryIO, start: float, end: float, side: int) -> None:
    with av.open(target, "w", "webm", container_options=BIT_EXACT) as output:
        pictures = picture_track(file, start, end, side, output)
        mux_in_step(output, pictures, _sound_track(file, start, end, output))
