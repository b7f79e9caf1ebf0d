"""Tiny runs of the learning benchmarks, so that the documented commands keep working."""

import importlib
import re

import numpy as np
import pytest
from PIL import Image

from benchmarks import datasets, event_counts, nights, protocol, servers
from benchmarks.http_searcher import HttpSearcher
from benchmarks.papers.passive import cross_validated_width
from benchmarks.peers import qdrant
from benchmarks.peers.loading import load_warmer, unit_vectors
from benchmarks.senses import all_texts
from tests.media.samples import beeps, song, write_sound
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import Answers, draw_users
from warmer.learning.strategies.request import StrategyParameters


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("benchmarks"), np.random.default_rng(0)
    classes = np.arange(300) % 6
    vectors = rng.normal(size=(6, 12))[classes] + rng.normal(size=(300, 12))
    np.savez(folder / "items.npz", vectors=vectors, classes=classes)
    np.savez(folder / "review.npz", a=vectors[:, :6], b=vectors[:, 6:], classes=-np.sign(classes))
    # Twelve classes, since "10" sorts before "2" when they are read as names.
    texts = rng.normal(size=(12, 12))
    classes = np.arange(300) % 13 - 1
    vectors = texts[classes] + rng.normal(size=(300, 12))
    np.savez(folder / "texts.npz", vectors=vectors, classes=classes, texts=texts)
    known = {"texts": all_texts(3, 2)}
    for sense, items, kinds in ("image", 60, 3), ("audio", 12, 2):
        known[f"{sense}_classes"] = classes = np.arange(items) % kinds
        texts = np.random.default_rng(kinds).normal(size=(len(known["texts"]), 12))
        known[f"{sense}_texts"] = texts
        known[sense] = texts[classes] + vectors[:items] / 4
    np.savez(folder / "senses.npz", **known)
    for index in range(48):
        (theme := folder / "photos" / str(index % 2)).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(128 + 100 * (index % 2), size=(16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(theme / f"{index}.png")
    return folder


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("ablation items.npz --searches 2 --noise 2", "fixed-weights"),
        ("peers.quality items.npz --searches 2", "best_score"),
        ("peers.speed items.npz --items 600 --searches 2", "best_score"),
        ("advice items.npz --searches 2 --rounds 5", "items"),
        ("slips_and_tuning items.npz --searches 2", "items"),
        ("outcomes cutoff texts.npz --searches 2", "texts"),
        ("outcomes target items.npz:two --searches 2", "two"),
        ("outcomes estimates items.npz:broad --searches 1", "broad"),
        ("counts parts items.npz --searches 1", "items"),
        ("counts project items.npz --searches 1", "items"),
        ("projects items.npz --projects 2", "items"),
        ("outcomes first texts.npz:absent --searches 2", "absent"),
        ("peers.suite items.npz:rare --users 2", "rare"),
        ("peers.screening review.npz --seeds 1", "review"),
        ("audit_coverage items.npz --searches 2 --repeats 1 --sizes 20", "a sample of 20"),
        ("senses photos sounds senses.npz", "a pair"),
        ("input_costs --labels 20 40 --items 0", "qds"),
        ("papers.batch_time --labels 8 --runs 1", "kqbc"),
        ("papers.toy --runs 2 --plot plot.png", "bda"),
        ("papers.one_plus_x --runs 2 --plot plot.png", "svm"),
        ("papers.checkerboard --runs 2 --rounds 1 --plot plot.png", "kqbc"),
        ("papers.corel_map photos --runs 2 --plot plot.png", "qds"),
        ("papers.corel_f1 photos --runs 2 --rounds 1 --plot plot.png", "mqactive"),
    ],
)
def test_a_benchmark_prints_figures(data, monkeypatch, capsys, line, row):
    monkeypatch.chdir(data)
    monkeypatch.setenv("WARMER_THREADS", "1")
    monkeypatch.setattr("sys.argv", line.split())
    monkeypatch.setattr("benchmarks.papers.batch_time.LARGEST", StrategyParameters())
    monkeypatch.setattr("benchmarks.counts.ESTIMATED_AT", (20,))
    monkeypatch.setattr("benchmarks.papers.passive.WIDTHS", (0.5, 1))
    importlib.import_module(f"benchmarks.{line.split()[0]}").main()
    printed = capsys.readouterr().out
    assert re.search(rf"{row}.*\d\.\d", printed)
    assert "nan" not in printed


