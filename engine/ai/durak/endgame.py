"""The exact solver for Durak endgames: two active seats, no stock, and so no hidden card.

The hard player, hints and reviews all use it. It follows every house rule and handles repeated
positions. Throw-ins are assumed to wait for the defence.
"""

from enum import IntEnum
from typing import NamedTuple

from engine.ai.durak.masks import get_cost_encoding
from engine.cards import sort_cards
from engine.durak import Durak, DurakView
from engine.durak.rules import BOUTS_TO_A_DRAW, HAND_SIZE
from engine.game import Game

# Iterative deepening, in bouts. Transfers allow very long lines, so short wins are searched first.
_DEPTH_LIMITS = (8, 12, 18, 30, 100)
_DRAW_COUNTDOWN_START = 30  # bouts until a draw are tracked from this number down
# The attributes that Durak and DurakView share, and that affect further play.
_VIEW_FIELDS = (
    *("rules", "trump", "trump_card", "discards", "places", "shown_trumps"),
    *("table", "unbeaten", "taken", "passed", "limit", "bouts_without_discard"),
    *("attacker", "defender", "attackers", "chance"),
)


class Outcome(IntEnum):
    LOSS = -1
    DRAW = 0
    WIN = 1


class SearchLimitError(Exception):
    """A search exceeded its node or depth limit."""


def is_endgame(state: Game | DurakView) -> bool:
    """Return whether `state` is unfinished Durak with two active seats and an empty stock."""
    if not isinstance(state, Durak | DurakView):
        return False
    return not state.result and not state.stock and state.places.count(None) == 2


def reconstruct_game(view: DurakView) -> Durak:
    """Return the endgame that a player's `view` shows. The opponent holds every unseen card."""
    table_cards = [card for pair in view.table for card in pair if card]
    unseen = sort_cards(set(view.rules.cards).difference(view.hand, view.discards, table_cards))
    game = object.__new__(Durak)
    Game.__init__(game, len(view.counts), view.dealer, "", {}, None)
    game.hands = tuple(
        view.hand if seat == view.seat else unseen if count else ()
        for seat, count in enumerate(view.counts)
    )
    game.stock, game.shown = (), frozenset()
    game.ranks = tuple(card.rank for card in table_cards)
    for name in _VIEW_FIELDS:
        setattr(game, name, getattr(view, name))
    return game


class _Limits(NamedTuple):
    """The state, other than the hands, that restricts further play."""

    max_attacks: int  # attack cards in a bout
    bouts_to_draw: int  # 0 if above _DRAW_COUNTDOWN_START
    showable: int  # mask of the trumps that may still be shown


type _BoutKey = tuple[bool, int, int, _Limits]  # must_win, attacker, defender, limits


