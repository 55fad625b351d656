"""Test multiple tables in one group, and the waitlist for a seat."""

import json
from itertools import pairwise

import pytest

from bot.adapters.telegram.sender import RATE_LIMITS
from bot.features.tables.cache import TableCache
from bot.features.tables.limits import MAX_TABLES_PER_CHANNEL
from bot.features.tables.models import Stage
from tests.support.app_harness import AppHarness, get_plain_text, get_reply_text, list_labels
from tests.support.simulation.ledger import get_table_id
from tests.support.tournament_driver import finish_game


def get_board(harness, player):
    """Return the message reference and screen of the board at `player`'s table."""
    table_id = player.state.table.id
    return next(
        message
        for message in harness.sender.list_messages(harness.group)
        if get_table_id(message[1]) == table_id
    )


def list_names(seats):
    return [seat.person.name for seat in seats]


@pytest.fixture
def dan(harness):
    return harness.add_player("Dan")


@pytest.fixture
async def two_tables(harness, ann, bob, cat, dan):
    await harness.start_game(ann, bob)
    await harness.start_game(cat, dan, game="dos")


async def test_single_table_title_omits_host(harness, ann, bob):
    await harness.start_game(ann, bob)
    assert harness.board.title == "Durak"


async def test_play_during_game_opens_second_table_and_titles_name_hosts(
    harness, ann, cat, two_tables
):
    for _ in range(2):
        assert (
            "Ann" in get_board(harness, ann)[1].title and "Cat" in get_board(harness, cat)[1].title
        )
        assert len(harness.sender.list_messages(harness.group)) == 2
        await harness.restart()


async def test_typed_moves_are_routed_to_sender_table(harness, ann, cat, two_tables):
    mover = harness.get_current_player(ann.state)
    assert not (await mover.send_command(f"/attack {mover.view.hand[0]}")).screen
    assert not (await harness.get_current_player(cat.state).send_command("/draw")).screen
    assert (ann.state.game.step, cat.state.game.step) == (1, 1)


async def test_admin_is_prompted_for_table_unless_replying_to_board(harness, ann, cat, two_tables):
    admin, durak_table_id, dos_table_id = (
        harness.add_player("Eve", admin=True),
        ann.state.table.id,
        cat.state.table.id,
    )
    prompt = (await admin.send_command("/stop")).screen
    assert list_labels(prompt) == ["1", "2"] and "Cat" in get_plain_text(prompt)
    await admin.send_command("/stop", message_ref=get_board(harness, cat)[0])
    assert (
        [state.table.id for state in harness.app.tables.list_casual_in_channel(harness.group)]
        == [durak_table_id]
        != [dos_table_id]
    )


async def test_second_lobby_keeps_first_table_rematch_available(harness, ann, bob, cat):
    await harness.start_game(ann, bob)
    await harness.finish_game()
    await cat.send_command("/play")
    await ann.click_button("Rematch", get_board(harness, ann)[1])
    assert (ann.state.table.stage, cat.state.table.stage) == (Stage.PLAYING, Stage.LOBBY)


async def test_channel_enforces_single_lobby_and_table_limit(harness, ann):
    for index in range(MAX_TABLES_PER_CHANNEL):
        host = harness.add_player(f"Host {index}")
        await harness.create_lobby(host, computers=1)
        assert (await ann.send_command("/play")).error_code == "table_open"
        await host.send_command("/deal")
    reply = await ann.send_command("/play")
    assert reply.error_code == "too_many_here" and "/join" in get_reply_text(reply)


async def test_waitlist_is_public_and_persists_across_restart(harness, ann, cat):
    await harness.start_game(ann, computers=3, game="dos", settings=["loser=1"])
    await cat.click_button("Join")
    await harness.restart()
    assert list_names(harness.table.enrollment.waitlist) == ["Cat"] and "Cat" in get_plain_text(
        harness.board
    )
    await cat.send_command("/leave")
    assert "Cat" not in get_plain_text(harness.board)


async def test_vacated_lobby_seat_goes_to_first_on_waitlist(harness):
    players = [harness.add_player(name) for name in "UVWXYZ"]
    await harness.create_lobby(*players, game="dos")
    assert list_names(harness.table.enrollment.waitlist) == ["Y", "Z"]
    await players[1].send_command("/leave")
    assert (list_names(harness.table.seats), list_names(harness.table.enrollment.waitlist)) == (
        [*"UWXY"],
        ["Z"],
    )


