"""The review of a finished game."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from engine.ai.durak.endgame import SearchLimitError, is_endgame
from engine.analysis import advice
from engine.analysis.decisions import list_decisions
from engine.analysis.models import MoveAnnotation, Reason, Review
from engine.analysis.proofs import find_missed_go_out, generate_endgame_annotations

ENDGAME_NODE_LIMIT = 3_000_000


def review_game(
    record: Mapping[str, Any],
    seats: Collection[int] | None = None,
    node_limit: int = ENDGAME_NODE_LIMIT,
    report_progress: Callable[[float], object] = lambda fraction: None,
    suppressed_reasons: Collection[Reason] = advice.SUPPRESSED_REASONS,
) -> Review:
    """Return the review of the humans in `seats`, or of every seat if it is None.

    The result is deterministic. `report_progress` receives the completed fraction. Raises
    BadRecord.
    """
    decisions = list_decisions(record, seats)
    endgame = [decision for decision in decisions if is_endgame(decision.before)]
    annotations: list[MoveAnnotation | None] = []
    suspects_by_seat: dict[int, list[advice.SuspectedMistake]] = {}
    for index, decision in enumerate(decisions):
        report_progress(0.2 * index / len(decisions))
        if missed := find_missed_go_out(decision):
            annotations.append(missed)
        elif not is_endgame(decision.before) and (suspect := advice.detect_mistake(decision)):
            suspects_by_seat.setdefault(decision.seat, []).append(suspect)
    suspects = [
        suspect
        for seat_suspects in suspects_by_seat.values()
        for suspect in advice.select_largest_mistakes(seat_suspects)
    ]
    step_count, unchecked_count = len(suspects) + len(endgame), len(endgame)
    for index, suspect in enumerate(suspects):
        report_progress(0.2 + 0.8 * index / step_count)
        if (
            annotation := advice.confirm_mistake(suspect)
        ) and annotation.reason not in suppressed_reasons:
            annotations.append(annotation)
    with suppress(SearchLimitError):
        for annotation in generate_endgame_annotations(endgame, node_limit):
            annotations.append(annotation)
            unchecked_count -= 1
            report_progress(1 - 0.8 * unchecked_count / step_count)
    return Review(
        tuple(sorted(filter(None, annotations), key=lambda annotation: annotation.move_number)),
        tuple(decision.move_number for decision in endgame[:unchecked_count]),
    )
