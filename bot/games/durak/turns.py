"""The `TurnRules` implementation for Durak."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain

from bot.games.common import get_only_move, get_seat_left_of_dealer, list_legal_moves
from bot.games.definition import ForcedMove
from bot.games.durak.event_log import BOUT_END_VERBS, get_last_taker
from engine import Move
from engine.ai.durak.heuristics import get_card_cost
from engine.durak import DurakView
from engine.durak.game import TAKE
from engine.moves import PASS

_EPAULETTE_RANK = 6


def get_timeout_move(view: DurakView) -> Move:
    if view.table:
        return TAKE if view.seat == view.defender else PASS
    return min(
        list_legal_moves(view, "attack"), key=lambda move: get_card_cost(move.cards[0], view.trump)
    )


def get_forced_move(view: DurakView) -> ForcedMove | None:
    move = get_only_move(view)
    return ForcedMove(move, needs_delay=not _is_publicly_forced(view)) if move else None


def _is_publicly_forced(view: DurakView) -> bool:
    """Return whether public information alone shows that this seat has only one move."""
    assert view.seat is not None
    if not view.table:
        return True  # the seat leads its last card
    seen = {*view.discards, *chain(*view.table, *view.known), view.trump_card}
    unseen = [card for card in view.rules.cards if card not in seen]
    hidden_count = len(view.hand) - len(view.known[view.seat])
    if not hidden_count or (not view.stock and view.places.count(None) == 2):
        return True
    ranks = {card.rank for card in chain(*view.table) if card}
    return view.seat != view.defender and all(card.rank not in ranks for card in unseen)


def is_lead_by_cards(view: DurakView) -> bool:
    return any(card.suit == view.trump for card in view.hand)


def count_epaulettes(view: DurakView) -> Mapping[int, int]:
    end_indexes = [
        index for index, event in enumerate(view.log) if event.move.verb in BOUT_END_VERBS
    ]
    if not view.result or get_last_taker(view) not in view.result.durak:
        return {}
    six_counts: Counter[int] = Counter()
    for event in reversed(
        view.log[end_indexes[-2] if len(end_indexes) > 1 else 0 : end_indexes[-1]]
    ):
        if (
            event.move.verb in ("attack", "transfer")
            and event.move.cards[0].rank == _EPAULETTE_RANK
        ):
            six_counts[event.seat] += 1
        elif event.move.cards:
            break
    return {seat: count for seat, count in six_counts.items() if seat not in view.result.durak}


def get_exposure_steps(view: DurakView) -> Mapping[int, int]:
    return {}


def get_call_or_catch(view: DurakView) -> Move | None:
    return None


def get_finish_position(view: DurakView, seat: int) -> int | None:
    return view.places[seat]


def get_next_dealer(view: DurakView) -> int:
    """Return the durak, or a losing team's first seat clockwise from the dealer."""
    left_seat = get_seat_left_of_dealer(view)
    durak_seats = view.result.durak if view.result else ()
    return min(
        durak_seats, key=lambda seat: (seat - left_seat) % len(view.counts), default=left_seat
    )
