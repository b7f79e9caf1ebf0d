"""What it costs to refuse a body."""

import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

from warmer.http import bodies
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import Upsert
from warmer.schemas.outcomes import ScoreVectors
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import LabelRound, Search

MANY = {f"field{i}": 0 for i in range(30_000)}
WRONG = [
    (Search, MANY),
    (Search, {"parameters": MANY}),
    (Search, {"query": {"vectors": MANY}}),
    (Search, {"query": {"vectors": {"v": [None] * 30_000}}}),
    (Search, {"candidates": [None] * 10_000}),
    (LabelRound, dict.fromkeys(("positive", "negative", "skip", "clear"), [None] * 5000)),
    (NewCollection, {"name": "c", "features": MANY}),
    (ScoreVectors, {"vectors": [dict.fromkeys("abcdefghij")] * 1000}),
    (Upsert, {"items": [{"id": "a", "vectors": {}, "an unknown field": 0}] * 5000}),
]


@pytest.mark.parametrize(("model", "body"), WRONG, ids=range(len(WRONG)))
def test_a_refusal_takes_memory_in_proportion_to_the_body(model, body):
    with pytest.raises(ValidationError) as raised:
        model.model_validate(body)
    assert raised.value.error_count() < 20

    adapter, text = TypeAdapter(model), json.dumps(body)
    tracemalloc.start()
    try:
        with pytest.raises(Invalid):
            bodies.parse_json(adapter, "body", text)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 12 * len(text)


def count_values(value):
    """An empty list or object counts as if it had an entry."""
    if not isinstance(value, list | dict):
        return 0
    inner = value.values() if isinstance(value, dict) else value
    return max(len(value), 1) + sum(map(count_values, inner))


TEXT = st.text('\\",[{é\n', max_size=6)
JSON = st.recursive(
    TEXT | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=6
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(JSON, max_size=4))
def test_values_are_counted_whatever_the_strings_hold(value):
    text, count = json.dumps(value, ensure_ascii=False).encode(), count_values(value)
    assert bodies.parse_body(text, bodies.PLAIN._replace(most=count)) == value
    with pytest.raises(HTTPException):
        bodies.parse_body(text, bodies.PLAIN._replace(most=count - 1))
