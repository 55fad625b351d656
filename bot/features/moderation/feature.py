"""Registers the moderation feature."""

from bot.commands.error_messages import ErrorMessages
from bot.commands.registry import Command, Feature
from bot.features.moderation.commands import handle_moderate
from bot.features.users.name_matching import complete_player
from bot.i18n import N_

ERROR_MESSAGES: ErrorMessages = {
    "admins_only": N_("That is for a group's admins, in their group."),
    "ruled_already": (N_("That has been done already."), N_("See /moderate.")),
    "empty_season": N_("This season has no rated games yet, so there is no need for a new one."),
}

_COMMANDS = (
    Command(
        "moderate",
        handle_moderate,
        N_("For admins: cheats, void games and seasons"),
        N_("Their name"),
        "name",
        menu_position=80,
        completer=complete_player,
        in_private=False,
        allows_anonymous=True,
    ),
)


class ModerationFeature(Feature):
    commands = _COMMANDS
    error_messages = ERROR_MESSAGES
