"""Facets, filters on an item's own fields, and warnings about fields that no item has."""

import json
from collections import Counter

import pytest

from tests.support.api import clusters, ids, item, names

LONG = "é" * 40


def metadata(i):
    extras = {"maker": [{"name": "a"}, {"name": f"m{i % 2}"}]} if i % 4 == 0 else {}
    tags = ["red", "red", f"t{i % 3}"]
    return {"kind": i % 5, "price": i * i % 601 / 4 - 9, "sku": f"s{i:04}", "tags": tags} | extras


def expected(records, field, limit=10):
    held = [each[field] for each in records if field in each]
    counts = Counter(v for each in held for v in (set(each) if isinstance(each, list) else [each]))
    best = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]
    values = [{"value": value, "count": count} for value, count in best]
    return {"count": len(held), "values": values, "min": min(counts), "max": max(counts)}


def test_facets_count_the_living_items_that_pass_in_segments_and_the_tail(api):
    vectors = clusters(2600)
    collection = api.indexed(api.collection(vectors, metadata))
    records = {i: metadata(i) for i in range(10, 2600)} | {7: {"kind": 0, "price": 2**60 + 1}}
    api.post(f"{collection}/items/delete", ids=names(range(10)))
    api.post(f"{collection}/items", items=[item(7, vectors[7], metadata=records[7])])

    for clause, kept in (({}, range(5)), ({"kind": {"$in": [0, 3]}}, (0, 3))):
        reply = api.get(f"{collection}/fields", filter=json.dumps(clause))
        passing = [each for each in records.values() if each["kind"] in kept]
        assert (reply["items"], reply["warnings"]) == (len(passing), [])
        assert list(reply["fields"]) == ["kind", "maker", "maker.name", "price", "sku", "tags"]
        for field in ("kind", "price", "sku", "tags"):
            found = reply["fields"][field]
            assert found == expected(passing, field) | {"types": found["types"]}
        assert reply["fields"]["tags"]["types"] == ["array", "string"]
        assert reply["fields"]["maker.name"]["count"] == sum("maker" in each for each in passing)

    session = api.session(collection, positive=names(range(10, 60, 5)), negative=["11", "12"])
    cutoff = api.get(f"{session}/cutoff")
    exact = api.get(f"{session}/fields", field="kind", exact=True)
    assert exact["items"] == cutoff["confirmed"] + cutoff["predicted"]
    assert list(exact["fields"]) == ["kind"]
    quick = api.get(f"{session}/fields", field="kind")
    assert quick["fields"]["kind"]["values"][0]["value"] == 0
    assert quick["items"] == pytest.approx(exact["items"], rel=0.1)


def test_facets_name_odd_fields_and_say_when_there_are_too_many(api):
    odd = [{LONG: {LONG: True}, "x": None, "$oid": 1}, {"x": "a"}, {"x": -0.5}]
    collection = api.collection(clusters(3), odd.__getitem__)
    fields = api.get(f"{collection}/fields")["fields"]
    assert list(fields) == ["x", LONG, f"{LONG}.{LONG}"]
    assert fields[f"{LONG}.{LONG}"]["values"] == [{"value": True, "count": 1}]
    assert (fields["x"]["types"], fields["x"]["max"]) == (["null", "number", "string"], -0.5)

    wide = {"id": "0", "metadata": {f"f{i}": i for i in range(150)}}
    api.call("PATCH", f"{collection}/items", {"items": [wide]})
    reply = api.get(f"{collection}/fields")
    assert len(reply["fields"]) == 100
    assert "name others with `field`" in reply["warnings"][0]
    assert api.get(f"{collection}/fields", field="f99", limit=0)["fields"]["f99"]["max"] == 99


