"""One platform's rate-limited priority queue of sends. Each chat sends one at a time."""

import asyncio
import heapq
import itertools
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from bot.core import Address, Channel, Clock, Timer
from bot.core.errors import describe_error
from bot.core.logs import get_logger
from bot.core.tasks import TaskSet
from bot.delivery.rate_limits import ChatWindow, GlobalWindow
from bot.delivery.sender import RateLimitError, RateLimits, Sender, SendError, SendPermissionError

log = get_logger(__name__)

Send = Callable[[Sender], Awaitable[None]]
# The lowest is sent first. The tier is 0 for the current player's hand, 2 for a message that is
# probably up to date, and 1 otherwise. The timestamp orders the jobs of a tier, oldest first.
Priority = tuple[int, float]
BACKGROUND_DELAY_SECONDS = 12.0  # boards take priority over background sends by this much
_MAX_BACKOFF_SECONDS, _MAX_FORBIDDEN_BACKOFF_SECONDS = 30.0, 300.0
_MAX_CHAT_PAUSE_SECONDS = 1.0  # so that one failing message does not block its chat
_IDLE_CHAT_TTL_SECONDS = 300.0  # an idle chat's queue is kept, so no timer fires between moves
_MAX_SKIPPED_JOBS = 5  # per dispatch, so that startup does not delay callbacks
_LAG_TTL_SECONDS = 10.0  # how long a lag measurement stays valid


class Job(ABC):
    """A unit of sending. It stays in its chat's queue while `is_pending` is true."""

    __slots__ = ("address", "ephemeral_channel", "failure_count", "is_forbidden", "retry_at")

    def __init__(self, address: Address, ephemeral_channel: Channel | None = None) -> None:
        self.address = address
        self.ephemeral_channel = ephemeral_channel  # the group that shows an ephemeral message
        self.failure_count, self.retry_at = 0, 0.0
        self.is_forbidden = False  # the last attempt failed for lack of permission

    @abstractmethod
    def get_priority(self) -> Priority: ...

    def get_earliest_send_time(self, rate_limits: RateLimits, now: float) -> float:
        return 0.0

    @abstractmethod
    def prepare_send(self) -> Send | None:
        """Return the next platform call, built from the newest state, or None.

        The call raises `SendError` to be retried.
        """

    @property
    @abstractmethod
    def is_pending(self) -> bool: ...

    @property
    def is_background(self) -> bool:
        """Whether the job has low priority because no user is waiting for it."""
        return False


@dataclass(eq=False, slots=True)
class _ChatQueue:
    """One chat's jobs and rate limit window."""

    key: Address
    window: ChatWindow
    jobs: dict[Job, None] = field(default_factory=dict)
    is_busy: bool = False
    paused_until: float = 0.0  # set after a failed send
    entry_id: int = 0  # identifies its one valid entry in the ready heap
    ready_since: float | None = None
    timer: Timer | None = None


