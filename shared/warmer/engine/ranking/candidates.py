"""Finding a model's best items without scoring them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.grouping import first_of_each
from warmer.engine.ranking.rankings import Ranking
from warmer.engine.ranking.scoring import (
    CHUNK,
    ROUNDING,
    ordered,
    quick_scores,
    stable_scores,
    vectors_to_score,
)
from warmer.engine.ranking.ties import first_copies, with_copies_in_order
from warmer.engine.ranking.word_matches import WordMatches
from warmer.learning.arrays import Floats, Ints, Vectors, stack, take
from warmer.learning.models.model import HEAD, Probe
from warmer.scheduling import second_thread

CANDIDATES = 1200
LEAST_PER_PROBE = 600
# Among more items than this, a probe's errors let more of them past the best. So the two numbers
# above grow with the root of the size, up to a factor.
USUAL_ITEMS, MOST_GROWTH = 1_000_000, 4
# An index has about the root of its size in lists, so this is how many of them are scanned.
LISTS_SCANNED = 20
LEAST_EFFORT = 4000


@dataclass(frozen=True, eq=False)
class Head:
    """Up to `HEAD` items, with their own scores."""

    positions: Ints
    scores: Floats

    def merits_before(self, others: Floats) -> Floats:
        """Its scores and others' after them. A reordered item competes with that of its place."""
        return np.append(np.sort(self.scores)[::-1], others)


def sample(snapshot: Snapshot, allowed: Selection, size: int, rng: np.random.Generator) -> Ints:
    """Random allowed positions, which stand for the same items on every replica."""
    collection, kept = snapshot.collection, allowed.count
    tries = 2 * size * collection.rows_created // max(kept, 1)
    if 32 * tries < kept:
        rows = collection.first_row + rng.choice(collection.rows_created, tries, replace=False)
        positions = snapshot.locate("row", rows)
        return positions[allowed.has(positions)][:size]
    positions = allowed.positions()
    draws = snapshot.column("vector_hash", positions) * (rng.integers(2**62) * 2 + 1)
    return positions[ordered(draws >> 1, snapshot.column("key", positions), size)]


