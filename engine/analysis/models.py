"""The results of reviews and hints."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from engine.ai.durak.endgame import Outcome
from engine.game import View
from engine.moves import Move

MAX_TOP_ANNOTATIONS = 3


class Reason(StrEnum):
    """The justification for a move."""

    # Reasons that follow from the rules alone
    ONLY_MOVE = auto()
    CALL = auto()
    CATCH = auto()
    # Reasons that are proven by exhaustive search
    WINS = auto()
    DRAWS = auto()
    LOSES_ANYWAY = auto()
    GOES_OUT = auto()  # this turn, which wins a round of DOS
    # Reasons from playouts of two moves over the same sampled deals
    SHEDS = auto()
    AVOIDS_TAKING = auto()
    FORCES_TAKING = auto()
    KEEPS_TRUMPS = auto()
    KEEPS_HIGH_CARDS = auto()
    KEEPS_PAIRS = auto()
    KEEPS_WILDS = auto()
    FORCES_DRAWING = auto()
    BLOCKS = auto()
    PREPARES = auto()
    SHEDS_POINTS = auto()
    LONG_RUN = auto()  # no short-term metric separates the moves


@dataclass(frozen=True, slots=True)
class MoveAnnotation:
    """A played move, with a better move and the reason that it is better."""

    view: View = field(repr=False)  # the player's view before the move
    played_move: Move
    better_move: Move | None  # None means waiting for the defence before throwing in
    reason: Reason
    severity: float  # only for sorting; not a probability
    outcomes: tuple[Outcome, Outcome] | None = None  # before and after, under perfect play

    @property
    def move_number(self) -> int:
        """The move's number in the record, from 1."""
        return self.view.step + 1

    @property
    def seat(self) -> int:
        assert self.view.seat is not None
        return self.view.seat

    @property
    def is_proven(self) -> bool:
        return self.outcomes is not None


@dataclass(frozen=True, slots=True)
class Review:
    annotations: tuple[MoveAnnotation, ...]  # in the order of play
    unchecked_move_numbers: tuple[int, ...] = ()  # endgame moves beyond the node limit

    @property
    def top_annotations(self) -> list[MoveAnnotation]:
        """The most important annotations, starting with the last proven one, if any."""

        def get_priority(item: MoveAnnotation) -> tuple[bool, bool, float, int]:
            return (
                item.is_proven,
                item.is_proven and item is self.annotations[-1],
                item.severity,
                item.move_number,
            )

        return sorted(self.annotations, key=get_priority, reverse=True)[:MAX_TOP_ANNOTATIONS]


@dataclass(frozen=True, slots=True)
class Hint:
    move: Move
    reason: Reason
    alternative: Move | None = None  # the compared move, if `reason` is from a comparison
