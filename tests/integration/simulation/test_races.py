"""Errors and races with exact timing, which the random simulation may not reach."""

from dataclasses import replace

import pytest

from bot.commands.callback_data import CallbackData
from bot.core import TurnSettings
from bot.features.tables.limits import CALL_GRACE_SECONDS
from bot.features.tables.models import Stage
from bot.i18n import Translator
from tests.support.app_harness import get_plain_text
from tests.support.error_messages import find_error_code
from tests.support.moves import build_move_callback, list_turn_moves
from tests.support.simulation import invariants
from tests.support.simulation.invariants import DAY_SECONDS
from tests.support.simulation.process import (
    ANN,
    BOB,
    CAT,
    TELEGRAM_GROUP,
    TELEGRAM_TOPIC,
    SimulatedBot,
)


@pytest.fixture
def bot():
    with SimulatedBot() as bot:
        yield bot
        bot.run_until_idle()


@pytest.fixture
def telegram(bot):
    return bot.platforms["telegram"]


def send_command(bot, user, line, channel=TELEGRAM_GROUP):
    """Send the command `line` and return the reply text, or "" if there is no reply yet."""
    reply_task = bot.enqueue_command(user, channel, line)
    bot.run_until_idle()
    return (
        get_plain_text(reply_task.result().screen)
        if reply_task.done() and reply_task.result().screen
        else ""
    )


def send_callback(bot, user, action, table_id="", text="", channel=TELEGRAM_GROUP):
    reply_task = bot.enqueue_callback(
        user, channel, str(CallbackData(action, table_id, text)), "tapped"
    )
    bot.run_until_idle()
    return (
        get_plain_text(reply_task.result().screen)
        if reply_task.done() and reply_task.result().screen
        else ""
    )


def deal_game(bot, *users, game="durak", settings=(), channel=TELEGRAM_GROUP):
    """Deal a game and return a function that gets the table's current state."""
    send_command(bot, users[0], f"/play {game}", channel)
    table = bot.app.tables.list_for_user(users[0])[-1].table
    for user in users[1:]:
        send_command(
            bot, user, "/join" if channel else f"/join {table.enrollment.invite_code}", channel
        )
    for text in ("forced=0", *settings):
        send_callback(bot, users[0], "set", table.id, text, channel)
    assert not send_command(bot, users[0], "/deal", channel)
    return lambda: bot.app.tables.by_id.get(table.id)


def play_move(bot, state):
    """Play the current player's legal move with the most cards, never a Dos call or catch."""
    seat_index = state.game.waiting_on[0]
    seat, view = state.table.seats[seat_index], state.get_view(seat_index)
    if seat.is_computer_controlled:
        return bot.advance_time(2)
    best = max(list_turn_moves(state.definition, view), key=lambda move: len(move.cards))
    bot.enqueue_callback(seat.user, None, build_move_callback(state, seat_index, best))
    return bot.run_until_idle()


def play_until(bot, get_state, predicate):
    while not predicate(get_state()):
        play_move(bot, get_state())


def is_game_over(state):
    return state.table.stage is Stage.OVER


# Storage


def test_unsaved_forced_move_is_retried_with_delay(bot):
    get_state = deal_game(bot, ANN, BOB, settings=["forced=1"])
    play_until(
        bot,
        get_state,
        lambda s: s.definition.turn_rules.get_forced_move(s.get_view(s.game.waiting_on[0])),
    )
    step = get_state().game.step
    bot.database.fault_injector.start_random_faults(["rejected"], 1, 30)
    bot.advance_time(29)
    assert get_state().game.step == step and bot.coverage["store: rejected"] < 15
    bot.advance_time(5)
    assert get_state().game.step > step


def test_forgetme_works_after_unconfirmed_table_deletion(bot):
    get_state = deal_game(bot, ANN, BOB)
    bot.database.commit_fault_injector.scripted_faults = ["slow"]
    send_command(bot, ANN, "/stop")
    bot.database.fault_injector.scripted_faults = ["response lost"]
    bot.advance_time(5)
    assert get_state() and not bot.database.fetch_rows("SELECT id FROM tables")
    replies = [send_callback(bot, BOB, "forget", text="yes", channel=None) for _ in range(2)]
    assert replies[-1].startswith("Done") and not get_state()


def test_forgetme_completes_after_earlier_erasure_raced_join(bot):
    send_command(bot, ANN, "/play")
    send_callback(bot, BOB, "mine", text="pictures=0", channel=None)
    bot.database.fault_injector.scripted_faults = [
        None,
        None,
        "slow",
    ]  # Delay between lookup and seating.
    send_command(bot, BOB, "/join")
    send_callback(bot, BOB, "forget", text="yes", channel=None)
    bot.advance_time(2)
    assert not send_command(bot, ANN, "/deal")
    assert send_callback(bot, BOB, "forget", text="yes", channel=None).startswith("Done")
    assert "bob" not in str(bot.database.fetch_rows("SELECT state FROM tables")).lower()


