"""Routers whose routes check the key's scope and parse JSON strictly."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Query, Request, Response
from fastapi.params import Form
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException

from warmer.schemas import limits
from warmer.schemas.keys import Scope
from warmer.schemas.problems import Invalid
from warmer.service import problems

PREFIX = "/v1"
Limit = Annotated[int, Query(ge=1, le=limits.PAGE)]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]

_PROBLEM = {"content": {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused; `detail` says why. Nothing has changed.", **_PROBLEM},
    "503": {"description": "Not available now; try again after `Retry-After`.", **_PROBLEM},
}


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Unlike the standard parser's, its strings are always valid Unicode."""
        try:
            return from_json(await self.body(), cache_strings="keys")
        except ValueError as error:
            raise HTTPException(400, f"the body is not valid JSON: {error}") from None


class Route(APIRoute):
    """`needs` is None for a route that works without a key."""

    needs: ClassVar[Scope | None] = None

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if options["status_code"] == 204:  # or the empty body would be declared as JSON
            options["response_class"] = Response
        super().__init__(path, endpoint, **options)
        fields = self.dependant.body_params
        self.form_fields = {each.alias for each in fields if isinstance(each.field_info, Form)}

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = {parameter.alias for parameter in self.dependant.query_params}

        async def checked(request: Request) -> Response:
            if self.needs:  # before the body is read, which may be large
                request.state.caller.require(self.needs)
                if unknown := request.query_params.keys() - known:
                    raise Invalid(f"unknown query parameter {min(unknown)[:80]!r}")
            return await handle(_StrictRequest(request.scope, request.receive))

        return checked


def router(tag: str, scope: Scope | None) -> APIRouter:
    route_class = type("Route", (Route,), {"needs": scope})
    return APIRouter(prefix=PREFIX, tags=[tag], route_class=route_class, responses=_PROBLEMS)


def routes_of(*routers: APIRouter) -> list[Route]:
    return [route for each in routers for route in each.routes if isinstance(route, Route)]


def parse_json(adapter: TypeAdapter[Any], name: str, text: str) -> Any:
    """For JSON that arrives in a form field or a query parameter."""
    try:
        return adapter.validate_json(text.encode(errors="surrogatepass"))
    except ValidationError as error:
        errors = [{**each, "loc": (name, *each["loc"])} for each in error.errors()]
        raise Invalid(problems.describe(errors)) from None
