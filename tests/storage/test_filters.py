"""The inverted index against a direct reading of MongoDB's rules."""

import operator

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warmer.storage.segments.filters import Postings
from warmer.storage.strings import Strings

COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def kind(value):
    return float if type(value) is int else type(value)


def equal(a, b):
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(equal, a, b))
    return kind(a) is kind(b) and a == b


def holds(metadata, field, name, operand):
    value = metadata.get(field)
    values = [value, *value] if isinstance(value, list) else [value]
    match name:
        case "$eq":
            return any(equal(each, operand) for each in values)
        case "$in":
            return any(holds(metadata, field, "$eq", each) for each in operand)
        case "$all":
            return bool(operand) and all(holds(metadata, field, "$eq", each) for each in operand)
        case "$ne" | "$nin":
            return not holds(metadata, field, {"$ne": "$eq", "$nin": "$in"}[name], operand)
        case "$prefix":
            return any(isinstance(each, str) and each.startswith(operand) for each in values)
        case "$exists":
            return (field in metadata) == operand
    return any(kind(v) is kind(operand) and COMPARISONS[name](v, operand) for v in values)


def passes(metadata, clause):
    return all(
        {"$and": all, "$or": any}[field](passes(metadata, inner) for inner in condition)
        if field.startswith("$")
        else all(holds(metadata, field, *test) for test in condition.items())
        for field, condition in clause.items()
    )


def evaluate(records, clause):
    documents = Strings.of([orjson.dumps({"metadata": each}) for each in records])
    passed = Postings.of(documents).evaluate(clause).tolist()
    assert Postings.of(documents, only_for=clause).evaluate(clause).tolist() == passed
    return passed


comparable = st.sampled_from(
    [
        0,
        -0.0,
        1,
        1.0,
        -1,
        2.5,
        -1e300,
        2**53,
        2**53 + 1,
        2**63 - 1,
        "",
        "1",
        "a",
        "ab",
        "é",
        "😀",
        True,
        False,
    ]
)
scalars = st.none() | comparable
values = scalars | st.lists(scalars, max_size=3)
fields = st.sampled_from(["a", "ab"])
tests = st.one_of(
    st.tuples(st.sampled_from(["$eq", "$ne"]), values),
    st.tuples(st.sampled_from(["$in", "$nin", "$all"]), st.lists(values, max_size=3)),
    st.tuples(st.sampled_from(list(COMPARISONS)), comparable),
    st.tuples(st.just("$prefix"), st.sampled_from(["", "a", "ab", "b", "😀"])),
    st.tuples(st.just("$exists"), st.booleans()),
)
clauses = st.recursive(
    st.dictionaries(fields, st.lists(tests, min_size=1, max_size=2).map(dict), min_size=1),
    lambda inner: st.dictionaries(
        st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=2), min_size=1
    ),
    max_leaves=3,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.dictionaries(fields, values), min_size=4, max_size=10), clauses)
def test_any_filter_means_what_it_means_in_mongodb(records, clause):
    assert evaluate(records, clause) == [passes(each, clause) for each in records]


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ({"gps.lat": {"$gt": 1}}, [True, True, False]),
        ({"gps.lat": 0}, [False, True, False]),
        ({"gps": {"lon": 3.0, "lat": 2}}, [True, False, False]),
        ({"gps.lat": None}, [False, False, True]),
    ],
)
def test_dots_reach_into_objects_and_lists_of_them(clause, expected):
    records = [{"gps": {"lat": 2, "lon": 3}}, {"gps": [{"lat": 0}, {"lat": 5}]}, {"gps": 7}]
    assert evaluate(records, clause) == expected


@pytest.mark.parametrize("length", [1, 31, 32, 63, 64, 65, 111, 112, 113, 3000])
def test_long_paths_filter_as_short_ones_do(length):
    a, b = "é" * (length // 2) + "a" * (length % 2), "b" * length
    records = [{a: {b: 1}}, {f"{a}.{b}": 2}, {a: {f"{b}c": 1}}, {f"c{a}": {b: 1}}, {a: [{b: [3]}]}]
    documents = Strings.of([orjson.dumps({"metadata": each}) for each in records])
    for clause, expected in [
        ({f"{a}.{b}": 1}, [0]),
        ({f"{a}.{b}": {"$gt": 1}}, [1, 4]),
        ({f"{a}.{b}": {"$exists": False}}, [2, 3]),
        ({a: {"$exists": True}}, [0, 2, 4]),
    ]:
        for postings in Postings.of(documents), Postings.of(documents, only_for=clause):
            assert postings.evaluate(clause).nonzero()[0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "asked", "found"),
    [
        ("Crème BRÛLÉE, for two", "brulee creme", True),
        ("creme brulee", "Cre\u0300me", True),
        ("Straße in Łódź", "STRASSE lodz", True),
        ("Søren", "soren", True),
        ("ΟΔΟΣ", "οδός", True),
        ("red_car-2.jpg", "car 2", True),
        (["red", "fast car"], "car red", True),
        ("東京タワーの夜景2024", "東京 2024", True),
        ("किताब और कलम", "किताब", True),
        ("किताब", "कातिब", False),
        ("パン", "ハン", False),
        ("dogs", "dog", False),
        ("red car", "red bus", False),
        (7, "7", False),
    ],
)
def test_words_match_whatever_their_case_and_accents(text, asked, found):
    assert evaluate([{"a": text}, {"b": text}], {"a": {"$words": asked}}) == [found, False]


def test_text_is_equal_in_either_unicode_form():
    records = [{"a": "Caf\u00e9/x"}, {"a": "Cafe\u0301/x"}, {"a": "Cafe/x"}]
    for typed in ("Caf\u00e9/", "Cafe\u0301/"):
        assert evaluate(records, {"a": f"{typed}x"}) == [True, True, False]
        assert evaluate(records, {"a": {"$prefix": typed}}) == [True, True, False]


@pytest.mark.parametrize(
    "metadata",
    [
        {"n" * 32000: list(range(6000))},
        {"n" * 32000: {str(i): i for i in range(2500)}},
        {"n" * 9000: {"m" * 9000: [{"k" * 9000: list(range(6000))}]}},
    ],
)
def test_terms_take_room_in_proportion_to_their_document(metadata):
    document = orjson.dumps({"metadata": metadata})
    assert Postings.of(Strings.of([document])).terms.data.nbytes < 10 * len(document)
