"""The DOS state machine, with one method for each rule."""

from collections.abc import Mapping
from typing import Any

from engine.cards import (
    DOS_CARDS,
    Card,
    Cards,
    build_initial_deck,
    deal_hands,
    remove_card,
    shuffle_cards,
    sort_cards,
)
from engine.dos.rules import (
    DECK,
    HAND_SIZE,
    PENALTY_CARD_COUNT,
    ROW_SIZE,
    earns_bonus,
    get_card_points,
    is_valid_match,
    list_matches,
)
from engine.dos.view import DosView, Phase, Round
from engine.errors import BadRecord
from engine.game import Game, Result
from engine.moves import PASS, Move

DRAW, DOS = Move("draw"), Move("dos")
_LAY = {card: Move("lay", (card,)) for card in DOS_CARDS}
_BONUS, _FORCED_DRAW = Move("bonus"), Move("forced_draw")
_PENALTY, _WON_ROUND = Move("penalty"), Move("won_round")
# Each verb, its card count (2 means two or more), and whether it has a row card and a seat.
_MOVE_SIGNATURES = {
    ("match", 1, True, False),
    ("match", 2, True, False),
    ("lay", 1, False, False),
    ("draw", 0, False, False),
    ("pass", 0, False, False),
    ("dos", 0, False, False),
    ("catch", 0, False, True),
}
_PHASE_ERROR_CODES = {
    ("match", Phase.BONUS): "matching_over",
    ("draw", Phase.DRAWN): "already_drew",
    ("draw", Phase.MATCHING): "draw_after_match",
    ("draw", Phase.BONUS): "draw_after_match",
    ("lay", Phase.START): "cannot_lay",
    ("lay", Phase.MATCHING): "cannot_lay",
    ("pass", Phase.START): "match_or_draw",
    ("pass", Phase.DRAWN): "match_or_lay",
}


