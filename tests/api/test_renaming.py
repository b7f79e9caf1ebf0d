import json

import pytest

from tests.api.test_media import recording, send
from tests.support.api import clusters, ids, item, names


def rename(api, collection, pairs, status=None, **options):
    body = {"items": [{"id": old, "to": new} for old, new in pairs.items()]}
    if status:
        return api.refused(status, "POST", f"{collection}/items/rename", body)
    return api.call("POST", f"{collection}/items/rename", body, **options)


def test_a_session_goes_on_under_the_new_ids(api):
    c = api.collection(clusters(300), lambda i: {"n": i})
    session = api.session(c, positive=["0", "5"], negative=["1"], candidates=names(range(200)))
    api.post(f"{session}/labels", positive=["10"], weights={"10": 2})
    before = api.get(f"{session}/ranking", limit=20)
    audit = api.post(f"{session}/audits", size=10)
    asked = ids(audit["items"])
    api.post(f"/audits/{audit['id']}/labels", positive=asked[:1])
    # The first two swap their ids.
    pairs = {old: f"new/{old}" for old in names(range(2, 200))} | {"0": "1", "1": "0"}
    for _ in range(2):
        assert rename(api, c, pairs, headers={"Idempotency-Key": "k"})["count"] == 200

    info = api.get(session)
    assert (info["positive"], info["negative"]) == (["1", "new/5", "new/10"], ["0"])
    assert (info["weights"], info["ignored"]) == ({"new/10": 2}, [])
    after = api.get(f"{session}/ranking", limit=20)["results"]
    assert ids(after) == [pairs[each] for each in ids(before)]
    assert [each["score"] for each in after] == pytest.approx(
        [r["score"] for r in before["results"]]
    )
    assert ids(api.get(f"/audits/{audit['id']}")["items"]) == [pairs[each] for each in asked[1:]]
    assert api.get(f"{c}/items/1")["metadata"] == {"n": 0}
    api.refused(404, "GET", f"{c}/items/5")
    assert api.get(c)["items"] == 300

    rename(api, c, {"new/5": "again"})
    api.post(f"{session}/undo")
    assert api.get(session)["positive"] == ["1", "again"]
    assert api.post(f"{c}/items/labelled", ids=["again", "new/10", "5", "0"])["ids"] == [
        "again",
        "0",
    ]


def test_a_concept_reopens_with_the_new_ids(api):
    c = api.collection(clusters(20))
    session = api.post(f"{c}/sessions", positive=["0"], negative=["1"])
    api.post(f"{c}/concepts", name="k", session=session["id"])
    earlier = api.session(c, concept="k")
    rename(api, c, {"0": "x"})
    assert api.get(api.session(c, concept="k"))["positive"] == ["x"]
    api.post(f"{c}/items/delete", ids=["x"])
    assert api.get(earlier)["ignored"] == []  # the concept's copy of the vectors stands in


def test_a_refused_rename_changes_nothing(api):
    c = api.collection(clusters(4))
    revision = api.get(c)["revision"]
    assert "already an item '2'" in rename(api, c, {"0": "x", "1": "2"}, 409)
    assert "no item 'absent'" in rename(api, c, {"0": "x", "absent": "y"}, 404)
    assert "'x' appears 2 times" in rename(api, c, {"0": "x", "1": "x"}, 422)
    assert api.get(c)["revision"] == revision


def test_the_label_of_a_deleted_item_does_not_pass_to_another(api):
    c = api.collection(clusters(4))
    session = api.session(c, positive=["0"], negative=["1"])
    api.post(f"{c}/items/delete", ids=["1"])
    rename(api, c, {"2": "1"})
    assert api.get(session)["negative"] == api.get(session)["ignored"] == ["1 (deleted)"]


def test_an_id_may_be_typed_in_another_unicode_form(api):
    c, stored, typed = api.collection(dim=2), "e\u0301", "\u00e9"
    api.post(f"{c}/items", items=[item(stored, [1, 0])])
    session = api.session(c, positive=[stored])
    assert api.post(f"{c}/items/labelled", ids=[typed])["ids"] == [typed]
    rename(api, c, {typed: typed})
    assert api.get(session)["positive"] == ids(api.get(f"{c}/items")["items"]) == [typed]


def test_children_follow_their_parent(api):
    c = api.collection(dim=2)
    api.post(f"{c}/items", items=[item("page", [1, 0], parent="book")])
    rename(api, c, {"book": "volume"})
    assert api.get(f"{c}/items/page")["parent"] == "volume"


def test_a_file_takes_its_parts_and_its_original_along(api):
    c, sound = "/collections/c", recording(440, 880)
    api.post("/collections", name="c", preset="sounds")
    api.result(send(api, c, {"x/a.wav": sound}))
    parts = ids(api.pages(f"{c}/items", "items"))
    api.session(c, positive=parts[:1])
    assert "rename 'x/a.wav' instead" in rename(api, c, {parts[0]: "b"}, 422)
    assert "1000 bytes" in rename(api, c, {"x/a.wav": "b" * 1001}, 422)
    earlier_link = api.get(f"{c}/items", id=parts[0])["media_url"]
    rename(api, c, {"x/a.wav": "y/b.wav"})
    assert api.deployment.http().get(earlier_link).content == sound
    found = api.pages(f"{c}/items", "items", parent="y/b.wav")
    assert ids(found) == [each.replace("x/a", "y/b") for each in parts]
    assert found[0]["metadata"]["folder"] == "y"
    assert api.deployment.http().get(found[0]["media_url"]).content == sound
    assert api.post(f"{c}/items/labelled", ids=["y/b.wav"])["ids"] == ["y/b.wav"]
    assert api.result(send(api, c, {"y/b.wav": sound}))["unchanged"] == 1
    assert ids(api.get(f"{c}/sources")["sources"]) == ["y/b.wav"]


