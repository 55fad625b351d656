"""Simulates the bot as a process that can be killed between any two event loop steps."""

import asyncio
import itertools
import logging
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from random import Random
from typing import NamedTuple
from unittest.mock import patch

from bot.adapters.discord.sender import RATE_LIMITS as DISCORD_RATE_LIMITS
from bot.adapters.telegram.sender import RATE_LIMITS as TELEGRAM_RATE_LIMITS
from bot.app import App
from bot.commands import Request
from bot.config import Config
from bot.core import Channel, PrivateScreen, User
from bot.delivery.sender import EPHEMERAL_PREFIX, RateLimits
from bot.features.review.review_queue import ReviewQueue
from bot.features.tables.scheduler import DeadlineScheduler
from bot.repositories import Repositories
from tests.support import leak_checks
from tests.support.app_harness import TEST_DELAYS
from tests.support.seeded_secrets import build_seeded_secrets
from tests.support.simulation.ledger import ADMINS, Ledger
from tests.support.simulation.platform import FakeSupergroup, SimulatedPlatform
from tests.support.simulation.runtime import (
    FakeReviewPool,
    FakeSearchPool,
    SimulatedClock,
    SimulatedDatabase,
    SkewedClock,
    SteppedLoop,
    render_fake_png,
)

_MAX_STEPS = 3000  # without the clock advancing
_MAX_TIMERS = 30_000  # per `advance_time` call


class PendingRequest(NamedTuple):
    user: User
    idempotency_key: object  # may apply one move at most; None if repeatable
    text: str


