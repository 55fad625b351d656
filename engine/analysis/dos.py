"""DOS analysis: the playout policy and metrics, and the search for a way to go out."""

from collections.abc import Iterator, Sequence

from engine.ai.durak.endgame import SearchLimitError
from engine.analysis.models import Reason
from engine.cards import Cards, remove_card
from engine.dos import Dos, Phase, earns_bonus
from engine.dos.rules import get_card_points, list_matches
from engine.moves import Move

# The minimum reportable mean difference in each metric, in order of priority.
MIN_DIFFERENCES = {
    Reason.SHEDS: 0.25,
    Reason.FORCES_DRAWING: 0.4,
    Reason.KEEPS_WILDS: 0.4,
    Reason.BLOCKS: 0.25,
    Reason.PREPARES: 0.3,
    Reason.SHEDS_POINTS: 4,
}
CALL_OR_CATCH_VERBS = ("dos", "catch")
_WILD_POINTS = 20  # no plain card scores as many


def rank_playout_moves(game: Dos, seat: int) -> Sequence[Move]:
    """Return the playout policy's moves, best first, using only what `seat` can see."""
    legal = game.legal_moves(seat)
    if any(game.exposed):  # playouts have no calls or catches
        legal = tuple(move for move in legal if move.verb not in CALL_OR_CATCH_VERBS)
    return legal if len(legal) == 1 else sorted(legal, key=_get_priority, reverse=True)


def _get_priority(move: Move) -> float:
    wild_count = _count_wilds(move.cards)
    if move.on:
        return 20 + len(move.cards) + earns_bonus(move) - 0.7 * wild_count
    if move.cards:
        return 1 if wild_count else 1 + move.cards[0].rank
    return 0


def _count_wilds(cards: Cards) -> int:
    return sum(get_card_points(card) >= _WILD_POINTS for card in cards)


def get_final_score(start: Dos, game: Dos, seat: int) -> float | None:
    """Return 1 if `seat` won the round of `start`, 0 if it lost, and None until it ends."""
    last_round = game.last_round
    return (
        float(last_round.winner == seat)
        if last_round and last_round.number == start.round
        else None
    )


def measure_playout(playout: Iterator[Dos], seat: int) -> dict[Reason, float]:
    """Return the metrics of `seat` after the first turn of `playout`, and after its next turn."""
    start = next(playout)
    hands_by_turn: list[tuple[Cards, ...]] = []  # one entry per completed turn
    for game in playout:
        if game.last_round and game.last_round.number == start.round:
            hands_by_turn += [game.last_round.hands] * (start.players + 1)
        elif game.turn > start.turn + len(hands_by_turn):
            hands_by_turn.append(game.hands)
        if len(hands_by_turn) > start.players:
            break
    hands, next_seat = hands_by_turn[0], (seat + 1) % start.players
    return {
        Reason.SHEDS: -len(hands[seat]),
        Reason.FORCES_DRAWING: len(hands[next_seat]),
        Reason.KEEPS_WILDS: _count_wilds(hands[seat]),
        Reason.BLOCKS: len(hands_by_turn[1][next_seat]) - len(hands[next_seat]),
        Reason.PREPARES: len(hands_by_turn[start.players - 1][seat])
        - len(hands_by_turn[start.players][seat]),
        Reason.SHEDS_POINTS: -sum(map(get_card_points, hands[seat])) if start.target > 1 else 0,
    }


_NODE_LIMIT = 5_000
_MAX_SHED_PER_MATCH = 3  # two cards and a bonus


def find_go_out_move(game: Dos) -> Move | None:
    """Return the first move of a turn that wins the round whatever the hidden cards, or None.

    Raises SearchLimitError.
    """
    if game.result or game.owed:
        return None
    hand, legal = game.hands[game.player], game.legal_moves(game.player)
    if len(hand) <= game.bonuses + (game.phase is Phase.DRAWN):
        verb = "pass" if game.phase is Phase.MATCHING else "lay"
        return next(move for move in legal if move.verb == verb)
    if game.phase is Phase.BONUS:
        return None
    return _search_matches(hand, game.row, game.bonuses, set())


def _search_matches(
    hand: Cards, row: Cards, bonuses: int, visited: set[tuple[Cards, Cards, int]]
) -> Move | None:
    if len(hand) > bonuses + _MAX_SHED_PER_MATCH * len(row) or (hand, row, bonuses) in visited:
        return None
    visited.add((hand, row, bonuses))
    if len(visited) > _NODE_LIMIT:
        raise SearchLimitError
    for move in list_matches(hand, row):
        assert move.on
        remaining, bonus_count = hand, bonuses + earns_bonus(move)
        for card in move.cards:
            remaining = remove_card(remaining, card)
        if len(remaining) <= bonus_count or _search_matches(
            remaining, remove_card(row, move.on), bonus_count, visited
        ):
            return move
    return None
