"""Tests of the screen verification that the benchmarks' measurements depend on."""

import pytest

from benchmarks.load.ledger import ObservedScreen, ScreenLog
from bot.features.tables.views import screens


@pytest.mark.parametrize("with_picture", [True, False])
async def test_screen_log_matches_each_board_to_its_game_step(harness, ann, bob, with_picture):
    await harness.start_game(ann, bob, settings=["forced=0"])
    screen_log, steps = ScreenLog(harness.table.id), []
    for _ in range(12):
        await harness.get_current_player().play_move()
        board = screens.render_board(harness.table, harness.state.game.view(None), "")
        lines = board.caption if with_picture else board.lines
        screen_log.screens_by_chat[-1].append(ObservedScreen(0, "\n".join(lines)))
        steps.append(harness.state.game.step)
    screen_log.verify_screens(await harness.app.repositories.tables.find_table(harness.table.id))
    assert [screen.step for screen in screen_log.screens_by_chat[-1]] == steps
