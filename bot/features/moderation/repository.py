"""Queries for a chat's active moderation actions, and for those available to an admin."""

from dataclasses import replace

import sqlalchemy as sa

from bot.features.ratings.models import ActionType, ModerationAction
from bot.features.ratings.rulings import (
    ALL_TIME,
    match_actions,
    read_active_actions,
    select_voided_games,
)
from bot.features.users.people import select_display_name
from bot.storage.database import Database
from bot.storage.schema import games, people, results, rulings, standings


def find_action(
    db: sa.Connection, chat_id: int, action_type: ActionType, subject_id: int
) -> ModerationAction | None:
    """Return an active or available action, or None if `subject_id` is not from this chat."""
    admin_query = sa.select(select_display_name(chat_id), rulings.c.made).join_from(rulings, people)
    row = db.execute(
        admin_query.where(match_actions(chat_id, action_type), rulings.c.subject == subject_id)
    ).first()
    action = (
        ModerationAction(action_type, subject_id, admin_name=row.name, applied_at=row.made)
        if row
        else ModerationAction(action_type, subject_id)
    )
    add_details = {
        ActionType.BAN: _add_person_details,
        ActionType.VOID: _add_game_details,
        ActionType.SEASON: _add_season_details,
    }[action_type]
    return add_details(db, chat_id, action)


def _add_person_details(
    db: sa.Connection, chat_id: int, action: ModerationAction
) -> ModerationAction | None:
    has_played = sa.exists().where(results.c.person == action.subject_id, results.c.chat == chat_id)
    name = db.scalar(
        sa.select(select_display_name(chat_id)).where(people.c.id == action.subject_id, has_played)
    )
    if name is None:
        return None
    columns = standings.c
    condition = (
        (columns.person == action.subject_id)
        & (columns.chat == chat_id)
        & (columns.month == ALL_TIME)
    )
    game_count = db.scalar(sa.select(sa.func.sum(columns.games)).where(condition))
    return replace(action, names=(name,), game_count=game_count or 0)


def _add_game_details(
    db: sa.Connection, chat_id: int, action: ModerationAction
) -> ModerationAction | None:
    condition = (games.c.id == action.subject_id) & (games.c.chat == chat_id)
    if not (game := db.execute(sa.select(games.c.kind, games.c.ended).where(condition)).first()):
        return None
    names_query = sa.select(select_display_name(chat_id)).join_from(results, people)
    names_query = names_query.where(results.c.game == action.subject_id)
    names = tuple(db.scalars(names_query.order_by(results.c.place, results.c.seat)))
    return replace(action, names=names, game_type=game.kind, game_ended_at=game.ended)


def _add_season_details(
    db: sa.Connection, chat_id: int, action: ModerationAction
) -> ModerationAction | None:
    """Add the season number. A new season starts after the chat's latest game, not `subject_id`."""
    active = read_active_actions(db, chat_id)
    if action.is_active:
        return replace(action, season=active.get_game_season(action.subject_id) + 1)
    last_game_id = db.scalar(sa.select(sa.func.max(games.c.id)).where(games.c.chat == chat_id)) or 0
    if not active.season_cutoff_id < action.subject_id <= last_game_id:
        return None
    return replace(action, subject_id=last_game_id, season=len(active.season_end_ids) + 2)


def list_available_actions(
    db: sa.Connection, chat_id: int, action_type: ActionType, offset: int, limit: int
) -> list[ModerationAction]:
    """Return the available actions of `action_type`, top-rated players or newest games first."""
    if action_type is ActionType.BAN:
        columns = standings.c
        query = sa.select(columns.person).where(
            columns.chat == chat_id, columns.month == ALL_TIME, columns.listed
        )
        query = query.group_by(columns.person).order_by(
            sa.func.max(columns.mean).desc(), columns.person
        )
    else:
        is_rated = sa.exists().where(results.c.game == games.c.id, results.c.rated)
        query = sa.select(games.c.id).where(games.c.chat == chat_id, is_rated)
        query = query.where(games.c.id.not_in(select_voided_games(chat_id))).order_by(
            games.c.id.desc()
        )
    if action_type is ActionType.SEASON:
        query = query.where(games.c.id > read_active_actions(db, chat_id).season_cutoff_id)
    subject_ids = db.scalars(query.offset(offset).limit(limit)).all()
    return [
        action
        for subject_id in subject_ids
        if (action := find_action(db, chat_id, action_type, subject_id))
    ]


def list_active_actions(
    db: sa.Connection, chat_id: int, offset: int, limit: int
) -> list[ModerationAction]:
    """Return the chat's active actions, newest first."""
    query = sa.select(rulings.c.act, rulings.c.subject).where(match_actions(chat_id))
    query = query.order_by(rulings.c.made.desc(), rulings.c.act, rulings.c.subject.desc())
    rows = db.execute(query.offset(offset).limit(limit)).all()
    return [
        action
        for action_type, subject_id in rows
        if (action := find_action(db, chat_id, ActionType(action_type), subject_id))
    ]


class ModerationRepository:
    """Reads moderation actions. Each call is one transaction, and may raise `StorageError`."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def find_action(
        self, chat_id: int, action_type: ActionType, subject_id: int
    ) -> ModerationAction | None:
        """Return an active or available action, or None if `subject_id` is not from this chat."""
        return await self._db.read(find_action, chat_id, action_type, subject_id)

    async def list_actions(
        self, chat_id: int, action_type: ActionType | None, offset: int, limit: int
    ) -> list[ModerationAction]:
        """Return the available actions of `action_type`, or the active actions if it is None."""
        if action_type is None:
            return await self._db.read(list_active_actions, chat_id, offset, limit)
        return await self._db.read(list_available_actions, chat_id, action_type, offset, limit)
