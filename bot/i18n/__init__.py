"""Translation: every string that a player reads goes through a `Translator`.

The source strings are English. Name the translator `translate` and call it with a literal, so that
the string is extracted. Mark a string with `N_` if it is stored in a constant and translated later.
"""

import gettext
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from io import BytesIO

from babel.lists import format_list
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

LANGUAGES = {"en": "English", "fa": "فارسی", "ru": "Русский"}
_RTL_LANGUAGES = {"fa"}
_DIGITS = {"fa": str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")}
_RANKS = {"ru": str.maketrans("JQKA", "ВДКТ")}
_COURT_CARD = re.compile("[JQKA](?=[♣♦♥♠](?!\ufe0f))")  # suits in names have U+FE0F
_RTL_LETTER = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_FSI, _PDI, _LRM, _RLM = "\u2068", "\u2069", "\u200e", "\u200f"
_COMMAND = re.compile(r"/[a-z]+")


def N_(message: str) -> str:
    return message


def parse_locale(locale: str) -> str:
    """Return the supported language for `locale`, such as `ru` or `en-GB`, or "" if none."""
    language = re.split("[-_.]", locale.lower())[0]
    return language if language in LANGUAGES else ""


@cache
def _load_catalog(language: str) -> gettext.NullTranslations:
    po_file = files(__name__) / language / "messages.po"
    if not po_file.is_file():
        return gettext.NullTranslations()
    mo_file = BytesIO()
    write_mo(mo_file, read_po(BytesIO(po_file.read_bytes())))
    mo_file.seek(0)
    return gettext.GNUTranslations(mo_file)


@dataclass(frozen=True, slots=True)
class Translator:
    """Translates messages into `language`.

    It localizes digits and card ranks, and isolates values so that none changes a line's direction.
    """

    language: str = "en"

    def __call__(self, message: str, /, **values: int | str) -> str:
        if not values:
            return _translate_constant(self, message)
        return self._fill_template(_load_catalog(self.language).gettext(message), values)

    def pluralize(self, singular: str, plural: str, n: int, /, **values: int | str) -> str:
        """Translate the plural form for `n`, which also fills the `{n}` placeholder."""
        return self._fill_template(
            _load_catalog(self.language).ngettext(singular, plural, n), {"n": n, **values}
        )

    @property
    def is_rtl(self) -> bool:
        return self.language in _RTL_LANGUAGES

    def format_number(self, number: int) -> str:
        return str(number).translate(_DIGITS.get(self.language, {}))

    def format_rank(self, rank: str) -> str:
        """Return `rank` as it is printed on this language's cards."""
        return rank.translate(_RANKS.get(self.language, {}))

    def localize_cards(self, text: str) -> str:
        """Return `text` with the ranks of its cards in this language's letters."""
        if self.language not in _RANKS:
            return text
        return _COURT_CARD.sub(lambda match: self.format_rank(match[0]), text)

    def isolate_text(self, text: str) -> str:
        """Localize the cards in `text`, and wrap it in a bidi isolate if it needs one."""
        text = self.localize_cards(text)
        if text and (self.is_rtl or _RTL_LETTER.search(text)):
            return f"{_FSI}{text}{_PDI}"
        return text

    def join_items(self, items: Iterable[str], separator: str = "") -> str:
        """Join `items` with `separator`, or by default as a localized list: "Ann and Bob"."""
        if not separator:
            return format_list([*map(self.isolate_text, items)], locale=self.language)
        # Isolates are direction-neutral, so without the RLM the list would run left to right.
        if self.is_rtl:
            separator = _RLM + separator.replace(",", "،").replace(";", "؛")
        return separator.join(map(self.isolate_text, items))

    def format_line(self, text: str) -> str:
        """Prefix the line `text` with a direction mark, if it needs one.

        Clients infer a line's direction from its first strong character.
        """
        if text.isascii():  # a link or command must be copyable without marks
            return text
        if self.is_rtl:
            # Next to Persian digits, a middle dot looks like the digit zero.
            return type(text)(_RLM + text.replace(" · ", "، "))
        return type(text)(_LRM + text) if _RTL_LETTER.search(text) else text

    def _fill_template(self, template: str, values: dict[str, int | str]) -> str:
        if self.is_rtl:  # keeps the slash on the left of a command
            template = _COMMAND.sub(lambda match: self.isolate_text(match[0]), template)
        return template.format_map(
            {
                key: self.format_number(value)
                if isinstance(value, int)
                else self.isolate_text(value)
                for key, value in values.items()
            }
        )


@cache
def _translate_constant(translate: Translator, message: str) -> str:
    """Translate a `message` without placeholders. Cached, because most recur at every move."""
    return translate._fill_template(_load_catalog(translate.language).gettext(message), {})
