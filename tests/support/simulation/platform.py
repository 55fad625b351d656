"""A simulated platform that injects every kind of send error and checks the rate limits."""

import itertools
from collections import defaultdict
from dataclasses import replace

from bot.commands import Group
from bot.core import Channel
from bot.delivery.sender import (
    EPHEMERAL_PREFIX,
    AttachmentRejectedError,
    ChatMigratedError,
    ChatUnreachableError,
    MessageNotFoundError,
    RateLimitError,
    SendError,
    SendPermissionError,
)
from tests.support.simulation.runtime import FaultInjector

SEND_FAULTS = ("rejected", "response lost", "slow", "slow response", "wait", "picture refused")


class FakeSupergroup(Group):
    """A group that can report the id it had before a migration."""

    may_have_migrated = True

    def __init__(self, group_id, migrations):
        self.group_id, self.migrations = group_id, migrations

    async def find_former_id(self, group_ids):
        return next(
            (group_id for group_id in group_ids if self.migrations.get(group_id) == self.group_id),
            "",
        )


class SimulatedPlatform:
    def __init__(self, bot, rate_limits, supports_ephemeral):
        self.bot, self.rate_limits, self.supports_ephemeral = bot, rate_limits, supports_ephemeral
        self.fault_injector = FaultInjector(bot.clock, bot.rng)
        self.messages = {}  # the current screens, by message reference
        self.history = []  # every (reference, screen) sent with buttons
        self.reply_refs = set()  # messages that the bot never updates
        self.orphaned_refs = set()  # messages unknown to the bot, or not deletable
        self.deleted_refs = set()  # messages that a user deleted
        self.unreachable, self.migrations, self.is_up = set(), {}, True
        self.muted_until = {}  # by channel: when the bot may send again
        self.should_reject = lambda screen: False
        self._ref_counter = itertools.count(1)
        self.reset_rate_limits()

    def reset_rate_limits(self):
        """Clear the send history, which a restarted process cannot know."""
        self._send_times, self._retry_times, self._in_flight = defaultdict(list), {}, set()

    def build_share_link(self, payload, text):
        return ""

    def build_link(self, payload):
        return f"https://chat.invalid/bot?start={payload}"

    async def post_message(self, screen, png):
        message_ref, is_confirmed = str(next(self._ref_counter)), False
        if self.bot.is_reply(screen):
            self.reply_refs.add(message_ref)
        try:
            await self._simulate_call(
                screen.address, screen, png, lambda: self.store_message(message_ref, screen)
            )
            is_confirmed = True
        finally:
            if not is_confirmed:
                self.orphaned_refs.add(message_ref)
        return message_ref

    async def edit_message(self, message_ref, screen, png):
        def apply_change():
            if message_ref not in self.messages:
                self.bot.coverage["send: message not found"] += 1
                raise MessageNotFoundError
            is_same_chat = self.messages[message_ref].address == screen.address
            self.bot.check_invariant(
                is_same_chat, f"a screen for {screen.address} was put in another chat's message"
            )
            self.store_message(message_ref, screen)

        await self._simulate_call(
            None if message_ref.startswith(EPHEMERAL_PREFIX) else screen.address,
            screen,
            png,
            apply_change,
        )

    async def delete_message(self, address, message_ref):
        try:
            await self._simulate_call(
                address, None, None, lambda: self.messages.pop(message_ref, None)
            )
        except SendError:
            self.orphaned_refs.add(message_ref)
            raise

    def store_ephemeral(self, screen):
        message_ref = f"{EPHEMERAL_PREFIX}{next(self._ref_counter)}"
        self.reply_refs.add(message_ref)
        self.store_message(message_ref, screen)
        return message_ref

    def store_message(self, message_ref, screen):
        self.messages[message_ref] = screen
        if screen.rows:
            self.history.append((message_ref, screen))

    def list_messages(self, recipient):
        return [
            (message_ref, screen)
            for message_ref, screen in self.messages.items()
            if screen.address == recipient
        ]

    async def _simulate_call(self, recipient, screen, png, apply_change):
        bot = self.bot
        bot.raise_if_terminating()
        if screen and not bot.is_reply(screen):
            bot.ledger.check_screen(screen)
        lane = self._check_rate_limits(recipient or screen.address)
        fault = self.fault_injector.next_fault()
        if fault:
            bot.coverage[f"send: {fault}"] += 1
        try:
            await bot.clock.sleep(bot.rng.uniform(0.5, 9) if fault == "slow" else 0)
            try:
                self._raise_if_rejected(recipient, screen, png, fault, lane)
                apply_change()
            finally:
                if not bot.is_terminating:
                    await bot.clock.sleep(
                        bot.rng.uniform(0.5, 9) if fault == "slow response" else 0
                    )
        finally:
            self._in_flight.discard(lane)
        if fault == "response lost":
            raise SendError("timed out")

    def _raise_if_rejected(self, recipient, screen, png, fault, lane):
        if fault == "rejected" or not self.is_up or (screen and self.should_reject(screen)):
            raise SendError("502")
        if fault == "wait":
            seconds = self.bot.rng.choice((1, 7, 35))
            self._retry_times[lane] = self.bot.clock.time + seconds
            raise RateLimitError(seconds)
        if isinstance(recipient, Channel) and recipient.group_id in self.migrations:
            self.bot.coverage["send: migrated"] += 1
            raise ChatMigratedError(self.migrations[recipient.group_id])
        if recipient in self.unreachable:
            self.bot.coverage["send: unreachable"] += 1
            raise ChatUnreachableError
        if self.bot.clock.time < self.muted_until.get(recipient, 0):
            self.bot.coverage["send: muted"] += 1
            raise SendPermissionError
        if fault == "picture refused" and png:
            raise AttachmentRejectedError

    def _check_rate_limits(self, recipient):
        bot, now, is_public = self.bot, self.bot.clock.time, isinstance(recipient, Channel)
        lane = (
            replace(recipient, channel_id="")
            if is_public and not self.rate_limits.per_channel
            else recipient
        )
        bot.check_invariant(lane not in self._in_flight, f"concurrent sends to {lane}")
        bot.check_invariant(
            now >= self._retry_times.get(lane, 0),
            f"{lane} was sent to before its retry delay elapsed",
        )
        self._in_flight.add(lane)
        chat_limits = self.rate_limits.group if is_public else self.rate_limits.private
        for key, limits in ((lane, chat_limits), ("the platform", self.rate_limits.overall)):
            send_times = self._send_times[key]
            for limit in limits:
                is_within_limit = (
                    len(send_times) < limit.max_sends
                    or send_times[-limit.max_sends] + limit.seconds <= now + 1e-4
                )
                bot.check_invariant(is_within_limit, f"{key} got more than {limit}")
            send_times.append(now)
        return lane