async def test_someone_seated_in_a_full_lobby_cannot_open_a_second(harness, ann, bob):
    await harness.create_lobby(ann, computers=3, game="dos")
    assert (await ann.send_command("/play")).error_code == "in_a_lobby"
    assert not (await bob.send_command("/play")).error_code


async def test_waitlisted_players_can_open_another_table(harness, ann, bob, cat, dan):
    await harness.start_game(ann, bob, settings=["loser=1"])
    for player in (cat, dan):
        await player.send_command("/join")
    await cat.click_button("Another table")
    await dan.send_command("/join")
    assert (
        list_names(cat.state.table.seats) == ["Cat", "Dan"]
        and not ann.state.table.enrollment.waitlist
    )


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_loser_is_replaced_by_first_on_waitlist(harness, ann, bob, cat, dan, game):
    short_game_settings = ["rule=target:1"] if game == "dos" else ["rule=deck:1"]
    await harness.start_game(ann, bob, game=game, settings=["loser=1", *short_game_settings])
    for player in (cat, dan):
        await player.click_button("Join")
    winner, loser = list_names(
        sorted((await harness.finish_game()).table.seats, key=lambda s: s.score.finish_position)
    )
    await cat.click_button("Rematch")
    assert set(list_names(harness.table.seats)) == {winner, "Cat"} and harness.state.game
    assert list_names(harness.table.enrollment.waitlist) == ["Dan", loser]


async def test_six_active_tables_share_telegram_group_rate_limit(no_logged_errors):
    """Each table moves every 3 s for two minutes, which exceeds the group's rate limit."""
    async with AppHarness(rate_limits=RATE_LIMITS) as harness:
        hosts = []
        for index in range(MAX_TABLES_PER_CHANNEL):
            hosts.append(harness.add_player(f"Host {index}"))
            await harness.start_game(
                hosts[-1], harness.add_player("Guest"), game="dos", settings=["turn=0"]
            )
        await harness.advance_time(90)
        started_at, stale_hand_flags = harness.clock.now(), []
        for _ in range(40):
            for host in hosts:
                await harness.get_current_player(host.state).play_move()
                await harness.advance_time(0.5)
                mover = harness.get_current_player(host.state)
                stale_hand_flags.append(mover.hand != mover.expected_hand)
        sends = [call for call in harness.sender.calls if call.recipient == harness.group]
        assert all(
            later_call.time - earlier_call.time >= 60
            for earlier_call, later_call in zip(sends, sends[20:], strict=False)
        )
        for host in hosts:
            ref = get_board(harness, host)[0]
            times = [
                call.time for call in sends if call.message_ref == ref and call.time >= started_at
            ]
            gaps = [b - a for a, b in pairwise([started_at, *times, harness.clock.now()])]
            assert max(gaps) <= 30
        assert not any(stale_hand_flags), "the mover's hand waited for the boards"


async def test_waitlisted_player_is_not_prompted_to_join(harness, ann, bob, cat, dan):
    await harness.start_game(ann, bob)
    await cat.send_command("/join")
    for reply in (
        await cat.click_button("My hand"),
        await cat.click_button("Play here"),
        await cat.send_private_command("/take"),
    ):
        assert reply.error_code == "in_line"
    assert (await dan.click_button("My hand")).error_code == "not_seated"


async def test_replay_gives_each_player_the_game_of_their_own_table(harness, ann, cat, two_tables):
    async def get_replay_seed(player, channel):
        return json.loads((await player.send_command("/replay", channel)).screen.file.content)[
            "seed"
        ]

    first, second = ann.state, cat.state
    await finish_game(harness.app, first.table.id, harness.advance_time)
    await harness.play_until(lambda state: state.game.step > 2, second.table.id)
    await cat.send_command("/stop")
    for channel in (harness.group, None):
        assert await get_replay_seed(ann, channel) == first.deal["seed"]
        assert await get_replay_seed(cat, channel) == second.deal["seed"]
    assert await get_replay_seed(harness.add_player("Eve"), harness.group) == second.deal["seed"]


async def test_restart_keeps_most_recent_table_last(harness):
    for index in range(MAX_TABLES_PER_CHANNEL):
        await harness.start_game(harness.add_player(f"Host{index}"), computers=1)
        harness.clock.time += 1

    def list_table_ids():
        return [
            state.table.id
            for state in harness.app.services[TableCache].list_in_channel(harness.group)
        ]

    expected_ids = list_table_ids()
    assert len(expected_ids) == MAX_TABLES_PER_CHANNEL
    await harness.restart()
    assert list_table_ids() == expected_ids
