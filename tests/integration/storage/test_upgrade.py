"""A database that release 0.2.0 left at a clean stop resumes with no change that players can see.

Release 0.2.0 wrote every file in fixtures/release-0.2.0, and none is ever regenerated:

- database.sqlite: one chat per scenario.
- state.json: the time of the stop, the people, and the ids of the tables and tournaments.
- messages.json: the chats' messages. The bot keeps a `live` one up to date. `after_restart` is its
  content where a restart changes it: a restart renews the grace period of an exposed DOS seat.
- replies.json: what the leaderboard, /stats, /settings and the list of rulings showed.
- buttons.json: the outcome of pressing each button as the first action after a restart.
"""

import itertools
import json
import shutil
import sqlite3
from collections import defaultdict, deque
from contextlib import closing
from types import SimpleNamespace

import pytest

import engine
from bot.core import Channel, User
from bot.features.tables.models import Stage
from bot.features.users.session_tokens import SessionTokens
from tests.support.app_harness import AppHarness
from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.reviews import (
    no_advice,  # noqa: F401
    review_gate,  # noqa: F401
)

pytestmark = pytest.mark.usefixtures("no_logged_errors")

RELEASE_DIRECTORY = FIXTURE_DIRECTORY / "release-0.2.0"
STATE, MESSAGES, REPLIES, BUTTONS = (
    json.loads((RELEASE_DIRECTORY / f"{name}.json").read_bytes())
    for name in ("state", "messages", "replies", "buttons")
)
FIRST_UNUSED_ID = 10_000


def parse_address(address):
    if "user" in address:
        return User(address["platform"], address["user"])
    return parse_channel(address)


def parse_channel(address):
    """Return the channel for `address`, or None for a private chat."""
    if "user" in address:
        return None
    return Channel(address["platform"], address["chat"], address["channel"])


def build_screen(message):
    """Return a stub of the screen that release 0.2.0 sent as `message`."""
    rows = [
        [SimpleNamespace(**{"data": "", "url": ""} | button) for button in row]
        for row in message["buttons"]
    ]
    return SimpleNamespace(to=parse_address(message["address"]), text=message["text"], rows=rows)


def serialize_screen(screen):
    rows = [
        [
            {"label": button.label}
            | ({"data": button.data} if button.data else {"url": button.url})
            for button in row
        ]
        for row in screen.rows
    ]
    return {"text": screen.text, "buttons": rows}


def get_recorded_content(record):
    return {"text": record["text"], "buttons": record["buttons"]}


def get_message_key(record):
    return record["address"]["platform"], record["reference"]


def read_messages(harness):
    """Return the content of every message in the chats, by platform and reference."""
    return {
        (platform, reference): serialize_screen(screen)
        for platform, sender in harness.senders.items()
        for reference, screen in sender.messages.items()
    }


def list_sends(harness):
    return [call for sender in harness.senders.values() for call in sender.calls]


def clear_sends(harness):
    for sender in harness.senders.values():
        sender.calls.clear()


def get_games_by_table_id(harness):
    """Return the game of every open table that has been dealt, by table id."""
    return {
        table_id: state.game for table_id, state in harness.app.tables.by_id.items() if state.game
    }


def get_player(harness, name):
    return next(player for player in harness.players if player.name == name)


def create_harness(database):
    """Return an unstarted harness with the fixture's time, people and messages."""
    harness = AppHarness(database)
    harness.clock.time, harness.id_counter = STATE["time"], itertools.count(FIRST_UNUSED_ID)
    for name, person in STATE["people"].items():
        player = harness.add_player(name, admin=person["admin"])
        player.user = parse_address(person)
    for sender in harness.senders.values():
        sender._ref_counter = itertools.count(FIRST_UNUSED_ID)
    for message in MESSAGES:
        platform, reference = get_message_key(message)
        harness.senders[platform].messages[reference] = build_screen(message)
    return harness


@pytest.fixture
def copy_database(tmp_path):
    paths = (tmp_path / f"{index}.db" for index in itertools.count())
    return lambda: shutil.copy(RELEASE_DIRECTORY / "database.sqlite", next(paths))


@pytest.fixture
async def upgraded_harness(copy_database):
    async with create_harness(copy_database()) as harness:
        yield harness


def assert_messages_match_recording(harness):
    assert read_messages(harness) == {
        get_message_key(message): get_recorded_content(message.get("after_restart", message))
        for message in MESSAGES
    }
    assert {send.method for send in list_sends(harness)} == {"edit"}


async def test_tables_and_tournaments_resume_without_posting_or_deleting(upgraded_harness):
    app = upgraded_harness.app
    stages = {table_id: state.table.stage for table_id, state in app.tables.by_id.items()}
    assert stages == {table["id"]: Stage(table["stage"]) for table in STATE["tables"].values()}
    assert set(app.tournaments.by_id) == set(STATE["tournaments"].values())
    assert_messages_match_recording(upgraded_harness)


