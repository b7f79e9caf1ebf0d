"""Creating, describing, changing and deleting sessions."""

import time
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import get_args

import numpy as np

from warmer.engine.access.fields import check_settings
from warmer.engine.access.links import Links
from warmer.engine.access.lookup import owns, read_collection
from warmer.engine.access.receipts import earlier, once
from warmer.engine.access.signing import Signer
from warmer.engine.labels.state import State
from warmer.engine.ranking.queries import summarise
from warmer.engine.ranking.views import Views
from warmer.engine.sessions.log import (
    OpenSession,
    SessionLog,
    check_manages,
    find_session,
    signed,
    store,
)
from warmer.engine.sessions.rounds import undoable
from warmer.engine.sessions.second_opinions import authorship
from warmer.engine.stamps import new_id, timestamp
from warmer.schemas import sessions as schemas
from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.storage.catalog import example_table, session_table
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.event_table import Event, LabelKind, Settings
from warmer.storage.catalog.session_table import SessionRecord


def shown_settings(session: OpenSession) -> Settings:
    """With the candidates' ids as they are now. Another's may be hidden from the caller."""
    view, settings = session.view, session.view.state.settings
    is_guest = session.record.owner != view.caller.principal
    if is_guest:
        view.check_fields()
    if not settings.candidates:
        return settings
    seen = (view.candidates >= 0).tolist()
    keys = view.snapshot.column("key", view.candidates[seen]).tolist()
    now = view.visible.ids_of(dict(zip(keys, compress(settings.candidates, seen), strict=True)))
    renamed = map(now.__getitem__, keys)
    ids = [
        next(renamed) if is_seen else each
        for each, is_seen in zip(settings.candidates, seen, strict=True)
    ]
    lists = {
        "candidates": ids,
        **settings.model_dump(include={"candidate_keys", "candidate_scores"}),
    }
    if is_guest and view.caller.filter:
        lists = {name: each and list(compress(each, seen)) for name, each in lists.items()}
    return settings.model_copy(update=lists)


def _candidates(settings: Settings) -> list[str] | dict[str, float] | None:
    """In the shape in which they were given."""
    if settings.candidate_scores is None:
        return settings.candidates
    return dict(zip(settings.candidates or (), settings.candidate_scores, strict=True))


def _describe(session: OpenSession) -> schemas.Session:
    view, shown, settings = session.view, session.shown(), shown_settings(session)
    state, collection = view.state, view.snapshot.collection
    by_kind: dict[str, list[str]] = {kind: [] for kind in get_args(LabelKind)}
    for each in shown.values():
        by_kind[each.label.kind].append(each.id)
    kept, concept = set[int | None](), None
    absent = compress(state.labels, (view.labelled.positions < 0).tolist())
    if origin := settings.origin:
        kept = {key for key, _ in view.examples.kept.values()}
        concept = schemas.ConceptOrigin(
            name=origin.concept,
            version=origin.version,
            collection=origin.collection,
            examples=len(view.examples.kept),
        )
    authors = Counter(x.author for each in shown.values() for x in each.opinions)
    return schemas.Session(
        id=session.record.id,
        collection=collection.name or "",
        version=state.version,
        created_at=timestamp(session.record.created_at),
        query=summarise(collection, settings.query),
        weights={x.id: x.label.counts for x in shown.values() if x.label.counts != 1},
        ignored=[shown[key].id for key in absent if key in shown and key not in kept],
        authors={name: count for name, count in authors.most_common() if name is not None},
        can_undo=any(undoable(state, view.caller)),
        can_manage=owns(view.caller, collection.tenant, session.record.owner),
        warnings=view.warnings(),
        concept=concept,
        candidates=_candidates(settings),
        **by_kind,
        **settings.model_dump(include=set(schemas.SettingValues.model_fields)),
    )


def insert_session(
    tx: Connection,
    caller: Caller,
    owner: str,
    collection_id: int,
    first: Event,
    project_id: str | None = None,
) -> str:
    """`first` holds all settings and the first labels. Gives the session's id."""
    assert first.settings is not None
    now, copied = time.time(), (first.settings.name, first.settings.shared)
    record = SessionRecord(new_id(), collection_id, owner, 1, now, now, *copied, None, project_id)
    if origin := first.settings.origin:
        if not example_table.hold(tx, origin.example_set):
            raise NotFound(f"there is no concept {origin.concept!r}")
        record = record._replace(example_set=origin.example_set)
    session_table.insert(tx, record)
    store(tx, caller, record, record.version, first)
    return record.id


@dataclass(frozen=True)
class Sessions:
    catalog: Catalog
    signer: Signer
    views: Views
    log: SessionLog

    def create(self, caller: Caller, name: str, request: schemas.NewSession) -> schemas.Session:
        if known := earlier(self.catalog, caller):
            return self.get(caller, known)
        collection = read_collection(self.catalog, caller, name)
        state = self.views.of_request(caller, collection, request).state
        first = signed(caller, state.given[0].ids, labels=state.rounds[0], settings=state.settings)
        with self.catalog.write() as tx:
            created = once(
                tx,
                caller,
                lambda: insert_session(tx, caller, caller.principal, collection.id, first),
            )
        return self.get(caller, created)

    def get(self, caller: Caller, session_id: str) -> schemas.Session:
        return _describe(self.log.open(caller, session_id))

    def change(
        self, caller: Caller, session_id: str, request: schemas.SessionSettings
    ) -> schemas.Session:
        check_settings(caller, request)
        session = self.log.open(caller, session_id)
        check_manages(caller, session.record.owner, "change a session's settings")
        names = request.model_fields_set
        settings = self.views.settings(caller, session.view.visible, request, names)
        event = Event(settings=settings)

        def decide(state: State) -> Event | None:
            # As JSON, because 1 == True in Python, and they are different filters.
            before, after = (each.settings.model_dump_json() for each in (state, state.then(event)))
            return None if before == after else event

        return _describe(self.log.append(session, decide)[0])

    def delete(self, caller: Caller, session_id: str) -> None:
        with self.catalog.write() as tx:
            owner = find_session(tx, caller, session_id).record.owner
            check_manages(caller, owner, "delete a session")
            session_table.delete(tx, [session_id])

    def labelled_items(self, caller: Caller, session_id: str, limit: int) -> schemas.LabelledItems:
        view = self.log.open(caller, session_id).view

        def newest(kind: LabelKind) -> list[schemas.LabelledItem]:
            places = np.flatnonzero(view.labelled.has(kind) & (view.labelled.positions >= 0))[::-1][
                :limit
            ]
            labels = list(view.state.labels.items())
            chosen = [labels[place] for place in places]
            found = view.visible.documents([key for key, _ in chosen])
            return [
                schemas.LabelledItem(
                    **Links(self.signer, caller, view.snapshot.collection.id).fields(document),
                    **authorship(label),
                )
                for (_, label), document in zip(chosen, found, strict=True)
            ]

        return schemas.LabelledItems(
            version=view.state.version, positive=newest("positive"), negative=newest("negative")
        )