class EndgameSolver:
    """Solves positions of one game, sharing a transposition table and `node_limit` among them.

    Cards are masks in cost order. Each search method returns whether the side to move reaches its
    goal. With `must_win`, the attacker needs a win and the defender a draw; without it, the
    reverse. `slots` is the number of attack cards that the bout still allows.
    """

    def __init__(
        self,
        game: Durak,
        node_limit: int,
        *,
        early_throw_ins: bool = False,
        depth_limits: tuple[int, ...] = _DEPTH_LIMITS,
    ) -> None:
        """With `early_throw_ins`, a defender's win must survive throw-ins before a transfer."""
        self.remaining_nodes, self._early_throw_ins = node_limit, early_throw_ins
        self._allows_transfer = game.rules.transfer
        self._depth_limits = depth_limits if game.rules.transfer else depth_limits[-1:]
        self._encoding = encoding = get_cost_encoding(game.rules.cards, game.trump)
        self._beaters, self._same_rank = encoding.beaters, encoding.same_rank
        self._trumps = encoding.to_mask(c for c in game.rules.cards if c.suit == game.trump)
        self._results: dict[_BoutKey, bool] = {}
        # A line is assumed drawn if it exceeds the depth limit or repeats a bout on the current
        # path. A win never depends on that assumption; any other result that does is provisional.
        self._path: dict[_BoutKey, bool] = {}  # value: whether it was repeated
        self._provisional: dict[_BoutKey, None] = {}
        self._assumed_draws, self._depth_limit, self._hit_depth_limit = 0, 0, False
        self._killer_moves: dict[int, int] = {}  # each hand's last successful lead
        self._last_winner: int | None = None

    def get_outcome(self, game: Durak, seat: int) -> Outcome:
        """Return the outcome for `seat` under perfect play. `game` is an endgame or finished.

        Raises SearchLimitError.
        """
        if game.result:
            duraks = game.result.durak
            return Outcome.LOSS if seat in duraks else Outcome.WIN if duraks else Outcome.DRAW
        # A win is far cheaper to prove than to rule out, so the last winner is tried first.
        sides = sorted((game.attacker, game.defender), key=lambda side: side != self._last_winner)
        for depth_limit in self._depth_limits:
            self._depth_limit, self._hit_depth_limit = depth_limit, False
            for side in sides:
                if self._can_force_win(game, attacking=side == game.attacker):
                    self._last_winner = side
                    return Outcome.WIN if side == seat else Outcome.LOSS
            if not self._hit_depth_limit:
                return Outcome.DRAW
        raise SearchLimitError

    def _can_force_win(self, game: Durak, attacking: bool) -> bool:
        try:
            return self._search_position(game, must_win=attacking) == attacking
        except RecursionError:
            raise SearchLimitError from None
        finally:
            self._path.clear()
            self._provisional.clear()

    def _search_position(self, game: Durak, must_win: bool) -> bool:
        rules, bouts_to_draw = game.rules, BOUTS_TO_A_DRAW - game.bouts_without_discard
        limits = _Limits(
            HAND_SIZE - (rules.first_five and not game.discards),
            bouts_to_draw if bouts_to_draw <= _DRAW_COUNTDOWN_START else 0,
            self._trumps - self._encoding.to_mask(game.shown_trumps) if rules.show_trump else 0,
        )
        attacker, defender = (
            self._encoding.to_mask(game.hands[s]) for s in (game.attacker, game.defender)
        )
        table_cards = [card for pair in game.table for card in pair if card]
        table, slots = self._encoding.to_mask(table_cards), game.limit - len(game.table)
        ranks = self._encoding.to_rank_mask(table_cards)
        if not table:
            return self._search_bout(must_win, attacker, defender, limits)
        if game.taken:
            return self._search_after_take(
                must_win, attacker, defender | table, limits, ranks, slots
            )
        if unbeaten := self._encoding.to_mask(game.unbeaten):
            return not self._search_defences(
                must_win, attacker, defender, limits, table, ranks, slots, unbeaten
            )
        return self._search_throw_ins(must_win, attacker, defender, limits, table, ranks, slots)

    def _search_bout(self, must_win: bool, attacker: int, defender: int, limits: _Limits) -> bool:
        if not attacker or not defender:
            return not attacker and (defender > 0 or not must_win)
        key = must_win, attacker, defender, limits
        if (cached := self._results.get(key)) is not None:
            return cached
        if key in self._path or key in self._provisional:
            if key in self._path:
                self._path[key] = True
            self._assumed_draws += 1
            return not must_win
        if len(self._path) >= self._depth_limit:
            self._assumed_draws, self._hit_depth_limit = self._assumed_draws + 1, True
            return not must_win
        self._path[key] = False
        assumed_draws = self._assumed_draws
        provisional_count = len(self._provisional)
        succeeds = self._search_leads(must_win, attacker, defender, limits)
        was_repeated, is_win = self._path.pop(key), succeeds == must_win
        while is_win and was_repeated and len(self._provisional) > provisional_count:
            self._provisional.popitem()
        if is_win or assumed_draws == self._assumed_draws:
            self._results[key] = succeeds
        else:
            self._provisional[key] = None
        return succeeds

    def _search_leads(self, must_win: bool, attacker: int, defender: int, limits: _Limits) -> bool:
        slots, untried = min(limits.max_attacks, defender.bit_count()) - 1, attacker
        card = self._killer_moves.get(attacker, 0)
        while untried:
            card = card or untried & -untried
            untried -= card
            ranks = self._same_rank[card]
            if not self._search_defences(
                must_win, attacker - card, defender, limits, card, ranks, slots, card
            ):
                self._killer_moves[attacker] = card
                return True
            card = 0
        return False

    def _search_throw_ins(
        self,
        must_win: bool,
        attacker: int,
        defender: int,
        limits: _Limits,
        table: int,
        ranks: int,
        slots: int,
    ) -> bool:
        """Search the attacker's moves when every attack is beaten."""
        untried = attacker & ranks if slots else 0
        while untried:
            card = untried & -untried
            untried -= card
            hand, next_table = attacker - card, table | card
            if not self._search_defences(
                must_win, hand, defender, limits, next_table, ranks, slots - 1, card
            ):
                return True
        if limits.max_attacks < HAND_SIZE or limits.bouts_to_draw or limits.showable & table:
            limits = _Limits(HAND_SIZE, 0, limits.showable & ~table)
        return not self._search_bout(not must_win, defender, attacker, limits)

    def _search_defences(
        self,
        must_win: bool,
        attacker: int,
        defender: int,
        limits: _Limits,
        table: int,
        ranks: int,
        slots: int,
        unbeaten: int,
    ) -> bool:
        """Search the defender's moves. The order of defences is irrelevant, so one is tried."""
        self.remaining_nodes -= 1
        if self.remaining_nodes < 0:
            raise SearchLimitError
        if self._allows_transfer and table == unbeaten:
            untried = attacker & ranks if self._early_throw_ins and slots and not must_win else 0
            while untried:
                card = untried & -untried
                untried -= card
                hand, next_table = attacker - card, table | card
                if not self._search_defences(
                    must_win, hand, defender, limits, next_table, ranks, slots - 1, next_table
                ):
                    return False
            next_slots = min(limits.max_attacks, attacker.bit_count()) - table.bit_count()
            untried = defender & ranks if next_slots > 0 else 0
            while untried:
                card = untried & -untried
                untried -= card
                hand, attacks = defender - card, table | card
                if not self._search_defences(
                    not must_win, hand, attacker, limits, attacks, ranks, next_slots - 1, attacks
                ):
                    return True
            if next_slots >= 0 and (shown := defender & ranks & limits.showable):
                next_limits = _Limits(
                    limits.max_attacks, limits.bouts_to_draw, limits.showable - shown
                )
                if not self._search_defences(
                    not must_win,
                    defender,
                    attacker,
                    next_limits,
                    unbeaten,
                    ranks,
                    next_slots,
                    unbeaten,
                ):
                    return True
        first = unbeaten & -unbeaten
        untried = defender & self._beaters[first]
        while untried:
            card = untried & -untried
            untried -= card
            hand = defender - card
            next_table = table | card
            next_ranks = ranks | self._same_rank[card]
            if unbeaten != first:
                if self._search_defences(
                    must_win,
                    attacker,
                    hand,
                    limits,
                    next_table,
                    next_ranks,
                    slots,
                    unbeaten - first,
                ):
                    return True
            elif not self._search_throw_ins(
                must_win, attacker, hand, limits, next_table, next_ranks, slots
            ):
                return True
        return not self._search_after_take(
            must_win, attacker, defender | table, limits, ranks, slots
        )

    def _search_after_take(
        self, must_win: bool, attacker: int, defender: int, limits: _Limits, ranks: int, slots: int
    ) -> bool:
        """Search throw-ins after a take, in ascending order so that each set is tried once."""
        self.remaining_nodes -= 1
        untried = attacker & ranks if slots else 0
        while untried:
            card = untried & -untried
            untried -= card
            if self._search_after_take(
                must_win, attacker - card, defender | card, limits, untried, slots - 1
            ):
                return True
        if limits.bouts_to_draw and attacker:
            if limits.bouts_to_draw == 1:
                return not must_win
            limits = _Limits(limits.max_attacks, limits.bouts_to_draw - 1, limits.showable)
        return self._search_bout(must_win, attacker, defender, limits)
