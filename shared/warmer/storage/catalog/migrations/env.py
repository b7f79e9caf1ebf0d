"""Alembic's entry point. `Catalog.migrate` supplies the connection and the transaction."""

from alembic import context

from warmer.storage.catalog import postgres_schema

tx = context.config.attributes["connection"]
home = postgres_schema.home_of(tx)
context.configure(connection=tx, version_table_schema=home)
if home:
    reached = context.get_context().get_current_revision()
    postgres_schema.move(tx, home, reached, str(context.get_revision_argument()))
context.run_migrations()
