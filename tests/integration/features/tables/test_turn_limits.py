"""Test turn limits, forced moves, reminders, pauses, outages and table expiry."""

import pytest

from bot.delivery.sender import SendError
from bot.features.tables.models import Stage
from bot.i18n import Translator
from engine.dos import Phase
from tests.support.app_harness import build_deck, get_plain_text, list_labels

DEAL = build_deck("7C 7H 6D QS AH JD", "6C 6H 9S 7S KS 8S", then="AD")  # Bob can beat no club


@pytest.fixture
async def dealt_game(harness, ann, bob, stack_deck):
    stack_deck(DEAL)
    await harness.start_game(ann, bob)


def get_step(harness):
    return harness.state.game.step


def list_reminders(harness, recipient):
    return [screen for _, screen in harness.sender.list_messages(recipient) if "🔔" in screen.text]


PHASES = {
    "lead": ("durak", lambda game: not game.table),
    "defence": ("durak", lambda game: game.unbeaten),
    "throw-in": ("durak", lambda game: game.table and not game.unbeaten and not game.taken),
    "throw-in after a take": ("durak", lambda game: game.taken),
    **{f"DOS {phase}": ("dos", lambda game, p=phase: game.phase is p) for phase in Phase},
}


@pytest.mark.parametrize("phase", PHASES)
async def test_a_missed_turn_plays_a_safe_move_in_every_phase(harness, ann, bob, phase):
    game, is_phase_reached = PHASES[phase]
    await harness.start_game(ann, bob, game=game)
    assert is_phase_reached(
        (await harness.play_until(lambda state: is_phase_reached(state.game))).game
    )
    late_player, before = harness.get_current_player(), get_step(harness)
    await harness.advance_time(59)
    assert get_step(harness) == before
    await harness.advance_time(1)
    assert get_step(harness) > before and late_player.seat.status.missed_turn_count == 1
    assert "Your time ran out" in get_plain_text(late_player.hand)


async def test_computer_takes_over_after_two_missed_turns_until_player_returns(
    harness, ann, bob, dealt_game
):
    while not ann.seat.status.is_away:
        await (
            bob.play_move()
        ) if harness.get_current_player() is bob else await harness.advance_time(60)
    assert list_labels(ann.hand) == ["I'm back"] and "A computer plays for Ann" in get_plain_text(
        harness.board
    )
    move_count = ann.seat.activity.move_count
    await harness.play_until(lambda _: ann.seat.activity.move_count > move_count)
    await ann.click_button("I'm back", ann.hand)
    await harness.play_until(lambda _: harness.get_current_player() is ann)
    assert not ann.seat.status.is_away and not (await ann.play_move()).screen


async def test_restart_keeps_hands_and_buttons_and_causes_no_timeout(harness, ann, bob, dealt_game):
    await ann.play_move("attack 7C")
    await harness.advance_time(50)
    position, hand = harness.state.game.position(), bob.hand
    await harness.restart(downtime=86400)
    await harness.advance_time(59)
    assert harness.state.game.position() == position
    assert not (await bob.click_button("Take", hand)).screen
    assert (
        len(harness.sender.list_messages(harness.group))
        == len(harness.sender.list_messages(bob.user))
        == 1
    )


async def test_outage_causes_no_timeout(harness, dealt_game):
    await harness.advance_time(50)
    await harness.app.dispatcher.handle_connection_change("chat", False)
    await harness.advance_time(7200)
    await harness.app.dispatcher.handle_connection_change("chat", True)
    await harness.advance_time(59)
    assert get_step(harness) == 0
    await harness.advance_time(1)
    assert get_step(harness) == 1


async def test_turn_timer_starts_on_hand_delivery(harness, ann, bob, dealt_game):
    harness.sender.get_injected_error = lambda operation, recipient: (
        SendError("502") if recipient == bob.user else None
    )
    await ann.play_move("attack 7C")
    await harness.advance_time(7)
    harness.sender.get_injected_error = lambda operation, recipient: None
    await harness.advance_time(60)
    assert get_step(harness) == 1
    await harness.advance_time(1)
    assert get_step(harness) == 2


async def test_undeliverable_hand_does_not_block_table(harness, ann, bob, dealt_game):
    harness.sender.get_injected_error = lambda operation, recipient: (
        SendError("502") if recipient == bob.user else None
    )
    await ann.play_move("attack 7C")
    await harness.advance_time(80)
    assert harness.state.game.taken


