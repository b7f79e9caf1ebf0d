"""The embedded server in the main thread, while another thread ingests a folder into it."""

import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from warmer.cli.demo_collections import collection_for
from warmer.cli.digits import write_digits
from warmer.cli.media_folders import MediaLoad
from warmer.cli.media_loading import list_media, load_media
from warmer.cli.media_presets import option, preset_for
from warmer.cli.terminal import say
from warmer.client import Invalid, NotFound, Unavailable, Warmer
from warmer.engine.access.roots import Root
from warmer.http import observing, serving
from warmer.schemas.collections import PresetName
from warmer.schemas.keys import DEFAULT_TENANT
from warmer.server import owner_key, wiring
from warmer.server.settings import Settings

PORTS_TRIED = 20
RETRY_SECONDS = 1  # the server is in this process, so it is not about to come back
JOIN_SECONDS = 3


def _listen(settings: Settings) -> socket.socket:
    if "port" not in settings.model_fields_set:
        for port in range(settings.port, settings.port + PORTS_TRIED):
            with suppress(Unavailable):
                return serving.listen(settings.host, port)
    return serving.listen(settings.host, settings.port)


def _serve_during(
    work: Callable[[], None], process: wiring.Process, listener: socket.socket, seconds: int
) -> None:
    """Serves until a signal comes, or until `work` fails, whose error is then raised."""
    errors: list[Exception] = []

    def guarded() -> None:
        try:
            work()
        except Exception as error:
            if not process.stopping.is_set():
                errors.append(error)
                os.kill(os.getpid(), signal.SIGTERM)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    with suppress(KeyboardInterrupt):
        serving.serve(process.app, listener, process.stopping, seconds, process.stall_seconds)
    process.stopping.set()
    listener.close()
    thread.join(JOIN_SECONDS)  # lets the progress bar give the cursor back
    if errors:
        raise errors[0]


def _say_preset(warmer: Warmer, name: str, suited: PresetName) -> None:
    with suppress(NotFound):  # a new collection's is named when it is made
        kept = warmer.collection(name).info().preset
        say(f"Opening {name!r}, which has the {kept} preset.")
        if kept != suited:
            say(f"{option(suited)} suits the folder better, but starts without its labels.")


def show(
    settings: Settings,
    folder: Path | None,
    preset: PresetName | None,
    key: str | None,
    regions: bool = False,
    speech: bool = False,
) -> None:
    is_quiet = "log_level" not in settings.model_fields_set
    observing.configure_logs("warning" if is_quiet else settings.log_level)
    # Before the server has put its own handler in place, SIGTERM must end the children too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    data = settings.data.resolve()
    root = folder or data / "digits"
    roots = [*settings.media_roots, Root(DEFAULT_TENANT, root)]
    settings = settings.model_copy(update={"media_roots": roots})
    with (
        wiring.embedded(settings) as process,
        _listen(settings) as listener,
        owner_key.announced(process.owner, url := serving.url_of(listener)),
    ):
        if folder is None:
            write_digits(root)
            preset = preset or "classic"
        own_files = None if root.is_relative_to(data) else data  # its thumbnails are pictures too
        load = MediaLoad(
            root, preset, prune=True, leave_out=own_files, regions=regions, speech=speech
        )
        listing = list_media(load)
        given = key or os.environ.get("WARMER_API_KEY")
        own = process.owner.key if process.owner and not given else None

        def fill() -> None:
            with Warmer(url, given or own, retry_seconds=RETRY_SECONDS) as warmer:
                chosen = preset_for(load, listing)
                digits = f"digits-{chosen}{'-regions' if regions else ''}"
                name = collection_for(warmer, load, listing, chosen) if folder else digits
                link = f"{url}/?collection={quote(name)}" + (f"#key={own}" if own else "")
                say(f"Warmer is at {link}")
                _say_preset(warmer, name, chosen)
                if not load_media(warmer, name, load, listing).good:
                    raise Invalid("none of the files could be ingested")
            say(f"Ready, until you press Ctrl-C: {link}")

        _serve_during(fill, process, listener, settings.shutdown_seconds)
