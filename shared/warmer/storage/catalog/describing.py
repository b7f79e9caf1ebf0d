"""What an operator is told about a catalog."""

from typing import Any

import sqlalchemy as sa

from warmer.storage.catalog import installation_table
from warmer.storage.catalog.database import Catalog


def holds_installation(catalog: Catalog) -> bool:
    with catalog.read() as connection:
        return sa.inspect(connection).has_table(installation_table.TABLE.name)


def address(catalog: Catalog) -> str:
    """Of a PostgreSQL catalog, as the driver has it: a URL may hold a password in its query too."""
    with catalog.read() as connection:
        driver: Any = connection.connection.driver_connection
        return f"the database {driver.info.dbname!r} on {driver.info.host}:{driver.info.port}"
