"""Invariants that must hold once fault injection stops."""

import asyncio

from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.features.tables.models import Stage
from bot.features.tables.scheduler import DeadlineScheduler
from bot.features.tables.views import screens
from tests.support.app_harness import list_buttons
from tests.support.moves import render_expected_hand
from tests.support.simulation.ledger import get_table_id

DAY_SECONDS = 86400


def stop_fault_injection(bot):
    bot.steps_until_crash = None
    bot.database.fault_injector.stop()
    bot.database.commit_fault_injector.stop()
    for name, platform in bot.platforms.items():
        platform.fault_injector.stop()
        platform.muted_until.clear()
        if not platform.is_up:
            bot.set_connected(name, is_up=True)


def _has_pending_work(bot):
    lanes = [
        lane for queue in bot.app.delivery.queues.values() for lane in queue._chat_queues.values()
    ]
    return asyncio.all_tasks(bot.loop) or any(job.is_pending for lane in lanes for job in lane.jobs)


def assert_screens_converge(bot, blocked_users=()):
    """Assert that every message eventually shows the current state, with no stale copies.

    `blocked_users` closed their private chat and have not sent a message since.
    """
    stop_fault_injection(bot)
    bot.run_until_idle()
    # A rate-limited board lags behind a game between computer players until that game ends.
    for _ in range(8000):
        if not _has_pending_work(bot):
            break
        bot.advance_time(0.5)
    assert not _has_pending_work(bot), "sends are still pending after 4000 seconds"
    for state in bot.app.tables.by_id.values():
        if not state.table.close_reason:
            _assert_table_displayed(bot, state, blocked_users)
    by_table = bot.app.delivery.reconciler.messages.values()
    messages = [message for table_messages in by_table for message in table_messages.values()]
    assert all(message.plan for message in messages), "a live message has no planned content"
    in_use = {(message.address.platform, message.ref) for message in messages}
    for name, platform in bot.platforms.items():
        for message_ref, screen in platform.messages.items():
            is_expected = (
                (name, message_ref) in in_use
                or message_ref in platform.orphaned_refs
                or message_ref in platform.reply_refs
            )
            if not is_expected:
                assert "🔔" not in screen.text, f"a reminder was not deleted: {screen}"
                is_live = get_table_id(screen) in bot.app.tables.by_id and _is_live_screen(screen)
                assert not is_live or _is_unreachable(platform, screen.address), (
                    f"a duplicate live message remains: {screen}"
                )


def _is_live_screen(screen):
    return any(
        CallbackData.parse(button.data).source for button in list_buttons(screen) if button.data
    )


def _is_unreachable(platform, recipient):
    return recipient in platform.unreachable or (
        isinstance(recipient, Channel) and recipient.group_id in platform.migrations
    )


def _assert_table_displayed(bot, state, blocked_users):
    table, game = state.table, state.game
    expected_screens = (
        [screens.render_board(table, game and game.view(None))] if table.location.channel else []
    )
    for seat_index, seat in enumerate(table.seats):
        if not seat.user:
            continue
        expected_screens.append(render_expected_hand(state, seat_index))
        is_on_turn = table.stage is Stage.PLAYING and seat_index in game.waiting_on
        assert bool(seat.timing.turn) == is_on_turn
        assert not is_on_turn or seat.timing.turn.clock_started_at is not None, (
            "a turn's clock never started"
        )
    for screen in expected_screens:
        platform = bot.platforms[screen.address.platform]
        reconciler = bot.app.delivery.reconciler
        message = reconciler.find_message(table.id, screen.address)
        copies = reconciler.messages[table.id].values()
        message_ref = next(
            (m for m in copies if m.address == screen.address and m.is_ephemeral and m.plan),
            message,
        ).ref
        message_ref = message_ref or message.ref  # an expired ephemeral copy yields to the DM
        is_unreachable = message_ref == message.ref and (
            _is_unreachable(platform, screen.address) or screen.address in blocked_users
        )
        # The bot detects that a message was deleted only when it next edits it.
        if not is_unreachable and message_ref not in platform.deleted_refs:
            bot.coverage["screens converged"] += 1
            assert platform.messages.get(message_ref) == screen, (
                f"{screen.address} shows a stale screen"
            )


def assert_all_tables_close(bot):
    """Assert that without input every table finishes or expires and releases its resources."""
    stop_fault_injection(bot)
    bot.advance_time(
        16 * DAY_SECONDS
    )  # a week to expire, and another if a lost commit is then found
    app, delivery = bot.app, bot.app.delivery
    assert not app.tables.by_id, [state.table for state in app.tables.by_id.values()]
    leftovers = {
        "tasks": asyncio.all_tasks(bot.loop),
        "timers": [timer for *_, timer in bot.clock.timers if timer.callback],
        "lanes": [lane for queue in delivery.queues.values() for lane in queue._chat_queues],
        "live messages": delivery.reconciler.messages,
        "answers": delivery._reply_jobs,
        "locks": app.tables._locks,
        "index": app.tables._index,
        "deadlines": [
            *app.services[DeadlineScheduler]._scheduler._timers,
            *app.services[DeadlineScheduler]._scheduler._running_keys,
            *app.services[DeadlineScheduler]._scheduler._retry_times,
        ],
    }
    assert not any(leftovers.values()), leftovers


def assert_no_table_rows(bot):
    if bot.coverage["store: response lost"]:  # the bot may be unaware of a stored table
        bot.crash_and_restart()
        assert_all_tables_close(bot)
    for name in ("tables", "moves", "messages"):
        assert not bot.database.fetch_rows(f"SELECT * FROM {name}")


def assert_results_counted_once(bot):
    entries = bot.ledger.entries.values()
    finished = [
        e for e in entries if e.table.stage is Stage.OVER and not e.table.settings.is_lesson
    ]
    assert all(e.table.stage is Stage.OVER for e in entries if e.seed and e.positions[-1].result)
    records = [record for (record,) in bot.database.fetch_rows("SELECT record FROM games")]
    assert len(records) == len(finished)
    assert all(sum(entry.seed in record for record in records) == 1 for entry in finished)
    seated_ids = sorted(seat.person.id for e in finished for seat in e.table.seats if seat.person)
    assert (
        sorted(person for (person,) in bot.database.fetch_rows("SELECT person FROM results"))
        == seated_ids
    )
    rated_counts = bot.database.fetch_rows(
        "SELECT person, COUNT(*) FROM results WHERE rated GROUP BY 1"
    )
    standings_query = "SELECT person, SUM(games) FROM standings WHERE month = '' GROUP BY 1"
    assert bot.database.fetch_rows(standings_query) == rated_counts


def assert_group_keeps_games(bot, channel):
    """Assert that all of a group's games belong to its current id, despite any migrations."""
    query = "SELECT address FROM chats JOIN games ON games.chat = chats.id WHERE NOT private AND "
    assert {*bot.database.fetch_rows(f"{query} platform = '{channel.platform}'")} <= {
        (channel.group_id,)
    }
