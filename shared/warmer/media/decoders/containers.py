"""Opens sound and video files with FFmpeg, which may read nothing but the file it is handed."""

import io
from typing import Any, BinaryIO, Literal

import av
from av.container import InputContainer
from av.stream import Disposition

from warmer.media.decoders.decoder import FileInfo
from warmer.media.decoders.recording_tags import recording_metadata
from warmer.media.errors import MediaError
from warmer.media.records import Sense

# By demuxer: the content types without and with pictures. Playlists (concat, HLS, DASH), which
# name other files and URLs, are not among them.
CONTENT_TYPES = {
    "mov": ("audio/mp4", "video/mp4"),
    "matroska": ("audio/x-matroska", "video/x-matroska"),
    "avi": ("video/x-msvideo", "video/x-msvideo"),
    "ogg": ("audio/ogg", "video/ogg"),
    "mpegts": ("video/mp2t", "video/mp2t"),
    "mpeg": ("video/mpeg", "video/mpeg"),
    "asf": ("audio/x-ms-wma", "video/x-ms-wmv"),
    "flv": ("video/x-flv", "video/x-flv"),
    "dv": ("video/dv", "video/dv"),
    "mxf": ("application/mxf", "application/mxf"),
    "rm": ("audio/vnd.rn-realaudio", "application/vnd.rn-realmedia"),
    "yuv4mpegpipe": ("video/x-yuv4mpeg", "video/x-yuv4mpeg"),
    "h264": ("video/h264", "video/h264"),
    "hevc": ("video/h265", "video/h265"),
    "mpegvideo": ("video/mpeg", "video/mpeg"),
    "wav": ("audio/wav", "audio/wav"),
    "aiff": ("audio/aiff", "audio/aiff"),
    "flac": ("audio/flac", "audio/flac"),
    "mp3": ("audio/mpeg", "audio/mpeg"),
    "aac": ("audio/aac", "audio/aac"),
    "w64": ("audio/x-w64", "audio/x-w64"),
    "caf": ("audio/x-caf", "audio/x-caf"),
    "au": ("audio/basic", "audio/basic"),
    "amr": ("audio/amr", "audio/amr"),
    "wv": ("audio/x-wavpack", "audio/x-wavpack"),
    "ape": ("audio/x-ape", "audio/x-ape"),
    "ac3": ("audio/ac3", "audio/ac3"),
    "eac3": ("audio/eac3", "audio/eac3"),
}
_OPTIONS = {"format_whitelist": ",".join(CONTENT_TYPES), "protocol_whitelist": "none"}
# Plain runs of packets, without an index. FFmpeg guesses their duration.
UNINDEXED = ("mp3", "aac", "ac3", "eac3", "amr", "mpegts", "mpeg", "h264", "hevc", "mpegvideo")
_APPENDED_TAGS = (b"ID3", b"id3", b"TAG", b"LIST", b"APETAG", b"guan", b"wamd", b"iXML", b"_PMX")


def open_container(file: BinaryIO) -> InputContainer:
    options = _OPTIONS | {"ignore_length": "1"} if _outruns_its_header(file) else _OPTIONS
    file.seek(0)
    return av.open(file, "r", container_options=options, metadata_errors="replace")


def container_tags(file: BinaryIO) -> dict[str, str]:
    """Quickly, since no frame is decoded."""
    options = _OPTIONS | {"codec_whitelist": "none"}
    with av.open(file, "r", container_options=options, metadata_errors="replace") as container:
        return container.metadata


def has_sound(file: BinaryIO) -> bool:
    with open_container(file) as container:
        return bool(container.streams.audio)


def recording_kind(file: BinaryIO) -> Literal["video", "audio"] | None:
    """None if FFmpeg cannot open the file as one of `CONTENT_TYPES`."""
    _check_riff_length(file)
    try:
        container = open_container(file)
    except MemoryError:
        raise
    except (av.FFmpegError, OSError):
        return None
    with container:
        if moving_pictures(container):
            return "video"
        if container.streams.audio:
            return "audio"
    raise MediaError("The file holds neither pictures nor sound.")


def describe(file: BinaryIO, sense: Sense) -> FileInfo:
    """What the file says of itself."""
    file.seek(0)
    head = file.read(64)
    with open_container(file) as container:
        main_stream(container, sense)
        return FileInfo(_content_type(container, head), _metadata(file, container))


def streams_of(container: InputContainer, sense: Sense) -> list[Any]:
    """A song's cover picture does not count as video."""
    if sense == "audio":
        return list(container.streams.audio)
    return [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]


def main_stream(container: InputContainer, sense: Sense) -> Any:
    """The first stream of that sense that FFmpeg can decode."""
    if not (streams := streams_of(container, sense)):
        raise MediaError("The video has no sound track, but this collection holds sounds.")
    for stream in streams:
        if stream.codec_context is not None:
            return stream
    raise MediaError("The file uses a codec that FFmpeg cannot decode.")


def moving_pictures(container: InputContainer) -> av.VideoStream | None:
    return next(iter(streams_of(container, "image")), None)


def stated_seconds(container: InputContainer) -> float:
    """How long the file says that it is, or 0 if it does not say."""
    if _demuxer(container) in UNINDEXED:
        return 0
    # Matroska counts from zero, the others from the first packet.
    return ((container.duration or 0) - max(0, container.start_time or 0)) / av.time_base


def _content_type(container: InputContainer, head: bytes) -> str:
    has_pictures = moving_pictures(container) is not None
    if _demuxer(container) == "matroska" and b"webm" in head:
        return "video/webm" if has_pictures else "audio/webm"
    if has_pictures and head[4:12] == b"ftypqt  ":
        return "video/quicktime"
    return CONTENT_TYPES[_demuxer(container)][has_pictures]


def _metadata(file: BinaryIO, container: InputContainer) -> dict[str, Any]:
    kind = "video" if moving_pictures(container) else "audio"
    return {"kind": kind} | recording_metadata(file, container.metadata)


def _check_riff_length(file: BinaryIO) -> None:
    """FFmpeg shortens the duration of a truncated WAV file to fit, and reports nothing."""
    head, file_bytes = file.read(8), file.seek(0, io.SEEK_END)
    stated = int.from_bytes(head[4:8], "little")
    # Programs that write to a pipe state the largest size that fits.
    if head[:4] == b"RIFF" and file_bytes < 0.9 * stated and stated < 0x7FFF0000:
        raise MediaError(f"The file is truncated: it has {file_bytes} of {stated + 8} bytes.")


def _outruns_its_header(file: BinaryIO) -> bool:
    """Whether a WAV file has more sound than it states, which FFmpeg would silently ignore.

    That happens when a recorder loses power, and when the length passes the format's 4 GiB.
    """
    file.seek(0)
    head = file.read(12)
    if head[:4] + head[8:] != b"RIFFWAVE":
        return False
    stated = 8 + int.from_bytes(head[4:8], "little")
    file.seek(stated + stated % 2)
    beyond = file.read(4096)
    if len(beyond) < 4096 or beyond.startswith(_APPENDED_TAGS):
        return False
    # If tags follow the sound, it is whole, and reading on would pass them off as samples.
    file.seek(12)
    while len(chunk := file.read(8)) == 8 and file.tell() <= stated:
        size = int.from_bytes(chunk[4:], "little")
        file.seek(size + size % 2, io.SEEK_CUR)
        if chunk.startswith(b"data"):
            return not file.read(8).startswith(_APPENDED_TAGS)
    return True


def _demuxer(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]
