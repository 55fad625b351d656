"""Network inputs for Durak: each move is encoded by the resulting location of the known cards.

A change here requires the same change in training/tune_features.h, then new weights: `python -m
training.train durak`.
"""

from collections.abc import Iterable
from functools import cache

from engine.ai.durak.inference import HandEstimate, infer_missing_cards
from engine.ai.durak.masks import (
    CARD_BITS,
    RANK_COUNT,
    SUIT_MASK,
    expand_to_ranks,
    get_beater_mask,
    get_higher_mask,
    get_rank_mask,
    get_suit_mask,
    to_mask,
)
from engine.ai.network import Candidate, make_threshold_encoder
from engine.cards import SUITS, Card
from engine.durak.rules import HAND_SIZE, get_bout_seats, list_active_seats
from engine.durak.view import DurakView
from engine.moves import Move

WAIT = Move("wait")  # a pseudo-move: declining to act out of turn

# Byte offsets in a count vector. It is packed in one integer, so that per-suit vectors can be
# summed.
_PLAIN_BY_RANK = 4 * RANK_COUNT
_SUIT_LENGTHS = _PLAIN_BY_RANK + RANK_COUNT
_RANK_SUMS = _SUIT_LENGTHS + 4
_COUNT_VECTOR_SIZE = _RANK_SUMS + 2

_encode_hand_size = make_threshold_encoder(1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15)
_encode_seat_hand_size = make_threshold_encoder(1, 2, 3, 4, 5, 6, 7, 9)
_encode_stock_size = make_threshold_encoder(1, 2, 3, 4, 6, 8, 11, 14, 18, 22, 30)
_encode_small_count = make_threshold_encoder(1, 2, 3, 4)
_DUPLICATE_COUNTS = bytes(max(count - 1, 0) for count in range(256))
_IS_NONZERO = bytes(count > 0 for count in range(256))
_MOVE_TYPES = (
    "lead",
    "throw in",
    "pile on",
    "defend",
    "transfer",
    "show",
    "take",
    "beaten",
    "taken",
)
_MOVE_TYPE_INPUTS = {
    move_type: bytes(move_type == other for other in (*_MOVE_TYPES, "wait"))
    for move_type in (*_MOVE_TYPES, "wait")
}
_NO_CARD, _NO_SEAT = bytes(27), bytes(15)


def encode_moves(view: DurakView, moves: Iterable[Move]) -> list[Candidate]:
    """Return one candidate per move. Two-player games have fewer inputs and their own network."""
    encoder = _BoutEncoder(view)
    return [(move, encoder.encode_move(move)) for move in moves]


@cache
def _count_suit(slot: int, cards: int) -> int:
    """Return the packed count vector of one suit mask. `slot` 0 is the trump suit."""
    counts = bytearray(_COUNT_VECTOR_SIZE)
    for rank_index in range(RANK_COUNT):
        if cards >> rank_index & 1:
            counts[slot * RANK_COUNT + rank_index] = 1
            counts[_PLAIN_BY_RANK + rank_index] = slot > 0
            counts[_SUIT_LENGTHS + slot] += 1
            counts[_RANK_SUMS + (slot > 0)] += rank_index
    return int.from_bytes(counts, "little")


