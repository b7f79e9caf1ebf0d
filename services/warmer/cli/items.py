"""`warmer items`: list and delete a collection's items."""

import json
from itertools import islice
from typing import Annotated

import typer
from typer import Argument, Option

from warmer.cli.terminal import (
    ApiKey,
    AsJson,
    Url,
    counted,
    parse_json,
    print_json,
    print_table,
    say,
)
from warmer.schemas import limits
from warmer.schemas.problems import Invalid, NotFound

app = typer.Typer(no_args_is_help=True, help="List and delete items.")
EXAMPLE = {"year": 2024}
Filter = Annotated[
    str | None, Option("--filter", help=f"Those that pass this, as in '{json.dumps(EXAMPLE)}'.")
]


@app.command("list")
def list_items(
    collection: str,
    clause: Filter = None,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 100,
    as_json: AsJson = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """List items with their metadata."""
    from warmer.client import Warmer

    wanted = parse_json(clause, "--filter", EXAMPLE)
    with Warmer(url, api_key) as warmer:
        every = warmer.collection(collection).items(wanted, page_size=min(limit + 1, limits.PAGE))
        found, more = list(islice(every, limit)), next(every, None)
    if as_json:
        print_json(found)
    else:
        metadata = [json.dumps(item.metadata, ensure_ascii=False) for item in found]
        print_table({"id": [item.id for item in found], "metadata": metadata})
    if more:
        say("There are more; raise --limit to see them.", err=True)


@app.command()
def delete(
    collection: str,
    ids: Annotated[list[str] | None, Argument(help="A file's id takes its parts with it.")] = None,
    clause: Filter = None,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Delete items for good, by their ids or by a filter."""
    from warmer.client import Warmer

    if bool(ids) == (clause is not None):
        raise Invalid("give either ids or --filter")
    with Warmer(url, api_key) as warmer:
        home = warmer.collection(collection)
        if ids:
            known = home.lookup(ids)
            if unknown := [each for each in ids if each not in known]:
                raise NotFound(f"there is no item {unknown[0]!r}, so nothing was deleted")
            deleted = home.delete_items(ids)
        else:
            deleted = home.delete_matching(parse_json(clause, "--filter", EXAMPLE))
    say(f"Deleted {counted(deleted.count, 'item')}.")
