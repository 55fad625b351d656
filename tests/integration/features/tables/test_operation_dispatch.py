"""Test edge cases in how commands and the scheduler call table operations."""

from dataclasses import replace

from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.features.tables.limits import MAX_WAITLIST_LENGTH
from bot.features.tables.operations import deadlines
from bot.features.tables.scheduler import DeadlineScheduler
from tests.support.app_harness import list_labels


async def test_fired_deadline_is_discarded_if_player_has_moved(harness, ann, bob):
    await harness.start_game(ann, bob)
    await harness.advance_time(55)
    before, scheduler, now = (
        harness.state,
        harness.app.services[DeadlineScheduler],
        harness.clock.now(),
    )
    due = deadlines.get_next_deadline(before, now, scheduler.delays)
    assert due.action is deadlines.DeadlineAction.TIME_OUT
    await harness.get_current_player().play_move()
    assert scheduler._apply_if_still_due(harness.state, now, before, due) is harness.state


async def test_stale_kick_button_does_not_remove_new_seat_occupant(harness, ann, bob, cat):
    await harness.create_lobby(ann, bob, cat)
    question = (await ann.send_command("/kick")).screen
    await bob.send_command("/leave")
    assert (await ann.click_button("Bob", question)).error_code == "stale" and cat.seat_index == 1


async def test_waitlist_exceeds_rematch_seats_up_to_its_limit(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat, game="dos")
    replies = [
        await harness.add_player(f"P{n}").send_command("/join")
        for n in range(MAX_WAITLIST_LENGTH + 1)
    ]
    assert [reply.error_code for reply in replies] == [""] * MAX_WAITLIST_LENGTH + ["line_full"]
    assert "Join the rematch" not in list_labels(harness.board)


async def test_move_resets_hand_submenu(harness, ann, bob):
    await harness.start_game(ann, bob)
    mover = harness.get_current_player()
    seat_index = harness.table.find_seat_index(mover.seat.user)
    await mover.send_callback(str(CallbackData("page", harness.table.id, "2")))
    assert harness.state.get_hand_context(seat_index).submenu == "2"
    await mover.play_move()
    assert harness.state.get_hand_context(seat_index).submenu == ""


async def test_game_is_rated_under_its_leaderboard_id(harness, ann, bob):
    await harness.create_lobby(ann, bob)
    repositories, location = harness.app.repositories, harness.table.location
    leaderboard_id = (await repositories.users.get_or_create_chat(Channel("chat", "-2"))).id
    await harness.app.tables.apply_operation(
        harness.table.id,
        lambda s, _: s.with_table(
            replace(s.table, location=replace(location, leaderboard_id=leaderboard_id))
        ),
    )
    await ann.send_command("/deal")
    await harness.finish_game()
    leaderboards = [
        await repositories.ratings.get_leaderboard(chat_id, "durak")
        for chat_id in (location.chat_id, leaderboard_id)
    ]
    assert [len(leaderboard.rows) for leaderboard in leaderboards] == [0, 2]