class _BoutEncoder:
    """Encodes a seat's moves, computing the inputs that they share once.

    `opponent` is the seat faced in this bout, and `target` the one it would attack or transfer to.
    """

    def __init__(self, view: DurakView) -> None:
        assert view.seat is not None
        self.view, self.seat, self.trump = view, view.seat, view.trump
        self.defending = view.seat == view.defender
        self.opponent_seat = view.chance if self.defending else view.defender
        self.target_seat, _ = get_bout_seats(view.places, view.rules.teams, view.seat)
        self.others = list_active_seats(view.places, view.seat)[1:]
        self.others_draw_count = sum(
            max(HAND_SIZE - view.counts[s], 0) for s in self.others if s != self.opponent_seat
        )

        self.hand, self.trumps = to_mask(view.hand), get_suit_mask(self.trump)
        self.table = to_mask(card for pair in view.table for card in pair if card)
        self.ranks, self.unbeaten = expand_to_ranks(self.table), view.unbeaten
        self.known = [to_mask(cards) for cards in view.known]
        self.outstanding = (
            to_mask(view.rules.cards) - self.hand - self.table - to_mask(view.discards)
        )
        self.unseen = self.outstanding & ~(sum(self.known) | CARD_BITS[view.trump_card])
        self.opponent = self._estimate_hand(self.opponent_seat)
        self.target = (
            self.opponent
            if self.target_seat == self.opponent_seat
            else self._estimate_hand(self.target_seat)
        )
        other_attackers = [
            seat for seat in view.attackers if seat not in (view.seat, self.opponent_seat)
        ]
        self.other_attackers = HandEstimate(
            sum(self.known[s] for s in other_attackers),
            sum(view.counts[s] for s in other_attackers),
            self.unseen,
        )

        # Plain suits are interchangeable, so they are sorted by the cards held in them.
        trump, *plain = (
            RANK_COUNT * SUITS.index(s) for s in self.trump + SUITS.replace(self.trump, "")
        )
        self.shifts = (trump, *sorted(plain, key=lambda shift: self.hand >> shift & SUIT_MASK))
        self.shared_inputs = (
            self._encode_cards(self.unseen & ~self.opponent.known)
            + self._encode_seats()
            + self._encode_context()
        )

    def _estimate_hand(self, seat: int) -> HandEstimate:
        missing_masks = infer_missing_cards(self.view, seat)
        return HandEstimate(self.known[seat], self.view.counts[seat], self.unseen, *missing_masks)

    def _encode_cards(self, cards: int) -> bytes:
        suits = [cards >> shift & SUIT_MASK for shift in self.shifts]
        return sum(map(_count_suit, range(4), suits, strict=False)).to_bytes(
            _COUNT_VECTOR_SIZE, "little"
        )

    def _encode_cards_without_suits(self, cards: int) -> bytes:
        """Return the count vector of `cards` with the plain suits merged."""
        counts = self._encode_cards(cards)
        return counts[:RANK_COUNT] + counts[_PLAIN_BY_RANK:]

    def _encode_seats(self) -> bytes:
        view, rules, players = self.view, self.view.rules, len(self.view.counts)
        if players == 2:
            return b""
        *intermediate_seats, previous_seat = self.others
        scalars = (
            len(view.attackers) - len(view.passed),
            rules.teams,
            rules.throw_in == "free",
            rules.is_adjacent_only(players) and len(self.others) > 2,
            players,
        )
        return b"".join(
            (
                self._encode_cards_without_suits(self.known[self.target_seat]),
                self._encode_cards_without_suits(self.known[previous_seat]),
                *map(self._encode_seat, intermediate_seats),
                _NO_SEAT * (4 - len(intermediate_seats)),
                self._encode_seat(previous_seat),
                _encode_small_count(len(intermediate_seats)),
                bytes(scalars),
            )
        )

    def _encode_seat(self, seat: int) -> bytes:
        view, trumps = self.view, self.known[seat] >> self.shifts[0] & SUIT_MASK
        scalars = (
            view.counts[seat],
            len(view.known[seat]),
            trumps.bit_count(),
            trumps.bit_length(),
            seat == view.defender,
            seat in view.attackers and seat not in view.passed,
            view.rules.teams and (seat - self.seat) % 2 == 0,
        )
        return _encode_seat_hand_size(view.counts[seat]) + bytes(scalars)

    def _encode_context(self) -> bytes:
        view, rules = self.view, self.view.rules
        scalars = (
            view.trump_card.rank - 1 if view.stock else 0,
            self.defending,
            view.seat == view.attacker,
            rules.transfer,
            rules.transfer and rules.show_trump,
            rules.deck == 24,
            rules.deck == 52,
            self.opponent.hidden_count,
            *(self.opponent.estimate_count(SUIT_MASK << shift) for shift in self.shifts),
        )
        return bytes(scalars) + _encode_stock_size(view.stock)

    def encode_move(self, move: Move) -> bytes:
        view, move_type, trumps = self.view, move.verb, self.trumps
        is_transfer = move_type in ("transfer", "show")
        responder = self.target if is_transfer else self.opponent
        own_hand = self.hand
        opponent_hand = self.opponent.known
        table = self.table
        ranks = self.ranks
        free_slots = (
            min(HAND_SIZE, view.counts[self.target_seat]) if is_transfer else view.limit
        ) - len(view.table)
        opponent_count = view.counts[self.opponent_seat]
        if move.cards and move_type != "show":
            card = move.cards[0]
            own_hand = own_hand - CARD_BITS[card]
            table = table + CARD_BITS[card]
            ranks = ranks | get_rank_mask(card.rank)
            free_slots -= not move.on
        table_count = table.bit_count()
        if move_type == "attack":
            move_type = "pile on" if view.taken else "throw in" if view.table else "lead"
        elif move_type == "pass":
            move_type = "taken" if view.taken else "beaten"
        if move_type == "take":
            own_hand, table = own_hand | table, 0
        elif view.taken:
            opponent_hand = opponent_hand | table
            opponent_count = opponent_count + table_count
            table = 0

        count, hand_counts = own_hand.bit_count(), self._encode_cards(own_hand)
        own_draw_count, opponent_draw_count = (
            max(HAND_SIZE - count, 0),
            max(HAND_SIZE - opponent_count, 0),
        )
        earlier_draw_count = (opponent_draw_count + self.others_draw_count) * (
            self.defending and not is_transfer
        )
        scalars = (
            free_slots,
            table_count,
            min(own_draw_count, max(view.stock - earlier_draw_count, 0)),
            # This seat draws the face-up trump.
            earlier_draw_count < view.stock <= earlier_draw_count + own_draw_count,
            (own_hand & ranks & ~trumps).bit_count(),
            (own_hand & ranks & trumps).bit_count(),
            free_slots and responder.estimate_count(ranks & ~trumps),
            free_slots and responder.estimate_count(ranks & trumps),
            free_slots and self.other_attackers.estimate_count(ranks & ~trumps),
            len(self.unbeaten) - bool(move.on),
            move.on is not None
            and any(
                not own_hand & get_beater_mask(a, self.trump) for a in self.unbeaten if a != move.on
            ),
            (own_hand & to_mask(view.shown_trumps)).bit_count(),
            expand_to_ranks(own_hand).bit_count() // 4,
        )
        return b"".join(
            (
                self.shared_inputs,
                hand_counts,
                hand_counts[_PLAIN_BY_RANK:_SUIT_LENGTHS].translate(_DUPLICATE_COUNTS),
                hand_counts[_SUIT_LENGTHS:_RANK_SUMS].translate(_IS_NONZERO),
                self._encode_cards(opponent_hand),
                self._encode_cards_without_suits(table),
                _MOVE_TYPE_INPUTS[move_type],
                _encode_hand_size(count),
                _encode_hand_size(opponent_count),
                _encode_small_count(hand_counts[_SUIT_LENGTHS]),
                _encode_small_count(free_slots),
                _encode_stock_size(
                    view.stock - own_draw_count - opponent_draw_count - self.others_draw_count
                ),
                bytes(scalars),
                self._encode_suit_gaps(own_hand, ranks if free_slots else 0),
                self._encode_played_card(move.cards[0], move, own_hand, responder)
                if move.cards
                else _NO_CARD,
            )
        )

    def _encode_suit_gaps(self, hand: int, ranks: int) -> bytes:
        """Encode the cards above the highest of `hand` in each suit. `ranks` can be thrown in."""
        scalars: list[int] = []
        for shift in self.shifts:
            top_rank = (hand >> shift & SUIT_MASK).bit_length()
            higher = SUIT_MASK >> top_rank << top_rank + shift
            scalars += (
                (self.outstanding & higher).bit_count(),
                (self.outstanding & SUIT_MASK << shift & ~higher).bit_count(),
                self.opponent.estimate_count(higher),
                higher & ranks
                and self.opponent.estimate_count(higher & ranks)
                + self.other_attackers.estimate_count(higher & ranks),
            )
        return bytes(scalars)

    def _encode_played_card(
        self, card: Card, move: Move, hand: int, responder: HandEstimate
    ) -> bytes:
        """Encode the played `card`. `hand` is the mask after the move."""
        beaters = get_beater_mask(card, self.trump)
        higher = get_higher_mask(card)
        suit = get_suit_mask(card.suit)
        same_rank, trump, on = get_rank_mask(card.rank), card.suit == self.trump, move.on
        attack = on is None and move.verb != "show" and not self.view.taken
        possible = responder.known | responder.unseen
        expected_higher = responder.estimate_count(higher)
        scalars = (
            trump,
            trump and card.rank - 1,
            card.rank,
            bool(self.ranks & same_rank),
            (hand & same_rank & ~self.trumps).bit_count(),
            bool(hand & same_rank & self.trumps),
            (hand & suit).bit_count(),
            (hand & higher).bit_count(),
            responder.estimate_count(same_rank & ~self.ranks),
            self.other_attackers.estimate_count(same_rank & ~self.ranks),
            responder.estimate_count(suit & ~higher),
            expected_higher,
            (self.outstanding & higher).bit_count(),
            (self.outstanding & suit & ~higher).bit_count(),
            (self.outstanding & same_rank).bit_count(),
            bool(self.known[self.seat] & CARD_BITS[card]),
            attack and min(8, expected_higher),
            attack and min(8, responder.estimate_count(beaters)),
            attack and bool(responder.known & higher),
            attack and bool(responder.known & beaters),
            attack and not possible & higher,
            attack and not possible & beaters,
            attack and responder.estimate_count(beaters & (self.ranks | same_rank)),
            attack and responder.estimate_count(higher & expand_to_ranks(hand)),
            attack and self.view.rules.transfer and responder.estimate_count(same_rank),
            on is not None and on.suit != card.suit,
            card.rank - on.rank if on and on.suit == card.suit else 0,
        )
        return bytes(scalars)
