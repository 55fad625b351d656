"""Durak's hard player."""

from contextlib import suppress
from itertools import islice
from math import sqrt
from random import Random

from engine.ai.durak.endgame import (
    EndgameSolver,
    Outcome,
    SearchLimitError,
    is_endgame,
    reconstruct_game,
)
from engine.ai.durak.expectimax import ExpectimaxSearch
from engine.ai.durak.features import WAIT, encode_moves
from engine.ai.durak.move_filters import is_wasteful
from engine.ai.durak.playouts import PlayoutSimulator
from engine.ai.network import evaluate_candidates
from engine.durak.view import DurakView
from engine.moves import Move

ENDGAME_NODE_LIMIT = 100_000  # for each of the two endgame searches
# In bouts. Within so small a node limit, one pass solves more than iterative deepening does.
_ENDGAME_DEPTH = 30

# Playouts, at tables of three or more.
MAX_PLAYOUT_STOCK = 6  # with a larger stock, playouts are slow and uninformative
_MAX_DEALS, _BATCH_SIZE = 80, 20
_MAX_CANDIDATES = 4
_MAX_VALUE_GAP = 0.25  # from the network's best value, for a move to be played out
_PLAYOUT_WEIGHT = 1.2  # of the mean playout score; more loses to strong players
_PRUNING_MARGIN = 0.5  # after n deals, moves this / sqrt(n) below the best are pruned


def evaluate_moves(view: DurakView, *extra_moves: Move) -> dict[Move, float]:
    """Return the network's values of `view.legal` and `extra_moves`, highest first."""
    network_name = "duel" if len(view.counts) == 2 else "crowd"
    return evaluate_candidates(encode_moves(view, view.legal + extra_moves), network_name)


def choose_network_move(view: DurakView, rng: Random) -> Move | None:
    """Return the non-wasteful move that the network values highest, without search."""
    return _replace_wait_with_none(next(iter(_evaluate_filtered_moves(view))))


def choose_hard_move(view: DurakView, rng: Random) -> Move | None:
    """Return a move by endgame search or playouts where they apply, else by the network."""
    if is_endgame(view):
        return (
            _choose_endgame_move(view, rng)
            if view.seat in view.waiting_on
            else choose_network_move(view, rng)
        )
    if len(view.counts) > 2 and view.stock <= MAX_PLAYOUT_STOCK:
        return _replace_wait_with_none(
            _choose_by_playouts(view, _evaluate_filtered_moves(view), rng)
        )
    return choose_network_move(view, rng)


def _evaluate_filtered_moves(view: DurakView) -> dict[Move, float]:
    """Return the values of the non-wasteful moves, or of all if there is none, highest first."""
    if view.seat in view.waiting_on:
        move_values = evaluate_moves(view)
    elif len(view.attackers) == 1:
        return {WAIT: 0}  # a sole attacker chooses a throw-in better after the defence
    else:
        move_values = evaluate_moves(view, WAIT)
    return {
        move: value for move, value in move_values.items() if not is_wasteful(view, move)
    } or move_values


def _replace_wait_with_none(move: Move) -> Move | None:
    return None if move == WAIT else move


def _choose_by_playouts(view: DurakView, move_values: dict[Move, float], rng: Random) -> Move:
    """Play out the network's best moves over the same sampled deals, pruning after each batch.

    Both values count: playouts find card combinations that the network misses, and the network
    accounts for opponents that do not follow the heuristics.
    """
    threshold = max(move_values.values()) - _MAX_VALUE_GAP
    totals = {
        move: 0.0 for move in islice(move_values, _MAX_CANDIDATES) if move_values[move] >= threshold
    }
    simulator, deal_count = PlayoutSimulator(view), 0
    batch_size, max_deals = (1, 1) if simulator.is_deterministic else (_BATCH_SIZE, _MAX_DEALS)

    def get_combined_value(move: Move) -> float:
        return move_values[move] + _PLAYOUT_WEIGHT * totals[move] / max(deal_count, 1)

    while len(totals) > 1 and deal_count < max_deals:
        for deal in [simulator.sample_deal(rng) for _ in range(batch_size)]:
            for move in totals:
                totals[move] += simulator.score_move(deal, move)
        deal_count += batch_size
        threshold = max(map(get_combined_value, totals)) - _PRUNING_MARGIN / sqrt(deal_count)
        totals = {
            move: total for move, total in totals.items() if get_combined_value(move) >= threshold
        }
    return max(totals, key=get_combined_value)


def _choose_endgame_move(view: DurakView, rng: Random) -> Move:
    moves = sorted(evaluate_moves(view), key=lambda move: is_wasteful(view, move))
    moves = _select_optimal_moves(view, moves)
    moves = [move for move in moves if not is_wasteful(view, move)] or moves
    if len(moves) > 1:
        # These moves are equivalent under perfect play, so maximize the opponent's chance of error.
        with suppress(SearchLimitError):
            return max(moves, key=ExpectimaxSearch(view, rng, ENDGAME_NODE_LIMIT).evaluate_move)
    return moves[0]


def _select_optimal_moves(view: DurakView, moves: list[Move]) -> list[Move]:
    """Return one proven win, else the proven draws, else the unsearched moves, else `moves`."""
    assert view.seat is not None
    game = reconstruct_game(view)
    solver = EndgameSolver(game, ENDGAME_NODE_LIMIT, depth_limits=(_ENDGAME_DEPTH,))
    draws: list[Move] = []
    for index, move in enumerate(moves):
        try:
            outcome = solver.get_outcome(game.play(view.seat, move), view.seat)
        except SearchLimitError:
            return draws or moves[index:]
        if outcome is Outcome.WIN:
            return [move]
        if outcome is Outcome.DRAW:
            draws.append(move)
    return draws or moves
