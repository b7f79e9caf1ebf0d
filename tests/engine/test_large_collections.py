"""What changes when a collection outgrows one segment, and a million items."""

import numpy as np
import pytest

from tests.support.engine import ADMIN, Engine
from warmer.engine.ranking import candidates
from warmer.storage.catalog import segment_table


def sizes_of_segments(engine):
    records = sorted(engine.rows(segment_table.TABLE), key=lambda record: record.low)
    return [record.size for record in records if record.live]


def test_small_segments_before_a_full_one_are_merged_after_the_load(tmp_path):
    rng, sizes = np.random.default_rng(0), [39, 4, 4, 4, 39]
    with Engine(tmp_path, exact_items=4, segment_items=40) as engine:
        engine.create(3)
        for number, size in enumerate(sizes):
            engine.put({f"{number}-{row}": rng.normal(size=3) for row in range(size)})
            while sum(sizes_of_segments(engine)) < sum(sizes[: number + 1]):
                engine.run(engine.take("upkeep"))
        assert sizes_of_segments(engine) == sizes

        engine.work()
        assert sizes_of_segments(engine) == [39, 12, 39]
        assert len(engine.page(engine.session(positive=["1-0"])).results) == sum(sizes) - 1


@pytest.mark.parametrize(("usual", "growth"), [(10_000, 1), (100, 2), (1, 4)])
def test_more_items_get_more_candidates_up_to_a_limit(tmp_path, monkeypatch, usual, growth):
    constants = {"HEAD": 5, "CANDIDATES": 20, "LEAST_PER_PROBE": 10, "USUAL_ITEMS": usual}
    for name, value in constants.items():
        monkeypatch.setattr(candidates, name, value)
    with Engine(tmp_path, exact_items=4) as engine:
        engine.create(64)
        engine.put(np.random.default_rng(0).normal(size=(401, 64)))
        view = engine.rounds.log.open(ADMIN, engine.session(positive=["0"])).view
        probe = view.ranking.fitted.model.probes()[0]
        assert len(candidates._probed(view.snapshot, view.unlabelled, [probe])) == 20 * growth
