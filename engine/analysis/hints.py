"""Hints: the hard player's move, with a reason from a search or a playout comparison."""

from contextlib import suppress
from dataclasses import replace
from random import Random

from engine.ai.durak.endgame import EndgameSolver, Outcome, SearchLimitError, is_endgame
from engine.ai.players import evaluate_moves, suggest
from engine.analysis.comparison import find_reason
from engine.analysis.dos import CALL_OR_CATCH_VERBS, find_go_out_move
from engine.analysis.models import Hint, Reason
from engine.analysis.proofs import find_move_with_outcome
from engine.dos import Dos
from engine.durak import Durak
from engine.game import Game
from engine.moves import Move

_NODE_LIMIT = 400_000
_MAX_ALTERNATIVES = 3  # the runner-up is often almost the same move
_REASONS = {Outcome.WIN: Reason.WINS, Outcome.DRAW: Reason.DRAWS, Outcome.LOSS: Reason.LOSES_ANYWAY}


def compute_hint(
    game: Game, seat: int, allowed_moves: tuple[Move, ...] | None = None
) -> Hint | None:
    """Return a hint based only on the view of `seat`, or None if it has no move to make.

    `allowed_moves` is the legal moves, less any catch that the table does not allow yet.
    """
    view = game.view(seat)
    view = view if allowed_moves is None else replace(view, legal=allowed_moves)
    if not (move := suggest(view, "hard")):
        return None
    if move.verb in CALL_OR_CATCH_VERBS:
        return Hint(move, Reason.CALL if move.seat is None else Reason.CATCH)
    move_values = evaluate_moves(view)
    with suppress(SearchLimitError):
        if isinstance(game, Dos) and (winning_move := find_go_out_move(game)):
            return Hint(winning_move, Reason.GOES_OUT)
        moves = list(dict.fromkeys([move, *move_values]))
        if isinstance(game, Durak) and (proven_hint := _find_proven_hint(game, seat, moves)):
            return proven_hint
    # Moves of equal value are usually the same DOS matches in another order.
    alternatives = sorted(
        (m for m in move_values if m != move), key=lambda m: move_values[m] == move_values.get(move)
    )
    if not alternatives:
        return Hint(move, Reason.ONLY_MOVE)
    rng = Random(game.step)
    for alternative in alternatives[:_MAX_ALTERNATIVES]:
        if (reason := find_reason(game, seat, move, alternative, rng)) is not Reason.LONG_RUN:
            return Hint(move, reason, alternative)
    return Hint(move, Reason.LONG_RUN, alternatives[0])


def _find_proven_hint(game: Durak, seat: int, moves: list[Move]) -> Hint | None:
    """Return a hint for the first of `moves` that provably keeps the best outcome, if any."""
    if not is_endgame(game):
        winning_moves = (move for move in moves if not game.play(seat, move).hands[seat])
        winning_move = None if game.stock or game.rules.teams else next(winning_moves, None)
        return Hint(winning_move, Reason.WINS) if winning_move else None
    solver = EndgameSolver(game, _NODE_LIMIT)
    outcome = solver.get_outcome(game, seat)
    if outcome is Outcome.WIN and game.rules.transfer and game.rules.throw_in == "free":
        solver = EndgameSolver(game, solver.remaining_nodes, early_throw_ins=True)
    move = find_move_with_outcome(solver, game, seat, moves, outcome)
    return Hint(move, _REASONS[outcome]) if move else None
