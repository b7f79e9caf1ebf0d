"""The feedback loop: label, undo, and read the ranking, with or without a session."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

import orjson

from warmer.engine.access.lookup import read_collection
from warmer.engine.access.signing import Signer
from warmer.engine.labels.opinions import Round
from warmer.engine.labels.state import Keyed, State, requested_labels
from warmer.engine.ranking.cursors import RankingCursor
from warmer.engine.ranking.pages import page
from warmer.engine.ranking.recipes import LARGE_FIT_LABELS, Fitted
from warmer.engine.ranking.views import View, Views
from warmer.engine.sessions.log import OpenSession, SessionLog, check_manages, signed
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict
from warmer.schemas.sessions import (
    LabelledPage,
    LabelRound,
    NewSession,
    Page,
    PageOptions,
    Search,
    Undo,
)
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.event_table import Effect, Event


def _purpose(session_id: str) -> str:
    return f"ranking {session_id}"


def _fit(view: View) -> Fitted | None:
    """A large fit would keep the second thread from every other round."""
    is_light = len(view.state.labels) <= LARGE_FIT_LABELS
    return view.ranking.fitted if is_light and view.unlabelled else None


def _labelling(state: State, caller: Caller, wanted: Keyed, request: LabelRound) -> Event | None:
    """The event that gives those of the labels that change something."""
    settle, told = request.settle, request.ranks
    effect: Effect = "settle" if settle else "opinion" if state.settings.shared else "replace"
    changes = {
        key: label
        for key, label in wanted.labels.items()
        if state.is_news(key, label, caller.principal, effect)
    }
    ids = map(wanted.ids.__getitem__, changes)
    # A default is not stored.
    stated: dict[str, object] = {} if effect == "replace" else {"effect": effect}
    if ranks := {key: told[wanted.ids[key]] for key in changes if wanted.ids[key] in told}:
        stated["ranks"] = ranks
    return signed(caller, ids, labels=changes, **stated) if changes else None


def undoable(state: State, caller: Caller) -> Iterator[Round]:
    """The rounds but the first, the latest first. In a shared session, only the caller's own."""
    for each in reversed(state.given):
        if each.version > 1 and (not state.settings.shared or each.principal == caller.principal):
            yield each


@dataclass(frozen=True)
class Rounds:
    catalog: Catalog
    signer: Signer
    views: Views
    log: SessionLog

    def label(self, caller: Caller, session_id: str, request: LabelRound) -> LabelledPage:
        session = self.log.open(caller, session_id)
        typed = requested_labels(request)
        session.view.check_fields()
        if request.settle:
            check_manages(caller, session.record.owner, "settle a session's labels")

        wanted = Keyed.of(typed, session.view.visible.keys_of(typed, session.known_ids))

        def decide(state: State) -> Event | None:
            return _labelling(state, caller, wanted, request)

        session, number = self.log.append(session, decide, _fit if request.limit else None)
        return LabelledPage(**dict(self._page(session, request)), round=number)

    def undo(self, caller: Caller, session_id: str, request: Undo) -> Page:
        def decide(state: State) -> Event:
            for each in undoable(state, caller):
                if request.round in (None, each.version):
                    return Event(withdrawn=[each.version])
            whose = " of yours" if state.settings.shared else ""
            which = f" in round {request.round}" if request.round else ""
            raise Conflict(f"there are no labels{whose}{which} to undo")

        session = self.log.open(caller, session_id)
        session.view.check_fields()
        return self._page(self.log.append(session, decide)[0], request)

    def _page(self, session: OpenSession, options: PageOptions) -> Page:
        if not options.limit:
            return Page(version=session.view.state.version, results=[], next_cursor=None)
        return page(self.signer, session.view, options, _purpose(session.record.id))

    def ranking(
        self, caller: Caller, session_id: str, options: PageOptions, token: str | None, exact: bool
    ) -> Page:
        purpose = _purpose(session_id)
        cursor = None if token is None else RankingCursor.read(self.signer, purpose, token)
        view = self.log.open(caller, session_id, cursor.moment if cursor else None).view
        return page(self.signer, view, options, purpose, cursor, exact)

    def search(self, caller: Caller, name: str, request: Search) -> Page:
        collection = read_collection(self.catalog, caller, name)
        body = request.model_dump(include=set(NewSession.model_fields))
        digest = sha256(orjson.dumps(body, option=orjson.OPT_SORT_KEYS)).hexdigest()
        purpose, token = f"search {collection.id} {digest}", request.cursor
        cursor = None if token is None else RankingCursor.read(self.signer, purpose, token)
        view = self.views.of_request(caller, collection, request, cursor.moment if cursor else None)
        return page(self.signer, view, request, purpose, cursor, request.exact)
