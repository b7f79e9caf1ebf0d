"""`warmer jobs` and `warmer job`: what the server is doing, and what has failed."""

from itertools import islice
from typing import Annotated

from typer import Argument, Option

from warmer.cli.terminal import ApiKey, AsJson, Url, print_json, print_table, say


def jobs(
    collection: Annotated[str | None, Argument(help="By default, all collections.")] = None,
    status: Annotated[
        str | None, Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 100,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List jobs, newest first."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        every = warmer.jobs(collection, status)
        found, more = [each.model_dump() for each in islice(every, limit)], next(every, None)
    if as_json:
        print_json(found)
    else:
        names = "id", "kind", "collection", "status", "created_at", "error"
        print_table({name: [each[name] or "" for each in found] for name in names})
    if more:
        say("There are more; raise --limit to see them.", err=True)


def job(
    job_id: Annotated[str, Argument(metavar="ID")],
    wait: Annotated[
        bool, Option("--wait", help="Until it ends. Exits with 1 unless it succeeds.")
    ] = False,
    cancel: Annotated[bool, Option("--cancel", help="Stop it. What it has done stays.")] = False,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Show how far a job is, such as an import."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        found = warmer.job(job_id)
        if cancel:
            found.cancel()
        if wait:
            found.wait()
    state = found.state
    if as_json:
        print_json(state)
    else:
        say(f"{state.kind}: {state.status}, {state.progress:.0%} done. {state.error or ''}".strip())