class Dos(Game):
    name = "dos"
    seats = range(2, 5)
    house_rules = frozendict(target=(200,))
    open_rules = frozenset({"target"})

    player: int
    row: Cards
    reshuffled: Cards
    exposed: tuple[int | None, ...]
    phase = Phase.START
    matched: Cards = ()
    bonuses = doubles = owed = 0
    drawn: Card | None = None
    round = shuffles = 1
    last_round: Round | None = None

    def __init__(
        self, players: int, dealer: int, seed: str, rules: Mapping[str, Any], top: Cards | None
    ) -> None:
        super().__init__(players, dealer, seed, rules, top)
        self.seed = seed
        self.target: int = rules["target"]
        if self.target < 1:
            raise BadRecord("rules: target must be 1 or more")
        self.scores = (0,) * players
        self._deal_round(build_initial_deck(DECK, seed, top))

    @property
    def waiting_on(self) -> tuple[int, ...]:
        return () if self.result else (self.player,)

    def view(self, seat: int | None) -> DosView:
        return DosView(
            **self._get_view_fields(seat),
            target=self.target,
            scores=self.scores,
            round=self.round,
            last_round=self.last_round,
            row=self.row,
            player=self.player,
            phase=self.phase,
            matched=self.matched,
            bonuses=self.bonuses,
            doubles=self.doubles,
            owed=self.owed,
            exposed=self.exposed,
            drawn=self.drawn if seat == self.player else None,
            reshuffled=self.reshuffled,
        )

    def position(self) -> dict[str, Any]:
        return super().position() | {"row": list(map(str, self.row)), "scores": list(self.scores)}

    # Move generation and validation

    def _list_legal_moves(self, seat: int) -> tuple[Move, ...]:
        moves = self._list_turn_moves() if seat == self.player else []
        for other, exposure_step in enumerate(self.exposed):
            if exposure_step:
                moves.append(DOS if other == seat else Move("catch", seat=other))
        return tuple(moves)

    def _list_turn_moves(self) -> list[Move]:
        hand, phase = self.hands[self.player], self.phase
        moves = [] if phase is Phase.BONUS else list_matches(hand, self.row)
        if phase is Phase.START:
            moves.append(DRAW)
        if phase in (Phase.DRAWN, Phase.BONUS):
            moves += [_LAY[card] for card in dict.fromkeys(hand)]
        if phase in (Phase.MATCHING, Phase.BONUS):
            moves.append(PASS)
        return moves

    def _get_error_code(self, seat: int, move: Move) -> str | None:
        verb, cards, on, target_seat = move
        if (
            verb,
            min(len(cards), 2),
            on is not None,
            target_seat is not None,
        ) not in _MOVE_SIGNATURES:
            return "malformed"
        if verb == "dos":
            return None if self.exposed[seat] else "not_exposed"
        if target_seat is not None:
            return self._get_catch_error(seat, target_seat)
        if seat != self.player:
            return "not_your_turn"
        if code := _PHASE_ERROR_CODES.get((verb, self.phase)):
            return code
        if len(cards) > 2:
            return "too_many_cards"
        for card in cards:
            if self.hands[seat].count(card) < cards.count(card):
                return "not_in_hand"
        if on and on not in self.row:
            return "not_in_row"
        return "no_match" if on and not is_valid_match(cards, on) else None

    def _get_catch_error(self, seat: int, target_seat: int) -> str | None:
        if not 0 <= target_seat < self.players:
            return "no_such_seat"
        if target_seat == seat:
            return "catch_self"
        return None if self.exposed[target_seat] else "not_exposed"

    # A turn

    def _apply_move(self, seat: int, move: Move) -> None:
        if move.on:
            self._apply_match(move, move.on)
        elif move.cards:
            self._apply_lay(move.cards[0])
        elif move.seat is not None:
            self._apply_catch(move.seat)
        elif move.verb == "dos":
            self._set_exposure(seat, None)
        elif move.verb == "draw":
            self.phase = Phase.DRAWN
            self.drawn = next(iter(self._draw_cards(seat, 1)), None)
        elif self.phase is Phase.MATCHING:
            self._end_matching()
        else:
            self._end_turn()

    def _apply_match(self, move: Move, on: Card) -> None:
        for card in move.cards:
            self._remove_from_hand(self.player, card)
        self.row = remove_card(self.row, on)
        self.matched += (on, *move.cards)
        self.phase, self.drawn = Phase.MATCHING, None
        if earns_bonus(move):
            self.bonuses += 1
            self.doubles += len(move.cards) - 1
            self._log_event(self.player, _BONUS, len(move.cards))
        if not self.hands[self.player]:
            self._end_matching()

    def _end_matching(self) -> None:
        self.discards += self.matched
        self.matched = ()
        if len(self.row) < ROW_SIZE:
            self.row = sort_cards(self.row + self._pop_stock(ROW_SIZE - len(self.row)))
        self._offer_bonus()

    def _offer_bonus(self) -> None:
        if self.bonuses and self.hands[self.player]:
            self.phase = Phase.BONUS
        else:
            self._end_turn()

    def _apply_lay(self, card: Card) -> None:
        self._remove_from_hand(self.player, card)
        self.row = sort_cards((*self.row, card))
        if self.phase is Phase.BONUS:
            self.bonuses -= 1
        self._offer_bonus()

    def _end_turn(self) -> None:
        if self.doubles:
            for other in self._list_seats_clockwise(self.player)[1:]:
                self._log_event(other, _FORCED_DRAW, len(self._draw_cards(other, self.doubles)))
        if self.owed:
            self._draw_penalty(self.player, self.owed)
        self.phase, self.drawn = Phase.START, None
        self.bonuses = self.doubles = self.owed = 0
        if self.hands[self.player]:
            self.player = (self.player + 1) % self.players
        else:
            self._end_round()
        self.turn += 1

    # Calling "Dos"

    def _set_hand(self, seat: int, hand: Cards) -> None:
        super()._set_hand(seat, hand)
        if len(hand) == 2 or self.exposed[seat]:
            self._set_exposure(seat, self.step if len(hand) == 2 else None)

    def _set_exposure(self, seat: int, exposure_step: int | None) -> None:
        self.exposed = (*self.exposed[:seat], exposure_step, *self.exposed[seat + 1 :])

    def _apply_catch(self, seat: int) -> None:
        self._set_exposure(seat, None)
        if seat == self.player:
            self.owed += PENALTY_CARD_COUNT
        else:
            self._draw_penalty(seat, PENALTY_CARD_COUNT)

    def _draw_penalty(self, seat: int, card_count: int) -> None:
        self._log_event(seat, _PENALTY, len(self._draw_cards(seat, card_count)))

    # The stock

    def _draw_cards(self, seat: int, count: int) -> Cards:
        if cards := self._pop_stock(count):
            self._add_to_hand(seat, cards)
        return cards

    def _pop_stock(self, count: int) -> Cards:
        if len(self.stock) < count and self.discards:
            self.reshuffled, self.discards = sort_cards(self.discards), ()
            self.stock += self._shuffle_cards(self.reshuffled)
        cards, self.stock = self.stock[:count], self.stock[count:]
        return cards

    def _shuffle_cards(self, cards: Cards) -> Cards:
        self.shuffles += 1
        return shuffle_cards(cards, self.seed, self.shuffles - 1)

    # Rounds

    def _deal_round(self, deck: Cards) -> None:
        self.hands, remaining = deal_hands(deck, self.players, self.dealer, HAND_SIZE)
        self.row, self.stock = sort_cards(remaining[:ROW_SIZE]), remaining[ROW_SIZE:]
        self.discards = self.reshuffled = ()
        self.exposed = (None,) * self.players
        self.player = (self.dealer + 1) % self.players

    def _end_round(self) -> None:
        winner = self.player
        round_points = sum(get_card_points(card) for hand in self.hands for card in hand)
        self.scores = tuple(
            score + round_points * (seat == winner) for seat, score in enumerate(self.scores)
        )
        self.last_round = Round(self.round, winner, self.hands, round_points, self.turn)
        self._log_event(winner, _WON_ROUND, round_points)
        if self.scores[winner] >= self.target:
            places = (1 + sum(other > score for other in self.scores) for score in self.scores)
            self.result = Result(tuple(places))
            self.exposed = (None,) * self.players
        else:
            self.round += 1
            self.dealer = (self.dealer + 1) % self.players
            self._deal_round(self._shuffle_cards(DECK))
