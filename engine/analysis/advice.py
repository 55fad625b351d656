"""Annotations of moves made while cards were still hidden.

Two evaluators must agree, using only the player's view: the network must prefer another move by
_MIN_VALUE_MARGIN, and that move must score significantly higher in playouts.
"""

from collections.abc import Iterable
from itertools import islice
from random import Random
from typing import NamedTuple

from engine.ai.durak.endgame import SearchLimitError
from engine.ai.players import evaluate_moves
from engine.analysis.comparison import (
    compute_mean_and_error,
    find_reason,
    generate_score_gains,
    list_hidden_cards,
)
from engine.analysis.decisions import Decision
from engine.analysis.dos import find_go_out_move
from engine.analysis.models import MoveAnnotation, Reason
from engine.dos import Dos, Phase
from engine.game import Game
from engine.moves import Move

_MIN_VALUE_MARGIN = 0.15  # between the network's values, which run from about -1 to 1
MAX_SUSPECTS_PER_SEAT = 10  # limits the playouts
_BATCH_SIZE, _MAX_DEALS = 50, 400
_MIN_GAIN = 0.06  # in wins; the gain must exceed it by _Z_SCORE standard errors
_Z_SCORE = 2.5
# With few hidden cards, playouts are correlated, and one bias of the policy can decide them all.
_FEW_HIDDEN_CARDS, _MIN_GAIN_WITH_FEW_HIDDEN = 8, 0.2

# These reasons were too often wrong in trials, or too rare to measure; see docs/review.md.
SUPPRESSED_REASONS = frozenset({Reason.LONG_RUN, Reason.KEEPS_PAIRS, Reason.FORCES_DRAWING})


class SuspectedMistake(NamedTuple):
    margin: float
    decision: Decision
    better_move: Move


def detect_mistake(decision: Decision) -> SuspectedMistake | None:
    """Return a suspected mistake if the network prefers another move by _MIN_VALUE_MARGIN."""
    before, seat, played_move, after = decision
    view = before.view(seat)
    if len(view.legal) < 2 or seat not in view.waiting_on or _can_go_out(before):
        return None
    move_values = evaluate_moves(view)
    better_move = next(iter(move_values))
    margin = move_values[better_move] - move_values.get(played_move, move_values[better_move])
    if margin >= _MIN_VALUE_MARGIN and isinstance(after, Dos) and after.phase is Phase.MATCHING:
        # The network labels a turn's matches with one of them, but their order is irrelevant.
        margin = min(
            margin, move_values[better_move] - max(evaluate_moves(after.view(seat)).values())
        )
    return SuspectedMistake(margin, decision, better_move) if margin >= _MIN_VALUE_MARGIN else None


def _can_go_out(game: Game) -> bool:
    """Return whether the player may be able to go out, which `find_missed_go_out` reviews."""
    try:
        return isinstance(game, Dos) and find_go_out_move(game) is not None
    except SearchLimitError:
        return True


def select_largest_mistakes(suspects: Iterable[SuspectedMistake]) -> list[SuspectedMistake]:
    """Return the largest suspects, one per bout or turn, where a mistake is often repeated."""
    suspects_by_turn: dict[int, SuspectedMistake] = {}
    for suspect in sorted(suspects, key=lambda suspect: -suspect.margin):
        suspects_by_turn.setdefault(suspect.decision.before.turn, suspect)
    return list(suspects_by_turn.values())[:MAX_SUSPECTS_PER_SEAT]


def confirm_mistake(suspect: SuspectedMistake) -> MoveAnnotation | None:
    game, seat, played_move, _ = suspect.decision
    rng = Random(game.step)
    min_gain = (
        _MIN_GAIN
        if len(list_hidden_cards(game, seat)) >= _FEW_HIDDEN_CARDS
        else _MIN_GAIN_WITH_FEW_HIDDEN
    )
    gain_samples = generate_score_gains(game, seat, suspect.better_move, played_move, rng)
    samples: list[float] = []
    while len(samples) < _MAX_DEALS:
        samples += islice(gain_samples, _BATCH_SIZE)
        gain, standard_error = compute_mean_and_error(samples)
        if gain + standard_error < min_gain:
            break
        if len(samples) > _BATCH_SIZE and gain - _Z_SCORE * standard_error >= min_gain:
            reason = find_reason(game, seat, suspect.better_move, played_move, rng)
            return MoveAnnotation(game.view(seat), played_move, suspect.better_move, reason, gain)
    return None
