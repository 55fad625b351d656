"""Registers the tables feature."""

from contextlib import suppress
from functools import partial

from bot.commands.context import Context
from bot.commands.deduplication import hash_request_id
from bot.commands.registry import Command, Feature, Trigger
from bot.commands.request import Request
from bot.commands.services import Services
from bot.core.clock import ClockJump
from bot.core.errors import StorageError
from bot.core.events import ConnectionChanged
from bot.features.tables.cache import TableCache
from bot.features.tables.chat_events import TableEventHandlers
from bot.features.tables.commands import (
    hand,
    joining,
    kick,
    lookup,
    management,
    moves,
    plain_text,
    stop,
)
from bot.features.tables.commands.lookup import with_table
from bot.features.tables.erased_seats import vacate_erased_seats
from bot.features.tables.error_messages import ERROR_MESSAGES
from bot.features.tables.limits import Delays
from bot.features.tables.messages import TableMessages
from bot.features.tables.repository import TableRepository
from bot.features.tables.scheduler import DeadlineScheduler
from bot.features.users.repository import UserRepository
from bot.games import GAME_DEFINITIONS
from bot.i18n import N_

_VERBS = {
    verb.name: verb for definition in GAME_DEFINITIONS.values() for verb in definition.move_commands
}

_COMMANDS = (
    Command(
        "play",
        joining.handle_play,
        # Translators: descriptions in the platforms' command menus: 60 characters at most.
        N_("Open a table"),
        N_("Which game"),
        "game",
        menu_position=10,
        completer=joining.complete_game,
    ),
    Command(
        "join",
        joining.handle_join,
        N_("Take a seat"),
        N_("A friend's invitation code"),
        "code",
        menu_position=11,
    ),
    Command("leave", with_table(management.handle_leave), N_("Leave the table"), menu_position=12),
    Command(
        "addbot",
        with_table(management.handle_add_computer),
        N_("Seat a computer player"),
        N_("How well it plays"),
        "level",
        menu_position=13,
        completer=management.complete_level,
    ),
    Command("deal", with_table(management.handle_deal), N_("Deal the cards"), menu_position=14),
    Command(
        "invite",
        with_table(joining.handle_invite),
        N_("Get a code for a friend"),
        menu_position=15,
        is_public=True,
    ),
    Command(
        "table",
        with_table(management.handle_show_board),
        N_("Show the table again"),
        menu_position=16,
        in_private=False,
        allows_anonymous=True,
    ),
    Command("hand", with_table(hand.handle_hand), N_("Show your cards"), menu_position=17),
    Command(
        "hint",
        with_table(moves.handle_hint),
        N_("Ask for a hint, against computers"),
        menu_position=18,
    ),
    Command(
        "pause",
        with_table(management.handle_pause),
        N_("Stop the clock for a while, twice a game"),
        menu_position=19,
    ),
    Command(
        "kick",
        with_table(kick.handle_kick),
        N_("Remove an idle player"),
        N_("Their name"),
        "name",
        menu_position=20,
        allows_anonymous=True,
    ),
    Command(
        "stop",
        with_table(stop.handle_stop),
        N_("End the game now: if you are playing, you lose"),
        menu_position=21,
        allows_anonymous=True,
    ),
    Command(
        "cancel",
        with_table(stop.handle_cancel),
        N_("Ask everyone to end the game uncounted"),
        menu_position=22,
    ),
    # Players usually move with buttons, so the move commands are hidden from group menus.
    *(
        Command(
            name,
            partial(moves.handle_typed_move, name),
            verb.description,
            verb.argument_help,
            "cards",
            completer=partial(moves.complete_move, name),
            in_groups=False,
            is_move=True,
        )
        for name, verb in _VERBS.items()
    ),
)


class TablesFeature(Feature):
    commands = _COMMANDS
    error_messages = ERROR_MESSAGES
    buttons = frozendict(
        move=with_table(moves.handle_move_button),
        press=with_table(moves.handle_race_button),
        page=with_table(moves.handle_submenu),
        gap=moves.handle_spacer_button,
        set=with_table(management.handle_lobby_setting),
        switch=with_table(management.handle_switch_sides),
        rematch=with_table(management.handle_rematch),
        resume=with_table(management.handle_resume),
        back=with_table(management.handle_return),
        seed=management.handle_show_seed,
        remove=with_table(kick.handle_remove),
        claim=with_table(stop.handle_claim),
        open=with_table(hand.handle_web_link),
        here=with_table(hand.handle_play_here),
        private=with_table(hand.handle_play_in_private),
        quick=joining.handle_quick_play,
        learn=joining.handle_learn,
    )
    triggers = frozendict(
        {
            Trigger.TEXT: plain_text.play_text_move,
            Trigger.UNKNOWN_COMMAND: plain_text.handle_unknown_command,
        }
    )
    unrestricted_actions = frozenset({"stop", "cancel"})

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        clock, tasks = services.clock, services.tasks
        self._tables = services.add(TableCache(services[TableRepository], clock, tasks))
        services.add(
            TableMessages(
                self._tables, services.delivery.reconciler, tasks, services.config.web.public_url
            )
        )
        self._scheduler = services.add(
            DeadlineScheduler(self._tables, clock, services[Delays], tasks)
        )
        services.add(self._scheduler.search_pool)
        services.add(lookup.Organizers())
        services.add(joining.InvitationLimiter())
        TableEventHandlers(self._tables, services[UserRepository]).subscribe(services.events)
        services.events.subscribe(
            ConnectionChanged,
            lambda event: self._scheduler.handle_connection_change(
                event.platform, event.is_connected
            ),
        )

    async def start(self) -> None:
        await self._tables.load_tables()
        with suppress(StorageError):  # retried at the next startup
            await vacate_erased_seats(self._tables)

    def stop(self) -> None:
        self._scheduler.stop()
        self._tables.stop()

    def close(self) -> None:
        self._scheduler.search_pool.close()

    async def save_on_shutdown(self) -> None:
        await self._tables.save_dirty_tables()

    def get_metrics(self) -> dict[str, float]:
        return {
            "tables": len(self._tables.by_id),
            "moves_total": self._tables.move_count,
            "platforms_down": len(self._scheduler.outage_starts),
            "quick_moves_total": self._scheduler.search_pool.fallback_count,
        }

    def handle_clock_jump(self, jump: ClockJump) -> None:
        self._scheduler.handle_clock_jump(jump)

    def is_duplicate(self, request: Request) -> bool:
        request_hash = hash_request_id(request)
        return any(
            request_hash in state.table.request_hashes
            for state in self._tables.list_for_user(request.user)
        )

    def prepare_context(self, ctx: Context) -> None:
        lookup.prepare_table_context(ctx)
