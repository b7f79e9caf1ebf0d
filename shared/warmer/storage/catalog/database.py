"""Connections to the catalog, and its transactions."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ReadOnlySqlTransaction
from psycopg.pq import Format

from warmer.scheduling.interpreter import aside
from warmer.scheduling.turns import Capacity, Turns
from warmer.schemas.problems import Conflict, Invalid, Unavailable
from warmer.storage.catalog import postgres_schema
from warmer.storage.catalog.faults import DATABASE_ERRORS, DISK_FULL, as_outage, is_busy
from warmer.storage.catalog.reserve import DiskReserve
from warmer.storage.catalog.watchdog import Watchdog

Connection = sa.Connection
"""Outside this package it is only handed on, to the modules that own the tables."""

SQLITE_FILE = "catalog.sqlite"
MIGRATION_LOCK = 0x7761726D
SQLITE_WAIT_SECONDS = 30
READERS_MILLISECONDS = 200
LEAVING_MILLISECONDS = 2000  # for the children of a server that has just stopped
# PostgreSQL ends a write whose process is silent for this long, so a frozen one keeps no lock.
SILENCE_SECONDS = 15
_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # on macOS, fsync leaves the data in the drive's cache
    "foreign_keys=ON",
    "secure_delete=FAST",  # some builds would write every freed page again, even on a full disk
)
_SEVERAL_HOSTS = re.compile(r"(?P<start>[\w+]+://([^@]*@)?+)(?P<hosts>[^/?]*,[^/?]*)(?P<end>.*)")


def _postgresql_url(url: str) -> sa.URL:
    """Only a server that takes writes is used. After a failover, the old primary is out of date."""
    options: dict[str, Any] = {"target_session_attrs": "read-write"}
    # PostgreSQL lists hosts as in `//a:5432,b:5432/`, and SQLAlchemy takes them as options.
    if several := _SEVERAL_HOSTS.fullmatch(url):
        options |= conninfo_to_dict(f"postgresql://{several['hosts']}")
        url = several["start"] + several["end"]
    parsed = sa.make_url(url)
    return parsed.set(drivername="postgresql+psycopg", query=options | dict(parsed.query))


def _leave_read_only_server(context: sa.engine.ExceptionContext) -> None:
    """This empties the pool, so that new connections look for the primary again."""
    if isinstance(context.original_exception, ReadOnlySqlTransaction):
        context.is_disconnect = True


def _configure_sqlite(connection: Any, _: Any) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:  # a new file
        connection.executescript("PRAGMA page_size=8192; PRAGMA auto_vacuum=INCREMENTAL")
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _choose_format(
    _connection: Any, cursor: Any, _statement: str, _values: Any, context: Any, _many: bool
) -> None:
    """As text, PostgreSQL sends bytes in hexadecimal, which takes longer than reading them."""
    if context.execution_options.get("binary"):
        cursor.format = Format.BINARY


@contextmanager
def _waiting_at_most(connection: sa.Connection, milliseconds: int) -> Iterator[None]:
    connection.exec_driver_sql(f"PRAGMA busy_timeout={milliseconds}")
    try:
        yield
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * SQLITE_WAIT_SECONDS}")


def empty_log(connection: sa.Connection) -> None:
    """Copy SQLite's write-ahead log into the database. Only for the one writer."""
    # A long read, as by an export, must not hold up the writers.
    with _waiting_at_most(connection, READERS_MILLISECONDS):
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()


def _migrations() -> Config:
    config = Config()
    config.set_main_option("script_location", "warmer.storage.catalog:migrations")
    return config


@cache
def revisions() -> list[str]:
    """Those that this version of Warmer knows, its own last."""
    scripts = ScriptDirectory.from_config(_migrations()).walk_revisions()
    return [script.revision for script in scripts][::-1]


def _revision(connection: sa.Connection) -> str | None:
    """None for a new catalog."""
    options = {"version_table_schema": postgres_schema.home_of(connection)}
    reached = MigrationContext.configure(connection, opts=options).get_current_revision()
    if reached not in (None, *revisions()):
        raise Conflict(f"a newer Warmer has upgraded this catalog, to revision {reached}")
    return reached


