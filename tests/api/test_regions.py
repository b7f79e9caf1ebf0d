"""Regions of pictures, searches that start from a box, and sentences for what is not wanted."""

import json
import shutil
from base64 import b64encode
from contextlib import closing

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image

from tests.api.test_media import send
from tests.media import tiny_models
from tests.media.conftest import models_extra  # noqa: F401
from tests.media.samples import write_video
from tests.support.api import Api, ids, item
from tests.support.photos import as_file, lake_and_flower
from warmer.media.child_process import ChildProcess

RED, BLUE = (220, 20, 20), (20, 20, 220)


def cell(column, row):
    return [column / 7, row / 7, 1 / 7, 1 / 7]


def scene(*things, grey=128):
    """Each thing is a colour, and the column and the row of the region that it fills."""
    picture = Image.new("RGB", (280, 140), (grey,) * 3)
    for colour, column, row in things:
        picture.paste(colour, (40 * column, 20 * row, 40 * column + 40, 20 * row + 20))
    return picture


@pytest.fixture(scope="module")
def tiny_model(models_extra, tmp_path_factory, worker_id):  # noqa: F811
    """Its weights are random, so a patch's token says little but the patch's colour.

    PyTorch is slow to start, so the processes of one run write it only once.
    """
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "tiny-dinov2"
    with FileLock(folder.with_suffix(".lock")), closing(ChildProcess()) as child:
        if not folder.exists():
            child.run(300, tiny_models.write_cropping_dinov2, folder)
    return folder


@pytest.mark.models
def test_a_box_finds_the_same_thing_in_other_pictures_and_frames(
    api, tiny_model, media_root, tmp_path
):
    own = str(shutil.copytree(tiny_model, media_root / api.tenant / tiny_model.name))
    api.http.timeout = 300  # PyTorch is slow to start
    model = {"model": own, "precision": "bfloat16"}  # float32 on a CPU that lacks it
    made = api.post("/collections", name="c", preset="photos", regions=True, **model)
    assert made["features"]["image"]["precision"] == "bfloat16"
    collection = "/collections/c"
    pictures = {
        "both": scene((RED, 1, 5), (BLUE, 4, 2)),
        "red": scene((RED, 6, 0)),  # where the model's own preprocessing would crop it off
        "blue": scene((BLUE, 0, 3)),
        **{f"grey {grey}": scene(grey=grey) for grey in range(110, 150, 5)},
    }
    files = {name: as_file(picture) for name, picture in pictures.items()}
    files["film"] = write_video(tmp_path / "a.mp4", [scene((RED, 2, 2))] * 5).read_bytes()
    assert api.result(send(api, collection, files))["ingested"] == len(files)
    assert made["regions"] and api.get(collection)["items"] == 50 * len(files)

    for query in ({"item": "both"}, {"file": b64encode(files["both"]).decode()}):
        query["region"] = cell(1, 5)
        hits = api.post(f"{collection}/search", query=query, reorder=False)["results"]
        assert len(hits) == len(files)
        found = {hit["parent"]: hit["region"] for hit in hits[:3]}
        places = {"both": cell(1, 5), "red": cell(6, 0), "film": cell(2, 2)}
        assert found == {name: pytest.approx(box, abs=1e-3) for name, box in places.items()}
    frame = next(hit for hit in hits if hit["parent"] == "film")
    assert frame["id"] == f"film#t={frame['time']:g}&r=16"
    assert api.http.get(frame["thumbnail_url"]).is_success
    body = {"query": {"item": "film", "region": cell(0, 0)}}
    assert "needs one frame" in api.refused(422, "POST", f"{collection}/search", body)

    session = api.session(collection, positive=["both#r=18"])
    hits = api.pages(f"{session}/ranking", limit=5)
    assert ids(hits)[0] == "blue#r=21" and len(hits) == len(files) - 1
    job = api.post(f"{session}/exports", content="matches", format="jsonl")
    first = json.loads(api.http.get(api.result(job)["url"]).text.splitlines()[0])
    assert (first["parent"], first["region"]) == ("both", pytest.approx(cell(4, 2), abs=1e-3))
    assert api.get(f"{session}/progress")["expected"]["matches"] < 4

    # From whole pictures alone, it is a search for scenes.
    session = api.session(collection, positive=["grey 110", "grey 115"], negative=["blue"])
    hits = api.pages(f"{session}/ranking", limit=5)
    assert len(hits) == len(files) - 3 and not any(hit["region"] for hit in hits)
    job = api.post(f"{session}/exports", content="matches", format="jsonl", cutoff=-10)
    rows = map(json.loads, api.http.get(api.result(job)["url"]).text.splitlines())
    assert set(ids(rows)) == {"grey 110", "grey 115", *ids(hits)}
    api.post(f"{collection}/concepts", name="k", session=session.split("/")[-1], cutoff=-10)
    matches = api.pages(f"{collection}/concepts/k/matches")
    assert set(ids(matches)) == {"grey 110", "grey 115", *ids(hits)}
    upload = [("files", ("red", files["red"]))]
    (scored,) = api.call("POST", f"{collection}/concepts/k/score/upload", files=upload)["scores"]
    assert scored["region"] is None

    # A later feature gets the same regions, and a file takes them with it.
    api.post(f"{collection}/features", name="again", **model)
    assert api.result(api.post(f"{collection}/features/again/fill"))["ingested"] == len(files)
    vectors = api.get(f"{collection}/items", id="red#r=6")["vectors"]
    assert vectors["again"] == vectors["image"]
    body = {"name": "rgb", "encoder": "rgb_histogram"}
    assert "SigLIP or DINOv2" in api.refused(422, "POST", f"{collection}/features", body)
    assert api.post(f"{collection}/items/delete", ids=["red"])["count"] == 50


