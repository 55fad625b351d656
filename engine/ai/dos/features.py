"""Network inputs for DOS: each way to play a turn is encoded by the resulting hand and row.

A change here requires new weights: `python -m training.train dos`.
"""

from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple, Self

from engine.ai.dos.heuristics import is_wild
from engine.ai.network import Candidate, make_threshold_encoder
from engine.cards import ANY_NUMBER, COLOURS, DOS_CARDS, WILD_COLOUR, Card, Cards, remove_card
from engine.dos.game import DRAW
from engine.dos.rules import (
    DECK,
    MAX_NUMBER,
    ROW_SIZE,
    earns_bonus,
    get_card_points,
    is_valid_match,
)
from engine.dos.view import DosView, Phase
from engine.moves import PASS, Move

MAX_PLANS = 48

_TURN_VERBS = ("match", "draw", "lay", "won_round")
_NUMBER_COUNT = MAX_NUMBER + 1
_encode_hand_size = make_threshold_encoder(1, 2, 3, 4, 5, 6, 7, 9, 12)
_encode_small_count = make_threshold_encoder(1, 2, 3)
_encode_row_size = make_threshold_encoder(1, 2, 3, 4, 6)
_encode_points_needed = make_threshold_encoder(10, 25, 50, 90, 140)


class _Plan(NamedTuple):
    """The state of a turn after a set of matches."""

    hand: Cards
    row: Cards
    bonuses: int
    doubles: int


def encode_moves(view: DosView) -> list[Candidate]:
    """Return the candidates. A set of matches is encoded whole, and labelled by its first match."""
    encoder = _TurnEncoder(view)
    current = _Plan(view.hand, view.row, view.bonuses, view.doubles)
    candidates = [
        (first_move, encoder.encode_plan(plan, refill=True))
        for plan, first_move in _enumerate_plans(view, current).items()
    ]
    for move in view.legal:
        if move.verb == "lay":
            hand, row = remove_card(view.hand, move.cards[0]), view.row + move.cards
            laid = _Plan(hand, row, max(view.bonuses - 1, 0), view.doubles)
            candidates.append((move, encoder.encode_plan(laid)))
        elif move == DRAW:
            candidates.append((move, encoder.encode_plan(current, draw=True)))
        elif move == PASS and view.phase is Phase.MATCHING:
            candidates.append((move, encoder.encode_plan(current, refill=True)))
        elif move == PASS:
            candidates.append((move, encoder.encode_plan(current._replace(bonuses=0))))
    return candidates


def _enumerate_plans(view: DosView, current: _Plan) -> dict[_Plan, Move]:
    """Map each plan to its first move, pruning to the MAX_PLANS that shed the most cards."""
    plans: dict[_Plan, Move] = {}
    for on in view.row:
        matches = [(move, earns_bonus(move)) for move in view.legal if move.on == on]
        for plan in (current, *plans) if matches else ():
            row = remove_card(plan.row, on)
            for move, bonus in matches:
                hand = plan.hand
                for card in move.cards:
                    if card not in hand:
                        break
                    hand = remove_card(hand, card)
                else:
                    doubles = plan.doubles + (bonus and len(move.cards) == 2)
                    extended = _Plan(hand, row, plan.bonuses + bonus, doubles)
                    plans.setdefault(extended, plans.get(plan, move))
        if len(plans) > MAX_PLANS:
            plans = {
                plan: plans[plan]
                for plan in sorted(plans, key=_count_remaining_plain_cards)[:MAX_PLANS]
            }
    return plans


def _count_remaining_plain_cards(plan: _Plan) -> int:
    """Return the number of non-wild cards left in the hand of `plan`, less its bonuses."""
    return sum(not is_wild(card) for card in plan.hand) - plan.bonuses


@cache
def _get_match_masks(cards: Cards) -> tuple[int, int]:
    """Return the numbers that `cards` match, one byte per number: overall, and per colour."""
    numbers = sum({1 << 8 * on.rank for on in DOS_CARDS if is_valid_match(cards, on)})
    coloured = sum(
        numbers << 8 * _NUMBER_COUNT * index
        for index, colour in enumerate(COLOURS)
        if all(card.suit in (colour, WILD_COLOUR) for card in cards)
    )
    return numbers, coloured


class _MatchTable(NamedTuple):
    """The row cards that a hand can match with a given number of cards."""

    numbers: bytes  # by number
    coloured: bytes  # for a bonus: by colour, then number
    colours: bytes  # by number, the colours in which it earns a bonus

    @classmethod
    def from_hand(cls, hand: Cards, card_count: int) -> Self:
        numbers = coloured = 0
        for number_mask, colour_mask in map(_get_match_masks, combinations(hand, card_count)):
            numbers |= number_mask
            coloured |= colour_mask
        colours = sum(coloured >> 8 * _NUMBER_COUNT * index for index in range(4)) % (
            1 << 8 * _NUMBER_COUNT
        )
        return cls(
            numbers.to_bytes(_NUMBER_COUNT, "little"),
            coloured.to_bytes(4 * _NUMBER_COUNT, "little"),
            colours.to_bytes(_NUMBER_COUNT, "little"),
        )

    def earns_bonus(self, on: Card) -> bool:
        if on.suit == WILD_COLOUR:
            return self.colours[on.rank] > 0
        return self.coloured[_NUMBER_COUNT * COLOURS.index(on.suit) + on.rank] > 0