class SimulatedBot(logging.Handler):
    """The app on a stepped event loop.

    It runs only in `run_until_idle` and `advance_time`, so requests enqueued together race.
    """

    def __init__(self, seed=0, rate_limited=False):
        super().__init__()
        self.rng, self.clock, self.loop = Random(seed), SimulatedClock(1_800_000_000), SteppedLoop()
        self.coverage, self.violations, self.id_counter = Counter(), [], itertools.count(1)
        self.ledger, self.database = Ledger(self), SimulatedDatabase(self)
        self.platforms = {
            "telegram": SimulatedPlatform(
                self,
                TELEGRAM_RATE_LIMITS if rate_limited else RateLimits(),
                supports_ephemeral=False,
            ),
            "discord": SimulatedPlatform(
                self, DISCORD_RATE_LIMITS if rate_limited else RateLimits(), supports_ephemeral=True
            ),
        }
        self.pending_requests, self.up_since, self._replies = {}, {}, {}
        self.steps_until_crash, self.downtime, self.is_terminating = None, 0, False
        self.clock_skew = 0  # applied at the next start
        self.loop.set_exception_handler(lambda _, context: self.violations.append(repr(context)))
        self._exit_stack = ExitStack()

    def __enter__(self):
        rng, log = self.rng, logging.getLogger("bot")
        secrets = build_seeded_secrets(rng)
        self._exit_stack.enter_context(
            patch("bot.features.tables.operations.lobby.secrets", secrets)
        )
        self._exit_stack.enter_context(
            patch("bot.features.tables.operations.settings.Random", lambda: rng)
        )
        self._exit_stack.enter_context(patch.multiple(log, handlers=[self], propagate=False))
        self._start_process()
        return self

    def __exit__(self, *exc_info):
        with self._exit_stack:
            self._kill_process()
            self.loop.close()
            self.database.close()

    def check_invariant(self, condition, message):
        """Record `message` if `condition` is false. The bot would catch an `AssertionError`."""
        if not condition:
            self.violations.append(message)

    def emit(self, record):
        line = record.getMessage()
        self.check_invariant(record.levelno < logging.ERROR, f"logged: {line}")
        self.check_invariant(
            not (leak_checks.find_cards(line) or self.ledger.contains_live_seed(line)),
            f"logged: {line}",
        )

    # Execution

    def run_until_idle(self):
        """Step the event loop until every task is waiting for the clock."""
        for _ in range(_MAX_STEPS):
            assert not self.violations, self.violations[0]
            if not self.loop.has_ready_callbacks:
                return
            self.loop.run_step()
            if self.steps_until_crash is not None:
                self.steps_until_crash -= 1
                if self.steps_until_crash <= 0:
                    self.crash_and_restart(self.downtime)
        raise AssertionError(f"the event loop is still busy after {_MAX_STEPS} steps")

    def advance_time(self, seconds):
        end_time = self.clock.time + seconds
        self.run_until_idle()
        for _ in range(_MAX_TIMERS):
            if not (callback := self.clock.advance_to_next_timer(end_time)):
                return
            self.loop.call_soon(callback)
            self.run_until_idle()
        raise AssertionError(f"more than {_MAX_TIMERS} timers fired in {seconds} seconds")

    def run_coroutine(self, coroutine):
        task = self.loop.create_task(coroutine)
        self.run_until_idle()
        return task.result() if task.done() and not task.cancelled() else None

    def raise_if_terminating(self):
        """Raise `CancelledError` while the process is being killed, to prevent side effects."""
        if self.is_terminating:
            raise asyncio.CancelledError

    def crash_and_restart(self, downtime=0):
        self.coverage["crash"] += 1
        self.coverage["crash with work in flight"] += bool(asyncio.all_tasks(self.loop))
        self._kill_process()
        recorded = self.database.fetch_rows("SELECT platform, ref FROM messages")
        for name, platform in self.platforms.items():
            platform.orphaned_refs |= {
                message_ref
                for message_ref in platform.messages
                if (name, message_ref) not in recorded
            }
            platform.reset_rate_limits()
        self.clock.time += downtime
        self._start_process()

    def _kill_process(self):
        self.is_terminating, self.steps_until_crash = True, None
        while (tasks := asyncio.all_tasks(self.loop)) or self.loop.has_ready_callbacks:
            for task in tasks:
                task.cancel()
            self.loop.run_step()
        self.clock.timers.clear()
        self.is_terminating = False

    def _start_process(self):
        config = Config(database=":memory:")
        clock = SkewedClock(self.clock, self.clock_skew)
        self.app = app = App(config, Repositories(self.database), clock, TEST_DELAYS, None, True)
        app.services[DeadlineScheduler].search_pool, app.delivery.render_pool.render_png = (
            FakeSearchPool(self.clock),
            render_fake_png,
        )
        app.services[ReviewQueue]._pool = FakeReviewPool(self.clock)
        states = app.tables.by_id
        app.tables.on_changed.append(
            lambda table_id, _: (
                table_id in states and self.ledger.check_state_committed(states[table_id])
            )
        )
        self.up_since = dict.fromkeys(self.platforms, clock.now())

        async def start_app():
            # Suppress database faults here: a real bot would exit and be restarted.
            with patch.object(self.database.fault_injector, "next_fault", lambda: None):
                await app.delivery.restore_messages()
                await app.tables.load_tables()
            for name, platform in self.platforms.items():
                app.delivery.attach_sender(name, platform)
                await app.dispatcher.handle_connection_change(name, platform.is_up)

        self.run_coroutine(start_app())

    def set_connected(self, name, is_up):
        """Report a connection change as the adapters do. Only Discord detaches its sender."""
        platform = self.platforms[name]

        async def notify_app():
            if platform.supports_ephemeral and is_up:
                self.app.delivery.attach_sender(name, platform)
            elif platform.supports_ephemeral:
                self.app.delivery.detach_sender(name)
            await self.app.dispatcher.handle_connection_change(name, is_up)

        if is_up and not platform.is_up:
            self.up_since[name] = self.app.clock.now()
        platform.is_up = is_up
        self.loop.create_task(notify_app())

    # Requests. The `enqueue_*` methods return a task whose result is the reply.

    def build_request(self, user, channel, **overrides):
        async def is_admin():
            await asyncio.sleep(0)
            return user.id in ADMINS

        is_ephemeral = bool(channel) and self.platforms[user.platform].supports_ephemeral
        defaults = {
            "name": user.id.title(),
            "is_admin": is_admin,
            "supports_ephemeral": is_ephemeral,
        }
        if (
            channel
            and channel.group_id
            in (migrations := self.platforms[user.platform].migrations).values()
        ):
            defaults["group"] = FakeSupergroup(channel.group_id, migrations)
        return Request(
            user=user, channel=channel, title="Friends" if channel else "", **defaults | overrides
        )

    def enqueue_command(self, user, channel, line, **overrides):
        overrides = {"id": str(next(self.id_counter))} | overrides
        request = self.build_request(user, channel, **overrides)
        name, _, text = line.lstrip("/").partition(" ")
        idempotency_key = None if name == "dos" else (user, request.id)
        return self._enqueue_request(
            request,
            idempotency_key,
            lambda: self.app.dispatcher.handle_command(request, name, text),
            line,
        )

    def enqueue_callback(self, user, channel, data, message_ref=""):
        request = self.build_request(user, channel, message_ref=message_ref)
        idempotency_key = (user, data) if "|move|" in data else None
        return self._enqueue_request(
            request,
            idempotency_key,
            lambda: self.app.dispatcher.handle_callback(request, data),
            data,
        )

    def _enqueue_request(self, request, idempotency_key, dispatch, text):
        async def handle_request():
            self.raise_if_terminating()
            sent_at, reply = self.clock.time - request.age_seconds, await dispatch()
            is_fresh = self.clock.time == sent_at
            self.check_invariant(
                not (is_fresh and reply.error_code == "too_late"),
                "a move with no delay was rejected as too_late",
            )
            await self._deliver_reply(request, reply, text)
            return reply

        task = self.loop.create_task(handle_request())
        self.pending_requests[task] = PendingRequest(request.user, idempotency_key, text)
        task.add_done_callback(self.pending_requests.pop)
        return task

    async def _deliver_reply(self, request, reply, text):
        platform, screen = self.platforms[request.user.platform], reply.screen
        if not screen:
            return
        is_private = isinstance(screen, PrivateScreen)
        self.check_invariant(
            screen.address == (request.user if is_private else request.channel),
            "a reply has the wrong recipient",
        )
        if "rules" not in text and "help" not in text:  # these show example cards
            self.ledger.check_screen(
                screen, allowed_cards=leak_checks.find_cards(text) if is_private else frozenset()
            )
        if reply.fallback:
            self.check_invariant(
                not leak_checks.find_cards(reply.fallback.text),
                "the public fallback reply names a card",
            )
        if reply.is_notice and request.message_ref:
            return
        if is_private and request.supports_ephemeral:
            message_ref = platform.store_ephemeral(screen)
            if reply.hand_table_id:
                self.coverage["ephemeral hand"] += 1
                await self.app.delivery.reconciler.handle_message_used(
                    reply.hand_table_id, request.user, message_ref
                )
            return
        replaced_ref = (
            request.message_ref if reply.edit_source and is_private == (not request.channel) else ""
        )
        if (
            not await self._send_reply(screen, replaced_ref)
            and reply.fallback
            and not request.message_ref
        ):
            await self._send_reply(reply.fallback, "")

    async def _send_reply(self, screen, replaced_ref):
        self._replies[id(screen)] = screen
        return await self.app.delivery.send_reply(screen, replaced_ref)

    def is_reply(self, screen):
        return id(screen) in self._replies

    def get_callback_channel(self, message_ref, screen):
        """Return the channel that a click on this message comes from, or None if private."""
        if isinstance(screen.address, Channel):
            return screen.address
        return DISCORD_CHANNEL if message_ref.startswith(EPHEMERAL_PREFIX) else None


TELEGRAM_GROUP = Channel("telegram", "-1")
TELEGRAM_TOPIC = replace(TELEGRAM_GROUP, channel_id="7")
DISCORD_CHANNEL = Channel("discord", "1", "2")
ANN, BOB, CAT, DAN = (User("telegram", name) for name in ("ann", "bob", "cat", "dan"))
EVE, FAY, GUS = (User("discord", name) for name in ("eve", "fay", "gus"))
