"""Registers the tournaments feature."""

from bot.commands.error_messages import ErrorMessages
from bot.commands.registry import Command, Feature
from bot.commands.services import Services
from bot.core.clock import ClockJump
from bot.features.tables.cache import TableCache
from bot.features.tables.commands.lookup import Organizers
from bot.features.tables.scheduler import DeadlineScheduler
from bot.features.tournaments import commands as handlers
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.chat_events import TournamentEventHandlers
from bot.features.tournaments.director import TournamentDirector
from bot.features.tournaments.lookup import TournamentOrganizer
from bot.features.tournaments.messages import TournamentMessages
from bot.features.tournaments.repository import TournamentRepository
from bot.i18n import N_

ERROR_MESSAGES: ErrorMessages = {
    "tournament_in_group": N_("A tournament needs a group. Add me to one, and send it there."),
    "tournament_length": N_("A tournament lasts {least} to {most} minutes. Try: {example}"),
    "tournament_words": N_("Give a game ({choices}), its minutes, or both. Try: {example}"),
    "tournament_open": (
        N_("A tournament is already on here."),
        N_("See it with /table, or /join it."),
    ),
    "tournament_elsewhere": N_("A tournament is already on in another channel or topic: /join it."),
    "tournament_full": (
        N_("The tournament has all its {n} players."),
        N_("Open a table with /play."),
    ),
    "tournament_started": (
        N_("The tournament is under way, and deals by itself."),
        N_("/join to play."),
    ),
    "tournament_over": (N_("That tournament is over."), N_("Open a new one with /tournament.")),
    "last_games": (N_("The last games are finishing."), N_("After them, open a new /tournament.")),
    "too_few_entrants": (
        N_("A tournament needs {n} players. Ready: {ready}."),
        N_("Wait for more to /join, or /play a game."),
    ),
    "not_entered": (N_("You are not in this tournament."), N_("Send /join in its group.")),
    "not_opener": (
        N_("Only its opener or a moderator can end a tournament."),
        N_("You can /leave."),
    ),
    "not_in_tournament": N_("A tournament has none of that. Tap Rest to sit out the next deals."),
    "between_games": (
        N_("You have no game in play."),
        N_("/table shows the tournament's standings."),
    ),
    "no_kicking": N_("No need in a tournament: whoever stops playing loses, and then sits out."),
}

_COMMANDS = (
    Command(
        "tournament",
        handlers.open_tournament,
        N_("Open a tournament for the whole group"),
        N_("Which game, and how many minutes"),
        "game",
        menu_position=30,
        completer=handlers.complete_tournament,
        in_private=False,
    ),
)


class TournamentsFeature(Feature):
    commands = _COMMANDS
    error_messages = ERROR_MESSAGES
    buttons = frozendict(entry=handlers.handle_callback)
    overrides = frozendict(
        dict.fromkeys(handlers.OVERRIDDEN_ACTIONS, handlers.intercept_command),
        start=handlers.handle_start_link,
    )

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        clock, tasks, repository = services.clock, services.tasks, services[TournamentRepository]
        self._tournaments = services.add(TournamentCache(repository, clock, tasks))
        reconciler, site = services.delivery.reconciler, services.config.web.public_url
        services.add(TournamentMessages(self._tournaments, reconciler, clock, tasks, site))
        self._director = services.add(
            TournamentDirector(
                self._tournaments,
                services[TableCache],
                repository,
                clock,
                tasks,
                services[DeadlineScheduler].outage_starts,
            )
        )
        services[Organizers].append(TournamentOrganizer(services))
        TournamentEventHandlers(self._tournaments).subscribe(services.events)

    async def start(self) -> None:
        await self._tournaments.load_all()

    def stop(self) -> None:
        self._director.stop()
        self._tournaments.stop()

    def handle_clock_jump(self, jump: ClockJump) -> None:
        self._tournaments.handle_clock_jump(jump)
        self._director.handle_clock_jump(jump)
