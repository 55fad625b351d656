"""Playouts of sampled deals, in which every seat follows the normal level's heuristics.

`Durak` is too slow for hundreds of playouts per move, so the rules are reimplemented on card masks
in cost order. A test asserts that both give the same results.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from random import Random

from engine.ai.durak.heuristics import compute_lead_cost
from engine.ai.durak.masks import CardEncoding, get_cost_encoding
from engine.cards import DURAK_CARDS
from engine.durak.rules import (
    BOUTS_TO_A_DRAW,
    HAND_SIZE,
    FinishPositions,
    get_bout_seats,
    list_active_seats,
    list_opponents,
)
from engine.durak.view import DurakView
from engine.moves import Move

_PLAIN_MASK = (1 << 39) - 1

# Each seat's hand, and the stock from the bottom up.
type Deal = tuple[Sequence[int], Sequence[int]]


class PlayoutSimulator:
    """Scores a seat's moves in deals that are consistent with its view."""

    def __init__(self, view: DurakView) -> None:
        assert view.seat is not None
        self.view = view
        self.seat = view.seat
        self.encoding = get_cost_encoding(DURAK_CARDS, view.trump)
        table_cards = [card for pair in view.table for card in pair if card]
        self.table = self.encoding.to_mask(table_cards)
        self.unbeaten = self.encoding.to_mask(view.unbeaten)
        self.ranks = self.encoding.to_rank_mask(table_cards)
        self.showable = (
            ~_PLAIN_MASK & ~self.encoding.to_mask(view.shown_trumps) if view.rules.show_trump else 0
        )

        known_cards = [view.hand if s == view.seat else known for s, known in enumerate(view.known)]
        seen = {view.trump_card, *table_cards, *view.discards}.union(*known_cards)
        self._hidden = [self.encoding.bits[card] for card in view.rules.cards if card not in seen]
        self._known_hands = [
            (self.encoding.to_mask(cards), count - len(cards))
            for cards, count in zip(known_cards, view.counts, strict=True)
        ]

    @property
    def is_deterministic(self) -> bool:
        """Whether every sampled deal is identical."""
        holders = sum(missing_count > 0 for _, missing_count in self._known_hands)
        return holders + max(self.view.stock - 1, 0) < 2

    def sample_deal(self, rng: Random) -> Deal:
        remaining, hands = sorted(self._hidden, key=lambda _: rng.random()), []
        for known, missing_count in self._known_hands:
            hands.append(sum(remaining[:missing_count], known))
            del remaining[:missing_count]
        return hands, [
            self.encoding.bits[self.view.trump_card],
            *remaining,
        ] if self.view.stock else []

    def score_move(self, deal: Deal, move: Move) -> float:
        """Return the fraction of opponents that the seat beats in `deal` after `move`."""
        playout = _Playout(self, deal)
        playout.play(self.seat, move)
        while True:
            while playout.play_next_move():
                pass
            if (score := playout.end_bout(self.seat)) is not None:
                return score


