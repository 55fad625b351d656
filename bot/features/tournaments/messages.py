"""Declares the messages that a tournament should have, for the reconciler to send and edit."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from bot.core import Clock, Screen, User
from bot.core.errors import StorageError
from bot.core.tasks import TaskSet
from bot.delivery.listener import MessageListener
from bot.delivery.plan import MessagePlan, MessageRole, Progress
from bot.delivery.reconciler import Reconciler
from bot.features.tables.models import Stage
from bot.features.tournaments import operations, scoring, views
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.models import Entrant, Tournament, TournamentStanding
from bot.i18n import Translator


class TournamentMessages(MessageListener):
    """Builds each tournament's message plans, and handles their delivery reports."""

    def __init__(
        self,
        tournaments: TournamentCache,
        reconciler: Reconciler,
        clock: Clock,
        tasks: TaskSet,
        site: str,
    ) -> None:
        self._tournaments, self._reconciler = tournaments, reconciler
        self._clock, self._tasks, self._site = clock, tasks, site
        reconciler.listeners.append(self)
        tournaments.on_changed.append(self.update_messages)

    def retry_dm(self, user: User) -> None:
        for tournament in self._tournaments.list_for_user(user):
            for message in list(self._reconciler.messages.get(tournament.id, {}).values()):
                if message.address == user:
                    was_rejected = message.is_unreachable
                    message.allow_retry()
                    if was_rejected:
                        message.force_resend()

    def list_owners_in_group(self, platform: str, group_id: str) -> list[str]:
        return [tournament.id for tournament in self._tournaments.list_in_group(platform, group_id)]

    # Plans

    def update_messages(self, tournament_id: str) -> None:
        if not (tournament := self._tournaments.by_id.get(tournament_id)):
            self._reconciler.stop_updates(tournament_id)
            return
        is_over = tournament.stage is Stage.OVER
        progress = Progress(
            step=0 if tournament.deadline else -1, is_throttled=not is_over, is_closed=is_over
        )
        self._reconciler.apply_plans(tournament_id, self._build_plans(tournament), progress, self)

    def _build_plans(self, tournament: Tournament) -> dict[str, MessagePlan]:
        """Return the message plans by name. The names are stored, so never change their format."""
        channel = tournament.location.channel
        standings = self._tournaments.get_standings(tournament.id)
        assert channel

        def render_standings() -> Screen:
            message = views.build_standings_message(
                tournament, standings, self._clock.now(), self._site
            )
            return message.build_public(channel)

        def render_podium() -> Screen:
            champion_ids = scoring.list_champions(standings)
            message = views.build_podium_message(tournament, standings, champion_ids)
            return message.build_public(channel)

        # The names include the group id, so that a migrated chat gets new messages.
        standings_plan = MessagePlan(channel, MessageRole.BOARD, render_standings)
        plans = {f"standings:{channel.group_id}": standings_plan}
        if tournament.stage is Stage.OVER and standings:
            plans[f"podium:{channel.group_id}"] = MessagePlan(
                channel, MessageRole.REMINDER, render_podium
            )
        for entrant in tournament.entrants:
            plans |= self._build_entrant_plans(tournament, entrant, standings)
        return plans

    def _build_entrant_plans(
        self, tournament: Tournament, entrant: Entrant, standings: Sequence[TournamentStanding]
    ) -> dict[str, MessagePlan]:
        """Return the plans for `entrant`, named per game because only a new message notifies."""
        if not (user := entrant.user):
            return {}
        person_id, is_over = entrant.person.id, tournament.stage is Stage.OVER
        last_pairing = tournament.find_last_pairing(person_id)
        table_number = last_pairing.table_number if last_pairing else 0
        suffix = "end" if is_over and last_pairing and not entrant.has_left else table_number
        render_status = partial(self._render_status, tournament, entrant, user, standings)
        status_plan = MessagePlan(user, MessageRole.REMINDER, render_status)
        plans = {f"note:{person_id}:{suffix}": status_plan}
        channel = tournament.location.channel
        pairing = tournament.find_active_pairing(entrant) or last_pairing
        if channel and pairing and entrant.is_dm_closed and not (is_over or entrant.has_left):
            render_mention = partial(_render_mention, tournament, entrant, standings)
            plans[f"mention:{person_id}:{pairing.table_number}:{channel.group_id}"] = MessagePlan(
                channel, MessageRole.REMINDER, render_mention
            )
        return plans

    def _render_status(
        self,
        tournament: Tournament,
        entrant: Entrant,
        user: User,
        standings: Sequence[TournamentStanding],
    ) -> Screen:
        translate = Translator(entrant.person.language or tournament.settings.language)
        pairing, last_points = tournament.find_last_pairing(entrant.person.id), None
        if pairing and pairing.finish_positions:
            points = scoring.compute_points(pairing.finish_positions)
            last_points = points[pairing.person_ids.index(entrant.person.id)]
        now = self._clock.now()
        message = views.build_status_message(
            tournament, entrant, standings, last_points, now, translate, self._site
        )
        return message.build_private(user)

    # Delivery reports

    def record_dm_status(self, owner_id: str, user: User, is_open: bool) -> None:
        tournament = self._tournaments.by_id.get(owner_id)
        if (
            tournament
            and operations.set_dm_status(tournament, 0.0, user, is_open) is not tournament
        ):
            self._tasks.spawn(self._save_dm_status(tournament, user, is_open))

    async def _save_dm_status(self, tournament: Tournament, user: User, is_open: bool) -> None:
        with suppress(StorageError):  # it is reported again at the tournament's next change
            await self._tournaments.apply_to_each(
                [tournament], operations.set_dm_status, user, is_open
            )

    async def handle_board_lost(self, owner_id: str) -> None:
        if tournament := self._tournaments.by_id.get(owner_id):
            await self._tournaments.apply_to_each([tournament], operations.stop_tournament)


def _render_mention(
    tournament: Tournament, entrant: Entrant, standings: Sequence[TournamentStanding]
) -> Screen:
    assert tournament.location.channel
    points = next(row.points for row in standings if row.person_id == entrant.person.id)
    message = views.build_mention_message(tournament, entrant, points)
    return message.build_public(tournament.location.channel)
