"""`warmer export-labels` and `warmer eval --replay`, and the ranks that the client sends."""

import csv

import numpy as np
import pytest

from tests.support.api import clusters


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def kinds(warmer):
    """Item -i is of kind i % 5. Its id is one that a CSV file must escape."""
    collection = warmer.create_collection("c", dim=16)
    collection.upsert([f"-{i}" for i in range(100)], clusters(100))
    return collection


def test_the_client_says_where_it_had_found_each_item(kinds, tmp_path):
    session = kinds.start(["-0"])
    found = [hit.id for hit in session.ranking(page_size=4).head(10)]
    session.label([found[9]], limit=0)
    again = [hit.id for hit in session.label([found[2]], [found[3]], limit=5)]
    session.label([again[4]], ["-1"], limit=0)
    session.label([again[0]], ranks={again[0]: 77}, limit=0)
    session.batch(2)
    session.label([again[1]])
    kinds.export_labels(tmp_path / "log.csv")
    ranks = [row["rank"] for row in read(tmp_path / "log.csv")]
    assert ranks == ["", "10", "3", "4", "5", "", "77", ""]


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_a_replay_tells_settings_apart_and_says_what_it_cannot_show(kinds, run, tmp_path, name):
    for first in range(2):  # each wants one kind, and then another
        session = kinds.start([f"-{first + 5 * n}" for n in range(8)])
        session.label([f"-{first + 2}"], limit=0)
        session.label([f"-{first + 7}"], [f"-{first + 50}"], ranks={f"-{first + 7}": 9}, limit=0)
    kinds.start(["-99"])
    kinds.start_project("p", {"a": ["-4"]})
    kinds.delete_items(["-99"])
    assert "Wrote 24 rows" in run("export-labels", "c", tmp_path / name)

    options = "--batch-size", 1, "--output", tmp_path, "--ranker", "rocchio", "--setting"
    faded = '{"ranker": "rocchio", "half_life": 0.01}'
    told = run("eval", tmp_path / name, "--replay", "c", *options, faded)

    assert "Replayed 2 of 2 sessions, at 4 moments." in told
    assert "2 of the 20 right items have a rank, with a median of 9" in told
    assert "1 row of projects" in told and "1 label of items" in told
    assert "People judged only what they were shown" in told
    assert len(list(kinds.sessions())) == 4
    results = {}
    for row in read(tmp_path / "results.csv"):
        results.setdefault(row["setting"], []).append([float(row["found"]), float(row["ordered"])])
    # The mean of all examples stays with the first wish. Only the latest click knows the second.
    assert np.mean(results['{"ranker": "rocchio"}'], 0)[1] == 0
    assert np.mean(results[faded], 0)[1] == 1 and np.mean(results[faded], 0)[0] >= 0.5


def test_what_cannot_be_replayed_is_refused(kinds, run, tmp_path):
    (log := tmp_path / "log.csv").write_text("session,round,id,label\ns,1,'-1,positive\n")
    replay = "eval", log, "--replay", "c", "--output", tmp_path
    assert "no session to replay" in run(*replay, code=1)
    assert "half_life" in run(*replay, "--setting", '{"half_life": -1}', code=1)
    assert "some of: ranker" in run(*replay, "--setting", '{"name": "x"}', code=1)
    assert "does not go with --replay" in run(*replay, "--shopper", code=2)
    log.write_text("session,round,id,label\ns,one,a,positive\n")
    assert "log.csv, line 2: round" in run(*replay, code=1)
    log.write_text("id,label\na,positive\n")
    assert "no column 'session'" in run(*replay, code=1)
