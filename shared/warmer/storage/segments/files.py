"""Segment files: a block's columns, postings and candidate index, written once and then mapped."""

import gc
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import orjson
from numpy.typing import NDArray

from warmer.learning.arrays import Floats, Ints, take
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.segment_table import SegmentRecord
from warmer.storage.features import Feature, item_bytes
from warmer.storage.hashes import id_hashes
from warmer.storage.indexes.interface import CandidateIndex, Fetch, Searcher
from warmer.storage.indexes.points import PointMap
from warmer.storage.segments.blocks import (
    CHUNK_BYTES,
    COLUMNS,
    LOOKUPS,
    Block,
    Column,
    ParentColumn,
    read_blocks,
)
from warmer.storage.segments.filters import PARENT, Postings
from warmer.storage.segments.manifests import REMOTE_MARK, is_outdated
from warmer.storage.strings import Strings, offsets_of
from warmer.storage.subsets import Subset

SAMPLE_BYTES = 128 * 2**20
SAMPLE_ROWS_PER_ROOT = 40
COLUMN_FILES: dict[Column, str] = {name: name for name in COLUMNS} | {"vector_hash": "hash"}


@dataclass(frozen=True, eq=False)
class IndexedBlock:
    """A segment, or a block of the tail, with a way to find a probe's best items in it."""

    block: Block
    index: Callable[[], tuple[PointMap, Searcher]]


@dataclass(frozen=True, eq=False)
class _Scan:
    points: Floats

    def search(
        self, query: Floats, count: int, allowed: Subset, effort: int
    ) -> tuple[Ints, Floats]:
        positions = allowed.positions()
        values = (self.points @ query)[positions]
        best = np.argpartition(values, -count)[-count:] if len(values) > count else slice(None)
        return positions[best], values[best]


def unindexed(block: Block, features: Sequence[Feature]) -> IndexedBlock:
    """A block of the tail, which is scanned. Small collections never need its points."""

    @cache
    def index() -> tuple[PointMap, Searcher]:
        point_map = PointMap.fit(features, take(block.vectors, slice(64)))
        return point_map, _Scan(point_map.points(block.vectors))

    return IndexedBlock(block, index)


def _map_vectors(path: Path, feature: Feature) -> Floats:
    return feature.to_array(np.memmap(path, mode="r"))


def _copy_items(blocks: Iterable[Block], features: Sequence[Feature], folder: Path) -> int:
    """Stream the blocks' vectors and documents to files, and save their other columns."""
    columns: dict[Column, list[Ints]] = {name: [] for name in COLUMNS}
    lengths: list[Ints] = []
    with ExitStack() as stack:
        names = ["documents", *(f"vectors_{feature.id}" for feature in features)]
        files = [stack.enter_context((folder / name).open("wb")) for name in names]
        for block in blocks:
            files[0].write(block.documents.data.data)
            for file, feature in zip(files[1:], features, strict=True):
                file.write(block.vectors[feature.name].data)
            for column, values in block.columns.items():
                columns[column].append(values)
            lengths.append(np.diff(block.documents.offsets))
    if not lengths:
        return 0
    joined = {name: np.concatenate(pieces) for name, pieces in columns.items()}
    offsets = offsets_of(np.concatenate(lengths))
    postings = Postings.of(Strings(np.asarray(np.memmap(folder / "documents", mode="r")), offsets))
    for name, array in {
        **{COLUMN_FILES[name]: values for name, values in joined.items()},
        **{f"{COLUMN_FILES[name]}_order": np.argsort(joined[name]) for name in LOOKUPS},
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
        blocks = read_blocks(connection, collection_id, features, *revisions)
        size = _copy_items(blocks, features, folder)
    if size:
        vectors = {f.name: _map_vectors(folder / f"vectors_{f.id}", f) for f in features}
        row_bytes = item_bytes(features)
        wanted = min(SAMPLE_ROWS_PER_ROOT * int(size**0.5), SAMPLE_BYTES // row_bytes)
        sample = take(vectors, np.sort(np.argsort(np.load(folder / "hash.npy"))[:wanted]))
        point_map = PointMap.fit(features, sample)
        np.save(folder / "centres.npy", np.concatenate(point_map.centres))
        np.save(folder / "scales.npy", point_map.scales)
        step = min(4096, max(1, CHUNK_BYTES // row_bytes))
        points = (point_map.points(take(vectors, slice(i, i + step))) for i in range(0, size, step))
        compact = all(feature.is_compact for feature in features)
        columns = _directory_columns(folder) if index.is_remote else None
        index.build(segment_id, folder, size, point_map.points(sample), points, compact, columns)
        if index.is_remote:
            (folder / REMOTE_MARK).write_text("The index holds this segment's directory.\n")
    return size


def _load(fetch: Fetch, name: str) -> NDArray[Any]:
    return np.asarray(np.load(fetch(f"{name}.npy"), mmap_mode="r"))


def _postings(fetch: Fetch, size: int) -> Postings:
    terms = Strings(_load(fetch, "terms"), _load(fetch, "term_offsets"))
    return Postings(size, terms, _load(fetch, "posting_offsets"), _load(fetch, "postings"))


def _directory_columns(folder: Path) -> dict[str, Ints]:
    return {name: _load(folder.joinpath, file) for name, file in COLUMN_FILES.items()}


def _block(fetch: Fetch, documents: Strings, vectors: Mapping[str, Floats]) -> Block:
    columns = {name: _load(fetch, file) for name, file in COLUMN_FILES.items()}
    orders = {name: _load(fetch, f"{name}_order") for name in LOOKUPS}
    return Block(columns, documents, vectors, orders, _postings(fetch, len(documents)))


def _outdated_block(fetch: Fetch, documents: Strings, vectors: Mapping[str, Floats]) -> Block:
    """From when a key was the hash of its id. Its postings lack terms, so they are made anew."""
    parts = np.unique(_postings(fetch, len(documents)).holders(PARENT, b"a", b"z"))
    parents = np.full(len(documents), -1)
    parents[parts] = id_hashes([orjson.loads(each)["parent"] for each in documents.take(parts)])
    files = COLUMN_FILES | {"id_hash": "key"}
    columns = {
        n: parents if n in get_args(ParentColumn) else _load(fetch, files[n]) for n in COLUMNS
    }
    orders = {name: _load(fetch, f"{files[name]}_order") for name in LOOKUPS}
    return Block(columns, documents, vectors, orders)


def point_map_of(features: Sequence[Feature], centres: Floats, scales: Floats) -> PointMap:
    """From the arrays of those names among a segment's files."""
    ends = np.cumsum([feature.dim for feature in features])
    return PointMap(features, np.split(centres, ends[:-1]), scales.tolist())


def open_segment(
    record: SegmentRecord, features: Sequence[Feature], index: CandidateIndex, fetch: Fetch
) -> IndexedBlock:
    load = partial(_load, fetch)
    text = np.asarray(np.memmap(fetch("documents"), mode="r"))
    documents = Strings(text, load("document_offsets"))
    vectors = {f.name: _map_vectors(fetch(f"vectors_{f.id}"), f) for f in features}
    block = (_outdated_block if is_outdated(record.manifest) else _block)(fetch, documents, vectors)
    if len(text) != documents.offsets[-1] or any(len(x) != record.size for x in vectors.values()):
        raise ValueError("its documents or vectors are cut short")
    point_map = point_map_of(features, load("centres"), load("scales"))
    searcher = index.open(record.id, fetch)
    return IndexedBlock(block, lambda: (point_map, searcher))
