"""Scenarios common to Telegram and Discord, each run through both client libraries."""

import re

import pytest

import engine
from bot.features.tables.models import Stage
from tests.support.error_messages import find_error_code
from tests.support.platform_driver import PlatformDriver

PHASES = {
    "lead": ("durak", lambda game: not game.table),
    "defence": ("durak", lambda game: game.waiting_on == (game.defender,)),
    "throw-in": ("durak", lambda game: game.table and game.waiting_on != (game.defender,)),
    "match": ("dos", lambda game: True),
    "bonus": ("dos", lambda game: game.phase == "bonus"),
}


@pytest.mark.parametrize("phase", PHASES)
async def test_turn_timeout_plays_fallback_move_and_notifies_player(driver_context, phase):
    async with driver_context as driver:
        game, is_phase_reached = PHASES[phase]
        players = await driver.start_game("Ann", "Bob", game=game)
        await driver.play_until(is_phase_reached, *players)
        idle_player, step = driver.get_current_player(*players), driver.state.game.step
        await driver.advance_time(61)
        assert driver.state.game.step > step
        assert "Your time ran out" in driver.list_private_texts(idle_player)[0]


@pytest.mark.parametrize("open_table", [PlatformDriver.create_lobby, PlatformDriver.start_game])
async def test_an_abandoned_table_expires_and_the_chat_can_play_again(driver_context, open_table):
    async with driver_context as driver:
        ann, _ = await open_table(driver, "Ann", "Bob")
        await driver.advance_time(3600)
        assert "nobody was playing" in driver.public_texts[-1]
        await driver.send_command(ann, "/play")
        assert driver.state.table.stage is Stage.LOBBY


async def test_the_host_leaves_and_the_new_host_kicks_an_idle_player(driver_context):
    async with driver_context as driver:
        ann, bob, cat = await driver.start_game("Ann", "Bob", "Cat")
        await driver.send_command(ann, "/leave")
        assert find_error_code(await driver.send_command(bob, "/kick Cat")) == "not_idle"
        await driver.play_until(lambda game: driver.get_seat_index(cat) in game.waiting_on, bob)
        await driver.advance_time(61)
        await driver.send_command(bob, "/kick Cat")
        assert (
            driver.get_seat_index(cat) is None and "A computer plays for" in driver.public_texts[0]
        )


async def test_defender_who_leaves_and_rejoins_gets_no_new_hand_and_one_result(driver_context):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob")
        await driver.play_move(driver.get_current_player(*players))
        leaving_player = driver.get_current_player(*players)
        await driver.send_command(leaving_player, "/leave")
        assert "seat at the rematch" in await driver.send_command(leaving_player, "/join")
        assert not any("Your cards" in text for text in driver.list_private_texts(leaving_player))
        await driver.finish_game()
        assert sum("left the game" in text for text in driver.public_texts) == 1
        for person in players:
            assert "1 game" in await driver.send_command(person, "/stats")


async def test_table_closes_when_last_human_leaves(driver_context):
    async with driver_context as driver:
        (ann,) = await driver.create_lobby("Ann")
        for line in ("/addbot", "/addbot", "/deal", "/leave"):
            await driver.send_command(ann, line)
        assert not driver.state and "everyone left" in driver.public_texts[-1]


async def test_player_joining_mid_game_is_dealt_into_rematch(driver_context):
    async with driver_context as driver:
        await driver.start_game("Ann", "Bob")
        await driver.send_command(cat := driver.add_person("Cat"), "/join")
        await driver.finish_game()
        await driver.click_button(cat, "Rematch")
        assert "Your cards" in driver.list_private_texts(cat)[-1]


async def test_alternating_immediate_forfeits_are_not_rated(driver_context):
    async with driver_context as driver:
        players = await driver.create_lobby("Ann", "Bob")
        for leaving_player, remaining_player in (players, players[::-1]):
            for person, line in (
                (remaining_player, "/play"),
                (leaving_player, "/join"),
                (remaining_player, "/deal"),
            ):
                await driver.send_command(person, line)
            await driver.send_command(leaving_player, "/leave")
            await driver.finish_game()
        assert "2 games" in await driver.send_command(players[0], "/stats")
        assert "Nobody is on it yet" in await driver.send_command(players[0], "/leaderboard")


