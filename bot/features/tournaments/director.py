"""Runs tournaments: opens their tables, scores the results and enforces deadlines.

Every run compares a tournament's pairings with the current tables and reconciles the difference, so
crash recovery needs no separate code path.
"""

from collections.abc import Container
from functools import partial

from bot.core import Clock
from bot.core.clock import ClockJump
from bot.core.errors import CommandError, StorageError, describe_error
from bot.core.logs import get_logger
from bot.core.scheduler import ScheduledAction, Scheduler
from bot.core.tasks import TaskSet
from bot.features.tables.cache import TableCache
from bot.features.tables.models import CloseReason, Stage, Table
from bot.features.tables.operations import closing, seating
from bot.features.tables.state import TableState
from bot.features.tournaments import operations, tables
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.models import Pairing, Tournament
from bot.features.tournaments.repository import TournamentRepository

log = get_logger(__name__)

OVERTIME_SECONDS = 1800.0  # how long the last games may run past the deadline
RETENTION_SECONDS = 86400.0  # how long the web client shows a finished tournament
_RETRY_SECONDS = 3.0


class TournamentDirector:
    def __init__(
        self,
        tournaments: TournamentCache,
        table_cache: TableCache,
        repository: TournamentRepository,
        clock: Clock,
        tasks: TaskSet,
        offline_platforms: Container[str],
    ) -> None:
        """Subscribe to both caches. `offline_platforms` holds the platforms with an outage."""
        self._tournaments, self._tables, self._repository = tournaments, table_cache, repository
        self._clock, self._tasks, self._offline_platforms = clock, tasks, offline_platforms
        self._scheduler = Scheduler(clock, tasks, self._get_next_action, _log_failure)
        self._dirty_ids: set[str] = set()  # changed since they were last reconciled
        self._due_times: dict[str, float] = {}
        self._unscored_tables: dict[str, Table] = {}  # the table cache may evict them
        self._downtime_ended_at = clock.now()
        tournaments.on_changed.append(self._mark_dirty)
        table_cache.on_finished.append(self._handle_table_finished)
        table_cache.on_changed.append(self._handle_table_changed)

    def stop(self) -> None:
        self._scheduler.stop()

    def handle_clock_jump(self, jump: ClockJump) -> None:
        """Shift due times after a clock step. After a stall, restart the overtime period."""
        if jump.is_stall:
            self._downtime_ended_at = self._clock.now()
        else:
            self._downtime_ended_at += jump.seconds
            self._scheduler.clear_retry_delays()
            self._due_times = {
                id_: due_at + jump.seconds for id_, due_at in self._due_times.items()
            }

    # Scheduling

    def _handle_table_finished(self, state: TableState) -> None:
        tournament = self._tournaments.by_id.get(state.table.location.tournament_id)
        if tournament and any(p.table_id == state.table.id for p in tournament.active_pairings):
            self._unscored_tables[state.table.id] = state.table
            self._mark_dirty(tournament.id)

    def _handle_table_changed(self, table_id: str, redraw: bool) -> None:
        state = self._tables.by_id.get(table_id)
        if state and state.table.location.tournament_id and tables.is_abandoned(state.table):
            self._mark_dirty(state.table.location.tournament_id)

    def _mark_dirty(self, tournament_id: str) -> None:
        self._dirty_ids.add(tournament_id)
        self._scheduler.clear_retry_delay(tournament_id)
        self._scheduler.reschedule(tournament_id)

    def _get_next_action(self, tournament_id: str) -> ScheduledAction | None:
        if tournament_id not in self._tournaments.by_id:
            self._dirty_ids.discard(tournament_id)
            self._due_times.pop(tournament_id, None)
        if tournament_id in self._dirty_ids:
            return ScheduledAction(0.0, partial(self._run_reconciliation, tournament_id))
        if (due_at := self._due_times.get(tournament_id)) is None:
            return None
        return ScheduledAction(due_at, partial(self._notify_listeners, tournament_id))

    async def _notify_listeners(self, tournament_id: str) -> None:
        """Notify every listener, this one included, so that the time left is redrawn too."""
        self._tournaments.notify_listeners(tournament_id)

    async def _run_reconciliation(self, tournament_id: str) -> None:
        self._dirty_ids.discard(tournament_id)
        self._due_times[tournament_id] = 0.0  # so that a failure is retried
        if (due_at := await self._reconcile_tournament(tournament_id)) is None:
            self._due_times.pop(tournament_id, None)
        else:
            self._due_times[tournament_id] = due_at

    # Reconciliation

    async def _reconcile_tournament(self, tournament_id: str) -> float | None:
        """Reconcile one tournament, and return the time of its next run, if any."""
        if not (tournament := self._tournaments.by_id.get(tournament_id)):
            return None
        if (
            tournament.location.channel
            and tournament.location.channel.platform in self._offline_platforms
        ):
            self._downtime_ended_at = self._clock.now() + _RETRY_SECONDS
            return self._downtime_ended_at
        for pairing in tournament.active_pairings:
            await self._reconcile_pairing(tournament, pairing)
        tournament = await self._tournaments.apply_operation(
            tournament_id, operations.advance_tournament
        )
        await self._close_scored_tables(tournament)
        now = self._clock.now()
        if tournament.stage is Stage.OVER:
            if now < tournament.ended_at + RETENTION_SECONDS:
                return tournament.ended_at + RETENTION_SECONDS
            await self._tournaments.delete_tournament(tournament_id)
            return None
        if (due_at := operations.get_next_due_time(tournament, now)) is None:
            return max(self._get_overtime_deadline(tournament), now + _RETRY_SECONDS)
        next_minute = now + max(1.0, (tournament.deadline - now) % 60 or 60)
        return min(due_at, next_minute) if tournament.is_dealing(now) else due_at

    def _get_overtime_deadline(self, tournament: Tournament) -> float:
        return max(tournament.deadline, self._downtime_ended_at) + OVERTIME_SECONDS

    async def _reconcile_pairing(self, tournament: Tournament, pairing: Pairing) -> None:
        state = self._tables.by_id.get(pairing.table_id)
        table = self._unscored_tables.get(pairing.table_id) or (state.table if state else None)
        if not table:
            await self._open_or_score(tournament.id, pairing)
        elif table.stage is Stage.OVER or table.close_reason:
            await self._tournaments.apply_operation(tournament.id, _score_table, table)
            self._unscored_tables.pop(table.id, None)
        elif state:
            departed = (
                e
                for e in tournament.entrants
                if e.has_left or e.forfeited_table_number == pairing.table_number
            )
            for user in (entrant.user for entrant in departed):
                if user and table.find_seat_index(user) is not None:
                    await self._tables.apply_to_each([state], seating.leave_table, user)
            # The clock may have stepped since `tournament` was read.
            current = self._tournaments.by_id.get(tournament.id, tournament)
            is_overdue = self._clock.now() >= self._get_overtime_deadline(current)
            await self._tables.apply_to_each([state], tables.end_if_stalled, is_overdue)

    async def _open_or_score(self, tournament_id: str, pairing: Pairing) -> None:
        """Open the table of `pairing`, or score its stored result if it finished before a crash."""
        result = await self._repository.find_result(tournament_id, pairing.table_id)
        if not result:
            # Hold the lock, so that a person who has just left or been erased is not seated.
            async with self._tournaments.get_lock(tournament_id):
                tournament = self._tournaments.require_state(tournament_id)
                active_ids = {
                    e.person.id for e in tournament.entrants if tournament.find_active_pairing(e)
                }
                if active_ids.issuperset(pairing.person_ids) and tournament.is_dealing(
                    self._clock.now()
                ):
                    await self._open_table(tournament, pairing)
            if pairing.table_id in self._tables.by_id or pairing.table_id in self._unscored_tables:
                self._tournaments.notify_listeners(tournament_id)
                return
        positions, forfeits = result or ((), ())
        await self._tournaments.apply_operation(
            tournament_id, operations.score_table, pairing.table_id, positions, forfeits
        )

    async def _open_table(self, tournament: Tournament, pairing: Pairing) -> None:
        try:
            await self._tables.open_table(
                tables.create_table(tournament, pairing, self._clock.now())
            )
        except CommandError:  # already stored, so it is cached by now unless unreadable
            log.info("table_not_reopened", tournament=tournament.id, table=pairing.table_id)

    async def _close_scored_tables(self, tournament: Tournament) -> None:
        running_ids = {pairing.table_id for pairing in tournament.active_pairings}
        scored_states = [
            state
            for state in self._tables.list_in_chat(tournament.location.chat_id)
            if state.table.location.tournament_id == tournament.id
            and state.table.stage is Stage.OVER
            and state.table.id not in running_ids
        ]
        await self._tables.apply_to_each(scored_states, closing.close_table, CloseReason.DONE)


def _score_table(tournament: Tournament, now: float, table: Table) -> Tournament:
    tournament = operations.sync_entrants(tournament, now, table)
    return operations.score_table(
        tournament, now, table.id, tables.list_finish_positions(table), table.forfeited_indexes
    )


def _log_failure(tournament_id: str, error: Exception) -> None:
    if not isinstance(error, StorageError | CommandError):
        log.error("tournament_failed", tournament=tournament_id, error=describe_error(error))
