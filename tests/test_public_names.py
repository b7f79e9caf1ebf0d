"""What is written down in two places, once for the API and once for the code, agrees."""

from dataclasses import asdict
from typing import get_args

import pytest

from warmer.client import queries
from warmer.engine.exports.formats import FORMATS
from warmer.learning.distances import DISTANCES
from warmer.learning.models.model import RankerParameters
from warmer.learning.rankers import RANKERS
from warmer.learning.strategies import STRATEGIES
from warmer.learning.strategies.request import StrategyParameters
from warmer.schemas import collections, outcomes, sessions


@pytest.mark.parametrize(
    ("table", "names"),
    [
        (RANKERS, sessions.RankerName),
        (STRATEGIES, sessions.StrategyName),
        (DISTANCES, collections.DistanceName),
        (FORMATS, outcomes.ExportFormat),
    ],
    ids=["RankerName", "StrategyName", "DistanceName", "ExportFormat"],
)
def test_a_table_has_the_names_of_its_public_literal(table, names):
    assert set(table) == set(get_args(names))


def test_parameters_have_the_public_fields_and_defaults():
    assert asdict(RankerParameters()) == sessions.RankerParameters().model_dump()
    assert asdict(StrategyParameters()) == sessions.StrategyParameters().model_dump()


def test_a_setting_is_accepted_stored_and_offered_by_the_client():
    accepted = sessions.SessionSettings().model_dump(exclude={"query"})
    assert sessions.SettingValues().model_dump() | {"candidates": None} == accepted
    assert set(queries.Settings.__annotations__) - set(queries.QUERY_FIELDS) == set(accepted)
