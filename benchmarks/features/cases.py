"""What is timed. Each way in is a function of the turn's number, so that no cache answers it."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import Page

from benchmarks import loading, page_marks
from benchmarks.features.site import DIM, Site
from warmer.client import Warmer

C = "/collections/c"
Way = Callable[[int], object]


class Case(NamedTuple):
    """`needs` are the parts of the site that are made first, and `before` is run ahead of each
    turn; neither is timed. A `long` case has one turn."""

    name: str
    needs: str
    http: Way | None = None
    client: Way | None = None
    command: Way | None = None
    page: Way | None = None
    before: Way | None = None
    long: bool = False


def _searches(site: Site) -> Iterator[Case]:
    kinds: dict[str, Callable[[int], dict[str, Any]]] = {
        "Search by example": lambda n: {},
        "With a range of prices": lambda n: {"filter": {"price": {"$lt": 200 + n}}},
        "With a range of days": lambda n: {
            "filter": {"added": {"$gt": f"2024-06-01T00:00:00.{n}"}}
        },
        "With words": lambda n: {"filter": {"caption": {"$words": f"w1 w{n % 20 + 2}"}}},
        "With a prefix": lambda n: {"filter": {"folder": {"$prefix": f"photos/{n % 100:02}"}}},
        "With a boost": lambda n: {"boost": [{"filter": {"price": {"$lt": n}}, "factor": 3}]},
        "Grouped by a field": lambda n: {"group_by": "brand"},
        "With near-copies folded": lambda n: {"collapse": True},
    }

    def case(name: str, settings: Callable[[int], dict[str, Any]]) -> Case:
        def command(n: int) -> None:
            given = {f"--{key.replace('_', '-')}": each for key, each in settings(n).items()}
            site.run("search", "c", "-p", n, *(word for pair in given.items() for word in pair))

        return Case(
            name,
            "c",
            lambda n: site.call("POST", f"{C}/search", {"positive": [str(n)], **settings(n)}),
            lambda n: site.c.search([n], page_size=20, **settings(n)).head(),
            None if {"boost", "collapse"} & settings(0).keys() else command,
        )

    return (case(*each) for each in kinds.items())


def _sessions(site: Site) -> Iterator[Case]:
    call, run, out = site.call, site.run, site.folder / "out.csv"

    def path(rest: str = "") -> str:
        return f"/sessions/{site.session.id}{rest}"

    def label(n: int) -> None:
        site.session.label(negative=[site.new(n)], limit=0)

    def of_session(name: str, http: Way, client: Way, *words: object) -> Case:
        command = (lambda n: run(*words, "--session", site.session.id)) if words else None
        return Case(name, "session", http, client, command, before=label)

    yield Case(
        "Start a session with labels",
        "c",
        lambda n: call("POST", f"{C}/sessions", site.labels(n)),
        lambda n: site.c.start(**site.labels(n)),
    )
    yield Case(
        "A round",
        "session",
        lambda n: call("POST", path("/labels"), {"negative": [site.new(n)]}),
        lambda n: site.session.label(negative=[site.new(n)]),
        lambda n: run("search", "c", "--session", site.session.id, "-n", site.new(n)),
    )
    yield of_session(
        "Undo",
        lambda n: call("POST", path("/undo")),
        lambda n: site.session.undo(),
        "search",
        "c",
        "--undo",
    )
    yield of_session(
        "A batch",
        lambda n: call("POST", path("/batches")),
        lambda n: site.session.batch(),
        "search",
        "c",
        "--batch",
    )
    yield of_session(
        "The advice",
        lambda n: call("GET", path("/progress")),
        lambda n: site.session.progress(),
        "search",
        "c",
        "--advice",
    )
    yield of_session(
        "Doubts",
        lambda n: call("GET", path("/doubts")),
        lambda n: site.session.doubts(),
        "search",
        "c",
        "--doubts",
    )
    yield of_session(
        "The cut-off",
        lambda n: call("GET", path("/cutoff")),
        lambda n: site.session.cutoff(),
        "cutoff",
        "c",
    )
    yield of_session(
        "Facets of the matches",
        lambda n: call("GET", path("/fields")),
        lambda n: site.session.fields(),
        "fields",
        "c",
    )
    yield of_session(
        "Draw an audit", lambda n: call("POST", path("/audits"), {}), lambda n: site.session.audit()
    )
    yield Case(
        "Export the matches",
        "session",
        lambda n: call("POST", path("/exports")),
        lambda n: site.session.export(out),
        lambda n: run("export", site.session.id, out),
        before=label,
    )
    yield Case(
        "Export all labels",
        "session",
        lambda n: call("POST", f"{C}/exports"),
        lambda n: site.c.export_labels(out),
        lambda n: run("export-labels", "c", out),
    )
    yield Case(
        "Import labels",
        "session",
        client=lambda n: site.c.start().import_labels(out),
        command=lambda n: run("import-labels", "c", out),
        before=lambda n: site.session.export(out, "labels"),
    )
    yield Case(
        "List 100 sessions",
        "c",
        lambda n: call("GET", f"{C}/sessions"),
        lambda n: list(islice(site.c.sessions(), 100)),
        lambda n: run("sessions", "c"),
    )
    yield Case(
        "Save a concept",
        "session",
        lambda n: call("POST", f"{C}/concepts", {"name": f"k{n}", "session": site.session.id}),
        lambda n: site.session.save_concept(f"k{n}"),
        lambda n: run("concepts", "save", "c", f"k{n}", "--session", site.session.id),
        before=label,
    )
    yield Case(
        "A concept's first matches",
        "session",
        lambda n: call("GET", f"{C}/concepts/k{n}/matches", limit=100),
        lambda n: site.c.concept(f"k{n}").matches().head(100),
        lambda n: run("concepts", "matches", "c", f"k{n}", "--limit", 100),
        before=lambda n: (label(n), site.session.save_concept(f"k{n}")),
    )
    yield Case(
        "A concept as ONNX",
        "session",
        lambda n: call("GET", f"{C}/concepts/k/onnx"),
        lambda n: site.c.concept("k").save_onnx(site.folder / "k.onnx"),
        lambda n: run("concepts", "onnx", "c", "k", "k.onnx"),
    )


def _projects(site: Site) -> Iterator[Case]:
    call, run, out = site.call, site.run, site.folder / "out.csv"

    def path(rest: str) -> str:
        return f"/projects/{site.project.id}{rest}"

    def answer(n: int) -> None:
        site.project.answer({site.new(n): "k0"})

    yield Case(
        "A project's answer",
        "project",
        lambda n: call("POST", path("/labels"), {"answers": {site.new(n): "k0"}}),
        answer,
        lambda n: run("projects", "answer", "c", "p", f"k0={site.new(n)}"),
    )
    yield Case(
        "Its batch",
        "project",
        lambda n: call("POST", path("/batches"), {}),
        lambda n: site.project.batch(),
        lambda n: run("projects", "batch", "c", "p"),
        before=answer,
    )
    yield Case(
        "Its progress",
        "project",
        lambda n: call("GET", path("/progress")),
        lambda n: site.project.progress(),
        lambda n: run("projects", "progress", "c", "p"),
        before=answer,
    )
    yield Case(
        "Its table",
        "project",
        lambda n: call("POST", path("/exports"), {}),
        lambda n: site.project.export(out),
        lambda n: run("projects", "export", "c", "p", out),
        before=answer,
        long=True,
    )


def _items(site: Site) -> Iterator[Case]:
    call, run, warmer = site.call, site.run, site.warmer

    def cheap(n: int) -> dict[str, Any]:
        return {"price": {"$lt": 200 + n}}

    def add(n: int) -> None:
        site.c.upsert([f"new {n}"], site.vectors[:1], [{"added by": n}])

    yield Case(
        "List 100 items that pass a filter",
        "c",
        lambda n: call("GET", f"{C}/items", filter=json.dumps(cheap(n))),
        lambda n: site.c.items(cheap(n), page_size=100).head(100),
        lambda n: run("items", "list", "c", "--filter", cheap(n), "--limit", 100),
    )
    yield Case(
        "Facets under a filter",
        "c",
        lambda n: call("GET", f"{C}/fields", filter=json.dumps(cheap(n))),
        lambda n: site.c.fields(cheap(n)),
        lambda n: run("fields", "c", "--filter", cheap(n)),
    )
    yield Case(
        "Read an item", "c", lambda n: call("GET", f"{C}/items/{n}"), lambda n: site.c.item(n)
    )
    yield Case(
        "Write an item",
        "c vectors",
        lambda n: call(
            "POST",
            f"{C}/items",
            {"items": [{"id": f"new {n}", "vectors": {"default": site.vectors[0].tolist()}}]},
        ),
        add,
    )
    yield Case(
        "Change its metadata",
        "c",
        lambda n: call("PATCH", f"{C}/items", {"items": [{"id": str(n), "metadata": {"n": n}}]}),
        lambda n: site.c.change_metadata({str(n): {"n": n}}),
    )
    swap = [{"id": "0", "to": "1"}, {"id": "1", "to": "0"}]
    yield Case(
        "Rename labelled items",
        "c",
        lambda n: call("POST", f"{C}/items/rename", {"items": swap}),
        lambda n: site.c.rename_items({"0": "1", "1": "0"}),
    )
    yield Case(
        "Delete an item",
        "c vectors",
        lambda n: call("POST", f"{C}/items/delete", {"ids": [f"new {n}"]}),
        lambda n: site.c.delete_items([f"new {n}"]),
        lambda n: run("items", "delete", "c", f"new {n}"),
        before=add,
    )
    yield Case(
        "Delete by a filter",
        "c vectors",
        lambda n: call("POST", f"{C}/items/delete", {"filter": {"added by": n}}),
        lambda n: site.c.delete_matching({"added by": n}),
        before=add,
        long=True,
    )
    yield Case(
        "Make a token",
        "c",
        lambda n: call("POST", "/tokens", {"user": str(n), "collections": "*", "fields": "*"}),
        lambda n: warmer.create_token(str(n), collections="*", fields="*"),
        lambda n: run("tokens", "create", n, "--collection", "c", "--field", "price"),
    )
    yield Case(
        "Tune",
        "session",
        lambda n: call("POST", f"{C}/tune"),
        lambda n: site.c.tune().wait(),
        lambda n: run("tune", "c"),
        long=True,
    )


def _loads(site: Site) -> Iterator[Case]:
    """Each lasts until all is indexed."""
    run, warmer = site.run, site.warmer

    def imported(n: int) -> None:
        made = warmer.create_collection(str(n), dim=DIM)
        made.import_vectors(site.shards).wait()
        made.wait_until_indexed()

    def upserted(n: int) -> None:
        made = warmer.create_collection(str(n), dim=DIM)
        made.upsert(range(site.items), site.vectors)
        made.wait_until_indexed()

    def uploaded(n: int, paths: list[Path], preset: Any) -> None:
        made = warmer.create_collection(str(n), preset=preset)
        for job in [made.upload(paths[at : at + 128]) for at in range(0, len(paths), 128)]:
            job.wait()
        made.wait_until_indexed()

    yield Case(
        "Load vectors: JSON, an array, Parquet",
        "bodies vectors shards",
        lambda n: list(loading.by_json(site.server, site.bodies, DIM, str(n))),
        upserted,
        lambda n: run("ingest", n, site.shards),
        long=True,
    )
    yield Case(
        "Import them in the server",
        "shards",
        None,
        imported,
        lambda n: run("import", n, site.shards),
        long=True,
    )
    yield Case(
        "Load pictures: uploaded, in place",
        "pictures",
        client=lambda n: uploaded(n, sorted(site.pictures.glob("*/*")), "classic"),
        command=lambda n: run("ingest", n, site.pictures, "--preset", "classic"),
        long=True,
    )
    yield Case(
        "The same folder again",
        "gallery",
        command=lambda n: run("ingest", site.gallery, site.pictures),
        long=True,
    )
    for name, preset in ("sound", "sounds"), ("video", "classic"):
        yield Case(
            f"Load a long {name}",
            name,
            client=lambda n, f=name, p=preset: uploaded(n, [getattr(site, f)], p),
            command=lambda n, f=name, p=preset: run("ingest", n, getattr(site, f), "--preset", p),
            long=True,
        )
    yield Case(
        "Search by a picture",
        "gallery",
        client=lambda n: (
            warmer.collection(site.gallery).search(file=site.pictures / "0/0.jpg").head()
        ),
        command=lambda n: run("search", site.gallery, "--file", site.pictures / "0/0.jpg"),
    )


def _installation(site: Site) -> Iterator[Case]:
    call, run, warmer = site.call, site.run, site.warmer

    def other(n: int) -> str:
        return site.others[n % len(site.others)]

    def connect(_: int) -> None:
        with Warmer(site.server.url, site.server.key) as client:
            client.whoami()

    yield Case("Start, and make one call", "", None, connect, lambda n: run("jobs", "--limit", 1))
    yield Case("`--version`", "", command=lambda n: run("--version"))
    yield Case(
        "Create a collection",
        "others",
        lambda n: call("POST", "/collections", {"name": str(n), "features": {"v": {"dim": DIM}}}),
        lambda n: warmer.create_collection(str(n), dim=DIM),
    )
    yield Case(
        "List the collections",
        "others",
        lambda n: call("GET", "/collections"),
        lambda n: warmer.collections(),
        lambda n: run("collections", "list"),
    )
    yield Case(
        "The first search in one of them",
        "others",
        lambda n: call("POST", f"/collections/{other(n)}/search", {"positive": ["0"]}),
        lambda n: warmer.collection(other(n)).search([0]).head(),
    )
    yield Case(
        "List 100 jobs",
        "others",
        lambda n: call("GET", "/jobs"),
        lambda n: list(islice(warmer.jobs(), 100)),
        lambda n: run("jobs"),
    )
    yield Case("Five idle seconds", "others", lambda n: time.sleep(5), long=True)
    yield Case("Back up", "c others", command=lambda n: run("backup", f"backup {n}"), long=True)
    yield Case("Check", "c others", command=lambda n: run("check"), long=True)


def _page(site: Site, stack: ExitStack) -> Iterator[Case]:
    @cache
    def tab() -> Page:
        return page_marks.signed_in(stack.enter_context(page_marks.chromium()), site.server)

    def shown() -> None:
        tab().locator(".grid:not([aria-busy]) .card").first.wait_for()

    def visit(_: int) -> None:
        tab().goto(f"{site.server.url}/?session={site.session.id}")
        shown()

    def mark(_: int) -> None:
        tab().locator(".card").first.focus()
        with tab().expect_response("**/progress"), tab().expect_response("**/labels"):
            tab().keyboard.press("n")

    def at_rest(_: int) -> None:
        """Or the advice that a new page asks for would pass for a mark's."""
        with tab().expect_response("**/progress"):
            visit(0)
        tab().wait_for_timeout(page_marks.SETTLE_MS)

    def update(_: int) -> None:
        with tab().expect_response("**/ranking?*"):
            tab().get_by_role("button", name="Update results").click()
        shown()

    yield Case("Open a search", "session", page=visit, before=lambda n: tab().goto("about:blank"))
    yield Case("Mark, and get the advice", "session", page=mark, before=at_rest)
    yield Case("Update the results", "session", page=update, before=lambda n: (at_rest(n), mark(n)))


def cases(site: Site, stack: ExitStack) -> Iterator[Case]:
    """`stack` closes the browser."""
    for some in _searches, _sessions, _projects, _items, _installation, _loads:
        yield from some(site)
    yield from _page(site, stack)