def test_labels_and_audits_of_whole_files_follow(api):
    c = api.collection(dim=16)
    parts = [item(i, vector, parent=f"f{i // 2}") for i, vector in enumerate(clusters(40))]
    api.post(f"{c}/items", items=parts)
    session = api.session(c, positive=["f0"], negative=["f1"], group_by="parent")
    audit = api.post(f"{session}/audits", size=10)
    rename(api, c, {old: f"x{old}" for each in parts for old in (each["id"], each["parent"])})
    assert (api.get(session)["positive"], api.get(session)["ignored"]) == (["xf0"], [])
    after = api.get(f"/audits/{audit['id']}")["items"]
    assert after and ids(after) == [f"x{each}" for each in ids(audit["items"])]


def test_the_answers_of_a_project_follow(api):
    c = api.collection(clusters(10))
    classes = {"cat": {"positive": ["0"]}, "dog": {"positive": ["1"]}}
    project = api.post(f"{c}/projects", name="pets", classes=classes)
    api.post(f"/projects/{project['id']}/labels", answers={"5": "cat"})
    rename(api, c, {"5": "x"})
    assert api.get(f"/sessions/{project['sessions']['cat']}")["positive"] == ["0", "x"]
    api.post(f"/projects/{project['id']}/undo")
    assert api.get(f"/sessions/{project['sessions']['dog']}")["negative"] == ["0"]


def test_a_batch_and_an_export_that_were_asked_for_before_a_swap_follow_it(api):
    c = api.collection(clusters(30))
    session = api.session(c, positive=["0"], negative=["1"])
    batch = api.post(f"{session}/batches", size=3)
    asked = ids(api.result(batch)["items"])
    rename(api, c, {"0": "1", "1": "0"} | {each: f"x{each}" for each in asked})
    assert ids(api.get(f"/jobs/{batch['id']}")["result"]["items"]) == [f"x{i}" for i in asked]
    url = api.result(api.post(f"{session}/exports", content="labels", format="jsonl"))["url"]
    rows = map(json.loads, api.http.get(url).iter_lines())
    assert [(row["id"], row["label"]) for row in rows] == [("1", "positive"), ("0", "negative")]


def test_a_token_does_not_learn_the_new_id_of_an_item_that_has_left_its_sight(api):
    c = api.collection(dim=2)
    api.post(f"{c}/items", items=[item(f"public/{i}", [1, i]) for i in range(3)])
    session = api.session(c, shared=True)
    ann = api.visitor("ann", filter={"$id": {"$prefix": "public/"}})
    ann.post(f"{session}/labels", positive=["public/0"])
    rename(api, c, {"public/0": "secret/merger"})
    api.post(f"{session}/labels", negative=["secret/merger"])
    state = ann.get(session)
    assert "secret" not in json.dumps(state) and state["ignored"] == ["public/0"]
    ann.refused(422, "POST", f"{session}/labels", {"clear": ["secret/merger"]})
    ann.post(f"{session}/labels", clear=["public/0"])
    assert api.get(session)["authors"].keys() == {api.get("/whoami")["key_id"]}


def test_an_id_that_is_used_again_names_another_thing_but_an_upsert_does_not(api):
    c, vectors = api.collection(clusters(4)), clusters(4, seed=1)
    session = api.session(c, positive=["0", "1"])
    api.post(f"{c}/items/delete", ids=["1"])
    api.post(f"{c}/items", items=[item(i, vectors[i]) for i in (0, 1)])
    state = api.get(session)
    assert (state["positive"], state["ignored"]) == (["0", "1 (deleted)"], ["1 (deleted)"])
    assert sorted(ids(api.get(f"{session}/ranking"))) == ["1", "2", "3"]
    api.post(f"{session}/labels", clear=["1 (deleted)"], negative=["1"])
    assert [api.get(session)[each] for each in ("positive", "negative")] == [["0"], ["1"]]


def test_a_file_keeps_its_label_whether_its_own_item_or_its_parts_come_first(api):
    c = api.collection(dim=2)
    api.post(f"{c}/items", items=[item("a1", [1, 0], parent="a"), item("b", [0, 1])])
    session = api.session(c, positive=["a", "b"])
    rename(api, c, {"a": "x", "b": "y"})
    api.post(f"{c}/items", items=[item("x", [1, 1]), item("y1", [1, 2], parent="y")])
    api.post(f"{c}/items/delete", filter={"$id": "a1"})
    assert (api.get(session)["positive"], api.get(session)["ignored"]) == (["x", "y"], [])
    api.post(f"{session}/labels", negative=["y"])
    assert ids(api.get(f"{session}/ranking")) == []
