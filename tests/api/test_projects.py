"""Projects. Item i of `small` is of kind i % 5, and the classes are some of those kinds."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import clusters, ids, names

CLASSES = {0: "zero", 1: "one", 2: "two"}
STARTS = {name: {"positive": [str(kind)]} for kind, name in CLASSES.items()}


def start(api, collection, classes=STARTS, **settings):
    made = api.post(f"{collection}/projects", name="kinds", classes=classes, **settings)
    return f"/projects/{made['id']}"


def labels(api, project):
    """Each class's positives and negatives."""
    sessions = {n: api.get(f"/sessions/{key}") for n, key in api.get(project)["sessions"].items()}
    return {name: (set(each["positive"]), set(each["negative"])) for name, each in sessions.items()}


def batch(api, project, **body):
    return api.result(api.post(f"{project}/batches", **body))["items"]


def truth(items):
    return {each: CLASSES.get(int(each) % 5) for each in items}


def exported(api, project, **body):
    result = api.result(api.post(f"{project}/exports", format="jsonl", **body))
    return [json.loads(line) for line in api.http.get(result["url"]).text.splitlines()]


@pytest.fixture
def project(api, small):
    return start(api, small)


def test_one_answer_is_a_label_for_every_class_and_one_undo_takes_it_back(api, project):
    before = labels(api, project)
    assert before["one"] == ({"1"}, {"0", "2"})
    assert (
        api.post(f"{project}/labels", answers={"5": "zero", "3": None}, skip=["6"])["changed"] == 3
    )
    after = labels(api, project)
    assert after["zero"] == ({"0", "5"}, {"1", "2", "3"})
    assert after["one"] == ({"1"}, {"0", "2", "3", "5"})
    assert not {"3", "5", "6"} & set(ids(batch(api, project, size=100)))
    assert api.post(f"{project}/labels", answers={"5": "one", "3": None})["changed"] == 1
    api.post(f"{project}/undo")
    assert labels(api, project) == after
    api.post(f"{project}/undo")
    assert labels(api, project) == before
    api.refused(409, "POST", f"{project}/undo")


def test_a_wrong_request_names_its_fault_and_changes_nothing(api, small, project):
    before = labels(api, project)
    for body, cause in (
        ({"answers": {"5": "zero", "6": "six"}}, "no class 'six'"),
        ({"answers": {"5": "zero", "x": None}}, "no item 'x'"),
        ({"answers": {"5": ["zero", "one"]}}, "exclude each other"),
        ({"answers": {"5": "zero"}, "skip": ["5"]}, "'5' is in skip"),
    ):
        assert cause in api.refused(422, "POST", f"{project}/labels", body)
    assert "'one' already" in api.refused(
        409, "POST", f"{project}/classes", {"classes": {"one": {}}}
    )
    twice = {"name": "p", "classes": {"a": {"positive": ["1"]}, "b": {"positive": ["1"]}}}
    assert "both 'a' and 'b'" in api.refused(422, "POST", f"{small}/projects", twice)
    assert labels(api, project) == before and len(api.get(f"{small}/projects")["projects"]) == 1


def test_a_few_batches_teach_every_class_and_the_table_has_every_item(api, project):
    for _ in range(2):
        api.post(f"{project}/labels", answers=truth(ids(batch(api, project))))
    for item in batch(api, project, size=30):
        likeliest, kind = item["classes"][0], CLASSES.get(int(item["id"]) % 5)
        assert likeliest["name"] == kind if kind else likeliest["probability"] < 0.5
    rows = exported(api, project)
    assert {row["id"]: row["class"] for row in rows} == truth(names(range(100)))
    assert [row["probability"] == 1 for row in rows if row["confirmed"]] == [True] * 23
    answered = exported(api, project, content="labels", include=["authors"])
    assert len(answered) == 23 and {row["author"] for row in answered} == {
        api.get("/whoami")["key_id"]
    }
    assert len(exported(api, project, min_probability=1)) == 23
    progress = api.get(f"{project}/progress")
    assert (progress["answered"], progress["confused"]) == (23, [])
    positives = {name: len(each[0]) for name, each in labels(api, project).items()}
    assert {name: each["positives"] for name, each in progress["classes"].items()} == positives
    assert min(positives.values()) > 1


def test_the_table_has_the_probabilities_that_each_class_shows(api, small):
    project = start(api, small, exclusive=False)
    api.post(f"{project}/labels", answers=truth(names(range(3, 30))))
    shown = {
        (hit["id"], name): hit["probability"]
        for name, session in api.get(project)["sessions"].items()
        for hit in api.get(f"/sessions/{session}/ranking", limit=100)["results"]
        if hit["probability"] >= 0.5 and int(hit["id"]) >= 30
    }
    rows = (row for row in exported(api, project) if row["class"] and int(row["id"]) >= 30)
    table = {(row["id"], row["class"]): row["probability"] for row in rows}
    assert table == pytest.approx(shown, abs=1e-5)
    assert len(shown) == 42


