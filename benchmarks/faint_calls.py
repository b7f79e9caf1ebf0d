"""Writes six kinds of made-up call, each with a fiftieth of the energy of the noise around it.

    python -m benchmarks.faint_calls FOLDER [NOISE ...]

The noise is a steady roar, or else is drawn from the recordings under the folders NOISE.
`warmer eval FOLDER` then takes the kinds for classes. A third of the files hold no call.
"""

import argparse
from pathlib import Path

import av
import numpy as np
from scipy.io import wavfile
from scipy.signal import butter, sosfilt

from warmer.learning.arrays import Floats
from warmer.readers.folders import walk

RATE, FILES_OF_A_KIND, LEVEL = 48_000, 8, 0.14
TIME = np.arange(5 * RATE) / RATE
# Hz, how far it glides, calls a second, and the share of the time that they fill.
KINDS = [
    (600, 0, 0.4, 0.3),
    (3000, 0.4, 0.3, 0.12),
    (4500, 0, 2, 0.4),
    (6500, -0.3, 0.5, 0.15),
    (12_000, 0, 2, 0.4),
    (17_000, 0, 2, 0.4),
]


def calls(rng: np.random.Generator, hz: float, glide: float, speed: float, share: float) -> Floats:
    within = np.clip((speed * TIME + rng.random()) % 1 / share, 0, 1)
    pitch = hz * rng.uniform(0.97, 1.03) * (1 + glide * (within - 0.5))
    return np.sin(2 * np.pi * np.cumsum(pitch) / RATE) * np.sin(np.pi * within) ** 2


def noise(rng: np.random.Generator, recordings: list[Path]) -> Floats:
    if not recordings:
        return sosfilt(butter(1, RATE / 40, fs=RATE, output="sos"), rng.normal(size=len(TIME)))
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(recordings[rng.integers(len(recordings))]) as container:
        blocks = [
            b.to_ndarray()[0] for f in container.decode(audio=0) for b in resampler.resample(f)
        ]
    return np.resize(np.concatenate(blocks), len(TIME))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("noise", type=Path, nargs="*")
    options, rng = parser.parse_args(), np.random.default_rng(1)
    recordings = [path for folder in options.noise for _, path in walk(folder).files]
    for number, kind in enumerate([*KINDS, None, None, None] * FILES_OF_A_KIND):
        samples = (around := noise(rng, recordings)) / around.std()
        if kind:
            samples = samples + LEVEL * (call := calls(rng, *kind)) / call.std()
        path = options.folder / (f"{kind[0]} Hz" if kind else "") / f"{number}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(path, RATE, (0.05 * samples).astype(np.float32))


if __name__ == "__main__":
    main()
