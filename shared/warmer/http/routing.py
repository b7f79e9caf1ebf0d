"""Routers whose routes check the key's scope and parse JSON strictly."""

from collections.abc import Callable, Coroutine
from io import BytesIO
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.params import Form
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from warmer.http import bodies, problems
from warmer.http.bodies import parse_upsert
from warmer.http.lanes import Lanes
from warmer.scheduling import accounts
from warmer.schemas import limits
from warmer.schemas.items import Upsert
from warmer.schemas.keys import Scope
from warmer.schemas.outcomes import ScoreVectors
from warmer.schemas.problems import Invalid

PREFIX = "/v1"
MOST_PARAMETERS = 32  # of a URL or a form; no route takes nearly as many
Limit = Annotated[int, Query(ge=1, le=limits.PAGE)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]

_PROBLEM = {"content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused; `detail` says why. Nothing has changed.", **_PROBLEM},
    "503": {"description": "Not available now; try again after `Retry-After`.", **_PROBLEM},
}


def _is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


class _StrictRequest(Request):
    async def form(self, **options: Any) -> FormData:  # type: ignore[override]
        """Uploads wait in the temporary folder. FastAPI would blame its faults on the body."""
        try:
            return await super().form(**options)
        except OSError as error:
            cause = f"the server's temporary folder cannot be written: {error.strerror}"
            raise HTTPException(503, cause, {"Retry-After": "1"}) from error

    async def body(self) -> bytes:
        """Starlette keeps every piece and then joins them, which takes twice the fresh memory."""
        if not hasattr(self, "_body"):
            whole = BytesIO()
            async for piece in self.stream():
                whole.write(piece)
            self._body = whole.getvalue()
        return self._body

    async def json(self) -> Any:
        text, route = await self.body(), self.scope["route"]
        if len(text) <= bodies.SMALL_BYTES:
            return bodies.parse_body(text, route.allowance)

        def validated() -> Any:
            """FastAPI would do this in the event loop. It passes a finished model on as it is."""
            body = route.parse(text, route.allowance)
            model, errors = route.body_field.validate(body, loc=("body",))
            if errors:
                raise HTTPException(422, problems.describe(errors, body))
            return model

        lanes: Lanes = self.app.state.lanes
        return await lanes.run("bodies", accounts.of_caller(self.state.caller), validated)


class Route(APIRoute):
    """`needs` is None for a route that works without a key."""

    needs: ClassVar[Scope | None] = None

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if options["status_code"] == 204:  # or the empty body would be declared as JSON
            options["response_class"] = Response
        options["form_limits"] = {"max_fields": MOST_PARAMETERS} | options.get("form_limits", {})
        super().__init__(path, endpoint, **options)
        fields = self.dependant.body_params
        self.form_fields = {each.alias for each in fields if isinstance(each.field_info, Form)}
        self.allowance = bodies.ITEMS if self.needs == "write" else bodies.PLAIN
        if any(each.field_info.annotation is ScoreVectors for each in fields):
            self.allowance = bodies.VECTORS
        is_upsert = any(each.field_info.annotation is Upsert for each in fields)
        self.parse = parse_upsert if is_upsert else bodies.parse_body

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        takers = self.dependant, *self.dependant.dependencies
        known = {parameter.alias for each in takers for parameter in each.query_params}

        async def checked(request: Request) -> Response:
            if self.needs:  # before the body is read, which may be large
                request.state.caller.require(self.needs)
                if request.scope["query_string"].count(b"&") >= MOST_PARAMETERS:
                    raise Invalid(f"a URL may have at most {MOST_PARAMETERS} query parameters")
                if unknown := request.query_params.keys() - known:
                    raise Invalid(f"unknown query parameter {min(unknown)[:80]!r}")
            if self.form_fields and not _is_multipart(request):
                raise Invalid("the body must be a form with files, sent as multipart/form-data")
            return await handle(_StrictRequest(request.scope, request.receive))

        return checked


def router(tag: str, scope: Scope | None) -> APIRouter:
    route_class = type("Route", (Route,), {"needs": scope})
    return APIRouter(prefix=PREFIX, tags=[tag], route_class=route_class, responses=_PROBLEMS)


def routes_of(*routers: APIRouter) -> list[Route]:
    return [route for each in routers for route in each.routes if isinstance(route, Route)]
