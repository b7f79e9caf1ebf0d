"""Every error leaves as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from warmer.schemas.problems import Problem, ProblemDocument

log = logging.getLogger(__name__)
MEDIA_TYPE = "application/problem+json"
ERRORS_NAMED = 3
DETAIL_CHARACTERS = 2000


def response(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    if len(detail) > DETAIL_CHARACTERS:  # it quotes a long piece of the request
        detail = f"{detail[: DETAIL_CHARACTERS // 2]} [...] {detail[-DETAIL_CHARACTERS // 4 :]}"
    detail = detail.encode(errors="replace").decode()
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def refusal(error: Problem | HTTPException) -> Response:
    if isinstance(error, HTTPException):
        return response(error.status_code, error.detail, error.headers)
    if error.status == 503 and error.__cause__:
        log.warning("%s: %s", error, error.__cause__)
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if error.retry_after_seconds:
        headers["Retry-After"] = str(error.retry_after_seconds)
    return response(error.status, str(error), headers)


def _place(location: Sequence[str | int], body: Any) -> str:
    """Such as `items[3].metadata (id 'a')`. The input itself is never echoed."""
    path, item = "", ""
    for step in location[1:] if location[:1] == ("body",) else location:
        if isinstance(step, int):
            path += f"[{step}]"
            body = body[step] if isinstance(body, list) and step < len(body) else None
        elif not step.startswith(("list[", "function-")) and step != "str":
            path += f".{step[:80]}"
            body = body.get(step) if isinstance(body, dict) else None
        if isinstance(body, dict) and isinstance(body.get("id"), str):
            item = f" (id {body['id'][:80]!r})"
    return (path.lstrip(".") or "the body") + item


def describe(errors: Sequence[Any], body: Any = None) -> str:
    if isinstance(body, bytes):
        return "the body must be JSON, sent with Content-Type: application/json"
    # A vector may also be text, but whoever sent a list need not hear of that.
    errors = [error for error in errors if error["loc"][-1:] != ("str",)] or errors
    causes = [
        f"{_place(error['loc'], body)}: "
        + ("unknown field" if error["type"] == "extra_forbidden" else error["msg"])
        for error in errors[:ERRORS_NAMED]
    ]
    more = "; and more" if len(errors) > ERRORS_NAMED else ""
    return "; ".join(causes).replace("Value error, ", "") + more


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return response(422, describe(error.errors(), error.body))
    if isinstance(error, Problem | HTTPException):
        return refusal(error)
    return response(500, "something went wrong on the server; its log has this request's id")


def install(app: FastAPI) -> None:
    for kind in (RequestValidationError, Problem, HTTPException, Exception):
        app.add_exception_handler(kind, _handle)
