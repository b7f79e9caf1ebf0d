"""The gateway: the dispatcher, its own routes, the OpenAPI document and the web page."""

from collections.abc import Sequence
from functools import cache, partial

from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from warmer.gateway import keys, openapi, page
from warmer.gateway.admission import Admission
from warmer.gateway.dispatch import Dispatcher, Limits, Service
from warmer.http.apps import make_app
from warmer.http.lanes import Lanes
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
    if not cors_origins:
        return dispatcher
    exposed = ["Retry-After", "X-Request-Id", "Content-Range"]
    return CORSMiddleware(dispatcher, cors_origins, ["*"], ["*"], expose_headers=exposed)