async def test_live_messages_are_rendered_again_with_the_recorded_content(copy_database):
    database = copy_database()
    # A matching stored digest suppresses the edit, which would leave the message unchecked.
    with closing(sqlite3.connect(database, autocommit=True)) as connection:
        connection.execute("DELETE FROM shown")
    async with create_harness(database) as harness:
        assert_messages_match_recording(harness)
        assert {(send.recipient.platform, send.message_ref) for send in list_sends(harness)} == {
            get_message_key(message) for message in MESSAGES if message["live"]
        }


async def test_leaderboards_stats_settings_and_rulings_match_the_recording(upgraded_harness):
    for record in REPLIES:
        player = get_player(upgraded_harness, record["person"])
        channel = parse_channel(record["address"])
        if "command" in record:
            reply = await player.send_command(record["command"], channel)
        else:
            reply = await player.send_callback(record["data"], channel)
        assert serialize_screen(reply.screen) == get_recorded_content(record)


async def test_guest_session_token_still_identifies_the_guest(upgraded_harness):
    guest, app = STATE["guest"], upgraded_harness.app
    session = await SessionTokens(app.repositories.users, upgraded_harness.clock).find_session(
        guest["session_token"]
    )
    assert session.person.user == get_player(upgraded_harness, guest["name"]).user
    assert session.person.name == guest["name"]


async def test_erased_person_stays_erased(upgraded_harness):
    assert (
        await upgraded_harness.app.repositories.users.find_person(parse_address(STATE["forgotten"]))
        is None
    )


async def check_button(harness, record):
    """Press a recorded button and check its outcome. Return whether any message was sent."""
    player, message_key = get_player(harness, record["person"]), get_message_key(record)
    previous_games, previous_content = (
        get_games_by_table_id(harness),
        read_messages(harness)[message_key],
    )
    clear_sends(harness)
    channel = parse_channel(record["address"])
    reply = await player.send_callback(record["data"], channel, record["reference"])
    while reply.next_reply:
        reply = await reply.next_reply()
    outcome = {
        "refused": bool(reply.error_code),
        "replied": bool(reply.screen or reply.url),
        "message_changed": read_messages(harness).get(message_key) != previous_content,
        "moves": [
            f"{event.seat} {event.move}"
            for table_id, game in get_games_by_table_id(harness).items()
            if table_id in previous_games
            for event in game.log
            if event.step > previous_games[table_id].step
        ],
    }
    is_hand_refreshed = any(send.recipient == player.user for send in list_sends(harness))
    if not (outcome["refused"] and is_hand_refreshed and not outcome["moves"]):
        assert outcome == record["outcome"], record
    return bool(list_sends(harness))


@pytest.mark.usefixtures("review_gate")  # Reviews run in a thread.
async def test_each_button_has_its_recorded_outcome_or_refreshes_the_hand(copy_database):
    queues = defaultdict(deque)
    for record in BUTTONS:
        queues[record["scenario"]].append(record)
    # Scenarios share no state, so each app start runs every scenario until one of its buttons sends
    # a message.
    while any(queues.values()):
        async with create_harness(copy_database()) as harness:
            for queue in queues.values():
                while queue and not await check_button(harness, queue.popleft()):
                    pass


async def test_every_standalone_game_plays_to_a_result(upgraded_harness):
    harness, tables = upgraded_harness, STATE["tables"]
    assert not (
        await get_player(harness, "Hal").send_private_command("/deal")
    ).error_code  # Hal hosts the lobby.
    names = [name for name in tables if not name.startswith("tournament")]
    # The tutorial runs last: its computer player needs the clock to advance, which would time out
    # the other tables.
    for name in sorted(names, key=lambda name: name == "lesson"):
        state = await harness.finish_game(tables[name]["id"])
        assert state.table.stage is Stage.OVER and state.game.result, name


async def test_tournament_game_plays_to_a_stored_result(upgraded_harness):
    harness, table_id = upgraded_harness, STATE["tables"]["tournament_table_1"]["id"]
    seed = harness.app.tables.by_id[table_id].deal["seed"]
    # A tournament's table closes with its last move, so the result is read from /replay.
    while state := harness.app.tables.by_id.get(table_id):
        player = harness.get_current_player(state)
        assert not (await player.play_move(state=state)).error_code
    record = json.loads((await player.send_private_command("/replay")).screen.file.content)
    assert record["seed"] == seed and engine.replay(record).result


async def test_tournament_in_sign_up_starts_with_its_recorded_entrants(upgraded_harness):
    players = [get_player(upgraded_harness, name) for name in ("Sam", "Sue", "Sid", "Sol")]
    assert not (await players[0].send_private_command("/deal")).error_code
    for player in players:
        assert (
            player.state.table.location.tournament_id == STATE["tournaments"]["tournament_sign_up"]
        )
