"""Parsing of command names and arguments, in any language and with stray punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from bot.core.errors import CommandError
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition
from bot.games.lexer import normalize_text
from bot.i18n import LANGUAGES, Translator

_LEADING_WORD = re.compile(r"[^\W_]*")
_ONLY_PUNCTUATION = re.compile(r"[\s!?.,;:…؟،؛]*")


def strip_punctuation(text: str, kept_chars: str = "") -> str:
    """Strip punctuation, quotes and emoji from both ends of `text`, except `kept_chars`."""
    punctuation = (
        c for c in set(text) if unicodedata.category(c)[0] not in "LN" and c not in kept_chars
    )
    return text.strip("".join(punctuation))


def parse_command(name: str, text: str, takes_text: Mapping[str, bool]) -> tuple[str, str]:
    """Return the command name and argument text, accepting forms like `/join!` and `/play:dos`."""
    name, text = normalize_text(name), text.strip()
    match = _LEADING_WORD.match(name)
    word, rest = (match[0], name[match.end() :]) if match else (name, "")
    if word in takes_text and not strip_punctuation(rest):
        name = word
    elif takes_text.get(word) and rest[0] not in "_-/":  # these continue a command name
        name, text = word, f"{rest.lstrip(':,=')} {text}".strip()
    return name, "" if _ONLY_PUNCTUATION.fullmatch(text) else text


def _normalize_word(text: str) -> str:
    return strip_punctuation(normalize_text(text))


def _get_spellings(word: str, message: str) -> set[str]:
    return {word, *(normalize_text(Translator(language)(message)) for language in LANGUAGES)}


def find_game_definition(text: str) -> AnyGameDefinition | None:
    for definition in GAME_DEFINITIONS.values():
        if _normalize_word(text) in {
            *_get_spellings(definition.name, definition.title),
            *map(normalize_text, definition.aliases),
        }:
            return definition
    return None


def parse_game_type(text: str, default: str = "") -> AnyGameDefinition:
    if not _normalize_word(text):
        return GAME_DEFINITIONS.get(default) or next(iter(GAME_DEFINITIONS.values()))
    if definition := find_game_definition(text):
        return definition
    raise build_unknown_choice_error(GAME_DEFINITIONS)


def parse_choice(text: str, choices: Mapping[str, str]) -> str | None:
    """Return the key of `choices` that `text` matches, or None.

    `text` may be the key itself, or its message in any language.
    """
    return next(
        (
            key
            for key, name in choices.items()
            if _normalize_word(text) in _get_spellings(key, name)
        ),
        None,
    )


def build_unknown_choice_error(choices: Iterable[str]) -> CommandError:
    return CommandError("unknown_choice", choices=", ".join(choices))
