"""`warmer demo`: a server, with a folder ingested, from one command."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warmer.cli.servers import Data, Host, NoKeys
from warmer.cli.terminal import ApiKey
from warmer.schemas.collections import PresetName


def demo(
    folder: Annotated[
        Path | None,
        Argument(
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="It is indexed in place. Without one, handwritten digits are shown.",
        ),
    ] = None,
    preset: Annotated[
        PresetName | None, Option(help="As for ingest; classic for the digits.")
    ] = None,
    regions: Annotated[
        bool, Option("--regions", help="Also index pictures by their parts, to find small things.")
    ] = False,
    speech: Annotated[bool, Option("--speech", help="As for ingest.")] = False,
    data: Data = None,
    host: Host = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="By default, the first free one from 8000.")
    ] = None,
    no_keys: NoKeys = None,
    api_key: ApiKey = None,
) -> None:
    """Serve, ingest a folder, and print the link at which to search it. Ctrl-C ends it."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in `warmer serve`
    from warmer.cli import demo_server
    from warmer.server import settings

    chosen = settings.load(data=data, host=host, port=port, no_keys=no_keys)
    demo_server.show(chosen, folder, preset, api_key, regions, speech)
