"""Segment files: a part's columns, postings and candidate index, written once and then mapped."""

import gc
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warmer.learning.arrays import Bools, Floats, Ints, take
from warmer.storage.candidate_index import CandidateIndex, Fetch, Searcher
from warmer.storage.catalog import Catalog
from warmer.storage.filters import Postings
from warmer.storage.lifting import Lifting
from warmer.storage.parts import CHUNK_BYTES, COLUMNS, LOOKUPS, Part, read_parts
from warmer.storage.records import Feature
from warmer.storage.strings import Strings, offsets_of

SAMPLE_BYTES = 128 * 2**20
SAMPLE_ROWS_PER_ROOT = 40


@dataclass(frozen=True, eq=False)
class Segment:
    part: Part
    index: Callable[[], tuple[Lifting, Searcher]]


@dataclass(frozen=True, eq=False)
class _Scan:
    points: Floats

    def search(self, query: Floats, count: int, allowed: Bools, effort: int) -> tuple[Ints, Floats]:
        positions = np.flatnonzero(allowed)
        values = (self.points @ query)[positions]
        best = np.argpartition(values, -count)[-count:] if len(values) > count else slice(None)
        return positions[best], values[best]


def unindexed(part: Part, features: Sequence[Feature]) -> Segment:
    """A run of the tail, which is scanned. Small collections never need its points."""

    @cache
    def index() -> tuple[Lifting, Searcher]:
        lifting = Lifting.fit(features, take(part.vectors, slice(64)))
        return lifting, _Scan(lifting.points(part.vectors))

    return Segment(part, index)


def _map_vectors(path: Path, feature: Feature) -> Floats:
    return np.asarray(np.memmap(path, "<f4", "r")).reshape(-1, feature.dim)


def _copy_items(parts: Iterable[Part], features: Sequence[Feature], folder: Path) -> int:
    """Stream the parts' vectors and documents to files, and save their other columns."""
    columns: dict[str, list[NDArray[Any]]] = {name: [] for name in (*COLUMNS, "lengths")}
    with ExitStack() as stack:
        names = ["documents", *(f"vectors_{feature.id}" for feature in features)]
        files = [stack.enter_context((folder / name).open("wb")) for name in names]
        for part in parts:
            arrays = [part.documents.data, *(part.vectors[feature.name] for feature in features)]
            for file, array in zip(files, arrays, strict=True):
                file.write(array.data)
            for name, values in {
                **part.columns,
                "lengths": np.diff(part.documents.offsets),
            }.items():
                columns[name].append(values)
    if not columns["lengths"]:
        return 0
    joined = {name: np.concatenate(pieces) for name, pieces in columns.items()}
    offsets = offsets_of(joined.pop("lengths"))
    postings = Postings.of(Strings(np.asarray(np.memmap(folder / "documents", mode="r")), offsets))
    for name, array in {
        **joined,
        **{f"{name}_order": np.argsort(joined[name]) for name in LOOKUPS},
        "document_offsets": offsets,
        "terms": postings.terms.data,
        "term_offsets": postings.terms.offsets,
        "postings": postings.positions,
        "posting_offsets": postings.offsets,
    }.items():
        np.save(folder / f"{name}.npy", array)
    return len(offsets) - 1


def build_segment(
    catalog_url: str,
    collection_id: int,
    features: Sequence[Feature],
    revisions: tuple[int, int],
    index: CandidateIndex,
    segment_id: str,
    folder: Path,
) -> int:
    """Write a segment's files into `folder` and return its size. Runs in a child process.

    It needs no transaction: an item that changes meanwhile moves to a later revision and leaves a
    tombstone, which hides its copy here if there is one.
    """
    gc.set_threshold(50_000)  # rows come by the thousand, and hold no cycles
    with closing(Catalog(catalog_url)) as catalog, catalog.read() as connection:
        parts = read_parts(connection, collection_id, features, *revisions)
        size = _copy_items(parts, features, folder)
    if size:
        vectors = {f.name: _map_vectors(folder / f"vectors_{f.id}", f) for f in features}
        row_bytes = 4 * sum(feature.dim for feature in features)
        wanted = min(SAMPLE_ROWS_PER_ROOT * int(size**0.5), SAMPLE_BYTES // row_bytes)
        sample = take(vectors, np.sort(np.argsort(np.load(folder / "hash.npy"))[:wanted]))
        lifting = Lifting.fit(features, sample)
        np.save(folder / "centres.npy", np.concatenate(lifting.centres))
        np.save(folder / "scales.npy", lifting.scales)
        step = min(4096, max(1, CHUNK_BYTES // row_bytes))
        points = (lifting.points(take(vectors, slice(i, i + step))) for i in range(0, size, step))
        index.build(segment_id, folder, size, lifting.points(sample), points)
    return size


def open_segment(
    segment_id: str, features: Sequence[Feature], index: CandidateIndex, fetch: Fetch
) -> Segment:
    def load(name: str) -> NDArray[Any]:
        return np.asarray(np.load(fetch(f"{name}.npy"), mmap_mode="r"))

    text = np.asarray(np.memmap(fetch("documents"), mode="r"))
    documents = Strings(text, load("document_offsets"))
    terms = Strings(load("terms"), load("term_offsets"))
    part = Part(
        {name: load(name) for name in COLUMNS},
        documents,
        {f.name: _map_vectors(fetch(f"vectors_{f.id}"), f) for f in features},
        {name: load(f"{name}_order") for name in LOOKUPS},
        Postings(len(documents), terms, load("posting_offsets"), load("postings")),
    )
    centres = np.split(load("centres"), np.cumsum([feature.dim for feature in features])[:-1])
    lifting = Lifting(features, centres, load("scales").tolist())
    searcher = index.open(segment_id, fetch)
    return Segment(part, lambda: (lifting, searcher))
