"""The DOS deck, and the arithmetic of matches and scores."""

from engine.cards import ANY_NUMBER, DOS_CARDS, WILD_COLOUR, Card, Cards
from engine.moves import Move

HAND_SIZE = 7
ROW_SIZE = 2
PENALTY_CARD_COUNT = 2
MAX_NUMBER = 10


def _count_copies(card: Card) -> int:
    if card.suit == WILD_COLOUR:
        return 12
    return 3 if 1 <= card.rank <= 5 else 2


DECK = tuple(card for card in DOS_CARDS for _ in range(_count_copies(card)))


def _can_sum_to(numbers: tuple[int, ...], target: int) -> bool:
    min_sum = sum(number or 1 for number in numbers)
    max_sum = sum(number or MAX_NUMBER for number in numbers)
    return min_sum <= MAX_NUMBER if target == ANY_NUMBER else min_sum <= target <= max_sum


_NUMBERS = range(MAX_NUMBER + 1)
# Indexed by the row card's number: the numbers that match it alone, and for each number, those that
# complete a two-card match.
_SINGLES = [{a for a in _NUMBERS if _can_sum_to((a,), target)} for target in _NUMBERS]
_PARTNERS = [
    [{b for b in _NUMBERS if _can_sum_to((a, b), target)} for a in _NUMBERS] for target in _NUMBERS
]


def is_valid_match(cards: Cards, on: Card) -> bool:
    """Return whether `cards` (one or two) can sum to the number of the row card `on`."""
    if len(cards) == 1:
        return cards[0].rank in _SINGLES[on.rank]
    return cards[1].rank in _PARTNERS[on.rank][cards[0].rank]


def list_matches(hand: Cards, row: Cards) -> list[Move]:
    """Return every distinct match of `hand`, which must be in deck order, on `row`."""
    distinct_cards = list(dict.fromkeys(hand))
    moves = []
    for on in dict.fromkeys(row):
        singles, partners = _SINGLES[on.rank], _PARTNERS[on.rank]
        for index, first in enumerate(distinct_cards):
            if first.rank in singles:
                moves.append(Move("match", (first,), on))
            if partner_numbers := partners[first.rank]:
                if first.rank in partner_numbers and hand.count(first) > 1:
                    moves.append(Move("match", (first, first), on))
                for second in distinct_cards[index + 1 :]:
                    if second.rank in partner_numbers:
                        moves.append(Move("match", (first, second), on))
    return moves


def earns_bonus(match: Move) -> bool:
    """Return whether all cards of `match`, including the row card, can be one colour."""
    return len({card.suit for card in (*match.cards, match.on) if card} - {WILD_COLOUR}) <= 1


def get_card_points(card: Card) -> int:
    return 20 if card.suit == WILD_COLOUR else card.rank or 40