def test_times_go_by_the_order_of_time_in_facets_tokens_and_deletes(api):
    times = ["2024-06-11T23:00+05:30", "2024-06-11T18:00Z", "2024-06-11 19:00", "2024-06-12T00:00Z"]
    vectors = clusters(2600)
    records = [{"at": times[i % 3], "sku": ("2024", "A", "1")[i % 3]} for i in range(2600)]
    collection = api.indexed(api.collection(vectors, records.__getitem__))
    api.post(f"{collection}/items", items=[item("new", vectors[0], metadata={"at": times[3]})])

    def summary(caller, field="at", **clause):
        found = caller.get(f"{collection}/fields", filter=json.dumps(clause))["fields"][field]
        return found["count"], found["min"], found["max"]

    assert summary(api) == (2601, times[0], times[3])
    assert summary(api, at={"$lte": "2024-06-11"}) == (2600, times[0], times[2])
    assert summary(api, "sku") == (2600, "1", "A")
    ann = api.visitor("ann", fields=["at"], filter={"at": {"$gte": "2024-06-11T18:00:00+00:00"}})
    assert summary(ann) == (1734, times[1], times[3])
    assert (
        api.post(f"{collection}/items/delete", filter={"at": {"$ne": "2024-06-11"}})["count"] == 1
    )


def test_a_token_learns_nothing_of_hidden_fields_or_items(api):
    collection = api.collection(clusters(20), lambda i: metadata(i) | ({"rare": 1} if i else {}))
    ann = api.visitor("ann", fields=["kind", "maker.name", "rare"], filter={"sku": "s0000"})
    session = ann.session(collection, positive=["0"], filter={"$id": {"$prefix": "0"}})
    for path in (collection, session):
        reply = ann.get(f"{path}/fields")
        assert (reply["items"], list(reply["fields"])) == (1, ["kind", "maker.name"])
    assert ann.post(f"{collection}/search", filter={"rare": 1})["warnings"] == [
        "no item has the field 'rare'"
    ]
    for name in ("price", "nothing"):
        boost = {"boost": [{"filter": {name: 1}, "factor": 2}]}
        details = {
            ann.refused(403, "GET", f"{collection}/fields", params={"field": name}),
            ann.refused(403, "GET", f"{session}/fields", params={"field": name}),
            ann.refused(403, "GET", f"{collection}/fields", params={"filter": f'{{"{name}": 1}}'}),
            ann.refused(403, "POST", f"{collection}/search", boost),
            ann.refused(403, "PATCH", session, boost),
        }
        assert details == {f"this token may not filter on or group by the field {name!r}"}


def test_an_items_own_fields_are_apart_from_metadata_of_the_same_names(api):
    collection, vector = api.collection(dim=2), [1, 0]
    items = [
        item("a/1", vector, parent="a", time=1.5),
        item("a/b/2", vector, parent="a", time=30, metadata={"id": "ab/3"}),
        item("ab/3", vector),
    ]
    api.post(f"{collection}/items", items=items)
    for clause, passing in (
        ({"$id": {"$prefix": "a/"}}, ["a/1", "a/b/2"]),
        ({"$id": "ab/3"}, ["ab/3"]),
        ({"id": "ab/3"}, ["a/b/2"]),
        ({"$parent": "a", "$time": {"$gte": 10}}, ["a/b/2"]),
        ({"$parent": None}, ["ab/3"]),
    ):
        page = api.post(f"{collection}/search", filter=clause)
        assert (sorted(ids(page)), page["warnings"]) == (passing, [])

    slip, warning = (
        {"time": 30},
        "no item has the field 'time'; write '$time' for an item's own time",
    )
    session = api.session(collection, filter=slip)
    for reply in (
        api.get(session),
        api.get(f"{session}/ranking"),
        api.get(f"{collection}/items", filter=json.dumps(slip)),
        api.get(f"{collection}/fields", filter=json.dumps(slip)),
        api.post(f"{collection}/items/delete", filter=slip),
    ):
        assert reply["warnings"] == [warning]
    assert api.post(f"{collection}/items/delete", filter={"$id": {"$prefix": "a/"}})["count"] == 2
    assert api.post(f"{collection}/search", group_by="id")["warnings"][0].startswith("no item has")

    for clause, cause in (
        ({"$id": {"$prefix": ""}}, "condition"),
        ({"a": {"$prefix": 1}}, "takes text"),
        ({"a": {"$words": "?!"}}, "takes words"),
        ({"$id": {"$words": "a"}}, "use $prefix"),
    ):
        assert cause in api.refused(422, "POST", f"{collection}/items/delete", {"filter": clause})


