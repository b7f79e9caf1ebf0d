"""A recording, or a video's sound track, as overlapping windows."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import BinaryIO

import av
import numpy as np

from warmer.media.decoders import stretches
from warmer.media.decoders.containers import describe, main_stream, open_container, recording_kind
from warmer.media.decoders.decoder import Decoder, Moment, Stretch, Survey, Timeline
from warmer.media.decoders.mixing import at_rate
from warmer.media.errors import MediaError
from warmer.media.records import Gap, Sampling, Span
from warmer.media.signals import WINDOW_SECONDS, Sound

WHOLE_WINDOWS = 2.1  # a sound up to this many windows long is one part
HELD_SECONDS = 320  # the most sound in a stretch's windows, which may wait for a model
USUAL_SECONDS, USUAL_RATE = 160, 96_000  # a stretch of stereo sound
DRIFT_SECONDS = 0.1  # how far the samples may stray from the timestamps
GAP_SECONDS = 0.5
PADDING_SECONDS = 0.1  # that codecs add to the end
NO_SOUND = "The file holds no sound that can be decoded."
OVERLAP = "The file's timestamps overlap here, so some of its sound is not indexed."

Block = tuple[int, Sound]
"""Samples, and the number of the first of them in the file."""


def survey(file: BinaryIO, sampling: Sampling, window: float) -> Survey:
    info, step = describe(file, "audio"), sampling.step or window / 2
    with open_container(file) as container:
        codec = main_stream(container, "audio").codec_context
        info.metadata["sample_rate"] = codec.sample_rate
        per_second = max(USUAL_RATE, codec.sample_rate * codec.channels)
    steps = min(stretches.STEPS_PER_STRETCH, int(HELD_SECONDS / window))
    whole = stretches.outline(file, "audio", steps * step)
    info.metadata["duration"] = round(whole.duration, 3)
    gaps, is_short = whole.gaps, whole.duration <= WHOLE_WINDOWS * window
    if step > window and not is_short:
        gaps.append(skipped(step, window))
    last_start = 0 if is_short else whole.duration - window
    cuts = stretches.cut(
        whole,
        sampling,
        step=step,
        window=window,
        last_start=last_start,
        usual_seconds=USUAL_SECONDS * USUAL_RATE / per_second,
    )
    return Survey(info, cuts, gaps)


def skipped(step: float, window: float) -> Gap:
    return Gap(f"A step of {step:g} s skips the sound between windows of {window:g} s.")


def window_spans(stretch: Stretch) -> Sequence[Span]:
    """The windows that start in a stretch. The file's last window ends with the recording."""
    duration, window, step = stretch.duration, stretch.window, stretch.step
    if duration <= WHOLE_WINDOWS * window:
        return [(None, None)]
    last = duration - window
    count = math.ceil((last - min(PADDING_SECONDS, step / 2)) / step) + 1
    first = round(stretch.start / step)
    after = count if math.isinf(stretch.stop) else min(count, round(stretch.stop / step))
    times = [round(min(at * step, last), 2) for at in range(first, after)]
    return [(time, round(time + window, 2)) for time in times]


def read(file: BinaryIO, stretch: Stretch) -> Iterator[Moment | Gap]:
    spans = window_spans(stretch) if stretch.spans is None else stretch.spans
    with stretches.frames_from(file, "audio", stretch.mark) as (_, frames):
        blocks = _blocks((time, frame) for time, frame in frames if frame is not None)
        # Items from before parts had an end were all of the usual length.
        timed = [(t, end or t + WINDOW_SECONDS) for t, end in spans if t is not None]
        yield from _windows(blocks, timed, stretch) if timed or not spans else [_whole(blocks)]


def _whole(blocks: Iterator[Block]) -> Moment:
    if not (sounds := [sound for _, sound in blocks]):
        raise MediaError(NO_SOUND)
    joined = Sound(np.concatenate([sound.channels for sound in sounds], axis=1), sounds[0].rate)
    return Moment(None, None, partial(at_rate, joined))


