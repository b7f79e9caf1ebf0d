"""Opening the installation that an operator's command is meant for."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from warmer.cli import settings as configuration
from warmer.cli import stores
from warmer.schemas.problems import Conflict, NotFound
from warmer.storage.blobs import Blobs
from warmer.storage.catalog.database import SQLITE_FILE, Catalog


@contextmanager
def opened(
    data: Path | None, create: bool = False, exclusive: bool = False
) -> Iterator[tuple[Catalog, Callable[[], Blobs]]]:
    """The cluster's if WARMER_DATABASE_URL is set and no `data` is given; else the embedded one."""
    settings = configuration.load(data=data)
    if data is None and settings.database_url:
        with closing(stores.database(settings)) as catalog:
            if catalog.is_outdated():  # upgrading it would shut the running services out
                raise Conflict(
                    "this cluster's catalog is of an older Warmer; upgrade its services first, "
                    "or use that version's commands"
                )
            catalog.migrate()
            yield catalog, lambda: stores.shared_blobs(settings)
        return
    if not (create or (settings.data / SQLITE_FILE).exists()):
        raise NotFound(f"{settings.data} holds no installation; name its folder with --data")
    with stores.folder(settings.data, exclusive) as (catalog, blobs):
        yield catalog, lambda: blobs
