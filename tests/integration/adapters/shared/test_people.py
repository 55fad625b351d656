"""Resolution of player references, name rendering, and tolerant parsing of commands."""

import pytest

from bot.features.tables.models import Stage
from bot.rendering import is_legible


@pytest.mark.parametrize("reference_type", ["username", "mention"])
async def test_kick_removes_only_referenced_player(driver_context, reference_type):
    async with driver_context as driver:
        ann, similar_player, target_player = await driver.create_lobby(
            "Ann", "night_owl2", "night_owl"
        )
        if reference_type == "mention":
            await driver.send_command_with_mention(ann, "/kick", target_player)
        else:
            await driver.send_command(ann, "/kick @night_owl")
        assert [
            driver.get_seat_index(player) for player in (ann, similar_player, target_player)
        ] == [0, 1, None]


@pytest.mark.parametrize("name", ["王小明", "さくら민준"])
async def test_name_without_font_glyphs_is_rendered_as_numbered_label(driver_context, name):
    async with driver_context as driver:
        await driver.start_game("Ann", name)
        for _ in ("in play", "the result"):
            picture_repr = repr(driver.expected_board.picture)
            assert "Player (2)" in picture_repr and not set(name) & set(picture_repr)
            assert f"{name} (2)" in driver.public_texts[0] and all(map(is_legible, "Player (2)"))
            await driver.finish_game()


@pytest.mark.parametrize("text", ["dos!", "«dos»", '"DOS".', "dos 🙂", "(дос)?"])
async def test_punctuation_around_command_argument_is_ignored(driver_context, text):
    async with driver_context as driver:
        await driver.send_command(driver.add_person("Ann"), f"/play {text}")
        assert driver.state.table.game_type == "dos"


@pytest.mark.parametrize("is_finished", [False, True], ids=["in play", "at the result"])
async def test_single_callback_joins_rematch(driver_context, is_finished):
    async with driver_context as driver:
        players, cat = await driver.start_game("Ann", "Bob"), driver.add_person("Cat")
        if is_finished:
            await driver.finish_game()
        await driver.click_button(cat, "Join the rematch")
        await driver.finish_game()
        await driver.click_button(players[0], "Rematch")
        assert driver.state.table.stage is Stage.PLAYING and driver.get_seat_index(cat) == 2


async def test_an_invited_guest_opens_the_leaderboard_in_private(driver_context):
    async with driver_context as driver:
        (ann,), guest = await driver.create_lobby("Ann"), driver.add_person("Guest")
        await driver.send_private_command(
            guest, f"/join {driver.state.table.enrollment.invite_code}"
        )
        await driver.send_command(ann, "/deal")
        await driver.finish_game()
        leaderboard_text = await driver.send_private_command(guest, "/leaderboard")
        assert "Ann" in leaderboard_text and "Guest" in leaderboard_text
        assert "Ann" not in await driver.send_private_command(
            driver.add_person("Stranger"), "/leaderboard"
        )
