"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "1"
down_revision = None

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(name: str, *details: Any) -> sa.Column[Any]:
    return sa.Column(name, *details, nullable=False)


def _table_id() -> sa.Column[Any]:
    owner = sa.ForeignKey("tables.id", ondelete="CASCADE")
    return sa.Column("table_id", sa.Text, owner, primary_key=True)


def upgrade(op: Operations) -> None:
    op.create_table(
        "people",
        sa.Column("id", _Number, primary_key=True),
        _required("platform", sa.Text),
        sa.Column("account", sa.Text),
        _required("name", sa.Text),
        _required("settings", sa.Text),
        sa.Index("people_by_account", "platform", "account", unique=True),
    )
    op.create_table(
        "chats",
        sa.Column("id", _Number, primary_key=True),
        _required("platform", sa.Text),
        _required("private", sa.Boolean),
        sa.Column("address", sa.Text),
        sa.Column("former_address", sa.Text),
        _required("settings", sa.Text),
        sa.Index("chats_by_address", "platform", "private", "address", unique=True),
    )
    op.create_table(
        "tables",
        sa.Column("id", sa.Text, primary_key=True),
        _required("chat", _Number, sa.ForeignKey("chats.id")),
        sa.Column("open_in", sa.Text),
        _required("version", sa.Integer),
        _required("scored", sa.Boolean),
        _required("aside", sa.Boolean),
        sa.Column("deal", sa.Text),
        _required("state", sa.Text),
        sa.Index("one_open_table", "chat", "open_in", unique=True),
    )
    op.create_table(
        "moves",
        _table_id(),
        sa.Column("number", sa.Integer, primary_key=True),
        _required("move", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "messages",
        _table_id(),
        sa.Column("slot", sa.Text, primary_key=True),
        _required("platform", sa.Text),
        _required("address", sa.Text),
        sa.Column("channel", sa.Text),
        _required("ref", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "games",
        sa.Column("id", _Number, primary_key=True),
        _required("chat", _Number, sa.ForeignKey("chats.id")),
        _required("kind", sa.Text),
        _required("ended", sa.Double),
        _required("had_durak", sa.Boolean),
        _required("record", sa.Text),
        sa.Index("games_by_chat", "chat", "id"),
        sa.Index("games_by_durak", "chat", "kind", "had_durak", "id"),
    )
    op.create_table(
        "results",
        sa.Column("game", _Number, sa.ForeignKey("games.id"), primary_key=True),
        sa.Column("seat", sa.Integer, primary_key=True),
        _required("person", _Number, sa.ForeignKey("people.id")),
        _required("chat", _Number),
        _required("kind", sa.Text),
        _required("side", sa.Integer),
        _required("place", sa.Integer),
        _required("won", sa.Boolean),
        _required("durak", sa.Boolean),
        _required("rated", sa.Boolean),
        sa.Index(
            "results_by_person", "person", "kind", "game", "chat", "side", "place", "won", "durak"
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "standings",
        sa.Column("person", _Number, sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("chat", _Number, sa.ForeignKey("chats.id"), primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("month", sa.Text, primary_key=True),
        _required("listed", sa.Boolean),
        _required("mean", sa.Double),
        _required("doubt", sa.Double),
        _required("games", sa.Integer),
        _required("wins", sa.Integer),
        _required("duraks", sa.Integer),
        sa.Index("standings_by_rank", "chat", "kind", "month", "listed", "mean", "person"),
        sqlite_with_rowid=False,
    )
