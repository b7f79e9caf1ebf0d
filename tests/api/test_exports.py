"""Exports beyond the plain tables, read back with their formats' own libraries."""

import io
import json

import numpy as np
import pytest
from PIL import Image, ImageChops
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.api.test_media import picture, recording, send
from tests.media.samples import UPRIGHT, quarters, write_video
from tests.support.api import assert_advice_expects_as_the_cutoff, ids, item
from warmer.engine.exports import splitting
from warmer.readers.vector_files import open_vectors
from warmer.schemas import limits
from warmer.schemas.problems import Invalid

NEAR, FAR = [1, 0.1], [0.1, 1]
SIZE = {"width": 200, "height": 100}


@pytest.fixture
def export(api, tmp_path):
    def export(session, **body):
        result = api.result(api.post(f"{session}/exports", **body))
        reply = api.http.get(result["url"])
        path = tmp_path / reply.headers["content-disposition"].split('"')[1]
        path.write_bytes(reply.content)
        return path, result

    return export


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def holding(api, items):
    collection = api.collection(dim=2)
    api.post(f"{collection}/items", items=items)
    return collection


@pytest.fixture
def calls(api):
    """Parts of 3 s with no ends. Those of a at 3, 6 and 12 s match, and b's first."""
    wanted = {("a", 3), ("a", 6), ("a", 12), ("b", 0)}
    items = [
        item(
            f"{name}{time}",
            np.add(NEAR if (name, time) in wanted else FAR, time / 1000),
            parent=f"day/{name}.wav",
            time=time,
            media_url=f"https://example.org/{name}.wav",
        )
        for name in "ab"
        for time in range(0, 15, 3)
    ]
    return api.session(holding(api, items), name="=owl\tcall", positive=["a6"], negative=["a0"])


@pytest.fixture
def boxes(api):
    regions = {
        "left": [0.1, 0.2, 0.3, 0.5],
        "near": [0.15, 0.2, 0.3, 0.5],
        "right": [0.6, 0, 0.4, 1],
    }
    items = [
        item(name, np.add(NEAR, at / 1000), parent="a.jpg", region=region, metadata=SIZE)
        for at, (name, region) in enumerate(regions.items())
    ]
    items += [item("b.jpg", NEAR, metadata=SIZE), item("c.jpg", FAR, metadata=SIZE)]
    items += [item("sizeless.jpg", NEAR), item("d.jpg", [0.2, 1], metadata=SIZE)]
    positive = ["left", "near", "right", "b.jpg", "sizeless.jpg"]
    return api.session(holding(api, items), positive=positive, negative=["c.jpg"])


def test_adjacent_parts_become_events(export, calls):
    def events(**options):
        rows = rows_of(export(calls, format="jsonl", merge=True, **options)[0])
        assert (rows[0]["id"], rows[0]["confirmed"]) == ("a6", True)
        return sorted((row["time"], row["end"], row["parts"]) for row in rows)

    assert events() == [(0, 3, ["b0"]), (3, 9, ["a3", "a6"]), (12, 15, ["a12"])]
    assert events(merge_gap=3) == [(0, 3, ["b0"]), (3, 15, ["a3", "a6", "a12"])]


def test_a_click_does_not_lengthen_the_event_of_an_answer(api, export, calls):
    api.post(f"{calls}/labels", positive=["a3", "a9"], weights={"a9": 0.1})
    rows = rows_of(export(calls, content="labels", format="jsonl", merge=True)[0])
    found = [(row["parts"], row["weight"]) for row in rows if row["label"] == "positive"]
    assert found == [(["a3", "a6"], 1), (["a9"], 0.1)]


