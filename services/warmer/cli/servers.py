"""The commands that serve: the embedded form, and each service of the cluster."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

Data = Annotated[
    Path | None,
    Option(file_okay=False, help="The embedded form's data folder; warmer-data by default."),
]
Host = Annotated[str | None, Option(help="The address to listen on; 127.0.0.1 by default.")]
Port = Annotated[int | None, Option(min=0, max=65535, help="8000 by default; 0 takes a free one.")]
NoKeys = Annotated[
    bool | None,
    Option(
        "--no-keys",
        help="Need no key until one is made. Every user of this machine is then an admin.",
    ),
]


def run(form: str, **options: Any) -> None:
    """Serve one of `wiring`'s forms until a signal comes."""
    # Children inherit this: one thread each, since several of them run side by side.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The engine takes seconds to load, for which other commands should not wait.
    from warmer.gateway.admission import is_loopback
    from warmer.http import observing, serving
    from warmer.server import owner_key, wiring
    from warmer.server import settings as configuration

    settings = configuration.load(**options)
    for root in settings.media_roots if options.get("media_roots") else ():
        if not root.path.is_dir():
            raise typer.BadParameter(f"{root.path} is no folder", param_hint="--media-root")
    observing.configure_logs(settings.log_level)
    with (
        getattr(wiring, form)(settings) as process,
        serving.listen(settings.host, settings.port) as listener,
        owner_key.announced(owner := process.owner, url := serving.url_of(listener)),
    ):
        if form == "embedded":
            lines = [f"Warmer is at {url}"]
            if owner:
                lines.append(f"Its admin key is in {owner.file}")
                # What a server for others prints tends to end up in a log that many can read.
                if owner.is_alone and is_loopback(settings.host):
                    lines.append(f"Open {url}/#key={owner.key}")
            typer.echo("\n".join(lines))
        seconds = settings.shutdown_seconds, process.stall_seconds
        serving.serve(process.app, listener, process.stopping, *seconds)


def serve(
    data: Data = None,
    host: Host = None,
    port: Port = None,
    media_root: Annotated[
        list[str] | None,
        Option(metavar="[TENANT=]FOLDER", help="A folder that one tenant may index in place."),
    ] = None,
    no_keys: NoKeys = None,
) -> None:
    """Run all of Warmer in one process, with no other server."""
    run("embedded", data=data, host=host, port=port, media_roots=media_root, no_keys=no_keys)


def gateway(host: Host = None, port: Port = None, no_keys: NoKeys = None) -> None:
    """Run a cluster's public service. Settings come from WARMER_* variables."""
    run("gateway", host=host, port=port, no_keys=no_keys)


def ingest_service(host: Host = None, port: Port = None) -> None:
    """Run a cluster's service for writes."""
    run("ingest", host=host, port=port)


def query_service(host: Host = None, port: Port = None) -> None:
    """Run a cluster's service for searches."""
    run("query", host=host, port=port)


def worker(host: Host = None, port: Port = None) -> None:
    """Run a cluster's Celery worker. The port serves its probes and metrics."""
    run("worker", host=host, port=port)
