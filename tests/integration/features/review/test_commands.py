"""Test /review, its buttons, and the "Try again" replay."""

# ruff: noqa: F811
import os
import shutil
from dataclasses import replace

import pytest

import engine
from bot.commands.callback_data import CallbackData
from bot.core import PrivateScreen
from bot.features.review import review_queue
from bot.features.review.review_queue import ReviewQueue
from bot.features.tables.models import MoveOrigin, Stage
from bot.features.tables.operations import lobby
from bot.i18n import Translator
from engine.analysis import MoveAnnotation, Reason, Review, compute_hint
from engine.analysis.decisions import list_decisions
from engine.analysis.proofs import find_missed_go_out
from tests.integration.storage.test_stored_formats import FORMAT_1, create_harness
from tests.support.app_harness import (
    assert_within_limits,
    get_plain_text,
    get_reply_text,
    list_buttons,
    list_labels,
)
from tests.support.engine.games import make_record
from tests.support.engine.mistakes import BLUNDER_RECORD, play_with_mistakes
from tests.support.reviews import (
    blunder_deal,  # noqa: F401
    find_last_mistake,
    greedy_advice,  # noqa: F401
    no_advice,  # noqa: F401
    play_recorded_moves,
    review_gate,  # noqa: F401
)
from tests.support.tournament_driver import TournamentDriver

use_thread_pool = pytest.mark.usefixtures("review_gate")


async def wait_for_final_reply(reply):
    while reply.next_reply:
        reply = await reply.next_reply()
    assert_within_limits(reply.screen)
    return reply


@pytest.fixture
async def lost_table_id(harness, ann, bob, blunder_deal):
    """Play a game that Ann loses to Bob, and return the table's id."""
    await harness.start_game(ann, bob)
    await play_recorded_moves(harness.app, table_id := harness.table.id)
    return table_id


async def test_review_runs_in_worker_and_shows_losing_move_privately(harness, ann, lost_table_id):
    post_count = len(harness.sender.list_messages(harness.group))
    first = await ann.send_command("/review")
    assert first.next_reply and isinstance(first.screen, PrivateScreen) and not first.is_notice
    screen, annotation = (await wait_for_final_reply(first)).screen, find_last_mistake(0)
    label = harness.app.tables.by_id[lost_table_id].definition.presenter.format_move_label
    assert screen.address == ann.user and "This lost the game" in get_plain_text(screen)
    assert (
        f"Better: {label(annotation.view, annotation.better_move, Translator())}"
        in get_plain_text(screen)
    )
    assert {hand_card.face.rank + hand_card.face.suit for hand_card in screen.picture.hand} == {
        *annotation.view.hand
    }
    assert len(harness.sender.list_messages(harness.group)) == post_count
    if hasattr(os, "nice"):
        worker = harness.app.services[ReviewQueue]._pool
        assert await worker.run_function(os.nice, 0, run_timeout=None) >= min(19, os.nice(0) + 1)


@use_thread_pool
async def test_winner_mistake_is_not_reported_as_losing(ann, bob, lost_table_id):
    screen = (await wait_for_final_reply(await bob.send_private_command("/review"))).screen
    assert "sure win" in get_plain_text(screen) and "lost" not in get_plain_text(screen)


@use_thread_pool
async def test_selecting_another_mistake_replaces_message_after_restart(
    harness, ann, lost_table_id, monkeypatch
):
    before, _, played_move, _ = list_decisions(BLUNDER_RECORD, [0])[0]
    earlier_annotation = MoveAnnotation(before.view(0), played_move, played_move, Reason.SHEDS, 0.1)
    monkeypatch.setattr(
        review_queue,
        "review_game",
        lambda *_, **__: Review((earlier_annotation, find_last_mistake(0))),
    )
    first = (await wait_for_final_reply(await ann.send_private_command("/review"))).screen
    await harness.restart()
    switched_reply = await ann.click_button("2", first)
    assert switched_reply.edit_source and list_labels(first)[:2] == ["✓ 1", "2"]
    await ann.click_button("Try again", (await wait_for_final_reply(switched_reply)).screen)
    assert ann.view == earlier_annotation.view


