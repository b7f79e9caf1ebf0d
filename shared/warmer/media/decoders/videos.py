"""A video, as a frame of every shot and of every step within a shot."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import av
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from warmer.media.decoders import shots, sounds, stretches, subtitles
from warmer.media.decoders.containers import describe, open_container, recording_kind, streams_of
from warmer.media.decoders.decoder import Decoder, FileInfo, Moment, Stretch, Survey, Timeline
from warmer.media.decoders.frames import as_picture, shown_size
from warmer.media.decoders.picture_sizes import check_pixels
from warmer.media.errors import MediaError
from warmer.media.records import Gap, Sampling

STEP_SECONDS = 2.0
USUAL_PIXELS = 4_000_000_000  # in a stretch: about a minute of 1080p
NO_FRAME = "The video holds no frame that can be decoded."
UNHEARD = Gap("The sound track is not indexed as sound. The media preset would hear it.")
UNSEEN = Gap("The pictures are not indexed. The media preset would see them.")


def survey(file: BinaryIO, sampling: Sampling, window: float, hears: bool = False) -> Survey:
    info, step = describe(file, "image"), sampling.step or STEP_SECONDS
    with stretches.frames_from(file, "image", None) as (stream, frames):
        check_pixels(stream.width, stream.height)
        first = next((frame for _, frame in frames if frame is not None), None)
        if first is None:
            raise MediaError(NO_FRAME)
        width, height = shown_size(stream, first)
        per_second = min(float(stream.average_rate or 30), 1000)
        usual_seconds = USUAL_PIXELS / (first.width * first.height * per_second)
    steps = max(1, min(stretches.STEPS_PER_STRETCH, int(usual_seconds / step)))
    whole = stretches.outline(file, "image", steps * step)
    track, gaps = _sound_track(file, whole, window, hears)
    if track:  # a single picture may stand for a whole song
        whole = replace(whole, duration=max(whole.duration, track.duration))
    if track and step > window:
        gaps.append(sounds.skipped(step, window))
    info.metadata.update(duration=round(whole.duration, 3), width=width, height=height)
    cut = partial(
        stretches.cut,
        sampling=sampling,
        step=step,
        window=window,
        last_start=whole.duration,
        usual_seconds=usual_seconds,
    )
    cuts = cut(whole)
    if track:
        cuts = [replace(each, track=heard) for each, heard in zip(cuts, cut(track), strict=True)]
    return Survey(_with_subtitles(file, info), cuts, list(dict.fromkeys([*whole.gaps, *gaps])))


def _sound_track(
    file: BinaryIO, pictures: stretches.Outline, window: float, is_wanted: bool
) -> tuple[stretches.Outline | None, list[Gap]]:
    with open_container(file) as container:
        tracks = streams_of(container, "audio")
        can_be_decoded = any(each.codec_context is not None for each in tracks)
    if not (tracks and is_wanted):
        return None, [UNHEARD] if tracks else []
    if not can_be_decoded:
        return None, [Gap("The sound track uses a codec that FFmpeg cannot decode.")]
    track = stretches.outline(file, "audio", pictures.stretch_seconds, lead=window)
    return track, list(track.gaps)


def _survey_of_sound(file: BinaryIO, sampling: Sampling, window: float) -> Survey:
    found = sounds.survey(file, sampling, window)
    return Survey(_with_subtitles(file, found.info), found.stretches, [*found.gaps, UNSEEN])


def _with_subtitles(file: BinaryIO, info: FileInfo) -> FileInfo:
    cues, gaps = subtitles.inside(file)
    return replace(info, subtitles=cues, gaps=gaps)


def read(file: BinaryIO, stretch: Stretch) -> Iterator[Moment | Gap]:
    gaps: list[Gap] = []
    reformatter = VideoReformatter()  # one for all frames, since setting it up takes long

    def reduce(frame: av.VideoFrame, side: int) -> NDArray[Any]:
        small = reformatter.reformat(frame, side, side, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray()

    with stretches.frames_from(file, "image", stretch.mark) as (stream, decoded):
        frames = _from_start(decoded, stretch, gaps)
        for time, end, frame in shots.choose(frames, reduce, stretch, gaps):
            yield Moment(time, end, partial(as_picture, stream, frame))
    yield from gaps


def _from_start(
    decoded: Iterator[tuple[float, av.VideoFrame | None]], stretch: Stretch, gaps: list[Gap]
) -> Iterator[tuple[float, av.VideoFrame]]:
    """The stretch's frames, with rising times. Adds to `gaps` where damage hides a whole step."""
    last, is_damaged = -1.0, False

    def note_damage(until: float) -> None:
        start, end = max(last, stretch.start), min(until, stretch.stop, stretch.duration)
        if is_damaged and end - start > stretch.step:
            gaps.append(Gap(NO_FRAME, start, round(end, 3)))

    for exact, frame in decoded:
        time = max(0.0, round(exact, 3))
        if frame is None:
            is_damaged = True
        elif time >= stretch.stop:
            break
        elif time >= stretch.start and time > last:  # equal times would give equal ids
            note_damage(time)
            last, is_damaged = time, False
            yield time, frame
    note_damage(stretch.stop)


DECODER = Decoder(
    noun="video",
    # Source code is also called .ts and .mod, so those are taken by their first bytes.
    suffixes=[
        *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".ogv", ".avi", ".divx"),
        *(".mts", ".m2ts", ".m2t", ".tod", ".mpg", ".mpeg", ".mpe", ".vob", ".m2v", ".dv", ".mxf"),
        *(
            ".wmv",
            ".asf",
            ".flv",
            ".f4v",
            ".rm",
            ".rmvb",
            ".y4m",
            ".h264",
            ".264",
            ".h265",
            ".hevc",
        ),
    ],
    signature=(
        rb"RIFF.{4}(AVI |CDXA)|.{4}(ftyp|moov|mdat)|\x1a\x45\xdf\xa3|FLV\x01|\.RMF\0|0&\xb2u\x8ef"
        rb"|\0\0\x01[\xba\xb3]"  # an MPEG program stream
        rb"|(.{4})?G(@[\0\x11]|[\0-\x08\x1f].|A[\0-\x08])[\x10-\x3f]"  # or transport stream
    ),
    accepts=lambda file: recording_kind(file) == "video",
    decode={"image": Timeline(survey, read), "audio": Timeline(_survey_of_sound, sounds.read)},
    with_sound=Timeline(partial(survey, hears=True), read),
)
