import io
import wave

import av
import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile

from tests.media.samples import UPRIGHT, quarters, write_sound, write_video
from warmer.media.clips import cut_clip
from warmer.media.errors import MediaError

# Frame i is flat, of grey level 4 i.
RAMP = [Image.new("RGB", (64, 48), (4 * at,) * 3) for at in range(60)]


def cut(path, *span, **options):
    target = io.BytesIO()
    with path.open("rb") as file:
        content_type = cut_clip(file, target, *span, **options)
    target.seek(0)
    return content_type, target


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mpeg4"), ("a.mov", "libx265"), ("a.mkv", "libx264")]
)
def test_a_clip_holds_the_frames_of_its_seconds(tmp_path, name, codec):
    path = write_video(tmp_path / name, RAMP, codec, tags={"location": "+48.85+002.35/"})
    content_type, clip = cut(path, 3.3, 4.3)
    assert content_type == "video/webm"
    assert clip.getvalue() == cut(path, 3.3, 4.3)[1].getvalue()
    assert b"48.85" not in clip.getvalue()
    with av.open(clip) as container:
        assert container.streams.video[0].codec_context.name == "vp9"
        frames = list(container.decode(video=0))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(10) / 10, atol=0.002)
    greys = [frame.to_ndarray(format="rgb24").mean() for frame in frames]
    with av.open(path) as container:
        shown = [frame.to_ndarray(format="rgb24").mean() for frame in container.decode(video=0)]
    np.testing.assert_allclose(greys, shown[33:43], atol=1.5)


def test_an_avi_with_reordered_frames_loses_none(tmp_path):
    with av.open(cut(write_video(tmp_path / "a.avi", RAMP), 2, 4)[1]) as container:
        greys = [frame.to_ndarray(format="rgb24").mean() for frame in container.decode(video=0)]
    assert len(greys) == 20 and greys[0] == pytest.approx(80, abs=9)
    np.testing.assert_allclose(np.diff(greys), 4, atol=2.5)


def test_joined_clips_are_timed_one_after_the_other(tmp_path):
    halves = [write_video(tmp_path / f"{at}.ts", RAMP[at : at + 30]) for at in (0, 30)]
    (tmp_path / "a.ts").write_bytes(b"".join(path.read_bytes() for path in halves))
    with av.open(cut(tmp_path / "a.ts", 4.5, 5)[1]) as container:
        first = next(container.decode(video=0)).to_ndarray(format="rgb24")
    assert first.mean() == pytest.approx(180, abs=3)


def test_a_format_that_is_read_from_its_start(tmp_path):
    time = np.arange(6 * 48_000) / 48_000
    tone = 0.5 * np.sin(2 * np.pi * 440 * time) * (time > 4)
    with wave.open(cut(write_sound(tmp_path / "a.ogg", tone, 48_000, "libopus"), 3, 5)[1]) as sound:
        heard = np.frombuffer(sound.readframes(10**6), "<i2")
    assert len(heard) == 96_000
    assert np.argmax(np.abs(heard) > 3000) / 48_000 == pytest.approx(1, abs=0.01)


def test_a_preview_is_upright_and_small(tmp_path):
    stored = [quarters(size=(1280, 720)).transpose(Image.Transpose.ROTATE_90)] * 2
    path = write_video(tmp_path / "a.mov", stored, rotation=-90)
    with av.open(cut(path, 0, 3, reduced=True)[1]) as container:
        picture = next(container.decode(video=0)).to_image()
    assert picture.size == (853, 480)
    seen = [picture.getpixel((x, y)) for y in (100, 400) for x in (200, 600)]
    np.testing.assert_allclose(seen, UPRIGHT, atol=8)


@pytest.mark.parametrize(("name", "codec"), [("a.aiff", "pcm_s16be"), ("a.flac", "flac")])
def test_a_recording_is_cut_at_the_sample(tmp_path, name, codec):
    levels = np.random.default_rng(0).integers(-9000, 9000, (2, 4 * 96_000))
    path = write_sound(tmp_path / name, levels / 2**15, 96_000, codec)
    content_type, clip = cut(path, 2.5, 3.5)
    with wave.open(clip) as sound:
        assert (content_type, sound.getframerate()) == ("audio/wav", 96_000)
        samples = np.frombuffer(sound.readframes(10**6), "<i2").reshape(-1, 2)
    np.testing.assert_equal(samples.T, levels[:, 240_000:336_000])
    with wave.open(cut(path, 3.5, 9, reduced=True)[1]) as sound:
        assert (sound.getframerate(), sound.getnframes()) == (48_000, 24_000)


@pytest.mark.parametrize(
    ("codec", "peak", "previewed"),
    [("pcm_f32le", 4, 1), ("pcm_f32le", 1e-6, 0.1), ("pcm_s24le", 2**-18, 0)],
)
def test_a_deep_recording_keeps_its_levels(tmp_path, codec, peak, previewed):
    levels = np.float32(peak * np.tile([0, 0.5, 1, 0.5], 4000))
    path = write_sound(tmp_path / "a.wav", levels, 8000, codec)
    _, samples = wavfile.read(cut(path, 1, 2)[1])
    np.testing.assert_equal(samples / (2**31 if "s24" in codec else 1), levels[8000:])
    _, samples = wavfile.read(cut(path, 1, 2, reduced=True)[1])
    np.testing.assert_allclose(samples[:3] / 2**15, previewed * np.array([0, 0.5, 1]), atol=1e-4)


def test_a_video_keeps_its_sound_in_step(tmp_path):
    time = np.arange(6 * 44_100) / 44_100
    tone = (0.5 * np.sin(2 * np.pi * 440 * time) * (time > 4)).astype(np.float32)
    with av.open(tmp_path / "a.mp4", "w") as container:
        video = container.add_stream("libx264", 10, width=64, height=48)
        audio = container.add_stream("aac", 44_100, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
        frame.sample_rate, frame.pts = 44_100, 0
        packets = [p for each in RAMP for p in video.encode(av.VideoFrame.from_image(each))]
        container.mux(packets + video.encode(None) + audio.encode(frame) + audio.encode(None))
    with av.open(cut(tmp_path / "a.mp4", 3, 5)[1]) as container:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(heard) / 48_000 == pytest.approx(2, abs=0.03)
    assert np.argmax(np.abs(heard) > 0.1) / 48_000 == pytest.approx(1, abs=0.03)


def test_what_has_no_clip(tmp_path):
    (tmp_path / "a.avi").write_text("text")
    with pytest.raises(MediaError, match="not a sound or video"):
        cut(tmp_path / "a.avi", 0, 1)
    with pytest.raises(MediaError, match="no sound that can be decoded at 5 s"):
        cut(write_sound(tmp_path / "a.wav", np.zeros(8000), 8000), 5, 6)
