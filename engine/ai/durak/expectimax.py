"""Expectimax search of a Durak endgame against a model of an imperfect opponent.

The hard player uses it to choose among moves that are equivalent under perfect play.
"""

from collections.abc import Iterator
from random import Random

from engine.ai.durak.endgame import SearchLimitError
from engine.ai.durak.heuristics import get_card_cost
from engine.ai.durak.masks import CardEncoding
from engine.durak.rules import HAND_SIZE
from engine.durak.view import DurakView
from engine.moves import Move

WIN, DRAW, LOSS = 1.0, 0.0, -1.0
MAX_DEPTH = 20  # in bouts; deeper lines would approach Python's recursion limit
BRANCHING_DEPTH = 2
SECOND_CHOICE_PROBABILITY = 0.2  # that the opponent plays its second-cheapest move

# The value of each move to the player who makes it, cheapest card first, computed lazily.
type Values = Iterator[float]


class ExpectimaxSearch:
    """Searches at most `node_limit` nodes against an opponent that prefers cheap cards.

    The opponent's second choice is followed only to BRANCHING_DEPTH bouts, since each doubles the
    work. `is_own` is whether the searching seat attacks, and `slots` the number of attack cards
    still allowed. Throw-ins are assumed to be in turn, and later attack limits to be six.
    """

    def __init__(self, view: DurakView, rng: Random, node_limit: int) -> None:
        self.view, self.remaining_nodes, self.depth = view, node_limit, 0
        cards = [card for card in view.rules.cards if card not in view.discards]
        # Equal-cost cards are ordered randomly. Skipping one draw per card keeps each seed's
        # order, and so its moves, the same as in earlier releases.
        for _ in cards:
            rng.random()
        cards.sort(key=lambda card: (get_card_cost(card, view.trump), rng.random()))
        self.encoding = CardEncoding(cards, view.trump)
        self.beaters, self.same_rank = self.encoding.beaters, self.encoding.same_rank
        self.bout_values: dict[tuple[bool, int, int, int], float] = {}
        trumps = (c for c in cards if c.suit == view.trump and c not in view.shown_trumps)
        self.unshown = self.showable = self.encoding.to_mask(trumps) if view.rules.show_trump else 0

    def evaluate_move(self, move: Move) -> float:
        """Return the expected value of `move` to the seat. Raises SearchLimitError."""
        view = self.view
        played = () if move.verb == "show" else move.cards
        self.showable = self.unshown & ~self.encoding.to_mask(() if played else move.cards)
        table_cards = tuple(card for pair in view.table for card in pair if card) + played
        table, card = self.encoding.to_mask(table_cards), self.encoding.to_mask(played)
        hand = self.encoding.to_mask(view.hand) & ~card
        opponent = self.encoding.to_mask(self.encoding.bits) - hand - table
        ranks = self.encoding.to_rank_mask(table_cards)
        unbeaten, slots = self.encoding.to_mask(view.unbeaten), view.limit - len(view.table)
        if move.verb == "take":
            return -self._average_opponent(
                self._expand_after_take(False, opponent, hand | table, ranks, slots)
            )
        if move.on:
            if remaining := unbeaten - self.encoding.bits[move.on]:
                return _get_max_value(
                    self._expand_defences(False, opponent, hand, table, ranks, slots, remaining)
                )
            return -self._average_opponent(
                self._expand_attacks(False, opponent, hand, table, ranks, slots)
            )
        if view.taken:
            return _get_max_value(
                self._expand_after_take(
                    True, hand, opponent | table, ranks, slots - 1 if card else 0
                )
            )
        if not move.cards:
            return -self._evaluate_bout(False, opponent, hand)
        if move.verb != "attack":
            slots = min(HAND_SIZE, opponent.bit_count()) - len(view.table)
        slots, unbeaten = slots - len(played), unbeaten | card
        return -self._average_opponent(
            self._expand_defences(True, hand, opponent, table, ranks, slots, unbeaten)
        )

    def _average_opponent(self, values: Values, *, is_tie: bool = False) -> float:
        """Return the opponent's expected value. With `is_tie`, its first two leads share a rank."""
        first = next(values)
        if not is_tie and self.depth > BRANCHING_DEPTH:
            return first
        return first + (0.5 if is_tie else SECOND_CHOICE_PROBABILITY) * (
            next(values, first) - first
        )

    def _evaluate_bout(self, is_own: bool, attacker: int, defender: int) -> float:
        """Return the value of a new bout to its attacker."""
        if not attacker or not defender:
            return WIN if defender else LOSS if attacker else DRAW
        key = is_own, attacker, defender, self.showable & (attacker | defender)
        if key not in self.bout_values:
            # Transfers can repeat a position, and a cycle is a draw.
            self.bout_values[key] = DRAW
            self.depth += 1
            slots = min(HAND_SIZE, defender.bit_count())
            values = self._expand_attacks(is_own, attacker, defender, 0, 0, slots)
            lowest = attacker & -attacker
            pair = (attacker - lowest) & (lowest - attacker) & self.same_rank[lowest]
            self.bout_values[key] = (
                _get_max_value(values)
                if is_own
                else self._average_opponent(values, is_tie=bool(pair))
            )
            self.depth -= 1
        return self.bout_values[key]

    def _expand_attacks(
        self, is_own: bool, attacker: int, defender: int, table: int, ranks: int, slots: int
    ) -> Values:
        """Yield the values of the throw-ins and the pass, or of the leads if `table` is empty."""
        defender_value = self._average_opponent if is_own else _get_max_value
        untried = 0 if not slots else attacker & ranks if table else attacker
        while untried:
            card = untried & -untried
            untried -= card
            next_ranks = ranks | self.same_rank[card]
            yield -defender_value(
                self._expand_defences(
                    is_own, attacker - card, defender, table | card, next_ranks, slots - 1, card
                )
            )
        if table:
            yield -self._evaluate_bout(not is_own, defender, attacker)

    def _expand_defences(
        self,
        is_own: bool,
        attacker: int,
        defender: int,
        table: int,
        ranks: int,
        slots: int,
        unbeaten: int,
    ) -> Values:
        self.remaining_nodes -= 1
        if self.remaining_nodes < 0 or self.depth > MAX_DEPTH:
            raise SearchLimitError
        attacker_value, defender_value = (
            (_get_max_value, self._average_opponent)
            if is_own
            else (self._average_opponent, _get_max_value)
        )
        first = unbeaten & -unbeaten
        untried = defender & self.beaters[first]
        while untried:
            card = untried & -untried
            untried -= card
            hand = defender - card
            next_table = table | card
            next_ranks = ranks | self.same_rank[card]
            if unbeaten == first:
                yield -attacker_value(
                    self._expand_attacks(is_own, attacker, hand, next_table, next_ranks, slots)
                )
            else:
                yield defender_value(
                    self._expand_defences(
                        is_own, attacker, hand, next_table, next_ranks, slots, unbeaten - first
                    )
                )
        if table == unbeaten and self.view.rules.transfer:
            next_slots = min(HAND_SIZE, attacker.bit_count()) - table.bit_count() - 1
            untried = defender & ranks if next_slots >= 0 else 0
            while untried:
                card = untried & -untried
                untried -= card
                hand, attacks = defender - card, table | card
                yield -attacker_value(
                    self._expand_defences(
                        not is_own, hand, attacker, attacks, ranks, next_slots, attacks
                    )
                )
            if next_slots >= -1 and (shown := defender & ranks & self.showable):
                self.showable -= shown
                responses = self._expand_defences(
                    not is_own, defender, attacker, table, ranks, next_slots + 1, unbeaten
                )
                value = -attacker_value(responses)
                self.showable += shown
                yield value
        yield -attacker_value(
            self._expand_after_take(is_own, attacker, defender | table, ranks, slots)
        )

    def _expand_after_take(
        self, is_own: bool, attacker: int, defender: int, ranks: int, slots: int
    ) -> Values:
        """Yield the values after a take. Cards are added in ascending order, each set once."""
        self.remaining_nodes -= 1
        attacker_value = _get_max_value if is_own else self._average_opponent
        untried = attacker & ranks if slots else 0
        while untried:
            card = untried & -untried
            untried -= card
            yield attacker_value(
                self._expand_after_take(
                    is_own, attacker - card, defender | card, untried, slots - 1
                )
            )
        yield self._evaluate_bout(is_own, attacker, defender)


def _get_max_value(values: Values) -> float:
    best = LOSS
    for value in values:
        if value > best:
            if value == WIN:
                return WIN
            best = value
    return best
