"""`warmer tokens`: make a token for one user of your product, or erase a user."""

from typing import Annotated

import typer
from typer import Argument, Option

from warmer.cli.terminal import ApiKey, Url, counted, parse_json, say

app = typer.Typer(help="Tokens for your own users, from a running server.", no_args_is_help=True)
User = Annotated[str, Argument(help="Your own id for the user.")]


@app.command()
def create(
    user: User,
    collection: Annotated[list[str], Option(help="A collection that it may use, or '*' for all.")],
    field: Annotated[
        list[str], Option(help="A field of metadata that it may see, '*' for all, or '' for none.")
    ],
    clause: Annotated[
        str | None, Option("--filter", help="As JSON: the items that it may see.")
    ] = None,
    originals: Annotated[
        bool, Option("--originals", help="Link to the files with their location and other tags.")
    ] = False,
    expires_in: Annotated[int, Option(help="Seconds.")] = 900,
    url: Url = None,
    api_key: ApiKey = None,
) -> None:
    """Print a new token. --collection and --field may be repeated."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as server:
        made = server.create_token(
            user,
            collections="*" if collection == ["*"] else collection,
            fields="*" if field == ["*"] else list(filter(None, field)),
            filter=parse_json(clause, "--filter", {"public": True}),
            originals=originals,
            expires_in=expires_in,
        )
    say(made.token)


@app.command()
def erase(user: User, url: Url = None, api_key: ApiKey = None) -> None:
    """Delete a user's sessions and labels."""
    from warmer.client import Warmer

    with Warmer(url, api_key) as server:
        say(f"Erased {counted(server.erase_user(user), 'session')}.")
