"""The FastAPI application that every service is made from, with its probes."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.routing import BaseRoute

from warmer.engine.use_cases import Engine
from warmer.http import problems
from warmer.http.lanes import Lanes
from warmer.http.observing import metrics_of
from warmer.storage.catalog.database import Catalog


def make_app(
    catalog: Catalog, routes: Iterable[BaseRoute], factory: Callable[..., FastAPI], **options: Any
) -> FastAPI:
    app = factory(
        title="Warmer",
        version=version("warmer"),
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        **options,
    )
    app.router.routes.extend(routes)
    app.state.catalog = catalog
    problems.install(app)

    @app.get("/healthz", tags=["Operations"])
    async def health() -> dict[str, str]:
        """The process is running."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["Operations"], responses={503: {"description": "Not ready."}})
    def readiness() -> dict[str, str]:
        """The process can use the catalog."""
        catalog.ping()
        return {"status": "ok"}

    return app


def inner_app(engine: Engine, routes: Iterable[BaseRoute]) -> FastAPI:
    """A service behind the gateway. It expects the caller in the request's state."""
    app = make_app(engine.catalog, routes, FastAPI, openapi_url=None)
    app.state.engine = engine
    app.state.lanes = Lanes(engine.settings.threads, engine.recent_accounts)
    registry = metrics_of(engine.catalog)

    @app.get("/metrics")
    def metrics() -> Response:
        """The gateway hands on only the routes of the API, so this one stays private."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return app
