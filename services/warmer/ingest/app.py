"""The ingest service: all writes to collections, and the encoders of queries."""

from fastapi import FastAPI

from warmer.engine.resources import Resources
from warmer.ingest import collections, items, media
from warmer.schemas import encoding
from warmer.service.apps import inner_app

ROUTES = [*collections.ROUTES, *items.ROUTES, *media.ROUTES]


def create_app(resources: Resources) -> FastAPI:
    app = inner_app(resources, ROUTES)

    @app.post(encoding.PATH)
    def encode(body: encoding.Encoding) -> encoding.Encoded:
        return resources.encode(body)

    return app
