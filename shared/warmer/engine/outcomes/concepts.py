"""Saved concepts: a session's model, kept under a name with its labels and their vectors."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from warmer.engine.access.lookup import (
    concept_owner,
    find_collection,
    find_concept,
    lock_collection,
)
from warmer.engine.access.receipts import earlier, once
from warmer.engine.collections.definitions import describe_features
from warmer.engine.outcomes.finishing import cutoff_of
from warmer.engine.outcomes.verdicts import corrections
from warmer.engine.ranking.kept_examples import KEPT_TYPE
from warmer.engine.ranking.views import View
from warmer.engine.ranking.wording import KeptWording
from warmer.engine.sessions.lifecycle import shown_settings
from warmer.engine.sessions.log import SessionLog, Shown
from warmer.engine.stamps import new_id, timestamp
from warmer.learning.models import saving
from warmer.schemas import outcomes as schemas
from warmer.schemas.keys import Caller, is_user
from warmer.schemas.problems import Conflict, NotFound
from warmer.storage.catalog import concept_table, example_table, webhook_table
from warmer.storage.catalog.concept_table import ConceptLabels, ConceptRecord
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Label
from warmer.storage.catalog.example_table import KeptSettings


def _impersonal(label: Label, weight: float) -> Label:
    """As a concept keeps it. It names no token's user, since it would outlast their erasure."""
    changes: dict[str, Any] = {"faded": weight / label.weight, "author": label.author}
    if label.principal and is_user(label.principal):
        changes |= {"author": None, "principal": None}
    return label.model_copy(update=changes)


def _examples(
    view: View, shown: Mapping[int, Shown]
) -> Iterator[tuple[int | None, str | None, Label, bytes | None]]:
    """Each label, with the vectors through which it teaches if it does."""
    recipe, feedback, features = (
        view.examples.recipe,
        view.ranking.fitted.feedback,
        view.snapshot.collection.features,
    )
    places = {row: (feedback.positive, index) for index, row in enumerate(recipe.positive)}
    places |= {row: (feedback.negative, index) for index, row in enumerate(recipe.negative)}

    def vectors(row: int) -> bytes:
        side, index = places[row]
        return b"".join(side[f.name][index].astype(KEPT_TYPE).tobytes() for f in features)

    rows: dict[int | None, list[int]] = {}
    for row, key in chain(*(each.items() for each in view.examples.by_row.values())):
        rows.setdefault(key, []).append(row)
    for row, (linked, label) in reversed(view.examples.kept.items()):
        if linked is None:
            yield None, None, label, vectors(row)
        rows.setdefault(linked, []).append(row)
    for key, (item_id, label, _) in shown.items():
        counts = label is view.state.labels[key]
        kept = _impersonal(label, view.state.weights.get(key, 1.0) if counts else label.counts)
        for row in rows.get(key, [0]):
            yield key, item_id, kept, vectors(row) if row else None


@dataclass(frozen=True)
class Concepts:
    catalog: Catalog
    log: SessionLog

    def save(self, caller: Caller, name: str, request: schemas.NewConcept) -> schemas.Concept:
        if known := earlier(self.catalog, caller):
            return schemas.Concept(**known)
        session = self.log.open(caller, request.session)
        view, collection = session.view, session.view.snapshot.collection
        if collection.name != name:
            raise NotFound(f"the collection {name!r} has no session {request.session!r}")
        summary = schemas.Concept(
            name=request.name,
            ranker=view.examples.recipe.ranker,
            features=describe_features(collection.features),
            cutoff=cutoff_of(view, request),
            positives=view.examples.count("positive"),
            negatives=view.examples.count("negative"),
            revision=collection.revision,
            created_at=timestamp(time.time()),
            calibration=schemas.Calibration(**asdict(view.ranking.calibration)),
            can_reopen=True,
            note=None,
        )
        model, owner, set_id = (
            saving.dump(view.ranking.fitted.model),
            concept_owner(caller),
            new_id(),
        )
        labels = ConceptLabels(
            **{kind: [*dict.fromkeys(ids.values())] for kind, ids in view.examples.by_row.items()}
        )
        shown, settings = session.shown(), shown_settings(session)
        origin = settings.origin
        is_next = origin and (origin.collection_id, origin.concept) == (collection.id, request.name)
        fitted = view.ranking.fitted
        words = fitted.wording and KeptWording(**dict(fitted.wording), curve=fitted.lifting_curve)
        kept = KeptSettings(
            **dict(settings, origin=None),
            corrections=corrections(session),
            ignores_regions=view.ignores_regions,
            wording=words and words.model_dump(),
            curves=view.ranking.belief.curves.round(4).tolist(),
        )

        def insert() -> dict[str, Any]:
            lock_collection(tx, collection.id)
            if before := concept_table.versions(tx, collection.id, owner, request.name):
                if not (is_next or request.new_version):
                    raise Conflict(
                        f"there is a concept {request.name!r} already; "
                        "give new_version to save this session as its next version"
                    )
                summary.version = before[0].version + 1
            example_table.insert(tx, set_id, kept, _examples(view, shown))
            record = ConceptRecord(summary, collection.features, model, set_id)
            concept_table.put(tx, collection.id, owner, record, labels)
            return summary.model_dump()

        with self.catalog.write() as tx:
            return schemas.Concept(**once(tx, caller, insert))

    def get(
        self, caller: Caller, name: str, concept: str, version: int | None = None
    ) -> schemas.Concept:
        with self.catalog.read() as connection:
            return find_concept(connection, caller, name, concept, version)[1].summary

    def versions(self, caller: Caller, name: str, concept: str) -> schemas.Concepts:
        with self.catalog.read() as connection:
            collection, _ = find_concept(connection, caller, name, concept)
            found = concept_table.versions(
                connection, collection.id, concept_owner(caller), concept
            )
        return schemas.Concepts(concepts=found)

    def list_all(self, caller: Caller, name: str) -> schemas.Concepts:
        with self.catalog.read() as connection:
            collection = find_collection(connection, caller, name)
            found = concept_table.summaries(connection, collection.id, concept_owner(caller))
        return schemas.Concepts(concepts=sorted(found, key=lambda concept: concept.name))

    def delete(self, caller: Caller, name: str, concept: str) -> None:
        with self.catalog.write() as tx:
            collection = find_collection(tx, caller, name, lock=True)
            if not concept_table.delete(tx, collection.id, concept_owner(caller), concept):
                raise NotFound(f"there is no concept {concept!r}")
            if caller.owner is None:
                webhook_table.delete_watches(tx, collection.id, concept)
