"""The exceptions that cross layers, and a log format for them that omits their data."""

import traceback
from collections.abc import Mapping
from pathlib import Path

from bot.i18n import Translator


class OperatorError(Exception):
    """The bot cannot run. The message is one line for the operator and contains no secret."""


class ConfigError(OperatorError):
    pass


class CommandError(Exception):
    """A request was rejected with no effect. `Feature.error_messages` maps `code` to text."""

    def __init__(self, code: str, **values: int | str) -> None:
        super().__init__(code)
        self.code, self.values = code, values
        self.links: tuple[str, ...] = ()

    def format_values(self, translate: Translator) -> Mapping[str, int | str]:
        """Return the values for the placeholders of the error message."""
        return self.values

    def with_links(self, *links: str) -> CommandError:
        """Attach `links`, the URLs to show below the error message, and return `self`."""
        self.links = links
        return self


class StorageError(Exception):
    """A database call failed. The message names the cause and contains no stored data."""


class CommitUnknownError(StorageError):
    """The response to a commit was lost, so the transaction may have been committed."""


class VersionConflictError(StorageError):
    """A row's version changed after it was read, or its slot already has an open table."""


class DatabaseLostError(StorageError):
    """The open database was deleted, replaced or truncated. Every later call fails too."""


def describe_error(error: BaseException) -> str:
    """Return the type of `error` and its last four stack frames, for the log.

    The error message is omitted, because it could reveal a card.
    """
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    locations = ">".join(f"{'/'.join(Path(f.filename).parts[-2:])}:{f.lineno}" for f in frames)
    return f"{type(error).__name__}@{locations}"
