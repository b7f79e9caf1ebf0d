"""The list of a collection's sessions, with enough of each to tell them apart."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from warmer.engine.access.links import Links
from warmer.engine.access.lookup import owns, read_collection
from warmer.engine.access.signing import Signer, read_cursor, write_cursor
from warmer.engine.access.tokens import as_users
from warmer.engine.ranking.views import View
from warmer.engine.sessions.log import SessionLog
from warmer.engine.stamps import timestamp
from warmer.schemas.keys import Caller, user_in
from warmer.schemas.problems import NotFound
from warmer.schemas.sessions import SessionOrder, Sessions, SessionSummary
from warmer.schemas.words import folded
from warmer.storage.catalog import session_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.session_table import SessionRecord

ROWS_PER_READ = 1001


@dataclass(frozen=True)
class SessionList:
    catalog: Catalog
    signer: Signer
    log: SessionLog

    def page(
        self,
        caller: Caller,
        name: str,
        limit: int,
        cursor: str | None,
        search: str | None = None,
        user: str | None = None,
        order: SessionOrder = "created_at",
    ) -> Sessions:
        """Newest first. A search keeps the named sessions whose name holds each of its words."""
        if user is not None:  # a search key cannot open even its own users' sessions
            caller.require("write")
        collection = read_collection(self.catalog, caller, name)
        purpose = f"sessions {collection.id} {order}"
        moment, last_id = read_cursor(self.signer, purpose, cursor, (1e300, ""))
        found = self._found(caller, collection.id, (moment, last_id), search, user, order)
        records = list(islice(found, limit + 1))
        onward = None
        if len(records) > limit:
            last = records[limit - 1]
            onward = write_cursor(self.signer, purpose, [getattr(last, order), last.id])
        summaries = []
        for record in records[:limit]:
            with suppress(NotFound):  # it has just been deleted
                summaries.append(self._summary(record, self.log.read(caller, record.id).view))
        return Sessions(sessions=summaries, next_cursor=onward)

    def _found(
        self,
        caller: Caller,
        collection_id: int,
        before: tuple[float, str],
        search: str | None,
        user: str | None,
        order: SessionOrder,
    ) -> Iterator[SessionRecord]:
        # Names are matched here, since SQLite and PostgreSQL would not agree on case and accents.
        words, named = folded(search or "").split(), search is not None
        while True:
            with self.catalog.read() as connection:
                made_by = (
                    [u.principal for u in as_users(connection, caller, user)] if user else None
                )
                records = session_table.page(
                    connection,
                    collection_id,
                    caller.owner,
                    before,
                    ROWS_PER_READ,
                    named,
                    made_by,
                    order,
                )
            yield from (r for r in records if all(w in folded(r.name or "") for w in words))
            if len(records) < ROWS_PER_READ:
                return
            before = getattr(records[-1], order), records[-1].id

    def _summary(self, record: SessionRecord, view: View) -> SessionSummary:
        settings, positive = view.state.settings, view.labelled.present("positive")
        first = view.snapshot.documents(positive[:1])
        return SessionSummary(
            id=record.id,
            version=view.state.version,
            created_at=timestamp(record.created_at),
            used_at=timestamp(record.used_at),
            name=settings.name,
            shared=settings.shared,
            user=user_in(record.owner),
            can_manage=owns(view.caller, view.snapshot.collection.tenant, record.owner),
            text=settings.query.text if settings.query else None,
            positives=len(positive),
            negatives=len(view.labelled.present("negative")),
            skipped=len(view.labelled.present("skip")),
            cover=next(
                iter(Links(self.signer, view.caller, view.snapshot.collection.id).items(first)),
                None,
            ),
        )