def test_concurrent_deal_does_not_overwrite_chat_setting(bot):
    send_command(bot, BOB, "/play dos")
    send_command(bot, BOB, "/addbot")
    bot.database.fault_injector.scripted_faults = [
        None,
        None,
        None,
        "slow response",
    ]  # Delay the deal's chat read.
    send_command(bot, BOB, "/deal")
    send_callback(bot, ANN, "chat", text="pictures=0")
    bot.advance_time(2)
    chat = bot.run_coroutine(bot.app.repositories.users.get_or_create_chat(TELEGRAM_GROUP))
    assert (chat.last_game_type, chat.text_only) == ("dos", True)


def test_concurrent_chat_setting_changes_all_apply(bot):
    send_command(bot, ANN, "/play")
    for text in ("turn=30", "forced=0", "language=ru"):
        bot.enqueue_callback(ANN, TELEGRAM_GROUP, str(CallbackData("chat", text=text)), "tapped")
    bot.run_until_idle()
    chat = bot.run_coroutine(bot.app.repositories.users.get_or_create_chat(TELEGRAM_GROUP))
    assert (chat.turn_settings, chat.language) == (TurnSettings(30, forced_moves=False), "ru")


# Sends


def test_permanently_rejected_message_does_not_block_its_chat(bot, telegram):
    telegram.should_reject = lambda screen: screen.address == TELEGRAM_TOPIC
    send_command(bot, BOB, "/play", TELEGRAM_TOPIC)
    bot.advance_time(120)
    send_command(bot, ANN, "/play")
    bot.advance_time(3)
    assert telegram.list_messages(TELEGRAM_GROUP)


def test_hand_is_delivered_if_start_races_send_error(bot, telegram):
    send_command(bot, ANN, "/play")
    telegram.unreachable.add(BOB)
    telegram.fault_injector.scripted_faults = ["slow response"] * 3
    send_command(bot, BOB, "/join")
    telegram.unreachable.clear()
    send_command(bot, BOB, "/start", None)
    bot.advance_time(30)
    assert (
        telegram.list_messages(BOB)
        and not bot.app.tables.find_latest_in_channel(TELEGRAM_GROUP)
        .table.seats[1]
        .routing.is_unreachable
    )


def test_hand_is_reposted_after_reminder_found_chat_blocked(bot, telegram):
    get_state = deal_game(bot, ANN, BOB)
    user = get_state().table.seats[get_state().game.waiting_on[0]].user
    telegram.unreachable.add(user)
    del telegram.messages[telegram.list_messages(user)[0][0]]
    bot.advance_time(25)
    telegram.unreachable.clear()
    send_command(bot, user, "/start", None)
    assert any("Your cards" in screen.text for _, screen in telegram.list_messages(user))


def test_leaving_players_hand_is_deleted_despite_failing_edits(bot, telegram):
    send_command(bot, ANN, "/play")
    send_command(bot, BOB, "/join")
    telegram.should_reject = lambda screen: screen.address == BOB
    send_command(bot, CAT, "/join")
    bot.advance_time(120)
    send_command(bot, BOB, "/leave")
    bot.advance_time(60)
    assert not telegram.list_messages(BOB)


# Timers


@pytest.mark.parametrize("downtime_type", ["restart", "outage"])
def test_abandoned_untimed_game_expires_despite_daily_downtime(bot, downtime_type):
    get_state = deal_game(bot, ANN, BOB, settings=["turn=0"])
    for _ in range(8):
        bot.advance_time(DAY_SECONDS - 3600)
        assert get_state() or bot.clock.time > 1_800_000_000 + 7 * DAY_SECONDS - 1
        if downtime_type == "restart":
            bot.crash_and_restart()
        else:
            bot.set_connected("telegram", is_up=False)
            bot.set_connected("telegram", is_up=True)
    assert not bot.app.tables.find_latest_in_channel(TELEGRAM_GROUP)


def test_untimed_game_does_not_expire_during_downtime(bot):
    get_state = deal_game(bot, ANN, BOB, settings=["turn=0"])
    bot.crash_and_restart(downtime=8 * DAY_SECONDS)
    bot.advance_time(DAY_SECONDS)
    assert get_state() and not get_state().table.close_reason


def test_pause_expiring_during_downtime_causes_no_timeout(bot):
    get_state = deal_game(bot, ANN, BOB)
    bot.advance_time(58)
    send_command(bot, ANN, "/pause")
    bot.crash_and_restart(downtime=1200)
    bot.advance_time(59)
    assert get_state().game.step == 0 and not get_state().table.is_paused


