"""The query service: every read of a collection, sessions, and the state of jobs."""

from fastapi import FastAPI

from warmer.engine.use_cases import Engine
from warmer.http.apps import inner_app
from warmer.query import collections, jobs, outcomes, projects, sessions, webhooks

ROUTES = [
    *sessions.ROUTES,
    *jobs.ROUTES,
    *collections.ROUTES,
    *outcomes.ROUTES,
    *projects.ROUTES,
    *webhooks.ROUTES,
]


def create_app(engine: Engine) -> FastAPI:
    return inner_app(engine, ROUTES)
