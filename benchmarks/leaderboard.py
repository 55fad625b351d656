"""Measure query and write latency on a database of a million results.

    python -m benchmarks.leaderboard [URL of an empty PostgreSQL database]

Half of the results are in one chat of 50,000 people, one of whom has played 5,000 games. The rest
are in 2,000 chats of ten. The rows are written in bulk, with random ratings and empty records.
"""

import asyncio
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bot.core import Channel, User
from bot.features.ratings.models import ActionType, PlayerResult
from bot.features.tables.models import (
    MoveOrigin,
    RecordedMove,
    Seat,
    Table,
    TableLocation,
    TableSettings,
    Timestamps,
)
from bot.features.tables.repository import TableChange
from bot.repositories import Repositories, open_repositories
from bot.storage.maintenance import copy_database

RESULT_COUNT = 1_000_000
SEAT_COUNT = 4
GAME_COUNT = RESULT_COUNT // SEAT_COUNT
LARGE_CHAT_SIZE = 50_000
SMALL_CHAT_COUNT, SMALL_CHAT_SIZE = 2_000, 10
FREQUENT_PLAYER_ID, FREQUENT_PLAYER_GAMES = 1, 5_000
LARGE_CHAT_ID = 1
MONTH, NOW = "2026-03", 1_773_000_000.0
REPEAT_COUNT = 30


