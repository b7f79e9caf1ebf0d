"""A sentence also finds the items whose words match it."""

import json

import numpy as np
import pytest

from tests.support.api import Api, clusters, ids, item, names
from tests.support.mock_encoders import DIM, of_sentence

SIZE, SEEN = 3000, 60
NOTHING = "nothing seems to match"


def _vectors(size):
    """The encoder finds a harbour in the first `SEEN`. The last hundred are far from it."""
    vectors, harbour = clusters(size, kinds=30, dim=DIM, spread=1), np.array(of_sentence("harbour"))
    vectors[:SEEN] = harbour + 0.3 * vectors[:SEEN]
    vectors[-100:] -= harbour
    return vectors


def _metadata(i):
    said = {"speech": f"and so the day went on {i}", "half": i % 2}
    return said | {
        SIZE - 1: {"speech": "down at the Harbour"},
        SIZE - 2: {"caption": "Harbours of Norway"},
        SIZE - 3: {"keywords": ["boats", "harbour"], "place": "Tromsø, Norway"},
        SIZE - 4: {"title": "harbour", "place": "Köln"},
    }.get(i, {})


@pytest.fixture(scope="module")
def archive(deployment):
    """A segment, and one more match in the tail."""
    api = Api(deployment)
    path = api.indexed(api.collection(_vectors(SIZE), _metadata, text_encoder="text"))
    late = item("late", _vectors(SIZE)[-5], metadata={"speech": "HARBOUR", "half": 0})
    api.post(f"{path}/items", items=[late])
    return api, path


def search(api, path, text, **settings):
    return api.post(f"{path}/search", query={"text": text}, **settings)


def by_words(page):
    hits = page["results"] if isinstance(page, dict) else page
    return [hit["id"] for hit in hits if hit["matched"] == "words"]


def exported(api, session, **options):
    url = api.result(api.post(f"{session}/exports", format="jsonl", **options))["url"]
    rows = map(json.loads, api.http.get(url).iter_lines())
    return {row["id"]: (row["score"], pytest.approx(row["probability"])) for row in rows}


def facts(hits):
    return {hit["id"]: (hit["score"], hit["probability"]) for hit in hits}


@pytest.mark.parametrize("exact", [False, True])
def test_words_and_vectors_share_the_first_page(archive, exact):
    page = search(*archive, "harbour", limit=10, exact=exact)
    assert set(by_words(page)) == {"late", *names([SIZE - 1, SIZE - 2, SIZE - 3])}
    assert by_words(page)[-1] == str(SIZE - 2)  # it has only another form of the word
    assert set(ids(page)) - set(by_words(page)) < set(names(range(SEEN)))
    assert all(hit["probability"] > 0.4 for hit in page["results"] if hit["matched"] == "words")
    filtered = search(*archive, "harbour", limit=10, filter={"half": 1}, exact=exact)
    assert set(by_words(filtered)) == set(names([SIZE - 1, SIZE - 3]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a photo of KOLN", [SIZE - 4]),
        ("boats in tromso", [SIZE - 3]),
        ("so we went on 1234", [1234]),
        ("the day went to the dogs", []),
        ("boats on fire", []),
    ],
)
def test_rare_words_count_and_common_ones_do_not(archive, text, expected):
    assert by_words(search(*archive, text)) == names(expected)


def test_without_takes_away_a_match(archive):
    api, path = archive
    page = api.post(f"{path}/search", query={"text": "harbour", "without": ["Norway"]})
    assert set(by_words(page)) == {"late", str(SIZE - 1)}


def test_pages_counts_exports_batches_and_concepts_agree(archive):
    api, path = archive
    session = api.session(path, query={"text": "harbour"})
    everything = api.pages(f"{session}/ranking", limit=1000)
    assert len(set(ids(everything))) == len(everything) == SIZE + 1
    cutoff = api.get(f"{session}/cutoff")
    matches = [hit for hit in everything if hit["score"] >= cutoff["cutoff"]]
    assert (len(matches), len(by_words(matches))) == (cutoff["predicted"], 4)
    assert exported(api, session) == facts(matches)
    assert api.get(f"{session}/fields", field="half")["items"] == len(matches)
    batch = api.result(api.post(f"{session}/batches", size=40, strategy="top"))["items"]
    assert "late" in ids(batch)
    assert facts(batch).items() <= facts(everything).items()
    api.post(f"{path}/concepts", name="harbour", session=session.removeprefix("/sessions/"))
    assert facts(api.pages(f"{path}/concepts/harbour/matches")) == facts(matches)


def test_an_audit_moves_no_score(archive):
    api, path = archive
    session = api.session(path, query={"text": "harbour"})
    before = api.get(f"{session}/ranking")["results"]
    audit = api.post(f"{session}/audits", size=40)
    api.post(f"/audits/{audit['id']}/labels", negative=ids(audit["items"]))
    after = {hit["id"]: hit for hit in api.get(f"{session}/ranking", limit=1000)["results"]}
    assert all(after[hit["id"]]["score"] == hit["score"] for hit in before)
    assert after["late"]["probability"] < before[0]["probability"]


