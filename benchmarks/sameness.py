"""How often an edit is taken for another thing, and a stranger for an edit, without any tags.

    python benchmarks/sameness.py FOLDER [--files 40] [--strangers 300] [--seed 0]

The folder holds pictures, sounds or videos. A stranger is the next file by name, which is often of
the same kind or series. Videos are cut into clips of a second, so theirs show the same scene.
"""

import argparse
import random
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance
from scipy.signal import butter, resample_poly, sosfilt

from warmer.engine.files import sameness
from warmer.media.decoding import Needs, decode
from warmer.media.records import Sampling
from warmer.readers.folders import walk

Edit = Callable[[Image.Image], Image.Image]


def patched(picture: Image.Image) -> Image.Image:
    copy, (width, height) = picture.copy(), picture.size
    ImageDraw.Draw(copy).rectangle((0.6 * width, 0.6 * height, 0.8 * width, 0.8 * height), "grey")
    return copy


def cropped(share: float) -> Edit:
    corners = np.array([(1 - share) / 3] * 2 + [(1 + 2 * share) / 3] * 2)
    return lambda picture: picture.crop(tuple((corners * (picture.size * 2)).astype(int)))


PICTURE_EDITS: dict[str, Edit] = {
    "compressed": lambda picture: picture,
    "halved": lambda picture: picture.reduce(2),
    "brighter": lambda picture: ImageEnhance.Brightness(picture).enhance(1.3),
    "grey": lambda picture: picture.convert("L").convert("RGB"),
    "turned": lambda picture: picture.rotate(90, expand=True),
    "straightened": lambda picture: picture.rotate(3, Image.Resampling.BICUBIC),
    "patched": patched,
    "cropped to 90%": cropped(0.9),
    "cropped to 70%": cropped(0.7),
}


def write_video(path: Path, frames: list[Image.Image], crf: int) -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"crf": str(crf)})
        stream.width, stream.height = (side // 2 * 2 for side in frames[0].size)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode(None))
    return path


def frames_of(path: Path, most: int) -> list[Image.Image]:
    with av.open(path) as container:
        pairs = zip(range(most), container.decode(video=0), strict=False)
        return [f.to_image(width=320, height=320 * f.height // f.width) for _, f in pairs]


def write_sound(path: Path, samples: np.ndarray, rate: int, codec: str = "pcm_s16le") -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=rate, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def edits(path: Path, kind: str, scratch: Path):
    """The name of each edit, and the edited file."""
    if kind == "audio":
        with av.open(path) as container:
            rate, to_mono = container.streams.audio[0].rate, av.AudioResampler("fltp", "mono")
            frames = [each for f in container.decode(audio=0) for each in to_mono.resample(f)]
        sound, wav = np.concatenate([f.to_ndarray()[0] for f in frames]), scratch / "a.wav"
        yield "MP3", write_sound(scratch / "a.mp3", sound, rate, "libmp3lame")
        yield "AAC", write_sound(scratch / "a.m4a", sound, rate, "aac")
        yield "quieter", write_sound(wav, sound / 3, rate)
        yield "half the rate", write_sound(wav, resample_poly(sound, 1, 2), rate // 2)
        high_pass = butter(4, 200, "high", fs=rate, output="sos")
        yield "without rumble", write_sound(wav, sosfilt(high_pass, sound), rate)
        yield (
            "faded in",
            write_sound(wav, sound * np.minimum(np.arange(len(sound)) / rate, 1), rate),
        )
    elif kind == "video":
        clip = frames_of(path, 30)
        for name in ("compressed", "halved", "brighter", "turned"):
            yield name, write_video(scratch / "a.mp4", [*map(PICTURE_EDITS[name], clip)], 32)
    else:
        for name, edit in PICTURE_EDITS.items():
            edit(Image.open(path).convert("RGB")).save(scratch / "a.jpg", quality=40)
            yield name, scratch / "a.jpg"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for name, default in (("files", 40), ("strangers", 300), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    paths, rng = [path for _, path in walk(options.folder).files], random.Random(options.seed)
    sense = "audio" if paths[0].suffix in (".ogg", ".wav", ".flac", ".mp3") else "image"
    needs = Needs({"": sameness.CHEAPEST[sense]})
    stored = cache(lambda path: decode(path, needs, Sampling()).encoded)

    def is_same(before: Path, after: Path) -> bool:
        old = stored(before)
        parts = [{"time": p.time, "end": p.end or 0, "thumbnail": p.thumbnail} for p in old.parts]
        few, sampling = sameness.sampled(sameness.Earlier(old.metadata, parts))
        return sameness.judge(bytes, sense, few, [decode(after, needs, sampling).encoded]).is_same

    with tempfile.TemporaryDirectory() as name:
        scratch, kind = Path(name), stored(paths[0]).metadata["kind"]
        if kind == "video":
            films = (frames_of(path, 900) for path in paths)
            clips = (film[at - 30 : at] for film in films for at in range(30, len(film) + 1, 30))
            paths = [write_video(scratch / f"{n}.mp4", c, 20) for n, c in enumerate(clips)]
        missed: dict[str, list[bool]] = {}
        for path in rng.sample(paths, min(options.files, len(paths))):
            for edit, edited in edits(path, kind, scratch):
                missed.setdefault(edit, []).append(not is_same(path, edited))
        for edit, outcomes in missed.items():
            print(f"{edit}: {sum(outcomes)} of {len(outcomes)} taken for another thing")
        pairs = rng.sample(list(pairwise(paths)), min(options.strangers, len(paths) - 1))
        wrong = [f"{one.name} {other.name}" for one, other in pairs if is_same(one, other)]
        print(f"strangers: {len(wrong)} of {len(pairs)} taken for an edit", *wrong, sep="\n  ")


if __name__ == "__main__":
    main()
