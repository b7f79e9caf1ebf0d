"""Opening the stores that the settings name."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from warmer.schemas.problems import Conflict, Invalid, Unavailable
from warmer.server.settings import Settings, required
from warmer.storage.blob_owner import ForeignStore, Ownership
from warmer.storage.blobs import Blobs, FolderBlobs, Guard, unguarded
from warmer.storage.catalog import installation_table
from warmer.storage.catalog.database import SQLITE_FILE, Catalog
from warmer.storage.indexes.interface import CandidateIndex
from warmer.storage.media_buckets import is_within
from warmer.storage.s3_blobs import S3Blobs

log = logging.getLogger(__name__)


def _make_private(path: Path) -> None:
    """Only for what Warmer has made. A folder that it was given may be a home, or a volume."""
    with suppress(FileNotFoundError):
        mode = path.stat().st_mode
        try:
            path.chmod(mode & ~0o077)
        except OSError as error:  # as when it is another user's, and is shared through a group
            if mode & 0o007:
                log.warning("%s is open to every user and stays so: %s", path, error.strerror)


@contextmanager
def folder(data: Path, exclusive: bool = True) -> Iterator[tuple[Catalog, Blobs]]:
    """An embedded installation, brought up to date. Only one server at a time may use it."""
    lock = FileLock(data / "lock", blocking=False)
    try:
        data.mkdir(parents=True, exist_ok=True, mode=0o700)
        (data / "blobs").mkdir(exist_ok=True, mode=0o700)
        with suppress(FileExistsError):  # SQLite gives its other files the mode of this one
            (data / SQLITE_FILE).touch(0o600, exist_ok=False)
        if exclusive:
            lock.acquire()
    except Timeout:
        raise Conflict(f"another Warmer is using {data}") from None
    except OSError as error:
        raise Invalid(f"cannot keep data in {data}: {error.strerror}") from error
    try:
        with closing(Catalog.in_folder(data)) as catalog:
            for path in (*catalog.files, data / "blobs"):
                _make_private(path)
            catalog.migrate()
            yield catalog, FolderBlobs(data / "blobs")
    finally:
        lock.release()


@contextmanager
def backup_folder(backup: Path) -> Iterator[tuple[Catalog, Blobs]]:
    """An older backup is migrated in a copy, so that its own release can still restore it."""
    blobs = FolderBlobs(backup / "blobs")
    (backup / "blobs").mkdir(exist_ok=True)
    with closing(Catalog.in_folder(backup)) as catalog:
        if not catalog.is_outdated():
            yield catalog, blobs
            return
    with TemporaryDirectory() as temporary:
        shutil.copyfile(backup / SQLITE_FILE, Path(temporary, SQLITE_FILE))
        with folder(Path(temporary)) as (copy, _):
            yield copy, blobs


def prepare_scratch(settings: Settings) -> None:
    if "scratch" not in settings.model_fields_set:  # any user may have made the default's folder
        settings.scratch.mkdir(exist_ok=True, mode=0o700)
        if settings.scratch.lstat().st_uid != os.geteuid():
            raise Invalid(f"{settings.scratch} belongs to another user; set WARMER_SCRATCH")
    _make_private(settings.scratch / "segments")


def database(settings: Settings) -> Catalog:
    return Catalog.on_postgresql(required(settings, "database_url"), settings.database_connections)


def shared_blobs(settings: Settings, guard: Guard = unguarded) -> Blobs:
    url = required(settings, "blob_url")
    if not url.startswith("s3://"):
        if not (path := Path(url.removeprefix("file://"))).is_absolute():
            raise Invalid("WARMER_BLOB_URL must be s3://BUCKET/PREFIX or a folder's absolute path")
        return FolderBlobs(path, guard)
    for prefix in (each.partition("/{tenant}")[0] for each in settings.media_buckets):
        if is_within(url, prefix) or is_within(prefix, url):
            raise Invalid(f"WARMER_MEDIA_BUCKETS: {prefix} overlaps the blobs of every tenant")
    # Whatever is left out here, obstore takes from the AWS_* variables.
    given = {"region": settings.s3_region, "endpoint": settings.s3_endpoint}
    config = {name: value for name, value in given.items() if value}
    if settings.s3_access_key_id:
        config["access_key_id"] = settings.s3_access_key_id
        config["secret_access_key"] = required(settings, "s3_secret_access_key")
    return S3Blobs(url, config, settings.s3_timeout_seconds, guard)


def ownership(settings: Settings, catalog: Catalog) -> Ownership:
    with catalog.read() as connection:
        installation = installation_table.read(connection)
    return Ownership(shared_blobs(settings), installation.id, not installation.collections_created)


def blobs_of_service(settings: Settings, catalog: Catalog) -> Blobs:
    """Refuses another installation's store. One that is down is verified before it is changed."""
    owner = ownership(settings, catalog)
    try:
        owner.verify()
    except ForeignStore:
        raise
    except Unavailable as error:
        log.warning("%s", error)
    return shared_blobs(settings, owner.before_change)


def candidate_index(settings: Settings) -> CandidateIndex:
    if settings.index == "faiss":
        from warmer.storage.indexes.faiss import FaissIndex  # which `warmer keys` need not wait for

        return FaissIndex()
    try:
        from warmer.storage.indexes.milvus import MilvusIndex
    except ModuleNotFoundError:
        raise Invalid('Milvus needs an extra; in a clone, run: pip install ".[milvus]"') from None
    token = required(settings, "milvus_token") if settings.milvus_token else ""
    return MilvusIndex(required(settings, "milvus_url"), token)
