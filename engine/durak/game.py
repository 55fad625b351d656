"""The Durak state machine, with one method for each rule."""

from collections.abc import Mapping
from functools import cache
from itertools import chain
from typing import Any

from engine.cards import DURAK_CARDS, Card, Cards, build_initial_deck, deal_hands, remove_card
from engine.durak.rules import (
    BOUTS_TO_A_DRAW,
    HAND_SIZE,
    HOUSE_RULES,
    Rules,
    can_beat,
    get_bout_seats,
    list_active_seats,
    list_opponents,
)
from engine.durak.view import DurakView, Pair
from engine.game import Game, Result
from engine.moves import PASS, Move

TAKE = Move("take")
_NO_SEATS: frozenset[int] = frozenset()
_ATTACK = {card: Move("attack", (card,)) for card in DURAK_CARDS}
_BEAT_OFF, _PICKED_UP, _WENT_OUT = Move("beat_off"), Move("picked_up"), Move("went_out")
# For each verb: its card count, and whether it has a target card.
_MOVE_SIGNATURES = {
    "attack": (1, False),
    "defend": (1, True),
    "transfer": (1, False),
    "show": (1, False),
    "take": (0, False),
    "pass": (0, False),
}


@cache
def _get_defence_moves(attack: Card, trump: str) -> dict[Card, Move]:
    beaters = (card for card in DURAK_CARDS if can_beat(card, attack, trump))
    return {card: Move("defend", (card,), attack) for card in beaters}


