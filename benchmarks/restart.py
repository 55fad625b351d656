"""Benchmark startup with many open tables: `python -m benchmarks.restart`.

A few four-player tables play MOVE_COUNT moves on the loopback Telegram and are then copied into
separate groups. A button is pressed while the bot is down, and its latency is measured from process
start. Turns have no time limit, so no countdown has to be resent.
"""

import argparse
import asyncio
import time
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from benchmarks.load.crowd import (
    PLAYER_NAMES,
    SimulatedGroup,
)
from benchmarks.taps import NO_FORCED_MOVES, BenchmarkHarness, Measurements, open_benchmark_harness
from bot.app import open_app
from bot.config import Config
from bot.core import Channel, Person, Screen, User
from bot.delivery.sender import RateLimits
from bot.features.tables.limits import REMINDER_DELAY_SECONDS
from bot.features.tables.models import MoveOrigin, RecordedMove
from bot.features.tables.repository import StoredTable, TableChange
from bot.storage import engines, schema
from bot.storage.messages import StoredMessage
from tests.support.clock import ManualClock
from tests.support.scripted_game import list_legal_buttons
from tests.support.telegram.server import SEND_METHODS, FakeTelegramServer

TABLE_COUNT = 5000
MOVE_COUNT = 24
GAME_TYPES = ("durak", "dos") * 3  # The tables that are played and then copied.
FIRST_COPY_ID = 1000  # The first chat id and person id used by the copies.
TIMEOUT_SECONDS = 600


async def play_template_games(harness: BenchmarkHarness) -> list[SimulatedGroup]:
    groups = [
        harness.generator.add_group(game_type, 4, NO_FORCED_MOVES, "turn=0")
        for game_type in GAME_TYPES
    ]
    await harness.generator.wait_until(lambda: all(group.is_dealt for group in groups))
    for group in groups:
        group.set_move_interval(0, MOVE_COUNT)
    await harness.generator.wait_until(
        lambda: all(group.move_count >= MOVE_COUNT for group in groups)
    )
    await harness.wait_until_idle()
    return groups


def copy_table(saved: StoredTable, copy_index: int, telegram: FakeTelegramServer) -> TableChange:
    """Return a change that creates the game of `saved` in a new group with four new players."""
    assert saved.record and not saved.table.settings.turn_settings.turn_seconds
    people = [telegram.create_user(name) for name in PLAYER_NAMES[:4]]
    channel = Channel("telegram", str(telegram.create_group("Friends", *people).id))
    chat_id = FIRST_COPY_ID + 4 * copy_index
    seats = tuple(
        replace(
            seat,
            person=Person(chat_id + seat_index, User("telegram", str(account.id)), account.name),
        )
        for seat_index, (seat, account) in enumerate(zip(saved.table.seats, people, strict=True))
    )
    location = replace(
        saved.table.location, chat_id=chat_id, leaderboard_id=chat_id, channel=channel
    )
    table = replace(
        saved.table,
        id=f"copy{copy_index}",
        version=1,
        location=location,
        host_id=chat_id,
        seats=seats,
    )
    initial_record = {
        key: value for key, value in saved.record.items() if key not in ("moves", "origins")
    }
    return TableChange(
        table,
        initial_record,
        tuple(RecordedMove(line, MoveOrigin.PERSON) for line in saved.record["moves"]),
    )


def insert_rows(database: Path, table: sa.Table, rows: list[dict[str, object]]) -> None:
    """Insert `rows` in one transaction; the repositories' one per row would take minutes."""
    engine = engines.create_sync_engine(str(database))
    with engine.begin() as db:
        if rows:
            db.execute(table.insert(), rows)
    engine.dispose()


def insert_chats_and_people(database: Path, copies: list[TableChange]) -> None:
    chats, people, shared_columns = [], [], {"platform": "telegram", "settings": "{}"}
    for table in (change.table for change in copies):
        address = table.location.channel.group_id
        chats.append(
            {"id": table.location.chat_id, "private": False, "address": address, **shared_columns}
        )
        people += [
            {"id": person.id, "account": person.user.id, "name": person.name, **shared_columns}
            for person in table.people
        ]
    insert_rows(database, schema.chats, chats)
    insert_rows(database, schema.people, people)


class NullSender:
    """A sender that discards everything, as loopback sends for all copies would take minutes."""

    rate_limits = RateLimits()

    async def post_message(self, screen: Screen, png: bytes | None) -> str:
        return "1000000"

    async def edit_message(self, message: str, screen: Screen, png: bytes | None) -> None:
        pass

    def build_link(self, payload: str) -> str:
        return ""