def _windows(
    blocks: Iterator[Block], spans: Sequence[tuple[float, float]], stretch: Stretch
) -> Iterator[Moment | Gap]:
    """Only a window is held in memory. Where the file has no sound, a window is silent."""
    held: deque[Block] = deque()
    reached = None if stretch.mark is None else stretch.start  # a track may start late
    overlaps: list[tuple[float, float]] = []
    due = 0.0
    for time, end in spans:
        while (reached is None or reached < end) and (block := next(blocks, None)):
            first, sound = block
            if reached is not None:
                yield from _gap(reached, first / sound.rate, stretch)
            if stretch.start <= first / sound.rate < min(due - DRIFT_SECONDS / 2, stretch.stop):
                overlaps.append((first / sound.rate, due))
            due = (first + sound.length) / sound.rate
            reached = max(reached or 0, due)
            if reached > time:
                held.append(block)
        while held and (held[0][0] + held[0][1].length) / held[0][1].rate <= time:
            held.popleft()
        if held and held[0][0] / held[0][1].rate < end:
            yield Moment(time, end, partial(at_rate, _window(held, time, end)))
    if sum(end - start for start, end in overlaps) >= GAP_SECONDS:
        yield Gap(OVERLAP, round(overlaps[0][0], 3), round(min(overlaps[-1][1], stretch.stop), 3))
    if spans:
        yield from _gap(reached or 0, min(spans[-1][1], stretch.duration), stretch)


def _gap(start: float, end: float, stretch: Stretch) -> Iterator[Gap]:
    if end - start >= GAP_SECONDS and start < stretch.stop:
        yield Gap(NO_SOUND, round(start, 3), round(min(end, stretch.stop), 3))


def _window(held: Sequence[Block], time: float, end: float) -> Sound:
    count, rate = len(held[0][1].channels), held[0][1].rate
    start, length = round(time * rate), round((end - time) * rate)
    channels = np.zeros((count, length), np.float32)
    for first, sound in held:
        low, high = max(first, start), min(first + sound.length, start + length)
        if low < high:
            channels[:, low - start : high - start] = sound.channels[:, low - first : high - first]
    return Sound(channels, rate)


def _blocks(frames: Iterator[tuple[float, av.AudioFrame]]) -> Iterator[Block]:
    """About a second at a time, at the rate and with the channels of the first frame."""
    layout, rate = None, 0
    for (start, *_), run in groupby(_in_runs(frames), lambda pair: pair[0]):
        _, frame = next(run)
        layout, rate = layout or frame.layout, rate or frame.sample_rate
        resampler = av.AudioResampler("flt", layout, rate, frame_size=rate, threads=1)
        first = round(start * rate)
        for each in chain([frame], (frame for _, frame in run), [None]):
            for block in resampler.resample(each):
                samples = block.to_ndarray().reshape(block.samples, -1).T
                yield first, Sound(np.nan_to_num(samples, posinf=0, neginf=0), rate)
                first += block.samples


def _in_runs(
    frames: Iterator[tuple[float, av.AudioFrame]],
) -> Iterator[tuple[tuple[float, str, str, int], av.AudioFrame]]:
    """Each frame with its run: where the run starts, and its format.

    Joined files and broadcasts change rate or channels midway, and a resampler takes only one.
    A run also ends where sound is missing, so that what follows keeps its time.
    """
    start = due = 0.0
    known = None
    for time, frame in frames:
        shape = frame.format.name, frame.layout.name, frame.sample_rate
        if abs(time - due) > DRIFT_SECONDS:
            start = due = time
        elif shape != known:
            start = due
        known, frame.pts = shape, None
        due += frame.samples / frame.sample_rate
        yield (start, *shape), frame


TIMELINE = Timeline(survey, read)

DECODER = Decoder(
    noun="sound",
    suffixes=[
        *(".wav", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".flac", ".wv"),
        *(".ape", ".mp3", ".mp2", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac", ".mka", ".weba"),
        *(".wma", ".amr", ".ac3", ".eac3"),
    ],
    signature=(
        rb"(RIFF|RF64).{4}WAVE|FORM.{4}AIF|fLaC|OggS|caff\0|wvpk|#!AMR|ID3[\2-\4]"
        rb"|\xff[\xe2\xe3\xf0-\xf3\xf9-\xfb]"  # a bare frame of MP3 or AAC
    ),
    accepts=lambda file: recording_kind(file) == "audio",
    decode={"audio": TIMELINE},
)
