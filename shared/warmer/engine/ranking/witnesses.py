"""Turning the labels on files into examples, by choosing some of each file's parts."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from warmer.engine.collections.naming import Located
from warmer.engine.index.selections import Selection
from warmer.engine.index.snapshots import Snapshot
from warmer.engine.ranking.recipes import Fitter, Reader, Recipe
from warmer.learning.arrays import Ints
from warmer.learning.gp.witnesses import Bag, choose
from warmer.learning.rankers.examples import examples
from warmer.storage.catalog.event_table import LabelKind


def _bags(
    snapshot: Snapshot, named: Located, kinds: Sequence[LabelKind], among: Selection | None
) -> dict[int, Bag]:
    """By label, in an order that ids do not affect. A part's own label overrides its file's."""
    free = ~np.isin(named.parts, named.items)
    free &= True if among is None else among.has(named.parts)
    owners, parts = named.owners[free], named.parts[free]
    hashes = snapshot.column("vector_hash", parts)
    order = np.lexsort((hashes, owners))
    bounds = np.searchsorted(owners, np.arange(len(kinds) + 1)).tolist()
    is_positive = np.array([kind == "positive" for kind in kinds])
    # A positive part is its positive file's witness already, and another might not match.
    explained = named.owners[np.isin(named.parts, named.items[is_positive])]
    bags = []
    for label in np.setdiff1d(named.owners, explained[is_positive[explained]]).tolist():
        own, whole = order[bounds[label] : bounds[label + 1]], named.items[label : label + 1]
        members = np.append(whole[whole >= 0], parts[own])
        if kinds[label] != "skip" and len(members):
            bag = Bag(members, kinds[label] == "positive", bool(whole[0] >= 0))
            bags.append((hashes[own[:1]].tolist(), label, bag))
    return {label: bag for _, label, bag in sorted(bags, key=lambda each: each[:2])}


def witnesses(
    fitter: Fitter,
    recipe: Recipe,
    read: Reader,
    snapshot: Snapshot,
    named: Located,
    kinds: Sequence[LabelKind],
    among: Selection | None,
) -> list[tuple[int, int]]:
    """Row ids, each with the index of its label. `recipe` holds the labels that are on no file.

    `among` marks the parts that may be chosen. For given parts it must always be the same, or None.
    """

    def rows_of(positions: Ints) -> Ints:
        return snapshot.column("row", positions)

    def compute() -> list[tuple[int, int]]:
        if not (bags := _bags(snapshot, named, kinds, among)):
            return []
        profile, feedback = fitter.profile_of(recipe, read), fitter.feedback(recipe, read)
        labelled = examples(profile, feedback, [feedback.query])
        chosen = choose(profile, [*bags.values()], snapshot.vectors, labelled, feedback.text)
        labels = np.repeat([*bags], [len(each) for each in chosen]).tolist()
        return list(zip(rows_of(np.concatenate(chosen)).tolist(), labels, strict=True))

    digest = blake2b(f"{recipe.model_dump_json()} {kinds} {among is None}".encode(), digest_size=16)
    for array in (named.owners, rows_of(named.parts), rows_of(named.items[named.items >= 0])):
        digest.update(array.tobytes())
    return fitter.results.get(("witnesses", digest.digest()), 400 * len(kinds), compute)
