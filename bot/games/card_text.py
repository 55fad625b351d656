"""Card formatting for messages and pictures. `Translator` localizes the rank letters."""

from collections.abc import Iterable

from bot.i18n import Translator
from bot.rendering import Face
from engine import Card
from engine.cards import SUITS

_SUIT_SYMBOLS = dict(zip("CDHSRGBYW", "♣♦♥♠🔴🟢🔵🟡🌈", strict=True))


def get_suit_symbol(suit: str) -> str:
    return _SUIT_SYMBOLS[suit]


def format_card(card: Card) -> str:
    """Return the display text of `card`, such as `7♣` or `🔴5`."""
    return (
        card[:-1] + get_suit_symbol(card.suit)
        if card.suit in SUITS
        else get_suit_symbol(card.suit) + card[1:]
    )


def format_cards(cards: Iterable[Card]) -> str:
    return " ".join(map(format_card, cards))


def build_card_face(card: Card, translate: Translator, trump: str = "") -> Face:
    rank = card.replace(card.suit, "", 1)
    localized_rank = translate.format_rank(rank)
    return Face(
        rank, card.suit, card.suit == trump, "" if localized_rank == rank else localized_rank
    )
