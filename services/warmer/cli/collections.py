"""`warmer collections`: list, change and delete collections."""

from typing import Annotated

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, AsJson, Url, counted, plain, print_json, print_table, say
from warmer.schemas.problems import Invalid

app = typer.Typer(no_args_is_help=True, help="List, change and delete collections.")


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
def text_encoder(
    collection: str,
    service: Annotated[str, Argument(help="Its name in the server's WARMER_ENCODERS.")],
    feature: Annotated[str | None, Option(help="Which one, if there are several.")] = None,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Add or change the service that encodes sentences for your own vectors."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as warmer:
        changed = warmer.collection(collection)
        names = [feature] if feature else list(changed.info().features)
        if len(names) > 1:
            raise Invalid(f"name one of the features with --feature: {', '.join(names)}")
        changed.change_feature(names[0], text_encoder=service)
    say(f"{service} now encodes sentences for the feature {names[0]} of {collection}.")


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
