import io
import json
import wave

import numpy as np
import pytest
from PIL import Image

from tests.support.api import ids

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200)}


def picture(colour, seed=0):
    pixels = np.random.default_rng(seed).normal(COLOURS[colour], 20, (48, 64, 3))
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


def recording(*pitches, seconds_each=10):
    time = np.arange(8000 * seconds_each) / 8000
    samples = np.concatenate([np.sin(2 * np.pi * pitch * time) for pitch in pitches])
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((8000 * samples).astype("<i2").tobytes())
    return file.getvalue()


PICTURES = {f"{colour}/{i}.png": picture(colour, i) for colour in COLOURS for i in range(3)}


def send(api, collection, files, headers=None, **fields):
    parts = [("files", pair) for pair in files.items()]
    data = {name: json.dumps(value) for name, value in fields.items()}
    return api.call("POST", f"{collection}/media", files=parts, data=data, headers=headers)


@pytest.fixture
def photos(api):
    api.post("/collections", name="photos", preset="classic")
    assert api.result(send(api, "/collections/photos", PICTURES))["ingested"] == 9
    return "/collections/photos"


def test_a_bad_file_fails_alone(api, photos):
    files = {"empty.jpg": b"", "猫 1.PNG": picture("red", 7), "cut.png": picture("red")[:200]}
    details = {"猫 1.PNG": {"metadata": {"pet": True}}}
    result = api.result(send(api, photos, files, metadata={"trip": 1}, details=details))
    assert (result["ingested"], ids(result["failed"])) == (1, ["empty.jpg", "cut.png"])
    assert "empty" in result["failed"][0]["reason"]
    metadata = api.get(f"{photos}/items/猫 1.PNG")["metadata"]
    assert metadata.items() >= {"trip": 1, "pet": True, "width": 64, "folder": ""}.items()


def test_a_precision_needs_a_model(api):
    for fault in ({"preset": "classic"}, {"features": {"v": {"dim": 2}}}):
        body = {"name": "c", "precision": "int8", **fault}
        assert "precision" in api.refused(422, "POST", "/collections", body)


def test_a_large_job_takes_its_files_from_all_over(api):
    api.post("/collections", name="c", preset="classic")
    files = {f"{at // 9}/{at}.png": b"" for at in range(36)}
    in_turn = ids(api.result(send(api, "/collections/c", files))["failed"])
    assert sorted(in_turn) == sorted(files)
    assert sorted(name[0] for name in in_turn[:8]) == list("00112233")


def test_a_files_details_give_its_time_and_place(api, photos):
    def metadata(**details):
        api.result(send(api, photos, {"a": picture("red")}, details={"a": details}))
        return api.get(f"{photos}/items/a")["metadata"]

    sidecar = {"captured": "2024-01-15T18:30:05+11:00", "gps": {"lat": -33, "lon": 151.2}}
    found = metadata(sidecar=sidecar)
    assert (found["captured"], found["gps"]) == ("2024-01-15T18:30:05", sidecar["gps"])
    bare = {key: found[key] for key in found if key != "gps"}
    assert api.call("PATCH", photos, {"location": False})["location"] is False
    assert api.get(f"{photos}/items/a")["metadata"] == metadata(sidecar=sidecar) == bare
    api.colleague("write").refused(403, "PATCH", photos, {"location": True})
    api.call("PATCH", photos, {"location": True})
    assert metadata(sidecar=sidecar) == found
    for wrong in ({"captured": "Monday"}, {"gps": {"lat": 91, "lon": 0}}):
        form = {"details": json.dumps({"a": {"sidecar": wrong}})}
        reason = api.refused(
            422, "POST", f"{photos}/media", files={"files": ("a", b"x")}, data=form
        )
        assert next(iter(wrong)) in reason


