"""Writes the picture and the sound of a whole recording or video into a new file.

A track's packets are copied if its codec allows, and are otherwise encoded again. The new file has
the first track of each kind, on a player's clock, and the same arguments give the same bytes.
"""

import errno
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import av
from av.bitstream import BitStreamFilterContext
from av.container import Flags, InputContainer, OutputContainer
from av.stream import Discard

from warmer.media import clips
from warmer.media.bitstreams import BITSTREAMS, Bitstream, UnfitPacketsError
from warmer.media.decoders.containers import main_stream, open_container, recording_kind
from warmer.media.decoders.frames import display_matrix
from warmer.media.decoders.packets import Clock, Packet, seconds
from warmer.media.decoders.sounds import DRIFT_SECONDS
from warmer.media.errors import MediaError
from warmer.media.records import Sense


class Container(NamedTuple):
    """It takes the packets of the `copied` codecs. Other sound goes through the `encoder`."""

    muxer: str
    suffix: str
    content_type: str
    copied: tuple[str, ...]
    encoder: str


_MP4_PICTURES = ("h264", "hevc", "av1", "mpeg1video", "mpeg2video", "mpeg4")
MP4 = Container(
    "mp4", ".mp4", "video/mp4", (*_MP4_PICTURES, "aac", "ac3", "eac3", "mp3", "opus"), "aac"
)
# Matroska would keep the header of Vorbis whole, with its comments. Ogg writes them anew.
WEBM = Container("webm", ".webm", "video/webm", ("vp8", "vp9", "opus"), "libopus")
OGG = Container("ogg", ".ogg", "audio/ogg", ("opus", "vorbis"), "libopus")
M4A = Container("mp4", ".m4a", "audio/mp4", ("aac",), "aac")
MP3 = Container("mp3", ".mp3", "audio/mpeg", ("mp3",), "libmp3lame")
FLAC = Container("flac", ".flac", "audio/flac", (), "flac")
WAV = Container("wav", ".wav", "audio/wav", (), "pcm_f32le")
CONTAINERS = (MP4, WEBM, OGG, M4A, MP3, FLAC, WAV)

FLAC_CHANNELS = 8
LOSSY_BITS_PER_CHANNEL = 80_000
STEP_BACK_SECONDS = 0.5  # as at a fault in a broadcast

_MUXER_OPTIONS = {"mp3": {"id3v2_version": "0"}, "wav": {"rf64": "auto"}}
_TIMED_AS_DECODED = ("avi", "asf", "h264", "hevc")  # these do not say when a frame is shown


def copy_recording(file: BinaryIO, second: BinaryIO, target: Path) -> str:
    """Returns the new file's suffix. `second` is the same file, from which the sound is read."""
    kind = recording_kind(file)
    if kind is None:
        raise MediaError("The file is not a sound or video in a supported format.")
    tracks: dict[Sense, BinaryIO] = {"image": file} if kind == "video" else {}
    if kind == "audio" or clips.has_sound(second):
        tracks["audio"] = second
    *attempts, last = _plans(tracks)
    for container, copied in attempts:
        try:
            return _write(tracks, container, copied, target)
        except UnfitPacketsError:
            continue
        except av.FFmpegError as error:  # a muxer refuses packets that lack their codec's header
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM):
                raise
    return _write(tracks, *last, target)


def copy_as_flac(file: BinaryIO, target: Path) -> str:
    """Returns the new file's suffix, which is that of WAV if FLAC cannot hold the samples."""
    with open_container(file) as source:
        container = _container_for_samples(main_stream(source, "audio").codec_context)
    return _write({"audio": file}, FLAC if container is OGG else container, set(), target)


