"""The moves of a record that a player chose, each with the position before and after it."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from engine.analysis.dos import CALL_OR_CATCH_VERBS
from engine.errors import BadRecord
from engine.game import Game
from engine.moves import Move
from engine.record import generate_positions

MAX_REVIEW_MOVES = 10_000
_ORIGINS = (None, "person", "forced", "timeout", "computer")


class Decision(NamedTuple):
    before: Game
    seat: int
    played_move: Move
    after: Game

    @property
    def move_number(self) -> int:
        return self.after.step


def list_decisions(
    record: Mapping[str, Any], seats: Collection[int] | None = None
) -> list[Decision]:
    """Return the decisions of `seats`, without calls, catches or moves made for a person.

    Raises BadRecord.
    """
    next(generate_positions(record))  # validates the record's structure
    if len(record.get("moves") or ()) > MAX_REVIEW_MOVES:
        raise BadRecord(f"moves: a review takes at most {MAX_REVIEW_MOVES:,}")
    all_decisions = []
    for before, after in pairwise(generate_positions(record)):
        event = next(event for event in after.log if event.step == after.step)
        all_decisions.append(Decision(before, event.seat, event.move, after))
    with_origins = list(zip(all_decisions, _parse_origins(record, len(all_decisions)), strict=True))
    # A seat with no human is reviewed in full. An automatic call has the origin "forced".
    human_seats = {
        decision.seat for decision, origin in with_origins if origin not in ("computer", "forced")
    }
    return [
        decision
        for decision, origin in with_origins
        if (seats is None or decision.seat in seats)
        and (origin in ("person", None) or (seats is None and decision.seat not in human_seats))
        and decision.played_move.verb not in CALL_OR_CATCH_VERBS
    ]


def _parse_origins(record: Mapping[str, Any], move_count: int) -> list[str | None]:
    origins = record.get("origins")
    if origins is None:
        return [None] * move_count
    if not isinstance(origins, list | tuple) or len(origins) < move_count:
        raise BadRecord("origins: must be a list with an entry for each move")
    for number, origin in enumerate(origins[:move_count], 1):
        if origin not in _ORIGINS:
            allowed = ", ".join(filter(None, _ORIGINS))
            raise BadRecord(f"origins: entry {number} is not null or one of {allowed}")
    return list(origins[:move_count])
