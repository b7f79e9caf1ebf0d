"""The PostgreSQL schema that holds the catalog's tables. Its name carries their revision.

A connection looks only in the schema of its own version of Warmer. Once an upgrade has renamed that
schema, every statement of an older process fails, though that process checks nothing.

Only `alembic_version` stays in the home schema, the one that the user's search path leads to. An
older version that starts finds it there, and refuses the catalog.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import psycopg
import sqlalchemy as sa

from warmer.schemas.problems import Conflict

# Well below PostgreSQL's `deadlock_timeout`, after which it might end the upgrade instead.
GRACE_SECONDS = 0.25
FIRST_REVISION_APART = "0010"
# What earlier revisions kept in the home schema, where the user may have tables too.
_ONCE_AT_HOME = """
    audits claims collections concept_versions concepts events example_sets examples installation
    items jobs keys profiles project_classes projects receipts reservations segments sessions
    sources spaces tombstones vectors
""".split()  # noqa: SIM905

_HOME = """
    SELECT coalesce(
        (SELECT nspname FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
         WHERE pg_class.oid = to_regclass('alembic_version')),
        current_schema()
    )
"""
_SET_PATH = "SELECT set_config('search_path', quote_ident(%s), %s)"
_END_BLOCKERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE pid = ANY(pg_blocking_pids(%s)) AND usename = session_user
"""


def name_of(home: str, revision: str | None) -> str:
    """The revision comes first, since PostgreSQL cuts a long name short."""
    return f"warmer_{revision}_{home}" if revision and revision >= FIRST_REVISION_APART else home


def enter(revision: str, connection: psycopg.Connection[Any], record: Any) -> None:
    """For each new connection."""
    ((home,),) = connection.execute(_HOME)
    if home is None:
        raise Conflict("the database has no schema on the search path of Warmer's user")
    record.info["home"] = home
    connection.execute(_SET_PATH, [name_of(home, revision), False])


def home_of(connection: sa.Connection) -> str | None:
    """None on SQLite."""
    return connection.info.get("home")


def _lock(tx: sa.Connection, tables: Sequence[str]) -> None:
    """Transactions that are under way commit first, or are ended and write nothing.

    All other callers wait behind this lock, so it must not wait for a long export.
    """
    process = tx.exec_driver_sql("SELECT pg_backend_pid()").scalar_one()
    with tx.engine.connect() as other, ThreadPoolExecutor(1) as thread:
        locking = thread.submit(tx.exec_driver_sql, f"LOCK TABLE {', '.join(tables)}")
        while wait([locking], GRACE_SECONDS).not_done:
            other.exec_driver_sql(_END_BLOCKERS, (process,))
        locking.result()


def _make(tx: sa.Connection, statement: str) -> None:
    try:
        tx.exec_driver_sql(statement)
    except sa.exc.ProgrammingError as error:
        raise Conflict(
            f"PostgreSQL refused `{statement}`: {error.orig}. Nothing was changed. Warmer's user "
            "must have the CREATE privilege on its database, and own the schemas named warmer_*"
        ) from error


def move(tx: sa.Connection, home: str, reached: str | None, wanted: str) -> None:
    """Before the migrations, and in their transaction. They then find the tables by name."""
    quote = tx.dialect.identifier_preparer.quote
    old, new = name_of(home, reached), name_of(home, wanted)
    tx.exec_driver_sql(_SET_PATH, (new, True))
    if old == new:
        return
    if old == home:
        _make(tx, f"CREATE SCHEMA {quote(new)}")
        found = sa.inspect(tx).get_table_names(home) if reached else []
        if tables := [f"{quote(home)}.{quote(name)}" for name in found if name in _ONCE_AT_HOME]:
            _lock(tx, tables)
        for table in tables:
            tx.exec_driver_sql(f"ALTER TABLE {table} SET SCHEMA {quote(new)}")
    else:
        _make(tx, f"ALTER SCHEMA {quote(old)} RENAME TO {quote(new)}")
        _lock(tx, [quote(name) for name in sa.inspect(tx).get_table_names()])
