"""Schema 4: stored JSON uses the models' field names, and one table holds all messages.

Each `_FIELDS` mapping has the form `{old key: (new dotted path, converter)}`. A converter raises
ValueError, TypeError or KeyError for a value that schema 3 could not read either. Such a row is
left unchanged.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import sqlalchemy as sa
from alembic.operations import Operations
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

revision = "4"
down_revision = "3"

BATCH_SIZE = 500

type _Json = dict[str, Any]
type _Converter = Callable[[Any], Any]
type _Fields = dict[str, tuple[str, _Converter]]


def upgrade(op: Operations) -> None:
    _merge_message_tables(op)
    op.add_column(
        "tables", sa.Column("private_state", sa.Text, nullable=False, server_default="{}")
    )
    db = op.get_bind()
    _convert_rows(
        db,
        "people",
        "settings",
        lambda old, _: {"settings": _convert(old, _PERSON_SETTINGS_FIELDS)},
    )
    _convert_rows(db, "chats", "settings", lambda old, _: {"settings": _convert(old, _CHAT_FIELDS)})
    _convert_rows(db, "tables", "state", _convert_table)
    _convert_rows(db, "tournaments", "state", _convert_tournament)


def _convert_rows(
    db: sa.Connection, table_name: str, column: str, convert: Callable[[Any, sa.Row[Any]], _Json]
) -> None:
    """Pass each row's JSON in `column` to `convert`, which returns the new JSON by column name.

    At most `BATCH_SIZE` rows are in memory at once.
    """
    table = sa.Table(table_name, sa.MetaData(), autoload_with=db, resolve_fks=False)
    update = table.update().where(table.c.id == sa.bindparam("row_id"))
    first_batch = query = table.select().order_by(table.c.id).limit(BATCH_SIZE)
    while rows := db.execute(query).all():
        updates = []
        for row in rows:
            with suppress(ValueError, TypeError, KeyError):
                converted = convert(from_json(getattr(row, column)), row)
                values = {name: to_json(value).decode() for name, value in converted.items()}
                updates.append({"row_id": row.id, **values})
        if updates:
            db.execute(update, updates)
        query = first_batch.where(table.c.id > rows[-1].id)


def _convert(old: Any, fields: _Fields, required_keys: str = "") -> _Json:
    """Return the known keys of the object `old` under their new paths."""
    if not isinstance(old, dict) or not old.keys() >= set(required_keys.split()):
        raise ValueError(f"Expected an object with the keys {required_keys!r}.")
    new: _Json = {}
    for key, (path, convert) in fields.items():
        if key in old:
            *parents, name = path.split(".")
            target = new
            for parent in parents:
                target = target.setdefault(parent, {})
            target[name] = convert(old[key])
    return new


def _define_type(annotation: Any) -> _Converter:
    return TypeAdapter(annotation).validate_python


def _define_object(fields: _Fields, required_keys: str = "") -> _Converter:
    return lambda old: _convert(old, fields, required_keys)


def _define_optional(convert: _Converter) -> _Converter:
    return lambda old: None if old is None else convert(old)


def _define_list(convert: _Converter) -> _Converter:
    return lambda old: [convert(item) for item in _list(old)]


_str, _int, _float, _bool, _list = map(_define_type, (str, int, float, bool, list))
_strs, _ints, _optional_float = _define_list(_str), _define_list(_int), _define_optional(_float)
_rules = _define_type(dict[str, bool | int | str])
_stage = _define_type(Literal["lobby", "playing", "over"])
_exit_reason = _define_type(Literal["left", "stopped", "kicked", "stalled"] | None)
_close_reason = _define_type(
    Literal["done", "stopped", "agreed", "expired", "deserted", "removed"] | None
)
_DM_ROUTE, _GROUP_ROUTE = 1, 2

# People and chats

_PERSON_SETTINGS_FIELDS: _Fields = {
    "language": ("language", _str),
    "text_only": ("text_only", _bool),
    "reached": ("has_opened_dm", _bool),
    "handle": ("username", _str),
    "plays_here": ("prefers_group_hand", _bool),
}
_PERSON_FIELDS: _Fields = _PERSON_SETTINGS_FIELDS | {
    "id": ("id", _int),
    "name": ("name", _str),
    "user": (
        "user",
        _define_object({key: (key, _str) for key in ("platform", "id")}, "platform id"),
    ),
    "played": ("game_counts", _define_type(dict[str, int])),
}
_TURN_SETTINGS_FIELDS: _Fields = {
    "turn_seconds": ("turn_seconds", _int),
    "forced_moves": ("forced_moves", _bool),
    "auto_calls": ("auto_calls", _bool),
    "loser_sits_out": ("loser_sits_out", _bool),
}
_CHAT_FIELDS: _Fields = {
    "language": ("language", _str),
    "text_only": ("text_only", _bool),
    "channels": ("channel_ids", _strs),
    "game": ("last_game_type", _str),
    "greeted": ("is_greeted", _bool),
    "threads": ("uses_threads", _bool),
    "tempo": ("turn_settings", _define_optional(_define_object(_TURN_SETTINGS_FIELDS))),
    "rules": ("rules", _define_type(dict[str, dict[str, bool | int | str]])),
}

# Tables


def _convert_auto_move(old: Any) -> _Json:
    origin, move = _strs(old)
    return {"origin": "forced" if origin == "forced" else "timeout", "move": move}


_RATING_FIELDS: _Fields = {
    "points": ("points", _int),
    "change": ("delta", _int),
    "provisional": ("is_provisional", _bool),
}
_TURN_FIELDS: _Fields = {
    "step": ("step", _int),
    "since": ("started_at", _float),
    "clock": ("clock_started_at", _optional_float),
    "nudged": ("is_reminded", _bool),
    "overdue": ("is_overdue", _bool),
    "extended": ("is_extended", _bool),
    "warned": ("is_warned", _bool),
}
_EXPOSURE_FIELDS: _Fields = {
    "step": ("step", _int),
    "since": ("started_at", _float),
    "opens": ("catchable_at", _float),
    "delivered": ("is_delivered", _bool),
    "announced": ("is_announced", _bool),
}
_PRIVATE_SEAT_FIELDS: _Fields = {
    "page": ("submenu", _str),
    "played_for": ("auto_move", _define_optional(_convert_auto_move)),
}
_SEAT_FIELDS: _Fields = {
    "person": ("person", _define_optional(_define_object(_PERSON_FIELDS, "id user name"))),
    "language": ("language", _str),
    "level": ("difficulty", _str),
    "nickname": ("nickname", _str),
    "guest": ("is_guest", _bool),
    "unrated": ("is_unrated", _bool),
    "cap": ("score.has_fool_cap", _bool),
    "wins": ("score.win_count", _int),
    "duraks": ("score.durak_count", _int),
    "place": ("score.finish_position", _int),
    "epaulettes": ("score.epaulette_count", _int),
    "left_with": ("score.remaining_cards", _strs),
    "rating": (
        "score.rating",
        _define_optional(_define_object(_RATING_FIELDS, "points change provisional")),
    ),
    "away": ("status.is_away", _bool),
    "left": ("status.has_left", _bool),
    "resigned": ("status.has_resigned", _bool),
    "acted": ("status.has_moved", _bool),
    "missed": ("status.missed_turn_count", _int),
    "exit": ("status.exit_reason", _exit_reason),
    "dropped": ("status.dropped_out_at", _float),
    "pauses": ("status.pause_count", _int),
    "agrees": ("status.has_cancel_vote", _bool),
    "moves": ("activity.move_count", _int),
    "last_step": ("activity.last_move_step", _int),
    "last_moved": ("activity.last_moved_at", _float),
    "turn": ("timing.turn", _define_optional(_define_object(_TURN_FIELDS, "step since"))),
    "exposure": (
        "timing.exposure",
        _define_optional(_define_object(_EXPOSURE_FIELDS, "step since opens")),
    ),
    "pressed": ("timing.race_pressed_at", _float),
    "mused": ("timing.computer_declined_at", _float),
}


def _convert_seat(old: Any) -> _Json:
    seat = _convert(old, _SEAT_FIELDS, "person")
    is_dm_open = _define_optional(_bool)(old.get("reach"))  # None until a DM was attempted
    group_route = _GROUP_ROUTE if _bool(old.get("whispers", False)) else 0
    seat["routing"] = {
        "open_routes": group_route | (_DM_ROUTE if is_dm_open else 0),
        "closed_routes": _DM_ROUTE if is_dm_open is False else 0,
    }
    return seat


_CHANNEL_FIELDS: _Fields = {
    "platform": ("platform", _str),
    "chat": ("group_id", _str),
    "channel": ("channel_id", _str),
    "thread": ("thread_id", _str),
}
_SHARED_FIELDS: _Fields = {  # the same in a table and a tournament
    "kind": ("game_type", _str),
    "stage": ("stage", _stage),
    "title": ("location.title", _str),
    "link": ("location.url", _str),
    "language": ("settings.language", _str),
    "rules": ("settings.rules", _rules),
    "text_only": ("settings.is_text_only", _bool),
}
_TABLE_FIELDS: _Fields = _SHARED_FIELDS | {
    "id": ("id", _str),
    "host": ("host_id", _int),
    "version": ("version", _int),
    "ending": ("close_reason", _close_reason),
    "page": ("submenu", _str),
    "typed": ("request_hashes", _strs),
    "chat": ("location.chat_id", _int),
    "pool": ("location.leaderboard_id", _define_optional(_int)),
    "spot": ("location.slot", _define_optional(_str)),
    "place": (
        "location.channel",
        _define_optional(_define_object(_CHANNEL_FIELDS, "platform chat")),
    ),
    "parent": ("location.parent_channel_id", _str),
    "shared": ("location.is_shared", _bool),
    "tournament": ("location.tournament_id", _str),
    "lesson": ("settings.is_lesson", _bool),
    "retry": ("settings.retry_position_id", _str),
    "tempo": ("settings.turn_settings", _define_object(_TURN_SETTINGS_FIELDS)),
    "seats": ("seats", _define_list(_convert_seat)),
    "queue": ("enrollment.waitlist", _define_list(_convert_seat)),
    "removed": ("enrollment.removed_seats", _define_list(_convert_seat)),
    "code": ("enrollment.invite_code", _str),
    "barred": ("enrollment.banned_person_ids", _ints),
    "number": ("deal.game_number", _int),
    "dealer": ("deal.dealer_index", _int),
    "fingerprint": ("deal.fingerprint", _str),
    "seed": ("deal.seed", _str),
    "first": ("deal.first_table_id", _str),
    "earned_lead": ("deal.is_lead_earned", _bool),
    "active": ("timestamps.active_at", _float),
    "moved": ("timestamps.moved_at", _float),
    "turn_began": ("timestamps.turn_started_at", _float),
    "paused": ("timestamps.paused_at", _optional_float),
}


def _convert_table(old: Any, row: sa.Row[Any]) -> _Json:
    table = _convert(old, _TABLE_FIELDS, "id kind host seats chat place language active")
    if row.aside or (table["id"], table.get("version", 0)) != (row.id, row.version):
        raise ValueError(f"Table {row.id} is quarantined or does not match its row.")
    # Schema 1 stored neither `pool` nor `spot`, which were always the chat and the channel.
    location = table["location"]
    if location.get("leaderboard_id") is None:
        location["leaderboard_id"] = location["chat_id"]
    if _bool(old.get("adrift", False)):
        location["slot"] = None
    elif location.get("slot") is None:
        location["slot"] = (location["channel"] or {}).get("channel_id", "")
    private_seats = (_convert(seat, _PRIVATE_SEAT_FIELDS) for seat in old["seats"])
    return {"state": table, "private_state": {"seats": dict(enumerate(private_seats))}}


# Tournaments


def _convert_channel_tuple(old: Any) -> _Json:
    return _convert(dict(zip(_CHANNEL_FIELDS, _list(old), strict=True)), _CHANNEL_FIELDS)


_ENTRANT_FIELDS: _Fields = {
    "person": ("person.id", _int),
    "ephemeral": ("supports_ephemeral", _bool),
    "dm_closed": ("is_dm_closed", _bool),
    "since": ("waiting_since", _float),
    "resting": ("is_sitting_out", _bool),
    "left": ("has_left", _bool),
    "rank": ("rank", _int),
    "rank_of": ("ranked_count", _int),
    "gave_up": ("forfeited_table_number", _int),
}
_PAIRING_FIELDS: _Fields = {
    "table": ("table_id", _str),
    "people": ("person_ids", _ints),
    "places": ("finish_positions", _ints),
    "ended": ("ended_at", _optional_float),
}
_TOURNAMENT_FIELDS: _Fields = _SHARED_FIELDS | {
    "pool": ("location.leaderboard_id", _int),
    "place": ("location.channel", _convert_channel_tuple),
    "turn_seconds": ("settings.turn_settings.turn_seconds", _int),
    "forced_moves": ("settings.turn_settings.forced_moves", _bool),
    "auto_calls": ("settings.turn_settings.auto_calls", _bool),
    "opener": ("opener_id", _int),
    "minutes": ("duration_minutes", _int),
    "opened": ("opened_at", _float),
    "deadline": ("deadline", _float),
    "ended": ("ended_at", _float),
    "entrants": ("entrants", _define_list(_define_object(_ENTRANT_FIELDS, "person"))),
    "pairings": ("pairings", _define_list(_define_object(_PAIRING_FIELDS, "table people"))),
}


def _convert_tournament(old: Any, row: sa.Row[Any]) -> _Json:
    required_keys = "kind pool place language turn_seconds opener minutes opened stage"
    tournament = _convert(old, _TOURNAMENT_FIELDS, required_keys)
    tournament["location"] |= {"chat_id": row.chat, "slot": None}
    for table_number, pairing in enumerate(tournament.get("pairings", ()), 1):
        pairing["table_number"] = table_number
    return {"state": tournament | {"id": row.id, "version": row.version}}


# Messages


def _merge_message_tables(op: Operations) -> None:
    op.execute(
        "CREATE TEMPORARY TABLE merged_messages AS"
        " SELECT table_id, name, platform, address, channel, ref FROM messages UNION ALL"
        " SELECT tournament, name, platform, address, channel, ref FROM tournament_messages"
    )
    op.drop_table("messages")
    op.drop_table("tournament_messages")
    op.create_table(
        "messages",
        sa.Column("owner_id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("platform", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("channel", sa.Text),
        sa.Column("ref", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO messages SELECT * FROM merged_messages")
    op.execute("DROP TABLE merged_messages")
