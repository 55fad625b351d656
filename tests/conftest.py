import asyncio
import gc
import logging
import random
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import engine
from bot.features.tables.operations import lobby, play
from bot.features.tables.state import TableState
from bot.repositories import open_repositories
from tests.support.app_harness import AppHarness
from tests.support.leak_checks import find_cards
from tests.support.seeded_secrets import build_seeded_secrets


@pytest.fixture(autouse=True, scope="module")
def _reduce_garbage_collection():
    """Freeze the client libraries' many objects, which would make garbage collection slow."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def no_logged_errors(caplog):
    """Fail the test if an error is logged.

    Commands, deadlines and sends log unhandled exceptions instead of raising them.
    """
    yield
    assert not [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR]


@pytest.fixture
def get_log_entries(caplog):
    """Return a function that lists the fields of each log line for an event, e.g. "table_closed".

    The function also asserts that no log line names a card.
    """
    caplog.set_level(logging.INFO, "bot")

    def get_entries(event):
        bot_messages = [r.getMessage() for r in caplog.records if r.name.startswith("bot.")]
        assert not find_cards("\n".join(bot_messages))
        entries = (shlex.split(line)[1:] for line in bot_messages if line.split()[0] == event)
        return [dict(field.partition("=")[::2] for field in fields) for fields in entries]

    return get_entries


@pytest.fixture(scope="session")
def _database_template(tmp_path_factory):
    async def run_migrations():
        async with open_repositories(str(template_file)):
            pass

    template_file = tmp_path_factory.mktemp("migrated") / "empty.db"
    with ThreadPoolExecutor(1) as executor:  # the test's event loop may already be running
        executor.submit(asyncio.run, run_migrations()).result()
    return template_file


@pytest.fixture
def create_database(_database_template, tmp_path):
    """Return a function that copies a migrated database, which is faster than migrating one."""
    return lambda name: str(shutil.copy(_database_template, tmp_path / name))


@pytest.fixture
async def harness(create_database, no_logged_errors):
    async with AppHarness(create_database("app.db")) as harness:
        yield harness


@pytest.fixture
def ann(harness):
    return harness.add_player("Ann")


@pytest.fixture
def bob(harness):
    return harness.add_player("Bob")


@pytest.fixture
def cat(harness):
    return harness.add_player("Cat")


@pytest.fixture
def stack_deck(monkeypatch):
    """Return a function that puts cards, such as "7C JC", on top of every later deck."""

    def set_top_cards(cards):
        original_start = lobby.start_game

        def start_with_stacked_deck(state, now):
            started_state = original_start(state, now)
            record = {**started_state.deal, "deck": cards.split()}
            table = replace(started_state.table, seats=state.table.seats)
            return play.sync_with_game(
                TableState(table, engine.replay(record), record), now, None, True
            )

        monkeypatch.setattr(lobby, "start_game", start_with_stacked_deck)

    return set_top_cards


@pytest.fixture(autouse=True)
def _deterministic_deals(request, monkeypatch):
    """Derive seeds and table ids from the test's name, in tests that use the app harness."""
    if "no_logged_errors" in request.fixturenames:
        rng = random.Random(request.node.name)
        fake_secrets = build_seeded_secrets(rng)
        monkeypatch.setattr(lobby, "secrets", fake_secrets)