class Catalog:
    """The only source of truth. An outage surfaces as `Unavailable`."""

    def __init__(self, url: str, connections: int = 15) -> None:
        self.url = url
        self.is_sqlite = url.startswith("sqlite")
        parsed = sa.make_url(url) if self.is_sqlite else _postgresql_url(url)
        # One connection is left for what is outside the pool: a LISTEN, or a child's index build.
        pooled = 54 if self.is_sqlite else connections - 1
        self.engine = sa.create_engine(
            parsed,
            # Transactions are begun by hand below, so that a single read costs one round trip.
            isolation_level="AUTOCOMMIT",
            connect_args=(
                # Few, since a cached statement keeps a copy of the values that it last had.
                {"timeout": SQLITE_WAIT_SECONDS, "cached_statements": 48}
                if self.is_sqlite
                else {"connect_timeout": 2, "tcp_user_timeout": 5000}
            ),
            pool_size=min(6, pooled),
            max_overflow=max(0, pooled - 6),
            pool_timeout=10,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            json_serializer=lambda value: orjson.dumps(
                value, option=orjson.OPT_NON_STR_KEYS
            ).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,
        )
        # SQLite's own busy handler sleeps and polls; a lock hands over at once.
        self._turn_to_write: Callable[[], AbstractContextManager[Any]] = nullcontext
        if self.is_sqlite:
            self._turn_to_write = Turns(Capacity(1)).hold
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            sa.event.listen(self.engine, "connect", partial(postgres_schema.enter, revisions()[-1]))
            sa.event.listen(self.engine, "before_cursor_execute", _choose_format)
            sa.event.listen(self.engine, "handle_error", _leave_read_only_server)
        self._reserve = DiskReserve(Path(parsed.database or "")) if self.is_sqlite else None
        self._watchdog = None if self.is_sqlite else Watchdog(self.engine)

    @classmethod
    def in_folder(cls, folder: Path) -> "Catalog":
        folder.mkdir(parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(folder.resolve() / SQLITE_FILE))
        return cls(url.render_as_string())

    @classmethod
    def on_postgresql(cls, url: str, connections: int) -> "Catalog":
        with suppress(sa.exc.ArgumentError, ProgrammingError, ValueError):
            if url.startswith("postgres"):
                return cls(url, connections)
        raise Invalid("WARMER_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE")

    @property
    def files(self) -> list[Path]:
        """Where an SQLite catalog lies."""
        suffixes = ("", "-wal", "-shm") if self.is_sqlite else ()
        return [Path(f"{self.engine.url.database}{suffix}") for suffix in suffixes]

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Each statement sees all that was committed before it."""
        try:
            with nullcontext() if self.is_sqlite else aside(), self.engine.connect() as connection:
                yield connection
        except DATABASE_ERRORS as error:
            if outage := as_outage(error):
                raise outage from error
            raise

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            # On an error, handing the connection back to the pool rolls the transaction back.
            yield connection
            connection.exec_driver_sql("COMMIT")

    def frozen(self) -> AbstractContextManager[sa.Connection]:
        """All statements see one moment."""
        return self._transaction(
            "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk once the block ends."""
        callbacks: list[Callable[[], None]] = []
        timed = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'"
        with ExitStack() as until_unlocked, self._turn_to_write():
            if self._reserve and self._reserve.is_log_due():
                with self.read() as connection:
                    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                    if self._reserve.has_room_for(connection.exec_driver_sql(size).scalar_one()):
                        empty_log(connection)
            in_use = None if self.has_room() else self._reserve
            with self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else timed) as tx:
                tx.info.update(after_commit=callbacks, reserve_in_use=in_use)
                yield tx
                until_unlocked.enter_context(aside())  # the commit waits for the disk
        for callback in callbacks:
            callback()

    @contextmanager
    def sole_writer(self) -> Iterator[sa.Connection]:
        """For SQLite's statements that write outside a transaction."""
        with self._turn_to_write(), self.read() as connection:
            yield connection

    def has_room(self) -> bool:
        """False while an SQLite catalog's disk is all but full. Its reserve is then free to use."""
        return self._reserve is None or self._reserve.adjust()

    def check_room(self) -> None:
        """Before a write that adds much. Smaller ones may use the reserve; see `check_may_add`."""
        if not self.has_room():
            raise Unavailable(DISK_FULL)

    def ping(self) -> None:
        """It also fails if PostgreSQL takes no writes, or a newer version has upgraded it."""
        with self.read() as connection:
            connection.exec_driver_sql("SELECT 1 FROM installation").all()
            if not self.is_sqlite:
                connection.exec_driver_sql("UPDATE installation SET id = id WHERE false")

    def is_outdated(self) -> bool:
        """Whether an older version has written it. A new catalog is not outdated."""
        with self.read() as connection:
            return _revision(connection) not in (None, revisions()[-1])

    def migrate(self) -> None:
        """Bring the tables up to date. Replicas that start together take turns.

        No older process can use them afterwards. On PostgreSQL, `postgres_schema` shuts those out.
        """
        config = _migrations()
        needs_file = self.is_sqlite and self.is_outdated()
        with self._only_user() if needs_file else nullcontext(), self.write() as tx:
            if not self.is_sqlite:
                tx.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            if _revision(tx) != revisions()[-1]:
                config.attributes["connection"] = tx
                command.upgrade(config, "head")

    @contextmanager
    def _only_user(self) -> Iterator[None]:
        """SQLite gives a connection its file alone only if no other has it open, even an idle one.

        Every Warmer keeps a connection in its pool for as long as it runs.
        """
        self.engine.dispose()  # so each use below gets the same, only connection
        try:
            with self.read() as connection, _waiting_at_most(connection, LEAVING_MILLISECONDS):
                connection.exec_driver_sql("PRAGMA locking_mode=EXCLUSIVE")
                try:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                except sa.exc.OperationalError as error:
                    if not is_busy(error):
                        raise
                    raise Conflict(
                        f"{self.engine.url.database} must be upgraded, but another program has it "
                        "open; stop the older Warmer first, or use that version's commands"
                    ) from error
                connection.exec_driver_sql("COMMIT")
            yield
        finally:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA locking_mode=NORMAL")
                connection.exec_driver_sql("PRAGMA schema_version").all()  # a read gives it up

    def close(self) -> None:
        if self._watchdog:
            self._watchdog.close()
        self.engine.dispose()


def check_may_add(tx: sa.Connection, may_use_reserve: bool) -> None:
    """Before a write that frees nothing. No such write gets the last of the reserve."""
    reserve: DiskReserve | None = tx.info["reserve_in_use"]
    if reserve and (not may_use_reserve or reserve.is_spent()):
        raise Unavailable(DISK_FULL)


def after_commit(tx: sa.Connection, callback: Callable[[], None]) -> None:
    tx.info["after_commit"].append(callback)
