"""The routes that a user's token may call, and the one that erases a user."""

from typing import Annotated

from fastapi import Query, Request

from warmer.engine.access import tokens
from warmer.http.routing import router, routes_of
from warmer.schemas.base import ShortText
from warmer.schemas.tokens import ErasedUser

OPEN_TO_TOKENS = {
    "whoami",
    "list_collections",
    "get_collection",
    "list_items",
    "get_item",
    "list_fields",
    "list_match_fields",
    "search",
    "search_by_file",
    "create_session",
    "create_session_by_file",
    "list_sessions",
    "get_session",
    "change_session",
    "delete_session",
    "label",
    "list_labelled_items",
    "undo",
    "get_ranking",
    "request_batch",
    "get_job",
    "cancel_job",
    "get_progress",
    "list_doubts",
    "list_disagreements",
    "release_batches",
    "get_project",
    "request_project_batch",
    "release_project_batches",
    "answer_project",
    "undo_answers",
    "list_project_disagreements",
    "get_project_progress",
}
"""By operation id. A new route is closed to tokens until it is listed here."""

api = router("Keys", "search")


@api.delete("/users")
def erase_user(request: Request, user: Annotated[ShortText, Query(alias="id")]) -> ErasedUser:
    """Delete the sessions, labels and jobs that were made with this user's tokens."""
    return tokens.erase_user(request.app.state.catalog, request.state.caller, user)


ROUTES = routes_of(api)
