"""Stores people and their nicknames."""

from dataclasses import replace

import sqlalchemy as sa

from bot.core import NULL_USER, Person, User
from bot.storage.codec import decode_json, encode_json, replace_nul
from bot.storage.schema import build_upsert, games, nicknames, people, results

RECENT_GAME_LIMIT = 5000


def find_person(db: sa.Connection, user: User) -> Person | None:
    row = db.execute(
        sa.select(people).where(people.c.platform == user.platform, people.c.account == user.id)
    ).first()
    if row is None:
        return None
    game_counts = _count_games(db, row.id)
    return decode_json(
        Person, row.settings, id=row.id, user=user, name=row.name, game_counts=game_counts
    )


def save_person(db: sa.Connection, person: Person) -> Person:
    if person.user == NULL_USER:
        return person
    settings = encode_json(person, exclude={"id", "user", "name", "game_counts"})
    values = {"name": person.name, "settings": settings}
    person_id = db.execute(
        build_upsert(db, people)
        .values(platform=person.user.platform, account=person.user.id, **values)
        .on_conflict_do_update(index_elements=["platform", "account"], set_=values)
        .returning(people.c.id)
    ).scalar_one()
    return replace(
        person, id=person_id, name=replace_nul(person.name), game_counts=_count_games(db, person_id)
    )


def _count_games(db: sa.Connection, person_id: int) -> dict[str, int]:
    counts = sa.select(results.c.kind, sa.func.count()).where(results.c.person == person_id)
    return {row[0]: row[1] for row in db.execute(counts.group_by(results.c.kind))}


def list_players(db: sa.Connection, chat_id: int, user: User | None) -> list[Person]:
    """Return the players of the chat's recent games, or only `user`, with their names there."""
    if user:
        has_played = sa.exists().where(results.c.person == people.c.id, results.c.chat == chat_id)
        condition = (
            has_played & (people.c.platform == user.platform) & (people.c.account == user.id)
        )
    else:
        recent_games = (
            sa.select(games.c.id).where(games.c.chat == chat_id).order_by(games.c.id.desc())
        )
        player_ids = sa.select(results.c.person).where(
            results.c.game.in_(recent_games.limit(RECENT_GAME_LIMIT))
        )
        condition = people.c.id.in_(player_ids) & people.c.account.is_not(None)
    columns = (
        people.c.settings,
        people.c.id,
        people.c.platform,
        people.c.account,
        select_display_name(chat_id),
    )
    rows = db.execute(sa.select(*columns).where(condition).order_by(people.c.id))
    return [
        decode_json(Person, settings, id=person_id, user=User(platform, account), name=name)
        for settings, person_id, platform, account, name in rows
    ]


def get_nickname(db: sa.Connection, person_id: int, chat_id: int) -> str:
    query = sa.select(nicknames.c.name).where(nicknames.c.person == person_id)
    return db.scalar(query.where(nicknames.c.chat == chat_id)) or ""


def save_nickname(db: sa.Connection, person_id: int, chat_id: int, name: str) -> None:
    db.execute(
        nicknames.delete().where(nicknames.c.person == person_id, nicknames.c.chat == chat_id)
    )
    if name and db.scalar(sa.select(people.c.account).where(people.c.id == person_id)):
        db.execute(nicknames.insert().values(person=person_id, chat=chat_id, name=name))


def select_display_name(chat_id: int | None) -> sa.ColumnElement[str]:
    """Return a column for a query on `people`: the nickname in `chat_id`, else the account name."""
    condition = (nicknames.c.person == people.c.id) & (nicknames.c.chat == (chat_id or 0))
    nickname = sa.select(nicknames.c.name).where(condition).scalar_subquery()
    return sa.func.coalesce(nickname, people.c.name).label("name")
