"""Tests that secrets are in neither a `Table` nor its stored JSON, and survive a restart."""

import pytest

from bot.commands.callback_data import CallbackData
from bot.features.tables.models import MoveOrigin
from tests.support.app_harness import AppHarness
from tests.support.leak_checks import find_cards, get_visible_cards
from tests.support.store_factory import execute_sql


@pytest.fixture
async def harness(database_file, no_logged_errors):
    async with AppHarness(str(database_file)) as harness:
        yield harness


async def read_public_text(harness):
    [(stored_json,)] = await execute_sql(harness.config.database, "SELECT state FROM tables")
    return f"{harness.table!r} {stored_json}"


@pytest.mark.parametrize("game_type", ["durak", "dos"])
async def test_table_and_its_json_hold_no_hidden_card(harness, game_type):
    players = [harness.add_player(name) for name in ("Ann", "Bob")]
    await harness.start_game(*players, game=game_type)
    for _ in range(3):
        game = harness.state.game
        submenus = [hand[-1] for hand in game.hands]
        for player in players:
            callback = CallbackData("page", harness.table.id, submenus[player.seat_index])
            await player.send_callback(str(callback))
        await harness.restart()  # saves the open submenus
        hidden_cards = set().union(*game.hands) - get_visible_cards(game, None)
        assert hidden_cards and not find_cards(await read_public_text(harness)) & hidden_cards
        assert [harness.state.get_hand_context(index).submenu for index in (0, 1)] == submenus
        await harness.get_current_player().play_move()


async def test_forced_move_is_not_in_the_table_or_its_json(harness):
    players = [harness.add_player(name) for name in ("Ann", "Bob")]
    await harness.start_game(*players, settings=["forced=1"])
    for _ in range(100):
        await harness.advance_time(5)  # a forced move is played after a delay
        if any(auto_moves := [harness.state.get_auto_move(index) for index in (0, 1)]):
            break
        await harness.get_current_player().play_move()
    assert {auto_move.origin for auto_move in auto_moves if auto_move} == {MoveOrigin.FORCED}
    await harness.restart()
    assert [harness.state.get_auto_move(index) for index in (0, 1)] == auto_moves
    assert "forced" not in (await read_public_text(harness)).replace("forced_moves", "")
