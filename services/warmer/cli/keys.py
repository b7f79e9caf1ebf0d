"""`warmer keys`: they work on the catalog itself, whether or not a server is running."""

import json
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from warmer.cli.servers import Data
from warmer.schemas.keys import DEFAULT_TENANT, Scope

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    tenant: Annotated[str, Option(help="Whose collections the key can see.")] = DEFAULT_TENANT,
    scope: Annotated[Scope, Option(help="What the key may do.")] = "search",
    name: Annotated[str | None, Option(help="A note to recognise it by.")] = None,
    clause: Annotated[
        str | None, Option("--filter", help="JSON: a search key reads only items that pass it.")
    ] = None,
    data: Data = None,
) -> None:
    """Print a new key. It is shown only this once."""
    from pydantic import TypeAdapter

    from warmer.cli.installations import opened
    from warmer.engine.access import keys
    from warmer.http.bodies import parse_json
    from warmer.schemas.base import Name
    from warmer.schemas.filters import Filter
    from warmer.schemas.keys import NewKey

    owner = parse_json(TypeAdapter(Name), "--tenant", json.dumps(tenant))
    wanted = clause and parse_json(TypeAdapter(Filter), "--filter", clause)
    fields = json.dumps({"scope": scope, "name": name, "filter": wanted})
    request = parse_json(TypeAdapter(NewKey), "key", fields)
    with opened(data, create=True) as installation:
        typer.echo(keys.create(installation.catalog, owner, request).key)


@app.command("list")
def list_keys(
    tenant: Annotated[str | None, Option(help="Only this tenant's.")] = None, data: Data = None
) -> None:
    """Show each key's id, tenant and scope."""
    from warmer.cli.installations import opened
    from warmer.engine.access import keys

    table = Table("id", "tenant", "scope", "state", "created", "name", "filter", box=None)
    table.columns[0].no_wrap = True
    with opened(data) as installation:
        for key in keys.list_keys(installation.catalog, tenant).keys:
            state = "revoked" if key.revoked else "active"
            clause = json.dumps(key.filter, ensure_ascii=False) if key.filter else ""
            cells = (
                key.id,
                key.tenant,
                key.scope,
                state,
                key.created_at[:10],
                key.name or "",
                clause,
            )
            table.add_row(*map(Text, cells))
    Console().print(table)


@app.command()
def revoke(key_id: Annotated[str, Argument(help="As `list` shows it.")], data: Data = None) -> None:
    """The key stops working at once, on every gateway."""
    from warmer.cli.installations import opened
    from warmer.engine.access import keys

    with opened(data) as installation:
        keys.revoke(installation.catalog, None, key_id)
    typer.echo(f"Revoked {key_id}.")
