"""`warmer jobs`: what the server is doing, and what has failed."""

import json
from itertools import islice
from typing import Annotated

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Url, print_table, say


def jobs(
    collection: Annotated[str | None, Argument(help="By default, all collections.")] = None,
    status: Annotated[
        str | None, Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 100,
    as_json: Annotated[bool, Option("--json", help="Print every field.")] = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List jobs, newest first."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        every = warmer.jobs(collection, status)
        found, more = [each.model_dump() for each in islice(every, limit)], next(every, None)
    if as_json:
        typer.echo(json.dumps(found))
    else:
        names = "id", "kind", "collection", "status", "created_at", "error"
        print_table({name: [each[name] or "" for each in found] for name in names})
    if more:
        say("There are more; raise --limit to see them.", err=True)
