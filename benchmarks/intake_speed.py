"""Files a second through `warmer ingest` in float32 and in a faster precision, and in a bare loop.

    python -m benchmarks.intake_speed FOLDER [--preset photos] [--files 600] [--turns 2] [--regions]

The three take turns on the same files, each with its models already loaded. The time of
`warmer ingest` is that of the whole command, from its start until all can be searched.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import psutil
import torch
import transformers
from PIL import Image

from benchmarks.tables import print_heading, print_row
from warmer.client import Warmer
from warmer.learning.arrays import Floats
from warmer.media.decoders.table import PICTURE_SUFFIXES, SOUND_SUFFIXES, VIDEO_SUFFIXES
from warmer.media.decoders.videos import STEP_SECONDS
from warmer.media.encoders.neural import devices
from warmer.media.encoders.presets import preset_encoders
from warmer.media.signals import WINDOW_SECONDS
from warmer.media.spreading import spread
from warmer.readers.folders import walk
from warmer.server.settings import Settings

WARMER = Path(sys.executable).with_name("warmer")
BATCH_SIZES = (1, 4, 16)
TRIAL_FILES = 16
RATE = 48_000


def frames(path: Path) -> Iterator[Image.Image]:
    """A photo, or a video's frame in the middle of each step."""
    if path.suffix not in VIDEO_SUFFIXES:
        yield Image.open(path).convert("RGB")
        return
    with av.open(path) as container:
        due = STEP_SECONDS / 2
        for frame in container.decode(video=0):
            if frame.time >= due:
                due += STEP_SECONDS
                yield frame.to_image()


def windows(path: Path) -> list[Floats]:
    with av.open(path) as container:
        if not container.streams.audio:
            return []
        resampler, decoded = av.AudioResampler("flt", "mono", RATE), container.decode(audio=0)
        blocks = [b.to_ndarray()[0] for f in chain(decoded, [None]) for b in resampler.resample(f)]
    samples, length = np.concatenate(blocks), round(WINDOW_SECONDS * RATE)
    starts = range(0, max(1, len(samples) - length // 2 - RATE // 10), length // 2)
    return [samples[start:][:length] for start in starts]


class BareLoop:
    """Open, preprocess, encode. It stores nothing, and runs in float32 on Warmer's device."""

    def __init__(self, models: dict[str, str]) -> None:
        self.device = devices.choose_device(Settings().device)
        self.networks = {
            sense: transformers.AutoModel.from_pretrained(name).to(self.device, torch.float32)
            for sense, name in models.items()
        }
        kinds = {
            "image": transformers.AutoImageProcessor,
            "audio": transformers.AutoFeatureExtractor,
        }
        self.prepare = {sense: kinds[sense].from_pretrained(name) for sense, name in models.items()}

    @torch.inference_mode()
    def run(self, paths: list[Path], batch_size: int) -> None:
        signals = {
            "image": (
                x for path in paths if path.suffix not in SOUND_SUFFIXES for x in frames(path)
            ),
            "audio": (
                x for path in paths if path.suffix not in PICTURE_SUFFIXES for x in windows(path)
            ),
        }
        for sense, network in self.networks.items():
            encode = getattr(network, f"get_{sense}_features", network)
            options = {"sampling_rate": RATE} if sense == "audio" else {}
            while some := list(islice(signals[sense], batch_size)):
                batch = self.prepare[sense](some, return_tensors="pt", **options)
                encode(**batch.to(self.device, torch.float32)).pooler_output.cpu()


def clocks() -> Floats:
    """Seconds by the clock, and those that this process and all below it have had of the CPU."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return np.array([time.perf_counter(), sum(sum(each.cpu_times()[:4]) for each in processes)])


def seconds_of(work: Callable[..., object], *arguments: object) -> Floats:
    start = clocks()
    work(*arguments)
    return clocks() - start


@contextmanager
def server(scratch: Path) -> Iterator[str]:
    command = [WARMER, "serve", "--data", scratch / "data", "--port", "0", "--media-root", scratch]
    env = os.environ | {"WARMER_LOG_LEVEL": "warning"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="files that the preset takes, at any depth")
    parser.add_argument("--preset", default="photos", choices=["photos", "audio", "media"])
    parser.add_argument("--files", type=int, default=600)
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--model")
    parser.add_argument("--precision", help="by default, that of a new collection")
    parser.add_argument("--regions", action="store_true")
    options = parser.parse_args()
    if not (found := [path for _, path in walk(options.folder).files]):
        parser.error(f"{options.folder} holds no media")
    sample = found[:: max(1, len(found) // options.files)][: options.files]
    models = {n: each.model for n, each in preset_encoders(options.preset, options.model).items()}

    with TemporaryDirectory() as scratch, server(Path(scratch)) as url:
        (folder := Path(scratch, "files")).mkdir()
        paths = [shutil.copy(p, folder / f"{n}{p.suffix.lower()}") for n, p in enumerate(sample)]
        trial = spread(paths, str)[:TRIAL_FILES]

        def ingest(name: str, path: Path, flags: list[str]) -> None:
            command = [
                WARMER,
                "ingest",
                name,
                path,
                "--url",
                url,
                "--preset",
                options.preset,
                *flags,
            ]
            command += ["--model", options.model] if options.model else []
            command += ["--regions"] if options.regions else []
            subprocess.run([*command, "--strict"], check=True, stdout=subprocess.DEVNULL)

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        bare = BareLoop(models)
        bare.run(trial, 4)
        ways = {
            "float32": ["--precision", "float32"],
            "chosen": ["--precision", options.precision] if options.precision else [],
        }
        for name, flags in ways.items():
            ingest(name, paths[0], flags)
        with Warmer(url) as warmer:
            features = warmer.collection("chosen").info().features.values()
        chosen = " and ".join(each.precision for each in features)
        size = min(BATCH_SIZES, key=lambda each: seconds_of(bare.run, trial, each)[1])
        print(f"{len(paths)} files, {' and '.join(models.values())} on {bare.device}")
        print(f"The bare loop is fastest with batches of {size}.")
        print_heading("Files a second", "Bare loop", "Ingest in float32", f"Ingest in {chosen}")
        seconds = []
        for turn in range(options.turns):
            ingests = (seconds_of(ingest, f"{n}-{turn}", folder, each) for n, each in ways.items())
            seconds.append([seconds_of(bare.run, paths, size), *ingests])
            print_row(f"Turn {turn + 1}", *(f"{len(paths) / each:.2f}" for each, _ in seconds[-1]))
    loop, plain, fast = np.sum(seconds, axis=0)
    print_heading("Ratio of rates", "By the clock", "By CPU time")
    print_row("float32 to the bare loop", *map("{:.2f}".format, loop / plain))
    print_row(f"{chosen} to float32", *map("{:.2f}".format, plain / fast))


if __name__ == "__main__":
    main()
