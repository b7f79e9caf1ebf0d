"""Transcribes a recording or video, a minute at a time. Decoder and model are child processes."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from warmer.media.child_process import ChildLostError, ChildProcess
from warmer.media.decoders import sounds
from warmer.media.decoders.containers import has_sound
from warmer.media.decoders.decoder import Moment, Stretch
from warmer.media.decoding import read_file
from warmer.media.encoders.neural.host import LOAD_SECONDS, importing_models
from warmer.media.records import Cue, Failure, Sampling
from warmer.media.signals import SAMPLE_RATE, Samples

# Windows overlap by half, so an utterance that begins in the first half of one ends within it.
WINDOW_SECONDS = 60.0

Window = tuple[float, Samples]


def survey(path: Path) -> list[Stretch] | Failure:
    def stretches(file: BinaryIO) -> list[Stretch]:
        return sounds.survey(file, Sampling(), WINDOW_SECONDS).stretches if has_sound(file) else []

    return read_file(path, stretches)


def decode_windows(path: Path, stretch: Stretch) -> list[Window] | Failure:
    def windows(file: BinaryIO) -> list[Window]:
        moments = (each for each in sounds.read(file, stretch) if isinstance(each, Moment))
        return [(each.time or 0, np.asarray(each.signal(SAMPLE_RATE))) for each in moments]

    return read_file(path, windows)


def _ask(model: str, device: str, samples: Samples, before: float) -> tuple[list[Cue], float]:
    with importing_models(model):
        from warmer.media.encoders.neural.whisper import load

        transcriber = load(model, device)
    return transcriber.transcribe(samples, before)


def transcribe(
    path: Path, decode: Callable[..., Any], child: ChildProcess, model: str, device: str
) -> Iterator[list[Cue] | Failure]:
    """The cues of each window. `decode` takes an effort, a function and its arguments."""
    if isinstance(stretches := decode(1, survey, path), Failure):
        yield stretches
        return
    done = 0.0
    for stretch in stretches:
        if isinstance(windows := decode(stretch.effort, decode_windows, path, stretch), Failure):
            yield windows
            return
        for time, samples in windows:
            is_last = stretch is stretches[-1] and time == windows[-1][0]
            start, until = max(time, done), math.inf if is_last else time + WINDOW_SECONDS / 2
            rest = samples[round((start - time) * SAMPLE_RATE) :]
            try:
                cues, reached = child.run(LOAD_SECONDS, _ask, model, device, rest, until - start)
            except ChildLostError as error:
                yield Failure(f"The model {error}.")
                return
            done = start + reached
            yield [Cue(round(start + a, 2), round(start + b, 2), text) for a, b, text in cues]