async def test_pause_preserves_remaining_turn_time(harness, ann, bob, dealt_game):
    await harness.advance_time(40)
    await bob.send_command("/pause")
    await harness.advance_time(600)
    assert "Paused" in get_plain_text(harness.board) and get_step(harness) == 0
    await ann.click_button("Resume", ann.hand)
    await harness.advance_time(19)
    assert get_step(harness) == 0
    await harness.advance_time(1)
    assert get_step(harness) == 1


async def test_pause_expires_automatically(harness, bob, dealt_game):
    await bob.send_command("/pause")
    await harness.advance_time(15 * 60 + 59)
    assert "Paused" not in get_plain_text(harness.board) and get_step(harness) == 0


@pytest.mark.parametrize("stage", [Stage.LOBBY, Stage.PLAYING])
async def test_an_abandoned_table_expires_and_the_chat_can_play_again(harness, ann, bob, stage):
    await (harness.create_lobby if stage is Stage.LOBBY else harness.start_game)(
        ann, bob, computers=1
    )
    await harness.advance_time(33 * 60)
    assert "nobody was playing" in get_plain_text(harness.board) and not harness.app.tables.by_id
    assert not (await bob.send_command("/play")).screen


async def test_without_a_turn_limit_a_game_waits_for_days(harness, ann, bob):
    await harness.start_game(ann, bob, settings=["turn=0"])
    await harness.advance_time(6 * 86400)
    assert get_step(harness) == 0
    await harness.advance_time(2 * 86400)
    assert not harness.state


async def test_forced_move_is_delayed_and_explained_only_to_its_player(
    harness, ann, bob, stack_deck
):
    stack_deck(DEAL)
    await harness.start_game(ann, bob, settings=["forced=1"])
    await ann.play_move("attack 7C")
    await harness.advance_time(0.7)
    assert get_step(harness) == 1
    await harness.advance_time(0.9)
    explanation = harness.state.definition.tutorial.explain_forced_move(
        harness.state.game.log[-1].move, Translator()
    )
    assert explanation in get_plain_text(bob.hand) and explanation not in get_plain_text(
        harness.board
    ) + get_plain_text(ann.hand)
    assert not bob.seat.status.has_moved
    await ann.play_move("pass")
    assert explanation not in get_plain_text(bob.hand)


async def test_idle_player_gets_one_reminder_deleted_after_move(harness, ann, dealt_game):
    await harness.advance_time(19)
    assert not list_reminders(harness, ann.user)
    await harness.advance_time(30)
    assert [reminder.should_notify for reminder in list_reminders(harness, ann.user)] == [True]
    await ann.play_move()
    assert not list_reminders(harness, ann.user)


async def test_player_is_reminded_immediately_after_long_wait(harness, ann, bob, dealt_game):
    await harness.advance_time(25)
    await ann.play_move()
    assert len(list_reminders(harness, bob.user)) == 1


async def test_reminder_is_a_mention_and_hand_stays_private_if_dms_are_closed(
    harness, ann, bob, dealt_game
):
    harness.sender.unreachable.add(bob.user)
    await ann.play_move("attack 7C")
    await harness.advance_time(21)
    assert [
        [s.target for s in reminder.spans] for reminder in list_reminders(harness, harness.group)
    ] == [[bob.user]]
    reply = await bob.click_button("My hand")
    assert reply.is_notice and "K♠" in reply.screen.text and reply.screen.address == bob.user
    await bob.send_command("/take")
    assert not list_reminders(harness, harness.group) and "K♠" not in get_plain_text(harness.board)


async def test_new_turn_limit_appears_on_every_screen_and_reminder(harness, ann, bob, dealt_game):
    admin = harness.add_player("Admin", admin=True)
    await harness.advance_time(21)
    await admin.click_button("60 s", (await admin.send_command("/settings")).screen)
    for screen in (harness.board, ann.hand, bob.hand, *list_reminders(harness, ann.user)):
        assert "2 min" in get_plain_text(screen) and "60 s" not in get_plain_text(screen)
    await harness.advance_time(119)
    assert get_step(harness) == 0


async def test_reminder_button_reposts_hand_as_latest_message(harness, ann, dealt_game):
    await harness.advance_time(21)
    (reminder,) = list_reminders(harness, ann.user)
    await ann.click_button("My hand", reminder)
    assert [screen for _, screen in harness.sender.list_messages(ann.user)] == [reminder, ann.hand]
