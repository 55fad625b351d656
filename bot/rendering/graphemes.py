"""Converts any text to grapheme clusters that the bundled fonts can draw."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

import uharfbuzz as hb  # type: ignore[import-untyped]

from bot.rendering.bidi import DIRECTION_MARKS, ISOLATES

TEXT_FONT, FALLBACK_FONT, EMOJI_FONT = "Vazirmatn-Bold", "DejaVuSansCondensed-Bold", "Twemoji"
_MAX_TEXT_LENGTH, _MAX_GRAPHEMES = 600, 120  # more than fits in any picture
_MAX_ACCENTS = 2
_TEXT_SELECTOR, _EMOJI_SELECTOR, _KEYCAP = "\ufe0e", "\ufe0f", "\u20e3"
_EXTENDER = re.compile("[\u200c\u200d\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # invisible, though not whitespace
_PHONETIC_NAME = re.compile(
    r"\w+ (?:LETTER|SYLLABLE|CHARACTER|VOWEL SIGN)(?: SMALL| SARA)? ([A-Z]+)"
)
_PLACEHOLDERS = "●▲■◆★▼"


@cache
def load_font(name: str) -> hb.Font:
    data = (files("bot.rendering") / "fonts" / f"{name}.ttf").read_bytes()
    return hb.Font(hb.Face(data))


def split_graphemes(text: str) -> list[str]:
    """Return the drawable grapheme clusters of `text`; each bidi control is its own cluster."""
    normalized = " ".join(unicodedata.normalize("NFC", text[:_MAX_TEXT_LENGTH]).split())
    supported = "".join(
        char for char in _replace_unsupported(normalized) if not _is_ignored_format(char)
    )
    clusters = (_trim_marks(str(segment)) for segment in unicodedata.iter_graphemes(supported))
    return [cluster for cluster in clusters if cluster][:_MAX_GRAPHEMES]


def select_font(grapheme: str) -> str:
    base_char = grapheme[0]
    # Suits use a text font, because the black emoji suits are invisible on a dark table.
    is_pictorial = base_char >= "\u2300" or _EMOJI_SELECTOR in grapheme or _KEYCAP in grapheme
    if is_pictorial and base_char not in "♠♣♥♦" and _has_glyph(EMOJI_FONT, base_char):
        return (
            FALLBACK_FONT
            if _TEXT_SELECTOR in grapheme and _has_glyph(FALLBACK_FONT, base_char)
            else EMOJI_FONT
        )
    return (
        TEXT_FONT
        if all(_has_glyph(TEXT_FONT, c) or _EXTENDER.match(c) for c in grapheme)
        else FALLBACK_FONT
    )


def is_legible(char: str) -> bool:
    """Return False for a Chinese, Japanese or Korean letter, or one drawn as a placeholder."""
    if char.isascii() or unicodedata.category(char)[0] != "L" or _is_supported(char):
        return True
    if all(map(_is_supported, unicodedata.normalize("NFKC", char))):
        return True
    name_match = _PHONETIC_NAME.match(unicodedata.name(char, ""))
    return bool(name_match) and unicodedata.east_asian_width(char) not in ("W", "H")


def _has_glyph(font_name: str, char: str) -> bool:
    return bool(load_font(font_name).get_nominal_glyph(ord(char)))


def _is_supported(char: str) -> bool:
    return (
        _has_glyph(TEXT_FONT, char)
        or _has_glyph(FALLBACK_FONT, char)
        or _has_glyph(EMOJI_FONT, char)
    )


def _is_ignored_format(char: str) -> bool:
    """Return whether `char` is a format character that neither shaping nor bidi ordering uses."""
    is_used = char in DIRECTION_MARKS + ISOLATES or _EXTENDER.match(char)
    return unicodedata.category(char) == "Cf" and not is_used


def _trim_marks(cluster: str) -> str:
    """Drop the marks and joiners of `cluster` that have no base, and accents over the limit."""
    result = ""
    accent_count = 0
    for char in cluster:
        category = unicodedata.category(char)
        is_accent = category[0] == "M" and not _EXTENDER.match(char)
        needs_base = category[0] == "M" or (
            category == "Cf" and char not in DIRECTION_MARKS + ISOLATES
        )
        accent_count += is_accent and bool(result)
        if (result or not needs_base) and not (is_accent and accent_count > _MAX_ACCENTS):
            result += char
    return result


def _replace_unsupported(text: str) -> str:
    """Replace the characters of `text` that no bundled font has.

    A styled letter is normalized, and a letter with a phonetic Unicode name is romanized. Any other
    becomes a placeholder chosen by code point, so that two such names still look different.
    """
    parts: list[str] = []
    for char in text:
        category = unicodedata.category(char)
        if category == "Cc" or char in _BLANKS:
            continue
        if category == "Cf" or _EXTENDER.match(char) or _is_supported(char):
            parts.append(char)
        elif all(map(_is_supported, normalized := unicodedata.normalize("NFKC", char))):
            parts.append(normalized)
        elif name_match := _PHONETIC_NAME.match(name := unicodedata.name(char, "")):
            if "VOWEL SIGN" in name and parts:  # it replaces the consonant's inherent vowel
                parts[-1] = parts[-1].removesuffix("a")
            romanized = name_match[1].lower()
            parts.append(romanized if parts and parts[-1][-1:].isalpha() else romanized.title())
        elif name.endswith("VIRAMA") and parts:
            parts[-1] = parts[-1].removesuffix("a")
        elif category[0] not in "MP":  # marks and punctuation are dropped
            parts.append(_PLACEHOLDERS[ord(char) % len(_PLACEHOLDERS)])
    return "".join(parts) or _PLACEHOLDERS[: bool(text)]
