"""What people wrote on a file stays with that file, through new bytes and while it is missing."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance

from tests.api.test_media import send
from tests.media.samples import scene, song, write_sound
from tests.media.stills import exif
from tests.support.api import ids

C = "/collections/c"


def jpeg(picture, quality=90):
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return file.getvalue()


FIRST = {f"{n}.jpg": jpeg(scene(n)) for n in range(3)}


def edit(api, item_id, replace=False, **metadata):
    body = {"items": [{"id": item_id, "metadata": metadata}], "replace": replace}
    return api.call("PATCH", f"{C}/items", body)


def metadata(api):
    return {each["id"]: each["metadata"] for each in api.pages(f"{C}/items", "items")}


def missing(api):
    return ids(api.pages(f"{C}/sources", "sources", missing=True))


def labels(api, session):
    info = api.get(session)
    return [each for each in info["positive"] if each not in info["ignored"]], info["ignored"]


@pytest.fixture
def session(api):
    api.post("/collections", name="c", preset="classic")
    api.result(send(api, C, FIRST, metadata={"year": 2023}))
    edit(api, "0.jpg", private=True, width=None)
    return api.session(C, positive=["0.jpg"])


def test_edits_outlast_new_bytes_given_metadata_a_sidecar_and_a_rename(api, session):
    turned = ImageEnhance.Brightness(scene(0)).enhance(1.2).transpose(Image.Transpose.ROTATE_90)
    details = {"0.jpg": {"sidecar": {"captured": "2020-01-02T03:04:05"}}}
    given = {"private": False, "place": "Oslo"}
    result = api.result(send(api, C, {"0.jpg": jpeg(turned, 50)}, metadata=given, details=details))
    assert (result["ingested"], result["replaced"]) == (1, [])
    assert "'private'" in result["left_out"][0]["reason"]
    api.post(f"{C}/items/rename", items=[{"id": "0.jpg", "to": "new/0.jpg"}])
    now = metadata(api)["new/0.jpg"]
    assert now.pop("bytes") == len(jpeg(turned, 50))
    found = {"folder": "new", "kind": "image", "height": 160, "captured": "2020-01-02T03:04:05"}
    assert now == found | {"year": 2023, "place": "Oslo", "private": True}
    assert labels(api, session) == (["new/0.jpg"], [])


def test_a_date_that_a_sidecar_corrects_does_not_make_a_crop_another_thing(api, session):
    details = {"a": {"sidecar": {"captured": "1999-01-02T03:04:05"}}}
    for picture in (scene(5), scene(5).crop((20, 10, 150, 110))):
        picture.save(file := io.BytesIO(), "JPEG", exif=exif())
        result = api.result(send(api, C, {"a": file.getvalue()}, details=details))
        assert (result["ingested"], result["replaced"]) == (1, [])


def test_a_stranger_gets_nothing_and_the_first_returns_whole(api, session):
    before = api.get(f"{C}/items/0.jpg")
    crop = {"id": "crop", "parent": "0.jpg", "vectors": before["vectors"]}
    api.post(f"{C}/items", items=[crop])
    (replaced,) = api.result(send(api, C, {"0.jpg": jpeg(scene(9))}))["replaced"]
    assert (replaced["id"], [replaced["kept_as"]]) == ("0.jpg", missing(api))
    assert metadata(api)["0.jpg"].keys().isdisjoint(["private", "year"])
    assert api.get(f"{C}/items/crop")["parent"] == replaced["kept_as"]
    assert "0.jpg" not in api.get(session)["positive"]
    second = api.session(C, positive=["0.jpg"])

    result = api.result(send(api, C, FIRST))
    assert (result["returned"], result["unchanged"], len(result["replaced"])) == (1, 2, 1)
    after = api.get(f"{C}/items/0.jpg")
    assert (after["metadata"], after["vectors"]) == (before["metadata"], before["vectors"])
    assert api.get(f"{C}/items/crop")["parent"] == "0.jpg"
    api.result(send(api, C, {"card/0.jpg": jpeg(scene(9))}))
    assert (labels(api, session), labels(api, second)) == ((["0.jpg"], []), (["card/0.jpg"], []))
    assert missing(api) == []


def test_a_file_that_cannot_be_read_displaces_nothing(api, session):
    before = metadata(api)
    assert ids(api.result(send(api, C, {"0.jpg": FIRST["0.jpg"][:300]}))["failed"]) == ["0.jpg"]
    assert (metadata(api), missing(api)) == (before, [])


def test_a_missing_file_leaves_rankings_and_returns_after_a_switch_of_features(api, session):
    link = api.get(f"{C}/items/0.jpg")["media_url"]
    assert "'lost'" in api.refused(404, "POST", f"{C}/sources/missing", {"ids": ["0.jpg", "lost"]})
    assert api.post(f"{C}/sources/missing", ids=["0.jpg"])["count"] == 1
    assert (api.get(C)["items"], api.get(C)["missing_files"]) == (2, 1)
    assert ids(api.post(f"{C}/search", positive=["1.jpg"])) == ["2.jpg"]
    assert labels(api, session) == ([], ["0.jpg"])
    assert api.post(f"{C}/items/labelled", ids=list(FIRST))["ids"] == ["0.jpg"]
    assert api.http.get(link).status_code == 404
    api.result(send(api, C, {"copy.jpg": FIRST["0.jpg"]}))
    assert missing(api) == ["0.jpg"] and "private" not in metadata(api)["copy.jpg"]

    edit(api, "0.jpg", note="while away")
    api.post(f"{C}/items/rename", items=[{"id": "0.jpg", "to": "zero"}])
    old = list(api.get(C)["features"])
    api.post(f"{C}/features", name="colour", encoder="rgb_histogram")
    api.result(api.post(f"{C}/features/colour/fill"))
    api.result(api.post(f"{C}/features/switch", activate=["colour"], drop=old))
    assert api.result(send(api, C, {"zero": FIRST["0.jpg"]}))["returned"] == 1
    back = api.get(f"{C}/items/zero")
    assert back["vectors"]["colour"] == api.get(f"{C}/items/copy.jpg")["vectors"]["colour"]
    assert back["metadata"].items() >= {"private": True, "note": "while away"}.items()
    assert labels(api, session) == (["zero"], [])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("sources/missing/delete", {"ids": ["0.jpg", "2.jpg"]}),
        ("items/delete", {"ids": ["0.jpg"]}),
        ("items/delete", {"filter": {"private": True}}),
    ],
)
def test_only_a_delete_forgets_a_missing_file(api, session, path, body):
    api.post(f"{C}/sources/missing", ids=["0.jpg", "1.jpg"])
    assert api.call("POST", f"{C}/{path}", body)["count"] == 1
    assert (missing(api), list(metadata(api))) == (["1.jpg"], ["2.jpg"])
    assert api.result(send(api, C, FIRST))["returned"] == 1
    assert "private" not in metadata(api)["0.jpg"] and labels(api, session)[0] == []


def test_an_upsert_or_a_rename_sets_a_missing_file_aside(api, session):
    vectors = api.get(f"{C}/items/2.jpg")["vectors"]
    api.post(f"{C}/sources/missing", ids=["0.jpg", "1.jpg"])
    upserted = api.post(f"{C}/items", items=[{"id": "0.jpg", "vectors": vectors}])
    renamed = api.post(f"{C}/items/rename", items=[{"id": "2.jpg", "to": "1.jpg"}])
    for name, reply in zip(missing(api), (upserted, renamed), strict=True):
        assert name in reply["warnings"][0]
    assert labels(api, session)[0] == []
    api.result(send(api, C, {"back": FIRST["0.jpg"]}))
    assert labels(api, session) == (["back"], [])


def test_the_parts_of_a_recording_keep_their_labels_and_edits(api, tmp_path):
    def upload(name, samples, codec="pcm_s16le", **details):
        content = write_sound(tmp_path / name, samples, 8000, codec).read_bytes()
        return api.result(send(api, C, {"a": content}, details={"a": details}))

    api.post("/collections", name="c", preset="sounds")
    upload("a.wav", sound := song(0, 16))
    edit(api, "a", site="pond")
    edit(api, "a#t=5", bird="owl", site=None)
    edit(api, "a#t=10", replace=True, only=1)
    session = api.session(C, positive=["a#t=5"])
    upload("a.wav", sound, step=4)
    parts = set(metadata(api))
    assert upload("a.flac", sound / 2, "flac")["replaced"] == []
    api.post(f"{C}/sources/missing", ids=["a"])
    assert upload("a.flac", sound / 2, "flac")["returned"] == 1
    now = metadata(api)
    assert (set(now), now["a#t=10"], now["a#t=4"]["site"]) == (parts, {"only": 1}, "pond")
    assert (now["a#t=5"]["bird"], "site" in now["a#t=5"]) == ("owl", False)
    assert labels(api, session) == (["a#t=5"], [])
    assert upload("a.wav", np.append(sound, song(1, 9)), step=2.5)["replaced"] == []
    assert labels(api, session) == (["a#t=5"], []) and metadata(api)["a#t=5"]["bird"] == "owl"
    assert len(upload("a.wav", song(2, 25))["replaced"]) == 1
    assert labels(api, session)[0] == []