class Durak(Game):
    name = "durak"
    seats = range(2, 7)
    house_rules = HOUSE_RULES

    table: tuple[Pair, ...]
    ranks: tuple[int, ...]  # of the table's cards
    unbeaten: Cards  # neither beaten nor taken
    taken: bool
    passed: frozenset[int]
    shown: frozenset[Card]  # cards that are publicly known to have entered a hand
    shown_trumps: Cards

    def __init__(
        self, players: int, dealer: int, seed: str, rules: Mapping[str, Any], top: Cards | None
    ) -> None:
        super().__init__(players, dealer, seed, rules, top)
        self.rules = Rules(**rules)
        self.rules.validate_player_count(players)
        deck = build_initial_deck(self.rules.cards, seed, top)
        self.hands, remaining = deal_hands(deck, players, dealer, HAND_SIZE)
        self.trump_card = remaining[0] if remaining else deck[-1]
        self.trump = self.trump_card.suit
        self.stock = remaining[1:] + remaining[:1]
        self.shown = frozenset([self.trump_card])
        self.shown_trumps = ()
        self.places: tuple[int | None, ...] = (None,) * players
        self.bouts_without_discard = 0
        self._reset_table()
        self._assign_roles(self._find_first_attacker())

    @property
    def waiting_on(self) -> tuple[int, ...]:
        if self.result:
            return ()
        if self.unbeaten:
            return (self.defender,)
        if self.table and self.rules.throw_in == "free":
            return tuple(sorted(filter(self._can_throw_in, self.attackers)))
        return (self.chance,)

    def view(self, seat: int | None) -> DurakView:
        return DurakView(
            **self._get_view_fields(seat),
            rules=self.rules,
            trump_card=self.trump_card,
            table=self.table,
            attacker=self.attacker,
            defender=self.defender,
            attackers=self.attackers,
            chance=self.chance,
            passed=self.passed,
            taken=self.taken,
            limit=self.limit,
            places=self.places,
            known=tuple(tuple(c for c in hand if c in self.shown) for hand in self.hands),
            bouts_without_discard=self.bouts_without_discard,
            shown_trumps=self.shown_trumps,
        )

    def position(self) -> dict[str, Any]:
        position = super().position()
        if self.result:
            position["result"]["durak"] = list(self.result.durak)
        table = [[str(attack), defence and str(defence)] for attack, defence in self.table]
        return position | {"trump": self.trump, "table": table}

    # Move generation and validation

    def _list_legal_moves(self, seat: int) -> tuple[Move, ...]:
        if seat == self.defender:
            return self._list_defender_moves() if self.unbeaten else ()
        hand = self.hands[seat]
        if (seat != self.chance or self.unbeaten) and self._get_attacker_error(seat):
            return ()
        if not self.table:
            return tuple(map(_ATTACK.__getitem__, hand))
        ranks = self.ranks if len(self.table) < self.limit else ()
        attacks = [_ATTACK[card] for card in hand if card.rank in ranks]
        return tuple(attacks) if self.unbeaten else (*attacks, PASS)

    def _list_defender_moves(self) -> tuple[Move, ...]:
        hand = self.hands[self.defender]
        moves: list[Move] = []
        for attack in self.unbeaten:
            moves += filter(None, map(_get_defence_moves(attack, self.trump).get, hand))
        if self.rules.transfer:
            moves += [Move("transfer", (c,)) for c in hand if not self._get_transfer_error(c)]
            if self.rules.show_trump:
                moves += [Move("show", (c,)) for c in hand if not self._get_show_error(c)]
        return (*moves, TAKE)

    def _get_error_code(self, seat: int, move: Move) -> str | None:
        verb, cards, on, target_seat = move
        if _MOVE_SIGNATURES.get(verb) != (len(cards), on is not None) or target_seat is not None:
            return "malformed"
        if self.places[seat]:
            return "out"
        attacking = verb in ("attack", "pass")
        if code := self._get_attacker_error(seat) if attacking else self._get_defender_error(seat):
            return code
        if cards and cards[0] not in self.hands[seat]:
            return "not_in_hand"
        if verb == "attack":
            return self._get_attack_error(cards[0])
        if verb == "pass":
            return "wait_for_defence" if self.unbeaten else None if self.table else "must_lead"
        if verb == "transfer":
            return self._get_transfer_error(cards[0])
        if verb == "show":
            return self._get_show_error(cards[0])
        return self._get_defence_error(cards[0], on) if on else None

    def _get_attacker_error(self, seat: int) -> str | None:
        if seat not in self.attackers:
            is_excluded = seat != self.defender and self.rules.is_adjacent_only(self.players)
            return "not_neighbour" if is_excluded else "not_attacker"
        if not self.hands[seat]:
            return "not_your_turn"
        if seat in self.passed:
            return "already_passed"
        if self.table and self.rules.throw_in == "free":
            return None
        if self.unbeaten:
            return "wait_for_defence"
        return None if seat == self.chance else "not_your_turn"

    def _get_defender_error(self, seat: int) -> str | None:
        if seat != self.defender:
            return "not_defender"
        if self.taken:
            return "already_taken"
        return None if self.unbeaten else "nothing_to_beat"

    def _get_attack_error(self, card: Card) -> str | None:
        if len(self.table) >= self.limit:
            return "limit_reached"
        return "rank_not_on_table" if self.table and card.rank not in self.ranks else None

    def _get_defence_error(self, card: Card, attack: Card) -> str | None:
        if attack not in self.unbeaten:
            return "nothing_to_beat"
        if can_beat(card, attack, self.trump):
            return None
        return "too_low" if card.suit == attack.suit else "wrong_suit"

    def _get_transfer_error(self, card: Card) -> str | None:
        if not self.rules.transfer:
            return "no_transfers"
        if len(self.unbeaten) < len(self.table):
            return "transfer_too_late"
        if card.rank != self.unbeaten[0].rank:
            return "transfer_rank"
        return self._get_transfer_limit_error(len(self.table) + 1)

    def _get_show_error(self, card: Card) -> str | None:
        if not (self.rules.transfer and self.rules.show_trump):
            return "no_showing"
        if len(self.unbeaten) < len(self.table):
            return "transfer_too_late"
        if card.suit != self.trump or card.rank != self.unbeaten[0].rank:
            return "show_card"
        if card in self.shown_trumps:
            return "already_shown"
        return self._get_transfer_limit_error(len(self.table))

    def _get_transfer_limit_error(self, attack_count: int) -> str | None:
        target, _ = get_bout_seats(self.places, self.rules.teams, self.defender)
        return None if attack_count <= self._get_attack_limit(target) else "transfer_limit"

    def _can_throw_in(self, seat: int) -> bool:
        return bool(self.hands[seat]) and seat not in self.passed

    # Seats

    def _find_first_attacker(self) -> int:
        trumps = [
            (card.rank, seat)
            for seat, hand in enumerate(self.hands)
            for card in hand
            if card.suit == self.trump
        ]
        return min(trumps)[1] if trumps else (self.dealer + 1) % self.players

    def _get_attack_limit(self, defender: int) -> int:
        max_attacks = HAND_SIZE - 1 if self.rules.first_five and not self.discards else HAND_SIZE
        hand_size = len(self.hands[defender])
        return hand_size if hand_size < max_attacks else max_attacks

    def _assign_roles(self, attacker: int) -> None:
        self.attacker = self.chance = attacker
        self.defender, self.attackers = get_bout_seats(self.places, self.rules.teams, attacker)
        self.limit = self._get_attack_limit(self.defender)
        if len(self.attackers) > 2 and self.rules.is_adjacent_only(self.players):
            self.attackers = self.attackers[:2]

    # A bout

    def _apply_move(self, seat: int, move: Move) -> None:
        verb, cards, on, _ = move
        if verb == "pass":
            self.passed |= {seat}
        elif verb == "take":
            self.taken, self.unbeaten = True, ()
        elif on:
            self._apply_defence(cards[0], on)
        elif verb == "show":
            self.shown, self.shown_trumps = self.shown.union(cards), self.shown_trumps + cards
            self._assign_roles(seat)
        else:
            self._apply_attack(seat, cards[0])
            if verb == "transfer":
                self._assign_roles(seat)
        if not self.unbeaten and not (len(self.table) < self.limit and self._advance_priority()):
            self._end_bout()

    def _apply_attack(self, seat: int, card: Card) -> None:
        self._remove_from_hand(seat, card)
        self.table += ((card, None),)
        self.ranks += (card.rank,)
        if not self.taken:
            self.unbeaten += (card,)
            self.passed = _NO_SEATS

    def _apply_defence(self, card: Card, attack: Card) -> None:
        self._remove_from_hand(self.defender, card)
        table = [*self.table]
        table[table.index((attack, None))] = attack, card
        self.table = tuple(table)
        self.ranks += (card.rank,)
        self.unbeaten = remove_card(self.unbeaten, attack)

    def _advance_priority(self) -> bool:
        """Set `chance` to the first attacker, from `chance` on, who can throw in. False if none."""
        if self.hands[self.chance] and self.chance not in self.passed:
            return True
        index = self.attackers.index(self.chance)
        for seat in self.attackers[index + 1 :] + self.attackers[:index]:
            if self._can_throw_in(seat):
                self.chance = seat
                return True
        return False

    # After a bout

    def _end_bout(self) -> None:
        taken = self.taken
        self._collect_table()
        if self.stock:
            self._refill_hands()
        if not all(self.hands) or self.bouts_without_discard >= BOUTS_TO_A_DRAW:
            self._record_finishers()
            self.result = self._compute_result()
        if not self.result:
            self.turn += 1
            self._assign_roles(self._get_next_attacker(taken))

    def _collect_table(self) -> None:
        cards = tuple(filter(None, chain(*self.table)))
        if self.taken:
            self._add_to_hand(self.defender, cards)
            self.shown = self.shown.union(cards)
            self.bouts_without_discard += 1
        else:
            self.discards += cards
            self.bouts_without_discard = 0
        self._log_event(self.defender, _PICKED_UP if self.taken else _BEAT_OFF, len(cards))
        self._reset_table()

    def _reset_table(self) -> None:
        self.table = self.ranks = self.unbeaten = ()
        self.taken, self.passed = False, _NO_SEATS

    def _refill_hands(self) -> None:
        others = list_opponents(self.places, False, self.defender, self.attacker)
        for seat in (*others, self.defender):
            missing_count = HAND_SIZE - len(self.hands[seat])
            if missing_count > 0:
                self._add_to_hand(seat, self.stock[:missing_count])
                self.stock = self.stock[missing_count:]

    def _record_finishers(self) -> None:
        finish_position = self._get_next_finish_position()
        for seat in list_active_seats(self.places, 0):
            if not self.hands[seat]:
                self.places = (*self.places[:seat], finish_position, *self.places[seat + 1 :])
                self._log_event(seat, _WENT_OUT)

    def _get_next_finish_position(self) -> int:
        return 1 + self.players - self.places.count(None)

    def _get_next_attacker(self, taken: bool) -> int:
        if self.rules.teams:
            losing_seat = self.defender if taken else self.attacker
            return list_opponents(self.places, True, losing_seat, self.defender)[0]
        return list_active_seats(self.places, self.defender + taken)[0]

    def _compute_result(self) -> Result | None:
        active_seats = list_active_seats(self.places, 0)
        sides = {seat % 2 if self.rules.teams else seat for seat in active_seats}
        if len(sides) > 1 and self.bouts_without_discard < BOUTS_TO_A_DRAW:
            return None
        has_loser = len(sides) == 1
        if not self.rules.teams:
            places = tuple(
                finish_position or self._get_next_finish_position()
                for finish_position in self.places
            )
            return Result(places, tuple(active_seats) if has_loser else ())
        durak = tuple(range(active_seats[0] % 2, self.players, 2)) if has_loser else ()
        return Result(tuple(1 + len(durak) * (s in durak) for s in range(self.players)), durak)
