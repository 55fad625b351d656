"""Test which games are rated, and /leaderboard, /stats, /replay and /forgetme."""

import json
from pathlib import Path

import pytest

import engine
from bot.core import Channel
from bot.features.tables.state import compute_fingerprint
from tests.support.app_harness import get_plain_text, get_reply_text, is_error_reply


async def play_full_game(harness, *players, **options):
    await harness.start_game(*players, **options)
    return await harness.finish_game()


async def test_a_result_shows_each_ratings_change_and_counts_once(harness, ann, bob):
    await harness.start_game(ann, bob)
    while not harness.state.game.result:
        player = harness.get_current_player()
        last_callback = player.build_move_callback(engine.suggest(player.view))
        await player.send_callback(last_callback)
    assert "about 1531 (+31)" in get_plain_text(
        harness.board
    ) and "about 1469 (−31)" in get_plain_text(harness.board)
    await harness.restart()
    assert not (await player.send_callback(last_callback)).screen
    assert get_reply_text(await ann.send_command("/leaderboard")).count("1 game ") == 2


async def test_games_against_computers_appear_in_stats_but_are_unrated(harness, ann):
    await play_full_game(harness, ann, computers=2)
    assert "1 game" in get_reply_text(await ann.send_command("/stats"))
    assert "Nobody is on it yet" in get_reply_text(await ann.send_command("/leaderboard"))


async def test_an_instant_forfeit_is_unrated(harness, ann, bob):
    await harness.start_game(ann, bob)
    await bob.send_command("/leave")
    await harness.finish_game()
    assert "Nobody is on it yet" in get_reply_text(await ann.send_command("/leaderboard"))


@pytest.mark.parametrize("scenario", ["leaving", "being away"])
async def test_player_replaced_by_computer_ranks_last(harness, ann, bob, cat, scenario):
    await harness.start_game(ann, bob, cat)
    await harness.play_until(lambda state: all(seat.status.has_moved for seat in state.table.seats))
    if scenario == "leaving":
        await bob.send_command("/leave")
    while not harness.table.seats[1].is_computer_controlled:
        await (
            harness.advance_time(60)
            if harness.get_current_player() is bob
            else harness.get_current_player().play_move()
        )
    seats = (await harness.finish_game()).table.seats
    assert seats[1].score.finish_position == 3 and seats[1].score.rating.delta < 0


async def test_leaving_after_going_out_keeps_finish_position(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat)
    finish_positions = (await harness.play_until(lambda state: any(state.game.places))).game.places
    await harness.players[finish_positions.index(1)].send_command("/leave")
    assert (await harness.finish_game()).table.seats[
        finish_positions.index(1)
    ].score.finish_position == 1


async def test_stats_are_isolated_between_groups(harness, ann, bob):
    await play_full_game(harness, ann, bob)
    other_channel = Channel("chat", "-2")
    assert "Nobody is on it yet" in get_reply_text(
        await ann.send_command("/leaderboard", other_channel)
    )
    assert "No finished games" in get_reply_text(await ann.send_command("/stats", other_channel))
    assert (await ann.send_command("/replay", other_channel)).error_code == "no_record"
    assert "1 game" in get_reply_text(await ann.send_private_command("/stats"))


async def test_monthly_leaderboard_resets_each_month(harness, ann, bob):
    await play_full_game(harness, ann, bob)
    assert "Bob" in get_reply_text(await ann.send_command("/leaderboard Month DURAK"))
    await harness.advance_time(31 * 86400)
    all_time = (await ann.send_command("/leaderboard")).screen
    monthly = await ann.click_button("This month", all_time)
    assert (
        "Bob" in get_plain_text(all_time)
        and monthly.edit_source
        and "Bob" not in get_reply_text(monthly)
    )


