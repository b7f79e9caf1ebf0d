"""Which reader an address is for."""

from contextlib import AbstractContextManager
from importlib import import_module

from warmer.readers.databases.table import Choice, Table
from warmer.schemas.problems import Invalid

# By an address's scheme: the reader's module, which is also the name of its extra, if it needs one.
READERS = {
    "postgresql": "postgres",
    "postgres": "postgres",
    "lancedb": "lancedb",
    "qdrant": "qdrant",
}


def is_database(address: str) -> bool:
    return ":" in address and address.partition(":")[0] in READERS


def open_table(address: str, choice: Choice) -> AbstractContextManager[Table]:
    name = READERS[address.partition(":")[0]]
    if choice.query and name != "postgres":
        raise Invalid("--query is only for PostgreSQL")
    if bool(choice.table) == bool(choice.query):
        raise Invalid(f"give {'either --table or --query' if name == 'postgres' else '--table'}")
    try:
        reader = import_module(f"warmer.readers.databases.{name}")
    except ModuleNotFoundError as error:
        raise Invalid(
            f'this source needs {error.name}; run `pip install ".[{name}]"` in the checkout'
        ) from None
    opened: AbstractContextManager[Table] = reader.opened(address, choice)
    return opened
