"""One OpenAPI document for the routes of all services."""

from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from warmer.http.routing import Route
from warmer.schemas.problems import ProblemDocument

SUMMARY = "Multimedia search that learns what a user means from a few clicks."
_IDEMPOTENCY_KEY = {"$ref": "#/components/parameters/IdempotencyKey"}


def document(app: FastAPI, inner: Sequence[Route]) -> dict[str, Any]:
    routes = [*inner, *app.routes]
    whole = get_openapi(title=app.title, version=app.version, summary=SUMMARY, routes=routes)
    components = whole["components"]
    components["schemas"]["Problem"] = ProblemDocument.model_json_schema(mode="serialization")
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["parameters"] = {
        "IdempotencyKey": {
            "name": "Idempotency-Key",
            "in": "header",
            "description": "A repeat with the same key within a day has no further effect.",
            "schema": {"type": "string"},
        }
    }
    for route in routes:
        if isinstance(route, Route):
            for method, operation in whole["paths"][route.path_format].items():
                if method.upper() in (route.methods or ()):
                    operation["operationId"] = route.name
                    _add_access(operation, route, method in ("post", "patch") and route in inner)
    return whole


def _add_access(operation: dict[str, Any], route: Route, takes_idempotency_key: bool) -> None:
    if route.needs:
        # The empty alternative is a server that was started with --no-keys.
        operation["security"] = [{"key": []}, {}]
        text = operation.get("description", "")
        operation["description"] = f"{text}\n\nScope: {route.needs}.".strip()
    if takes_idempotency_key:
        operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
