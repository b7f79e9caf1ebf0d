"""What the tables' modules share: column types, and writing many rows on either database."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

T = TypeVar("T")
ROWS_PER_STATEMENT = 100

metadata = sa.MetaData()
# SQLite stores a table by its primary key only if the type is spelled INTEGER.
Whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def required(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def index_where_set(name: str, column: str, *more: str) -> sa.Index:
    """Of the rows in which `column` is not null."""
    is_set = sa.text(f"{column} IS NOT NULL")
    return sa.Index(name, column, *more, sqlite_where=is_set, postgresql_where=is_set)


def keep_newest(
    tx: sa.Connection, most: int, moment: sa.Column[float], *among: sa.ColumnElement[bool]
) -> None:
    """Delete some rows of `moment`'s table, but for about the `most` in which it is latest."""
    last_kept = sa.select(moment).where(*among).order_by(moment.desc()).offset(most - 1).limit(1)
    older = moment < last_kept.correlate(None).scalar_subquery()
    tx.execute(moment.table.delete().where(*among, older))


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
        # A statement for each row would take the GIL again for each, and one for all rows would
        # take longer to compile than to run. There are only two sizes, since each stays cached.
        marks = f"({','.join('?' * len(table.columns))})"
        full = len(rows) - len(rows) % ROWS_PER_STATEMENT
        for some, size in (rows[:full], ROWS_PER_STATEMENT), (rows[full:], 1):
            if groups := [tuple(chain.from_iterable(each)) for each in chunks(some, size)]:
                values = ",".join([marks] * size)
                tx.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) VALUES {values}", groups)
        return
    driver: Any = tx.connection.driver_connection
    with (
        driver.cursor() as cursor,
        cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN (FORMAT BINARY)") as copy,
    ):
        copy.set_types([str(column.type.compile(tx.dialect)).lower() for column in table.columns])
        for row in rows:
            copy.write_row(row)


def one_of(
    connection: sa.Connection, column: sa.Column[Any], numbers: Iterable[int]
) -> sa.ColumnElement[bool]:
    """Like IN, for any count of numbers: they are one parameter."""
    if connection.dialect.name == "sqlite":
        listed = sa.func.json_each(orjson.dumps(list(numbers)).decode()).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    return column.in_(sa.select(sa.func.unnest(sa.literal(list(numbers), sa.ARRAY(Whole)))))


def select_among(
    connection: sa.Connection, column: sa.Column[Any], values: Sequence[Any]
) -> Iterator[Sequence[Any]]:
    """The whole rows in which `column` has one of the values, as the driver gives them.

    SQLAlchemy takes longer to expand a long IN list than the database takes to answer it.
    """
    names = ", ".join(f'"{each.name}"' for each in column.table.columns)
    select = f'SELECT {names} FROM {column.table.name} WHERE "{column.name}"'
    for chunk in chunks(values):
        if connection.dialect.name == "sqlite":
            statement, given = f"{select} IN ({','.join('?' * len(chunk))})", tuple(chunk)
        else:
            statement, given = f"{select} = ANY(%b)", (list(chunk),)
        yield from connection.exec_driver_sql(statement, given).all()


def chunks(values: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Slices small enough for an IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))
