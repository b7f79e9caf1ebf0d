"""A file that holds some disk space back, because SQLite needs space even to delete."""

import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_FILE = "reserve"
LEAST_BYTES, MOST_BYTES = 2**20, 2**25
SHARE = 1 / 8  # of the database's size
FOR_DELETES = 1 / 2  # of the reserve


class DiskReserve:
    def __init__(self, database: Path) -> None:
        self._database, self._file = database, database.with_name(RESERVE_FILE)

    def is_log_due(self) -> bool:
        """Whether the write-ahead log should be copied into the database, since space is short.

        A later copy would use up the reserve, and leave no room for labels or deletes.
        """
        log = _size(Path(f"{self._database}-wal"))
        return log > 0 and self._free() < log + 3 * self._wanted()

    def has_room_for(self, database_bytes: int) -> bool:
        """Most of a log only replaces pages, so its copy takes far less than its size."""
        return database_bytes - _size(self._database) <= self._free()

    def is_spent(self) -> bool:
        """Whether only the part of the reserve is left that is kept for deleting."""
        return self._free() < FOR_DELETES * self._wanted()

    def _free(self) -> int:
        return shutil.disk_usage(self._database.parent).free

    def _wanted(self) -> int:
        return int(min(max(SHARE * _size(self._database), LEAST_BYTES), MOST_BYTES))

    def adjust(self) -> bool:
        """Hold the reserve while there is room, and else give it up. Says whether there is room."""
        held, wanted = _size(self._file), self._wanted()
        # It is taken again only with room to spare, so that other writes cannot use it up.
        if self._free() + held < (2 if held else 3) * wanted:
            self._file.unlink(missing_ok=True)
            return False
        if not wanted / 2 <= held <= 2 * wanted:
            with suppress(OSError):  # the next write looks again
                self._file.write_bytes(bytes(wanted))
        return True


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