async def test_duplicate_names_are_numbered(driver_context):
    async with driver_context as driver:
        for person in await driver.start_game("Ann", "Ann"):
            for text in (driver.public_texts[0], driver.list_private_texts(person)[0]):
                assert "Ann 1" in text and "Ann 2" in text


async def test_players_can_join_and_deal_while_host_idles_in_submenu(driver_context):
    async with driver_context as driver:
        (ann,) = await driver.create_lobby("Ann")
        await driver.click_button(ann, "Rules")
        for name in ("Bob", "Cat"):
            await driver.advance_time(25 * 60)
            await driver.click_button(guest := driver.add_person(name), "Join")
        await driver.click_button(guest, "Deal")
        assert driver.state.table.stage is Stage.PLAYING


async def test_changed_turn_limit_updates_every_countdown_and_reminder(driver_context):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob")
        await driver.advance_time(21)
        await driver.send_command(admin := driver.add_person("Admin", admin=True), "/settings")
        await driver.click_button(admin, "⏱ 60 s")
        message_texts = [
            driver.public_texts[0],
            *(text for player in players for text in driver.list_private_texts(player)),
        ]
        limit_matches = [re.findall(r"<t:(\d+):R>|2 min|60 s", text) for text in message_texts]
        assert len(message_texts) == 4 and all(len(matches) == 1 for matches in limit_matches)
        assert not any("60 s" in text for text in message_texts)
        assert {matches[0] for matches in limit_matches} <= {
            "",
            str(int(driver.state.table.timestamps.moved_at) + 120),
        }


async def test_duplicate_pass_callback_does_not_skip_bonus(driver_context):
    async with driver_context as driver:
        players = await driver.start_game("Ann", "Bob", game="dos")
        await driver.play_until(lambda game: game.phase == "matching" and game.bonuses, *players)
        mover = driver.get_current_player(*players)
        await driver.send_callback_twice(
            mover, driver.build_move_callback(mover, engine.Move("pass"))
        )
        assert driver.state.game.phase == "bonus" and driver.get_current_player(*players) is mover


@pytest.mark.parametrize(
    "end_trigger", ["a move", "a missed turn", "a leaver's computer", "a score"]
)
async def test_game_is_recorded_once_despite_duplicate_final_callback(driver_context, end_trigger):
    async with driver_context as driver:
        players = await driver.create_lobby(
            "Ann", "Bob", game="dos" if end_trigger == "a score" else "durak"
        )
        for label in (*["1 round"] * (end_trigger == "a score"), "Rules", "Forced: auto", "Deal"):
            await driver.click_button(players[0], label)
        while not (game := driver.state.game).result:
            if not (mover := driver.get_current_player(*players)):
                await driver.advance_time(3)
                continue
            seat_index, definition = driver.get_seat_index(mover), driver.state.definition
            view = game.view(seat_index)
            # Playing only fallback moves guarantees that a timeout can make the final move.
            move = (
                definition.turn_rules.get_timeout_move(view)
                if end_trigger == "a missed turn"
                else engine.suggest(view)
            )
            last_button = driver.build_move_callback(mover, move)
            if end_trigger == "a missed turn" and game.play(seat_index, move).result:
                await driver.advance_time(61)
            elif end_trigger == "a leaver's computer" and game.step > 9 and len(players) > 1:
                await driver.send_command(players.pop(), "/leave")
            else:
                await driver.send_callback_twice(mover, last_button)
        await driver.send_callback_twice(players[0], last_button)
        assert any(seat.status.missed_turn_count for seat in driver.state.table.seats) == (
            end_trigger == "a missed turn"
        )
        assert (await driver.send_command(players[0], "/leaderboard")).count("1 game") == 2
