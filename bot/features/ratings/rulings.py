"""Stores moderation actions in the `rulings` table.

Game results are immutable; ratings are derived from the results and these actions.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from bot.features.ratings.models import ActionType, ModerationAction, PlayerResult
from bot.storage.schema import build_upsert, rulings

ALL_TIME = ""


@dataclass(frozen=True)
class ActiveActions:
    """An immutable set of one chat's active moderation actions, as (type, subject id) pairs."""

    entries: frozenset[tuple[str, int]]

    def is_banned(self, person_id: int) -> bool:
        return (ActionType.BAN, person_id) in self.entries

    def filter_results(
        self, game_id: int, rated_results: Sequence[PlayerResult]
    ) -> list[PlayerResult]:
        """Return the `rated_results` that affect ratings, given the bans and voided games."""
        eligible = [result for result in rated_results if not self.is_banned(result.person)]
        has_opponents = len({result.side for result in eligible}) > 1
        return eligible if has_opponents and (ActionType.VOID, game_id) not in self.entries else []

    @cached_property
    def season_end_ids(self) -> list[int]:
        """The id of each past season's last game, in ascending order."""
        return sorted(
            subject_id
            for action_type, subject_id in self.entries
            if action_type == ActionType.SEASON
        )

    @property
    def season(self) -> int:
        """The current season, 1-based, or 0 if the chat has never started one."""
        return len(self.season_end_ids) + 1 if self.season_end_ids else 0

    @property
    def season_cutoff_id(self) -> int:
        """The id of the last game before the current season."""
        return max(self.season_end_ids, default=0)

    def get_game_season(self, game_id: int) -> int:
        return self.season and bisect_left(self.season_end_ids, game_id) + 1

    def add_action(self, action: ModerationAction) -> ActiveActions:
        return ActiveActions(self.entries | {(action.action_type, action.subject_id)})

    def remove_action(self, action: ModerationAction) -> ActiveActions:
        return ActiveActions(self.entries - {(action.action_type, action.subject_id)})


def get_season_key(season: int) -> str:
    """Return the value of the `standings.month` column for the leaderboard of `season`."""
    return f"season {season}" if season else ALL_TIME


def match_actions(chat_id: int, *action_types: ActionType) -> sa.ColumnElement[bool]:
    # The primary key starts with `act`, so always filter on it for the index to be used.
    return rulings.c.act.in_(action_types or list(ActionType)) & (rulings.c.chat == chat_id)


def read_active_actions(db: sa.Connection, chat_id: int) -> ActiveActions:
    rows = db.execute(sa.select(rulings.c.act, rulings.c.subject).where(match_actions(chat_id)))
    return ActiveActions(frozenset((action_type, subject_id) for action_type, subject_id in rows))


def select_voided_games(chat_id: int | None) -> sa.Select[tuple[int]]:
    """Select the ids of the voided games of `chat_id`, or of all chats if it is None."""
    condition = (
        rulings.c.act == ActionType.VOID
        if chat_id is None
        else match_actions(chat_id, ActionType.VOID)
    )
    return sa.select(rulings.c.subject).where(condition)


def insert_action(
    db: sa.Connection, chat_id: int, action: ModerationAction, admin_id: int, now: float
) -> bool:
    row = {
        "act": action.action_type,
        "chat": chat_id,
        "subject": action.subject_id,
        "admin": admin_id,
        "made": now,
    }
    insert = build_upsert(db, rulings).values(row).on_conflict_do_nothing()
    return db.execute(insert.returning(rulings.c.chat)).first() is not None


def delete_action(db: sa.Connection, chat_id: int, action: ModerationAction) -> bool:
    condition = match_actions(chat_id, action.action_type) & (
        rulings.c.subject == action.subject_id
    )
    return bool(db.execute(rulings.delete().where(condition)).rowcount)


def move_actions(db: sa.Connection, source_chat_id: int, chat_id: int) -> bool:
    """Move the actions of `source_chat_id` to `chat_id`. Return False if there were none."""
    source_rows = db.execute(sa.select(rulings).where(match_actions(source_chat_id))).all()
    db.execute(rulings.delete().where(match_actions(source_chat_id)))
    for row in source_rows:
        insert_action(
            db, chat_id, ModerationAction(ActionType(row.act), row.subject), row.admin, row.made
        )
    return bool(source_rows)
