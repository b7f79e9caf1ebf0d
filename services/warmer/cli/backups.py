"""Backing up and recovering. A backup is an embedded installation without its index."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from warmer.cli.servers import Data
from warmer.cli.terminal import counted, say, warn
from warmer.schemas.problems import Conflict, Invalid, NotFound

# A backup that has run to its end has one of these files. The second lists what the backup lacks.
COMPLETE, INCOMPLETE = "backup-complete", "backup-incomplete"
NAMED = 5


def _summary(blobs: dict[str, str]) -> str:
    owners = sorted(set(blobs.values()))
    more = f"; and {len(owners) - NAMED:,} more" if len(owners) > NAMED else ""
    return f"{counted(len(blobs), 'stored file')}, of {'; '.join(owners[:NAMED])}{more}"


def backup(
    folder: Annotated[Path, Argument(file_okay=False, help="A new or empty folder.")],
    data: Data = None,
) -> None:
    """Copy the catalog and the stored media as of one moment. The server may keep running."""
    from warmer.cli.installations import opened
    from warmer.engine.maintenance import named_blobs
    from warmer.server import stores
    from warmer.storage.blob_keys import copy_blobs
    from warmer.storage.catalog.copying import copy_catalog
    from warmer.storage.catalog.reserve import RESERVE_FILE

    if folder.exists() and any(folder.iterdir()):
        raise Conflict(f"{folder} is not empty")
    with opened(data) as installation:
        blobs = installation.blobs_to_read()
        with stores.folder(folder) as (copy, copied_blobs):
            # Before and after, so that no blob of that moment is missed or swept in between.
            copy_blobs(blobs, copied_blobs)
            copy_catalog(installation.catalog, copy)
            copy_blobs(blobs, copied_blobs)
            lacking = named_blobs.lacking(copy, copied_blobs)
        # A file that was both added and deleted between the two copies is no loss.
        still_named = named_blobs.every(installation.catalog) if lacking else ()
        lost = {key: words for key, words in still_named if key in lacking}
    (folder / RESERVE_FILE).unlink(missing_ok=True)
    if deleted := {key: lacking[key] for key in lacking.keys() - lost.keys()}:
        warn(f"users deleted these before they could be copied: {_summary(deleted)}.")
    if lost:
        (folder / INCOMPLETE).touch(0o600)
        lines = (f"{key}\t{words}\n" for key, words in sorted(lost.items()))
        (folder / INCOMPLETE).write_text("".join(lines), encoding="utf-8")
        raise NotFound(
            f"the backup is incomplete, since the blob store lacks {_summary(lost)}. "
            f"{folder / INCOMPLETE} lists them. The rest can be restored"
        )
    (folder / COMPLETE).touch()
    typer.echo(f"The backup is in {folder}.")


def restore(
    folder: Annotated[Path, Argument(exists=True, file_okay=False, help="A backup.")],
    data: Data = None,
) -> None:
    """Fill a new installation, embedded or cluster, from a backup. Start its servers afterwards."""
    from warmer.cli.installations import opened
    from warmer.engine.maintenance import named_blobs
    from warmer.server import stores
    from warmer.storage.blob_keys import copy_blobs
    from warmer.storage.catalog.copying import check_empty, copy_catalog

    if not any((folder / marker).exists() for marker in (COMPLETE, INCOMPLETE)):
        raise Invalid(f"{folder} is not a complete backup made by `warmer backup`")
    with (
        stores.backup_folder(folder) as (saved, saved_blobs),
        opened(data, create=True, exclusive=True) as installation,
    ):
        with installation.catalog.read() as connection:
            check_empty(connection)
        blobs = installation.blobs_to_change()
        copy_blobs(saved_blobs, blobs)
        copy_catalog(saved, installation.catalog)
        installation.take_over_blobs()  # from itself, since the copy has given it a new id
        if lacking := named_blobs.lacking(saved, blobs):
            warn(f"the backup lacks {_summary(lacking)}.")
    typer.echo("Restored. Large collections answer once their index has been rebuilt.")


def take_over_blobs() -> None:
    """Give this cluster another installation's blob store, as to restore into it after a loss.

    The other can then no longer change it, and files that this cluster does not know get deleted.
    """
    from warmer.cli.installations import opened
    from warmer.server import settings as configuration

    configuration.required(configuration.load(), "database_url")
    with opened(None) as installation:
        installation.take_over_blobs()
    say("The blob store now belongs to this installation.")
