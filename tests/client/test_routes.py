"""Every route has a call."""

import inspect
from contextlib import suppress

import httpx

from warmer import client
from warmer.gateway import keys
from warmer.ingest import app as ingest
from warmer.query import app as query
from warmer.schemas import jobs

ROUTES = [*keys.ROUTES, *ingest.ROUTES, *query.ROUTES]
# These serve curl and browsers. The client does the same through another route.
OTHER_SPELLINGS = {
    "delete_item",
    "delete_item_by_query",
    "get_item",
    "search_by_file",
    "create_session_by_file",
    "describe_download",
}
# By the name of a parameter that has no default. Any other gets "x".
ARGUMENTS = {
    "vectors": {"x": [[1]]},
    "ids": ["x"],
    "classes": ["x"],
    "files": {"x": __file__},
    "urls": {"x": "s3://x/x"},
    "file": b"x",
    "path": "x.csv",
    "link": "/v1/media/x",
    **{name: {} for name in ("changes", "names", "answers", "filter")},
}
BY_CALL = {"create_collection": {"dim": 1}, "put_feature_vectors": {"vectors": [[1]]}}


def test_every_route_has_a_call(monkeypatch):
    """Each public method is called once, and only its first request is noted."""
    reached = set()

    def note(_, request):
        method, path = request.method, request.url.path
        reached.add(
            next(r.name for r in ROUTES if method in r.methods and r.path_regex.match(path))
        )
        raise client.Problem

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", note)
    monkeypatch.setattr(client.Session, "_collection_path", lambda _: "/collections/x")
    warmer = client.Warmer("http://127.0.0.1", "key")
    collection = warmer.collection("x")
    job = client.Job(
        warmer._connection, jobs.Job.model_construct(id="x", kind="x", status="failed", error=None)
    )
    owners = collection, collection.concept("x"), warmer.session("x"), warmer.project("x"), job
    for owner in (*owners, warmer):
        for name, function in vars(type(owner)).items():
            if inspect.isfunction(function) and not name.startswith("_") and name != "close":
                call = getattr(owner, name)
                given = {
                    each.name: ARGUMENTS.get(each.name, "x")
                    for each in inspect.signature(call).parameters.values()
                    if each.default is each.empty and each.kind is not each.VAR_KEYWORD
                }
                # Some calls only make an object, and some need real files.
                with suppress(client.Problem, OSError, TypeError):
                    next(iter(call(**given | BY_CALL.get(name, {}))))
    assert {route.name for route in ROUTES} - reached == OTHER_SPELLINGS
