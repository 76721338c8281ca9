"""Alembic's entry point. The caller supplies a connection that holds the migration lock."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table="memvow_version",
    version_table_schema=context.config.attributes["schema"],
    transactional_ddl=True,
)
context.run_migrations()
