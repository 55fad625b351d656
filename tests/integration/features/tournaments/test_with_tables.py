"""Test command routing when a group or a person has several tables or tournaments."""

import pytest

from bot.core import Channel
from bot.features.tables.models import Stage
from tests.support.app_harness import list_labels


@pytest.fixture
def xan(harness):
    return harness.add_player("Xan")


@pytest.fixture
def yan(harness):
    return harness.add_player("Yan")


async def deal_regular_table(host, guest):
    await host.send_command("/play")
    await guest.click_button("Join")
    assert not (await host.send_command("/deal")).screen


def build_move_command(harness, table):
    state = harness.app.tables.by_id[table.id]
    player = harness.get_current_player(state)
    move = state.get_view(state.require_seat_index(player.user)).legal[0]
    return player, f"/{move.verb} {state.definition.parser.format_move_arguments(move)}"


def list_steps(harness, tables):
    return [harness.app.tables.by_id[table.id].game.step for table in tables]


def get_message_ref(harness, owner):
    return harness.app.delivery.reconciler.find_message(owner.id, harness.group).ref


async def test_a_move_typed_in_the_group_reaches_the_players_own_table(
    harness, tournament_driver, xan, yan
):
    await tournament_driver.start_tournament(8, "durak")
    await deal_regular_table(xan, yan)
    tables = tournament_driver.active_tables
    assert len(tables) == 3
    for index, table in enumerate(tables):
        player, line = build_move_command(harness, table)
        assert (
            await player.send_command(line, Channel("chat", "-1", "7"))
        ).error_code == "no_table"
        assert not (await player.send_command(line)).error_code
        assert list_steps(harness, tables) == [int(i <= index) for i in range(3)]


async def test_commands_between_games_are_not_routed_to_other_table(
    harness, tournament_driver, xan, yan
):
    await tournament_driver.start_tournament(4)
    late_player = harness.add_player("Late")
    assert (await late_player.send_command("/draw")).error_code == "between_games"
    await late_player.send_command("/join")
    await deal_regular_table(xan, yan)
    for line in ("/draw", "/cancel", "/hint"):
        assert (await late_player.send_command(line)).error_code == "between_games"


async def test_commands_are_routed_to_sender_table_or_tournament(
    harness, tournament_driver, xan, yan
):
    ann, bob, *_ = await tournament_driver.register_players(4)
    await deal_regular_table(xan, yan)
    await ann.send_command("/deal")
    tournament_table_id, regular_table_id = (
        tournament_driver.tournament.active_pairings[0].table_id,
        harness.table.id,
    )
    for player, table in ((ann, tournament_table_id), (xan, regular_table_id)):
        assert (await player.send_command("/hand", supports_ephemeral=True)).hand_table_id == table
    await bob.send_command("/leave")
    await xan.send_command("/stop")
    assert [t.id for t in tournament_driver.active_tables] == [
        tournament_table_id
    ] and tournament_driver.get_entrant(bob).has_left
    assert tournament_driver.tournament.is_dealing(harness.clock.now())


async def test_players_at_running_table_can_enter_and_start_tournament(
    harness, tournament_driver, xan, yan
):
    await deal_regular_table(xan, yan)
    await tournament_driver.register_players(3)
    await xan.send_command("/join")
    await xan.send_command("/deal")
    assert (
        len(tournament_driver.tournament.pairing_by_person) == 4
        and not harness.table.enrollment.waitlist
    )


@pytest.mark.parametrize("choice", ["1", "2"])
async def test_join_prompts_when_lobby_and_tournament_are_open(
    harness, tournament_driver, xan, yan, choice
):
    [ann] = await tournament_driver.register_players(1)
    await harness.create_lobby(xan)
    prompt = (await yan.send_command("/join")).screen
    assert not tournament_driver.get_entrant(yan) and len(harness.table.seats) == 1
    await yan.click_button(choice, prompt)
    assert (
        bool(tournament_driver.get_entrant(yan))
        == (choice == "1")
        == (harness.table.find_seat_index(yan.user) is None)
    )
    await ann.send_command("/join")
    assert harness.table.find_seat_index(ann.user) is not None


async def test_ambiguous_admin_stop_prompts_for_target(harness, tournament_driver, xan, yan):
    await tournament_driver.start_tournament(4)
    await deal_regular_table(xan, yan)
    admin = harness.add_player("Admin", admin=True)
    prompt = (await admin.send_command("/stop")).screen
    assert list_labels(prompt) == ["1", "2"] and len(tournament_driver.active_tables) == 2
    confirmation = (await admin.click_button("1", prompt)).screen
    assert (
        await admin.send_command(
            "/stop", message_ref=get_message_ref(harness, tournament_driver.tournament)
        )
    ).screen == confirmation
    await admin.send_command("/stop", message_ref=get_message_ref(harness, harness.table))
    assert len(tournament_driver.active_tables) == 1 and tournament_driver.tournament.is_dealing(
        harness.clock.now()
    )


@pytest.mark.parametrize("source", ["the group", "private"])
async def test_leave_prompts_player_in_both_table_and_tournament(
    harness, tournament_driver, xan, source
):
    ann, *_ = await tournament_driver.start_tournament(4)
    await deal_regular_table(ann, xan)
    prompt = (
        await ann.send_command("/leave", harness.group if source == "the group" else None)
    ).screen
    assert len(harness.app.tables.list_for_user(ann.user)) == 2
    await ann.click_button("2", prompt)
    assert (
        harness.table.find_seat_index(ann.user) is None
        and not tournament_driver.get_entrant(ann).has_left
    )


async def test_dm_leave_prompts_player_in_two_tournaments(harness, tournament_driver):
    [ann] = await tournament_driver.register_players(1)
    await ann.send_command("/tournament", Channel("chat", "-2"))
    await ann.click_button("1", (await ann.send_private_command("/leave")).screen)
    stages = [t.stage for t in harness.app.tournaments.by_id.values()]
    assert stages == [Stage.OVER, Stage.LOBBY]


async def test_rematch_excludes_players_at_tournament_table(harness, tournament_driver, xan, yan):
    await harness.start_game(xan, yan, game="dos", settings=["rule=target:1"])
    await tournament_driver.finish_games()
    result = harness.board
    ann, *_ = await tournament_driver.register_players(3)
    await yan.send_command("/join")
    await ann.send_command("/deal")
    await xan.click_button("Rematch", result)
    assert [seat.user for seat in harness.table.seats] == [xan.user]
