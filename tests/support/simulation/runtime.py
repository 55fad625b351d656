"""A deterministic event loop, database and clock that use no threads and no real time."""

import asyncio
import heapq

import sqlalchemy as sa

import engine
from bot.core.errors import CommitUnknownError, StorageError, VersionConflictError
from bot.features.tables import repository
from bot.storage import engines, schema
from engine.analysis import Review
from tests.support.clock import ManualClock


class SteppedLoop(asyncio.SelectorEventLoop):
    """An event loop that runs one iteration at a time and tracks whether callbacks are ready."""

    has_ready_callbacks = False

    def call_soon(self, *arguments, **options):
        self.has_ready_callbacks = True
        return super().call_soon(*arguments, **options)

    def run_step(self):
        self.has_ready_callbacks = False
        self.stop()
        self.run_forever()


class SimulatedClock(ManualClock):
    def advance_to_next_timer(self, end_time):
        """Advance to the next timer and return its callback, or to `end_time` and return None."""
        while self.timers and self.timers[0][0] <= end_time:
            when, _, timer = heapq.heappop(self.timers)
            if timer.callback:
                self.time = max(self.time, when)
                return timer.callback
        self.time = max(self.time, end_time)
        return None

    async def sleep(self, seconds):
        if not seconds:
            return await asyncio.sleep(0)
        fired = asyncio.Event()
        self.call_at(self.time + seconds, fired.set)
        return await fired.wait()


class SkewedClock:
    """The host's clock, which differs from the true time by `skew` seconds."""

    def __init__(self, clock, skew):
        self.clock, self.skew = clock, skew

    def now(self):
        return self.clock.time + self.skew

    def call_at(self, due_at, callback):
        # The extra microsecond keeps rounding from firing a timer early.
        return self.clock.call_at(due_at - self.skew + 1e-6 * bool(self.skew), callback)


class FaultInjector:
    """Chooses the fault for each call: scripted faults first, then random ones until `ends_at`."""

    def __init__(self, clock, rng):
        self.clock, self.rng = clock, rng
        self.stop()

    def stop(self):
        self.scripted_faults, self.random_faults, self.probability, self.ends_at = [], (), 0.0, 0.0

    def start_random_faults(self, faults, probability, seconds):
        self.random_faults, self.probability, self.ends_at = (
            faults,
            probability,
            self.clock.time + seconds,
        )

    def next_fault(self):
        if self.scripted_faults:
            return self.scripted_faults.pop(0)
        if self.clock.time < self.ends_at and self.rng.random() < self.probability:
            return self.rng.choice(self.random_faults)
        return None


STORE_FAULTS = ("rejected", "response lost", "slow", "slow response")


class SimulatedDatabase:
    """Replaces `bot.storage.database.Database`, running the real queries on in-memory SQLite."""

    def __init__(self, bot):
        self.bot, self.fault_injector = bot, FaultInjector(bot.clock, bot.rng)
        self.commit_fault_injector = FaultInjector(bot.clock, bot.rng)  # table commits only
        self.engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool)
        self.connection = self.engine.connect()
        self.connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        schema.metadata.create_all(self.connection)
        self.connection.commit()

    async def write(self, operation, *arguments):
        self.bot.raise_if_terminating()
        is_commit = operation is repository.write_changes
        fault = (
            is_commit and self.commit_fault_injector.next_fault()
        ) or self.fault_injector.next_fault()
        if fault:
            self.bot.coverage[f"store: {fault}"] += 1
        await self.bot.clock.sleep(1.5 if fault == "slow" else 0)
        if fault == "rejected":
            raise StorageError("The database failed: its disk is full.")
        result = self.run_transaction(operation, *arguments)
        if is_commit:
            self.bot.ledger.record_commit(
                arguments[0], self.bot.pending_requests.get(asyncio.current_task())
            )
        await self.bot.clock.sleep(1.5 if fault == "slow response" else 0)
        if fault == "response lost":
            raise CommitUnknownError("The database failed: the server cannot be reached.")
        return result

    read = write_batched = write

    def run_transaction(self, operation, *arguments):
        try:
            result = operation(self.connection, *arguments)
            self.connection.commit()
        except sa.exc.IntegrityError as error:
            if not engines.is_unique_violation(error):
                raise
            raise VersionConflictError("A row with this key already exists.") from None
        finally:
            self.connection.rollback()
        return result

    async def truncate_wal(self):
        pass

    def fetch_rows(self, query):
        return self.run_transaction(lambda db: db.exec_driver_sql(query).all())

    def close(self):
        self.connection.close()
        self.engine.dispose()


class FakeReviewPool:
    """Replaces the review queue's worker pool, so that a review takes simulated time only."""

    def __init__(self, clock):
        self.clock = clock

    async def run_function(self, *arguments, **options):
        await self.clock.sleep(2)
        return Review(())

    def close(self):
        pass


class FakeSearchPool:
    """Replaces `SearchPool`. The hard level takes simulated time but plays as the normal level."""

    fallback_count = 0

    def __init__(self, clock):
        self.clock = clock

    async def suggest_move(self, view, level, seed):
        if level == "hard":
            await self.clock.sleep(0.7)
        return engine.suggest(view, "normal" if level == "hard" else level, seed)


async def render_fake_png(screen, is_urgent=True):
    """Return placeholder bytes instead of rendering, which would need a thread."""
    await asyncio.sleep(0)
    return b"png" if screen.picture else None