@pytest.mark.filterwarnings("ignore::warmer.client.connection.ServerWarning")
def test_the_benchmark_of_events_prints_figures(data, tmp_path, monkeypatch, capsys):
    sounds = {kind: beeps(700 * n, 3, nights.RATE) for n, kind in enumerate(nights.CALLS, 1)}
    for kind, samples in (sounds | {nights.NOISES[0]: song(0, 3, nights.RATE)}).items():
        (tmp_path / kind).mkdir()
        write_sound(tmp_path / kind / "a.wav", samples, nights.RATE)
    for name, value in {"FILE_SECONDS": 60, "HOURS": [0], "CALLS_PER_FILE": 100}.items():
        monkeypatch.setattr(nights, name, value)
    monkeypatch.setattr(event_counts, "LABELS", [0])
    monkeypatch.setattr(event_counts, "TAUGHT_PICTURES", 50)
    event_counts.measure_nights(tmp_path, noises=1, louder=False, kept=tmp_path)
    event_counts.measure_pictures([data / "items.npz", data / "texts.npz"], users=1)
    printed = capsys.readouterr().out
    assert "| Like noise | 0 | 3 |" in printed and "| items | 0% |" in printed


def test_each_class_gets_its_own_text(data):
    labelled, stored = datasets.read(data / "texts.npz"), np.load(data / "texts.npz")
    (texts,) = datasets.class_texts(data / "texts.npz", labelled).values()
    members = stored["classes"] >= 0
    expected = stored["texts"][stored["classes"][members]]
    np.testing.assert_allclose(texts[labelled.classes[members]], expected, rtol=1e-6)


def test_a_user_fares_the_same_over_http_as_in_process(data, tmp_path):
    labelled = datasets.read(data / "texts.npz")
    texts = datasets.class_texts(data / "texts.npz", labelled)
    users = [*draw_users(labelled.classes, 2, 0), *draw_users(labelled.classes, 2, 1, 0.1, texts)]
    dataset, method = Dataset.of(labelled.vectors, labelled.distances), Method("rocchio", "top")
    local = protocol.curves((u, LocalSearcher(dataset, method, u.searcher_rng())) for u in users)
    with servers.running(tmp_path, cluster=False) as server, server.connect() as http:
        load_warmer(server, "c", *labelled.vectors, unit_vectors(labelled))
        remote = protocol.curves((u, HttpSearcher(http, "c", method, 300)) for u in users)
    np.testing.assert_allclose(remote, local, atol=0.01)


@pytest.mark.parametrize(
    ("query", "score"),
    [
        ("average_vector", lambda yes, no: 2 * yes.mean(axis=1) - no.mean(axis=1)),
        ("sum_scores", lambda yes, no: yes.sum(axis=1) - no.sum(axis=1)),
        ("best_score", lambda yes, no: yes.max(axis=1) - 9 * (no.max(axis=1) > yes.max(axis=1))),
    ],
)
def test_qdrant_ranks_by_its_documented_formulas(data, tmp_path, query, score):
    x = unit_vectors(datasets.read(data / "items.npz"))
    with qdrant.loaded(x, tmp_path, index=False) as shard:
        searcher = qdrant.QdrantSearcher(shard, x, query, depth=20)
        searcher.start(Answers(np.array([0]), np.array([1])), {"x": 5 * x[6]})
        searcher.label(Answers(np.array([3]), np.array([2])))
        found = searcher.ranking().rows
    scores = score(x @ x[[0, 3, 6]].T, x @ x[[1, 2]].T)
    assert set(found) == set(4 + np.argsort(-scores[4:])[:20])


def test_cross_validation_narrows_the_kernel_for_a_finer_pattern():
    x = np.random.default_rng(0).random(120)
    dataset = Dataset.of({"x": x[:, None]}, {"x": "euclidean"})

    def width(stripes):
        odd = np.floor(x * stripes) % 2 == 1
        return cross_validated_width(dataset, np.flatnonzero(odd), np.flatnonzero(~odd))

    assert width(12) < width(2)
