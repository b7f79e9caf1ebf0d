"""The metrics that are read from the catalog."""

import numpy as np
import pytest

from tests.support.engine import Engine, later
from warmer.http.observing import metrics_of


def test_items_labels_lag_waits_and_failures_are_counted(tmp_path, monkeypatch):
    with Engine(tmp_path, exact_items=100) as engine:
        value, upkeep = metrics_of(engine.catalog).get_sample_value, {"queue": "upkeep"}
        labels = value("warmer_labels_total")
        engine.create(8)
        engine.put(np.random.default_rng(0).normal(size=(150, 8)))
        engine.session(positive=["0", "1"], negative=["2"])
        assert value("warmer_items") == 150 and value("warmer_labels_total") == labels + 3
        assert 150 <= value("warmer_index_lag_items") <= 160  # ids count a little too
        later(monkeypatch, 1000)
        assert value("warmer_oldest_waiting_job_seconds", upkeep) == pytest.approx(1000, abs=100)
        while attempt := engine.take("upkeep"):
            with engine.catalog.write() as tx:
                attempt.fail(tx, "it broke") if attempt.job.kind == "index" else attempt.succeed(tx)
        assert value("warmer_failed_jobs", upkeep) == 1
        assert value("warmer_oldest_waiting_job_seconds", upkeep) == 0
        engine.upkeep.run()
        engine.work()
        assert value("warmer_index_lag_items") == 0
