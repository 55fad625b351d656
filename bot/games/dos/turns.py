"""The `TurnRules` implementation for DOS."""

from collections.abc import Mapping

from bot.games.common import get_only_move, get_seat_left_of_dealer, list_legal_moves
from bot.games.definition import ForcedMove
from engine import Move
from engine.ai.dos.heuristics import is_wild
from engine.dos import DosView, Phase
from engine.dos.game import DOS, DRAW
from engine.moves import PASS

CALL_OR_CATCH_VERBS = frozenset({"dos", "catch"})


def get_timeout_move(view: DosView) -> Move:
    if view.phase is not Phase.DRAWN:
        return DRAW if view.phase is Phase.START else PASS
    lays = list_legal_moves(view, "lay")
    return max(lays, key=lambda lay: (not is_wild(lay.cards[0]), lay.cards[0].rank))


def get_forced_move(view: DosView) -> ForcedMove | None:
    move = get_only_move(view, CALL_OR_CATCH_VERBS)
    # A player may draw while holding a match, so only an instant draw would reveal that there was
    # none.
    return ForcedMove(move, needs_delay=move == DRAW) if move else None


def is_lead_by_cards(view: DosView) -> bool:
    return False


def count_epaulettes(view: DosView) -> Mapping[int, int]:
    return {}


def get_exposure_steps(view: DosView) -> Mapping[int, int]:
    return {seat: step for seat, step in enumerate(view.exposed) if step is not None}


def get_call_or_catch(view: DosView) -> Move | None:
    if DOS in view.legal:
        return DOS
    exposure_steps = get_exposure_steps(view)
    catches = (
        Move("catch", seat=seat) for seat in sorted(exposure_steps, key=exposure_steps.__getitem__)
    )
    return next((catch for catch in catches if catch in view.legal), None)


def get_finish_position(view: DosView, seat: int) -> int | None:
    return None


def get_next_dealer(view: DosView) -> int:
    return get_seat_left_of_dealer(view)