def test_classes_that_cannot_be_told_apart_are_reported(api, small):
    project = start(api, small, {"even": {}, "odd": {}, "one": {}})
    assert len(batch(api, project)) == 10
    halves = {str(i): "odd" if i % 2 else "even" for i in range(0, 100, 5)}
    api.post(f"{project}/labels", answers=halves | dict.fromkeys(["1", "6", "11"], "one"))
    confused = api.get(f"{project}/progress")["confused"]
    assert {(each["actual"], each["taken_for"], each["out_of"]) for each in confused} == {
        ("even", "odd", 10),
        ("odd", "even", 10),
    }


def test_a_later_class_learns_from_earlier_answers_and_asks_again_about_none(api, project):
    api.post(f"{project}/labels", answers=truth(names(range(3, 30))))
    api.post(f"{project}/classes", classes={"three": {"positive": ["33"]}})
    now = labels(api, project)
    assert now["three"] == ({"33"}, {each for each in names(range(30)) if int(each) % 5 < 3})
    assert "33" in now["zero"][1]
    assert [row["class"] for row in exported(api, project) if row["id"] == "8"] == ["three"]
    assert "8" in ids(batch(api, project, size=100))

    api.call("DELETE", f"/sessions/{api.get(project)['sessions']['three']}")
    assert list(api.get(project)["sessions"]) == list(STARTS)
    session = f"/sessions/{api.get(project)['sessions']['one']}"
    api.call("DELETE", project)
    api.refused(404, "GET", session)


def test_an_item_may_have_several_classes_if_the_project_says_so(api, small):
    vector = {"query": {"vectors": {"v": clusters(100)[1].tolist()}}}
    project = start(api, small, {"low": vector, "zero": {"positive": ["0"]}}, exclusive=False)
    assert labels(api, project)["low"] == (set(), set())
    kinds = {0: ["low", "zero"], 1: ["low"]}
    api.post(f"{project}/labels", answers={str(i): kinds.get(i % 5, []) for i in range(1, 25)})
    found = {(row["id"], row["class"]) for row in exported(api, project)}
    assert found == {(str(i), name) for i in range(100) for name in kinds.get(i % 5, [None])}


def test_a_retried_change_does_not_undo_a_later_one(api, project):
    retry = {"headers": {"Idempotency-Key": "k"}}
    api.call("PATCH", project, {"shared": True}, **retry)
    api.call("PATCH", project, {"shared": False})
    assert api.call("PATCH", project, {"shared": True}, **retry)["shared"] is False


def test_a_team_answers_a_shared_project_without_repeats(api, small):
    project, ann = start(api, small, filter={"n": {"$lt": 83}}), api.visitor("ann")
    ann.refused(404, "GET", project)
    api.call("PATCH", project, {"shared": True})
    api.colleague("search").refused(403, "DELETE", project)

    def work(number):
        person, judged = api.visitor(f"person {number}"), []
        while items := ids(batch(person, project, reserve_seconds=600)):
            person.post(f"{project}/labels", answers=truth(items))
            judged += items
        return judged

    with ThreadPoolExecutor(4) as pool:
        judged = [int(each) for items in pool.map(work, range(4)) for each in items]
    assert sorted(judged) == list(range(3, 83))
    assert labels(api, project)["two"][0] == set(names(range(2, 83, 5)))

    ann.post(f"{project}/labels", answers={"5": "one"})
    (disputed,) = api.get(f"{project}/disagreements")["results"]
    assert [each["classes"] for each in disputed["opinions"]] == [["zero"], ["one"]]
    api.call("DELETE", "/users", params={"id": "ann"})
    assert "5" in labels(api, project)["zero"][0]

    api.call("PATCH", project, {"second_opinions": 1})
    assert len(batch(api.visitor("ann"), project, size=100)) == 83


def test_a_tied_answer_is_not_confirmed_and_the_export_of_labels_counts_it(api, small):
    project = start(api, small, shared=True)
    api.post(f"{project}/labels", answers={"5": "zero", "6": "one", "95": "zero"})
    api.colleague("search").post(f"{project}/labels", answers={"5": "one"})
    api.post(f"{small}/items/delete", ids=["6"])
    confirmed = {row["id"] for row in exported(api, project) if row["confirmed"]}
    assert confirmed == {"0", "1", "2", "95"}
    for caller, counts in ((api, (4, 2)), (api.colleague("search", {"n": {"$lt": 90}}), (3, 1))):
        result = caller.result(caller.post(f"{project}/exports", content="labels"))
        assert (result["rows"], result["left_out"]) == counts
