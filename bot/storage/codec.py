"""Converts model dataclasses to and from their stored JSON.

The keys are the field names, and a field that equals its default is omitted. Renaming a stored
field or changing its default therefore needs a migration. Adding one with a default does not.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json

_get_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def replace_nul(text: str) -> str:
    """Replace NUL, which PostgreSQL rejects in a text column, with U+FFFD."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def encode_json(value: object, exclude: Any = None) -> str:
    """Return `value` as JSON, without the fields that pydantic's `exclude` argument selects."""
    adapter = _get_adapter(type(value))
    return adapter.dump_json(
        value, exclude=exclude, exclude_defaults=True, warnings=False, fallback=dict
    ).decode()


def decode_json[T](value_type: type[T], text: str, **excluded_fields: object) -> T:
    """Parse `text` and add `excluded_fields`.

    Raises ValueError or TypeError, whose message may quote `text`.
    """
    value: T = _get_adapter(value_type).validate_python(from_json(text) | excluded_fields)
    return value
