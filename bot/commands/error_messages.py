"""The text for the error codes that no single feature owns. Each fits a 200-character pop-up."""

from collections.abc import Mapping

from bot.core.screen import append_advice
from bot.i18n import N_, Translator

# A message, or a pair of a statement and the advice to type a command that follows it.
type ErrorMessage = str | tuple[str, str]
type ErrorMessages = Mapping[str, ErrorMessage]

ERROR_MESSAGES: ErrorMessages = {
    "stale": N_("That button is out of date. Use the ones shown now."),
    "not_admin": (
        N_("Only a chat admin can change that."),
        N_("For your own, send me /settings in private."),
    ),
    "anonymous": N_("I cannot tell who you are when you write as the chat. Use the buttons."),
    "not_allowed": N_("This bot is private. Its operator has not opened it to this chat."),
    "wrong_channel": N_("This chat's admins keep games to other channels or topics."),
    "cannot_post": N_("I may not post here. Ask an admin to let me see and send messages."),
    "not_in_thread": N_(
        "I cannot post in this thread yet. If it is private, mention me here to let me in."
    ),
    "unanswered": N_("I could not check who the admins are. Please try again."),
    "too_busy": N_("I have too much to think about just now. Try again in a moment."),
    "too_long": N_("That is too long: a command takes up to {n} characters."),
    "unknown_choice": N_("I do not know that one. Choose from: {choices}"),
    "too_fast": N_("Too fast. Wait a moment."),
    "bot_full": N_("I am hosting all the games that I can just now. Try again in a minute."),
    "store": N_("I could not save that, so nothing has changed. Please try again."),
    "unsure": N_("I cannot tell whether all of that was saved. Look again in a moment."),
    "fault": N_("Something went wrong on my side. Please try again."),
}


def format_error(message: ErrorMessage, translate: Translator, /, **values: int | str) -> str:
    if isinstance(message, str):
        return translate(message, **values)
    statement, advice = message
    return append_advice(translate(statement, **values), translate(advice))
