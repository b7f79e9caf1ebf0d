"""Nights of field recordings whose calls are known, mixed from the clips of ESC-10."""

import pickle
import wave
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import av
import numpy as np

from warmer.client import Warmer
from warmer.learning.arrays import Floats
from warmer.schemas.collections import DistanceName

RATE, FILE_SECONDS, CALL_SECONDS = 16_000, 300, 1.5
HOURS = range(6)
CALLS = "dog_bark", "rooster", "baby_cry"
NOISES = "rain", "sea_waves", "fire_crackling", "helicopter"
CALLS_PER_FILE = 4
DECIBELS = 0, 12  # of a call over the usual noise


class Call(NamedTuple):
    kind: str
    file: str
    time: float


class Night(NamedTuple):
    """`parts` has the `id`, `parent`, `time` and `end` of each row of `vectors`."""

    calls: list[Call]
    parts: list[dict[str, Any]]
    vectors: Floats
    distance: DistanceName


@cache
def _clips(folder: Path) -> list[Floats]:
    clips = []
    for path in sorted(folder.iterdir()):
        with av.open(path) as container:
            resample = av.AudioResampler("flt", "mono", RATE).resample
            frames = [each for frame in container.decode(audio=0) for each in resample(frame)]
        clips.append(np.concatenate([each.to_ndarray()[0] for each in frames]))
    return clips


def _call(clips: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """The loudest stretch of a clip, at a slightly different pitch each time."""
    clip, length = clips[rng.integers(len(clips))], int(CALL_SECONDS * RATE)
    clip = np.interp(np.arange(0, len(clip), rng.uniform(0.93, 1.07)), range(len(clip)), clip)
    energy = np.cumsum(clip**2)
    start = int(np.argmax(energy[length:] - energy[:-length]))
    call = clip[start : start + length] * np.hanning(length) ** 0.2
    return np.asarray(call / call.std())


def _noise(clips: Sequence[Floats], shares: Floats, rng: np.random.Generator) -> Floats:
    """Random stretches of two seconds, which fade into each other."""
    noise = np.zeros((FILE_SECONDS + 2) * RATE)
    for second in range(FILE_SECONDS + 1):
        clip = clips[rng.choice(len(clips), p=shares)]
        start = rng.integers(len(clip) - 2 * RATE)
        stretch = clip[start : start + 2 * RATE] / clip.std()
        noise[second * RATE : (second + 2) * RATE] += stretch * np.hanning(2 * RATE) ** 0.5
    return noise[RATE:-RATE]


def record(esc10: Path, folder: Path, noise: str, louder_db: int, day: int) -> list[Call]:
    """Writes five minutes of each hour. The hours differ in how many calls of each kind they have.

    Nights of one noise differ in their mix of its clips, and in its level by up to 2 dB each way.
    Calls of one kind are at least 15 seconds apart, so that each is an event of its own.
    """
    rng, calls = np.random.default_rng(day), []
    clips, level = _clips(esc10 / noise), 10 ** ((louder_db + rng.uniform(-2, 2)) / 20)
    shares = rng.dirichlet([5] * len(clips))
    folder.mkdir(parents=True, exist_ok=True)
    for hour in HOURS:
        name, samples = f"202605{day:02}_{hour:02}0000.WAV", level * _noise(clips, shares, rng)
        for kind in CALLS:
            slots = rng.permutation(np.arange(0, FILE_SECONDS, 20))
            for slot in slots[: rng.poisson(rng.uniform(0, 2 * CALLS_PER_FILE))]:
                time, gain = slot + rng.uniform(0, 5), 10 ** (rng.uniform(*DECIBELS) / 20)
                time += 5 * CALLS.index(kind)
                call, start = _call(_clips(esc10 / kind), rng), int(time * RATE)
                samples[start : start + len(call)] += gain * call
                calls.append(Call(kind, name, float(time)))
        with wave.open(str(folder / name), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((800 * samples).clip(-32767, 32767).astype("<i2").tobytes())
    return calls


def encoded(esc10: Path, noise: str, louder_db: int, day: int, preset: str, kept: Path) -> Night:
    """As Warmer ingests it. Encoding is slow, so the result stays in the folder `kept`."""
    if not (path := kept / f"{preset}-{noise}-{louder_db}-{day}.pickle").exists():
        with TemporaryDirectory() as folder, Warmer(":memory:") as warmer:
            calls = record(esc10, Path(folder), noise, louder_db, day)
            night = warmer.create_collection("night", preset=preset)
            night.upload(sorted(Path(folder).iterdir())).wait()
            items = [night.item(each.id) for each in night.items()]
            distance = night.info().features["audio"].distance
        parts = [each.model_dump(include={"id", "parent", "time", "end"}) for each in items]
        vectors = np.array([each.vectors["audio"] for each in items], np.float32)
        kept.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(Night(calls, parts, vectors, distance)))
    found: Night = pickle.loads(path.read_bytes())
    return found
