"""A player cannot avoid a loss, and results report forfeits accurately."""

import json

import pytest

from bot.core.models import CLAIM_AFTER_SECONDS
from bot.features.tables.models import MAX_PAUSE_SECONDS, MAX_PAUSES_PER_PLAYER, CloseReason, Stage
from tests.support.error_messages import find_error_code


async def start_game_with_moves(driver, *names, **deal_options):
    """Deal a game, play until every player has moved, and return the players."""
    players = await driver.start_game(*names, **deal_options)
    await driver.play_until(
        lambda _: all(seat.status.has_moved for seat in driver.state.table.seats), *players
    )
    return players


async def fetch_leaderboard_rows(driver, game="durak"):
    chat = await driver.app.repositories.users.get_or_create_chat(driver.channel)
    return (await driver.app.repositories.ratings.get_leaderboard(chat.id, game)).rows


async def fetch_ranked_names(driver, game="durak"):
    return [row.name for row in await fetch_leaderboard_rows(driver, game)]


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_host_stop_ends_game_immediately_as_host_loss(driver_context, game):
    async with driver_context as driver:
        ann, _ = await driver.start_game("Ann", "Bob", game=game)
        await driver.play_until(
            lambda _: driver.get_current_player(*driver.people) is not ann, *driver.people
        )
        assert "/stop" in driver.list_private_texts(ann)[0]  # The penalty is shown in advance.
        await driver.play_until(lambda game: game.step > 8, *driver.people)
        await driver.send_command(ann, "/stop")
        assert driver.state.table.stage is Stage.OVER
        assert "Ann stopped" in driver.public_texts[0]
        assert await fetch_ranked_names(driver, game) == ["Bob", "Ann"]


async def test_only_an_admin_who_is_not_playing_can_void_a_game(driver_context, get_log_entries):
    async with driver_context as driver:
        ann, bob = await start_game_with_moves(driver, "Ann", "Bob", admins=["Bob"])
        await driver.send_command(bob, "/stop")
        assert await fetch_ranked_names(driver) == ["Ann", "Bob"]

        await driver.click_button(ann, "Rematch")
        await driver.play_until(lambda game: game.step > 8, ann, bob)
        await driver.send_command(driver.add_person("Cat", admin=True), "/stop")
        assert not driver.state and [
            row.game_count for row in await fetch_leaderboard_rows(driver)
        ] == [1, 1]
        assert [line["cause"] for line in get_log_entries("table_closed")] == ["stopped"]


async def test_game_is_cancelled_only_when_all_active_players_agree(
    driver_context, get_log_entries
):
    async with driver_context as driver:
        ann, bob, cat, dan = await start_game_with_moves(driver, "Ann", "Bob", "Cat", "Dan")
        await driver.send_command(dan, "/leave")
        assert "Ann and Cat" in await driver.send_command(bob, "/cancel")
        await driver.click_button(cat, "Agree to end")
        assert driver.state.table.stage is Stage.PLAYING
        await driver.send_command(ann, "/stop")  # After /cancel, the host's /stop means agreement.
        assert not driver.state and not await fetch_leaderboard_rows(driver)
        assert [line["cause"] for line in get_log_entries("table_closed")] == [CloseReason.AGREED]


async def test_pauses_are_limited_per_player(driver_context):
    async with driver_context as driver:
        players = await start_game_with_moves(driver, "Ann", "Bob")
        loser, step = driver.get_current_player(*players), driver.state.game.step
        for _ in range(MAX_PAUSES_PER_PLAYER):
            await driver.send_command(loser, "/pause")
            await driver.advance_time(MAX_PAUSE_SECONDS + 1)
            assert driver.state.game.step == step
        assert find_error_code(await driver.send_command(loser, "/pause")) == "no_pauses_left"
        await driver.advance_time(60)
        assert driver.state.game.step > step
        await driver.send_command(
            next(player for player in players if player is not loser), "/pause"
        )
        assert driver.state.table.is_paused


