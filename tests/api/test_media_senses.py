"""Photos, recordings and videos in one collection, with two small models."""

import pytest

from tests.api.test_media import picture, recording, send
from tests.media.onnx_models import write_identity, write_tone_detector
from tests.media.samples import beeps, scene, write_video

C = "/collections/c"


@pytest.fixture
def models(api, media_root):
    folder = media_root / api.tenant
    image = write_identity(
        folder / "image.onnx", [1, 3, 4, 4], {"sense": "image", "output": "flat"}
    )
    audio = write_tone_detector(folder / "audio.onnx", [300, 700], 4000, 4)
    return {"image": {"model": str(image)}, "audio": {"model": str(audio)}}


def test_each_item_has_the_senses_of_its_file_also_in_a_feature_added_later(api, models, tmp_path):
    api.post("/collections", name="c", features=models)
    video = write_video(tmp_path / "v.mkv", [scene(0)] * 4, rate=1, sound=beeps(700, 4, 48_000, 4))
    files = {
        "p.png": picture("red"),
        "r.wav": recording(300, seconds_each=4),
        "v.mkv": video.read_bytes(),
    }
    details = {"v.mkv": {"subtitles": [{"start": 0, "end": 4, "text": "Beep"}]}}
    result = api.result(send(api, C, files, details=details))
    assert (result["ingested"], result["left_out"]) == (3, [])

    api.post(f"{C}/features", name="again", **models["audio"])
    assert api.result(api.post(f"{C}/features/again/fill"))["ingested"] == 3
    refusal = api.refused(422, "POST", f"{C}/features/switch", {"drop": ["audio"]})
    assert "keeps the senses" in refusal
    api.result(api.post(f"{C}/features/switch", activate=["again"]))

    found = {}
    for listed in api.get(f"{C}/items")["items"]:
        vectors = api.get(f"{C}/items", id=listed["id"])["vectors"]
        assert vectors["again"] == vectors["audio"]
        heard = [round(each) for each in vectors["audio"]]
        found[listed["id"]] = any(vectors["image"]), heard, listed["metadata"].get("speech")
    assert found == {
        "p.png": (True, [0, 0], None),
        "r.wav": (False, [1, 0], None),
        "v.mkv#t=1": (True, [0, 1], "Beep"),
    }


def test_senses_that_cannot_go_together_are_refused(api, models):
    mixed = models | {"image": {"encoder": "rgb_histogram"}}
    assert "cosine" in api.refused(422, "POST", "/collections", {"name": "c", "features": mixed})
    api.post("/collections", name="c", features={"image": models["image"]})
    later = {"name": "audio", **models["audio"]}
    assert "media preset" in api.refused(422, "POST", f"{C}/features", later)
