"""Maps between error codes and message text, for tests that see only a platform's output."""

import re

from bot.adapters.web.screens import ERROR_MESSAGES as WEB_ERROR_MESSAGES
from bot.app import REGISTRY
from bot.commands.error_messages import format_error

ALL_ERROR_MESSAGES = REGISTRY.error_messages | WEB_ERROR_MESSAGES
_PATTERNS = {
    code: re.compile(".+".join(map(re.escape, re.split(r"\{\w+\}", format_error(message, str)))))
    for code, message in ALL_ERROR_MESSAGES.items()
}


def find_error_code(text):
    """Return the code of the English error message in `text`, or "" if there is none."""
    text = re.sub(r"<(/\w+):\d+>", r"\1", text)  # unwrap Discord's command mentions
    return next((code for code, pattern in _PATTERNS.items() if pattern.search(text)), "")


def format_error_message(code, values, translate):
    return format_error(ALL_ERROR_MESSAGES[code], translate, **values)
