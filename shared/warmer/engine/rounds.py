"""The feedback loop: label, undo, and read the ranking, with or without a session."""

from hashlib import sha256

import orjson

from warmer.engine import history, sessions
from warmer.engine.access import read_collection
from warmer.engine.cursors import RankingCursor
from warmer.engine.history import Event, State
from warmer.engine.paging import page
from warmer.engine.resources import Resources
from warmer.engine.views import check_known
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict
from warmer.schemas.sessions import LabelRound, NewSession, Page, PageOptions, Search


def label(resources: Resources, caller: Caller, session_id: str, request: LabelRound) -> Page:
    wanted = history.requested(request)
    opened = sessions.open_session(resources, caller, session_id)

    def decide(state: State) -> Event | None:
        changes = {key: each for key, each in wanted.items() if state.labels.get(key) != each}
        # A label of a deleted item can still be cleared.
        named = [key for key in wanted if key not in state.labels or changes.get(key)]
        check_known(opened.view.snapshot, caller, named)
        return {"labels": changes} if changes else None

    return page(sessions.record(opened, decide).view, request, session_id)


def undo(resources: Resources, caller: Caller, session_id: str, request: PageOptions) -> Page:
    def decide(state: State) -> Event:
        if len(state.rounds) < 2:
            raise Conflict("there are no labels to undo")
        return {"undo": True}

    opened = sessions.open_session(resources, caller, session_id)
    return page(sessions.record(opened, decide).view, request, session_id)


def ranking(
    resources: Resources,
    caller: Caller,
    session_id: str,
    options: PageOptions,
    token: str | None,
    exact: bool,
) -> Page:
    cursor = None if token is None else RankingCursor.read(resources.signer, session_id, token)
    view = sessions.open_session(
        resources, caller, session_id, cursor.moment if cursor else None
    ).view
    return page(view, options, session_id, cursor, exact)


def search(resources: Resources, caller: Caller, name: str, request: Search) -> Page:
    collection = read_collection(resources, caller, name)
    body = request.model_dump(include=set(NewSession.model_fields))
    digest = sha256(orjson.dumps(body, option=orjson.OPT_SORT_KEYS)).hexdigest()
    purpose, token = f"search {collection.id} {digest}", request.cursor
    cursor = None if token is None else RankingCursor.read(resources.signer, purpose, token)
    view = sessions.first_view(
        resources, caller, collection, request, cursor.moment if cursor else None
    )
    return page(view, request, purpose, cursor, request.exact)
