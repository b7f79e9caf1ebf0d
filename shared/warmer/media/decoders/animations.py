"""An animated GIF, PNG, WebP or AVIF, as a short video."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warmer.media.decoders import pictures, shots, stretches, videos
from warmer.media.decoders.colours import on_white
from warmer.media.decoders.decoder import Decoder, FileInfo, Moment, Stretch, Survey, Timeline
from warmer.media.errors import MediaError
from warmer.media.records import Gap, Sampling

USUAL_PIXELS = 1_000_000_000  # in a stretch; Pillow is slower than FFmpeg
# Browsers show a frame that states 10 ms or less for 100 ms.
UNSTATED_MILLISECONDS, USUAL_MILLISECONDS = 10, 100
DAMAGED = "The animation is damaged or truncated, and only its start is indexed."


def accepts(file: BinaryIO) -> bool:
    """Leaves the file at its start."""
    found = pictures.animation(file)
    file.seek(0)
    return found is not None


def _frames(file: BinaryIO) -> Iterator[tuple[float, float, pictures.Frame]]:
    """Each with the seconds from and until which it shows."""
    if (animation := pictures.animation(file)) is None:
        raise MediaError("The file has changed while it was being read.")
    time = 0.0
    for frame, milliseconds in animation.frames:
        shown = milliseconds if milliseconds > UNSTATED_MILLISECONDS else USUAL_MILLISECONDS
        yield time, (time := round(time + shown / 1000, 3)), frame


def survey(file: BinaryIO, sampling: Sampling, window: float) -> Survey:
    file.seek(0)
    still = pictures.decode(file, 1, lambda *_: None)
    duration, pixels, gaps = 0.0, 0, []
    try:
        for _, duration, _ in _frames(file):  # noqa: B007
            pixels += still.metadata["width"] * still.metadata["height"]
    except pictures.DAMAGE:
        if not duration:
            raise
        gaps.append(Gap(DAMAGED))
    stretches.check_duration(duration)
    step = sampling.step or videos.STEP_SECONDS
    cuts = stretches.cut(
        stretches.Outline(duration, stretches.STEPS_PER_STRETCH * step, {}, gaps),
        sampling,
        step=step,
        window=window,
        last_start=duration,
        usual_seconds=duration * USUAL_PIXELS / pixels,
    )
    metadata = still.metadata | {"kind": "video", "duration": duration}
    return Survey(FileInfo(still.content_type, metadata), cuts, gaps)


def _between(file: BinaryIO, start: float, stop: float) -> Iterator[tuple[float, pictures.Frame]]:
    """The first is the one that is on show at `start`. They end early where the file is damaged."""
    with suppress(*pictures.DAMAGE):
        for time, end, frame in takewhile(lambda each: each[0] < stop, _frames(file)):
            if end > start:
                yield max(time, start), frame


def _seen(frame: pictures.Frame, side: int) -> Image.Image:
    return on_white(frame(side))


def _miniature(frame: pictures.Frame, side: int) -> NDArray[np.uint8]:
    return np.asarray(_seen(frame, 2 * side).resize((side, side), Image.Resampling.BOX))


def read(file: BinaryIO, stretch: Stretch) -> Iterator[Moment | Gap]:
    gaps: list[Gap] = []
    frames = _between(file, stretch.start, stretch.stop)
    for time, end, frame in shots.choose(frames, _miniature, stretch, gaps):
        yield Moment(time, end, partial(_seen, frame))
    yield from gaps


def clip(
    file: BinaryIO, start: float, end: float, side: int
) -> Iterator[tuple[float, Image.Image]]:
    """The pictures, with their times from `start`."""
    return ((time - start, _seen(frame, side)) for time, frame in _between(file, start, end))


TIMELINE = Timeline(survey, read)
DECODER = Decoder(
    noun="picture",
    suffixes=[".apng", ".avifs"],  # most are named as stills are
    signature=pictures.DECODER.signature,
    accepts=accepts,
    decode={"image": TIMELINE},
)
