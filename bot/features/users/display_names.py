"""Sanitizes the names of people and groups for display."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from bot.i18n import Translator
from bot.rendering import is_legible

MAX_DISPLAY_NAME_LENGTH, MAX_TITLE_LENGTH = 16, 32
_JOINERS = "\u200c\u200d"  # Persian and emoji need these two format characters
_INVISIBLE = "\u115f\u1160\u2800\u3164\uffa0"  # characters that render as blank
# Clients turn mentions, commands, tags and host names into links even in plain text, so their
# trigger characters are replaced with homoglyphs.
_HOMOGLYPHS = str.maketrans("@/#$", "＠∕＃＄")
_SUIT = re.compile("[♣♦♥♠](?!\ufe0f)")
_HOST_DOT = re.compile(r"[.。．｡](?=\w)")


@lru_cache(maxsize=4096)
def sanitize_name(name: str, max_length: int = MAX_DISPLAY_NAME_LENGTH) -> str:
    """Return `name` as one line of up to `max_length`, with no mention, link or bidi control.

    The result is empty if `name` has no visible character.
    """
    chars: list[str] = []
    mark_count = 0
    for char in name[: 8 * max_length]:
        category = unicodedata.category(char)
        mark_count = mark_count + 1 if category[0] == "M" or char in _JOINERS else 0
        if char.isspace() or char in _INVISIBLE:
            chars.append(" ")
        elif mark_count <= 2 and (category not in ("Cc", "Cf", "Cs", "Co") or char in _JOINERS):
            chars.append(char)
    text = _HOST_DOT.sub("․", " ".join("".join(chars).split())).translate(_HOMOGLYPHS)
    if all(unicodedata.category(char)[0] in "MZ" or char in _JOINERS for char in text):
        return ""
    text = text if len(text) <= max_length else text[: max_length - 1].rstrip(" " + _JOINERS) + "…"
    # Add the emoji variation selector to suits, so that a name such as ANNA♥ is not formatted as a
    # card.
    return _SUIT.sub("\\g<0>\ufe0f", text)


def format_person_name(name: str, translate: Translator) -> str:
    return sanitize_name(name) or translate("Player")


@lru_cache(maxsize=4096)
def is_renderable(name: str) -> bool:
    return all(map(is_legible, name))


def format_picture_label(name: str, number: int, translate: Translator) -> str:
    """Return `name`, or if the fonts cannot render it, a label with the player's `number`."""
    return (
        name
        if is_renderable(name)
        else f"{translate('Player')} ({translate.format_number(number)})"
    )


@lru_cache(maxsize=4096)
def _disambiguate_names(
    raw_names: tuple[str | None, ...], translate: Translator
) -> tuple[str, ...]:
    names = [
        translate("Computer") if name is None else format_person_name(name, translate)
        for name in raw_names
    ]
    for index, name in enumerate(names):
        if not is_renderable(name):
            names[index] = (
                f"{sanitize_name(name, MAX_DISPLAY_NAME_LENGTH - 4)} ("
                f"{translate.format_number(index + 1)})"
            )
    name_counts = Counter(map(_normalize_name, names))
    used_names = set(name_counts)
    for index, name in enumerate(names):
        if name_counts[_normalize_name(name)] > 1:
            candidates = (
                f"{name[: MAX_DISPLAY_NAME_LENGTH - 2]} {translate.format_number(n)}"
                for n in range(1, 99)
            )
            names[index] = next(
                candidate
                for candidate in candidates
                if _normalize_name(candidate) not in used_names
            )
            used_names.add(_normalize_name(names[index]))
    return tuple(names)


def _normalize_name(name: str) -> str:
    return "".join(char for char in name.casefold() if char not in _JOINERS)
