"""Registers the review feature."""

from bot.commands.error_messages import ErrorMessages
from bot.commands.registry import Command, Feature
from bot.commands.services import Services
from bot.features.review import commands as handlers
from bot.features.review.review_queue import ReviewQueue
from bot.i18n import N_

ERROR_MESSAGES: ErrorMessages = {
    "still_playing": N_("Your game is still going. I can review it once it is over."),
    "nothing_to_review": (
        N_("You have no finished game here to review."),
        N_("Start one with /play."),
    ),
    "not_your_game": N_("Only someone who played that game can review it."),
    "no_record": N_("No game has been finished here yet. A game in play is never sent."),
}

_COMMANDS = (
    Command(
        "replay",
        handlers.send_replay,
        N_("Get the last game's record"),
        menu_position=50,
        is_public=True,
        allows_anonymous=True,
    ),
    Command(
        "review", handlers.handle_review, N_("See where your last game turned"), menu_position=51
    ),
)


class ReviewFeature(Feature):
    commands = _COMMANDS
    error_messages = ERROR_MESSAGES
    buttons = frozendict(moment=handlers.show_moment, retry=handlers.handle_retry)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        services.add(ReviewQueue())

    def close(self) -> None:
        self._services[ReviewQueue].close()
