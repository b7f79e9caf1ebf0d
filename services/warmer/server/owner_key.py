"""The admin key that the embedded form makes for whoever runs it."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx

from warmer.client.local_servers import ServerNote, note_path
from warmer.engine.access import keys
from warmer.schemas.keys import DEFAULT_TENANT, NewKey
from warmer.schemas.problems import Unauthorized
from warmer.storage.catalog.database import Catalog

log = logging.getLogger(__name__)
KEY_FILE = "api-key"


@dataclass(frozen=True)
class OwnerKey:
    """`is_alone` says that nobody has made another key, as for a product or a team."""

    key: str
    file: Path
    is_alone: bool


def _write_private(path: Path, text: str) -> None:
    """The file is never incomplete, and never open to other users."""
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)


def _stored(catalog: Catalog, file: Path) -> str | None:
    with suppress(FileNotFoundError, UnicodeError, Unauthorized):
        keys.identify(catalog, key := file.read_text().strip())
        return key
    return None


def ensure(catalog: Catalog, data: Path) -> OwnerKey:
    """A key that is lost or revoked is replaced. Whoever can read `data` could make one anyway."""
    file = data.resolve() / KEY_FILE
    if (key := _stored(catalog, file)) is None:
        key = keys.create(catalog, DEFAULT_TENANT, NewKey(scope="admin", name="owner")).key
        _write_private(file, f"{key}\n")
    active = [each for each in keys.list_keys(catalog, None).keys if not each.revoked]
    return OwnerKey(key, file, is_alone=len(active) == 1)


@contextmanager
def announced(owner: OwnerKey | None, url: str) -> Iterator[None]:
    """Lets the same user's clients find the key, for as long as the server listens at `url`."""
    with ExitStack() as stack:
        if owner:
            path, note = note_path(httpx.URL(url)), ServerNote(pid=os.getpid(), key_file=owner.file)
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _write_private(path, note.model_dump_json())
                stack.callback(path.unlink, missing_ok=True)
            except OSError as error:  # a service's user may have no home folder
                log.warning("clients will not find the key in %s: %s", owner.file, error)
        yield