@use_thread_pool
async def test_timeout_moves_are_not_reported_as_mistakes(harness, ann, bob, blunder_deal):
    await harness.start_game(ann, bob)
    await play_recorded_moves(harness.app, harness.table.id, origin=MoveOrigin.TIMEOUT)
    assert "No mistake found" in get_reply_text(
        await wait_for_final_reply(await ann.send_command("/review"))
    )


@use_thread_pool
async def test_running_game_is_rejected_but_previous_result_button_works(
    harness, ann, lost_table_id
):
    await ann.send_private_command("/start")
    await ann.click_button("Rematch")
    for reply in (
        await ann.send_command("/review"),
        await ann.send_private_command("/review"),
        await ann.send_callback(str(CallbackData("review", harness.table.id))),
    ):
        assert reply.error_code == "still_playing" and not reply.next_reply
    reply = await ann.send_callback(str(CallbackData("review", lost_table_id)), harness.group)
    assert "Try again" in list_labels((await wait_for_final_reply(reply)).screen)


@use_thread_pool
async def test_finished_tournament_game_is_reviewable_while_another_runs(harness):
    tournament_driver = TournamentDriver(harness)
    await tournament_driver.start_tournament(6, "durak 30")
    finished_table, running_table = tournament_driver.active_tables
    await tournament_driver.finish_games(finished_table)
    idle_player, active_player = (
        tournament_driver.list_players_at(finished_table)[0],
        tournament_driver.list_players_at(running_table)[0],
    )
    assert (await active_player.send_command("/review")).error_code == "still_playing"
    assert (
        await active_player.send_callback(str(CallbackData("review", finished_table.id)))
    ).error_code == "not_your_game"
    reply = await wait_for_final_reply(await idle_player.send_command("/review"))
    assert not reply.error_code and reply.screen.address == idle_player.user


@use_thread_pool
async def test_only_its_players_can_review_a_game_or_try_it_again(harness, ann, cat, lost_table_id):
    screen = (await wait_for_final_reply(await ann.send_command("/review"))).screen
    assert (await cat.send_command("/review")).error_code == "nothing_to_review"
    for data in (
        str(CallbackData("review", lost_table_id)),
        *(button.data for button in list_buttons(screen)),
    ):
        assert (await cat.send_callback(data)).error_code == "not_your_game"
    for text in ("", "x", "1.", "².1", "9" * 30 + ".1", "9" * 15 + ".1"):
        assert (
            await ann.send_callback(str(CallbackData("retry", text=text)))
        ).error_code == "not_your_game"
    for move in (0, find_last_mistake(1).move_number, 999):
        assert (
            await ann.send_callback(str(CallbackData("retry", text=f"1.{move}")))
        ).error_code == "stale"


@use_thread_pool
async def test_user_without_dm_gets_deep_link(harness, ann, lost_table_id):
    await harness.app.repositories.users.save_person(replace(ann.seat.person, has_opened_dm=False))
    await harness.app.tables.delete_table(lost_table_id)
    assert (
        await ann.send_callback(str(CallbackData("review", lost_table_id)), harness.group)
    ).url.endswith("=review")
    assert "Try again" in list_labels(
        (await wait_for_final_reply(await ann.send_private_command("/start review"))).screen
    )


async def test_review_shows_progress_without_blocking_play_and_queue_is_bounded(
    harness,
    ann,
    bob,
    lost_table_id,
    review_gate,
    monkeypatch,
):
    review_gate.clear()
    reply = await ann.send_command("/review")
    while "▰▰▱" not in get_reply_text(reply):
        reply = await reply.next_reply()
    monkeypatch.setattr(review_queue, "MAX_PENDING_REVIEWS", 1)
    assert (await bob.send_command("/review")).error_code == "too_busy"
    await ann.click_button("Rematch")
    assert (await harness.play_until(lambda state: state.game.step > 3)).game.step > 3
    review_gate.set()
    assert "Try again" in list_labels((await wait_for_final_reply(reply)).screen)