@lru_cache(maxsize=4096)
def _encode_hand(hand: Cards) -> tuple[bytes, _MatchTable, _MatchTable]:
    """Return the inputs for `hand`, and its match tables for one card and for two."""
    single_table, pair_table = _MatchTable.from_hand(hand, 1), _MatchTable.from_hand(hand, 2)
    counts, suits = _count_by_number(hand), [card.suit for card in hand]
    inputs = (
        *(single_table.numbers, single_table.colours, pair_table.numbers, pair_table.colours),
        *(
            counts,
            _encode_small_count(counts[ANY_NUMBER]),
            _encode_small_count(counts[2]),
            _encode_hand_size(len(hand)),
        ),
        bytes(sorted(map(suits.count, COLOURS))),
        bytes([min(sum(map(get_card_points, hand)) // 2, 100)]),
    )
    return b"".join(inputs), single_table, pair_table


def _count_by_number(cards: Cards) -> bytes:
    counts = bytearray(_NUMBER_COUNT)
    for card in cards:
        counts[card.rank] += 1
    return bytes(counts)


@cache
def _count_deck_by_number() -> bytes:
    return _count_by_number(DECK)


class _TurnEncoder:
    """Encodes plans, computing the inputs that they share once."""

    def __init__(self, view: DosView) -> None:
        seat = view.player
        other_hand_sizes = view.counts[seat + 1 :] + view.counts[:seat]
        self.next_hand_size, self.min_hand_size = other_hand_sizes[0], min(other_hand_sizes)
        self.declined = _infer_declined_numbers(view)
        seen = _count_by_number(view.hand + view.row + view.matched + view.discards)
        unseen = [
            deck_count - seen_count
            for deck_count, seen_count in zip(_count_deck_by_number(), seen, strict=True)
        ]
        total = sum(unseen) or 1
        scores = view.scores[:seat] + view.scores[seat + 1 :]
        self.shared_inputs = b"".join(
            (
                bytes(min(30, 100 * count // total) for count in unseen),
                bytes(
                    (
                        min(sum(other_hand_sizes), 30),
                        bool(self.declined),
                        min(len(view.discards), 60),
                    )
                ),
                _encode_small_count(len(other_hand_sizes))[1:],
                _encode_points_needed(view.target - view.scores[seat]),
                _encode_points_needed(view.target - max(scores)),
            )
        )

    def encode_plan(self, plan: _Plan, *, refill: bool = False, draw: bool = False) -> bytes:
        hand, single_table, pair_table = _encode_hand(plan.hand)
        singles = pairs = either = bonuses = doubles = declined = 0
        for on in plan.row:
            singles += single_table.numbers[on.rank]
            pairs += pair_table.numbers[on.rank]
            either += single_table.numbers[on.rank] or pair_table.numbers[on.rank]
            bonuses += single_table.earns_bonus(on)
            doubles += pair_table.earns_bonus(on)
            declined += on.rank in self.declined
        refill_count = max(ROW_SIZE - len(plan.row), 0) * refill
        scalars = (draw, refill, singles, pairs, either, bonuses, doubles, declined, plan.doubles)
        return b"".join(
            (
                self.shared_inputs,
                hand,
                _count_by_number(plan.row),
                bytes(scalars),
                bytes((len({on.suit for on in plan.row}), refill_count > 0, refill_count > 1)),
                _encode_row_size(len(plan.row) + refill_count),
                _encode_row_size(len(plan.row) + refill_count - declined),
                _encode_small_count(plan.bonuses),
                _encode_hand_size(len(plan.hand) - plan.bonuses + draw),
                _encode_hand_size(self.next_hand_size + plan.doubles),
                _encode_hand_size(self.min_hand_size + plan.doubles)[:5],
            )
        )


def _infer_declined_numbers(view: DosView) -> set[int]:
    """Return the row's numbers that the only opponent left unmatched by drawing and laying."""
    if len(view.counts) > 2 or view.phase is Phase.BONUS:
        return set()
    opponent_moves = [
        event.move
        for event in view.log[-10:]
        if event.seat != view.player and event.move.verb in _TURN_VERBS
    ]
    if [move.verb for move in opponent_moves[-2:]] != ["draw", "lay"]:
        return set()
    laid = opponent_moves[-1].cards[0]
    return {on.rank for on in (remove_card(view.row, laid) if laid in view.row else view.row)}