def scan(ranking: Ranking, positions: Ints) -> Floats:
    """The scores of some items in any order, to the precision of float32."""
    chunks = np.array_split(positions, 1 + len(positions) // CHUNK)
    read = partial(vectors_to_score, ranking.snapshot)
    scores = np.concatenate([quick_scores(ranking.fitted.model, read(x)) for x in chunks])
    return ranking.with_words(scores, positions)


def _nearest(snapshot: Snapshot, allowed: Selection, probe: Probe, wanted: int) -> Ints:
    """The `wanted` best for one probe. A block is asked for about its share, unless it has more."""

    def ask(number: int, count: int) -> tuple[Ints, Floats]:
        held, span = snapshot.spans[number]
        point_map, searcher = held.indexed.index()
        effort = max(LEAST_EFFORT, int(LISTS_SCANNED * len(held.block) ** 0.5))
        query, offset = point_map.query(probe)
        positions, values = searcher.search(query, count, allowed.subsets[number], effort)
        return positions + span.start, values.astype(np.float64) + offset

    def best(limit: int) -> tuple[Ints, float]:
        positions, values = (np.concatenate(column) for column in zip(*hits, strict=True))
        if len(values) <= limit:
            return positions, -np.inf
        top = np.argpartition(values, -limit)[-limit:]
        return positions[top], values[top[0]]

    total = int(snapshot.starts[-1])
    counts = [min(wanted, 32 + 2 * wanted * len(held.block) // total) for held in snapshot.held]
    hits = second_thread.each(lambda number: ask(number, counts[number]), range(len(counts)))
    _, lowest = best(wanted)
    for index, (count, (_, values)) in enumerate(zip(counts, hits, strict=True)):
        if len(values) == count < wanted and values.min() >= lowest:
            hits[index] = ask(index, wanted)
    return best(wanted)[0]


def _probed(snapshot: Snapshot, allowed: Selection, probes: Sequence[Probe]) -> Ints:
    growth = np.clip((allowed.count / USUAL_ITEMS) ** 0.5, 1, MOST_GROWTH)
    wanted = int(growth * max(LEAST_PER_PROBE, CANDIDATES // len(probes)))
    found = [_nearest(snapshot, allowed, probe, wanted) for probe in probes]
    return found[0] if len(found) == 1 else np.unique(np.concatenate(found))


def _best_by_scan(ranking: Ranking, positions: Ints, depth: int) -> Ints:
    """A few more than `depth`. A tie for the last place is settled by exact scores and keys."""
    snapshot = ranking.snapshot
    wanted, scores = depth + depth // 10, ranking.own_scores(positions, exact=False)
    if ranking.compares_files:
        order = ordered(scores, snapshot.column("key", positions))
        best = order[first_of_each(ranking.snapshot.files(positions[order]))]
        positions, scores = positions[best], scores[best]
    if len(positions) <= wanted:
        return positions
    last = float(np.partition(scores, -wanted)[-wanted])
    margin = ROUNDING * (1 + abs(last))
    sure, tied = positions[scores > last + margin], positions[np.abs(scores - last) <= margin]
    if len(tied) > (room := wanted - len(sure)):
        tied = np.sort(tied)
        exact = ranking.own_scores(tied, exact=True)
        tied = tied[ordered(exact, snapshot.column("key", tied), room)]
    return np.append(sure, tied)


def _candidates(ranking: Ranking, allowed: Selection, exact: bool, depth: int = HEAD) -> Ints:
    snapshot, model = ranking.snapshot, ranking.fitted.model
    if allowed.count <= CANDIDATES:
        return allowed.positions()
    if exact or snapshot.is_small:
        return _best_by_scan(ranking, allowed.positions(), depth)
    if probes := model.probes():
        found = _probed(snapshot, allowed, probes)
        if len(found) >= HEAD:
            return found
        return np.union1d(found, _probed(snapshot, allowed, probes[:1]))
    return sample(snapshot, allowed, CANDIDATES, np.random.default_rng(ranking.recipe.seed))


def _read_and_scored(ranking: Ranking, positions: Ints) -> tuple[Vectors, Floats]:
    # Without reordering, the scores that a page shows must fall to their last bit.
    score = quick_scores if ranking.settings.reorder else stable_scores

    def work(half: Ints) -> tuple[Vectors, Floats]:
        vectors = vectors_to_score(ranking.snapshot, half)
        return vectors, score(ranking.fitted.model, vectors)

    if len(positions) <= HEAD or ranking.snapshot.is_small:  # too quick to be worth sharing
        return work(positions)
    halves = second_thread.each(work, np.array_split(positions, 2))
    return stack([vectors for vectors, _ in halves]), np.concatenate([s for _, s in halves])


def _by_vectors(
    ranking: Ranking, allowed: Selection, exact: bool, reorder: bool, depth: int = HEAD
) -> Head:
    """Kept, since a page, its batch and the next rounds' advice ask for the same."""
    snapshot, pairs = ranking.snapshot, zip(ranking.snapshot.held, allowed.subsets, strict=True)
    among = tuple((held.name, subset.digest) for held, subset in pairs)
    how = exact or snapshot.is_small, reorder, ranking.settings.reorder, ranking.compares_files
    find = partial(_find, ranking, allowed, exact, reorder, depth)
    return ranking.results.get((ranking.fitted.key, among, how, depth), 12 * depth, find)


def _find(ranking: Ranking, allowed: Selection, exact: bool, reorder: bool, depth: int) -> Head:
    positions = _candidates(ranking, allowed, exact, depth)
    # Scored in an order that does not depend on how this replica has laid out its items.
    positions = positions[np.argsort(ranking.snapshot.column("key", positions))]
    model = ranking.fitted.model
    vectors, scores = _read_and_scored(ranking, positions)
    first = first_copies(vectors)
    scores = scores[first]
    order = np.argsort(-scores, kind="stable")
    if ranking.compares_files:
        order = order[first_of_each(ranking.snapshot.files(positions[order]))]
    order = order[:depth]
    if reorder:
        best = order[: model.reorder_depth]
        reordered = best[model.reorder(take(vectors, best), scores[best])]
        best[:] = with_copies_in_order(reordered, first)
    return Head(positions[order], scores[order])


def _with_words(
    ranking: Ranking, words: WordMatches, allowed: Selection, exact: bool, reorder: bool
) -> Head:
    """The items that words lift are found apart, since the index knows nothing of that."""
    lifted = allowed & words.lifted
    positions = lifted.positions()
    others, plain = allowed.without(positions), Head(positions[:0], np.zeros(0, np.float32))
    if others:
        plain = _by_vectors(ranking, others, exact, reorder)
    if len(positions) > CANDIDATES and not (exact or ranking.snapshot.is_small):
        positions = np.union1d(words.best(positions, HEAD), _candidates(ranking, lifted, False))
    positions = positions[np.argsort(ranking.snapshot.column("key", positions))]
    own = stable_scores(ranking.fitted.model, ranking.snapshot.vectors(positions))
    own = ranking.with_words(own, positions)
    positions, scores = np.append(plain.positions, positions), np.append(plain.scores, own)
    merits = plain.merits_before(own)
    order = np.argsort(-merits, kind="stable")
    if ranking.compares_files:
        order = order[first_of_each(ranking.snapshot.files(positions[order]))]
    if reorder:
        chances = ranking.calibration.probabilities(merits[order])
        order = order[words.taking_turns(positions[order], chances)]
    return Head(positions[order[:HEAD]], scores[order[:HEAD]])


def head(
    ranking: Ranking,
    allowed: Selection,
    exact: bool = False,
    reorder: bool = True,
    depth: int = HEAD,
) -> Head:
    """The best items by their own scores, and then as the model and the words reorder them.

    They are reordered only if both the caller and the search's settings ask for it. A caller that
    reads fewer than `HEAD` items can say so by `depth`, and may then get only those.
    """
    words, reorder = ranking.words, reorder and ranking.settings.reorder
    if words and allowed & words.lifted:
        return _with_words(ranking, words, allowed, exact, reorder)
    return _by_vectors(ranking, allowed, exact, reorder, depth)
