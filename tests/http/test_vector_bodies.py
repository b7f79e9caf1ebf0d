"""The quick parser of upserts, against the plain one."""

import json

import numpy as np
import pytest
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from warmer.engine.collections import vectors
from warmer.http import bodies, problems
from warmer.http.bodies import parse_upsert
from warmer.schemas.items import Upsert
from warmer.schemas.problems import Invalid
from warmer.storage.features import Feature

NUMBERS = np.random.default_rng(0).normal(size=39).tolist()
MOST = json.dumps(NUMBERS)[1:-1]
LIST = f"[{MOST}, 1]"


def outcome(parse, text, allowance=bodies.ITEMS):
    """What would be stored, or the words of the refusal."""
    try:
        items = Upsert.model_validate(body := parse(text.encode(), allowance)).items
        array = vectors.parse(Feature(0, "v", 40, "cosine"), [i.vectors["v"] for i in items], str)
    except HTTPException as error:
        return error.status_code, error.detail
    except ValidationError as error:
        return problems.describe(error.errors(), body)
    except Invalid as error:
        return str(error)
    return array.tobytes(), [item.model_dump(exclude={"vectors"}) for item in items]


def upsert(*items):
    good = f'{{"id": "good", "vectors": {{"v": {LIST}}}}}'
    return f'{{"items": [{", ".join([good, *items, good])}]}}'


@pytest.mark.parametrize("indent", [None, 2])
def test_long_lists_of_numbers_are_packed(indent):
    text = json.dumps({"items": [{"id": "a", "vectors": {"v": NUMBERS}}]}, indent=indent)
    packed = parse_upsert(text.encode(), bodies.ITEMS)["items"][0]["vectors"]["v"]
    assert vectors.unpack(packed).tolist() == np.float32(NUMBERS).tolist()


@pytest.mark.parametrize(
    "last",
    [
        *("0.1", "-0", "-0.0", "1E-50", "16777217", str(2**64 + 1), "1" + "0" * 400, "1,2", ""),
        *("1e39", "-1e39", "1e999", "NaN", "Infinity", "true", "false", "null", '"1"', '"]"'),
        *("[1]", "{}", "01", "1.", ".5", "+1", "1 2", "1,", "\f1", "1]"),
    ],
)
def test_a_vector_is_taken_or_refused_alike(last):
    text = upsert(f'{{"id": "a", "vectors": {{"v": [{MOST}, {last}]}}}}')
    assert outcome(parse_upsert, text) == outcome(bodies.parse_body, text)


@pytest.mark.parametrize(
    "fields",
    [
        f'"metadata": {{"vectors": {{"v": {LIST}}}}}',
        f'"metadata": {{"text": "as in x:{LIST}"}}',
        f'"metadata": {{"text": "\\":{LIST}, \\""}}',
        f'"vectors": {{"v": [{MOST}, 2]}}',
        f'"vectors": {LIST}',
        f'"region": {LIST}',
        '"vectors": {"v": "AAAA"}',
        '"time": -1',
        '"metadata": {',
    ],
)
def test_lists_that_are_no_vectors_stay_as_they_are(fields):
    text = upsert(f'{{"id": "a", "vectors": {{"v": {LIST}}}, {fields}}}')
    assert outcome(parse_upsert, text) == outcome(bodies.parse_body, text)


@pytest.mark.parametrize(
    "text", [upsert("1"), upsert("{}"), upsert()[:-30], f'[{{"a": {LIST}}}]', f'{{"items":{LIST}}}']
)
def test_other_bodies_are_refused_alike(text):
    assert outcome(parse_upsert, text) == outcome(bodies.parse_body, text)


@pytest.mark.parametrize("most", [0, 7, 8])
def test_vectors_still_count_as_lists(most):
    allowance = bodies.ITEMS._replace(most=most)
    quick, plain = (
        outcome(each, upsert(), allowance) for each in (parse_upsert, bodies.parse_body)
    )
    assert quick == plain and (quick[0] == 422) == (most < 8)
