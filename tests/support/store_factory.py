"""Builds people, tables and finished games for the repository tests."""

import itertools
import sqlite3
from contextlib import closing
from dataclasses import fields, is_dataclass, replace
from datetime import UTC, datetime

import asyncpg

from bot.core import Channel, Person, User
from bot.features.ratings.models import PlayerResult
from bot.features.tables.models import (
    CloseReason,
    MoveOrigin,
    RecordedMove,
    Seat,
    Stage,
    Table,
    TableLocation,
    TableSettings,
    Timestamps,
)
from bot.features.tables.repository import TableChange

SEED = "a-live-seed"
END_OF_MARCH = datetime(2026, 3, 31, 23, 59, 59, tzinfo=UTC).timestamp()
START_OF_APRIL = END_OF_MARCH + 1
_ids = itertools.count(1)


def build_deal(player_count=2):
    return {"format": 1, "game": "durak", "players": player_count, "rules": {}, "seed": SEED}


def build_moves(*lines):
    return tuple(RecordedMove(line, MoveOrigin.PERSON) for line in lines)


def replace_fields(value, **changes):
    """Return a copy of a table or seat with `changes` applied, including to nested dataclasses."""
    for name, new_value in changes.items():
        if hasattr(value, name) and not isinstance(getattr(type(value), name), property):
            value = replace(value, **{name: new_value})
            continue
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        (part,) = [
            key
            for key, component in parts.items()
            if is_dataclass(component) and hasattr(component, name)
        ]
        value = replace(value, **{part: replace(parts[part], **{name: new_value})})
    return value


def build_next_version(table, **changes):
    return replace_fields(table, version=table.version + 1, **changes)


class StoreFactory:
    """Creates test data for one group with the members Ann, Bob, Cy and Di."""

    @classmethod
    async def open(cls, repositories, group="-100"):
        factory = cls()
        factory.repositories, factory.channel = repositories, Channel("telegram", group)
        factory.chat_id = (await repositories.users.get_or_create_chat(factory.channel)).id
        factory.ann, factory.bob, factory.cy, factory.di = [
            await factory.create_person(name) for name in ("Ann", "Bob", "Cy", "Di")
        ]
        return factory

    async def create_person(self, name):
        return await self.repositories.users.save_person(
            Person(0, User("telegram", f"id-{name}"), name)
        )

    def build_table(self, *people, **changes):
        seats = tuple(Seat(person) for person in people or (self.ann, self.bob))
        location = TableLocation.from_chat(
            changes.pop("chat_id", self.chat_id), changes.pop("channel", self.channel)
        )
        table = Table(
            f"t{next(_ids)}",
            "durak",
            location,
            TableSettings("en"),
            0,
            seats,
            Timestamps(END_OF_MARCH),
        )
        return replace_fields(table, **{"version": 1, "moved_at": END_OF_MARCH, **changes})

    async def save_started_table(self, *people, **changes):
        table = self.build_table(*people, stage=Stage.PLAYING, **changes)
        await self.repositories.tables.commit_changes(
            TableChange(table, build_deal(len(table.seats)))
        )
        return table

    def build_final_change(self, table, finish_positions=None, sides=None, rated=True):
        """Return the change that finishes `table`.

        Seats finish in seat order unless `finish_positions` is given. The last position is the
        durak, unless all seats tie.
        """
        finish_positions = finish_positions or range(1, len(table.seats) + 1)
        sides = sides or range(len(table.seats))
        is_loser = [position == max(finish_positions) > 1 for position in finish_positions]
        finishes = tuple(
            PlayerResult(
                seat.person.id,
                index,
                sides[index],
                finish_positions[index],
                finish_positions[index] == 1,
                is_loser[index],
                rated,
            )
            for index, seat in enumerate(table.seats)
            if seat.person
        )
        seats = tuple(
            replace_fields(seat, has_fool_cap=cap)
            for seat, cap in zip(table.seats, is_loser, strict=True)
        )
        finished_table = build_next_version(
            table, stage=Stage.OVER, close_reason=CloseReason.DONE, seats=seats
        )
        return TableChange(finished_table, moves=build_moves("1 take"), finishes=finishes)

    async def save_finished_game(
        self, *people, finish_positions=None, sides=None, rated=True, **changes
    ):
        """Store a finished game and return its table. A None in `people` is a computer player."""
        table = self.build_table(*people, **changes)
        deal_change = TableChange(table, build_deal(len(people)))
        _, finished_table = await self.repositories.tables.commit_changes(
            deal_change, self.build_final_change(table, finish_positions, sides, rated)
        )
        await self.repositories.tables.delete_table(table.id)
        return finished_table

    async def load_leaderboard(self, game_type="durak", **options):
        return await self.repositories.ratings.get_leaderboard(self.chat_id, game_type, **options)

    async def load_points(self, **options):
        return {row.name: row.points for row in (await self.load_leaderboard(**options)).rows}


async def execute_sql(database, statement):
    """Execute `statement` on a separate connection and return its rows."""
    if database.startswith("postgresql://"):
        connection = await asyncpg.connect(database)
        try:
            return [tuple(row) for row in await connection.fetch(statement)]
        finally:
            await connection.close()
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


async def dump_database(database):
    """Return the set of rows of each table, in the same form for SQLite and PostgreSQL."""
    table_names = (
        "people",
        "chats",
        "tables",
        "moves",
        "messages",
        "games",
        "results",
        "standings",
    )
    table_names += ("nicknames", "departures", "sessions", "rulings")
    return {name: set(await execute_sql(database, f"SELECT * FROM {name}")) for name in table_names}
