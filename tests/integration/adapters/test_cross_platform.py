"""Telegram and Discord players share one table, through both real client libraries."""

import re

import pytest

from tests.support.discord.fixtures import closed_address  # noqa: F401
from tests.support.discord.harness import DiscordHarness
from tests.support.telegram.fixtures import clock, telegram, telegram_harness  # noqa: F401
from tests.support.telegram.harness import TableDriver


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_telegram_player_completes_game_at_discord_table(
    telegram_harness,  # noqa: F811
    no_logged_errors,
    game,
):
    async with DiscordHarness.open_for_app(
        telegram_harness.app, telegram_harness.clock
    ) as discord_harness:
        (ann,) = await discord_harness.create_lobby("Ann", game=game)
        if game == "dos":
            await ann.click_button(discord_harness.board, "1 round")
        invitation = (await ann.send_slash_command("invite")).content
        olga = telegram_harness.telegram.create_user("Olga", locale="ru")
        await olga.open_start_link(re.search(r"https://t\.me/[^>]+", invitation)[0])
        telegram_table = TableDriver(telegram_harness, None, discord_harness.state.table.id)
        await discord_harness.advance_time(0)
        assert "Olga" in discord_harness.board.content
        await ann.send_slash_command("deal")
        while not telegram_table.is_over:
            await (
                ann.play_move()
                if discord_harness.current_player
                else telegram_table.play_move(olga)
            )
            await discord_harness.advance_time(0)
            await telegram_harness.telegram.wait_until_idle()

        telegram_table.assert_no_leaks()
        assert discord_harness.assert_no_leaks()
        assert len(olga.messages) == 1 and re.search("[а-я]{4}", olga.last_message.text)
        assert "Olga" in (await ann.send_slash_command("leaderboard")).content
