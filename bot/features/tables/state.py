"""A table together with its hidden game state, and the checks that operations share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from bot.core import User
from bot.core.errors import CommandError
from bot.features.tables.models import (
    Enrollment,
    RecordedMove,
    Seat,
    Stage,
    Table,
    TableSettings,
    Timestamps,
)
from bot.features.tables.private import AutoMove, HandContext, PrivateSeat, PrivateState
from bot.features.tables.views.names import get_seat_names
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition
from bot.i18n import Translator
from engine import Game, View, replay


@dataclass(frozen=True, slots=True)
class TableState:
    table: Table
    game: Game | None = field(default=None, repr=False)
    deal: Mapping[str, Any] | None = field(default=None, repr=False)  # the record without moves
    unsaved_moves: tuple[RecordedMove, ...] = field(default=(), repr=False)
    game_at_turn_start: Game | None = field(default=None, repr=False)
    private: PrivateState = field(default_factory=PrivateState, repr=False)
    hint: str = field(default="", repr=False)  # shown to the only person until the next move

    @property
    def definition(self) -> AnyGameDefinition:
        return GAME_DEFINITIONS[self.table.game_type]

    @property
    def durak_indexes(self) -> Sequence[int]:
        """The seat indexes of the duraks of a finished game."""
        result = self.game.result if self.game else None
        return (
            self.table.get_durak_indexes(result.durak if result else ())
            if self.definition.has_durak
            else ()
        )

    def get_view(self, seat_index: int | None) -> View:
        if not self.game:
            raise CommandError("not_dealt")
        return self.game.view(seat_index)

    def get_hand_context(self, seat_index: int) -> HandContext:
        initial_hand = self.game_at_turn_start.hands[seat_index] if self.game_at_turn_start else ()
        private_seat = self.private.get_seat(seat_index)
        return HandContext(initial_hand, self.hint, private_seat.submenu, private_seat.auto_move)

    def get_auto_move(self, seat_index: int | None) -> AutoMove | None:
        """Return the seat's latest automatic move, or None for a spectator."""
        return None if seat_index is None else self.private.get_seat(seat_index).auto_move

    def require_seat_index(self, user: User) -> int:
        seat_index = self.table.find_seat_index(user)
        if seat_index is None:
            is_waitlisted = any(seat.user == user for seat in self.table.enrollment.waitlist)
            raise CommandError("in_line" if is_waitlisted else "not_seated")
        return seat_index

    def is_host(self, user: User) -> bool:
        return any(p.user == user and p.id == self.table.host_id for p in self.table.people)

    def require_stage(self, stage: Stage) -> None:
        if self.table.stage is not stage:
            raise CommandError(_ERROR_CODE_BY_STAGE[self.table.stage])

    # These methods return modified copies. Only code in this package calls them.

    def with_table(self, table: Table) -> TableState:
        return TableState(
            table,
            self.game,
            self.deal,
            self.unsaved_moves,
            self.game_at_turn_start,
            self.private,
            self.hint,
        )

    def with_seat(self, seat_index: int, seat: Seat) -> TableState:
        return self.with_table(self.table.with_seat(seat_index, seat))

    def with_private_seat(self, seat_index: int, seat: PrivateSeat) -> TableState:
        return replace(self, private=self.private.with_seat(seat_index, seat))

    def with_seats(self, seats: Iterable[Seat]) -> TableState:
        return self.with_table(replace(self.table, seats=tuple(seats)))

    def with_settings(self, settings: TableSettings) -> TableState:
        return self.with_table(replace(self.table, settings=settings))

    def with_enrollment(self, enrollment: Enrollment) -> TableState:
        return self.with_table(replace(self.table, enrollment=enrollment))

    def with_timestamps(self, timestamps: Timestamps) -> TableState:
        return self.with_table(replace(self.table, timestamps=timestamps))

    def with_activity(self, now: float) -> TableState:
        """Return a copy that records a person's action at `now`, which postpones expiry."""
        return self.with_timestamps(replace(self.table.timestamps, active_at=now))


def replay_table(table: Table, record: Mapping[str, Any]) -> TableState:
    """Replay `record` to rebuild the state of `table`.

    Raise `engine.BadRecord`, `engine.IllegalMove` or ValueError if the record is invalid.
    """
    deal = {key: record[key] for key in record if key not in ("moves", "origins")}
    game = game_at_turn_start = replay(deal)
    for line in record.get("moves", ()):
        seat_index, move = line.split(" ", 1)
        game = game.play(int(seat_index), move)
        game_at_turn_start = game_at_turn_start if game.turn == game_at_turn_start.turn else game
    return TableState(table, game, deal, game_at_turn_start=game_at_turn_start)


_ERROR_CODE_BY_STAGE = {
    Stage.LOBBY: "not_dealt",
    Stage.PLAYING: "already_dealt",
    Stage.OVER: "game_over",
}


class SeatCommandError(CommandError):
    """A command error whose message lists the names of the seats at `seat_indexes`."""

    def __init__(self, code: str, table: Table, seat_indexes: Sequence[int]) -> None:
        super().__init__(code)
        self.table, self.seat_indexes = table, seat_indexes

    def format_values(self, translate: Translator) -> dict[str, str]:
        names = get_seat_names(self.table.seats, translate)
        return {"names": ", ".join(names[seat_index] for seat_index in self.seat_indexes)}


def compute_fingerprint(seed: str) -> str:
    """Return the hash of `seed` shown at the deal, which lets players verify the seed later."""
    return sha256(seed.encode()).hexdigest()[:12]


def reassign_host(state: TableState) -> TableState:
    """Reassign the host role if the host has left or is away, preferring an active player."""
    table = state.table
    present_ids = [
        seat.person.id for seat in table.seats if seat.person and not seat.is_computer_controlled
    ]
    candidate_ids = present_ids or [person.id for person in table.people]
    if not candidate_ids or table.host_id in candidate_ids:
        return state
    return state.with_table(replace(table, host_id=candidate_ids[0]))