def test_parents_that_differ_only_in_unicode_form_stay_two_groups(api):
    collection, vectors = api.collection(dim=16), clusters(1300)
    parents = ["Caf\u00e9", "Cafe\u0301", *names(range(5000, 5020))]
    items = [item(i, vector, parent=parents[i % 22]) for i, vector in enumerate(vectors[:1200])]
    api.post(f"{collection}/items", items=[*items, item("far", -vectors[0])])
    session = api.session(
        collection, query={"vectors": {"v": vectors[0].tolist()}}, group_by="parent"
    )
    found = [each["parent"] for each in api.pages(f"{session}/ranking", exact=True)]
    assert Counter(found) == Counter([*parents, None])
    for parent in parents[:2]:
        listed = api.get(f"{collection}/items", parent=parent)["items"]
        assert {each["parent"] for each in listed} == {parent}


def test_a_repeated_delete_spares_the_id_that_only_looks_the_same(api):
    collection, twins = api.collection(dim=2), ["Caf\u00e9", "Cafe\u0301"]
    api.post(f"{collection}/items", items=[item(each, [1, 0]) for each in twins])
    assert [api.post(f"{collection}/items/delete", ids=twins[1:])["count"] for _ in "12"] == [1, 0]
    assert ids(api.get(f"{collection}/items")["items"]) == twins[:1]


def dated(i):
    """Most days are written in ISO 8601. One title is a day too, and each `code` is like a year."""
    odd = {0: "unknown", 1: "0000-00-00"}
    return {
        "day": odd.get(i, f"2024-{i % 12 + 1:02}-15T10:00"),
        "title": "2024-06-11" if i == 2 else f"title {i}",
        "slashed": f"2024/{i % 12 + 1:02}/15",
        "code": str(2000 + i),
        "folder": f"2024-01-{i + 1:02}",
    }


def test_a_field_of_times_is_never_compared_with_other_text(api):
    collection = api.collection(clusters(24), dated)
    session = api.session(collection)
    project = api.post(f"{collection}/projects", name="p", classes={"a": {}})
    slips = "01/06/2024", "2023/06/30", "2024-02-30", "yesterday", 2024
    for condition in [*({"$gte": x} for x in slips), "01/06/2024", {"$nin": ["2024", "6/2024"]}]:
        clause = {"$or": [{"day": condition}]}
        body, query = {"filter": clause}, {"params": {"filter": json.dumps(clause)}}
        refusals = [
            api.refused(422, "POST", f"{collection}/search", body),
            api.refused(422, "PATCH", session, {"boost": [body | {"factor": 2}]}),
            api.refused(422, "PATCH", f"/projects/{project['id']}", body),
            api.refused(422, "GET", f"{collection}/items", **query),
            api.refused(422, "GET", f"{collection}/fields", **query),
            api.refused(422, "POST", f"{collection}/items/delete", body),
        ]
        assert all("on 'day': the field holds times" in each for each in refusals)
    clause = {"day": {"$lte": "2025/01/01"}}
    token = {"user": "ann", "collections": "*", "fields": "*", "filter": clause}
    assert "holds times" in api.refused(422, "POST", "/tokens", token)
    assert ids(api.colleague("search", clause).get(f"{collection}/items")["items"]) == ["1"]

    for clause, count in [
        ({"day": "2024-06"}, 2),
        ({"day": "2024"}, 22),
        ({"day": {"$gt": "2024-10", "$lte": "2024"}}, 4),
        ({"day": {"$nin": ["0000-00-00", "unknown", "n/a", None]}}, 22),
        ({"title": {"$lt": "title"}}, 1),
        ({"slashed": {"$gte": "2024/11/01"}}, 4),
        ({"code": {"$lt": "201"}}, 10),
        ({"folder": {"$lt": "2024-01-03/"}}, 3),
    ]:
        assert api.get(f"{collection}/fields", filter=json.dumps(clause))["items"] == count, clause
    # Hidden items do not count, or a refusal would tell what they hold.
    guest = api.colleague("search", {"code": "2000"})
    assert ids(guest.post(f"{collection}/search", filter={"day": {"$gte": "t"}})) == ["0"]
