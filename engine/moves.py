"""Moves and their notation, for both games."""

import re
from typing import NamedTuple

from engine.cards import Card, Cards, get_card, sort_cards
from engine.errors import IllegalMove

_MAX_NOTATION_LENGTH = 200
_NOTATION = re.compile(r"([a-z]+)(?: ([0-9])| (\S+)(?: on (\S+))?)?")
_DIGIT = re.compile(r"\d")


class Move(NamedTuple):
    """`verb`, the `cards` laid, the card they go `on`, and the `seat` that a catch names."""

    verb: str
    cards: Cards = ()
    on: Card | None = None
    seat: int | None = None

    def __str__(self) -> str:
        words = [self.verb]
        if self.cards:
            words.append("+".join(self.cards))
        if self.on:
            words.append(f"on {self.on}")
        if self.seat is not None:
            words.append(str(self.seat))
        return " ".join(words)

    @classmethod
    def parse(cls, text: str) -> Move:
        """Parse `text`, ignoring letter case, spacing and the script of digits."""
        if len(text) > _MAX_NOTATION_LENGTH:
            raise IllegalMove("malformed")
        if not text.isascii():
            text = _DIGIT.sub(lambda digit: str(int(digit[0])), text)
        normalized = "+".join(" ".join(part.split()) for part in text.lower().split("+"))
        match = _NOTATION.fullmatch(normalized)
        if not match:
            raise IllegalMove("malformed")
        verb, seat, card_names, on = match.groups()
        try:
            cards = sort_cards(map(get_card, card_names.split("+"))) if card_names else ()
            return cls(verb, cards, get_card(on) if on else None, int(seat) if seat else None)
        except KeyError:
            raise IllegalMove("malformed") from None


PASS = Move("pass")
