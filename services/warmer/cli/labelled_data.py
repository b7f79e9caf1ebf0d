"""Reads a collection whose items have classes, for `warmer eval` and the benchmarks."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.progress import track

from warmer.learning.arrays import Ints, Vectors, stack
from warmer.learning.distances import DISTANCES
from warmer.media.encoders.presets import preset_encoders
from warmer.media.errors import MediaError
from warmer.media.pool import MediaPool
from warmer.media.records import Failure
from warmer.readers.columns import find_column
from warmer.readers.folders import Listing, walk
from warmer.readers.labels.folders import class_folders
from warmer.readers.vector_files import open_vectors
from warmer.server.settings import Settings
from warmer.storage.features import Feature, senses_of

CLASS_COLUMNS = ("class", "classes", "label", "labels", "category")
_NO_CLASS = ("", "-1")
_CHUNK_ROWS = 10_000

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class LabelledData:
    """`classes` (n,) is negative for an item of no class. `skipped` holds (file, reason)."""

    vectors: Vectors
    distances: dict[str, str]
    classes: Ints
    skipped: Sequence[tuple[str, str]] = ()
    senses: Mapping[str, str] = field(default_factory=dict)  # as `senses_of` gives them


def read_folder(
    root: Path, preset: str, model: str | None = None, precision: str | None = None
) -> LabelledData:
    """One item per file, whose class is its folder directly under `root`, or under a split's.

    A file's frames or windows are averaged. As separate items they would find each other, and
    every encoder would look good.
    """
    chosen = preset_encoders(preset, model)
    encoders = {name: spec.for_new_feature(precision=precision) for name, spec in chosen.items()}
    listing = _listed(root)
    names = [name for name, _ in listing.files]
    depths = zip(names, class_folders(names), strict=True)
    classes = {name: name.split("/")[depth] for name, depth in depths if depth is not None}
    if not classes:
        raise MediaError(f"{root} holds no folder with media files. Give each class a folder.")
    settings = Settings()
    rows, folders, skipped = [], [], list(listing.failed)
    pool = MediaPool(
        settings.threads, settings.seconds_per_file, settings.decoder_memory_bytes, settings.device
    )
    with closing(pool):
        described = {feature: pool.describe(spec) for feature, spec in encoders.items()}
        encoders = {feature: each.spec for feature, each in described.items()}
        distances = {feature: each.distance for feature, each in described.items()}
        results = pool.encode_files([path for _, path in listing.files], encoders)
        for (name, _), result in zip(tracked(listing.files, "Encoding"), results, strict=True):
            if isinstance(result, Failure):
                skipped.append((name, result.reason))
                continue
            rows.append({f: np.mean([p.vectors[f] for p in result.parts], 0) for f in encoders})
            folders.append(classes.get(name, ""))
    if not rows:
        name, reason = skipped[0]
        raise MediaError(f"The {preset} preset could read none of the files. {name}: {reason}")
    vectors = {feature: np.array([row[feature] for row in rows]) for feature in encoders}
    senses = senses_of(
        Feature(0, n, e.dim, e.distance, sense=e.sense) for n, e in described.items()
    )
    return _checked(LabelledData(vectors, distances, _numbered(folders), skipped, senses))


def read_vectors(path: Path, distance: str = "cosine", column: str | None = None) -> LabelledData:
    """Any file of vectors that `warmer ingest` reads, with the classes in one of its columns."""
    file = open_vectors(path)
    chunks = list(file.chunks(_CHUNK_ROWS))
    if not chunks:
        raise MediaError(f"{path.name} holds no vectors.")
    rows = [row for chunk in chunks for row in chunk.metadata]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    found = find_column(columns, [column] if column else CLASS_COLUMNS)
    if found is None:
        remedy = (
            f"Name it with --class-column. It has: {', '.join(columns)}."
            if columns
            else "Add one, as in np.savez(path, vectors=x, classes=y) with y of shape (n,)."
        )
        raise MediaError(
            f"{path.name} has no column {column or 'of classes'}, with one value for each vector. "
            + remedy
        )
    vectors = stack([chunk.vectors for chunk in chunks])
    classes = _numbered([row.get(found, "") for row in rows])
    return _checked(LabelledData(vectors, dict.fromkeys(vectors, distance), classes))


def tracked(steps: Sequence[T], description: str) -> Iterable[T]:
    """The steps, with a progress bar if there is a terminal to show it."""
    console = Console(stderr=True)
    return track(
        steps, description, console=console, transient=True, disable=not console.is_terminal
    )


def _listed(root: Path) -> Listing:
    """What `walk` finds, and the classes that are links: a usual way to pick some of a data set."""
    listing = walk(root)
    for link in sorted(root.glob("[!.]*")):
        if link.is_symlink() and link.is_dir():
            linked = walk(link)
            listing.files += [(f"{link.name}/{name}", path) for name, path in linked.files]
            listing.failed += [(f"{link.name}/{name}", why) for name, why in linked.failed]
    return listing


def _numbered(classes: Sequence[object]) -> Ints:
    if any(isinstance(value, list | dict) for value in classes):
        raise MediaError("An item's class must be one name or number, not a list or an object.")
    whole = (int(c) if isinstance(c, float) and c.is_integer() else c for c in classes)
    names, numbers = np.unique([str(value).strip() for value in whole], return_inverse=True)
    return np.where(np.isin(names, _NO_CLASS)[numbers], -1, numbers)


def _checked(labelled: LabelledData) -> LabelledData:
    for feature, distance in labelled.distances.items():
        fault = DISTANCES[distance].fault(labelled.vectors[feature])
        if fault and feature not in labelled.senses:  # whose zeros mean that an item lacks it
            raise MediaError(f"Row {fault[0]} of feature {feature!r} {fault[1]}.")
    classes = labelled.classes
    if np.bincount(classes[classes >= 0]).max(initial=0) < 2:
        raise MediaError("No class has two items, so a search would have nothing to find.")
    if (classes == classes[0]).all():
        raise MediaError("All items have the same class, so every ranking would be perfect.")
    return labelled
