"""`warmer collections`: list and delete collections."""

from typing import Annotated

import typer
from typer import Option

from warmer.cli.terminal import ApiKey, AsJson, Url, counted, plain, print_json, print_table, say

app = typer.Typer(no_args_is_help=True, help="List and delete collections.")


@app.command("list")
def list_collections(as_json: AsJson = False, url: Url = None, api_key: ApiKey = None) -> None:
    """List the collections, with their sizes and features."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        found = warmer.collections()
    if as_json:
        print_json(found)
        return
    print_table(
        {
            "name": [each.name for each in found],
            "items": ["" if each.items is None else each.items for each in found],
            "revision": [each.revision for each in found],
            "features": [", ".join(each.features) for each in found],
        }
    )


@app.command()
def delete(
    collection: str,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Delete a collection for good, with its items, sessions and concepts."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        doomed = warmer.collection(collection)
        what = f"{collection}, with {counted(doomed.info().items, 'item')}"
        if not yes:
            typer.confirm(plain(f"Delete {what} and all labels?"), abort=True)
        doomed.delete()
    say(f"Deleted {what}.")
