"""The `warmer` command. Each command loads what is heavy only when it runs."""

from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from warmer.cli import backups, evaluate, keys, servers
from warmer.schemas.problems import Problem


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Problem as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(version("warmer"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Multimedia search that learns what a user means from a few clicks."""


app.command()(servers.serve)
app.command("eval")(evaluate.evaluate)
app.add_typer(keys.app, name="keys", rich_help_panel="Operations")
for command in (backups.backup, backups.restore):
    app.command(rich_help_panel="Operations")(command)
for service in (servers.gateway, servers.ingest_service, servers.query_service, servers.worker):
    app.command(rich_help_panel="Cluster")(service)
