import gc
import io

import av
import numpy as np
import pytest
from PIL import Image
from scipy.signal import butter, resample_poly, sosfilt
from scipy.spatial.distance import cdist

from tests.media.samples import beeps, stream_with_calls, write_sound
from warmer.media.decoders.mixing import at_rate
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.signals import Sound


def vectors(results):
    return np.array([part.vectors["audio"] for result in results for part in result.parts])


@pytest.fixture(scope="module")
def originals():
    """Tones and bands of noise at 48 kHz, each at two speeds."""
    noise = np.random.default_rng(0).normal(0, 0.3, 96_000)
    bands = [sosfilt(butter(2, hz, "lowpass", fs=48_000, output="sos"), noise) for hz in (300, 3e3)]
    time = np.arange(96_000) / 48_000
    return [beeps(hz, speed, 48_000) for hz in (220, 500, 1300) for speed in (2, 9)] + [
        band * np.sin(np.pi * speed * time) ** 2 for band in bands for speed in (2, 9)
    ]


@pytest.mark.parametrize(
    ("suffix", "codec", "rate", "content_type"),
    [
        ("wav", "pcm_s16le", 8000, "audio/wav"),
        ("wav", "pcm_f32le", 96_000, "audio/wav"),
        ("flac", "flac", 22_050, "audio/flac"),
        ("mp3", "libmp3lame", 44_100, "audio/mpeg"),
        ("ogg", "vorbis", 44_100, "audio/ogg"),
        ("ogg", "libopus", 48_000, "audio/ogg"),
        ("m4a", "aac", 32_000, "audio/mp4"),
    ],
)
def test_a_quieter_stereo_copy_at_another_rate_is_nearest_to_its_original(
    hear, tmp_path, originals, suffix, codec, rate, content_type
):
    paths, copies = [], []
    for at, samples in enumerate(originals):
        paths.append(write_sound(tmp_path / f"{at}.wav", samples, 48_000))
        stereo = np.outer([0.6, 0.3], resample_poly(samples, rate, 48_000))
        copy = write_sound(tmp_path / f"copy.{suffix}", stereo, rate, codec)
        copies.append(copy.rename(tmp_path / f"звук {at}.JPG"))
    results = hear(*copies)
    nearest = cdist(vectors(results), vectors(hear(*paths))).argmin(axis=1)
    assert nearest.tolist() == list(range(len(originals)))
    assert results[0].content_type == content_type
    facts = {"kind": "audio", "duration": pytest.approx(2, abs=0.1), "sample_rate": rate}
    assert results[0].metadata == facts
    assert [part.time for part in results[0].parts] == [None]


def test_sounds_that_lie_wholly_in_the_treble_are_told_apart(hear, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.01, (3, 96_000))
    paths = [
        write_sound(tmp_path / f"{at}.wav", beeps(hz, 3, 48_000) + hiss[at], 48_000)
        for at, hz in enumerate([5000, 5000, 6500])
    ]
    _, same, other = cdist(*[vectors(hear(*paths))] * 2)[0]
    assert other > 5 * same


@pytest.mark.parametrize(
    ("rate", "kinds"),
    [
        (48_000, [(0, 0), (4500, 0), (6500, 0), (12_000, 0), (12_000, 0.5), (12_000, -0.5)]),
        (250_000, [(0, 0), (25_000, 0), (45_000, 0), (100_000, 0)]),
        (1000, [(0, 0), (220, 0), (400, 0)]),
    ],
)
def test_faint_calls_are_heard_in_whatever_band_the_recording_holds(hear, tmp_path, rate, kinds):
    rng = np.random.default_rng(0)
    paths = [
        write_sound(tmp_path / f"{at}.wav", stream_with_calls(rng, rate, *kind), rate)
        for at, kind in enumerate(kinds * 2)
    ]
    first, second = np.split(vectors(hear(*paths)), 2)
    assert cdist(first, second).argmin(axis=1).tolist() == list(range(len(kinds)))


@pytest.mark.parametrize("revision", ["1", "2"])
def test_channels_in_opposite_phase_sound_as_one(pool, tmp_path, revision):
    mono = beeps(440, 2, 22_050) + np.random.default_rng(0).normal(0, 0.01, 44_100)
    sounds = {"mono": mono, "opposite": [mono, -mono], "one side": [0 * mono, mono]}
    paths = [write_sound(tmp_path / f"{name}.wav", each, 22_050) for name, each in sounds.items()]
    encoders = {"audio": EncoderSpec("sound_texture", revision=revision)}
    first, *others = vectors(pool.encode_files(paths, encoders))
    np.testing.assert_allclose(others, [first, first], atol=0.01)


def test_a_thumbnail_shows_a_call_beyond_hearing(hear, tmp_path):
    tone = np.sin(2 * np.pi * 60_000 * np.arange(50_000) / 250_000)
    (part,) = hear(write_sound(tmp_path / "a.wav", 0.5 * tone, 250_000))[0].parts
    rows = np.asarray(Image.open(io.BytesIO(part.thumbnail)).convert("L")).mean(axis=1)
    height = np.log1p(60_000 / 700) / np.log1p(125_000 / 700)
    assert 1 - rows.argmax() / len(rows) == pytest.approx(height, abs=0.02)


def test_each_window_has_the_vector_of_its_own_stretch(hear, tmp_path):
    samples = np.concatenate([beeps(hz, 4, 16_000, 6) for hz in (200, 700, 1500)])
    (result,) = hear(write_sound(tmp_path / "long.wav", samples, 16_000))
    assert [part.time for part in result.parts] == [0, 2.5, 5, 7.5, 10, 12.5, 13]
    assert [part.end for part in result.parts] == [5, 7.5, 10, 12.5, 15, 17.5, 18]
    for part in result.parts:
        cut = samples[int(part.time * 16_000) :][:80_000]
        (alone,) = vectors(hear(write_sound(tmp_path / "cut.wav", cut, 16_000)))
        np.testing.assert_allclose(part.vectors["audio"], alone, atol=1e-4)


@pytest.mark.parametrize("samples", [np.zeros(16_000), np.ones(1), np.full(99, np.nan)])
def test_silence_a_click_and_nan_give_finite_vectors(hear, tmp_path, samples):
    results = hear(write_sound(tmp_path / "a.wav", samples, 16_000, "pcm_f32le"))
    assert np.isfinite(vectors(results)).all()


def test_resampling_leaves_no_filter_graph_to_the_collector():
    def graphs():
        return sum(isinstance(each, av.filter.Graph) for each in gc.get_objects())

    gc.collect()
    before = graphs()
    for _ in range(3):
        at_rate(Sound(np.zeros((1, 4410), np.float32), 44_100), 48_000)
    assert graphs() == before


def test_tags_that_are_not_utf8(hear, tmp_path):
    path = write_sound(tmp_path / "a.wav", beeps(440, 2, 8000), 8000, tags={"title": "Cafe!"})
    path.write_bytes(path.read_bytes().replace(b"Cafe!", b"Caf\xe9!"))
    assert hear(path)[0].metadata["duration"] == 2