def test_crowsetta_reads_the_raven_table(export, calls):
    import crowsetta

    path, result = export(calls, format="raven", merge=True, files_folder="D:\\birds")
    table = crowsetta.formats.bbox.Raven.from_file(path)
    found = [(box.onset, box.offset, box.label) for box in table.to_bbox()]
    assert found == [(3, 9, "'=owl call"), (12, 15, "'=owl call"), (15, 18, "'=owl call")]
    assert list(table.df["File Offset (s)"]) == [3, 12, 0]
    assert list(table.df["Begin Path"]) == [f"D:\\birds\\day\\{name}.wav" for name in "aab"]
    assert ["no `duration`" in each for each in result["warnings"]] == [True]
    assert "--originals" in export(calls, format="raven")[1]["warnings"][0]


def test_pycocotools_reads_the_boxes_and_scores_them(export, boxes):
    path, result = export(boxes, content="labels", format="coco", merge=True, class_name="cat")
    assert (result["rows"], result["left_out"]) == (4, 1) and "width" in result["note"]
    truth = COCO(path)
    found = {
        image["file_name"]: [each["bbox"] for each in truth.imgToAnns[number]]
        for number, image in truth.imgs.items()
    }
    assert found == {
        "a.jpg": [[20, 20, 60, 50], [120, 0, 80, 100]],
        "b.jpg": [[0, 0, 200, 100]],
        "c.jpg": [],
    }
    assert truth.getCatIds(["cat"]) == [1]
    detections = truth.loadRes([each | {"score": 1} for each in truth.anns.values()])
    scoring = COCOeval(truth, detections, "bbox")
    for step in (scoring.evaluate, scoring.accumulate, scoring.summarize):
        step()
    assert scoring.stats[0] == pytest.approx(1)


def test_label_studio_gets_labels_as_annotations_and_the_rest_as_predictions(export, calls):
    first, second = json.loads(
        export(calls, format="label_studio", class_name="owl")[0].read_text()
    )
    assert first["data"]["audio"] == "https://example.org/a.wav" and "annotations" not in second
    (judged,), (predicted,) = first["annotations"], first["predictions"]
    value = {"start": 6, "end": 9, "labels": ["owl"]}
    assert judged["result"] == [
        {"from_name": "label", "to_name": "audio", "type": "labels", "value": value}
    ]
    assert sorted(each["value"]["start"] for each in predicted["result"]) == [3, 12]


def test_label_studio_gets_every_field_in_a_file_of_photos_and_videos(api, export):
    items = [item("a.jpg", NEAR), item("b", NEAR, parent="b.mp4", time=1, end=2)]
    session = api.session(holding(api, items), positive=["a.jpg", "b"])
    path, _ = export(session, content="labels", format="label_studio", files_url="/f/")
    tasks = json.loads(path.read_text())
    links = [[task["data"][field] for field in ("image", "video", "audio")] for task in tasks]
    assert links == [["/f/a.jpg", "", ""], ["", "/f/b.mp4", "/f/b.mp4"]]
    results = [task["annotations"][0]["result"][0] for task in tasks]
    tags = [(each["from_name"], each["to_name"]) for each in results]
    assert tags == [("choice", "image"), ("stretch", "audio")]


def test_an_animation_is_one_picture_for_label_studio_and_none_for_coco(api, export):
    def gif(*colours):
        first, *rest = (Image.new("RGB", (40, 30), colour) for colour in colours)
        first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=2000)
        return file.getvalue()

    api.post("/collections", name="c", preset="classic")
    moving = dict.fromkeys(("a.gif", "b.gif", "c.gif"), gif("red", "blue", "yellow"))
    api.result(send(api, "/collections/c", moving | {"still.gif": gif("red")}))
    a, b = (ids(api.get("/collections/c/items", parent=x)["items"]) for x in ("a.gif", "b.gif"))
    labels = {"positive": [*a[:2], "still.gif"], "negative": [a[2], b[0], "c.gif"]}
    session = api.session("/collections/c", **labels)

    path, result = export(session, content="labels", format="label_studio", files_url="/f/")
    said = {
        task["data"]["image"]: [each["value"] for each in task["annotations"][0]["result"]]
        for task in json.loads(path.read_text())
    }
    yes, no = [{"choices": ["match"]}], [{"choices": ["not match"]}]
    assert said == {"/f/a.gif": yes, "/f/still.gif": yes, "/f/c.gif": no}
    assert result["left_out"] == 2 and "animation" in result["note"]
    path, result = export(session, content="labels", format="coco")
    assert [each["file_name"] for each in COCO(path).imgs.values()] == ["still.gif"]
    assert result["left_out"] == 5


