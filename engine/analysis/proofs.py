"""Move annotations that are proven by exhaustive search."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from engine.ai.durak.endgame import EndgameSolver, Outcome, SearchLimitError
from engine.ai.players import evaluate_moves
from engine.analysis.decisions import Decision
from engine.analysis.dos import find_go_out_move
from engine.analysis.models import MoveAnnotation, Reason
from engine.dos import Dos
from engine.durak import Durak
from engine.moves import Move


def generate_endgame_annotations(
    endgame: Sequence[Decision], node_limit: int
) -> Iterator[MoveAnnotation | None]:
    """Yield for each decision, last first, an annotation if it worsened the outcome, else None.

    Later positions are smaller, and solving them fills the cache for earlier ones. Raises
    SearchLimitError.
    """
    solver = None
    for before, seat, played_move, after in reversed(endgame):
        assert isinstance(before, Durak) and isinstance(after, Durak)
        solver = solver or EndgameSolver(before, node_limit)
        outcome_after = solver.get_outcome(after, seat)
        outcome_before = (
            outcome_after if outcome_after is Outcome.WIN else solver.get_outcome(before, seat)
        )
        if outcome_before <= outcome_after:
            yield None
            continue
        alternatives = [move for move in evaluate_moves(before.view(seat)) if move != played_move]
        better_move = find_move_with_outcome(solver, before, seat, alternatives, outcome_before)
        reason = Reason.WINS if outcome_before is Outcome.WIN else Reason.DRAWS
        yield MoveAnnotation(
            before.view(seat),
            played_move,
            better_move,
            reason,
            outcome_before - outcome_after,
            (outcome_before, outcome_after),
        )


def find_move_with_outcome(
    solver: EndgameSolver, game: Durak, seat: int, moves: Sequence[Move], outcome: Outcome
) -> Move | None:
    """Return the first of `moves` that achieves `outcome` for `seat`. Raises SearchLimitError."""
    return next((m for m in moves if solver.get_outcome(game.play(seat, m), seat) >= outcome), None)


def find_missed_go_out(decision: Decision) -> MoveAnnotation | None:
    """Return an annotation if `decision` lost a DOS player's way to go out in this turn."""
    before, seat, played_move, after = decision
    if not (isinstance(before, Dos) and isinstance(after, Dos)):
        return None
    with suppress(SearchLimitError):
        if (better_move := find_go_out_move(before)) and after.last_round is before.last_round:
            can_still_go_out = after.turn == before.turn and find_go_out_move(after)
            if not can_still_go_out:
                return MoveAnnotation(
                    before.view(seat), played_move, better_move, Reason.GOES_OUT, 1
                )
    return None
