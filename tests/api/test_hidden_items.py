"""A key with a filter learns nothing of hidden items, whenever they were hidden."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode

import pytest

from tests.support.api import clusters, ids, names


@pytest.fixture
def bound(api):
    return api.colleague("search", {"n": {"$lt": 30}})


def edit(api, collection, item_id, **metadata):
    api.call("PATCH", f"{collection}/items", {"items": [{"id": item_id, "metadata": metadata}]})


def test_what_was_drawn_earlier_loses_the_items_that_are_hidden(api, small, bound):
    session = bound.session(small, positive=["0"])
    batch, audit = (("POST", f"{session}/{kind}", {"size": 100}) for kind in ("batches", "audits"))
    job = bound.ended(bound.call(*batch, headers={"Idempotency-Key": "b"}))
    drawn = bound.call(*audit, headers={"Idempotency-Key": "a"})
    bound.post(f"{session}/labels", negative=["1", "2"])
    edit(api, small, "1", n=99, secret=True)
    api.call("DELETE", f"{small}/items/2")

    left = set(names(range(3, 30)))
    for found in (
        bound.get(f"/jobs/{job['id']}")["result"]["items"],
        bound.post(f"/jobs/{job['id']}/cancel")["result"]["items"],
        bound.call(*batch, headers={"Idempotency-Key": "b"})["result"]["items"],
        bound.get(f"/audits/{drawn['id']}")["items"],
        bound.call(*audit, headers={"Idempotency-Key": "a"})["items"],
    ):
        assert set(ids(found)) == left
    shown = bound.get(f"/jobs/{job['id']}")["result"]["items"]
    assert shown == [hit for hit in job["result"]["items"] if hit["id"] in left]
    assert bound.get(f"{session}/labels")["negative"] == []
    assert bound.get(f"{session}/progress")["negatives"] == 0
    url = bound.result(bound.post(f"{session}/exports", content="labels", format="jsonl"))["url"]
    assert [json.loads(line)["id"] for line in bound.http.get(url).iter_lines()] == ["0"]


@pytest.mark.parametrize("how", ["hidden", "deleted"])
def test_a_session_goes_on_without_its_example(api, small, bound, how):
    session = bound.session(small, positive=["0"])
    requests = {
        "e": ("POST", f"{session}/exports", {}),
        "a": ("POST", f"{session}/audits", {}),
        "c": ("POST", f"{small}/concepts", {"name": "k", "session": session.split("/")[-1]}),
    }

    def send_all():
        replies = [bound.call(*r, headers={"Idempotency-Key": k}) for k, r in requests.items()]
        return [reply.get("id") or reply["created_at"] for reply in replies]

    first = send_all()
    if how == "hidden":
        edit(api, small, "0", n=99)
    else:
        api.call("DELETE", f"{small}/items/0")
    assert send_all() == first
    assert "gone" in bound.refused(409, "GET", f"{session}/cutoff")
    for kind in ("positive", "negative", "skip", "clear", "clear", "positive"):
        assert bound.post(f"{session}/labels", **{kind: ["0"]})["results"]
    assert bound.get(session)["ignored"] == ["0"]
    bound.refused(422, "POST", f"{session}/labels", {"negative": ["50"]})


def test_a_later_page_does_not_learn_from_a_hidden_example(api, small, bound):
    session = bound.session(small, positive=["0", "1"])
    edit(api, small, "1", n=99)
    whole = bound.get(f"{session}/ranking", limit=100)["results"]
    first = bound.get(f"{session}/ranking", limit=5)
    edit(api, small, "1", n=98)
    rest = bound.pages(f"{session}/ranking", cursor=first["next_cursor"])
    scores = [hit["score"] for hit in first["results"] + rest]
    assert scores == pytest.approx([hit["score"] for hit in whole], abs=1e-5)


def test_a_cursor_does_not_tell_the_size_of_the_collection(api, bound):
    lengths = set()
    for name, size in (("a", 30), ("b", 1500)):
        collection = api.collection(clusters(size, dim=2), lambda i: {"n": i}, name)
        session = bound.session(collection, positive=["0"])
        ranking = bound.get(f"{session}/ranking", limit=2)["next_cursor"]
        lengths.add(len(ranking))
        listing = bound.get(f"{collection}/items", limit=2)["next_cursor"]
        # In the clear, a row id would end the one, and zeros would pad the other's numbers.
        assert not urlsafe_b64decode(listing + "==")[-8:].isdigit()
        assert bytes(6) not in urlsafe_b64decode(ranking + "==")
    assert len(lengths) == 1


def test_a_token_serves_only_its_own_purpose(api, small):
    session = api.session(small, positive=["0"])
    api.session(small)
    api.post(f"{small}/concepts", name="k", session=session.split("/")[-1], cutoff=-9)
    lists = [f"{session}/ranking", *(f"{small}/{x}" for x in ("items", "sessions"))]
    lists.append(f"{small}/concepts/k/matches")
    tokens = {path: api.get(path, limit=1)["next_cursor"] for path in lists}
    tokens["link"] = api.result(api.post(f"{session}/exports"))["url"].split("/")[-1]
    tokens["of the first release"] = urlsafe_b64encode(bytes(16) + b"7").decode()
    tokens |= {"empty": "", "not base64": "é"}
    # A session's id is free text, which can spell the purpose of another token.
    others = ["/sessions/link/ranking", "/sessions/items 1/ranking", f"{small}/sources"]
    for owner, token in tokens.items():
        for path in {*lists, *others} - {owner}:
            assert "first page" in api.refused(422, "GET", path, params={"cursor": token})
        if token and owner != "link":
            api.refused(404, "GET", f"/media/{token}")


def test_a_concepts_hidden_items_do_not_steer_a_guests_ranking(api, small):
    taught = api.session(small, positive=["0", "5", "10"], negative=["51"])
    api.post(f"{small}/concepts", name="k", session=taught.split("/")[-1])
    guest = api.visitor("ann", filter={"n": {"$gte": 50}})
    reopened, plain = (
        api.session(small, concept="k", shared=True),
        guest.session(small, negative=["51"]),
    )
    assert guest.get(reopened)["concept"]["examples"] == 0
    assert guest.get(f"{reopened}/ranking")["results"] == guest.get(f"{plain}/ranking")["results"]
