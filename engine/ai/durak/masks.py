"""Sets of Durak cards as integer bit masks.

Searches use cost order, in which `mask & -mask` is the cheapest card. The module-level functions
use deck order, in which each suit is RANK_COUNT consecutive bits.
"""

from collections.abc import Iterable
from functools import cache

from engine.ai.durak.heuristics import get_card_cost
from engine.cards import DURAK_CARDS, Card, Cards
from engine.durak.rules import can_beat

RANK_COUNT = 13
SUIT_MASK = (1 << RANK_COUNT) - 1  # the first suit in deck order


class CardEncoding:
    """Assigns bit `i` to `cards[i]`. `costs`, `beaters` and `same_rank` are keyed by that bit."""

    def __init__(self, cards: Iterable[Card], trump: str) -> None:
        self.bits = {card: 1 << index for index, card in enumerate(cards)}
        self.costs: dict[int, int] = {}
        self.beaters: dict[int, int] = {}
        self.same_rank: dict[int, int] = {}
        for card, bit in self.bits.items():
            self.costs[bit] = get_card_cost(card, trump)
            self.beaters[bit] = self.to_mask(c for c in self.bits if can_beat(c, card, trump))
            self.same_rank[bit] = self.to_mask(c for c in self.bits if c.rank == card.rank)

    def to_mask(self, cards: Iterable[Card]) -> int:
        return sum(map(self.bits.__getitem__, cards))

    def to_rank_mask(self, cards: Iterable[Card]) -> int:
        """Return the mask of every card that shares a rank with one of `cards`."""
        return sum({self.same_rank[self.bits[card]] for card in cards})


@cache
def get_cost_encoding(cards: Cards, trump: str) -> CardEncoding:
    """Return the encoding of `cards` from cheapest to costliest, with ties in the given order."""
    return CardEncoding(sorted(cards, key=lambda card: get_card_cost(card, trump)), trump)


_DECK_ENCODING = CardEncoding(DURAK_CARDS, trump="")
CARD_BITS = _DECK_ENCODING.bits
to_mask = _DECK_ENCODING.to_mask


@cache
def get_rank_mask(rank: int) -> int:
    return to_mask(card for card in DURAK_CARDS if card.rank == rank)


@cache
def get_suit_mask(suit: str) -> int:
    return to_mask(card for card in DURAK_CARDS if card.suit == suit)


@cache
def get_beater_mask(attack: Card, trump: str) -> int:
    return to_mask(card for card in DURAK_CARDS if can_beat(card, attack, trump))


@cache
def get_higher_mask(card: Card) -> int:
    """Return the mask of the higher cards in the suit of `card`."""
    return get_beater_mask(card, card.suit)


def expand_to_ranks(mask: int) -> int:
    """Return the mask of every card that shares a rank with a card in `mask`."""
    ranks = mask | mask >> RANK_COUNT | mask >> 2 * RANK_COUNT | mask >> 3 * RANK_COUNT
    return (ranks & SUIT_MASK) * get_rank_mask(2)