async def test_leaderboard_is_paginated_and_includes_requester_row(harness):
    players = [harness.add_player(f"P{index}") for index in range(12)]
    for table_players in (players[:6], players[6:]):
        last_state = await play_full_game(harness, *table_players)
    durak = players[6 + last_state.game.result.durak[0]]
    first_page = (await durak.send_command("/leaderboard")).screen
    assert "Page 1 of 2" in get_plain_text(first_page) and f". {durak.name} · " in get_plain_text(
        first_page
    )
    assert "Page 2 of 2" in get_reply_text(await durak.click_button("›", first_page))
    assert "Page 2 of 2" in get_reply_text(await durak.send_command("/leaderboard ۲"))
    assert is_error_reply(await durak.send_command("/leaderboard 3"), "unknown_choice", "1–2")
    assert is_error_reply(
        await durak.send_command("/leaderboard chess"), "unknown_choice", "durak, dos"
    )


async def test_a_renamed_player_keeps_their_record(harness, ann, bob):
    await play_full_game(harness, ann, bob)
    ann.name = "Anna"
    assert "1 game" in get_reply_text(await ann.send_command("/stats"))
    assert "Anna" in get_reply_text(await bob.send_command("/leaderboard"))


async def test_replay_sends_last_game_and_seed_matches_fingerprint(harness, ann, bob):
    await harness.start_game(ann, bob, game="dos", settings=["rule=target:1"])
    shown_fingerprint, seed = harness.table.deal.fingerprint, harness.state.deal["seed"]
    await ann.click_button("📜", ann.hand)
    assert shown_fingerprint in get_plain_text(ann.hand) and seed not in get_plain_text(ann.hand)
    finished = await harness.finish_game()
    assert seed in get_reply_text(await ann.click_button("🔎"))
    await ann.click_button("Rematch")
    record = json.loads((await bob.send_command("/replay")).screen.file.content)
    assert compute_fingerprint(record["seed"]) == shown_fingerprint and record["names"] == [
        "Ann",
        "Bob",
    ]
    assert engine.replay(record).position() == finished.game.position()


async def test_forgetme_confirms_then_erases_only_requester_name_and_id(harness, ann):
    zed = harness.add_player("Zedekiah")
    await play_full_game(harness, ann, zed)
    await zed.send_private_command("/play")
    await ann.click_button("Rematch")
    await harness.play_until(lambda state: state.game.step > 4)
    ann_row = next(
        row
        for row in get_reply_text(await ann.send_command("/leaderboard")).split("\n")
        if "Ann" in row
    )
    prompt = (await zed.send_private_command("/forgetme")).screen
    assert "Nothing was removed" in get_reply_text(await zed.click_button("Cancel", prompt))
    assert "Done" in get_reply_text(await zed.click_button("Forget me", prompt))
    database = Path(harness.config.database)
    disk_bytes = b"".join(path.read_bytes() for path in database.parent.glob(f"{database.name}*"))
    assert (
        b"Ann" in disk_bytes
        and b"Zedekiah" not in disk_bytes
        and zed.user.id.encode() not in disk_bytes
    )
    assert ann_row[3:] in get_reply_text(await ann.send_command("/leaderboard"))
    await harness.finish_game()
    assert "2 games" in get_reply_text(
        await ann.send_command("/stats")
    ) and "Zed" not in get_plain_text(harness.board)


async def test_dm_allows_guest_replay_and_refers_leaderboard_to_group(harness, ann):
    guest = harness.add_player("Guest", platform="other")
    await harness.create_lobby(ann)
    await guest.send_private_command(f"/join {harness.table.enrollment.invite_code}")
    await ann.send_command("/deal")
    assert not (await guest.send_private_command("/replay")).screen.file
    await harness.finish_game()
    assert (
        harness.table.deal.fingerprint
        in (await guest.send_private_command("/replay")).screen.file.name
    )
    assert "Each group has its own" in get_reply_text(
        await ann.send_private_command("/leaderboard")
    )


async def test_only_players_who_moved_are_rated(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat)
    while not harness.state.game.result:
        await (
            harness.advance_time(60)
            if harness.get_current_player() in (cat, None)
            else harness.get_current_player().play_move()
        )
    assert [bool(seat.score.rating) for seat in harness.table.seats] == [True, True, False]
    assert "Cat" not in get_reply_text(await ann.send_command("/leaderboard"))
