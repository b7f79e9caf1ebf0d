"""Features that store half the bytes."""

import json

import numpy as np

from tests.api.test_media import recording, send
from tests.media.onnx_models import write_tone_detector
from tests.support.api import clusters, ids, item


def test_float16_gives_what_float32_gives_for_the_rounded_vectors(api):
    vectors = 3000 * clusters(2500, kinds=25, dim=256)  # whose squares overflow float16
    rounded = vectors.astype(np.float16)
    half = api.indexed(api.collection(vectors, name="half", dtype="float16"))
    full = api.collection(rounded, name="full")
    assert api.get(half)["features"]["v"]["dtype"] == "float16"
    assert api.get(f"{half}/items/7")["vectors"]["v"] == rounded[7].tolist()
    for collection in (half, full):
        api.post(f"{collection}/items", items=[item("late", rounded[25])])

    wanted = {"late", *map(str, range(25, 2500, 25))}
    for collection in (half, full):
        session = api.session(collection, positive=["0"], negative=["1", "2"])
        assert set(ids(api.get(f"{session}/ranking", limit=100))) == wanted
        batch = api.result(api.post(f"{session}/batches", size=5))["items"]
        assert all(0 <= hit["probability"] <= 1 for hit in batch) and len(batch) == 5
        job = api.post(f"{session}/exports", content="matches", format="jsonl", include=["vectors"])
        rows = [json.loads(row) for row in api.http.get(api.result(job)["url"]).text.splitlines()]
        assert set(ids(rows)) <= {"0", *wanted} and len(rows) > 50
        assert rows[0]["vectors"]["v"] == rounded[0].tolist()


def test_numbers_that_float16_would_spoil_are_refused(api):
    collection = api.collection(dim=2, dtype="float16", distance="euclidean")
    for vector, cause in (([1, 7e4], "beyond ±65504"), ([1e-6, 0], "float16 would lose")):
        body = {"items": [item("fine", [1, 1e-9]), item("odd", vector)]}
        detail = api.refused(422, "POST", f"{collection}/items", body)
        assert "'odd'" in detail and cause in detail
    assert api.post(f"{collection}/items", items=[item(0, [0, 0]), item(1, [65504, 0])])
    assert api.get(collection)["items"] == 2
    body = {"name": "d", "features": {"v": {"dim": 2}}, "dtype": "float16"}
    assert "inside a feature" in api.refused(422, "POST", "/collections", body)


def test_a_file_fails_alone_if_its_encoder_gives_such_numbers(api, media_root):
    model = write_tone_detector(media_root / api.tenant / "a.onnx", [300, 700], 4000, 3)
    description = {"sense": "audio", "sample_rate": 4000, "distance": "euclidean"}
    model.with_suffix(".json").write_text(json.dumps(description))
    api.post("/collections", name="c", preset="sounds", model=str(model), dtype="float16")
    files = {"loud.wav": recording(300, seconds_each=9), "other.wav": recording(1234.5)}
    result = api.result(send(api, "/collections/c", files))
    assert result["ingested"] == 1 and ids(result["failed"]) == ["loud.wav"]
    assert "float16 cannot hold" in result["failed"][0]["reason"]
