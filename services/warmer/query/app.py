"""The query service: every read of a collection, sessions, and the state of jobs."""

from fastapi import FastAPI

from warmer.engine.resources import Resources
from warmer.query import catalogue, jobs, outcomes, sessions
from warmer.service.apps import inner_app

ROUTES = [*sessions.ROUTES, *jobs.ROUTES, *catalogue.ROUTES, *outcomes.ROUTES]


def create_app(resources: Resources) -> FastAPI:
    return inner_app(resources, ROUTES)
