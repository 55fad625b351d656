"""Text helpers that measure length in UTF-16 code units, as the platforms do."""

import re
from typing import Any

_SURROGATE = re.compile("[\ud800-\udfff]")


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which JSON can carry but UTF-8 cannot encode, with U+FFFD.

    Each adapter calls this on its input, so all other code can assume that text is encodable.
    """
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def replace_surrogates_in_values(fields: dict[str, Any]) -> dict[str, Any]:
    """Apply `replace_surrogates` to the string values of one JSON object, without recursing."""
    return {
        key: replace_surrogates(value) if isinstance(value, str) else value
        for key, value in fields.items()
    }


def get_utf16_length(text: str) -> int:
    return len(_encode_utf16(text)) // 2


def truncate_text(text: str, max_length: int) -> str:
    """Truncate `text` with an ellipsis to at most `max_length` UTF-16 code units.

    A surrogate pair is never split.
    """
    if get_utf16_length(text) <= max_length:
        return text
    return _encode_utf16(text)[: 2 * (max_length - 1)].decode("utf-16-le", "ignore") + "…"


def _encode_utf16(text: str) -> bytes:
    return text.encode("utf-16-le")
