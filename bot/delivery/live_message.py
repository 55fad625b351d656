"""A message that is kept updated to its newest screen: a board, a hand or a reminder.

This module decides what to send and when. `message_state` lists the states and transitions.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bot.core import Clock, User
from bot.core.errors import describe_error
from bot.core.events import EventBus
from bot.core.logs import get_logger
from bot.core.models import Route
from bot.delivery.digest import compute_digest
from bot.delivery.listener import MessageListener
from bot.delivery.message_state import PostedCopy, Reachability, SendSchedule, WriteMode
from bot.delivery.one_time_jobs import DeleteJob
from bot.delivery.plan import MessagePlan, MessageRole, Progress
from bot.delivery.render_pool import RenderPool
from bot.delivery.send_attempt import SendAttempt
from bot.delivery.send_queue import BACKGROUND_DELAY_SECONDS, Job, Priority, Send, SendQueue
from bot.delivery.sender import EPHEMERAL_PREFIX, RateLimits
from bot.storage.messages import MessageRepository, StoredMessage

log = get_logger(__name__)

# If a chat allows no bursts, editing a waiting player's hand could delay the hand for their turn.
# So the edit is sent just after a move, before anyone can respond, or else once play is idle.
_AFTER_MOVE_SECONDS, _IDLE_PLAY_SECONDS = 1.5, 8.0
_INITIAL_PROGRESS = Progress(step=0, is_throttled=False, is_closed=False)


class MessageEnvironment(NamedTuple):
    """The collaborators that all live messages share."""

    repository: MessageRepository
    events: EventBus
    clock: Clock
    render_pool: RenderPool
    on_idle: Callable[[LiveMessage], None]


class LiveMessage(Job):
    __slots__ = (
        *("owner_id", "name", "is_ephemeral", "environment", "_queue"),
        *("plan", "progress", "listener"),  # set by `apply_plan`
        *("reachability", "copy", "schedule", "attempt", "text_until"),
    )
    listener: MessageListener

    def __init__(
        self, stored: StoredMessage, queue: SendQueue, environment: MessageEnvironment
    ) -> None:
        super().__init__(stored.recipient)
        self.owner_id, self.name = stored.owner_id, stored.name
        self.is_ephemeral = stored.ref.startswith(EPHEMERAL_PREFIX)  # never reposted
        self._queue, self.environment = queue, environment
        self.plan: MessagePlan | None = None  # None if the message should be deleted
        self.progress = _INITIAL_PROGRESS
        has_no_chat = isinstance(self.address, User) and not self.address.has_account
        self.reachability = Reachability.NO_CHAT if has_no_chat else Reachability.REACHABLE
        self.copy, self.schedule = PostedCopy(stored.ref), SendSchedule()
        self.attempt: SendAttempt | None = None
        self.text_until = 0.0  # no picture is sent before this time

    @property
    def ref(self) -> str:
        return self.copy.ref

    @property
    def role(self) -> MessageRole | None:
        return self.plan.role if self.plan else None

    @property
    def is_unreachable(self) -> bool:
        return self.reachability in (Reachability.UNREACHABLE, Reachability.NO_CHAT)

    @property
    def is_sending(self) -> bool:
        return self.attempt is not None

    # Methods for the reconciler

    def restore_digest(self, digest: int) -> None:
        self.copy.digest, self.copy.digest_ref = digest, self.ref
        self.schedule.is_likely_current = True

    def apply_plan(
        self, plan: MessagePlan | None, progress: Progress, listener: MessageListener
    ) -> None:
        schedule, previous_step = self.schedule, self.progress.step
        if self.plan:
            schedule.is_likely_current = False  # the owner changed after the restart
            if not plan:
                self.failure_count = 0  # failed edits do not mean that deleting it will fail
        self.plan, self.progress, self.listener = plan, progress, listener
        if self.attempt and self.attempt.render_task and self.role is MessageRole.TURN:
            self.attempt.render_task.cancel()
        schedule.is_move_only = 0 <= previous_step < progress.step
        is_new_deal = previous_step < 0 <= progress.step
        if is_new_deal and plan and plan.route is Route.DM and progress.human_count > 1:
            should_notify = self.ref and not plan.is_edit_only  # edits do not notify
            self.copy.mode = WriteMode.REPOST if should_notify else WriteMode.EDIT
        if plan and plan.is_paused:
            schedule.dirty_since = None
        else:
            self.mark_dirty()

    def stop_updates(self) -> None:
        """Stop updating the message, without deleting it from its chat."""
        self.plan, self.copy.ref = None, ""

    def allow_retry(self) -> None:
        if self.reachability is not Reachability.NO_CHAT:
            self.reachability = Reachability.RETRYING

    def request_repost(self) -> None:
        self.copy.mode = WriteMode.REPOST
        self.allow_retry()

    def force_resend(self) -> None:
        self.copy.digest = None
        self.enqueue()

    def replace_ref(self, ref: str) -> None:
        """Update the ephemeral message `ref` from now on, and delete the previous one."""
        if ref != self.ref:
            old_ref, self.copy.ref = self.ref, ref
            self.delete_copy(old_ref)
            self.enqueue()

    def retry_if_forbidden(self) -> None:
        """Retry a send that failed for lack of permission, which may have been restored."""
        if self.is_forbidden and self.is_pending:
            self.retry_at = 0.0
            self.enqueue()

    async def wait_for_send(self) -> None:
        """Wait until the send in flight, if any, has finished."""
        if attempt := self.attempt:
            attempt.finished = attempt.finished or asyncio.Event()
            await attempt.finished.wait()

    def enqueue(self) -> None:
        self.schedule.is_move_only = self.schedule.is_likely_current = False
        self.mark_dirty()
        self._queue.submit_job(self)

    def delete_copy(self, ref: str) -> None:
        """Queue the deletion of the duplicate message `ref`."""
        jobs = self._queue.list_jobs(self.address)
        if ref and not any(isinstance(job, DeleteJob) and job.message_ref == ref for job in jobs):
            now = self.environment.clock.now()
            self._queue.submit_job(
                DeleteJob(self.address, ref, lambda: ref != self.ref, now, self.ephemeral_channel)
            )

    def mark_dirty(self) -> None:
        if self.schedule.dirty_since is None:
            self.schedule.dirty_since = self.environment.clock.now()

    # Methods for the send queue

    @property
    def is_pending(self) -> bool:
        return self.schedule.dirty_since is not None

    @property
    def is_background(self) -> bool:
        plan = self.plan
        return not plan or plan.role is MessageRole.HAND or self.schedule.is_likely_current

    def get_priority(self) -> Priority:
        is_urgent = self.plan and self.plan.role is MessageRole.TURN
        if self.schedule.is_likely_current:
            return 2, float(not is_urgent)
        delay = BACKGROUND_DELAY_SECONDS * self.is_background
        return 0 if is_urgent else 1, (self.schedule.dirty_since or 0.0) + delay

    def get_earliest_send_time(self, rate_limits: RateLimits, now: float) -> float:
        if not (self.plan and self.progress.is_throttled and self.copy.edit_ref):
            return 0.0
        if self.plan.role is MessageRole.BOARD:
            return self.schedule.sent_at + rate_limits.board_edit_seconds
        if self.schedule.is_move_only and not rate_limits.allows_bursts and self.is_background:
            moved_at = self.progress.moved_at
            return 0.0 if now <= moved_at + _AFTER_MOVE_SECONDS else moved_at + _IDLE_PLAY_SECONDS
        return 0.0

    def prepare_send(self) -> Send | None:
        dirty_since, self.schedule.dirty_since = self.schedule.dirty_since, None
        if dirty_since is None:
            return None
        if not (attempt := self._build_attempt()):
            self.environment.on_idle(self)
            return None
        self.attempt = attempt
        if self.reachability is Reachability.RETRYING:
            self.reachability = Reachability.REACHABLE
        return partial(attempt.run, dirty_since)

    def _build_attempt(self) -> SendAttempt | None:
        plan, copy, step = self.plan, self.copy, self.progress.step
        if not plan:
            return SendAttempt(self) if copy.ref else None
        if plan.is_paused or (
            not copy.ref and (plan.is_edit_only or self.progress.is_closed_lobby)
        ):
            return None
        if self.is_unreachable:
            self.report_reachability(step, is_reachable=False)
            return None
        try:
            screen = plan.build_screen()
        except Exception as error:
            log.error("screen_failed", table=self.owner_id, error=describe_error(error))
            self.report_hand_delivery(step, delivered=False)
            return None
        digest = compute_digest(screen)
        if copy.current_digest == digest and copy.mode is WriteMode.EDIT:
            self.report_hand_delivery(step, delivered=True)
            return None
        return SendAttempt(self, screen, digest)

    # Reports to the listener

    def report_hand_delivery(self, step: int, delivered: bool) -> None:
        if self.plan and self.plan.route and isinstance(self.address, User):
            self.listener.record_hand_delivery(self.owner_id, self.address, step, delivered)

    def report_reachability(self, step: int, is_reachable: bool) -> None:
        if self.plan and isinstance(self.address, User) and not self.is_ephemeral:
            self.listener.record_dm_status(self.owner_id, self.address, is_reachable)
        self.report_hand_delivery(step, is_reachable)