async def test_failed_review_reports_error_and_can_be_retried(
    ann,
    lost_table_id,
    review_gate,
    monkeypatch,
    caplog,
):
    with monkeypatch.context() as patch:
        patch.setattr(review_queue, "review_game", None)
        assert (await wait_for_final_reply(await ann.send_command("/review"))).error_code == "fault"
    assert "review_failed" in caplog.text
    caplog.clear()
    assert not (await wait_for_final_reply(await ann.send_command("/review"))).error_code


@use_thread_pool
async def test_try_again_resumes_position_across_restart_and_is_unrated(
    harness, ann, lost_table_id, monkeypatch
):
    # A restart loads tables in id order, and `ann.state` is the last one.
    monkeypatch.setattr(lobby, "generate_table_id", iter(["f" * 11 + "e", "f" * 12]).__next__)
    screen, annotation = (
        (await wait_for_final_reply(await ann.send_private_command("/review"))).screen,
        find_last_mistake(0),
    )
    stats = get_reply_text(await ann.send_private_command("/stats"))
    await harness.restart()
    await ann.click_button("Try again", screen)
    await harness.restart()
    state = ann.state
    assert ann.view == annotation.view and not state.table.location.channel
    assert [seat.is_computer_controlled for seat in state.table.seats] == [False, True]
    await ann.play_move(annotation.better_move)
    while ann.state.table.stage is Stage.PLAYING:
        if ann.seat_index in ann.view.waiting_on:
            await ann.play_move(compute_hint(ann.state.game, ann.seat_index).move)
        await harness.advance_time(2)
    assert (
        ann.view.result.durak == (1,)
        and get_reply_text(await ann.send_private_command("/stats")) == stats
    )
    assert get_plain_text(
        (await wait_for_final_reply(await ann.click_button("Review", ann.hand))).screen
    ) == get_plain_text(screen)
    await ann.click_button("Try again", ann.hand)
    assert ann.view == annotation.view


@use_thread_pool
async def test_missed_go_out_in_dos_is_shown_and_playable_with_hints(
    harness, ann, bob, blunder_deal
):
    initial_record = make_record("dos", seed=BLUNDER_RECORD["seed"], rules={"target": 1})
    record = next(
        candidate
        for candidate in (
            play_with_mistakes(initial_record, mistake_step / 20) for mistake_step in range(1, 20)
        )
        if any(map(find_missed_go_out, list_decisions(candidate, [1])))
    )
    await harness.start_game(ann, bob, game="dos", settings=["rule=target:1"])
    await play_recorded_moves(harness.app, harness.table.id, record)
    screen = (await wait_for_final_reply(await bob.send_private_command("/review"))).screen
    assert "could have won the round" in get_plain_text(screen)
    await bob.click_button("Try again", screen)
    if engine.Move("dos") in bob.view.legal:
        await bob.play_move("dos")
    explanation = bob.state.definition.tutorial.format_reason(
        bob.view, Reason.GOES_OUT, Translator()
    )
    assert explanation in get_reply_text(
        await bob.send_private_command("/hint", supports_ephemeral=True)
    )
    turn = bob.view.turn
    while not bob.view.result:
        await bob.play_move(compute_hint(bob.state.game, bob.seat_index).move)
    assert bob.view.result.places == (2, 1) and bob.view.last_round.turn == turn


@use_thread_pool
async def test_a_game_stored_by_the_last_release_is_reviewed(tmp_path, no_logged_errors):
    async with create_harness(shutil.copy(FORMAT_1 / "database.sqlite", tmp_path)) as harness:
        for player in harness.players[:2]:
            person = await harness.app.repositories.users.find_person(player.user)
            for game_id in (1, 2):
                game = await harness.app.repositories.ratings.find_past_game(
                    person.id, game_id=game_id
                )
                assert "origins" not in game.record
                reply = await wait_for_final_reply(
                    await player.send_callback(str(CallbackData("review", text=f"{game_id}.0")))
                )
                assert not reply.error_code and "🎓" in reply.screen.title


async def test_progress_message_has_retry_button_after_restart(
    harness, ann, lost_table_id, review_gate
):
    review_gate.clear()
    progress = (await ann.send_private_command("/review")).screen
    await harness.restart()
    review_gate.set()
    [button] = list_buttons(progress)
    reply = await ann.send_callback(button.data)
    assert reply.edit_source and (await wait_for_final_reply(reply)).screen.picture
