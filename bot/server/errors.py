"""Reports errors to the operator, with secrets redacted."""

import re
import sys
from collections.abc import Iterable

from bot.core.errors import ConfigError, OperatorError
lazy from bot.config import Config
lazy from bot.server.installation import get_program_path

EXIT_FAILURE = 1
EXIT_CONFIG_ERROR = 2  # A restart will not help, so a supervisor should not retry.

_SECRET_PATTERN = re.compile(
    r"\d{5,}(?::|%3[Aa])[\w-]{30,}"  # a Telegram token
    r"|(?<![\w-])[\w-]{23,}\.[\w-]{6,7}\.[\w-]{27,}"  # a Discord token
    r"|(?<=://)[^\s/@:]*:\S*(?=@)"  # the user and password in a URL
    r"|(?<=password=)[^\s&]+"
)


def redact_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        # Replacing a very short password would also redact ordinary words. `_SECRET_PATTERN` still
        # redacts it in a URL.
        if len(secret) > 4:
            text = text.replace(secret, "***")
    return _SECRET_PATTERN.sub("***", text)


def report_error(error: OperatorError, secrets: Iterable[str] = ()) -> int:
    """Print `error` to stderr as one line, and return its exit code."""
    print("durakdos:", redact_secrets(" ".join(str(error).split()), secrets), file=sys.stderr)
    return EXIT_CONFIG_ERROR if isinstance(error, ConfigError) else EXIT_FAILURE


def require_token(config: Config) -> None:
    if not config.platforms and not config.web.port:
        raise ConfigError(
            f"There is no bot token. Run `{get_program_path()} setup`, or set"
            " DURAKDOS_TELEGRAM__TOKEN "
            "or DURAKDOS_DISCORD__TOKEN."
        )
