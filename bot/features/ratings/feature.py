"""Registers the ratings feature."""

from bot.commands.error_messages import ErrorMessages
from bot.commands.registry import Command, Feature
from bot.features.ratings import commands as handlers
from bot.features.users.name_matching import complete_player
from bot.i18n import N_

ERROR_MESSAGES: ErrorMessages = {
    "stats_in_group": (
        N_("Here I show only your own record."),
        N_("For a friend's, send /stats in your group."),
    ),
}

_COMMANDS = (
    Command(
        "leaderboard",
        handlers.show_leaderboard,
        N_("The best players, of all time or this month"),
        N_("Which game, and all time, this month or a season"),
        "game",
        menu_position=40,
        completer=handlers.complete_leaderboard,
        is_public=True,
        allows_anonymous=True,
    ),
    Command(
        "stats",
        handlers.show_stats,
        N_("Your record, or a friend's"),
        N_("Their name"),
        "name",
        menu_position=41,
        completer=complete_player,
        is_public=True,
    ),
)


class RatingsFeature(Feature):
    commands = _COMMANDS
    error_messages = ERROR_MESSAGES