def _generate_games() -> Iterator[tuple[int, int, list[int]]]:
    """Yield each game's id, its chat id and its players' ids in finishing order."""
    rng = random.Random(1)
    for game_id in range(1, GAME_COUNT + 1):
        if game_id % 2:
            chat_index = rng.randrange(SMALL_CHAT_COUNT)
            first_person_id = LARGE_CHAT_SIZE + 1 + chat_index * SMALL_CHAT_SIZE
            yield (
                game_id,
                LARGE_CHAT_ID + 1 + chat_index,
                rng.sample(range(first_person_id, first_person_id + SMALL_CHAT_SIZE), SEAT_COUNT),
            )
        else:
            person_ids = rng.sample(range(FREQUENT_PLAYER_ID + 1, LARGE_CHAT_SIZE + 1), SEAT_COUNT)
            if game_id % (GAME_COUNT // FREQUENT_PLAYER_GAMES) == 0:
                person_ids[rng.randrange(SEAT_COUNT)] = FREQUENT_PLAYER_ID
            yield game_id, LARGE_CHAT_ID, person_ids


def _populate_database(database_path: str) -> None:
    with closing(sqlite3.connect(database_path)) as db, db:
        db.execute("PRAGMA cache_size = -200000")
        db.executemany(
            "INSERT INTO people VALUES (?, 'telegram', ?, ?, '{}')",
            (
                (n, str(n), f"Player {n}")
                for n in range(1, LARGE_CHAT_SIZE + SMALL_CHAT_COUNT * SMALL_CHAT_SIZE + 1)
            ),
        )
        db.executemany(
            "INSERT INTO chats VALUES (?, 'telegram', 0, ?, NULL, '{}')",
            ((n, str(-n)) for n in range(1, SMALL_CHAT_COUNT + 2)),
        )
        db.executemany(
            "INSERT INTO games (id, chat, kind, ended, had_durak, record)"
            " VALUES (?, ?, 'durak', ?, 1, '{}')",
            ((game_id, chat_id, NOW) for game_id, chat_id, _ in _generate_games()),
        )
        db.executemany(
            "INSERT INTO results (game, seat, person, chat, kind, side, place, won, durak, rated,"
            " rating) VALUES (?, ?, ?, ?, 'durak', ?, ?, ?, ?, 1, 1500)",
            (
                (
                    game_id,
                    seat,
                    person_id,
                    chat_id,
                    seat,
                    seat + 1,
                    seat == 0,
                    seat == SEAT_COUNT - 1,
                )
                for game_id, chat_id, person_ids in _generate_games()
                for seat, person_id in enumerate(person_ids)
            ),
        )
        db.executemany(
            "INSERT INTO standings SELECT person, chat, kind, ?, 1,"
            " 1500 + (random() % 300000) / 1000.0, 80, count(*), sum(won), sum(durak)"
            " FROM results GROUP BY person, kind, chat",
            [("",), (MONTH,)],
        )


async def _measure_latency(
    call: Callable[[], Awaitable[object]], repeat_count: int = REPEAT_COUNT
) -> str:
    durations_ms = []
    for _ in range(repeat_count):
        started_at = time.perf_counter()
        await call()
        durations_ms.append((time.perf_counter() - started_at) * 1000)
    return f"{statistics.median(durations_ms):.1f} ms (slowest {max(durations_ms):.1f})"


async def _measure_reads(repositories: Repositories) -> list[tuple[str, str]]:
    last_page = await repositories.ratings.get_leaderboard(
        LARGE_CHAT_ID, "durak", page=LARGE_CHAT_SIZE
    )
    requester_id = last_page.rows[-1].person_id  # The last rank is the slowest to compute.
    calls: dict[str, Callable[[], Awaitable[object]]] = {
        "Leaderboard, chat of 10": lambda: repositories.ratings.get_leaderboard(
            2, "durak", requester_id=LARGE_CHAT_SIZE + 1
        ),
        "Leaderboard, chat of 50,000, asked by its last": lambda: (
            repositories.ratings.get_leaderboard(LARGE_CHAT_ID, "durak", requester_id=requester_id)
        ),
        "The same, this month, last page but one": lambda: repositories.ratings.get_leaderboard(
            LARGE_CHAT_ID,
            "durak",
            month=MONTH,
            page=last_page.page_count - 1,
            requester_id=requester_id,
        ),
        "Stats, ordinary player": lambda: repositories.ratings.get_stats(LARGE_CHAT_SIZE + 1, 2),
        "Stats, player of 5,000 games": lambda: repositories.ratings.get_stats(
            FREQUENT_PLAYER_ID, LARGE_CHAT_ID
        ),
        "Players to name, chat of 50,000": lambda: repositories.users.list_players(LARGE_CHAT_ID),
    }
    return [(label, await _measure_latency(call)) for label, call in calls.items()]


async def _measure_writes(repositories: Repositories) -> list[tuple[str, str]]:
    people = [
        await repositories.users.find_person(User("telegram", str(n)))
        for n in range(1, SEAT_COUNT + 1)
    ]
    seats = tuple(Seat(person) for person in people)
    finishes = tuple(
        PlayerResult(
            seat_index + 1,
            seat_index,
            seat_index,
            seat_index + 1,
            seat_index == 0,
            seat_index == SEAT_COUNT - 1,
            True,
        )
        for seat_index in range(SEAT_COUNT)
    )
    locations = (
        TableLocation.from_chat(LARGE_CHAT_ID, Channel("telegram", "-1", str(n)))
        for n in range(REPEAT_COUNT)
    )
    tables = [
        Table(str(n), "durak", location, TableSettings("en"), 1, seats, Timestamps(NOW, NOW))
        for n, location in enumerate(locations)
    ]
    attack, take = (
        RecordedMove(notation, MoveOrigin.PERSON) for notation in ("0 attack 7C", "1 take")
    )
    await repositories.tables.commit_changes(
        *(TableChange(replace(t, version=1), {"players": SEAT_COUNT}) for t in tables)
    )
    moves = (TableChange(replace(table, version=2), moves=(attack,)) for table in tables)
    final_moves = (
        TableChange(replace(table, version=3), None, (take,), 1, finishes) for table in tables
    )
    people_to_erase = filter(None, people)
    return [
        (
            "Saving a move",
            await _measure_latency(lambda: repositories.tables.commit_changes(next(moves))),
        ),
        (
            "Saving a last move, with ratings",
            await _measure_latency(lambda: repositories.tables.commit_changes(next(final_moves))),
        ),
        (
            "Forgetting one of 70,000 people",
            await _measure_latency(
                lambda: repositories.users.erase_person(next(people_to_erase)), 3
            ),
        ),
    ]


async def _measure_rulings(repositories: Repositories) -> list[tuple[str, str]]:
    """Time rulings, which rebuild a chat's ratings and block moves only while saving."""

    async def void_latest_game(chat_id: int) -> None:
        [latest_ruling] = await repositories.moderation.list_actions(chat_id, ActionType.VOID, 0, 1)
        await repositories.ratings.apply_action(
            chat_id, latest_ruling, FREQUENT_PLAYER_ID + SEAT_COUNT, NOW
        )

    small_chat_latency = await _measure_latency(lambda: void_latest_game(2))
    await void_latest_game(LARGE_CHAT_ID)  # This also replaces the random ratings.
    void_task = asyncio.create_task(_measure_latency(lambda: void_latest_game(LARGE_CHAT_ID), 1))
    max_wait_seconds = 0.0
    while not void_task.done():
        started_at = time.perf_counter()
        await repositories.users.save_nickname(FREQUENT_PLAYER_ID + SEAT_COUNT, 2, "")
        await asyncio.sleep(0.01)
        max_wait_seconds = max(max_wait_seconds, time.perf_counter() - started_at)
    return [
        ("Voiding a game, chat of 10", small_chat_latency),
        (f"Voiding one of {GAME_COUNT // 2:,} games, chat of 50,000", await void_task),
        ("The longest that another write waits meanwhile", f"{max_wait_seconds * 1000:.0f} ms"),
    ]


async def _measure_all(database_path: str, postgres_url: str | None) -> list[tuple[str, str]]:
    async with open_repositories(database_path):
        _populate_database(database_path)
    if postgres_url:
        await copy_database(database_path, postgres_url)
    async with open_repositories(postgres_url or database_path) as repositories:
        return [
            *await _measure_reads(repositories),
            *await _measure_writes(repositories),
            *await _measure_rulings(repositories),
        ]


def run(postgres_url: str | None = None) -> list[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as directory:
        return asyncio.run(_measure_all(str(Path(directory) / "million.db"), postgres_url))


if __name__ == "__main__":
    for label, measurement in run(*sys.argv[1:2]):
        print(f"{label}: {measurement}")