@pytest.mark.parametrize("claimed", [True, False], ids=["claimed", "expired"])
async def test_inactive_player_loses_game_without_turn_limit(driver_context, claimed):
    async with driver_context as driver:
        players = await start_game_with_moves(driver, "Ann", "Bob", settings=["turn=0"])
        loser = driver.get_current_player(*players)
        (winner,) = (player for player in players if player is not loser)
        await driver.advance_time(CLAIM_AFTER_SECONDS - 60)
        assert "Claim the game" not in driver.board_labels
        await driver.advance_time(61)
        assert (
            find_error_code(await driver.click_button(loser, "Claim the game"))
            == "nothing_to_claim"
        )
        await (
            driver.click_button(winner, "Claim the game")
            if claimed
            else driver.advance_time(7 * 86400)
        )
        assert await fetch_ranked_names(driver) == [winner.name, loser.name]


async def test_repeated_loss_and_erasure_does_not_inflate_opponent_rating(driver_context):
    async with driver_context as driver:
        ann, bob = await start_game_with_moves(driver, "Ann", "Bob")
        points = []
        for _ in range(4):
            await driver.send_command(bob, "/leave")
            await driver.send_command(ann, "/stop")  # Bob forfeited first, so Ann ranks above him.
            await driver.erase_account(bob)
            ((name, rating),) = [
                (row.name, row.points) for row in await fetch_leaderboard_rows(driver)
            ]
            points.append(rating)
            assert name == "Ann" and not await driver.app.repositories.users.find_person(
                driver.get_user(bob)
            )
            for person, line in ((ann, "/play"), (bob, "/join"), (ann, "/deal")):
                await driver.send_command(person, line)
            await driver.play_until(lambda game: game.step > 8, ann, bob)
        assert points == [1531] * 4
        await driver.app.repositories.ratings.rebuild_ratings()
        assert [row.points for row in await fetch_leaderboard_rows(driver)] == [1531]


async def test_leaving_player_ranks_last_even_if_replacement_computer_wins(driver_context):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob")
        while True:
            mover, game = driver.get_current_player(*players), driver.state.game
            next_position = game.play(driver.get_seat_index(mover), driver.suggest_move(mover))
            if next_position.result:
                break
            await driver.play_move(mover)
        (durak,) = next_position.result.durak
        remaining_player, leaving_player = players[durak], players[1 - durak]
        await driver.send_command(leaving_player, "/leave")
        await driver.finish_game()
        state = driver.state
        assert state.game.result.durak == (durak,)

        for text in (driver.public_texts[0], driver.list_private_texts(remaining_player)[0]):
            assert (
                f"{leaving_player.name} is the durak" in text
                and f"{remaining_player.name} is" not in text
            )
        rows = driver.expected_board.picture.rows
        assert [(row.name, row.is_durak) for row in rows] == [
            (remaining_player.name, False),
            (leaving_player.name, True),
        ]
        statistics = [
            (row.name, row.win_count, row.durak_count)
            for row in await fetch_leaderboard_rows(driver)
        ]
        assert statistics == [(remaining_player.name, 1, 0), (leaving_player.name, 0, 1)]
        assert [seat.score.has_fool_cap for seat in state.table.seats] == [durak == 1, durak == 0]
        await driver.send_command(remaining_player, "/replay")
        record = json.loads(driver.list_files()[-1])
        assert (record["forfeits"], record["places"][durak]) == ([1 - durak], 1)


async def test_kicked_player_is_notified_before_hand_is_deleted(driver_context):
    async with driver_context as driver:
        ann, bob = await driver.create_lobby("Ann", "Bob")
        message_counts = driver.track_private_message_counts(bob)
        await driver.send_command(ann, "/kick Bob")
        (notice,) = driver.list_private_texts(bob)
        assert "removed you" in notice and message_counts == [2]
