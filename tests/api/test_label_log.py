"""The export of all of a collection's labels."""

import csv
import io
import json
from datetime import datetime

import pyarrow.parquet as pq

from tests.support.api import item


def exported(api, collection, **body):
    result = api.result(api.post(f"{collection}/exports", **body))
    return api.http.get(result["url"]).content, result


def log_of(api, collection, *columns):
    content, result = exported(api, collection, format="jsonl")
    rows = [json.loads(line) for line in content.splitlines()]
    assert result["rows"] == len(rows)
    return [tuple(row[name] for name in columns) for row in rows], result["note"]


def test_each_label_has_its_author_its_time_and_the_rank_that_was_given(api, small):
    ann = api.visitor("ann")
    session = ann.session(small, positive=["0"], name="boots")
    ann.post(f"{session}/labels", positive=["5"], weights={"5": 0.1}, ranks={"5": 3})
    ann.post(f"{session}/labels", negative=["1", "2"], skip=["3"], ranks={"2": 40})
    ann.post(f"{session}/labels", negative=["7"], ranks={"7": 1})
    ann.post(f"{session}/undo")
    ann.post(f"{session}/labels", positive=["1", "5"], clear=["3"], ranks={"1": 2})
    api.post(f"{small}/items/delete", ids=["2"])

    rows, note = log_of(api, small, "round", "id", "label", "weight", "rank", "stands", "gone")
    assert rows == [
        (1, "0", "positive", 1, None, True, False),
        (2, "5", "positive", 0.1, 3, False, False),
        (3, "1", "negative", 1, None, False, False),
        (3, "2", "negative", 1, 40, True, True),
        (3, "3", "skip", 1, None, False, False),
        (6, "1", "positive", 1, 2, True, False),
        (6, "5", "positive", 1, None, True, False),
        (6, "3", "clear", None, None, False, False),
    ]
    assert note == "labels that were undone (1)"
    rows, _ = log_of(api, small, "session", "name", "author", "labelled_at", "metadata")
    assert {row[:3] for row in rows} == {(session.split("/")[-1], "boots", "ann")}
    times = [datetime.fromisoformat(row[3]) for row in rows]
    assert times == sorted(times) and rows[1][4] == {"kind": 0, "n": 5} and rows[3][4] == {}


def test_a_rank_needs_a_label_and_counts_from_one(api, small):
    labels = f"{api.session(small)}/labels"
    refusal = api.refused(422, "POST", labels, {"positive": ["1"], "ranks": {"2": 1}})
    assert "'2' has a rank, but no label" in refusal
    api.refused(422, "POST", labels, {"positive": ["1"], "ranks": {"1": 0}})
    assert log_of(api, small, "id") == ([], None)


def test_a_team_has_a_row_for_each_opinion_and_none_for_an_erased_user(api, small):
    session = api.session(small, shared=True)
    for user, kind in ("ann", "positive"), ("bob", "negative"), ("cy", "positive"):
        api.visitor(user).post(f"{session}/labels", **{kind: ["1", "2"]})
    api.visitor("cy").session(small, positive=["9"])
    api.post(f"{session}/labels", negative=["2"], settle=True)
    api.call("DELETE", "/users?id=cy")

    rows, note = log_of(api, small, "author", "id", "label", "stands")
    assert note is None and rows == [
        ("ann", "1", "positive", True),
        ("ann", "2", "positive", False),
        ("bob", "1", "negative", True),
        ("bob", "2", "negative", False),
        (api.get("/whoami")["key_id"], "2", "negative", True),
    ]


def test_a_project_has_its_answers_once_each_with_their_classes(api, small):
    classes = {"a": {"positive": ["0"]}, "b": {}, "c": {}}
    made = api.post(f"{small}/projects", name="kinds", classes=classes, shared=True)
    project, ann = f"/projects/{made['id']}", api.visitor("ann")
    ann.post(f"{project}/labels", answers={"1": "a", "2": None, "3": "c"}, skip=["4"])
    ann.post(f"{project}/labels", answers={"8": "b"})
    ann.post(f"{project}/undo")
    ann.post(f"/sessions/{made['sessions']['b']}/labels", positive=["1"], ranks={"1": 6})
    api.call("DELETE", f"/sessions/{made['sessions']['c']}")

    rows, note = log_of(api, small, "id", "class", "label", "rank", "stands")
    assert rows == [
        ("0", "a", "positive", None, True),
        ("1", "a", "positive", None, False),
        ("2", None, "negative", None, True),
        ("4", None, "skip", None, True),
        ("1", "b", "positive", 6, True),
    ]
    assert note == "labels that were undone (1); labels of deleted classes (1)"
    assert set(log_of(api, small, "session", "project", "name")[0]) == {(None, made["id"], "kinds")}


def test_text_stays_text_and_a_file_goes_by_its_own_id(api):
    collection = api.collection(dim=2)
    parts = [item(f"f#{n}", [1, n], parent="f", metadata={"by": "@me"}) for n in range(2)]
    api.post(f"{collection}/items", items=[item("=1+1", [0, 1]), *parts])
    api.visitor("-ann").session(collection, positive=["=1+1", "f"], name="+sum")

    rows = list(csv.DictReader(io.StringIO(exported(api, collection)[0].decode("utf-8-sig"))))
    assert [[row[name] for name in ("id", "author", "name", "metadata.by")] for row in rows] == [
        ["'=1+1", "'-ann", "'+sum", ""],
        ["f", "'-ann", "'+sum", "'@me"],
    ]
    table = pq.read_table(io.BytesIO(exported(api, collection, format="parquet")[0]))
    assert table["id"].to_pylist() == ["=1+1", "f"] and table["rank"].to_pylist() == [None, None]