def test_without_regions_a_box_is_cut_out_of_the_file(api, tmp_path):
    body = {"name": "c", "preset": "classic", "regions": True}
    assert "SigLIP or DINOv2" in api.refused(422, "POST", "/collections", body)
    api.post("/collections", name="c", preset="classic")
    colours = {"red": RED, "blue": BLUE, "grey": (128,) * 3}
    files = {name: as_file(Image.new("RGB", (40, 20), each)) for name, each in colours.items()}
    both = scene((RED, 1, 5), (BLUE, 4, 2))
    files |= {
        "both": as_file(both),
        "film": write_video(tmp_path / "a.mp4", [both] * 5).read_bytes(),
    }
    api.result(send(api, "/collections/c", files))
    (frame,) = ids(api.get("/collections/c/items", parent="film")["items"])
    for start in ({"item": "both"}, {"item": frame}, {"file": b64encode(files["both"]).decode()}):
        for box, best in (([0.16, 0.74, 0.1, 0.09], "red"), ([0.59, 0.31, 0.1, 0.09], "blue")):
            page = api.post("/collections/c/search", query=start | {"region": box}, reorder=False)
            assert ids(page)[0] == best


def test_your_own_regions_stand_for_a_box(api):
    collection = api.collection(dim=2)
    left, right = [0, 0, 0.5, 1], [0.5, 0, 0.5, 1]
    items = [item("a/l", [1, 0], parent="a", region=left), item("x", [1, 0.1])]
    items += [item("a/r", [0, 1], parent="a", region=right), item("y", [0.1, 1])]
    api.post(f"{collection}/items", items=[*items, item("z", [1, 1])])

    def best(**query):
        return ids(api.post(f"{collection}/search", query=query, candidates=["x", "y", "z"]))[0]

    assert [best(item="a", region=box) for box in (left, [0.6, 0.2, 0.1, 0.1])] == ["x", "y"]
    assert (best(item="a"), best(item="y")) == ("z", "y")
    for query, cause in [
        ({"item": "x", "region": left}, "no region that meets the box"),
        ({"item": "nobody"}, "there is no item"),
        ({"text": "a dog", "region": left}, "needs a file or an item"),
        ({"item": "x", "without": ["a dog"]}, "no encoder for text"),
    ]:
        assert cause in api.refused(422, "POST", f"{collection}/search", {"query": query})


@pytest.mark.models
def test_a_sentence_finds_a_small_thing_and_says_where(embedded, models_extra):  # noqa: F811
    api, collection = Api(embedded), "/collections/c"
    api.http.timeout = 900  # the model may have to be downloaded
    made = api.post("/collections", name="c", preset="photos", regions=True)
    assert made["features"]["image"]["precision"] in ("int8", "bfloat16")  # by the processor
    api.result(send(api, collection, lake_and_flower()))

    def search(**query):
        hits = api.post(f"{collection}/search", query=query, reorder=False)["results"]
        return {hit["parent"] or hit["id"]: hit["region"] for hit in hits}

    for text in ("an orange dahlia", "eine orangefarbene Blume"):
        found = search(text=text)
        assert set(list(found)[:2]) == {"flower", "mixed"}
        np.testing.assert_allclose(found["mixed"][:2], [0.81, 0.13], atol=0.16)
    for start in ({"text": "a flower or a pagoda"}, {"item": "grey", "region": cell(0, 0)}):
        for unwanted, lower, higher in (
            ("a pagoda", "lake", "flower"),
            ("a flower", "flower", "lake"),
        ):
            order = list(search(**start, without=[unwanted]))
            assert order.index(higher) < order.index(lower)
    session = api.session(collection, query={"text": "a plant", "without": ["a flower"]})
    assert api.get(session)["query"]["without"] == ["a flower"]
