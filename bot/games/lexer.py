"""The lexer for typed moves in English, Persian and Russian."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum

from bot.games.definition import MoveParseError
from bot.i18n import N_
from engine import Card

# The cards that a token or a group of tokens could mean.
CardSet = frozenset[Card]

_LETTER_VARIANTS = str.maketrans("يىئكةۀأإآؤё", "یییکههاااوе", "\u0640")
# Unicode categories of bidi marks, joiners, vowel points, emoji selectors and keycap frames.
_INVISIBLE_CATEGORIES = {"Cf", "Mn", "Me"}


def normalize_text(text: str) -> str:
    """Normalize the case, digits, letter variants and spaces of `text`; drop invisible marks."""
    normalized = unicodedata.normalize("NFKC", text).casefold().translate(_LETTER_VARIANTS)
    visible_chars = (
        char for char in normalized if unicodedata.category(char) not in _INVISIBLE_CATEGORIES
    )
    return " ".join("".join(str(int(c)) if c.isdecimal() else c for c in visible_chars).split())


class Connector(Enum):
    """A token between two cards. Each value is a regex for normalized text."""

    ON = "on|onto|to|over|against|vs|beats?|covers?|на|против|бьет|رو|روی|بر|[>→←⇒➜➔➡⬅▶▸»]"
    WITH = "with|by|using|با"
    EQUALS = "=|is|equals?|makes?|равно|будет|مساوی|میشه|میشود"
    PLUS = r"[+&➕]|and|plus|и|да|плюс|و|به?علاوه|علاوه"
    SEPARATOR = "[,;،؛|·•]|then|потом|затем|بعد"


NUMBER_PATTERNS = {
    1: "1|one|один|одн(а|у|ой)|едини[цч][а-я]+|یک",
    2: "2|twos?|deuces?|дв(а|е|ух|умя)|дво(йк|ек|ечк)[а-я]*|دو",
    3: "3|threes?|тр(и|ех|емя)|тро(йк|ек|ечк|як)[а-я]*|трешк[а-я]+|سه",
    4: "4|fours?|четыр(е|ех|ьмя)|четвер(к|ок|очк)[а-я]*|چهار|چار",
    5: "5|fives?|пят(ь|и|ью)|пят(ер|ак)[а-я]*|پنج",
    6: "6|six(es)?|шест(ь|и|ью)|шестер[а-я]*|ш[ао]х(а|у|ой|е|и)|شش|شیش",
    7: "7|sevens?|сем(ь|и|ью)|семер[а-я]*|هفت",
    8: "8|eights?|восемью?|восьм(и|ью)|восьмер[а-я]*|هشت",
    9: "9|nines?|девят(ь|и|ью)|девят(к|ок|очк)[а-я]*|نه",
    10: "10|🔟|tens?|десят(ь|и|ью)|(десят(к|ок|очк)|чирик)[а-я]*|ده",
}
_STOP_WORD_PATTERN = (
    "of|the|my|cards?|please|pls|attack|defend|beat|transfer|match|lay|play"
    "|карт(а|у|ой|ы)|масти|цвета|пожалуйста|хожу|бью|крою|кладу"
    "|ی|را|لوی?|به|کارت|برگ|رنگ|لطفا|بزن|بذار"
    "|[⭐★☆✨`~^]"
)
_SUBSTITUTIONS = (
    (r"@\w+", " "),  # a mention of the bot
    (r"[-=]+>", ">"),
    (r"بی[ -]بی", "بیبی"),
    (r"(?<=\d)-?(к(а|у|ой|е|и|ами)|ой|ю)\b", " "),  # Russian suffixes: 7-ка, 10кой
)
_LEXEME_PATTERN = r"[0-9]+|[^\W\d_]+|\S"
# Persian suffixes, as in هفت‌لو, نه‌ی دل and سربازو.
_PERSIAN_SUFFIX = "(?:لوی?|ی|و|رو|ه)?"
_MAX_WORD_LENGTH = 24


@dataclass(frozen=True, slots=True)
class Token:
    """A rank, a suit or a connector. An ambiguous letter is a suit only right after a rank."""

    rank: CardSet = frozenset()
    suit: CardSet = frozenset()
    connector: Connector | None = None
    is_attached: bool = False  # no space separates it from the previous token


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """A game's rank and suit patterns, each mapped to the cards that it matches."""

    ranks: Mapping[str, CardSet]
    suits: Mapping[str, CardSet]
    example: str  # valid card notation, shown in errors
    any_suit_cards: CardSet = frozenset()  # cards that may be named with any suit
    substitutions: tuple[tuple[str, str], ...] = ()

    def tokenize_text(self, text: str) -> list[Token]:
        """Return the tokens of `text`, or an empty list if it is blank.

        Raises MoveParseError if `text` has an unknown word or names no card.
        """
        # A Russian keyboard has № where others have #.
        text = normalize_text(text.replace("№", "#"))
        for pattern, replacement in (*_SUBSTITUTIONS, *self.substitutions):
            text = re.sub(pattern, replacement, text)
        tokens: list[Token] = []
        previous_end = -1
        for match in re.finditer(_LEXEME_PATTERN, text):
            for token in self._tokenize_lexeme(match[0]):
                tokens.append(
                    replace(token, is_attached=token.is_attached or match.start() == previous_end)
                )
                previous_end = match.end()
        if text.strip() and all(token.connector for token in tokens):
            raise self._build_not_a_card_error()
        return tokens

    def _tokenize_lexeme(self, lexeme: str) -> Iterator[Token]:
        connector = next(
            (connector for connector in Connector if re.fullmatch(connector.value, lexeme)), None
        )
        if connector:
            yield Token(connector=connector)
        elif token := self._match_token(lexeme, ""):
            yield token
        elif re.fullmatch(_STOP_WORD_PATTERN, lexeme) or unicodedata.category(lexeme[0]).startswith(
            "P"
        ):
            return
        elif token := self._match_token(lexeme, _PERSIAN_SUFFIX):
            yield token
        else:
            yield from self._split_compound(lexeme)

    def _match_token(self, lexeme: str, suffix: str) -> Token | None:
        def find_cards(patterns: Mapping[str, CardSet]) -> CardSet:
            matches = (
                c for token, c in patterns.items() if re.fullmatch(f"(?:{token}){suffix}", lexeme)
            )
            return next(matches, frozenset())

        token = Token(find_cards(self.ranks), find_cards(self.suits))
        return token if token.rank or token.suit else None

    def _split_compound(self, lexeme: str) -> tuple[Token, Token]:
        """Split a `lexeme` that joins a rank and a suit, such as `qs` or `تکدل`."""
        if lexeme.isalpha() and len(lexeme) <= _MAX_WORD_LENGTH:
            for index in range(1, len(lexeme)):
                first = self._match_token(lexeme[:index], "")
                second = first and self._match_token(lexeme[index:], "")
                if first and second and first.rank and second.suit:
                    return Token(rank=first.rank), Token(suit=second.suit, is_attached=True)
                if first and second and not first.rank and second.rank:
                    return first, Token(rank=second.rank, is_attached=True)
        raise self._build_not_a_card_error()

    def _build_not_a_card_error(self) -> MoveParseError:
        # The error does not quote the input, because it may be shown to a whole group.
        return MoveParseError(
            "not_a_card",
            N_("That is not a card. Write cards like this: {example}"),
            example=self.example,
        )
