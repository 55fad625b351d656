"""Who chose each move, the table of each game, nicknames, departures and keys to the page."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "2"
down_revision = "1"

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _key(name: str, of: str) -> sa.Column[int]:
    return sa.Column(name, _Number, sa.ForeignKey(of), primary_key=True, autoincrement=False)


def upgrade(op: Operations) -> None:
    op.add_column("moves", sa.Column("origin", sa.Text))
    op.add_column("games", sa.Column("table_id", sa.Text))
    op.alter_column("messages", "slot", new_column_name="name")
    op.alter_column("tables", "open_in", new_column_name="spot")
    op.create_index("chats_by_former_address", "chats", ["former_address"])
    op.create_table(
        "nicknames",
        _key("person", "people.id"),
        _key("chat", "chats.id"),
        sa.Column("name", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "departures",
        _key("person", "people.id"),
        sa.Column("last_game", _Number, nullable=False),
        sa.Column("last_person", _Number, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("person", _Number, sa.ForeignKey("people.id"), nullable=False),
        sa.Column("series", sa.Text, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
    op.create_index("sessions_by_person", "sessions", ["person"])
    op.create_index("sessions_by_expiry", "sessions", ["expires"])
    # As if they had been forgotten just now, so that no past game's rating changes.
    op.execute(
        "INSERT INTO departures SELECT id, (SELECT coalesce(max(id), 0) FROM games),"
        " (SELECT max(id) FROM people) FROM people WHERE account IS NULL"
    )
