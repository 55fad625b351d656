"""The computer players. Their only input is a view, so they cannot read hidden cards."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from random import Random
from typing import Any

from engine.ai.dos import features as dos_features
from engine.ai.dos import heuristics as dos
from engine.ai.durak import hard as durak_hard
from engine.ai.durak import heuristics as durak
from engine.ai.network import evaluate_candidates
from engine.dos import DosView
from engine.durak import DurakView
from engine.game import View
from engine.moves import Move

LEVELS = ("easy", "normal", "hard")
# The levels, and the baselines that they are measured against.
PLAYERS = (*LEVELS, "greedy", "noisy")

type Player = Callable[[Any, Random], Move | None]


def _evaluate_dos_moves(view: DosView) -> dict[Move, float]:
    return evaluate_candidates(dos_features.encode_moves(view), "dos")


def _choose_hard_dos_move(view: DosView, rng: Random) -> Move:
    """Return the first move of the turn that the network values highest."""
    return next(iter(_evaluate_dos_moves(view)))


def _mix_players(player: Player, stronger: Player, probability: float = 1) -> Player:
    """Return a player that delegates to `stronger` with `probability` in two-player games.

    Skill dominates those games, so the heuristics alone would leave the levels too far apart.
    """

    def choose_move(view: View, rng: Random) -> Move | None:
        use_stronger = len(view.counts) == 2 and (probability == 1 or rng.random() < probability)
        return (stronger if use_stronger else player)(view, rng)

    return choose_move


# In the order of PLAYERS. The probabilities make each level win about 75% of games against the
# level below. The tutorial deals depend on easy's moves with seed 0.
_PLAYERS_BY_VIEW_TYPE: Mapping[type[View], tuple[Player, ...]] = {
    DurakView: (
        _mix_players(durak.choose_easy_move, durak.choose_cautious_move),
        _mix_players(durak.choose_normal_move, durak_hard.choose_network_move, 0.48),
        durak_hard.choose_hard_move,
        durak.choose_greedy_move,
        durak.choose_noisy_move,
    ),
    DosView: (
        _mix_players(dos.choose_easy_move, dos.choose_normal_move),
        _mix_players(dos.choose_normal_move, _choose_hard_dos_move, 0.42),
        _choose_hard_dos_move,
        dos.choose_greedy_move,
        dos.choose_noisy_move,
    ),
}


def suggest(view: View, level: str = "normal", seed: int = 0) -> Move | None:
    """Return a move from `view.legal`, or None if the seat need not move and chooses not to.

    The same `view`, `level` and `seed` give the same move.
    """
    if level not in LEVELS:
        raise ValueError(f"there is no level {level!r}; the levels are {', '.join(LEVELS)}")
    return choose_player_move(view, level, seed)


def evaluate_moves(view: View) -> dict[Move, float]:
    """Return the network's value of each move, highest first, without search.

    A value ranges from about -1 to 1, and is not a probability. In DOS, calls and catches are
    omitted, as is a match that starts no retained plan.
    """
    if isinstance(view, DurakView):
        return durak_hard.evaluate_moves(view)
    assert isinstance(view, DosView)
    return _evaluate_dos_moves(view)


def choose_player_move(view: View, player: str, seed: int) -> Move | None:
    """Return a move as `suggest` does, for any `player` in PLAYERS."""
    legal_moves, must_move = view.legal, view.seat in view.waiting_on
    if isinstance(view, DosView) and any(view.exposed):
        if call := dos.choose_call_or_catch(view, player, seed):
            return call
        view = replace(view, legal=tuple(m for m in legal_moves if m.verb not in ("dos", "catch")))
    move = None
    if must_move and len(view.legal) == 1:
        move = view.legal[0]
    elif view.legal:
        move = _PLAYERS_BY_VIEW_TYPE[type(view)][PLAYERS.index(player)](
            view, Random(f"{seed}:{view.step}")
        )
    if move in legal_moves:
        return move
    # The chosen move is not in `view.legal`, so fall back if the seat must move.
    return (view.legal or legal_moves)[-1] if legal_moves and must_move else None