def test_a_split_keeps_copies_bursts_and_files_together(api, export):
    random = np.random.default_rng(0)
    items = []
    for scene in range(60):
        vector, *others = random.normal(size=(3, 64))
        for at, other in enumerate(others):
            taken = {"captured": f"2024-05-01T10:{scene:02}:0{at}", "camera": "X"}
            same = [{}, {"metadata": taken}, {"parent": f"{scene}.wav", "time": at}][scene % 3]
            items.append(item(f"{scene}-{at}", other if same else vector + 0.2 * other, **same))
    collection = api.collection(dim=64)
    api.post(f"{collection}/items", items=items)
    session = api.session(collection, positive=ids(items[:20]), negative=ids(items[20:]))
    shares = {"train": 80, "validation": 10, "test": 10}
    path, result = export(session, content="labels", format="jsonl", split=shares)
    rows = rows_of(path)
    assert result["splits"] == {"train": 96, "validation": 12, "test": 12}
    assert len({(row["id"].split("-")[0], row["split"]) for row in rows}) == 60
    assert sorted(row["split"] for row in rows[:20]).count("train") == 16
    assert "vectors" not in rows[0]
    assert rows_of(export(session, content="labels", format="jsonl", split=shares)[0]) == rows

    _, result = export(
        api.session(collection, positive=ids(items[:2])), content="labels", split=shares
    )
    assert "validation or test" in result["warnings"][0]
    assert "two or three" in api.refused(422, "POST", f"{session}/exports", {"split": {"test": 1}})


def test_label_studio_gets_boxes_in_percent(export, boxes):
    path, _ = export(boxes, content="labels", format="label_studio", files_url="/files/?d=")
    tasks = {task["data"]["image"]: task["annotations"][0] for task in json.loads(path.read_text())}
    box = {"x": 10, "y": 20, "width": 30, "height": 50, "rotation": 0, "rectanglelabels": ["match"]}
    assert tasks["/files/?d=a.jpg"]["result"][0]["value"] == box
    assert tasks["/files/?d=c.jpg"]["result"][0]["value"] == {"choices": ["not match"]}


@pytest.mark.parametrize("name", ["csv", "jsonl", "parquet"])
def test_a_table_with_vectors_and_regions_can_be_ingested_again(export, boxes, name):
    path, _ = export(boxes, content="labels", format=name, include=["vectors", "regions"])
    (chunk,) = open_vectors(path).chunks(10)
    assert chunk.ids[::5] == ["left", "c.jpg"]
    assert np.array_equal(chunk.vectors["v"][::5], np.float32([NEAR, FAR]))
    assert chunk.fields[0] == {"parent": "a.jpg", "region": [0.1, 0.2, 0.3, 0.5]}


def test_each_label_comes_with_its_author_and_time(api, export, calls):
    api.call("PATCH", calls, {"shared": True})
    api.visitor("ann").post(f"{calls}/labels", positive=["b0"])
    rows = rows_of(export(calls, format="jsonl", include=["authors"])[0])
    found = {row["id"]: (row["author"], row["labelled_at"]) for row in rows}
    shown = api.get(f"{calls}/labels")["positive"]
    assert found["b0"] == ("ann", shown[0]["labelled_at"]) and found["a3"] == (None, None)
    assert found["a6"][0] == shown[1]["author"] != "ann"


