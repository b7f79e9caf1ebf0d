"""Starting a search from a saved concept's settings and labels, in its collection or another."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from warmer.engine.access.lookup import find_concept
from warmer.engine.collections.naming import Visible
from warmer.engine.labels.state import Keyed
from warmer.engine.ranking.kept_examples import KeptExamples
from warmer.schemas.keys import Caller
from warmer.schemas.outcomes import NO_LABELS
from warmer.schemas.problems import Conflict, Forbidden, NotFound
from warmer.schemas.sessions import NewSession
from warmer.storage.catalog import example_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.concept_table import ConceptRecord
from warmer.storage.catalog.event_table import LabelChanges, Origin, Settings, StoredQuery
from warmer.storage.catalog.example_table import Example, KeptSettings
from warmer.storage.features import Feature
from warmer.storage.hashes import id_hashes

_NOT_INHERITED = {"name", "shared", "second_opinions", "origin"}
_PORTABLE = {"query", "ranker", "parameters", "half_life", "seed", "reorder", "target_recall"}
"""The others name items or metadata, which mean nothing in another collection."""

Pairs = Mapping[Feature, Feature]
"""For each of a concept's features, the one in the collection where it is used."""


def _nature(feature: Feature) -> tuple[object, ...]:
    made_by = feature.encoder, feature.model, feature.revision, feature.regions
    return feature.name, feature.dim, feature.distance, *made_by


def counterparts(saved: Sequence[Feature], home: Collection, collection: Collection) -> Pairs:
    """Of those features that the collection has. `home` is the concept's."""
    same = (lambda each: each.id) if home.id == collection.id else _nature
    return {a: b for a in saved for b in collection.features if same(a) == same(b)}


def _translated(query: StoredQuery, pairs: Pairs) -> StoredQuery:
    ids = {str(theirs.id): str(ours.id) for theirs, ours in pairs.items()}
    by_feature = {name: value for name, value in query if isinstance(value, dict)}
    return query.model_copy(
        update={
            name: {ids[key]: each for key, each in value.items() if key in ids}
            for name, value in by_feature.items()
        }
    )


def _same_items(
    kept: KeptExamples,
    origin: Origin,
    visible: Visible,
    examples: Sequence[Example],
    features: Sequence[Feature],
) -> dict[int, int]:
    """By number, the keys of those whose id has the very same vectors here.

    An id alone may stand for another thing.
    """
    snapshot = visible.snapshot
    positions = visible.items(id_hashes([each.item_id or "" for each in examples]), "id_hash")
    places = [i for i in np.flatnonzero(positions >= 0).tolist() if examples[i].has_vectors]
    if not places:
        return {}
    numbers, ours = [examples[i].number for i in places], snapshot.vectors(positions[places])
    theirs = kept.vectors(origin, features, [-each for each in numbers])
    equal = np.all([(ours[name] == theirs[name]).all(axis=1) for name in theirs], axis=0)
    pairs = zip(numbers, snapshot.column("key", positions[places]).tolist(), strict=True)
    return dict(compress(pairs, equal))


class Inherited(NamedTuple):
    """What a concept's search comes to in one collection. `corrections` follow the `labels`."""

    settings: Settings
    labels: Keyed
    corrections: LabelChanges


def inherit(
    kept: KeptExamples, visible: Visible, saved: KeptSettings, origin: Origin, pairs: Pairs
) -> Inherited:
    examples, corrections = kept.of(origin.example_set), saved.corrections
    keys = {each.number: each.key for each in examples if each.key is not None}
    values = {name: getattr(saved, name) for name in Settings.model_fields.keys() - _NOT_INHERITED}
    if origin.collection_id != visible.snapshot.collection.id:
        linked = _same_items(kept, origin, visible, examples, [*pairs.values()])
        here = {keys[number]: key for number, key in linked.items()}
        corrections = {here[key]: each for key, each in corrections.items() if key in here}
        keys, origin = linked, origin.model_copy(update={"linked": linked})
        values = {name: values[name] for name in _PORTABLE}
        values["query"] = saved.query and _translated(saved.query, pairs)
        values |= {"group_by": "parent", "by_file": True} if saved.by_file else {}
    named = {keys[each.number]: each for each in examples if each.number in keys}
    labels = Keyed(
        {key: each.label for key, each in named.items()},
        {key: each.item_id or "" for key, each in named.items()},
    )
    return Inherited(Settings(origin=origin, **values), labels, corrections)


def origin_of(caller: Caller, home: Collection, record: ConceptRecord, pairs: Pairs) -> Origin:
    """For a concept that has kept its labels."""
    starts = accumulate((feature.dim for feature in record.features), initial=0)
    columns = dict(zip(record.features, starts, strict=False))
    return Origin(
        concept=record.summary.name,
        version=record.summary.version,
        collection=home.name,
        collection_id=home.id,
        example_set=record.example_set,
        columns={str(ours.id): columns[theirs] for theirs, ours in pairs.items()},
        opened_by=caller.principal,
    )


def reopen(
    kept: KeptExamples, caller: Caller, visible: Visible, request: NewSession
) -> tuple[Settings, Keyed]:
    """What the request's concept gives a new search."""
    if caller.user is not None:
        raise Forbidden("a token may not use concepts")
    collection, name = visible.snapshot.collection, request.concept or ""
    source = request.concept_collection or collection.name or ""
    with kept.catalog.read() as connection:
        home, record = find_concept(connection, caller, source, name, request.concept_version)
        if record.example_set is None:
            raise Conflict(NO_LABELS)
        if (saved := example_table.settings(connection, record.example_set)) is None:
            raise NotFound(f"there is no concept {name!r}")
    pairs, is_home = counterparts(record.features, home, collection), home.id == collection.id
    if not is_home and (new := [f.name for f in collection.features if f not in pairs.values()]):
        raise Conflict(
            f"the concept has no vectors for the feature {new[0]!r} of {collection.name!r}; "
            "its name, length, distance and encoder must be the same in both collections"
        )
    origin = origin_of(caller, home, record, pairs)
    settings, labels, _ = inherit(kept, visible, saved, origin, pairs)
    return settings, labels
