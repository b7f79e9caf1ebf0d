"""Small media files. Their formats are lossless, so they decode alike on every processor."""

import os
import wave
from pathlib import Path

import av
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

PICTURES = 8
SOUND_RATE = 8000


def picture(seed: int) -> Image.Image:
    cells = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    return Image.fromarray(cells).resize((32, 32), Image.Resampling.NEAREST)


def _write_video(path: Path) -> None:
    """Two shots of a second each."""
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=5)
        stream.width, stream.height, stream.pix_fmt = 32, 32, "bgr0"
        for frame in range(10):
            pixels = np.asarray(picture(100 + frame // 5))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))


def _write_sound(path: Path, seconds: int, seed: int) -> None:
    """A burst of noise that repeats, so that the file compresses well."""
    length = SOUND_RATE // 10
    burst = np.random.default_rng(seed).normal(0, 4000, length) * np.linspace(1, 0.1, length)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SOUND_RATE, 0, "NONE", ""))
        file.writeframes(np.tile(burst, 10 * seconds).astype("<i2").tobytes())


def _write_located_picture(path: Path) -> None:
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:06:11 18:30:00"}
    latitude = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (48.0, 30.0, 0.0)}
    longitude = {GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (2.0, 15.0, 0.0)}
    exif[IFD.GPSInfo] = latitude | longitude
    picture(50).save(path, exif=exif)


def write_shards(folder: Path) -> None:
    """Three files of ten vectors. An import notes their times, so those must survive an archive."""
    folder.mkdir(parents=True)
    for number, rows in enumerate(np.arange(1, 61, dtype=np.float32).reshape(3, 10, 2)):
        np.savez(path := folder / f"{number}.npz", ids=[f"row {n:.0f}" for n, _ in rows], v=rows)
        os.utime(path, (1_600_000_000,) * 2)


def write_all(folder: Path) -> None:
    folder.mkdir()
    for number in range(PICTURES):
        picture(number).save(folder / f"{number}.png")
    _write_video(folder / "clip.mkv")
    _write_sound(folder / "short.wav", seconds=1, seed=0)
    _write_sound(folder / "long.wav", seconds=11, seed=1)  # long enough to be cut into parts
    _write_sound(folder / "longer.wav", seconds=18, seed=2)
    _write_located_picture(folder / "located.png")
    (folder / "broken.png").write_text("not a picture")
