"""Opening the installation that an operator's command is meant for."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from warmer.cli.terminal import say
from warmer.schemas.problems import Conflict, NotFound
from warmer.server import settings as configuration
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import describing
from warmer.storage.catalog.database import SQLITE_FILE, Catalog


@dataclass(frozen=True)
class Installation:
    """A cluster has no `folder_blobs`. Its store is opened on demand, since a gateway has none."""

    settings: Settings
    catalog: Catalog
    folder_blobs: Blobs | None = None

    def blobs_to_read(self) -> Blobs:
        return self.folder_blobs or stores.shared_blobs(self.settings)

    def blobs_to_change(self) -> Blobs:
        if self.folder_blobs:
            return self.folder_blobs
        owner = stores.ownership(self.settings, self.catalog)
        owner.verify()
        return stores.shared_blobs(self.settings, owner.before_change)

    def take_over_blobs(self) -> None:
        if not self.folder_blobs:
            stores.ownership(self.settings, self.catalog).take_over()


def _announce(place: object, existed: bool) -> None:
    say(f"{'Using the' if existed else 'Made a new'} installation in {place}.", err=True)


@contextmanager
def opened(
    data: Path | None, create: bool = False, exclusive: bool = False
) -> Iterator[Installation]:
    """The cluster's if WARMER_DATABASE_URL is set and no `data` is given; else the embedded one."""
    settings = configuration.load(data=data)
    if data is None and settings.database_url:
        with closing(stores.database(settings)) as catalog:
            existed = describing.holds_installation(catalog)
            place = f"{describing.address(catalog)}, which WARMER_DATABASE_URL names"
            if catalog.is_outdated():  # upgrading it would shut the running services out
                raise Conflict(
                    "this cluster's catalog is of an older Warmer; upgrade its services first, "
                    "or use that version's commands"
                )
            catalog.migrate()
            _announce(place, existed)
            yield Installation(settings, catalog)
        return
    existed = (settings.data / SQLITE_FILE).exists()
    if not (create or existed):
        raise NotFound(f"{settings.data} holds no installation; name its folder with --data")
    with stores.folder(settings.data, exclusive) as (catalog, blobs):
        _announce(settings.data.resolve(), existed)
        yield Installation(settings, catalog, blobs)
