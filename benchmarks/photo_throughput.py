"""Photos a second through `warmer ingest` in float32 and in a faster precision, and in a bare loop.

    python -m benchmarks.photo_throughput FOLDER [--photos 600] [--turns 2] [--regions]

The three take turns on the same photos, each with its model already loaded. The time of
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
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import torch
import transformers
from PIL import Image

from benchmarks.tables import print_heading, print_row
from warmer.client import Warmer
from warmer.learning.arrays import Floats
from warmer.media.encoders.neural import devices
from warmer.media.encoders.presets import PHOTOS_MODEL
from warmer.server.settings import Settings

WARMER = Path(sys.executable).with_name("warmer")
BATCH_SIZES = (4, 16, 32)
TRIAL_PHOTOS = 32


class BareLoop:
    """Open, preprocess, encode. It stores nothing, and runs in float32 on Warmer's device."""

    def __init__(self, model: str) -> None:
        self.device = devices.choose_device(Settings().device)
        network = (
            transformers.AutoModel.from_pretrained(model).eval().to(self.device, torch.float32)
        )
        self.encode = getattr(network, "get_image_features", network)
        self.prepare = transformers.AutoImageProcessor.from_pretrained(model)

    @torch.inference_mode()
    def run(self, paths: list[Path], batch_size: int) -> None:
        for start in range(0, len(paths), batch_size):
            pictures = [Image.open(path).convert("RGB") for path in paths[start:][:batch_size]]
            batch = self.prepare(images=pictures, return_tensors="pt").to(self.device)
            self.encode(**batch).pooler_output.cpu()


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
    parser.add_argument("folder", type=Path, help="JPEG photos, at any depth")
    parser.add_argument("--photos", type=int, default=600)
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--model", default=PHOTOS_MODEL)
    parser.add_argument("--precision", help="by default, that of a new collection")
    parser.add_argument("--regions", action="store_true")
    options = parser.parse_args()
    found = sorted(p for p in options.folder.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not found:
        parser.error(f"{options.folder} holds no JPEG files")
    sample = found[:: max(1, len(found) // options.photos)][: options.photos]

    with TemporaryDirectory() as scratch, server(Path(scratch)) as url:
        (folder := Path(scratch, "photos")).mkdir()
        paths = [shutil.copy(path, folder / f"{n}.jpg") for n, path in enumerate(sample)]

        def ingest(name: str, path: Path, flags: list[str]) -> None:
            command = [WARMER, "ingest", name, path, "--url", url, "--model", options.model, *flags]
            command += ["--regions"] if options.regions else []
            subprocess.run([*command, "--strict"], check=True, stdout=subprocess.DEVNULL)

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        bare = BareLoop(options.model)
        bare.run(paths[:4], 4)
        ways = {
            "float32": ["--precision", "float32"],
            "chosen": ["--precision", options.precision] if options.precision else [],
        }
        for name, flags in ways.items():
            ingest(name, paths[0], flags)
        with Warmer(url) as warmer:
            chosen = warmer.collection("chosen").info().features["image"].precision
        size = min(
            BATCH_SIZES, key=lambda each: seconds_of(bare.run, paths[:TRIAL_PHOTOS], each)[1]
        )
        print(f"{len(paths)} photos, {options.model} on {bare.device}")
        print(f"The bare loop is fastest with batches of {size}.")
        print_heading("Photos a second", "Bare loop", "Ingest in float32", f"Ingest in {chosen}")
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
