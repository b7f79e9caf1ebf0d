import colorsys
import json
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from tests.media.samples import beeps
from warmer.media.decoding import Needs, decode
from warmer.media.encoders import table
from warmer.media.encoders.presets import PRESETS, preset_encoders
from warmer.media.encoders.specs import EncoderSpec
from warmer.media.encoders.table import ALL_REVISIONS, ENCODERS
from warmer.media.errors import MediaError
from warmer.media.records import Sampling
from warmer.media.signals import SAMPLE_RATE, Sound
from warmer.schemas.collections import DistanceName, PresetName

NOISE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
HISS = np.random.default_rng(0).normal(0, 0.01, 2 * SAMPLE_RATE)
SIGNALS = {
    "image": Image.fromarray(NOISE),
    "audio": (beeps(440, 2, SAMPLE_RATE) + HISS).astype(np.float32),
}
# What each released revision gave for SIGNALS, by "name revision".
RELEASED = json.loads(Path(__file__).with_name("released_vectors.json").read_text())


def encoded(encoder):
    signal = SIGNALS[encoder.sense]
    return encoder.encode(Sound(signal[None], SAMPLE_RATE) if encoder.as_recorded else signal)


@pytest.mark.parametrize("encoder", ALL_REVISIONS, ids=lambda each: f"{each.name} {each.revision}")
def test_every_encoder_gives_what_it_states(encoder):
    vector = encoded(encoder)
    assert (vector.shape, vector.dtype) == ((encoder.dim,), np.float32)
    assert np.isfinite(vector).all()
    assert encoder.distance in get_args(DistanceName)
    # Fails if two lines of the table have the same name and revision.
    assert table.find_encoder(EncoderSpec(encoder.name, revision=str(encoder.revision))) is encoder


@pytest.mark.parametrize("key", RELEASED)
def test_a_released_revision_stays_and_gives_the_same_vector(key):
    name, revision = key.split()
    encoder = table.find_encoder(EncoderSpec(name, revision=revision))
    np.testing.assert_allclose(encoded(encoder), RELEASED[key], atol=2e-4)


def test_an_old_revision_encodes_beside_a_new_one(tmp_path, monkeypatch):
    old = ENCODERS["rgb_histogram"]
    new = replace(old, revision=old.revision + 1, dim=1, encode=lambda _: np.ones(1, np.float32))
    monkeypatch.setattr(table, "ALL_REVISIONS", [*ALL_REVISIONS, new])
    monkeypatch.setattr("warmer.media.decoding._configure_process", lambda: None)
    monkeypatch.setattr("warmer.media.decoders.pictures._open", Image.open)
    specs = {
        name: EncoderSpec(old.name, revision=str(each.revision))
        for name, each in {"old": old, "new": new}.items()
    }
    SIGNALS["image"].save(tmp_path / "a.png")
    (part,) = decode(tmp_path / "a.png", Needs(specs), Sampling()).encoded.parts
    np.testing.assert_equal(part.vectors, {"old": old.encode(SIGNALS["image"]), "new": [1]})
    assert [table.describe_built_in(spec).dim for spec in specs.values()] == [old.dim, 1]


def test_the_api_names_every_preset():
    assert set(get_args(PresetName)) == set(PRESETS)


def test_a_preset_of_several_features_takes_no_model():
    with pytest.raises(
        MediaError, match=r"classic preset takes no model\. Choose one of: photos, sounds"
    ):
        preset_encoders("classic", "some/model")


def test_rgb_histogram_against_numpy():
    counts, _ = np.histogramdd(NOISE.reshape(-1, 3), bins=4, range=[(0, 256)] * 3)
    shares = ENCODERS["rgb_histogram"].encode(Image.fromarray(NOISE))
    np.testing.assert_allclose(shares, counts.ravel() / counts.sum())


def test_hsv_histogram_against_colorsys():
    hsv = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in NOISE.reshape(-1, 3) / 255])
    hsv[:, 0] = (hsv[:, 0] + 1 / 16) % 1
    counts, _ = np.histogramdd(hsv, bins=(8, 4, 2), range=[(0, 1)] * 3)
    shares = ENCODERS["hsv_histogram"].encode(Image.fromarray(NOISE))
    assert np.abs(shares - counts.ravel() / counts.sum()).sum() < 0.04  # 8-bit rounding at edges


def test_colour_moments_against_known_luv_values():
    pixels = np.zeros((64, 64, 3), np.uint8)
    pixels[:16, :, 0] = pixels[16:, :, 2] = 255
    red, blue = (53.24, 175.01, 37.76), (32.30, -9.40, -130.34)
    luv = np.array([red, blue, blue, blue]) / 100
    expected = np.concatenate([luv.mean(0), luv.std(0), np.cbrt(stats.moment(luv, 3))])
    np.testing.assert_allclose(
        ENCODERS["colour_moments"].encode(Image.fromarray(pixels)), expected, atol=2e-3
    )


@pytest.mark.parametrize(("scale", "period"), [(0, 24), (1, 12), (2, 6), (3, 3)])
@pytest.mark.parametrize("orientation", range(6))
def test_a_grating_excites_its_own_gabor_filter(scale, period, orientation):
    down, across = np.mgrid[:128, :128]
    angle = orientation * np.pi / 6
    wave = np.sin(2 * np.pi * (across * np.cos(angle) + down * np.sin(angle)) / period)
    picture = Image.fromarray((128 + 100 * wave).astype(np.uint8)).convert("RGB")
    assert ENCODERS["gabor_texture"].encode(picture).argmax() == 6 * scale + orientation