class SendQueue:
    def __init__(self, clock: Clock, tasks: TaskSet) -> None:
        self.send_count = self.error_count = self.rate_limited_count = 0
        self.sender: Sender | None = None
        self._clock, self._tasks = clock, tasks
        self._limits, self._global_window = RateLimits(), GlobalWindow(())
        self._chat_queues: dict[Address, _ChatQueue] = {}
        self._ready_heap: list[tuple[Priority, int, _ChatQueue, Job]] = []
        self._entry_ids = itertools.count(1)
        self._timer: Timer | None = None
        self._is_dispatch_scheduled = False
        self._lag = (0.0, 0.0)  # the time and the wait of the last foreground send

    def attach_sender(self, sender: Sender, rate_limits: RateLimits) -> None:
        self.sender = sender
        if rate_limits != self._limits:
            jobs = [job for chat_queue in self._chat_queues.values() for job in chat_queue.jobs]
            self._cancel_timers()
            self._limits, self._global_window = rate_limits, GlobalWindow(rate_limits.overall)
            self._chat_queues.clear()
            for job in jobs:
                self._get_chat_queue(job).jobs[job] = None
        for chat_queue in list(self._chat_queues.values()):
            self._schedule_chat(chat_queue)
        self.dispatch_jobs()

    def detach_sender(self) -> None:
        self.sender = None
        self._cancel_timers()

    def _cancel_timers(self) -> None:
        self._ready_heap.clear()
        for timer in (self._timer, *(queue.timer for queue in self._chat_queues.values())):
            if timer:
                timer.cancel()

    @property
    def lag_seconds(self) -> float:
        """How long the last recent foreground send waited for the global rate limit."""
        measured_at, lag_seconds = self._lag
        return lag_seconds if self._clock.now() - measured_at < _LAG_TTL_SECONDS else 0.0

    def list_jobs(self, address: Address) -> list[Job]:
        chat_queue = self._chat_queues.get(self._get_queue_key(address))
        return list(chat_queue.jobs) if chat_queue else []

    def add_job(self, job: Job) -> None:
        """Queue `job` or update its priority. Call `dispatch_jobs` after a batch of these."""
        chat_queue = self._get_chat_queue(job)
        chat_queue.jobs[job] = None
        self._schedule_chat(chat_queue)

    def submit_job(self, job: Job) -> None:
        self.add_job(job)
        self.dispatch_jobs()

    def dispatch_jobs(self) -> None:
        if self._timer:
            self._timer.cancel()
        skipped_count = 0
        while self._ready_heap and self.sender:
            _, entry_id, chat_queue, job = self._ready_heap[0]
            if entry_id != chat_queue.entry_id:
                heapq.heappop(self._ready_heap)
                continue
            now = self._clock.now()
            send_at = self._global_window.get_next_send_time(job.is_background)
            if send_at > now:
                self._timer = self._clock.call_at(send_at, self.dispatch_jobs)
                return
            heapq.heappop(self._ready_heap)
            is_due = job.get_earliest_send_time(self._limits, now) <= now
            if is_due and (send := job.prepare_send()):
                if not job.is_background:
                    self._lag = now, now - (chat_queue.ready_since or now)
                chat_queue.is_busy, chat_queue.ready_since = True, None
                self._global_window.record_start(chat_queue, now)
                self._tasks.spawn(self._run_send(chat_queue, job, send, self.sender))
            else:
                self._schedule_chat(chat_queue)
                if (skipped_count := skipped_count + 1) == _MAX_SKIPPED_JOBS:
                    break
        if self._ready_heap and self.sender and not self._is_dispatch_scheduled:
            self._is_dispatch_scheduled = True
            self._tasks.spawn(self._resume_dispatch())

    async def _resume_dispatch(self) -> None:
        await asyncio.sleep(0)
        self._is_dispatch_scheduled = False
        self.dispatch_jobs()

    def _get_queue_key(self, address: Address) -> Address:
        if isinstance(address, Channel) and not self._limits.per_channel:
            return replace(address, channel_id="")
        return address

    def _get_chat_queue(self, job: Job) -> _ChatQueue:
        channel = job.ephemeral_channel if self._limits.ephemeral_in_group else None
        address = channel or job.address
        key = self._get_queue_key(address)
        if key not in self._chat_queues:
            limits = self._limits.group if isinstance(address, Channel) else self._limits.private
            window = ChatWindow(limits, is_paced=isinstance(address, Channel))
            self._chat_queues[key] = _ChatQueue(key, window)
        return self._chat_queues[key]

    def _schedule_chat(self, chat_queue: _ChatQueue) -> None:
        """Push the chat's top-priority due job onto the ready heap, or set a timer for it."""
        if chat_queue.is_busy:
            return
        chat_queue.entry_id = next(self._entry_ids)
        chat_queue.jobs = {job: None for job in chat_queue.jobs if job.is_pending}
        if chat_queue.timer:
            chat_queue.timer.cancel()
        now = self._clock.now()
        due_times = {job: self._get_due_time(chat_queue, job, now) for job in chat_queue.jobs}
        if not self.sender and chat_queue.jobs:
            return
        if due_jobs := [job for job, due_at in due_times.items() if due_at <= now]:
            job = min(due_jobs, key=lambda job: job.get_priority())
            chat_queue.ready_since = None if job.is_background else chat_queue.ready_since or now
            entry = job.get_priority(), chat_queue.entry_id, chat_queue, job
            heapq.heappush(self._ready_heap, entry)
            return
        chat_queue.ready_since = None
        expires_at = max(chat_queue.window.get_expiry_time(), chat_queue.paused_until)
        next_event_at = min(due_times.values(), default=expires_at)
        if next_event_at > now and self.sender:
            due_at = next_event_at if due_times else next_event_at + _IDLE_CHAT_TTL_SECONDS
            chat_queue.timer = self._clock.call_at(due_at, lambda: self._dispatch_chat(chat_queue))
        elif self._chat_queues.get(chat_queue.key) is chat_queue:
            del self._chat_queues[chat_queue.key]

    def _get_due_time(self, chat_queue: _ChatQueue, job: Job, now: float) -> float:
        send_at = chat_queue.window.get_next_send_time(job.is_background)
        earliest_at = job.get_earliest_send_time(self._limits, now)
        return max(send_at, chat_queue.paused_until, job.retry_at, earliest_at)

    def _dispatch_chat(self, chat_queue: _ChatQueue) -> None:
        self._schedule_chat(chat_queue)
        self.dispatch_jobs()

    async def _run_send(self, chat_queue: _ChatQueue, job: Job, send: Send, sender: Sender) -> None:
        self.send_count += 1
        try:
            await send(sender)
            job.failure_count, job.is_forbidden = 0, False
        except RateLimitError as rate_limit_error:
            self.error_count += 1
            self.record_rate_limit(
                job.address.platform, describe_address(job.address), rate_limit_error.seconds
            )
            chat_queue.window.lower_limit(self._clock.now())
            chat_queue.paused_until = self._clock.now() + rate_limit_error.seconds
        except Exception as error:
            self._apply_backoff(chat_queue, job, error)
        # The send is counted at its end time, because the platform received it no later than that.
        chat_queue.window.record_send(self._clock.now())
        self._global_window.record_end(chat_queue, self._clock.now())
        chat_queue.is_busy = False
        self._dispatch_chat(chat_queue)

    def _apply_backoff(self, chat_queue: _ChatQueue, job: Job, error: Exception) -> None:
        is_forbidden, now = isinstance(error, SendPermissionError), self._clock.now()
        if not is_forbidden:
            cause = str(error) if isinstance(error, SendError) else describe_error(error)
            log.warning("send_failed", platform=job.address.platform, error=cause)
        elif not job.is_forbidden:
            log_rejected_send(job.address, error, "retry")
        self.error_count += 1
        job.failure_count, job.is_forbidden = job.failure_count + 1, is_forbidden
        max_backoff = _MAX_FORBIDDEN_BACKOFF_SECONDS if is_forbidden else _MAX_BACKOFF_SECONDS
        backoff = min(max_backoff, 2.0 ** min(job.failure_count - 2, 9))
        job.retry_at = now + backoff
        chat_queue.paused_until = now + min(backoff, _MAX_CHAT_PAUSE_SECONDS)

    def record_rate_limit(self, platform: str, chat_label: str, seconds: float) -> None:
        self.rate_limited_count += 1
        log.warning("rate_limited", platform=platform, chat=chat_label, seconds=f"{seconds:g}")


def describe_address(address: Address) -> str:
    """Return the label of `address` for the log, which never contains a user id."""
    return address.group_id if isinstance(address, Channel) else "private"


def log_rejected_send(address: Address, error: Exception, action: str) -> None:
    """Log that the platform rejected a send with `error`, and the `action` taken."""
    log.info(
        "send_refused",
        platform=address.platform,
        chat=describe_address(address),
        action=action,
        error=str(error),
    )