def test_outage_starting_during_recovery_suspends_timers(bot):
    get_state = deal_game(bot, ANN, BOB)
    bot.set_connected("telegram", is_up=False)
    bot.database.commit_fault_injector.scripted_faults = ["slow"]
    send_command(bot, ANN, "/pause")
    bot.set_connected("telegram", is_up=True)
    bot.set_connected("telegram", is_up=False)
    bot.advance_time(3600)
    assert get_state() and not get_state().table.close_reason and get_state().game.step == 0


def test_table_opened_during_outage_recovery_still_expires(bot):
    deal_game(bot, ANN, BOB)
    bot.set_connected("telegram", is_up=False)
    bot.database.commit_fault_injector.scripted_faults = ["slow"]
    send_command(bot, ANN, "/pause")
    bot.set_connected("telegram", is_up=True)
    send_command(bot, CAT, "/play", TELEGRAM_TOPIC)
    invariants.assert_all_tables_close(bot)


def test_pause_preserves_dos_grace_period(bot):
    get_state = deal_game(bot, ANN, BOB, game="dos")
    play_until(bot, get_state, lambda s: any(seat.timing.exposure for seat in s.table.seats))
    table = get_state().table
    catcher = next(seat.user for seat in table.seats if not seat.timing.exposure)
    send_command(bot, catcher, "/pause")  # This hides the opponent's Dos button.
    bot.advance_time(60)
    assert find_error_code(send_callback(bot, catcher, "press", table.id)) == "too_early"
    bot.advance_time(3)
    send_callback(bot, catcher, "resume", table.id)
    assert find_error_code(send_callback(bot, catcher, "press", table.id)) == "too_early"
    bot.advance_time(CALL_GRACE_SECONDS)
    assert not send_callback(bot, catcher, "press", table.id)


# Seats


def test_first_player_to_return_with_move_becomes_host(bot):
    get_state = deal_game(bot, ANN, BOB, CAT)
    while not get_state().table.is_everyone_away:
        bot.advance_time(30)
    seat_index = get_state().game.waiting_on[0]
    table, view = get_state().table, get_state().get_view(seat_index)
    other_person_ids = [
        seat.person.id for seat in table.seats if seat is not table.seats[seat_index]
    ]
    bot.run_coroutine(
        bot.app.tables.apply_operation(
            table.id, lambda s, _: s.with_table(replace(s.table, host_id=other_person_ids[0]))
        )
    )
    user = table.seats[seat_index].user
    bot.enqueue_callback(
        user,
        None,
        str(
            CallbackData.from_moves(
                table.id, view.turn, table.seats[seat_index].activity.move_count, view.legal[:1]
            )
        ),
    )
    bot.run_until_idle()
    assert get_state().is_host(user)


def test_player_away_at_game_end_can_join_rematch(bot):
    get_state = deal_game(bot, ANN, BOB, CAT, settings=["turn=30"])
    while not is_game_over(get_state()):
        current_seat = get_state().table.seats[get_state().game.waiting_on[0]]
        bot.advance_time(10) if current_seat.user == CAT else play_move(bot, get_state())
    assert get_state().table.seats[2].status.is_away
    assert "seat at the rematch" in send_command(bot, CAT, "/join")
    assert "left the game" in bot.platforms["telegram"].list_messages(TELEGRAM_GROUP)[0][1].text
    send_callback(bot, ANN, "rematch", get_state().table.id)
    assert (
        bot.app.tables.find_latest_in_channel(TELEGRAM_GROUP).table.find_seat_index(CAT) is not None
    )


def test_invitation_uses_table_language(bot):
    send_command(bot, ANN, "/play")
    table = bot.app.tables.find_latest_in_channel(TELEGRAM_GROUP).table
    send_callback(bot, ANN, "set", table.id, "language=ru")
    assert Translator("ru")("The code works until the deal.") in send_callback(
        bot, ANN, "invite", table.id
    )


@pytest.mark.parametrize("is_dealt", [False, True])
def test_leaving_private_table_releases_creator_and_guests_continue(bot, is_dealt):
    if is_dealt:
        deal_game(bot, ANN, BOB, CAT, channel=None)
    else:
        send_command(bot, ANN, "/play", None)
        send_command(
            bot,
            BOB,
            f"/join {bot.app.tables.list_for_user(ANN)[0].table.enrollment.invite_code}",
            None,
        )
    send_command(bot, ANN, "/leave", None)
    guest_table_id = bot.app.tables.list_for_user(BOB)[0].table.id
    assert not send_command(bot, ANN, "/play", None)
    bot.crash_and_restart()
    assert [state.table.id for state in bot.app.tables.list_for_user(BOB)] == [guest_table_id]
    assert bot.app.tables.list_for_user(ANN)
    if is_dealt:
        play_until(bot, lambda: bot.app.tables.by_id[guest_table_id], is_game_over)
        assert not send_callback(bot, BOB, "rematch", guest_table_id, channel=None)
