"""What batches, counts and audits deal in: items, or files if the search groups by `parent`.

A file scores as its best part, and that part stands for it.
"""

from collections.abc import Sequence

import numpy as np

from warmer.engine.collections.naming import as_array
from warmer.engine.index.selections import Selection
from warmer.engine.ranking import candidates, grouping
from warmer.engine.ranking.scoring import against, ordered
from warmer.engine.ranking.views import View
from warmer.learning.arrays import Floats, Ints
from warmer.learning.models.model import HEAD

MOST_PARTS_PER_DRAW = 20
"""A sample of long files is smaller than was asked, so that it holds a bounded number of parts."""

FEWEST_FILES = 100


def units(view: View, positions: Ints) -> Ints:
    """A number for each position, the same for those of one file."""
    return view.snapshot.files(positions) if view.state.settings.by_file else positions


def distinct(view: View, positions: Ints) -> Ints:
    """The rising indexes of those positions that are the first of their file."""
    if not view.state.settings.by_file:
        return np.arange(len(positions))
    return grouping.first_of_each(view.snapshot.files(positions))


def number(view: View, allowed: Selection) -> int:
    if not view.state.settings.by_file:
        return allowed.count
    return len(np.unique(view.snapshot.files(allowed.positions())))


def without(view: View, allowed: Selection, positions: Ints) -> Selection:
    """`allowed` less these items, and less the rest of their files."""
    if view.state.settings.by_file:
        allowed = allowed.without(view.snapshot.in_files(np.unique(view.snapshot.files(positions))))
    return allowed.without(positions)


def without_named(view: View, allowed: Selection, ids: Sequence[str]) -> Selection:
    """The same for ids, which may be those of files."""
    positions = view.visible.items(keys := as_array(view.visible.keys_of(ids).values()))
    if view.state.settings.by_file:
        allowed = allowed.without(view.snapshot.in_files(keys))
    return without(view, allowed, positions[positions >= 0])


def keys(view: View, positions: Ints) -> Ints:
    """The key of each item, or of its file."""
    snapshot = view.snapshot
    by_file = view.state.settings.by_file
    return snapshot.files(positions) if by_file else snapshot.column("key", positions)


def confirming(view: View) -> tuple[Ints, Ints]:
    """The positions of the items that confirm a match, and the key of that match for each.

    They pass the search's filter, whereas any label teaches. A positive file is confirmed through
    each of its parts that is not negative, unless it is an item and items are counted.
    """
    labelled, by_file = view.labelled, view.state.settings.by_file
    items, owners, parts = labelled.located.items, labelled.located.owners, labelled.located.parts
    speaks = (by_file | (items[owners] < 0)) & ~np.isin(parts, items[labelled.has("negative")])
    labels = np.append(np.arange(len(items)), owners[speaks])
    positions = np.append(items, parts[speaks])
    counts = labelled.has("positive")[labels] & view.eligible().has(positions)
    labels, positions = labels[counts], positions[counts]
    return positions, keys(view, positions) if by_file else as_array(view.state.labels)[labels]


def confirmed(view: View) -> Ints:
    """A position to stand for each match that the user has confirmed."""
    positions, matches = confirming(view)
    return positions[grouping.first_of_each(matches)]


def undecided(view: View) -> Selection:
    """The items that may still be matches. One confirmed part decides its file."""
    allowed = view.unlabelled
    return without(view, allowed, confirmed(view)) if view.state.settings.by_file else allowed


def best_of_each(view: View, positions: Ints, scores: Floats) -> tuple[Ints, Floats]:
    if not view.state.settings.by_file:
        return positions, scores
    order = ordered(scores, view.snapshot.column("key", positions))
    best = order[distinct(view, positions[order])]
    return positions[best], scores[best]


def scored(view: View, allowed: Selection, cutoff: float | None = None) -> tuple[Ints, Floats]:
    """The position and the score of each item or file, exact enough for this cut-off."""
    positions = allowed.positions()
    return best_of_each(view, positions, against(view.ranking.scores, positions, cutoff))


def head(
    view: View, allowed: Selection, reorder: bool = True, depth: int = HEAD
) -> candidates.Head:
    depth = HEAD if view.state.settings.by_file else depth  # many may be parts of one file
    found = candidates.head(view.ranking, allowed, reorder=reorder, depth=depth)
    kept = distinct(view, found.positions)
    return candidates.Head(found.positions[kept], found.scores[kept])


def sample(view: View, allowed: Selection, size: int, rng: np.random.Generator) -> Ints:
    """Random items or files. A file's chance does not depend on how many parts it has."""
    if not view.state.settings.by_file:
        return candidates.sample(view.snapshot, allowed, size, rng)
    positions = allowed.positions()
    if not len(positions):
        return positions
    files, sizes = np.unique(owners := view.snapshot.files(positions), return_counts=True)
    size = min(size, max(FEWEST_FILES, int(size * MOST_PARTS_PER_DRAW / sizes.mean())))
    drawn = rng.permutation(files)[:size]
    positions = positions[np.isin(owners, drawn)]
    best, _ = best_of_each(view, positions, view.ranking.scores(positions))
    return rng.permutation(best)


def head_and_tail(view: View, allowed: Selection, size: int) -> tuple[Ints, Floats, Floats]:
    """The head's positions, its scores and then `size` random others', and what each stands for."""
    best = head(view, allowed, reorder=False)
    rest = without(view, allowed, best.positions)
    rng = np.random.default_rng(view.examples.recipe.seed)
    tail = candidates.scan(view.ranking, sample(view, rest, size, rng))
    weights = np.repeat([1, number(view, rest) / max(len(tail), 1)], [len(best.scores), len(tail)])
    return best.positions, np.append(best.scores, tail), weights
