"""Imports through the API. tests/engine/test_vector_imports.py has their faults."""

from io import BytesIO

import numpy as np
import pytest

from tests.support.api import clusters, ids, item, names
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.blobs import FolderBlobs

VECTORS = clusters(60)


@pytest.fixture
def blobs(deployment):
    if hasattr(deployment, "data"):
        return FolderBlobs(deployment.data / "blobs")
    variables = deployment.replicas["worker"][0].environment.items()
    given = {name.removeprefix("WARMER_").lower(): value for name, value in variables}
    del given["pgappname"]
    return stores.shared_blobs(Settings(**given))


def as_npy(array):
    np.save(file := BytesIO(), array)
    return file.getvalue()


def test_shards_under_a_media_root(api, media_root):
    (folder := media_root / api.tenant).mkdir()
    for at, part in enumerate(np.split(VECTORS, 12)):
        np.save(folder / f"v_{at}.npy", part)
    collection, once = api.collection(dim=16), {"Idempotency-Key": "k"}
    send = "POST", f"{collection}/imports", {"path": str(folder)}
    job = api.call(*send, headers=once)
    assert api.call(*send, headers=once)["id"] == job["id"]
    assert api.result(job) == {
        "rows": 60,
        "replaced": 0,
        "total_rows": 60,
        "shards": 12,
        "shards_done": 12,
        "columns": ["Ids: row numbers, from 0.", "Vectors: 'v' of length 16.", "Metadata: none."],
        "notes": [],
    }
    assert ids(api.pages(f"{collection}/items", "items")) == names(range(60))
    assert api.get(f"{collection}/items/59")["vectors"] == {"v": VECTORS[59].tolist()}


def test_files_in_the_blob_store(api, blobs):
    folder, collection = f"imports/{api.tenant}", api.collection(dim=16)
    for at, part in enumerate(np.split(VECTORS, 2)):
        blobs.put(f"{folder}/a b/v_{at}.npy", as_npy(part))
    blobs.put(f"{folder}/m.csv", b"id,tag\n3,x\n")
    assert api.post("/imports/inspect", path=f"{folder}/a b")["features"] == {"default": 16}
    for body, rows in (
        ({"path": f"{folder}/a b/"}, 60),
        ({"path": f"{folder}/a b", "metadata": f"{folder}/m.csv", "id_prefix": "m"}, 60),
        ({"path": f"{folder}/a b/v_1.npy", "id_prefix": "one"}, 30),
    ):
        assert api.result(api.post(f"{collection}/imports", **body))["rows"] == rows
    assert api.get(f"{collection}/items/m3")["metadata"] == {"tag": "x"}
    for name in ("33", "m33", "one3"):
        assert api.get(f"{collection}/items/{name}")["vectors"] == {"v": VECTORS[33].tolist()}

    blobs.put(f"{folder}/zero.npy", as_npy(np.zeros((1, 16))))
    job = api.ended(api.post(f"{collection}/imports", path=f"{folder}/zero.npy"))
    assert job["error"].startswith("item '0': the vector of feature 'v'")
    job = api.ended(api.post(f"{collection}/imports", path=f"{folder}/a b/v_1.npy"))
    assert job["error"].startswith("the id '0' belongs") and "`id_prefix`" in job["error"]
    blobs.put(f"{folder}/old.csv", "id,v0,v1\nné,1,2\n".encode("cp1252"))
    old = {"path": f"{folder}/old.csv"}
    assert "`encoding`" in api.refused(422, "POST", "/imports/inspect", old)
    assert api.post("/imports/inspect", **old, encoding="cp1252")["features"] == {"default": 2}
    assert "holds no vectors" in api.refused(
        422, "POST", "/imports/inspect", {"path": f"{folder}/m.csv"}
    )


def test_numbered_items_replace_only_themselves(api):
    items = f"{api.collection(VECTORS[:2])}/items"
    same, other = item(0, VECTORS[0], metadata={"n": 1}), item(1, VECTORS[5])
    for dry_run in (True, False):
        body = {"items": [same, other], "numbered": True, "dry_run": dry_run}
        assert "the id '1'" in api.refused(409, "POST", items, body)
    assert api.post(items, items=[same, other], dry_run=True)["count"] == 0
    assert [each["metadata"] for each in api.get(items)["items"]] == [{}, {}]
    assert api.post(items, items=[same, item(2, VECTORS[2])], numbered=True)["count"] == 2
    assert api.get(f"{items}/0")["metadata"] == {"n": 1}


def test_bad_requests_start_nothing(api, media_root):
    routes = f"{api.collection(dim=16)}/imports", "/imports/inspect"
    for status, body, cause in (
        (403, {"path": str(media_root.parent)}, "--media-root"),
        (403, {"path": str(media_root)}, "--media-root"),
        (403, {"path": str(media_root / "other")}, "--media-root"),
        (403, {"path": "imports"}, f"nor under imports/{api.tenant}/"),
        (403, {"path": "imports/other"}, f"nor under imports/{api.tenant}/"),
        (403, {"path": "exports/1"}, "nor under imports/"),
        (403, {"path": f"imports/{api.tenant}/../other"}, "nor under imports/"),
        (403, {"path": f"imports/{api.tenant}/" + "x" * 2000}, "is not under"),
        (422, {"path": f"imports/{api.tenant}"}, "has no file"),
        (422, {"path": str(media_root / api.tenant)}, "has no file"),
        (422, {"path": "/\0"}, "NUL"),
        (422, {"path": "/a", "delimiter": "ab"}, "one character"),
        (422, {"path": "/a", "metadata_key": "id"}, "goes with metadata"),
    ):
        for route in routes:
            assert cause in api.refused(status, "POST", route, body)
    api.refused(404, "POST", "/collections/other/imports", {"path": "/a"})