async def record_initial_messages(database: Path) -> None:
    """Store message references for the board, hands and reminder of every copied table."""
    clock, rows = ManualClock(time.time()), {}

    async def record_message(message: StoredMessage) -> None:
        recipient = message.recipient
        address, channel = (
            (recipient.id, None)
            if isinstance(recipient, User)
            else (recipient.group_id, recipient.channel_id)
        )
        address_columns = {"platform": recipient.platform, "address": address, "channel": channel}
        key_columns = {"owner_id": message.owner_id, "name": message.name}
        rows[message.owner_id, message.name] = {
            **key_columns,
            **address_columns,
            "ref": message.ref,
        }

    async with open_app(Config(database=str(database)), clock=clock, render_pictures=False) as app:
        app.repositories.messages.save_message = record_message
        app.delivery.attach_sender("telegram", NullSender())
        await clock.advance(REMINDER_DELAY_SECONDS + 1, app)
        assert not app.get_metrics()["send_faults_total"]
    insert_rows(database, schema.messages, list(rows.values()))


def count_sends(telegram: FakeTelegramServer) -> int:
    return sum(telegram.call_counts[method] for method in (*SEND_METHODS, "deleteMessage"))


async def wait_until_idle(harness: BenchmarkHarness) -> None:
    """Wait until the bot has sent nothing and used almost no CPU for three seconds."""
    telegram, process = harness.generator.telegram, harness.process
    while True:
        send_count, cpu_seconds = count_sends(telegram), process.cpu_seconds
        await asyncio.sleep(3)
        if count_sends(telegram) == send_count and process.cpu_seconds < cpu_seconds + 0.05:
            return


async def measure_first_callback(harness: BenchmarkHarness, group: SimulatedGroup) -> str:
    """Time the answer to a pending callback from startup, with rate limits and pictures on."""
    person, hand, button = next(
        (person, hand, buttons[0])
        for person in group.people
        for hand in person.messages
        if (buttons := list_legal_buttons(hand))
    )
    table_id = group.screen_logs[-1].table_id
    before = await harness.repositories.tables.find_table(table_id)
    answer, started_at = person.enqueue_click(hand, button), time.monotonic()
    await harness.process.spawn("budgets", "pictures")
    await harness.generator.telegram.wait_until(lambda: answer.is_answered, TIMEOUT_SECONDS)
    elapsed, cpu_seconds = time.monotonic() - started_at, harness.process.cpu_seconds
    after = await harness.repositories.tables.find_table(table_id)
    assert len(after.record["moves"]) > len(before.record["moves"]), answer.text
    return f"{elapsed:.1f} s, with {cpu_seconds:.1f} s of the bot's CPU time"


async def measure_restarts(table_count: int) -> Measurements:
    async with open_benchmark_harness() as harness:
        telegram, process, repositories = (
            harness.generator.telegram,
            harness.process,
            harness.repositories,
        )
        groups = await play_template_games(harness)
        await process.stop()
        telegram.listeners.clear()  # Stop the simulated players.
        saved_tables = await repositories.tables.list_tables()
        # A restart extends the time to call Dos, which changes a table's screens, so tables with an
        # exposed player are not copied.
        templates = [
            saved for saved in saved_tables if not any(s.timing.exposure for s in saved.table.seats)
        ]
        copies = [
            copy_table(templates[n % len(templates)], n, telegram)
            for n in range(table_count - len(saved_tables))
        ]
        insert_chats_and_people(process.database_path, copies)
        await repositories.tables.commit_changes(*copies)
        await record_initial_messages(process.database_path)
        await process.start("budgets", "pictures")
        await wait_until_idle(harness)
        message_count, initial_send_count = (
            len(await repositories.messages.list_messages()),
            count_sends(telegram),
        )
        started_at = time.monotonic()
        await process.stop()
        stop_seconds = time.monotonic() - started_at
        latency_after_stop = await measure_first_callback(harness, groups[0])
        await wait_until_idle(harness)
        send_count = count_sends(telegram) - initial_send_count
        await process.kill()
        latency_after_kill = await measure_first_callback(harness, groups[2])
    name = f"{table_count:,} live tables"
    return [
        (f"A clean stop, {name}", f"{stop_seconds:.1f} s"),
        (f"Start to the first tap's answer, {name}, after a clean stop", latency_after_stop),
        (
            "Sends after that start, the tap's own included",
            f"{send_count:,} for {message_count:,} messages",
        ),
        (f"Start to the first tap's answer, {name}, after kill -9", latency_after_kill),
    ]


def run(table_count: int = TABLE_COUNT) -> Measurements:
    return asyncio.run(measure_restarts(table_count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=TABLE_COUNT)
    for name, measurement in run(parser.parse_args().tables):
        print(f"{name}: {measurement}")
