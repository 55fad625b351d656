"""Registers the help feature."""

from bot.commands.registry import Command, Feature, Trigger
from bot.features.help import commands as handlers
from bot.features.tables.commands.joining import complete_game
from bot.i18n import N_

_COMMANDS = (
    Command(
        "rules",
        handlers.show_rules,
        N_("How to play"),
        N_("Which game"),
        "game",
        menu_position=60,
        completer=complete_game,
        allows_anonymous=True,
    ),
    Command(
        "help", handlers.show_help, N_("What I can do"), menu_position=90, allows_anonymous=True
    ),
    Command(
        "start", handlers.handle_start, argument="the payload of a deep link", allows_anonymous=True
    ),
)


class HelpFeature(Feature):
    commands = _COMMANDS
    buttons = frozendict(greet=handlers.handle_greeting_language)
    triggers = frozendict(
        {
            Trigger.BOT_ADDED: handlers.greet_group,
            Trigger.ANONYMOUS_COMMAND: handlers.reject_anonymous_command,
        }
    )
