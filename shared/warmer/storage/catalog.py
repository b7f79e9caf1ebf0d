"""Connections to the catalog, and all that differs between SQLite and PostgreSQL."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.dialects import postgresql, sqlite

from warmer.schemas.problems import Conflict, Unavailable

SQLITE_PARAMETERS = 30_000
SQLITE_FILE = "catalog.sqlite"
MIGRATION_LOCK = 0x7761726D
_OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.TimeoutError,
    psycopg.OperationalError,
)


def _configure_sqlite(connection: Any, _: Any) -> None:
    for pragma in ("page_size=8192", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


class Catalog:
    """The only source of truth. An outage surfaces as `Unavailable`."""

    def __init__(self, url: str) -> None:
        self.url = url
        parsed = sa.make_url(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        if not self.is_sqlite:
            parsed = parsed.set(drivername="postgresql+psycopg")
        self.engine = sa.create_engine(
            parsed,
            # Transactions are begun by hand below, so that a single read costs one round trip.
            isolation_level="AUTOCOMMIT",
            connect_args=(
                {"timeout": 30}
                if self.is_sqlite
                else {"connect_timeout": 2, "tcp_user_timeout": 5000}
            ),
            pool_size=6,
            max_overflow=48 if self.is_sqlite else 8,
            pool_timeout=10,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,
        )
        # SQLite's own busy handler sleeps and polls; a lock hands over at once.
        self._writer: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self._writer = threading.Lock()
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @classmethod
    def in_folder(cls, folder: Path) -> "Catalog":
        folder.mkdir(parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(folder.resolve() / SQLITE_FILE))
        return cls(url.render_as_string())

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Each statement sees all that was committed before it."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except _OUTAGES as error:
            raise Unavailable("the catalog database is not available") from error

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
        with (
            self._writer,
            self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN") as tx,
        ):
            tx.info["after_commit"] = callbacks
            yield tx
        for callback in callbacks:
            callback()

    def migrate(self) -> None:
        """Bring the schema up to date. Replicas that start together take turns."""
        config = Config()
        config.set_main_option("script_location", "warmer.storage:migrations")
        with self.write() as tx:
            if not self.is_sqlite:
                tx.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config.attributes["connection"] = tx
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Conflict(f"a newer Warmer has written this catalog: {error}") from error

    def close(self) -> None:
        self.engine.dispose()


def after_commit(tx: sa.Connection, callback: Callable[[], None]) -> None:
    tx.info["after_commit"].append(callback)


def upsert_into(tx: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if tx.dialect.name == "sqlite" else postgresql.insert(table)


def replace_rows(tx: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert whole rows, each in place of any that has its primary key."""
    if rows:
        insert, key = upsert_into(tx, table), list(table.primary_key)
        rest = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
        tx.execute(insert.on_conflict_do_update(index_elements=key, set_=rest), rows)


def insert_many(tx: sa.Connection, table: sa.Table, rows: Sequence[Sequence[Any]]) -> None:
    """Insert whole rows, in the table's column order, by each database's fastest way."""
    if not rows:
        return
    columns = ", ".join(f'"{column.name}"' for column in table.columns)
    if tx.dialect.name == "sqlite":
        # One statement for many rows: executemany would take the GIL again for each.
        step, marks = SQLITE_PARAMETERS // len(table.columns), ",".join("?" * len(table.columns))
        for chunk in chunks(rows, step):
            values = ",".join([f"({marks})"] * len(chunk))
            statement = f"INSERT INTO {table.name} ({columns}) VALUES {values}"
            tx.exec_driver_sql(statement, tuple(chain.from_iterable(chunk)))
        return
    driver: Any = tx.connection.driver_connection
    with (
        driver.cursor() as cursor,
        cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN (FORMAT BINARY)") as copy,
    ):
        copy.set_types([str(column.type.compile(tx.dialect)).lower() for column in table.columns])
        for row in rows:
            copy.write_row(row)


def chunks(values: Sequence[Any], size: int = 5000) -> Iterator[Sequence[Any]]:
    """Slices small enough for an IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))
