"""States of simulated searches, each with what the server would know of it and with the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import datasets, variants
from warmer.learning.arrays import Bools, Floats, take
from warmer.learning.estimates.answers import Answer, Exploration
from warmer.learning.estimates.classes import MOST_ANSWERS, JointModel
from warmer.learning.estimates.evidence import SAMPLE, Evidence, centre_of
from warmer.learning.estimates.probabilities import JOINT
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method, ScoredRanking
from warmer.learning.evaluation.simulation import SearchState, SimulatedUser, simulate
from warmer.learning.rankers import RANKERS

SEARCHES = 10  # in each variant
OTHER_RANKERS, ENLARGED, JOINTLY = 0.16, 0.12, 0.06  # shares
ROUNDS = {2: 0.3, 5: 0.35, 12: 0.21, 25: 0.11, 60: 0.03}
BINS = 24


@dataclass(frozen=True, eq=False)
class Case:
    """The unlabelled items in `BINS` runs of ranks: each run's mean level, size and matches."""

    model: str
    evidence: Evidence
    answers: Sequence[Answer]
    levels: Floats
    items: Floats
    matches: Floats


def _runs(levels: Floats, relevant: Bools, copies: Floats | None = None) -> Sequence[Floats]:
    """Each item counts `copies` times."""
    copies, ranks = (
        np.ones(len(levels)) if copies is None else copies,
        np.argsort(np.argsort(-levels)),
    )
    bins = (BINS * np.log1p(ranks / 5) / np.log1p(len(levels) / 5)).astype(int)
    totals, items, matches = (np.bincount(bins, copies * x, BINS) for x in (levels, 1.0, relevant))
    return totals / np.maximum(items, 1), items, matches


def _enlarged(case: Case, levels: Floats, relevant: Bools, rng: np.random.Generator) -> Case:
    """The same labels in up to 1,000 times the items: more of all, or more unrelated ones."""
    times, evidence = 1000 ** rng.random(), case.evidence
    if rng.random() < 0.5 or Exploration.of(case.answers).surprises:
        labels = np.concatenate([evidence.positive, evidence.negative])
        copies = np.repeat([times, times - 1], [len(levels), len(labels)])
        relevant = np.concatenate([relevant, np.arange(len(labels)) < len(evidence.positive)])
        levels = np.concatenate([levels, labels])
    else:
        copies = np.where(~relevant & (levels < np.quantile(levels, 0.9)), times, 1.0)
    sample = rng.choice(levels, SAMPLE, p=copies / copies.sum())
    shift = centre_of(sample) - centre_of(evidence.sample)
    larger = replace(
        evidence,
        sample=sample - shift,
        positive=evidence.positive - shift,
        negative=evidence.negative - shift,
        items=evidence.items + round(copies.sum()) - len(copies),
    )
    return Case(case.model, larger, case.answers, *_runs(levels - shift, relevant, copies))


def _jointly(dataset: Dataset, state: SearchState[ScoredRanking]) -> Case:
    """As a class of a project with the same labels."""
    answers, rows = state.answers, state.ranking.rows
    matches = np.repeat([1.0, 0.0], [len(answers.positive), len(answers.negative)])[:, None]
    labelled, text = take(dataset.vectors, answers.rows), state.ranking.feedback.text
    model = JointModel.fit(dataset.profile, labelled, matches, [text])
    (evidence,) = model.evidence()
    levels = evidence.levels(model.scores(take(dataset.vectors, rows))[:, 0])
    return Case(JOINT, evidence, (), *_runs(levels, state.relevant[rows]))


def cases_of(dataset: Dataset, user: SimulatedUser, rng: np.random.Generator) -> Iterator[Case]:
    """Most users label a few batches. Some mark the top of the page, which asks them nothing."""
    items, rounds = len(user.relevant), rng.choice(list(ROUNDS), p=list(ROUNDS.values()))
    ranker = "auto"
    if rng.random() < OTHER_RANKERS and len(user.examples.rows) < 300:
        ranker, rounds = rng.choice([name for name in RANKERS if name != "auto"]), min(rounds, 12)
    strategy = rng.choice(["auto", "top", "random", "page"], p=[0.72, 0.04, 0.03, 0.21])
    target = 0.9 if rounds > 10 and rng.random() < 0.5 else None
    method = Method(ranker, strategy.replace("page", "top"), min(10, items // 10 + 1), target)
    rounds = min(rounds, int(0.7 * (items - len(user.examples.rows))) // method.batch_size)
    states = simulate(user, LocalSearcher(dataset, method, user.searcher_rng()))
    for done, state in enumerate(islice(states, rounds + 1)):
        if rng.random() > 4 / (done + 1) ** 0.8:
            continue
        ranking, relevant = state.ranking, state.relevant[state.ranking.rows]
        levels = ranking.evidence.levels(ranking.scores[ranking.rows])
        asked = () if strategy == "page" else ranking.asked
        yield (case := Case(ranker, ranking.evidence, asked, *_runs(levels, relevant)))
        if items > 5 * variants.TINY and rng.random() < ENLARGED:
            yield _enlarged(case, levels, relevant, rng)
        if 0 < len(state.answers.rows) <= MOST_ANSWERS and rng.random() < JOINTLY:
            yield _jointly(dataset, state)


def draw(path: Path, seed: Sequence[int]) -> list[Case]:
    """From one variant of a file."""
    rng, data = np.random.default_rng(seed), datasets.read(path)
    texts = datasets.class_texts(path, data) if rng.random() < 0.7 else None
    data = variants.collection(data, texts is not None, rng)
    dataset = Dataset.of(data.vectors, data.distances, int(rng.integers(2**32)))
    users = (variants.user(data, texts, rng) for _ in range(SEARCHES))
    return [case for user in users for case in cases_of(dataset, user, rng)]