def _plans(tracks: dict[Sense, BinaryIO]) -> Iterator[tuple[Container, set[Sense]]]:
    """Containers, with the tracks to copy into them, the best first. The last copies none."""
    names: dict[Sense, str] = {}
    encoded = WEBM
    for sense, file in tracks.items():
        with open_container(file) as source:
            stream = main_stream(source, sense)
            if _may_copy(source, stream):
                names[sense] = stream.codec_context.codec.canonical_name
            if "image" not in tracks:
                encoded = _container_for_samples(stream.codec_context)
    main = next(iter(tracks))
    for container in (MP4, WEBM) if main == "image" else (OGG, M4A, MP3):
        if names.get(main) in container.copied:
            if main == "image" and names.get("audio") in container.copied:
                yield container, {"image", "audio"}
            yield container, {main}
    yield encoded, set()


def _may_copy(source: InputContainer, stream: Any) -> bool:
    codec = stream.codec_context
    if stream.type != "video":
        return True
    if codec.name in WEBM.copied:  # the shape of their pixels would be lost
        return stream.sample_aspect_ratio in (None, 1)
    return not (codec.has_b_frames and source.format.name in _TIMED_AS_DECODED)


def _container_for_samples(codec: Any) -> Container:
    if codec.format and codec.format.name.startswith(("u8", "s16", "s32")):
        return FLAC if codec.layout.nb_channels <= FLAC_CHANNELS else WAV
    return WAV if codec.codec.lossless else OGG


def _write(
    tracks: dict[Sense, BinaryIO], container: Container, copied: set[Sense], target: Path
) -> str:
    options = clips.BIT_EXACT | _MUXER_OPTIONS.get(container.muxer, {})
    with av.open(target, "w", container.muxer, container_options=options) as output:
        packets = []
        for sense, file in tracks.items():
            if sense in copied:
                packets.append(_copied_track(file, sense, output))
            elif sense == "image":
                packets.append(clips.picture_track(file, 0, math.inf, clips.FULL_SIDE, output))
            else:
                packets.append(_encoded_sound(file, container.encoder, output))
        if not clips.mux_in_step(output, *packets):
            raise MediaError("The file holds nothing that can be decoded.")
    return container.suffix


def _copied_track(file: BinaryIO, sense: Sense, output: OutputContainer) -> Iterator[Packet]:
    matrix = _first_display_matrix(file) if sense == "image" else None
    with open_container(file) as source:
        source.flags |= cast(int, Flags.gen_pts.value)
        stream = main_stream(source, sense)
        for other in source.streams:
            other.discard = Discard.default if other is stream else Discard.all
        bitstream = BITSTREAMS[stream.codec_context.codec.canonical_name]
        copy: Any = output.add_stream_from_template(stream, opaque=True)
        filters = BitStreamFilterContext(bitstream.filters, stream, copy)
        codec = copy.codec_context
        header = codec.extradata if bitstream.needs_header else None
        codec.extradata = (header and bitstream.take(header)) or None
        # The muxer chooses the codec's tag, except that Apple's players need this one kept.
        codec.codec_tag = "hvc1" if _has_tag(stream, "hvc1") else "\0" * 4
        if sense == "image":
            copy.set_display_matrix(matrix)
            codec.sample_aspect_ratio = stream.sample_aspect_ratio or Fraction(1)
        settings, count = set(), 0
        for packet in _on_the_clock(source, stream):
            settings |= {bitstream.settings(memoryview(packet))} - {None}
            if len(settings) > 1:
                raise UnfitPacketsError
            for content, filtered in _taken(bitstream, filters, packet):
                count += 1
                yield _new_packet(content, filtered, copy, stream.time_base)
        if not count:
            raise UnfitPacketsError


def _has_tag(stream: Any, tag: str) -> bool:
    with suppress(UnicodeDecodeError):  # in some containers it is a number
        return bool(stream.codec_context.codec_tag == tag)
    return False


def _taken(
    bitstream: Bitstream, filters: BitStreamFilterContext, packet: Packet
) -> list[tuple[bytes, Packet]]:
    try:
        taken = [(bitstream.take(bytes(each)), each) for each in filters.filter(packet)]
    except av.InvalidDataError:  # players go on past a damaged packet
        return []
    return [(content, each) for content, each in taken if content]