def test_signed_urls_serve_thumbnails_originals_and_ranges(api, photos):
    stored, original = api.get(f"{photos}/items/red/0.png"), PICTURES["red/0.png"]
    anyone, url = api.deployment.http(), stored["media_url"]
    assert Image.open(io.BytesIO(anyone.get(stored["thumbnail_url"]).content)).format == "JPEG"
    whole = anyone.get(url)
    assert (whole.content, whole.headers["content-type"]) == (original, "image/png")
    for wanted, part in {"2-5": original[2:6], "100-": original[100:], "-7": original[-7:]}.items():
        reply = anyone.get(url, headers={"Range": f"bytes={wanted}"})
        assert (reply.status_code, reply.content) == (206, part)
    assert anyone.get(url, headers={"Range": "bytes=999999-"}).status_code == 416
    assert anyone.get(url[:-4] + "AAAA").status_code == 404
    export = api.result(api.post(f"{api.session(photos, positive=['red/1.png'])}/exports"))
    for link in (url, stored["thumbnail_url"], export["url"]):
        head, get = anyone.head(link), anyone.get(link)
        assert (head.status_code, head.content) == (200, b"")
        for name in ("content-length", "content-type", "content-disposition", "accept-ranges"):
            assert head.headers.get(name) == get.headers.get(name)
    api.call("DELETE", f"{photos}/items/red/0.png")
    assert (anyone.get(url).status_code, anyone.head(url).status_code) == (404, 404)


def test_an_uploaded_query_is_not_added(api, photos):
    query, body = {"file": picture("blue", 9)}, {"body": '{"limit": 3}'}
    page = api.call("POST", f"{photos}/search/upload", files=query, data=body)
    assert {hit["metadata"]["folder"] for hit in page["results"]} == {"blue"}
    session = api.call("POST", f"{photos}/sessions/upload", files=query)
    assert ids(api.get(f"/sessions/{session['id']}/ranking", limit=3)) == ids(page)
    assert api.get(photos)["items"] == 9
    assert "empty" in api.refused(422, "POST", f"{photos}/search/upload", files={"file": b""})
    assert "reads text" in api.refused(422, "POST", f"{photos}/search", {"query": {"text": "sky"}})


def test_a_concept_scores_files(api, photos):
    session = api.session(photos, positive=["red/0.png", "red/1.png"], negative=["blue/0.png"])
    api.post(f"{photos}/concepts", name="red", session=session.split("/")[-1])
    files = [
        ("files", pair)
        for pair in {"r": picture("red", 9), "b": picture("blue", 9), "x": b"?"}.items()
    ]
    red, blue, bad = api.call("POST", f"{photos}/concepts/red/score/upload", files=files)["scores"]
    assert red["score"] > blue["score"]
    assert (blue["match"], bad["score"], bool(bad["error"])) == (False, None, True)


def test_only_changed_files_are_ingested_again(api, photos):
    revision = api.get(photos)["revision"]
    assert api.result(send(api, photos, PICTURES))["unchanged"] == 9
    assert api.get(photos)["revision"] == revision
    result = api.result(send(api, photos, PICTURES | {"red/0.png": picture("blue", 5)}))
    assert (result["ingested"], result["unchanged"]) == (1, 8)
    assert "red/0.png" in ids(api.post(f"{photos}/search", positive=["blue/0.png"], limit=3))
    retried = {
        send(api, photos, {"new": picture("red")}, {"Idempotency-Key": "k"})["id"] for _ in range(2)
    }
    assert len(retried) == 1


def test_a_recording_becomes_parts_that_go_with_their_file(api):
    sounds = "/collections/sounds"
    api.post("/collections", name="sounds", preset="sounds")
    api.result(
        send(api, sounds, {"long.wav": recording(200, 900, 2500), "b.wav": recording(500, 600)})
    )
    query = {
        "files": {"file": recording(900, seconds_each=4)},
        "data": {"body": '{"group_by": "parent"}'},
    }
    best, other = api.call("POST", f"{sounds}/search/upload", **query)["results"]
    assert (best["parent"], other["parent"]) == ("long.wav", "b.wav")
    assert 9 <= best["time"] < 20
    assert best["id"] == f"long.wav#t={best['time']:g}"

    api.call("PATCH", f"{sounds}/items", {"items": [{"id": "long.wav", "metadata": {"tag": 1}}]})
    parts = api.pages(f"{sounds}/items", "items", parent="long.wav")
    assert [part["metadata"]["tag"] for part in parts] == [1] * len(parts)
    api.result(send(api, sounds, {"long.wav": recording(300, seconds_each=2)}))
    assert api.pages(f"{sounds}/items", "items", parent="long.wav") == []
    api.call("DELETE", f"{sounds}/items/b.wav")
    assert ids(api.pages(f"{sounds}/items", "items")) == ["long.wav"]
    assert ids(api.pages(f"{sounds}/sources", "sources")) == ["long.wav"]


