"""A PostgreSQL that has pgvector, and a shop's table in it."""

import os
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import psycopg
import pytest

from deploy.local.backing import Postgres
from tests.support.mock_encoders import DIM, of_sentence

PROGRAMS = Path(__file__).parents[2] / ".tools/pgvector/bin"
KINDS = product(("red", "blue", "green"), ("leather", "rubber"), ("boots", "hat", "bag"))
TITLES = [f"{' '.join(kind)} {number}" for kind in KINDS for number in range(10)]


@contextmanager
def with_pgvector(services, folder):
    if not PROGRAMS.exists():
        pytest.skip("pgvector is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(PROGRAMS), prepend=os.pathsep)
        server = Postgres(services, folder)
    try:
        server.start()
        yield server
    finally:
        server.stop()


def with_products(url):
    """Row i has the id i and `TITLES[i]`."""
    with psycopg.connect(url) as connection:
        connection.execute(
            f"""CREATE EXTENSION vector;
            CREATE TABLE products (
                id int PRIMARY KEY, title text, price numeric, published bool,
                embedding vector({DIM})
            )"""
        )
        rows = [(i, title, i / 2, str(of_sentence(title))) for i, title in enumerate(TITLES)]
        connection.cursor().executemany("INSERT INTO products VALUES (%s, %s, %s, true, %s)", rows)
    return url