def _first_display_matrix(file: BinaryIO) -> tuple[int, ...] | None:
    """It may come from a unit that is not copied."""
    with clips.timed_frames(file, "image", 0) as (_, frames):
        return next((display_matrix(frame) for _, frame in frames), None)


def _on_the_clock(source: InputContainer, stream: Any) -> Iterator[Packet]:
    clock = Clock(source, stream)
    shift = round(seconds(source, stream, 0) / stream.time_base)
    due = -math.inf
    for packet in source.demux(stream):
        if not packet.size:
            continue
        if stream.type == "audio" and packet.has_sidedata("new_extradata"):
            raise UnfitPacketsError  # the new file has room for one header
        ticks = clock.mend(packet)
        packet.pts = (ticks if packet.pts is None else packet.pts) + shift
        if packet.dts is not None:
            packet.dts += shift
            if (due - packet.dts) * stream.time_base > STEP_BACK_SECONDS:
                raise UnfitPacketsError
            packet.dts = max(packet.dts, due)  # muxers take only rising times
            packet.pts, due = max(packet.pts, packet.dts), packet.dts + 1
        yield packet


def _new_packet(content: bytes, old: Packet, stream: Any, time_base: Fraction) -> Packet:
    """Tags also travel beside a packet, as its side data."""
    new = av.Packet(content)
    new.stream, new.time_base = stream, time_base
    new.pts, new.dts, new.duration = old.pts, old.dts, old.duration
    new.is_keyframe = old.is_keyframe
    for needed in ("skip_samples", "new_extradata") if stream.type == "audio" else ():
        if old.has_sidedata(needed):
            new.set_sidedata(old.get_sidedata(needed))
    return new


def _encoded_sound(file: BinaryIO, encoder: str, output: OutputContainer) -> Iterator[Packet]:
    with clips.timed_frames(file, "audio", 0) as (source, frames):
        codec = source.codec_context
        if av.Codec(encoder, "w").lossless:
            stream: Any = output.add_stream(encoder, codec.sample_rate, layout=codec.layout)
            if encoder == "flac":
                stream.format = "s16" if codec.format.bits <= 16 else "s32"
        else:
            layout = "mono" if codec.layout.nb_channels == 1 else "stereo"
            stream = output.add_stream(encoder, clips.OPUS_RATE, layout=layout)
            stream.bit_rate = LOSSY_BITS_PER_CHANNEL * stream.layout.nb_channels
        stream.codec_context.flags |= av.codec.context.Flags.bitexact
        written = 0
        for block in _without_gaps(frames, stream.codec_context):
            block.pts, block.time_base = written, Fraction(1, stream.rate)
            written += block.samples
            yield from stream.encode(block)
        if written:
            yield from stream.encode(None)


def _without_gaps(frames: Iterator[clips.Timed], codec: Any) -> Iterator[av.AudioFrame]:
    """In the codec's format. Silence stands for missing sound, so that the rest keeps its time."""
    due = 0.0
    # A file may change rate or channels midway, and a resampler takes only one of each.
    for _, run in groupby(frames, clips.sound_shape):
        resampler = av.AudioResampler(codec.format, codec.layout, codec.sample_rate, threads=1)
        for time, frame in run:
            if time < due - DRIFT_SECONDS:
                continue
            missing = round((time - due) * frame.sample_rate) if time > due + DRIFT_SECONDS else 0
            for block in chain(_silence(frame, missing), [frame]):
                block.pts = None
                due += block.samples / block.sample_rate
                yield from resampler.resample(block)
        yield from resampler.resample(None)


def _silence(like: av.AudioFrame, samples: int) -> Iterator[av.AudioFrame]:
    level = b"\x80" if like.format.bits == 8 else b"\0"  # 8 bits are unsigned
    for start in range(0, samples, like.sample_rate):
        block = av.AudioFrame(like.format, like.layout, min(like.sample_rate, samples - start))
        block.sample_rate, block.time_base = like.sample_rate, like.time_base
        for plane in block.planes:
            plane.update(level * plane.buffer_size)
        yield block