def test_a_word_that_many_items_have_leaves_room_for_the_vectors(api):
    path = api.collection(
        _vectors(SIZE), lambda i: {"speech": "harbour"} if i >= 1500 else {}, text_encoder="text"
    )
    session = api.session(api.indexed(path), query={"text": "harbour tour"})
    assert not by_words(api.get(f"{session}/ranking"))
    api.call("PATCH", session, {"query": {"text": "harbour"}})
    first = api.get(f"{session}/ranking", limit=20)
    assert len(by_words(first)) == 10
    assert set(ids(first)) - set(by_words(first)) < set(names(range(SEEN)))
    falling = [hit["score"] for hit in search(api, path, "harbour", reorder=False)["results"]]
    assert falling == sorted(falling, reverse=True)

    # Marks steer: the user wants what is seen, and not what is said.
    page = api.post(f"{session}/labels", positive=["0"], negative=by_words(first)[:3], limit=20)
    assert set(ids(page)) < set(names(range(SEEN)))


def test_a_cursor_keeps_its_scores_while_words_become_common(api):
    def metadata(i):
        return {"speech": ["old harbour", "harbour wall", "old wall", "harbour"][i % 4]}

    path = api.collection(clusters(1400, dim=DIM), metadata, text_encoder="text")
    session = api.session(path, query={"text": "old harbour wall"})
    whole = api.pages(f"{session}/ranking", limit=1000)
    first = api.get(f"{session}/ranking", limit=1000)
    new = [item(f"new{i}", np.ones(DIM), metadata={"speech": "old"}) for i in range(20)]
    api.post(f"{path}/items", items=new)
    rest = api.pages(f"{session}/ranking", cursor=first["next_cursor"], limit=1000)
    assert list(facts(first["results"] + rest).items()) == list(facts(whole).items())


def test_the_part_in_which_it_is_said_leads_and_one_file_takes_not_every_place(api):
    path = api.collection(dim=DIM, text_encoder="text")
    vectors = iter(clusters(400, dim=DIM))
    parts = [
        item(f"film{t}", next(vectors), parent="film", time=t, metadata={"caption": "Harbour"})
        for t in range(300)
    ]
    parts[77]["metadata"]["speech"] = "this harbour"
    photo = item("photo", -np.array(of_sentence("harbour")), metadata={"keywords": ["harbour"]})
    api.post(f"{path}/items", items=[*parts, photo])
    assert "photo" in ids(search(api, path, "harbour", limit=20))
    words_only = api.collection(dim=DIM, name="plain")
    api.post(f"{words_only}/items", items=[*parts, photo])
    assert ids(search(api, words_only, "harbour", group_by="parent")) == ["film77", "photo"]


def test_what_is_hidden_changes_no_score_and_no_order(api):
    def seen(name, secret):
        def metadata(i):
            shown = {"caption": "old harbour" if i == 150 else f"old wall {i}", "open": i < 180}
            return shown | (secret if i % 7 == 0 else {}) | ({} if i < 180 else {"caption": name})

        path = api.collection(_vectors(200), metadata, name, text_encoder="text")
        visitor = api.visitor("ann", fields=["caption"], filter={"open": True})
        return search(visitor, path, "old harbour", limit=200)["results"]

    told, plain = seen("harbour", {"speech": "old harbour", "place": "harbour"}), seen("other", {})
    assert told == plain
    assert by_words(told) == ["150"]
    blind = api.visitor("bob", fields=["open"])
    assert not by_words(search(blind, "/collections/harbour", "old harbour"))


def test_words_are_searched_where_no_encoder_reads_text(api):
    vectors = clusters(200)
    path = api.collection(vectors, lambda i: {"keywords": ["Owl"]} if i in (5, 10) else {})
    session = api.session(path, query={"text": "an owl"})
    page = api.get(f"{session}/ranking")
    assert set(ids(page)[:2]) == set(by_words(page)) == {"5", "10"}
    (warning,) = page["warnings"]
    assert "only the items whose words match" in warning
    assert api.get(session)["warnings"] == []
    cutoff = api.get(f"{session}/cutoff")
    assert (cutoff["predicted"], round(cutoff["expected"]["matches"])) == (2, 2)
    assert exported(api, session) == facts(page["results"][:2])
    assert NOTHING not in api.get(f"{session}/progress")["reason"].lower()
    assert len(api.result(api.post(f"{session}/batches", size=5))["items"]) == 5
    boosted = search(api, path, "owl", boost=[{"filter": {"$id": "7"}, "factor": 3}])
    assert ids(boosted)[2] == "7"

    api.post(f"{path}/concepts", name="owl", session=session.removeprefix("/sessions/"))
    api.post(f"{path}/items", items=[item("new", vectors[1], metadata={"speech": "owls"})])
    assert set(ids(api.get(f"{path}/concepts/owl/matches"))) == {"5", "10", "new"}

    taught = api.post(f"{session}/labels", positive=["5"])
    assert (set(by_words(taught)), taught["warnings"]) == ({"10", "new"}, [])
    assert all(int(each) % 5 == 0 for each in ids(taught) if each != "new")

    assert NOTHING in search(api, path, "a heron")["warnings"][-1]
    body = {"query": {"text": "owl"}}
    blind = api.visitor("ann", fields=["caption"])
    assert "no encoder for text" in blind.refused(422, "POST", f"{path}/search", body)


def test_a_project_s_table_follows_its_classes_words(api):
    path = api.collection(clusters(50), lambda i: {"caption": {3: "owl", 4: "heron"}.get(i, "sky")})
    classes = {name: {"query": {"text": name}} for name in ("owl", "heron")}
    project = f"/projects/{api.post(f'{path}/projects', name='birds', classes=classes)['id']}"
    assert api.result(api.post(f"{project}/batches"))["items"]
    url = api.result(api.post(f"{project}/exports", format="jsonl"))["url"]
    rows = map(json.loads, api.http.get(url).iter_lines())
    assert {row["id"]: row["class"] for row in rows if row["class"]} == {"3": "owl", "4": "heron"}
