"""Fills a collection with vectors: from a source that is read here, or by an import's job."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from warmer.cli.number_types import check_dtype
from warmer.cli.terminal import counted, progress, say, warn
from warmer.client import Collection, Invalid, NotFound, Problem, Warmer
from warmer.client.packing import pack_rows
from warmer.learning.distances import DISTANCES
from warmer.readers.intake import Chunk, Dims, Source, check_ids, checked, feature_names
from warmer.schemas import collections
from warmer.storage.features import Feature


@dataclass(frozen=True)
class Target:
    """`distances` holds the values of `--distance`: "cosine", or "rgb=chi2" for one feature."""

    collection: str
    distances: Sequence[str] = ()
    dtype: collections.NumberType | None = None
    id_prefix: str = ""
    text_encoder: str | None = None

    def check_text_encoder(self, info: collections.Collection) -> None:
        if self.text_encoder not in (None, *(f.text_encoder for f in info.features.values())):
            raise Invalid(
                f"the collection {info.name!r} was made without the text encoder "
                f"{self.text_encoder!r}; give it that with `warmer collections text-encoder`"
            )

    def distance_of(self, features: Iterable[str]) -> dict[str, str | None]:
        given = {name: kind for name, _, kind in (each.rpartition("=") for each in self.distances)}
        chosen = {name: given.get(name, given.get("")) for name in features}
        if unknown := given.keys() - {"", *chosen}:
            raise Invalid(f"--distance: no feature {min(unknown)!r}, only {', '.join(chosen)}")
        if unknown := set(given.values()) - DISTANCES.keys():
            raise Invalid(f"--distance: {min(unknown)!r} is none of {', '.join(DISTANCES)}")
        return chosen

    def new_features(self, found: Dims) -> list[Feature]:
        """Those that a new collection gets."""
        return [
            Feature(0, name, found[name], distance or "cosine", dtype=self.dtype or "float32")
            for name, distance in self.distance_of(found).items()
        ]

    def features_in(self, info: collections.Collection, source: str, found: Dims) -> list[Feature]:
        """The collection's feature for each that was found, if the two fit."""
        active, pending = (
            {name: feature.dim for name, feature in each.items()}
            for each in (info.features, info.pending_features)
        )
        names = feature_names(source, found, info.name, active, pending)
        check_dtype(info, self.dtype)
        self.check_text_encoder(info)
        known = info.features | info.pending_features
        for name, distance in self.distance_of(names).items():
            if distance not in (None, known[name].distance):
                raise Invalid(
                    f"the collection {info.name!r} uses {known[name].distance} for {name!r}, not "
                    f"{distance}; leave out --distance, or choose another name"
                )
        return [Feature(0, n, known[n].dim, known[n].distance, dtype=known[n].dtype) for n in names]


@contextmanager
def receiving(warmer: Warmer, target: Target, source: str, found: Dims) -> Iterator[list[Feature]]:
    """Creates the collection if need be, and takes it back if the load fails before any row."""
    collection, is_new = warmer.collection(target.collection), False
    try:
        collection.info()
    except NotFound:
        new = {f.name: {"dim": f.dim, "distance": f.distance} for f in target.new_features(found)}
        warmer.create_collection(
            target.collection, features=new, dtype=target.dtype, text_encoder=target.text_encoder
        )
        is_new = True
    try:
        yield target.features_in(collection.info(), source, found)
    except Exception:
        with suppress(Problem):  # an empty leftover would bind the next try to its distance
            if is_new and not collection.info().revision:
                collection.delete()
        raise


def as_items(chunks: Iterable[Chunk]) -> Iterator[dict[str, Any]]:
    for chunk in chunks:
        rows = zip(chunk.ids, pack_rows(chunk.vectors), chunk.metadata, chunk.fields, strict=True)
        for item_id, vectors, metadata, fields in rows:
            item = {"id": item_id, "vectors": vectors, **fields}
            yield item | {"metadata": metadata} if metadata else item


def _send(collection: Collection, source: Source, chunks: Iterable[Chunk]) -> int:
    """Returns the number of rows."""
    sent = 0
    with progress("rows", source.rows) as show:
        try:
            for rows, _ in collection.upsert_stream(
                as_items(chunks), numbered=source.is_numbered()
            ):
                for line in () if sent else source.columns():
                    say(line)
                show(sent := sent + rows)
        except BaseException:
            if sent:
                _warn_of(source.notes())
                say(f"Stopped; the first {counted(sent, 'row')} are in.", err=True)
            raise
    return sent


def _rehearse(collection: Collection, source: Source, chunks: Iterable[Chunk]) -> None:
    """So that a row number which is taken stops the load before any row is in."""
    done = 0
    with progress("rows checked", source.rows) as show:
        for rows, _ in collection.upsert_stream(as_items(chunks), numbered=True, dry_run=True):
            show(done := done + rows)


def load_vectors(warmer: Warmer, target: Target, source: Source) -> None:
    """Every row is an upsert, so a load that was cut off is finished by running it again."""
    collection = warmer.collection(target.collection)
    with receiving(warmer, target, source.name, source.features) as features:
        on_copies, before = check_ids(source), collection.info().items
        if before and source.is_numbered():
            _rehearse(collection, source, checked(source, features, target.id_prefix))
        rows = _send(collection, source, checked(source, features, target.id_prefix))
    _warn_of([*source.notes(), *on_copies])
    items = wait_for_index(collection)
    report_loaded(target, rows, items, rows - (items - before))


def check_vectors(target: Target, source: Source) -> None:
    """Reads every row as a load into a new collection would, and asks no server."""
    features, rows = target.new_features(source.features), 0
    for line in source.columns():
        say(line)
    on_copies = check_ids(source)
    with progress("rows", source.rows) as show:
        for chunk in checked(source, features, target.id_prefix):
            show(rows := rows + len(chunk.ids))
    _warn_of([*source.notes(), *on_copies])
    say(f"Would load {counted(rows, 'row')}. Nothing was sent.")


def wait_for_index(collection: Collection) -> int:
    """Returns how many items it has."""
    if collection.info().indexing:
        say("All rows can be searched. Waiting for the index.")
    return collection.wait_until_indexed().items


def _warn_of(notes: Iterable[str]) -> None:
    for note in notes:
        warn(note)


def report_loaded(target: Target, rows: int, items: int, replaced: int) -> None:
    say(f"Loaded {counted(rows, 'row')}. {target.collection!r} has {counted(items, 'item')}.")
    if replaced > 0:
        say(f"{counted(replaced, 'row')} replaced an item with the same id.")