def test_files_are_indexed_in_place_only_under_a_media_root(api, photos, media_root, tmp_path):
    folder = media_root / api.tenant
    folder.mkdir()
    for path in (folder / "in.png", tmp_path / "out.png"):
        path.write_bytes(picture("red", 8))
    (folder / "link.png").symlink_to(tmp_path / "out.png")
    for path in (
        tmp_path / "out.png",
        folder / "link.png",
        folder / ".." / ".." / "out.png",
        "in.png",
    ):
        api.refused(
            403, "POST", f"{photos}/media/local", {"files": [{"id": "x", "path": str(path)}]}
        )

    files = [{"id": name, "path": str(folder / name)} for name in ("in.png", "absent.png")]
    result = api.result(api.post(f"{photos}/media/local", files=files))
    assert (result["ingested"], ids(result["failed"])) == (1, ["absent.png"])
    url = api.get(f"{photos}/items/in.png")["media_url"]
    assert api.http.get(url).content == picture("red", 8)
    (folder / "link.png").replace(folder / "in.png")
    assert api.http.get(url).status_code == 404


def test_a_feature_is_filled_from_stored_media(api, photos):
    session = api.session(photos, positive=["green/0.png"])
    api.post(f"{photos}/features", name="colour", encoder="rgb_histogram")
    api.result(send(api, photos, {"late.png": picture("red", 8)}))
    assert api.result(api.post(f"{photos}/features/colour/fill"))["ingested"] == 9
    vectors = api.get(f"{photos}/items/green/1.png")["vectors"]
    assert vectors["colour"] == vectors["rgb"]
    old = list(api.get(photos)["features"])
    api.result(api.post(f"{photos}/features/switch", activate=["colour"], drop=old))
    assert set(ids(api.get(f"{session}/ranking", limit=2))) == {"green/1.png", "green/2.png"}
    assert "keeps the senses" in api.refused(
        422, "POST", f"{photos}/features", {"name": "s", "encoder": "sound_texture"}
    )


def test_ingesting_a_file_again_spares_the_users_own_children_of_it(api, photos):
    vectors = api.get(f"{photos}/items/red/0.png")["vectors"]
    crop = {"id": "crop", "parent": "red/0.png", "metadata": {"box": [1, 2]}, "vectors": vectors}
    api.post(f"{photos}/items", items=[crop])
    for content in (PICTURES["red/0.png"], picture("blue", 5)):
        api.result(send(api, photos, {"red/0.png": content}, metadata={"trip": 2}))
        assert api.get(f"{photos}/items/red/0.png")["metadata"]["trip"] == 2
        assert api.get(f"{photos}/items/crop")["metadata"] == {"box": [1, 2]}


def test_a_file_with_too_much_metadata_fails_alone(api, photos):
    heavy = {"metadata": {"a": "x" * 65_528}}
    files = {"red/0.png": PICTURES["red/0.png"], "new": picture("red"), "fine": picture("red")}
    result = api.result(send(api, photos, files, details={"red/0.png": heavy, "new": heavy}))
    assert (ids(result["failed"]), result["ingested"]) == (["red/0.png", "new"], 1)


def test_mistakes_in_a_form_are_refused(api, photos):
    retry, path = {"Idempotency-Key": "k"}, f"{photos}/media"
    send(api, photos, {"a": b"same size"}, retry)
    other = {"files": ("a", b"Same Size")}
    assert "different request" in api.refused(422, "POST", path, files=other, headers=retry)
    assert "'metdata'" in api.refused(422, "POST", path, files=other, data={"metdata": "{}"})


def test_a_collection_of_vectors_takes_no_files(api, small):
    assert "takes vectors" in api.refused(422, "POST", f"{small}/media", files={"files": b"x"})
