"""Ids that look the same on a screen, and names with punctuation."""

from urllib.parse import quote

import pytest

from tests.support.api import clusters, ids, item

TYPED_AND_STORED = {
    "Zürich/café.jpg": "Zu\u0308rich/cafe\u0301.jpg",
    "Köln/crêpe.jpg": "Köln/cre\u0302pe.jpg",
    "Malmo\u0308.jpg": "Malmö.jpg",
    "서울.jpg": "\u1109\u1165\u110b\u116e\u11af.jpg",
    "Screenshot 2024-01-31 at 9.41.00 AM.png": "Screenshot 2024-01-31 at 9.41.00\u202fAM.png",
    "\u202acopied\u00a0name.jpg": "copied name.jpg",
}
TYPED, STORED = list(TYPED_AND_STORED), list(TYPED_AND_STORED.values())


@pytest.fixture
def collection(api):
    path, vectors = api.collection(dim=16), clusters(8)
    items = [item(name, vectors[at], metadata={"n": at}) for at, name in enumerate(STORED)]
    items += [item(f"part {at}", vectors[at], parent="e\u0301te\u0301.mp4") for at in (6, 7)]
    api.post(f"{path}/items", items=items)
    return path


def test_a_typed_id_finds_the_stored_one(api, collection):
    assert [api.get(f"{collection}/items", id=each)["id"] for each in TYPED] == STORED
    assert ids(api.get(f"{collection}/items", parent="été.mp4")["items"]) == ["part 6", "part 7"]
    assert ids(api.post(f"{collection}/search", query={"item": TYPED[0]}))[0] == STORED[0]
    found = api.post(f"{collection}/items/lookup", ids=[*TYPED, "été.mp4", "part 6", "ete.mp4"])
    others = {"été.mp4": "e\u0301te\u0301.mp4", "part 6": "part 6"}
    assert found == {
        "ids": TYPED_AND_STORED | others,
        "files": [others["été.mp4"]],
        "unknown": ["ete.mp4"],
    }


def test_labels_are_stored_under_the_stored_ids(api, collection):
    session = api.session(collection, positive=TYPED[:2], weights={TYPED[0]: 2})
    api.post(f"{session}/labels", negative=[*TYPED[2:4], "été.mp4"], clear=TYPED[1:2])
    api.call("PATCH", session, {"candidates": TYPED[4:]})
    state = api.get(session)
    assert (state["positive"], state["weights"]) == (STORED[:1], {STORED[0]: 2})
    assert state["negative"] == [*STORED[2:4], "e\u0301te\u0301.mp4"]
    assert sorted(ids(api.get(f"{session}/ranking"))) == STORED[4:]


def test_a_project_takes_typed_ids(api, collection):
    project = api.post(f"{collection}/projects", name="p", classes={"a": {"positive": TYPED[:1]}})
    api.post(f"/projects/{project['id']}/labels", answers={TYPED[1]: "a"})
    assert api.get(f"/sessions/{project['sessions']['a']}")["positive"] == STORED[:2]


def test_changes_and_deletes_reach_the_stored_item(api, collection):
    api.call("PATCH", f"{collection}/items", {"items": [{"id": TYPED[0], "metadata": {"n": 9}}]})
    assert api.get(f"{collection}/items", id=STORED[0])["metadata"] == {"n": 9}
    assert api.post(f"{collection}/items/delete", ids=[TYPED[1], "été.mp4"])["count"] == 3


def test_two_spellings_that_are_both_stored_stay_two_items(api, collection):
    api.post(f"{collection}/items", items=[item(TYPED[0], clusters(1)[0])])
    both = [TYPED[0], STORED[0]]
    assert [api.get(f"{collection}/items", id=each)["id"] for each in both] == both
    assert api.get(api.session(collection, positive=both))["positive"] == both


def test_no_spelling_reveals_a_hidden_item(api, collection):
    limited = api.colleague("search", {"n": 1})
    assert limited.post(f"{collection}/items/lookup", ids=TYPED[:2])["unknown"] == TYPED[:1]
    assert repr(TYPED[0]) in limited.refused(404, "GET", f"{collection}/items?id={TYPED[0]}")
    body = {"positive": TYPED[:1]}
    assert repr(TYPED[0]) in limited.refused(422, "POST", f"{collection}/search", body)


@pytest.mark.parametrize("name", ["Mum's photos", '"Q&A" (50% off?) #1; <b>: ¡sí! 🎉'])
def test_a_name_may_hold_punctuation(api, name):
    api.post("/collections", name=name, features={"v": {"dim": 16}})
    path = f"/collections/{quote(name, safe='')}"
    api.post(f"{path}/items", items=[item(at, each) for at, each in enumerate(clusters(10))])
    session = api.visitor("ann", collections=[name]).session(path, positive=["0"])
    api.post(f"{path}/concepts", name=name, session=session.rpartition("/")[2])
    assert (
        api.get(path)["name"] == api.get(f"{path}/concepts/{quote(name, safe='')}")["name"] == name
    )
    assert api.get(api.session(path, concept=name))["positive"] == ["0"]


def test_a_name_that_could_not_be_used_is_refused(api):
    for name in ["", "a/b", "a\\b", "..", "-a", " a", "a\nb", "a\u202eb"]:
        body = {"name": name, "features": {"v": {"dim": 2}}}
        assert "a name may not" in api.refused(422, "POST", "/collections", body)


def test_a_delete_takes_no_look_alike(api, collection):
    assert api.post(f"{collection}/items/delete", ids=TYPED[4:])["count"] == 0
    api.refused(404, "DELETE", f"{collection}/items", params={"id": TYPED[4]})
    assert api.post(f"{collection}/items/delete", ids=TYPED[:4] + STORED[4:])["count"] == 6
