"""The `warmer` command. Each command loads what is heavy only when it runs."""

import atexit
import gc
import io
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from warmer.cli import (
    backups,
    check,
    collections,
    concepts,
    cutoff,
    demo,
    evaluate,
    events,
    export,
    fields,
    import_labels,
    import_vectors,
    ingest,
    items,
    jobs,
    keys,
    missing,
    projects,
    search,
    servers,
    sessions,
    sync,
    timeline,
    tokens,
    tune,
    webhooks,
)
from warmer.cli.terminal import plain, say
from warmer.schemas.problems import Problem, Unauthorized
from warmer.server import open_files


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename2 or error.filename}: {error.strerror}"
    if isinstance(error, Unauthorized):
        return f"{error}; set WARMER_API_KEY or --api-key"
    return str(error)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`, which Typer ends quietly
            raise
        except Exception as error:
            from warmer.media.errors import MediaError  # loads NumPy

            if not isinstance(error, Problem | MediaError | OSError):
                raise
            say(f"Error: {_cause(error)}", err=True)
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
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may lack an id's script
        sys.stdout.reconfigure(errors="backslashreplace")
    open_files.raise_limit()
    gc.set_threshold(10_000)  # imports and bulk writes make many objects, and few cycles
    atexit.register(gc.freeze)  # the last sweep would take a sixth of a short command's time
    warnings.formatwarning = lambda message, *_: f"Warning: {plain(message)}\n"
    warnings.simplefilter("once", UserWarning)  # each request of a command may bring the same one


for everyday in (demo.demo, servers.serve, ingest.ingest, search.search, export.export, tune.tune):
    app.command()(everyday)
app.command("import")(import_vectors.import_vectors)
app.command()(jobs.job)
app.command()(sync.sync)
app.command()(missing.missing)
app.command()(sessions.sessions)
app.command()(import_labels.import_labels)
app.command()(export.export_labels)
app.command()(fields.fields)
app.command()(cutoff.cutoff)
app.command()(events.events)
app.command()(timeline.timeline)
app.command("eval")(evaluate.evaluate)
app.add_typer(collections.app, name="collections")
app.add_typer(items.app, name="items")
app.add_typer(projects.app, name="projects")
app.add_typer(concepts.app, name="concepts")
app.add_typer(keys.app, name="keys", rich_help_panel="Operations")
app.add_typer(tokens.app, name="tokens", rich_help_panel="Operations")
app.add_typer(webhooks.app, name="webhooks", rich_help_panel="Operations")
app.command(rich_help_panel="Operations")(jobs.jobs)
for command in (backups.backup, backups.restore, backups.take_over_blobs, check.check):
    app.command(rich_help_panel="Operations")(command)
for service in (servers.gateway, servers.ingest_service, servers.query_service, servers.worker):
    app.command(rich_help_panel="Cluster")(service)
