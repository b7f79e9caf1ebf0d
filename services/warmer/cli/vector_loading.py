"""`warmer ingest` for a file of vectors, or a folder of its shards."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from warmer.cli.bookmarks import Bookmark, Place
from warmer.cli.terminal import counted, progress, say, warn
from warmer.cli.vector_collections import (
    distance_of,
    fitting_features,
    receiving,
    report_loaded,
    wait_for_index,
)
from warmer.client import Collection, Invalid, NotFound, Warmer
from warmer.client.packing import pack_rows
from warmer.learning.distances import DISTANCES
from warmer.readers.metadata_files import unjoined_sentence
from warmer.readers.shards import files_under
from warmer.readers.vector_files import Chunk, VectorFile, open_vectors
from warmer.schemas import collections
from warmer.schemas.base import check_id, check_metadata
from warmer.storage.features import vector_fault

CHUNK_ROWS = 1000


@dataclass(frozen=True)
class VectorLoad:
    """`distances` holds "cosine", or "rgb=chi2" for one feature."""

    path: Path
    distances: Sequence[str] = ()
    id_column: str | None = None
    vector_columns: Sequence[str] | None = None
    id_prefix: str = ""
    metadata: Path | None = None
    metadata_key: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    # Left out of `inputs`, since it changes no row.
    dtype: collections.NumberType | None = field(default=None, repr=False)

    def open(self) -> VectorFile:
        return open_vectors(
            self.path,
            self.id_column,
            self.vector_columns,
            metadata=self.metadata,
            metadata_key=self.metadata_key,
            encoding=self.encoding,
            delimiter=self.delimiter,
        )

    def inputs(self) -> str:
        """Differs whenever the rows might. ctime moves even if a copy keeps the old mtime."""
        given = [path for path in (self.path, self.metadata) if path]
        paths = [each for p in given for each in (sorted(files_under(p)) if p.is_dir() else [p])]
        files = [path.stat() for path in paths]
        stamps = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in files]
        return ascii((stamps, replace(self, path=Path(), metadata=None, distances=())))


def _feature_names(load: VectorLoad, file: VectorFile, info: collections.Collection) -> list[str]:
    return fitting_features(info, load.path.name, file.features, load.distances, load.dtype)


def _holds(collection: Collection, chunk: Chunk, row: int) -> bool:
    with suppress(NotFound, IndexError):
        stored, info = collection.item(chunk.ids[row]).vectors, collection.info()
        features = info.features | info.pending_features
        return all(
            np.array_equal(stored.get(name, []), v[row].astype(features[name].dtype))
            for name, v in chunk.vectors.items()
        )
    return False


def _is_intact(collection: Collection, place: Place, revision: int, chunk: Chunk) -> bool:
    """`chunk` begins with the last acknowledged row. The next request may have landed unheard."""
    if revision == place.revision + 1:
        return _holds(collection, chunk, 0) and _holds(collection, chunk, 1)
    return revision == place.revision and _holds(collection, chunk, 0)


def _items(chunks: Iterable[Chunk]) -> Iterator[dict[str, Any]]:
    for chunk in chunks:
        rows = zip(chunk.ids, pack_rows(chunk.vectors), chunk.metadata, chunk.fields, strict=True)
        for item_id, vectors, metadata, fields in rows:
            item = {"id": item_id, "vectors": vectors, **fields}
            yield item | {"metadata": metadata} if metadata else item


class _Loader:
    def __init__(self, warmer: Warmer, name: str, load: VectorLoad) -> None:
        self.collection, self.bookmark = (
            warmer.collection(name),
            Bookmark(warmer.url, name, load.path),
        )
        self.load, self.inputs, self.file = load, load.inputs(), load.open()
        self.upsert = partial(self.collection.upsert_stream, numbered=self.file.is_numbered())

    def chunks(self, names: Sequence[str], skip: int) -> Iterator[Chunk]:
        for chunk in self.file.chunks(CHUNK_ROWS, skip):
            vectors = dict(zip(names, chunk.vectors.values(), strict=True))
            yield replace(chunk.prefixed(self.load.id_prefix), vectors=vectors)

    def remaining(self, info: collections.Collection) -> tuple[Place, Iterator[dict[str, Any]]]:
        names = _feature_names(self.load, self.file, info)
        if place := self.bookmark.read():
            if place.inputs == self.inputs:
                chunks = self.chunks(names, place.rows - 1)
                first = next(chunks, None)
                if first and _is_intact(self.collection, place, info.revision, first):
                    say(f"Resuming after row {place.rows:,}.")
                    self.file.unjoined.clear()  # the skipped rows may have used any of them
                    items = _items(chain([first], chunks))
                    next(items)
                    return place, items
            say("The file, the options or the collection have changed; starting from the top.")
        if info.items and self.file.is_numbered():
            self.rehearse(names)
        return Place(inputs=self.inputs, items_before=info.items), _items(self.chunks(names, 0))

    def rehearse(self, names: Sequence[str]) -> None:
        """So that a number which is taken stops the load before any row is in."""
        done = 0
        with progress("rows checked", self.file.rows) as show:
            for rows, _ in self.upsert(_items(self.chunks(names, 0)), dry_run=True):
                show(done := done + rows)

    def send(self) -> Place:
        place, items = self.remaining(self.collection.info())
        with progress("rows", self.file.rows, place.rows) as show:
            try:
                for at, (rows, written) in enumerate(self.upsert(items)):
                    for line in () if at else self.file.columns():
                        say(line)
                    place.rows, place.revision = place.rows + rows, written.revision
                    self.bookmark.write(place)
                    show(place.rows)
            except BaseException:
                if place.rows:
                    _report(self.file)
                    say(f"Stopped; the first {counted(place.rows, 'row')} are in.", err=True)
                raise
        return place


def load_vectors(warmer: Warmer, name: str, load: VectorLoad) -> None:
    loader = _Loader(warmer, name, load)
    collection, file = loader.collection, loader.file
    with receiving(warmer, name, file.features, load.distances, load.dtype):
        place = loader.send()
    _report(file)
    items = wait_for_index(collection)
    loader.bookmark.remove()
    report_loaded(name, place.rows, items, place.rows - (items - place.items_before))
    _report_unjoined(file)


def check_vectors(load: VectorLoad) -> None:
    """Reads every row as a load would, and asks no server."""
    file = load.open()
    chosen = distance_of(load.distances, file.features)
    distances = {name: kind or "cosine" for name, kind in chosen.items()}
    if unknown := set(distances.values()) - DISTANCES.keys():
        raise Invalid(f"--distance: {min(unknown)!r} is none of {', '.join(DISTANCES)}")
    for line in file.columns():
        say(line)
    rows, hashes = 0, []
    with progress("rows", file.rows) as show:
        for chunk in file.chunks(CHUNK_ROWS):
            _check(chunk.prefixed(load.id_prefix), distances, load.dtype or "float32")
            hashes.append(np.fromiter(map(hash, chunk.ids), np.int64))
            show(rows := rows + len(chunk.ids))
    _report(file)
    say(f"Would load {counted(rows, 'row')}. Nothing was sent.")
    if repeated := rows - len(np.unique(np.concatenate(hashes))):
        say(f"{counted(repeated, 'row')} would replace an earlier row with the same id.")
    _report_unjoined(file)


def _check(chunk: Chunk, distances: dict[str, str], dtype: str) -> None:
    for name, distance in distances.items():
        if fault := vector_fault(chunk.vectors[name], distance, dtype):
            raise Invalid(f"item {chunk.ids[fault[0]]!r}: feature {name!r} {fault[1]}")
    for item_id, metadata in zip(chunk.ids, chunk.metadata, strict=True):
        try:
            check_id(item_id)
            check_metadata(metadata)
        except ValueError as error:
            raise Invalid(f"item {item_id[:100]!r}: {error}") from None


def _report(file: VectorFile) -> None:
    for note in file.notes():
        warn(note)


def _report_unjoined(file: VectorFile) -> None:
    if file.unjoined:
        say(unjoined_sentence(file.unjoined))
