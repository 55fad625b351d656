"""The current database schema. Every change here needs a migration."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from bot.storage.codec import replace_nul


class _Text(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and replace_nul(value)


# SQLite auto-increments only a column declared exactly INTEGER.
_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _define_required(name: str, *arguments: Any) -> sa.Column[Any]:
    return sa.Column(name, *arguments, nullable=False)


metadata = sa.MetaData()

people = sa.Table(
    "people",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    _define_required("platform", _Text),
    sa.Column("account", _Text),  # NULL after erasure
    _define_required("name", _Text),
    _define_required("settings", _Text),
    sa.Index("people_by_account", "platform", "account", unique=True),
)

chats = sa.Table(
    "chats",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    _define_required("platform", _Text),
    _define_required("private", sa.Boolean),
    sa.Column("address", _Text),  # NULL after erasure, or a merge into a migrated chat
    sa.Column("former_address", _Text),
    _define_required("settings", _Text),
    sa.Index("chats_by_address", "platform", "private", "address", unique=True),
    sa.Index("chats_by_former_address", "former_address"),
)

# Holds a row only if a person's name in a chat differs from their account name.
nicknames = sa.Table(
    "nicknames",
    metadata,
    sa.Column("person", _Id, sa.ForeignKey("people.id"), primary_key=True),
    sa.Column("chat", _Id, sa.ForeignKey("chats.id"), primary_key=True),
    _define_required("name", _Text),
    sqlite_with_rowid=False,
)

# One row per erased person, with the highest game id and person id at the time of erasure.
departures = sa.Table(
    "departures",
    metadata,
    sa.Column("person", _Id, sa.ForeignKey("people.id"), primary_key=True, autoincrement=False),
    _define_required("last_game", _Id),
    _define_required("last_person", _Id),
)

# Web sessions, keyed by token hash. A non-empty `series` restricts access to that series of tables.
sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("hash", _Text, primary_key=True),
    _define_required("person", _Id, sa.ForeignKey("people.id")),
    _define_required("series", _Text),
    _define_required("expires", sa.Double),
    sa.Index("sessions_by_person", "person"),
    sa.Index("sessions_by_expiry", "expires"),
)

tables = sa.Table(
    "tables",
    metadata,
    sa.Column("id", _Text, primary_key=True),
    _define_required("chat", _Id, sa.ForeignKey("chats.id")),
    sa.Column("spot", _Text),  # the slot; NULL once closed, so it leaves the unique index
    _define_required("version", sa.Integer),
    _define_required("scored", sa.Boolean),
    _define_required("aside", sa.Boolean),
    sa.Column("deal", _Text),
    _define_required("state", _Text),
    sa.Column("private_state", _Text, nullable=False, server_default="{}"),
    sa.Index("one_open_table", "chat", "spot", unique=True),
)

moves = sa.Table(
    "moves",
    metadata,
    sa.Column("table_id", _Text, sa.ForeignKey("tables.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _define_required("move", _Text),
    sa.Column("origin", _Text),  # NULL for a move from schema 1
    sqlite_with_rowid=False,
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("owner_id", _Text, primary_key=True),  # a table or a tournament
    sa.Column("name", _Text, primary_key=True),
    _define_required("platform", _Text),
    _define_required("address", _Text),
    sa.Column("channel", _Text),  # NULL for a private message
    _define_required("ref", _Text),
    sqlite_with_rowid=False,
)

# Message digests saved at a clean shutdown. Empty while the bot runs, and in every backup.
shown = sa.Table(
    "shown",
    metadata,
    _define_required("table_id", _Text),
    _define_required("name", _Text),
    _define_required("digest", sa.BigInteger),
)

games = sa.Table(
    "games",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    _define_required("chat", _Id, sa.ForeignKey("chats.id")),
    _define_required("kind", _Text),
    _define_required("ended", sa.Double),
    _define_required("had_durak", sa.Boolean),
    _define_required("record", _Text),
    sa.Column("table_id", _Text),  # NULL for a game from schema 1; it outlives the table's row
    sa.Index("games_by_chat", "chat", "id"),
    sa.Index("games_by_durak", "chat", "kind", "had_durak", "id"),
)

# `chat` and `kind` are copied from `games`, so that one index covers a person's statistics.
results = sa.Table(
    "results",
    metadata,
    sa.Column("game", _Id, sa.ForeignKey("games.id"), primary_key=True),
    sa.Column("seat", sa.Integer, primary_key=True),
    _define_required("person", _Id, sa.ForeignKey("people.id")),
    _define_required("chat", _Id),
    _define_required("kind", _Text),
    _define_required("side", sa.Integer),
    _define_required("place", sa.Integer),
    _define_required("won", sa.Boolean),
    _define_required("durak", sa.Boolean),
    _define_required("rated", sa.Boolean),
    sa.Column("epaulettes", sa.Integer, nullable=False, server_default="0"),
    # The rating after this game: 0 if unrated, NULL if from schema 2 and not yet rebuilt.
    sa.Column("rating", sa.Integer),
    sa.Index(
        "results_by_person", "person", "kind", "game", "chat", "side", "place", "won", "durak"
    ),
    sqlite_with_rowid=False,
)

standings = sa.Table(
    "standings",
    metadata,
    sa.Column("person", _Id, sa.ForeignKey("people.id"), primary_key=True),
    sa.Column("chat", _Id, sa.ForeignKey("chats.id"), primary_key=True),
    sa.Column("kind", _Text, primary_key=True),
    sa.Column("month", _Text, primary_key=True),  # "2026-12", "season 2", or empty for all time
    _define_required("listed", sa.Boolean),  # false after erasure
    _define_required("mean", sa.Double),
    _define_required("doubt", sa.Double),
    _define_required("games", sa.Integer),
    _define_required("wins", sa.Integer),
    _define_required("duraks", sa.Integer),
    sa.Index("standings_by_rank", "chat", "kind", "month", "listed", "mean", "person"),
    sqlite_with_rowid=False,
)

# Moderation actions. `subject` is the id of a person, a game, or the last game before a season.
rulings = sa.Table(
    "rulings",
    metadata,
    sa.Column("act", _Text, primary_key=True),
    sa.Column("chat", _Id, sa.ForeignKey("chats.id"), primary_key=True),
    sa.Column("subject", _Id, primary_key=True),
    _define_required("admin", _Id, sa.ForeignKey("people.id")),
    _define_required("made", sa.Double),
    sqlite_with_rowid=False,
)

tournaments = sa.Table(
    "tournaments",
    metadata,
    sa.Column("id", _Text, primary_key=True),
    _define_required("chat", _Id, sa.ForeignKey("chats.id")),
    _define_required("version", sa.Integer),
    _define_required("last_game", _Id),  # the highest game id when the tournament opened
    _define_required("state", _Text),
)


# Tournament winners. These rows outlive the tournament's row.
titles = sa.Table(
    "titles",
    metadata,
    sa.Column("person", _Id, sa.ForeignKey("people.id"), primary_key=True),
    sa.Column("tournament", _Text, primary_key=True),
    _define_required("chat", _Id, sa.ForeignKey("chats.id")),
    _define_required("kind", _Text),
    _define_required("won", sa.Double),
    sqlite_with_rowid=False,
)


def build_upsert(db: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """Return the dialect-specific INSERT for `table`, which supports ON CONFLICT."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)
