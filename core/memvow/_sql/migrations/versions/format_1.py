"""The first format. docs/format.md describes it."""

from typing import Any

import sqlalchemy as sa
from alembic import context, op

revision = "1"
down_revision = None


def _required(name: str, type: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type, nullable=False, autoincrement=False, **options)


def _content(*, nullable: bool) -> sa.Column[Any]:
    # The bytes themselves on PostgreSQL; on SQLite, the number of the slot that holds them.
    type = sa.LargeBinary().with_variant(sa.Integer(), "sqlite")
    return sa.Column("content", type, nullable=nullable)


def upgrade() -> None:
    schema = context.config.attributes["schema"]

    def create(name: str, *columns: sa.Column[Any]) -> None:
        op.create_table(name, *columns, schema=schema, sqlite_with_rowid=False)

    def create_scoped(name: str, *columns: sa.Column[Any]) -> None:
        create(name, _required("scope", sa.LargeBinary, primary_key=True), *columns)

    for name, column in (
        ("memvow_meta", _required("value", sa.LargeBinary)),
        ("memvow_settings", _content(nullable=False)),
    ):
        create(name, _required("name", sa.LargeBinary, primary_key=True), column)
    create_scoped(
        "memvow_scopes",
        _required("sequence", sa.BigInteger),
        _required("hash", sa.Text),
        _required("last_position", sa.BigInteger),
        _required("tombstone_mark", sa.Text),
        sa.Column("erased_at", sa.BigInteger),
        _content(nullable=True),
    )
    create_scoped(
        "memvow_records",
        _required("position", sa.BigInteger, primary_key=True),
        _required("id", sa.LargeBinary),
        _required("address", sa.LargeBinary),
        _content(nullable=False),
    )
    create_scoped(
        "memvow_tombstones",
        _required("position", sa.BigInteger, primary_key=True),
        _required("id", sa.LargeBinary),
        _content(nullable=False),
    )
    create_scoped(
        "memvow_events",
        _required("sequence", sa.BigInteger, primary_key=True),
        _required("entry", sa.LargeBinary),
        _content(nullable=True),
    )
    create_scoped(
        "memvow_operations",
        _required("id", sa.LargeBinary, primary_key=True),
        _required("at", sa.BigInteger),
        _content(nullable=False),
    )
    for table in ("memvow_records", "memvow_tombstones"):
        op.create_index(f"{table}_by_id", table, ["scope", "id"], schema=schema, unique=True)
    op.create_index(
        "memvow_records_by_address", "memvow_records", ["scope", "address"], schema=schema
    )

    if op.get_bind().dialect.name == "sqlite":
        op.create_table(
            "memvow_slots",
            _required("slot", sa.Integer, primary_key=True),
            _required("body", sa.LargeBinary),
        )
        create(
            "memvow_free_slots",
            _required("size", sa.Integer, primary_key=True),
            _required("slot", sa.Integer, primary_key=True),
        )
        return
    # ANALYZE would otherwise copy samples into pg_statistic, where they outlive their rows.
    prefix = f'"{schema}".' if schema else ""
    for table in ("settings", "scopes", "records", "tombstones", "events", "operations"):
        op.execute(f"ALTER TABLE {prefix}memvow_{table} ALTER COLUMN content SET STATISTICS 0")
    op.execute(f"ALTER TABLE {prefix}memvow_records ALTER COLUMN address SET STATISTICS 0")
    op.execute(f"ALTER TABLE {prefix}memvow_meta ALTER COLUMN value SET STATISTICS 0")
    # Vectors do not compress, and an out-of-line body costs a second lookup.
    op.execute(f"ALTER TABLE {prefix}memvow_records SET (toast_tuple_target = 8160)")
    op.execute(f"ALTER TABLE {prefix}memvow_records ALTER COLUMN content SET STORAGE MAIN")
