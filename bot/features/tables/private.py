"""The state of a seat that only its player may see. None of it belongs in a `Table`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.features.tables.models import MoveOrigin
from engine.cards import Cards


@dataclass(frozen=True, slots=True)
class AutoMove:
    """A forced or timeout move made for a person, which their hand message explains."""

    origin: MoveOrigin  # FORCED reveals that the seat had no other legal move
    move: str


@dataclass(frozen=True, slots=True)
class PrivateSeat:
    submenu: str = ""  # the open submenu of the hand's keyboard, which may name a hidden card
    auto_move: AutoMove | None = None


EMPTY_PRIVATE_SEAT = PrivateSeat()


@dataclass(frozen=True, slots=True)
class PrivateState:
    """The private state of a table's seats, by seat index, which is fixed after the deal."""

    seats: Mapping[int, PrivateSeat] = field(default_factory=dict, repr=False)

    def get_seat(self, seat_index: int) -> PrivateSeat:
        return self.seats.get(seat_index, EMPTY_PRIVATE_SEAT)

    def with_seat(self, seat_index: int, seat: PrivateSeat) -> PrivateState:
        return PrivateState({**self.seats, seat_index: seat})


class HandContext(NamedTuple):
    """The data, other than the player's view, that a hand message displays."""

    initial_hand: Cards = ()  # the hand at the start of this bout or turn
    hint: str = ""
    submenu: str = ""
    auto_move: AutoMove | None = None
