"""The gateway: the dispatcher, its own routes, the OpenAPI document and the web page."""

from collections.abc import Sequence
from functools import cache, partial

from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from warmer.gateway import keys, openapi, page
from warmer.gateway.admission import Admission
from warmer.gateway.dispatch import Dispatcher, Limits, Service
from warmer.http.apps import make_app
from warmer.http.lanes import Lanes
from warmer.http.routing import PREFIX
from warmer.scheduling.turns import RecentAccounts
from warmer.storage.catalog.database import Catalog


def create_app(
    catalog: Catalog,
    admission: Admission,
    limits: Limits,
    services: Sequence[Service],
    cors_origins: Sequence[str],
) -> ASGIApp:
    own = make_app(
        catalog,
        keys.ROUTES,
        FastAPIOffline,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    own.state.lanes = Lanes(1, RecentAccounts())
    inner = [route for service in services for route in service.routes]
    own.openapi = cache(partial(openapi.document, own, inner))  # type: ignore[method-assign]
    page.install(own)
    dispatcher = Dispatcher(admission, limits, [*services, Service(keys.ROUTES, own)], own)
    return _with_cors(dispatcher, cors_origins)


def _with_cors(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """Whoever holds a signed link may read its file, so any page that was given one may too."""
    exposed = ["Retry-After", "X-Request-Id", "Content-Range", "Accept-Ranges"]
    links = CORSMiddleware(app, ["*"], ["GET", "HEAD"], ["*"], expose_headers=exposed)
    rest = CORSMiddleware(app, origins, ["*"], ["*"], expose_headers=exposed) if origins else app

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        is_link = scope.get("path", "").startswith(f"{PREFIX}/media/")
        await (links if is_link else rest)(scope, receive, send)

    return choose
