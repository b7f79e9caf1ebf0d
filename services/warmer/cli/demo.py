"""`warmer demo`: a server, with a folder ingested, from one command."""

import os
import re
import signal
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from warmer.cli.servers import Data, Host
from warmer.cli.terminal import ApiKey, say
from warmer.schemas.collections import PresetName
from warmer.schemas.problems import Unavailable

PORTS_TRIED = 20
RETRY_SECONDS = 1  # the server is in this process, so it is not about to come back
JOIN_SECONDS = 3


def collection_name(folder: Path, preset: str | None) -> str:
    """Two folders of one name, or two presets, never share a collection."""
    readable = re.sub(r"\W+", "-", folder.name).strip("-")[:40] or "folder"
    return f"{readable}-{preset or 'photos'}-{sha256(os.fsencode(folder)).hexdigest()[:6]}"


def _listen(host: str, port: int, may_move: bool) -> socket.socket:
    from warmer.service import serving

    for candidate in range(port, port + PORTS_TRIED) if may_move else ():
        with suppress(Unavailable):
            return serving.listen(host, candidate)
    return serving.listen(host, port)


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
    data: Data = None,
    host: Host = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="By default, the first free one from 8000.")
    ] = None,
    api_key: ApiKey = None,
) -> None:
    """Serve, ingest a folder, and print the link at which to search it. Ctrl-C ends it."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in `warmer serve`
    from warmer.cli import settings as configuration
    from warmer.cli import wiring
    from warmer.cli.digits import write_digits
    from warmer.cli.media_loading import load_media
    from warmer.cli.media_plan import MediaLoad
    from warmer.client import Warmer
    from warmer.service import observing, serving

    settings = configuration.load(data=data, host=host, port=port)
    given, home = settings.model_fields_set, settings.data.resolve()
    observing.configure_logs(settings.log_level if "log_level" in given else "warning")
    root, preset = folder or home / "digits", preset or (None if folder else "classic")
    name = collection_name(root, preset) if folder else f"digits-{preset}"
    settings = settings.model_copy(update={"media_roots": [*settings.media_roots, root]})
    load = MediaLoad(
        root, preset, prune=True, leave_out=None if root.is_relative_to(home) else home
    )
    failure: Future[None] = Future()

    def fill(url: str) -> None:
        link = f"{url}/?collection={quote(name)}"
        say(f"Warmer is at {link}")
        try:
            if folder is None:
                write_digits(root)
            with Warmer(url, api_key, retry_seconds=RETRY_SECONDS) as warmer:
                if not load_media(warmer, name, load).good:
                    raise typer.Exit(1)
            say(f"Ready. Open {link} (Ctrl-C stops the server).")
        except Exception as error:
            if not process.stopping.is_set():
                failure.set_exception(error)
                signal.raise_signal(signal.SIGTERM)

    with (
        wiring.embedded(settings) as process,
        _listen(settings.host, settings.port, "port" not in given) as listener,
    ):
        url = serving.url_of(listener).replace("//0.0.0.0:", "//127.0.0.1:")
        filling = threading.Thread(target=fill, args=[url.replace("[::]", "[::1]")], daemon=True)
        # Until the server has put its own handler in place, SIGTERM must unwind all this too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            filling.start()
            serving.serve(process.app, listener, process.stopping, settings.shutdown_seconds)
    filling.join(JOIN_SECONDS)  # lets the progress bar give the cursor back
    if failure.done():
        failure.result()