def test_links_lead_to_the_stored_files(api, deployment, export):
    api.post("/collections", name="photos", preset="classic")
    api.result(send(api, "/collections/photos", {"a.png": picture("red")}))
    session = api.session("/collections/photos", positive=["a.png"])
    body = {"format": "jsonl", "include": ["links"], "link_days": 30}
    path, result = export(session, base_url="https://example.org/", **body)
    link = rows_of(path)[0]["media_url"]
    assert deployment.http().get(link.removeprefix("https://example.org")).content == picture("red")
    elsewhere = {"Origin": "https://studio.example"}
    asking = elsewhere | {"Access-Control-Request-Method": "GET"}
    for method, headers in (("GET", elsewhere), ("OPTIONS", asking)):
        address = link.removeprefix("https://example.org")
        reply = deployment.http().request(method, address, headers=headers)
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "*")
    left = np.datetime64(result["links_expire_at"][:19]) - np.datetime64("now")
    assert round(left / np.timedelta64(1, "D")) == 30
    visitor = api.colleague("search")
    own = visitor.session("/collections/photos", positive=["a.png"])
    assert "scope write" in visitor.refused(403, "POST", f"{own}/exports", body)


def test_overlapping_windows_give_one_event(api, export):
    api.post("/collections", name="sounds", preset="sounds")
    api.result(send(api, "/collections/sounds", {"a.wav": recording(300, seconds_each=12)}))
    parts = [each["id"] for each in api.get("/collections/sounds/items")["items"]]
    session = api.session("/collections/sounds", positive=parts)
    path, _ = export(session, content="labels", format="jsonl", merge=True)
    assert [(row["time"], row["end"]) for row in rows_of(path)] == [(0, 12)]


