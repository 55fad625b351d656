"""Add moderation actions, result ratings, epaulettes, tournaments, titles, message digests."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "3"
down_revision = "2"

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade(op: Operations) -> None:
    op.add_column(
        "results", sa.Column("epaulettes", sa.Integer, nullable=False, server_default="0")
    )
    op.add_column("results", sa.Column("rating", sa.Integer))
    op.create_table(
        "rulings",
        sa.Column("act", sa.Text, primary_key=True),
        sa.Column("chat", _Number, sa.ForeignKey("chats.id"), primary_key=True),
        sa.Column("subject", _Number, primary_key=True),
        sa.Column("admin", _Number, sa.ForeignKey("people.id"), nullable=False),
        sa.Column("made", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tournaments",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("chat", _Number, sa.ForeignKey("chats.id"), nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("last_game", _Number, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    owner = sa.ForeignKey("tournaments.id", ondelete="CASCADE")
    op.create_table(
        "tournament_messages",
        sa.Column("tournament", sa.Text, owner, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("platform", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("channel", sa.Text),
        sa.Column("ref", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "titles",
        sa.Column("person", _Number, sa.ForeignKey("people.id"), primary_key=True),
        sa.Column("tournament", sa.Text, primary_key=True),
        sa.Column("chat", _Number, sa.ForeignKey("chats.id"), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("won", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "shown",
        sa.Column("table_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.BigInteger, nullable=False),
    )
