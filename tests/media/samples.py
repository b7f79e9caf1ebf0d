"""Writes pictures, sounds and videos whose content is known."""

import io
import struct

import av
import numpy as np
from PIL import Image
from scipy.signal import butter, sosfilt

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 160, 30), (30, 30, 220), (230, 220, 40)
WHITE = (255, 255, 255)
UPRIGHT = [RED, GREEN, BLUE, YELLOW]


def quarters(colours=UPRIGHT, size=(128, 64)):
    """Four flat colours, in reading order."""
    cells = np.array(colours, np.uint8).reshape(2, 2, -1)
    return Image.fromarray(cells).resize(size, Image.Resampling.NEAREST)


def assert_shows(part, colours, tolerance=12):
    """The middle of each quarter of the thumbnail has its colour."""
    pixels = np.asarray(Image.open(io.BytesIO(part.thumbnail)), int)
    height, width, _ = pixels.shape
    seen = [pixels[height * y // 4, width * x // 4] for y in (1, 3) for x in (1, 3)]
    np.testing.assert_allclose(seen, colours, atol=tolerance)


def write_sound(path, samples, rate, codec="pcm_s16le", tags=None):
    """`samples` is (time,) or (channels, time)."""
    planes = np.atleast_2d(samples).astype(np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(path, "w") as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=rate, layout=layout)
        stream.options = {"strict": "experimental"}
        frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def write_video(
    path, pictures, codec="libx264", rate=10, tags=None, rotation=0, sound=None, **options
):
    """`sound` is mono samples at 48 kHz."""
    with av.open(path, "w", options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=rate)
        stream.width, stream.height = pictures[0].size
        stream.pix_fmt = "yuv420p"
        if codec == "libx265":  # with B-frames it gives a very short clip random timestamps
            stream.options = {"x265-params": "log-level=none:bframes=0"}
        if rotation:
            stream.set_display_rotation(rotation)
        if sound is not None:
            track = container.add_stream("flac", rate=48_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            container.mux(track.encode(frame) + track.encode(None))
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode(None))
    return path


def write_heic(path, picture, quarter_turns_left=0):
    """One HEVC frame in the boxes of ISO 23008-12. None of our dependencies writes HEIC."""
    with av.open(write_video(path.with_suffix(".mp4"), [picture], "libx265")) as container:
        configuration = container.streams.video[0].codec_context.extradata
        frame = bytes(next(container.demux()))

    def box(kind, *parts):
        return struct.pack(">I", 8 + sum(map(len, parts))) + kind + b"".join(parts)

    version_0 = bytes(4)
    head = box(b"ftyp", b"heic", bytes(4), b"mif1heic")
    properties = box(
        b"ipco",
        box(b"hvcC", configuration),
        box(b"ispe", version_0, struct.pack(">II", *picture.size)),
        box(b"colr", b"nclx", struct.pack(">HHHB", 1, 13, 6, 0)),
        box(b"irot", bytes([quarter_turns_left])),
    )
    uses = box(b"ipma", version_0, struct.pack(">IHB4B", 1, 1, 4, 0x81, 2, 3, 0x84))

    def meta(offset):
        return box(
            b"meta",
            version_0,
            box(b"hdlr", version_0, bytes(4), b"pict", bytes(13)),
            box(b"pitm", version_0, b"\0\1"),
            box(
                b"iloc", version_0, struct.pack(">BB4HII", 0x44, 0, 1, 1, 0, 1, offset, len(frame))
            ),
            box(b"iinf", version_0, b"\0\1", box(b"infe", b"\2\0\0\0", b"\0\1\0\0hvc1\0")),
            box(b"iprp", properties, uses),
        )

    path.write_bytes(head + meta(len(head + meta(0)) + 8) + box(b"mdat", frame))
    return path


def beeps(pitch_hz, per_second, rate, seconds=2.0):
    """A tone and its octave that swell and fade. The same sound at any rate that holds it."""
    time = np.arange(round(seconds * rate)) / rate
    tone = np.sin(2 * np.pi * pitch_hz * time) + 0.3 * np.sin(4 * np.pi * pitch_hz * time)
    return 0.5 * tone * np.sin(np.pi * per_second * time) ** 2


def stream_with_calls(rng, rate, pitch_hz, glide=0):
    """Two seconds of a deep roar. Calls at about that pitch have a fiftieth of the energy."""
    time = np.arange(2 * rate) / rate
    roar = sosfilt(butter(1, rate / 40, fs=rate, output="sos"), rng.normal(size=len(time)))
    within = np.clip((2 * time + rng.random()) % 1 / 0.4, 0, 1)
    hz = pitch_hz * rng.uniform(0.97, 1.03) * (1 + glide * (within - 0.5))
    calls = np.sin(2 * np.pi * np.cumsum(hz) / rate) * np.sin(np.pi * within) ** 2
    return 0.1 * roar / roar.std() + 0.014 * calls / (calls.std() or 1)


def scene(seed, size=(160, 120)):
    """Smooth blots of colour, which no two seeds share."""
    blots = np.random.default_rng(seed).integers(20, 200, (18, 24, 3), np.uint8)
    return Image.fromarray(blots).resize(size, Image.Resampling.BICUBIC)


def song(seed, seconds, rate=8000):
    """Random notes over a little noise."""
    rng = np.random.default_rng(seed)
    pitches = rng.uniform(150, rate / 5, seconds * 5).repeat(rate // 5)
    return 0.3 * np.sin(2 * np.pi * pitches.cumsum() / rate) + rng.normal(0, 0.01, len(pitches))
