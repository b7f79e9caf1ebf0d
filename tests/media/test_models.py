"""Real models, downloaded from the Hugging Face hub."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from tests.media.samples import beeps, stream_with_calls, write_sound, write_video
from tests.media.tiny_models import clap_vectors
from warmer.media.child_process import ChildProcess
from warmer.media.encoders.presets import preset_encoders
from warmer.media.encoders.specs import NEURAL, EncoderSpec
from warmer.media.errors import MediaError
from warmer.media.pool import MediaPool

pytestmark = pytest.mark.models


@pytest.fixture
def pool(models_extra):
    with closing(MediaPool(1, 60, 1 << 30)) as pool:
        yield pool


def vectors(pool, paths, encoders):
    (name,) = encoders
    results = pool.encode_files(paths, encoders)
    return np.array([part.vectors[name] for result in results for part in result.parts])


def test_a_phrase_finds_its_photo_and_its_moment(pool, tmp_path):
    facts = pool.describe(preset_encoders("photos")["image"].for_new_feature(precision="int8"))
    assert (facts.dim, facts.distance, facts.reads_text) == (768, "cosine", True)
    assert re.fullmatch("[0-9a-f]{40}", facts.spec.revision)
    encoders = {"image": facts.spec}

    photos = [Image.fromarray(load_sample_image(name)) for name in ("china.jpg", "flower.jpg")]
    paths = [tmp_path / "0.jpg", tmp_path / "1.jpg"]
    for photo, path in zip(photos, paths, strict=True):
        photo.save(path)
    shots = [photo.resize((320, 214)) for photo in photos for _ in range(10)]
    video = write_video(tmp_path / "a.mp4", shots)
    both = vectors(pool, [*paths, video], encoders)  # the photos, then frames at 0.4 s and 1.4 s
    for at, phrase in enumerate(["A pagoda by a lake", "an orange flower"]):
        scores = both @ pool.encode_text(phrase, encoders)["image"]
        assert set(np.argsort(-scores)[:2]) == {at, at + 2}

    # Alone, and in another place of its batch.
    np.testing.assert_array_equal(vectors(pool, paths[1:], encoders)[0], both[1])
    odd = pool.encode_text("犬 \ud800\0 " * 5000, encoders)["image"]
    assert np.linalg.norm(odd) == pytest.approx(1, abs=1e-4)


def test_clap_hears_a_sentence_a_faint_call_and_a_bat(pool, tmp_path):
    facts = pool.describe(preset_encoders("audio")["audio"].for_new_feature(precision="float32"))
    assert re.fullmatch(r"[0-9a-f]{40}\+calls", facts.spec.revision)
    encoders, rng = {"audio": facts.spec}, np.random.default_rng(0)
    kinds = [(48_000, 0), (48_000, 4500), (250_000, 45_000), (250_000, 100_000)]
    sounds = [(stream_with_calls(rng, rate, hz), rate) for rate, hz in kinds * 2]
    sounds += [(beeps(880, 2, 48_000, 10.4), 48_000)] * 2  # which the model fuses from crops
    paths = [write_sound(tmp_path / f"{at}.wav", *each) for at, each in enumerate(sounds)]
    found = vectors(pool, paths, encoders)
    assert (found[:4] @ found[4:8].T).argmax(axis=1).tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(found[8], found[9])
    for phrase, is_beeping in (("an alarm is beeping", True), ("rushing water", False)):
        assert np.argmax(found[[0, 8]] @ pool.encode_text(phrase, encoders)["audio"]) == is_beeping
    assert "ultrasound" in next(pool.encode_files(paths[2:3], encoders)).gaps[0].reason

    # A feature that recorded the bare commit keeps the fused vectors that it has always had.
    commit = facts.spec.revision.removesuffix("+calls")
    samples = np.round(sounds[0][0] * 2**15).astype(np.float32) / 2**15
    with closing(ChildProcess()) as child:
        fused, plain = child.run(300, clap_vectors, facts.spec.model, samples)
    assert found[0, :512] @ plain / np.linalg.norm(found[0, :512]) > 0.999 > fused @ plain
    (earlier,) = vectors(pool, paths[:1], {"audio": EncoderSpec(NEURAL, facts.spec.model, commit)})
    assert earlier @ fused > 0.999


def test_a_sound_model_from_a_folder(pool, tmp_path):
    from huggingface_hub import hf_hub_download

    from warmer.media.encoders.neural.revisions import pin

    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        (folder / name).symlink_to(Path(hf_hub_download("openai/whisper-tiny", name)))
    encoders = preset_encoders("sounds", str(folder))
    kinds = [(220, 2), (220, 9), (1300, 2)]
    paths = [
        write_sound(tmp_path / f"{at} {rate}.wav", beeps(*kind, rate), rate)
        for rate in (16_000, 44_100)
        for at, kind in enumerate(kinds)
    ]
    originals, copies = np.split(vectors(pool, paths, encoders), 2)
    assert (copies @ originals.T).argmax(axis=1).tolist() == [0, 1, 2]

    revision = pool.describe(encoders["audio"]).spec.revision
    (folder / "added_tokens.json").write_text("{}")
    with pytest.raises(MediaError, match="changed"):
        pin(EncoderSpec(NEURAL, str(folder), revision))
