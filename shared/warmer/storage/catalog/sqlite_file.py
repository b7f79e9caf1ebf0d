"""Giving the free pages of an SQLite catalog back to the disk, and checking the file.

PostgreSQL does both itself.
"""

import time

from warmer.storage.catalog.database import Catalog, Connection, empty_log

INCREMENTAL = 2  # the value of auto_vacuum under which a file can shrink in steps
SPARE_SHARE = 0.1  # of the pages may stay free, for the next writes
PAGES_PER_STEP = 512
PAGES_PER_STEP_WHEN_FULL = 32


def _pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())


def _empty_log(catalog: Catalog) -> None:
    """The write-ahead log otherwise keeps the size of the largest transaction."""
    with catalog.sole_writer() as connection:
        empty_log(connection)


def shrink(catalog: Catalog, most_rewritten_bytes: float) -> int:
    """Returns by how many bytes the file has shrunk.

    A file that was made without `auto_vacuum` must be rewritten once, while writers wait. That is
    done only if its contents take at most `most_rewritten_bytes`.
    """
    if not catalog.is_sqlite:
        return 0
    with catalog.read() as connection:
        names = "page_size", "page_count", "freelist_count", "auto_vacuum"
        page_bytes, pages, free, mode = (_pragma(connection, name) for name in names)
    if free > SPARE_SHARE * pages and mode == INCREMENTAL:
        while free > 0:
            step = PAGES_PER_STEP if catalog.has_room() else PAGES_PER_STEP_WHEN_FULL
            with catalog.sole_writer() as connection:
                # Unlike `execute`, this runs the statement to its end.
                driver = connection.connection.driver_connection
                assert driver is not None
                driver.executescript(f"PRAGMA incremental_vacuum({step})")
            if step == PAGES_PER_STEP_WHEN_FULL:
                _empty_log(catalog)
            free -= step
            time.sleep(0.002)  # so that other writers get their turn
    elif free > SPARE_SHARE * pages and (pages - free) * page_bytes <= most_rewritten_bytes:
        with catalog.sole_writer() as connection:
            connection.exec_driver_sql("PRAGMA auto_vacuum=INCREMENTAL")
            connection.exec_driver_sql("VACUUM")
    _empty_log(catalog)
    with catalog.read() as connection:
        return max(0, pages - _pragma(connection, "page_count")) * page_bytes


def damage(catalog: Catalog) -> list[str]:
    """What SQLite finds wrong with the file."""
    if not catalog.is_sqlite:
        return []
    with catalog.read() as connection:
        found = connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars().all()
    return [] if found == ["ok"] else list(found)
