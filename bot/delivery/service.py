"""The delivery service for adapters and commands: a send queue per platform, and replies."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.core import Address, Clock, Screen
from bot.core.events import EventBus
from bot.core.tasks import TaskSet
from bot.delivery.one_time_jobs import CallJob, ReplyJob
from bot.delivery.reconciler import Reconciler
from bot.delivery.render_pool import RenderPool
from bot.delivery.send_queue import SendQueue
from bot.delivery.sender import RateLimits, Sender
from bot.storage.messages import MessageRepository

_DRAIN_TIMEOUT_SECONDS = 3.0
_MAX_QUEUED_REPLIES = 6  # per chat; more are dropped, so that boards are not starved
_MAX_LAG_SECONDS = 8.0  # no new table is opened while the send lag exceeds this


class Delivery:
    def __init__(
        self,
        repository: MessageRepository,
        events: EventBus,
        clock: Clock,
        tasks: TaskSet,
        rate_limits: RateLimits | None = None,
        render_pictures: bool = True,
    ) -> None:
        self.render_pool = RenderPool(render_pictures)
        self.queues: defaultdict[str, SendQueue] = defaultdict(lambda: SendQueue(clock, tasks))
        self.reconciler = Reconciler(self.queues, repository, events, clock, self.render_pool)
        self._repository, self._clock, self._tasks = repository, clock, tasks
        self._rate_limits = rate_limits
        self._reply_jobs: set[ReplyJob] = set()

    async def restore_messages(self) -> None:
        """Load the stored messages. Call this before their owners start."""
        digests = await self._repository.pop_digests()
        self.reconciler.restore_messages(await self._repository.list_messages(), digests)

    async def save_digests(self) -> None:
        """Save the digests at shutdown, so that the next start skips up-to-date messages."""
        await self._repository.save_digests(self.reconciler.get_sent_digests())

    def attach_sender(self, platform: str, sender: Sender) -> None:
        self.queues[platform].attach_sender(sender, self._rate_limits or sender.rate_limits)

    def detach_sender(self, platform: str) -> None:
        self.queues[platform].detach_sender()
        for reply_job in self._reply_jobs:
            if reply_job.address.platform == platform:
                reply_job.set_result(False)

    async def drain_sends(self) -> None:
        """Wait for the sends in progress. Call it after `detach_sender`, before disconnecting."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tasks.wait_until_idle(), _DRAIN_TIMEOUT_SECONDS)

    def stop(self) -> None:
        for platform in self.queues:
            self.detach_sender(platform)

    async def send_reply(self, screen: Screen, message_ref: str = "") -> bool:
        """Post `screen`, or edit `message_ref` to show it. Return whether it was delivered."""
        return bool(await self.send_screen(screen, message_ref))

    async def send_screen(self, screen: Screen, message_ref: str = "") -> str:
        """Send as `send_reply` does, but return the message reference, or "" if undelivered."""
        queue = self.queues[screen.address.platform]
        reply_count = sum(isinstance(job, ReplyJob) for job in queue.list_jobs(screen.address))
        if not queue.sender or reply_count >= _MAX_QUEUED_REPLIES:
            return ""
        reply_job = ReplyJob(screen, message_ref, self.render_pool, self._clock.now())
        self._reply_jobs.add(reply_job)
        queue.submit_job(reply_job)
        try:
            return reply_job.message_ref if await reply_job.result else ""
        finally:
            self._reply_jobs.discard(reply_job)

    async def run_call(self, address: Address, api_call: Callable[[], Awaitable[str]]) -> str:
        """Run `api_call` when the rate limit of `address` allows. Return its result, or ""."""
        call_job = CallJob(address, api_call, self._clock.now())
        self.queues[address.platform].submit_job(call_job)
        return await call_job.result

    async def render_png(self, screen: Screen) -> bytes | None:
        return await self.render_pool.render_png(screen)

    def build_link(self, platform: str, payload: str) -> str:
        sender = self.queues[platform].sender
        return sender.build_link(payload) if sender else ""

    def build_share_link(self, platform: str, payload: str, text: str) -> str:
        sender = self.queues[platform].sender
        return sender.build_share_link(payload, text) if sender else ""

    def is_overloaded(self, platform: str) -> bool:
        return self.queues[platform].lag_seconds > _MAX_LAG_SECONDS

    def get_metrics(self) -> dict[str, float]:
        queues = self.queues.values()
        return {
            "sends_total": sum(queue.send_count for queue in queues),
            "send_faults_total": sum(queue.error_count for queue in queues),
            "rate_limits_total": sum(queue.rate_limited_count for queue in queues),
            "behind_seconds": max((queue.lag_seconds for queue in queues), default=0.0),
        }
