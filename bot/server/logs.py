"""Logging configuration: one key=value line for each event.

Library messages and exception texts may contain secrets, such as an update with a hand or a SQL
statement with a seed, so they are logged without their values.
"""

import logging
import re
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePath

from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict

from bot.config import Config
from bot.core.errors import OperatorError
from bot.core.logs import format_fields
from bot.server.errors import redact_secrets

# The messages of these errors contain paths, addresses and type names, but never game data.
_SAFE_ERROR_TYPES = (OperatorError, OSError, AttributeError, ImportError, NameError, TypeError)
_PLACEHOLDER_PATTERN = re.compile(r"%[-+ #0-9.]*[a-z%]")
_MAX_STACK_FRAMES = 8


def configure_logging(config: Config) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(build_formatter(config.get_secrets()))
    # The filter is on the handler, so that it also applies to a library that sets its own level.
    handler.addFilter(lambda record: _is_bot_record(record) or record.levelno >= logging.WARNING)
    level = logging.getLevelNamesMapping()[config.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.getLogger("bot").setLevel(level)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # Its error report would print a record's arguments.


@contextmanager
def defer_logs_except(event: str) -> Iterator[None]:
    """Buffer all log records except `event` until the block ends, so that `event` comes first."""
    deferred: list[tuple[logging.Handler, logging.LogRecord]] = []

    def filter_record(handler: logging.Handler, record: logging.LogRecord) -> bool:
        if str(record.msg).partition(" ")[0] == event:
            return True
        deferred.append((handler, record))
        return False

    filters = {handler: partial(filter_record, handler) for handler in logging.getLogger().handlers}
    for handler, log_filter in filters.items():
        handler.addFilter(log_filter)
    try:
        yield
    finally:
        for handler, log_filter in filters.items():
            handler.removeFilter(log_filter)
        for handler, record in deferred:
            handler.handle(record)


def build_formatter(secrets: Iterable[str]) -> logging.Formatter:
    return ProcessorFormatter(
        processors=[
            _extract_fields,
            _summarize_exception,
            partial(_redact_values, tuple(secrets)),
            _render_line,
        ],
        pass_foreign_args=True,
        use_get_message=False,
    )


def _extract_fields(_: object, __: str, event_dict: EventDict) -> EventDict:
    """Replace the record's message with its fields. A library's arguments are dropped."""
    record, message = event_dict["_record"], event_dict["event"]
    arguments = event_dict["positional_args"] or ()
    if not _is_bot_record(record):
        message = _format_library_message(message, arguments)
        fields = {"event": "library", "logger": record.name, "message": message}
    elif hasattr(record, "fields"):
        fields = record.fields
    else:
        message = message % arguments if arguments else message
        fields = {"event": "note", "logger": record.name, "message": message}
    return {**fields, "_record": record, "exc_info": event_dict.get("exc_info")}


def _summarize_exception(_: object, __: str, event_dict: EventDict) -> EventDict:
    if (exc_info := event_dict.pop("exc_info")) and (error := exc_info[1]):
        event_dict.update(exception=_format_error_chain(error), at=_format_stack(error))
    return event_dict


def _redact_values(secrets: Iterable[str], _: object, __: str, event_dict: EventDict) -> EventDict:
    for key in event_dict.keys() - {"_record", "event"}:
        event_dict[key] = redact_secrets(event_dict[key], secrets)
    return event_dict


def _render_line(_: object, level: str, event_dict: EventDict) -> str:
    created_at = time.gmtime(event_dict.pop("_record").created)
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", created_at)
    return f"time={timestamp} level={level} {format_fields(event_dict)}"


def _format_library_message(template: str, arguments: Iterable[object]) -> str:
    """Fill `template` with the numbers in `arguments`, and "…" for every other argument."""
    values = iter(arguments)

    def fill_placeholder(_: re.Match[str]) -> str:
        value = next(values, None)
        return str(round(value, 2)) if isinstance(value, int | float) else "…"

    # asyncio writes a callback's arguments and a task's result into the message itself.
    prefix = re.split(r"[\n(<{]", template, maxsplit=1)[0].strip()
    return _PLACEHOLDER_PATTERN.sub(fill_placeholder, prefix)[:200]


def _is_bot_record(record: logging.LogRecord) -> bool:
    return record.name.partition(".")[0] == "bot"


def _format_error_chain(error: BaseException) -> str:
    """Format `error` and its causes, outermost first."""
    descriptions: list[str] = []
    cause: BaseException | None = error
    while cause is not None and len(descriptions) < 4:
        text = f": {cause}" if isinstance(cause, _SAFE_ERROR_TYPES) and str(cause) else ""
        descriptions.append(type(cause).__name__ + text)
        if isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return " < ".join(descriptions)


def _format_stack(error: BaseException) -> str:
    """Format the traceback of `error` as file:line entries, innermost first."""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1][:_MAX_STACK_FRAMES]
    return "<".join(
        f"{'/'.join(PurePath(frame.f_code.co_filename).parts[-2:])}:{line_number}"
        for frame, line_number in frames
    )
