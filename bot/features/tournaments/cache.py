"""Caches tournaments. Each operation is applied, then saved, and only then sent to listeners."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.core import Channel, Clock, User
from bot.core.cache import EntityCache
from bot.core.clock import ClockJump
from bot.core.errors import CommandError, CommitUnknownError, StorageError, VersionConflictError
from bot.core.logs import get_logger
from bot.core.tasks import TaskSet
from bot.features.tables.models import Stage
from bot.features.tournaments import operations, scoring
from bot.features.tournaments.models import Tournament, TournamentStanding
from bot.features.tournaments.repository import TournamentRepository

log = get_logger(__name__)


class TournamentCache(EntityCache[Tournament]):
    def __init__(self, repository: TournamentRepository, clock: Clock, tasks: TaskSet) -> None:
        super().__init__(clock, tasks)
        self.by_id: dict[str, Tournament] = {}
        # Each listener is called with the id of a tournament that changed or was deleted.
        self.on_changed: list[Callable[[str], None]] = []
        self._repository = repository
        self._users: dict[str, frozenset[User | None]] = {}  # read on every callback
        self._standings: dict[str, list[TournamentStanding]] = {}
        self._stepped_seconds = 0.0  # the sum of all clock steps
        self._open_lock = asyncio.Lock()

    # Lookups

    def list_in_group(self, platform: str, group_id: str) -> list[Tournament]:
        """Return the tournaments in `group_id`, including finished ones."""
        channels = ((t, t.location.channel) for t in self.by_id.values())
        return [
            t
            for t, channel in channels
            if channel and (channel.platform, channel.group_id) == (platform, group_id)
        ]

    def find_in_channel(self, channel: Channel) -> Tournament | None:
        """Return the unfinished tournament in `channel`, if any."""
        in_channel = (t for t in self.by_id.values() if t.location.channel == channel)
        return next((t for t in in_channel if t.stage is not Stage.OVER), None)

    def list_for_user(self, user: User) -> list[Tournament]:
        """Return the tournaments that `user` has entered, including finished ones."""
        return [self.by_id[id_] for id_, users in self._users.items() if user in users]

    def get_standings(self, tournament_id: str) -> Sequence[TournamentStanding]:
        """Return the standings, which are computed once per change and shared by all views."""
        return self._standings[tournament_id]

    # Updates

    async def load_all(self) -> None:
        for tournament in await self._repository.load_tournaments():
            self._cache_tournament(operations.clamp_times(tournament, self._clock.now()))

    def handle_clock_jump(self, jump: ClockJump) -> None:
        """Preserve each tournament's remaining time across a clock step.

        A stall counts as elapsed.
        """
        if jump.is_stall:
            return
        self._stepped_seconds += jump.seconds
        for tournament in self.by_id.values():
            self.by_id[tournament.id] = operations.shift_times(tournament, jump.seconds)
        self._tasks.spawn(self._save_all())

    async def _save_all(self) -> None:
        with suppress(StorageError):  # each tournament's next save also stores its shifted times
            await self.apply_to_each(list(self.by_id.values()), lambda saved, _: replace(saved))

    async def open_tournament(self, tournament: Tournament) -> Tournament:
        """Save a new tournament. Raises `CommandError` if its chat has an unfinished one."""
        async with self._open_lock:
            for other in self.by_id.values():
                if (
                    other.location.chat_id == tournament.location.chat_id
                    and other.stage is not Stage.OVER
                ):
                    if other.location.channel == tournament.location.channel:
                        raise CommandError("tournament_open")
                    raise CommandError("tournament_elsewhere").with_links(
                        *filter(None, [other.location.url])
                    )
            return await self._save_tournament(tournament)

    def require_state(self, entity_id: str) -> Tournament:
        if entity_id not in self.by_id:
            raise CommandError("tournament_over")
        return self.by_id[entity_id]

    def _get_id(self, state: Tournament) -> str:
        return state.id

    async def _commit_update(self, before: Tournament, after: Tournament) -> Tournament:
        return await self._save_tournament(after)

    async def delete_tournament(self, tournament_id: str) -> None:
        """Delete a finished tournament, but keep its rows in `titles`."""
        async with self.get_lock(tournament_id):
            self.require_state(tournament_id)
            await self._repository.delete_tournament(tournament_id)
            for mapping in (self.by_id, self._locks, self._users, self._standings):
                del mapping[tournament_id]
        self.notify_listeners(tournament_id)

    def notify_listeners(self, tournament_id: str) -> None:
        for listener in self.on_changed:
            listener(tournament_id)

    # Persistence

    async def _save_tournament(self, tournament: Tournament) -> Tournament:
        tournament = replace(tournament, version=tournament.version + 1)
        is_over = tournament.stage is Stage.OVER
        champion_ids = (
            scoring.list_champions(scoring.compute_standings(tournament)) if is_over else []
        )
        stepped_before = self._stepped_seconds
        try:
            await self._repository.save_tournament(tournament, champion_ids)
        except StorageError as error:
            log.warning("save_failed", tournament=tournament.id, error=error)
            if isinstance(error, CommitUnknownError | VersionConflictError):
                reload = partial(self._reload_tournament, tournament.id)
                try:
                    await reload()
                except StorageError:
                    self._schedule_reload(tournament.id, reload)
            raise
        if step := self._stepped_seconds - stepped_before:
            tournament = operations.shift_times(tournament, step)
        self._cache_tournament(tournament)
        return tournament

    async def _reload_tournament(self, tournament_id: str) -> None:
        """Reload the stored tournament if it is newer: an unconfirmed commit may have succeeded."""
        stored = await self._repository.load_tournaments(tournament_id)
        cached = self.by_id.get(tournament_id)
        if stored and (not cached or cached.version < stored[0].version):
            self._cache_tournament(stored[0])

    def _cache_tournament(self, tournament: Tournament) -> None:
        self.by_id[tournament.id] = tournament
        self._users[tournament.id] = frozenset(entrant.user for entrant in tournament.entrants)
        self._standings[tournament.id] = scoring.compute_standings(tournament)
        self._locks.setdefault(tournament.id, asyncio.Lock())
        self.notify_listeners(tournament.id)
