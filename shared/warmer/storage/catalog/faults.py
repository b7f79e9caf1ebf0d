"""Telling faults of the database, which pass or can be mended, from errors in one statement."""

import sqlite3

import psycopg
import sqlalchemy as sa

from warmer.schemas.problems import Unavailable

DATABASE_ERRORS = (sa.exc.DBAPIError, sa.exc.TimeoutError, psycopg.Error, sqlite3.Error)

_DOWN = "the catalog database is not available"
_BUSY = "the catalog database is busy"
_READ_ONLY = "the catalog database takes no writes: it is read-only"
_DAMAGED = "the catalog is damaged; restore a backup"
_UPGRADED = (
    "the catalog has no tables for this version of Warmer, as after an upgrade; "
    "this process must be replaced by one of the newer version"
)
DISK_FULL = "the catalog's disk is full; delete items or collections, or make room on the disk"

_SQLITE_CODES = {
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_LOCKED: _BUSY,
    sqlite3.SQLITE_PROTOCOL: _BUSY,
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR_SHMSIZE: DISK_FULL,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_IOERR: "the catalog's disk cannot be read or written",
    sqlite3.SQLITE_CANTOPEN: "the catalog's file cannot be opened",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}
# By SQLSTATE, or by its first two characters, which name a class of errors.
_POSTGRESQL_STATES = {
    "08": _DOWN,  # the connection
    "25006": _READ_ONLY,  # as on a standby
    "25P03": _DOWN,  # this process was silent for too long within a transaction
    "40": _BUSY,  # a deadlock
    "42P01": _UPGRADED,  # no such table: see postgres_schema.py
    "53": _BUSY,  # too little memory, or too many connections
    "53100": DISK_FULL,
    "55P03": _BUSY,  # a lock
    "57": _DOWN,  # shut down, starting or cancelled
    "58030": "the catalog's disk cannot be read or written",
    "XX001": _DAMAGED,
    "XX002": _DAMAGED,
}


def _cause(error: BaseException | None) -> str | None:
    match error:
        case sa.exc.TimeoutError():  # of the pool of connections
            return _BUSY
        case sa.exc.DBAPIError():
            return _cause(error.orig) or (_DOWN if error.connection_invalidated else None)
        case sqlite3.Error(sqlite_errorcode=code):
            return _SQLITE_CODES.get(code) or _SQLITE_CODES.get(code & 0xFF)
        case psycopg.Error(sqlstate=str(state)):
            return _POSTGRESQL_STATES.get(state) or _POSTGRESQL_STATES.get(state[:2])
        case psycopg.OperationalError() if "session is read-only" in str(error):  # on connecting
            return _READ_ONLY
        case psycopg.OperationalError() | psycopg.InterfaceError():  # no server gave this one
            return _DOWN
    return None


def is_busy(error: BaseException) -> bool:
    return _cause(error) == _BUSY


def as_outage(error: BaseException) -> Unavailable | None:
    """None for an error that a retry would only repeat."""
    cause = _cause(error)
    return Unavailable(cause) if cause else None
