"""`make cluster`: run the cluster until Ctrl-C."""

import os
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from deploy.local.cluster import launch
from deploy.local.processes import LaunchError, temporary_folder
from warmer.server import open_files

Count = Annotated[int, Option(min=1, help="Replicas.")]


def main(
    data: Annotated[
        Path | None, Option(file_okay=False, help="Keep data and logs here; by default they go.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    ingest: Count = 2,
    query: Count = 2,
    worker: Count = 2,
    s3: Annotated[bool, Option(help="Keep blobs in SeaweedFS, or in a shared folder.")] = True,
) -> None:
    """Run docker-compose.yml as local processes. WARMER_* variables reach every service."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    open_files.raise_limit()
    options: dict[str, Any] = {
        name.removeprefix("WARMER_").lower(): value
        for name, value in os.environ.items()
        if name.startswith("WARMER_")
    }
    options |= {"port": port, "counts": {"ingest": ingest, "query": query, "worker": worker}}
    try:
        with suppress(KeyboardInterrupt), ExitStack() as stack:
            folder = data or stack.enter_context(temporary_folder())
            typer.echo(f"Starting. Logs are in {folder / 'logs'}")
            cluster = stack.enter_context(launch(folder, s3, **options))
            key = cluster.run("keys", "create", "--scope", "admin", service="gateway")
            typer.echo(f"Warmer is at {cluster.url}\nAdmin key: {key}\nCtrl-C stops it.")
            signal.pause()
    except LaunchError as error:
        raise SystemExit(f"Error: {error}") from None


typer.run(main)
