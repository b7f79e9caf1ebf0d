"""The collection that `warmer ingest` or `warmer import` fills with vectors.

`distances` holds the values of `--distance`: "cosine", or "rgb=chi2" for one feature.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from warmer.cli.number_types import check_dtype
from warmer.cli.terminal import counted, say
from warmer.client import Collection, Invalid, NotFound, Problem, Warmer
from warmer.readers.feature_names import Dims, feature_names
from warmer.schemas import collections
from warmer.schemas.collections import NumberType


def distance_of(distances: Sequence[str], features: Iterable[str]) -> dict[str, str | None]:
    given = {name: kind for name, _, kind in (each.rpartition("=") for each in distances)}
    chosen = {name: given.get(name, given.get("")) for name in features}
    if unknown := given.keys() - {"", *chosen}:
        raise Invalid(f"--distance: no feature {min(unknown)!r}, only {', '.join(chosen)}")
    return chosen


def fitting_features(
    info: collections.Collection,
    file: str,
    found: Dims,
    distances: Sequence[str],
    dtype: NumberType | None,
) -> list[str]:
    """The collection's name for each of the file's features, if the two fit."""
    active, pending = (
        {name: feature.dim for name, feature in each.items()}
        for each in (info.features, info.pending_features)
    )
    names = feature_names(file, found, info.name, active, pending)
    check_dtype(info, dtype)
    known = info.features | info.pending_features
    for name, distance in distance_of(distances, names).items():
        if distance not in (None, known[name].distance):
            raise Invalid(
                f"the collection {info.name!r} uses {known[name].distance} for {name!r}, not "
                f"{distance}; leave out --distance, or choose another name"
            )
    return names


@contextmanager
def receiving(
    warmer: Warmer, name: str, found: Dims, distances: Sequence[str], dtype: NumberType | None
) -> Iterator[None]:
    """Creates the collection if need be, and takes it back if the load fails before any row."""
    collection = warmer.collection(name)
    try:
        is_new = not collection.info()
    except NotFound:
        features = {
            feature: {"dim": found[feature], "distance": distance or "cosine"}
            for feature, distance in distance_of(distances, found).items()
        }
        is_new = bool(warmer.create_collection(name, features=features, dtype=dtype))
    try:
        yield
    except Exception:
        with suppress(Problem):  # an empty leftover would bind the next try to its distance
            if is_new and not collection.info().revision:
                collection.delete()
        raise


def wait_for_index(collection: Collection) -> int:
    """Returns how many items it has."""
    if collection.info().indexing:
        say("All rows can be searched. Waiting for the index.")
    return collection.wait_until_indexed().items


def report_loaded(name: str, rows: int, items: int, replaced: int) -> None:
    say(f"Loaded {counted(rows, 'row')}. {name!r} has {counted(items, 'item')}.")
    if replaced > 0:
        say(f"{counted(replaced, 'row')} replaced an item or an earlier row with the same id.")