def test_the_frames_of_a_shot_give_an_event_from_cut_to_cut(api, export, tmp_path):
    scenes = [quarters(UPRIGHT), quarters(UPRIGHT[::-1]), quarters(UPRIGHT)]
    frames = [
        ImageChops.offset(scene, step, 0)
        for scene, length in zip(scenes, (20, 60, 20), strict=True)
        for step in (at // 3 for at in range(length))
    ]
    api.post("/collections", name="videos", preset="classic")
    video = write_video(tmp_path / "a.mp4", frames).read_bytes()
    api.result(send(api, "/collections/videos", {"a.mp4": video}))
    items = api.get("/collections/videos/items")["items"]
    parts = [each["id"] for each in items if 2 <= each["time"] < 8]
    session = api.session("/collections/videos", positive=parts)
    (event,) = rows_of(export(session, content="labels", format="jsonl", merge=True)[0])
    assert len(parts) > 1 and (event["time"], event["end"]) == pytest.approx((2, 8), abs=0.25)


def test_a_format_that_fits_nothing_says_why(api, calls):
    job = api.ended(api.post(f"{calls}/exports", format="coco"))
    assert job["status"] == "failed" and "COCO holds pictures" in job["error"]
    body = {"format": "raven", "include": ["vectors"]}
    assert "only in csv" in api.refused(422, "POST", f"{calls}/exports", body)


def test_labels_of_deleted_items_are_counted_but_not_hidden_ones(api, small, export):
    session = api.session(small, shared=True, positive=["0", "5", "95"], negative=["1", "96"])
    bound = api.colleague("search", {"n": {"$lt": 90}})
    bound.post(f"{session}/labels", positive=["10"])
    assert export(session, content="labels")[1]["note"] is None
    api.post(f"{small}/items/delete", ids=["10", "96"])
    _, result = export(session, content="labels")
    assert (result["rows"], result["left_out"]) == (4, 2)
    assert result["note"] == "labels of deleted items (2)"
    result = bound.result(bound.post(f"{session}/exports", content="labels"))
    assert (result["rows"], result["left_out"]) == (3, 1)


def test_a_csv_holds_every_field_or_is_refused(api, export):
    metadata = [{f"{side}{i}": i for i in range(500)} for side in "ab"] + [{"last": 1}]
    collection = api.collection([NEAR, FAR, NEAR], metadata.__getitem__)
    session = api.session(collection, positive=["0", "1"])
    assert export(session, content="labels")[0].read_text().count("metadata.") == 1000
    api.post(f"{session}/labels", positive=["2"])
    error = api.ended(api.post(f"{session}/exports", content="labels"))["error"]
    assert "1,001 metadata fields" in error and "jsonl" in error
    rows = rows_of(export(session, content="labels", format="jsonl")[0])
    assert [row["metadata"] for row in rows] == metadata


def test_skipped_items_that_would_match_are_counted(api, export, calls):
    def counts():
        _, result = export(calls)
        return result["rows"], result["left_out"], result["note"]

    api.post(f"{calls}/labels", skip=["a3", "b0", "b6"])
    assert counts() == (2, 2, "skipped items that reach the cut-off (2)")
    api.call("PATCH", calls, {"group_by": "parent"})
    assert counts()[:2] == (1, 1)
    api.post(f"{calls}/labels", clear=["b0"], skip=["day/b.wav"])
    assert counts()[:2] == (1, 1)
    api.call("PATCH", calls, {"filter": {"$parent": "day/a.wav"}})
    assert counts() == (1, 0, None)


@pytest.fixture
def debated(api, small):
    """Items 0, 5, 10 and so on match. 20 and 25 are tied, and 30, 35 and 6 only have clicks."""
    session = api.session(small, shared=True, positive=["0", "5", "10"], negative=["1", "2", "3"])
    ann, bob = api.colleague("search"), api.colleague("search")
    ann.post(f"{session}/labels", positive=["20", "10"], negative=["25"])
    bob.post(f"{session}/labels", positive=["25"], negative=["20", "10"])
    clicks = dict.fromkeys(["5", "30", "6", "35"], 0.1)
    bob.post(f"{session}/labels", positive=["5", "30", "6"], negative=["35"], weights=clicks)
    return session


def test_a_tie_or_a_click_is_a_match_only_by_its_score(api, export, debated):
    everything = rows_of(export(debated, format="jsonl", cutoff=-1e9)[0])
    assert {row["id"] for row in everything if row["confirmed"]} == {"0", "5", "10"}
    rest = [row for row in everything if not row["confirmed"]]
    assert len(rest) == 94 and max(row["probability"] for row in rest) < 1
    assert (np.diff([row["probability"] for row in rest]) <= 0).all()
    assert_advice_expects_as_the_cutoff(api, debated)

    above_6 = next(row["score"] for row in rest if row["id"] == "6") + 1e-4
    for asked in ({}, {"recall": 0.9}, {"cutoff": above_6}):
        counted = api.get(f"{debated}/cutoff", **asked)
        found = [row["id"] for row in rows_of(export(debated, format="jsonl", **asked)[0])]
        assert (counted["confirmed"], counted["predicted"]) == (3, len(found) - 3)
        assert found[3:] == [row["id"] for row in rest if row["score"] >= counted["cutoff"]]
        assert counted["expected"]["recall"] >= asked.get("recall", 0)
    assert "30" in found and "6" not in found

    api.post(f"{debated}/labels", positive=["20"], settle=True)
    assert api.get(f"{debated}/cutoff")["confirmed"] == 4


def test_labels_show_weights_and_disputes_if_there_are_any(api, small, export, debated):
    rows = rows_of(export(debated, content="labels", format="jsonl")[0])
    assert {row["id"] for row in rows if row["disputed"]} == {"10", "20", "25"}
    weights = {row["id"]: row["weight"] for row in rows if row["weight"] != 1}
    assert weights == dict.fromkeys(["30", "6", "35"], 0.1)  # 5 has a full label beside its click
    path, _ = export(debated, content="labels", format="label_studio", files_url="/files/")
    tasks = {task["data"]["file"]: task["annotations"][0] for task in json.loads(path.read_text())}
    assert tasks["30"]["result"][0]["meta"] == {"weight": 0.1, "disputed": False}
    (plain,) = rows_of(
        export(api.session(small, positive=["0"]), content="labels", format="jsonl")[0]
    )
    assert list(plain) == ["id", "label", "parent", "time", "metadata"]


def test_a_split_of_too_many_rows_is_refused():
    with pytest.raises(Invalid, match="at most 100,000 rows"):
        splitting.assign([{}] * (limits.SPLIT_ROWS + 1), [], {"train": 1})
