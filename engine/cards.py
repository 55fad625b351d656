"""The cards of both games, and the deterministic shuffle and deal."""

from collections.abc import Iterable
from hashlib import sha256
from operator import attrgetter

from engine.errors import BadRecord

SUITS = "CDHS"
COLOURS = "RGBY"
WILD_COLOUR = "W"
ANY_NUMBER = 0


class Card(str):
    """A card, equal to its notation: `7C`, `10H`, `R5`, `B#`, `W2`.

    In Durak `rank` runs from 2 to 14, the ace. In DOS `rank` is the number (`ANY_NUMBER` for
    `#`) and `suit` the colour (`WILD_COLOUR` for the wild two). `order` sorts into deck order.
    """

    __slots__ = ("order", "rank", "suit")

    rank: int
    suit: str
    order: int

    def __reduce__(self) -> tuple[object, ...]:
        return get_card, (str(self),)


type Cards = tuple[Card, ...]


def _create_cards(faces: Iterable[tuple[str, int, str]]) -> Cards:
    cards = []
    for order, (name, rank, suit) in enumerate(faces):
        new_card = Card(name)
        new_card.rank, new_card.suit, new_card.order = rank, suit, order
        cards.append(new_card)
    return tuple(cards)


_FACE_RANKS = {11: "J", 12: "Q", 13: "K", 14: "A"}
DURAK_CARDS = _create_cards(
    (f"{_FACE_RANKS.get(rank, rank)}{suit}", rank, suit) for suit in SUITS for rank in range(2, 15)
)
DOS_CARDS = _create_cards(
    [
        (f"{colour}{number or '#'}", number, colour)
        for colour in COLOURS
        for number in (1, *range(3, 11), ANY_NUMBER)
    ]
    + [("W2", 2, WILD_COLOUR)]
)
_BY_NAME: dict[str, Card] = {str(item): item for item in DURAK_CARDS + DOS_CARDS}
_ORDER = attrgetter("order")


def get_card(name: str) -> Card:
    """Return the card with notation `name`, in any letter case. Raises KeyError if unknown."""
    return _BY_NAME[name.upper()]


def sort_cards(cards: Iterable[Card]) -> Cards:
    return tuple(sorted(cards, key=_ORDER))


def remove_card(cards: Cards, removed: Card) -> Cards:
    index = cards.index(removed)
    return cards[:index] + cards[index + 1 :]


def shuffle_cards(cards: Iterable[Card], seed: str, shuffle_index: int) -> Cards:
    """Return `cards` in the order that `seed` and `shuffle_index` determine, top card first."""
    ordered = sort_cards(cards)
    prefix = f"{seed}:{shuffle_index}:".encode()
    cards_by_digest = {
        sha256(b"%b%d" % (prefix, i)).digest(): item for i, item in enumerate(ordered)
    }
    return tuple([cards_by_digest[key] for key in sorted(cards_by_digest)])


def deal_hands(
    deck: Cards, players: int, dealer: int, hand_size: int
) -> tuple[tuple[Cards, ...], Cards]:
    """Return the hands and the remaining deck, dealing one card at a time from `dealer` + 1."""
    dealt_count = players * hand_size
    hands = tuple(
        sort_cards(deck[(seat - dealer - 1) % players : dealt_count : players])
        for seat in range(players)
    )
    return hands, deck[dealt_count:]


def build_initial_deck(cards: Cards, seed: str, top: Cards | None) -> Cards:
    """Return shuffle 0 of `cards`, or `top` followed by the remaining cards in deck order."""
    if top is None:
        return shuffle_cards(cards, seed, 0)
    remaining = cards
    for top_card in top:
        if top_card not in cards:
            raise BadRecord(f"deck: {top_card} is not a card of this game")
        if top_card not in remaining:
            raise BadRecord(
                f"deck: {top_card} is listed {top.count(top_card)} times, "
                f"but the game has {cards.count(top_card)}"
            )
        remaining = remove_card(remaining, top_card)
    return top + remaining