class _Playout:
    """The mutable state of one playout. `attackers` starts with the seat that has priority."""

    def __init__(self, simulator: PlayoutSimulator, deal: Deal) -> None:
        view = simulator.view
        self.encoding = simulator.encoding
        self.rules = view.rules
        self.showable = simulator.showable
        self.hands, self.stock = list(deal[0]), list(deal[1])
        self.table, self.ranks, self.unbeaten = simulator.table, simulator.ranks, simulator.unbeaten
        self.attacker, self.defender, self.taken = view.attacker, view.defender, view.taken
        index = view.attackers.index(view.chance)
        self.attackers = view.attackers[index:] + view.attackers[:index]
        self.passed: Iterable[int] = view.passed
        self.attack_count, self.limit = len(view.table), view.limit
        self.max_attacks = HAND_SIZE - (view.rules.first_five and not view.discards)
        self.places: FinishPositions = view.places
        self.bouts_without_discard = view.bouts_without_discard
        self.free_throw_in = view.rules.throw_in == "free"
        self.is_adjacent_only = view.rules.is_adjacent_only(len(view.counts))

    def play(self, seat: int, move: Move) -> None:
        card = self.encoding.to_mask(move.cards)
        if move.on:
            self._apply_defence(card, self.encoding.bits[move.on])
        elif move.verb == "attack":
            self._apply_attack(seat, card)
        elif card:
            self._apply_transfer(card, shown=move.verb == "show")
        elif move.verb == "take":
            self.taken, self.unbeaten = True, 0
        else:
            self.passed = (*self.passed, seat)
            if self.unbeaten:  # WAIT, which lasts for one move of another seat
                self.play_next_move()
                self.passed = ()

    def play_next_move(self) -> bool:
        """Play the bout's next move, and return False if there is none."""
        if not self.table:
            hand = self.hands[self.attacker]
            lead = _choose_lead(self.encoding, hand & _PLAIN_MASK, bool(self.stock)) or hand & -hand
            self._apply_attack(self.attacker, lead)
        elif not self.unbeaten:
            return self._try_throw_in()
        elif not (self.free_throw_in and self._try_throw_in()):
            self._respond_to_attack()
        return True

    def _try_throw_in(self) -> bool:
        if self.attack_count >= self.limit:
            return False
        for seat in self.attackers:
            hand = self.hands[seat]
            if (playable := hand & self.ranks) and seat not in self.passed:
                card = playable & -playable
                if card & _PLAIN_MASK or not (self.stock or (self.taken and hand != card)):
                    if seat != self.attackers[0] and not self.unbeaten:
                        index = self.attackers.index(seat)
                        self.attackers = self.attackers[index:] + self.attackers[:index]
                    self._apply_attack(seat, card)
                    return True
        return False

    def _respond_to_attack(self) -> None:
        hand, transfer_card = self.hands[self.defender], 0
        if self.rules.transfer and self.table == self.unbeaten and (same_rank := hand & self.ranks):
            target, _ = get_bout_seats(self.places, self.rules.teams, self.defender)
            free_slots = min(self.max_attacks, self.hands[target].bit_count()) - self.attack_count
            transfer_card = same_rank & -same_rank if free_slots > 0 else 0
            if transfer_card & _PLAIN_MASK:
                return self._apply_transfer(transfer_card, shown=False)
            if free_slots >= 0 and same_rank & self.showable:
                return self._apply_transfer(same_rank & self.showable, shown=True)
        unbeaten, first = self.unbeaten, None
        while unbeaten:
            on = 1 << unbeaten.bit_length() - 1
            if not (beaters := hand & self.encoding.beaters[on]):
                if transfer_card:
                    return self._apply_transfer(transfer_card, shown=False)
                self.taken, self.unbeaten = True, 0
                return None
            card = beaters & -beaters
            if same_rank := beaters & self.ranks:
                same_rank &= -same_rank
                card = (
                    same_rank
                    if self.encoding.costs[same_rank] - self.encoding.costs[card] < 3
                    else card
                )
            hand, unbeaten, first = hand - card, unbeaten - on, first or (card, on)
        assert first
        return self._apply_defence(*first)

    def _apply_attack(self, seat: int, card: int) -> None:
        self.hands[seat] -= card
        self.table += card
        self.ranks |= self.encoding.same_rank[card]
        self.attack_count += 1
        if not self.taken:
            self.unbeaten += card
            self.passed = ()

    def _apply_defence(self, card: int, on: int) -> None:
        self.hands[self.defender] -= card
        self.table += card
        self.ranks |= self.encoding.same_rank[card]
        self.unbeaten -= on

    def _apply_transfer(self, card: int, *, shown: bool) -> None:
        if shown:
            self.showable -= card
        else:
            self._apply_attack(self.defender, card)
        self._assign_roles(self.defender)

    def _assign_roles(self, attacker: int) -> None:
        self.attacker = attacker
        self.defender, attackers = get_bout_seats(self.places, self.rules.teams, attacker)
        self.attackers = attackers[:2] if self.is_adjacent_only else attackers
        hand_size = self.hands[self.defender].bit_count()
        self.limit = hand_size if hand_size < self.max_attacks else self.max_attacks

    def end_bout(self, seat: int) -> float | None:
        """End the bout, and return the score of `seat` if it is now final."""
        hands, previous_places = self.hands, self.places
        if self.taken:
            hands[self.defender] += self.table
            self.bouts_without_discard += 1
        else:
            self.bouts_without_discard, self.max_attacks = 0, HAND_SIZE
        if self.stock:
            for drawing_seat in (
                *list_opponents(previous_places, False, self.defender, self.attacker),
                self.defender,
            ):
                while self.stock and hands[drawing_seat].bit_count() < HAND_SIZE:
                    hands[drawing_seat] += self.stock.pop()
        if (
            hands.count(0) + previous_places.count(None) > len(hands)
            or self.bouts_without_discard >= BOUTS_TO_A_DRAW
        ):
            self.places = tuple([None if hand else 1 for hand in hands])
            if (score := self._get_final_score(seat, previous_places)) is not None:
                return score
        if self.rules.teams:
            losing_seat = self.defender if self.taken else self.attacker
            self._assign_roles(list_opponents(self.places, True, losing_seat, self.defender)[0])
        else:
            self._assign_roles(list_active_seats(self.places, self.defender + self.taken)[0])
        self.table = self.ranks = self.attack_count = 0
        self.taken, self.passed = False, ()
        return None

    def _get_final_score(self, seat: int, previous_places: FinishPositions) -> float | None:
        hands, stalled = self.hands, self.bouts_without_discard >= BOUTS_TO_A_DRAW
        if self.rules.teams:
            team_has_cards = any(hands[seat % 2 :: 2])
            opponents_have_cards = any(hands[1 - seat % 2 :: 2])
            return (
                None
                if team_has_cards and opponents_have_cards and not stalled
                else (1 + opponents_have_cards - team_has_cards) / 2
            )
        active_count, opponent_count = self.places.count(None), len(hands) - 1
        if not hands[seat]:
            tied_count = previous_places.count(None) - active_count - 1
            return (active_count + tied_count / 2) / opponent_count
        return (active_count - 1) / 2 / opponent_count if active_count == 1 or stalled else None


@lru_cache(maxsize=20_000)
def _choose_lead(encoding: CardEncoding, plain: int, has_stock: bool) -> int:
    """Return the card of the mask `plain` that the normal level leads, or 0 if it is empty."""
    best, min_cost, remaining = 0, 0.0, plain
    while remaining:
        card = remaining & -remaining
        same_rank = remaining & encoding.same_rank[card]
        cost = compute_lead_cost(encoding.costs[card], same_rank.bit_count(), has_stock)
        if not best or cost < min_cost:
            best, min_cost = card, cost
        remaining -= same_rank
    return best
