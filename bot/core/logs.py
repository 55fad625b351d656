"""The bot's loggers: `log.info("event", key=value)` emits a standard `logging` record.

The record's message is `event key=value`, and its `fields` attribute has the same data as a dict.
The global configuration of structlog is neither read nor changed.
"""

import json
import logging
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

# Importing structlog takes about 0.1 s, and most commands log nothing.
lazy from structlog.stdlib import BoundLogger, filter_by_level
lazy from structlog.typing import EventDict

_CALLER_STACK_LEVEL = 4  # skips structlog's three frames


def get_logger(name: str) -> BoundLogger:
    return cast("BoundLogger", _LazyLogger(name))


class _LazyLogger:
    """A proxy that creates its `BoundLogger`, and so imports structlog, on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _logger(self) -> BoundLogger:
        return BoundLogger(logging.getLogger(self._name), [filter_by_level, _build_log_call], {})

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._logger, attribute)


def _build_log_call(_: object, __: str, event_dict: EventDict) -> tuple[tuple[str], dict[str, Any]]:
    """Return the positional and keyword arguments for the `logging.Logger` method."""
    event, exc_info = event_dict.pop("event"), event_dict.pop("exc_info", None)
    fields = {key: str(value) for key, value in event_dict.items()}
    extra = {"fields": {"event": event, **fields}}
    message = f"{event} {format_fields(fields)}".rstrip()
    return (message,), {"exc_info": exc_info, "extra": extra, "stacklevel": _CALLER_STACK_LEVEL}


def format_fields(fields: Mapping[str, str]) -> str:
    """Format `fields` as `key=value` pairs, quoted so that a value cannot add a key or a line."""
    return " ".join(f"{key}={_quote_value(value)}" for key, value in fields.items())


def _quote_value(text: str) -> str:
    if re.fullmatch(r'[^\s"=\\]+', text) and text.isprintable():
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
