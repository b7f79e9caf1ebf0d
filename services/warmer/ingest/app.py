"""The ingest service: all writes to collections, and the encoders of queries."""

from fastapi import FastAPI

from warmer.engine.use_cases import Engine
from warmer.http.apps import inner_app
from warmer.http.lanes import Lanes
from warmer.ingest import collections, items, media
from warmer.scheduling.accounts import Account
from warmer.schemas import encoding

ROUTES = [*collections.ROUTES, *items.ROUTES, *media.ROUTES]


def create_app(engine: Engine) -> FastAPI:
    app = inner_app(engine, ROUTES)
    lanes: Lanes = app.state.lanes

    @app.post(encoding.PATH)
    async def encode(body: encoding.Encoding) -> encoding.Encoded:
        return await lanes.run("slow", Account(*body.account), lambda: engine.encode(body))

    return app
