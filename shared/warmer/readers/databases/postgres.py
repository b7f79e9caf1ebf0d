"""A table or a query in PostgreSQL, with pgvector's types or arrays.

A pass is one read-only snapshot. It needs only the right to SELECT: no trigger, slot or column of
times, and so it also runs on a standby.
"""

import re
from collections.abc import Generator, Iterator, Sequence, Set
from contextlib import closing, contextmanager
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Composable, Composed, Identifier, Literal
from pydantic_core import from_json

from warmer.readers.databases.table import Choice, Row
from warmer.schemas.problems import Invalid, Unavailable

ROWS_PER_FETCH = 1000
DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "application_name": "warmer sync"}
# By type: the numbers in its binary form.
PGVECTOR = {"vector": ">f4", "halfvec": ">f2"}
ARRAYS = {"_float4": ">f4", "_float8": ">f8", "_int2": ">i2", "_int4": ">i4", "_int8": ">i8"}
NO_METADATA = {*PGVECTOR, "sparsevec", "bytea", "tsvector"}
MAY_BE_NAN = {"float4", "float8", "numeric"}


class _Column(NamedTuple):
    name: str
    type: str
    send: str  # the function that gives its binary form, as SQL

    @property
    def sql(self) -> Composable:
        return Identifier("t", self.name)

    @property
    def as_metadata(self) -> Composable:
        value = SQL("nullif({}, 'NaN')").format(self.sql) if self.type in MAY_BE_NAN else self.sql
        return SQL("{} AS {}").format(value, Identifier(self.name))

    def vector(self, data: bytes) -> NDArray[Any]:
        """An array gives each number after its size, which is -1 for NULL."""
        if self.type in PGVECTOR:
            return np.frombuffer(data, PGVECTOR[self.type], offset=4)
        axes, has_null = int.from_bytes(data[:4]), any(data[4:8])
        if has_null:
            return np.full(int.from_bytes(data[12:16]), np.nan)
        entry = np.dtype([("size", ">i4"), ("value", ARRAYS[self.type])])
        return np.frombuffer(data, entry, offset=12 + 8 * axes)["value"]


def _parameters(url: str) -> dict[str, Any]:
    """libpq's own errors would quote a password that it has taken for a host, a port or a name."""
    try:
        if url.count("@") > bool(re.match(r"\w+://[^/?]*@", url)):
            raise psycopg.ProgrammingError
        return DEFAULTS | conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise Invalid(
            "the source must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any "
            "@ / ? or % in the password percent-encoded; or put the password in PGPASSWORD"
        ) from None


@contextmanager
def opened(url: str, choice: Choice) -> Iterator["PostgresTable"]:
    try:
        with closing(psycopg.connect(**_parameters(url))) as connection:
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute("SET LOCAL TimeZone = 'UTC'")  # wherever the command runs
            yield PostgresTable(connection, choice)
    except psycopg.Error as error:
        cause = error.diag.message_primary or " ".join(str(error).split())
        kind = Unavailable if isinstance(error, psycopg.OperationalError) else Invalid
        raise kind(f"PostgreSQL: {cause}") from None


class PostgresTable:
    def __init__(self, connection: psycopg.Connection[Any], choice: Choice) -> None:
        self._connection, self.name = connection, choice.table or "the query"
        self._relation, layout = self._find(choice)
        columns = self._columns()
        vectors = [name for name, each in columns.items() if each.type in PGVECTOR]
        if choice.vectors or not vectors:
            vectors += [name for name, each in columns.items() if each.type in ARRAYS]
        id_name, self.vectors = choice.columns(self.name, list(columns), vectors)
        others = [each for name, each in columns.items() if name not in (id_name, *self.vectors)]
        self.left_out = [each.name for each in others if each.type in NO_METADATA]
        self.distances: list[str] = []
        self._vectors = [columns[name] for name in self.vectors]

        self._id = SQL("{}::text").format(columns[id_name].sql)
        self._sent = [SQL("{}({})").format(SQL(each.send), each.sql) for each in self._vectors]
        self._values = SQL("(SELECT to_json(m.*) FROM (SELECT {}) m)::text").format(
            SQL(", ").join(each.as_metadata for each in others if each.type not in NO_METADATA)
        )
        self._stamp = self._version(layout, id_name) if layout else self._digest()

    def _find(self, choice: Choice) -> tuple[Composable, str | None]:
        """The relation, and its columns' layout if each of its rows has a version."""
        if choice.query:
            return SQL("({}\n)").format(SQL(choice.query.rstrip("; \t\r\n"))), None
        found = self._connection.execute(
            """SELECT c.oid::regclass::text, CASE WHEN relkind IN ('r', 'm') AND NOT relhassubclass
                THEN c.oid || string_agg((attnum, attname, atttypid)::text, '' ORDER BY attnum) END
            FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
            WHERE c.oid = coalesce(to_regclass(quote_ident(%(name)s)), to_regclass(%(name)s))
            GROUP BY c.oid, relkind, relhassubclass""",
            {"name": choice.table},
        ).fetchone()
        if found is None:
            raise Invalid(f"the database has no table or view {choice.table!r}")
        return SQL(found[0]), found[1]

    def _columns(self) -> dict[str, _Column]:
        empty = self._connection.execute(SQL("SELECT * FROM {} t LIMIT 0").format(self._relation))
        described = [(each.name, each.type_code) for each in empty.description or ()]
        found = self._connection.execute(
            "SELECT oid, typname, typsend::text FROM pg_type WHERE oid = ANY(%s::oid[])",
            [[oid for _, oid in described]],
        )
        types = {oid: rest for oid, *rest in found}
        return {name: _Column(name, *types[oid]) for name, oid in described}

    def _version(self, layout: str, id_name: str) -> Composable:
        """`xmin` names the transaction that wrote a row, so no vector has to be read.

        It stays when a column is added or renamed, or when others are chosen.
        """
        rest = sha256(ascii((layout, id_name, self.vectors)).encode()).hexdigest()[:6]
        whole = SQL(" AND ").join(SQL("{} IS NOT NULL").format(each.sql) for each in self._vectors)
        return SQL("CASE WHEN {} THEN t.xmin::text || {} END").format(whole, Literal(f".{rest}"))

    def _digest(self) -> Composable:
        content = [*self._sent, SQL("convert_to({}, 'UTF8')").format(self._values)]
        return SQL("encode(substr(sha256({}), 1, 9), 'base64')").format(SQL(" || ").join(content))

    def _select(self, *more: Composable) -> Composed:
        columns = SQL(", ").join([self._id, self._stamp, *more])
        return SQL("SELECT {} FROM {} t").format(columns, self._relation)

    def stamps(self) -> Sequence[tuple[str | None, str | None]]:
        return self._connection.execute(self._select()).fetchall()

    def rows(self, ids: Set[str] | None) -> Generator[Row]:
        among = SQL("WHERE {} IN (SELECT unnest({}::text[]))").format(self._id, list(ids or ()))
        select = self._select(self._values, *self._sent)
        with self._connection.cursor("rows", binary=True) as cursor:
            cursor.execute(SQL("{} {}").format(select, SQL("") if ids is None else among))
            while fetched := cursor.fetchmany(ROWS_PER_FETCH):
                for row_id, stamp, values, *sent in fetched:
                    vectors = list(map(_Column.vector, self._vectors, sent)) if stamp else ()
                    yield Row(row_id, stamp, vectors, from_json(values))
