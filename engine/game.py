"""The interface, views, results and public event log that both games share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from engine.cards import Card, Cards, sort_cards
from engine.errors import IllegalMove
from engine.moves import Move

RuleValue = bool | int | str
LOG_LENGTH = 32
_EMPTY_CACHE = (0, ())


@dataclass(frozen=True, slots=True)
class Result:
    """Each seat's finish position, and the durak seats (none in a draw, or in DOS)."""

    places: tuple[int, ...]
    durak: tuple[int, ...] = ()


class Event(NamedTuple):
    """Something that everyone saw, at the game's move number `step` (from 1).

    `move` is a seat's move, or one of these consequences, of `amount` cards or points:
    `beat_off`, `picked_up` and `went_out` in Durak; `bonus`, `forced_draw`, `penalty` and
    `won_round` in DOS.
    """

    step: int
    seat: int
    move: Move
    amount: int = 0


@dataclass(frozen=True, slots=True)
class View:
    """The state visible to `seat`, which is None for a spectator, who has no hand or moves."""

    seat: int | None
    hand: Cards
    legal: tuple[Move, ...]
    counts: tuple[int, ...]
    stock: int
    discards: Cards
    dealer: int
    waiting_on: tuple[int, ...]
    step: int  # moves made so far
    turn: int  # the number of the bout, or of the DOS turn, from 1
    log: tuple[Event, ...]  # the latest events, oldest first
    result: Result | None


class Game(ABC):
    """An immutable position: `play` modifies a copy, and every field is immutable."""

    name: ClassVar[str]
    seats: ClassVar[range]
    # Each house rule's allowed values, the default first.
    house_rules: ClassVar[Mapping[str, tuple[RuleValue, ...]]]
    # The rules that take any value of their default's type.
    open_rules: ClassVar[frozenset[str]] = frozenset()

    players: int
    dealer: int
    hands: tuple[Cards, ...]
    stock: Cards
    discards: Cards
    step: int
    turn: int
    log: tuple[Event, ...]
    result: Result | None
    # The last seat and result of `legal_moves`, which `play` need not validate again.
    _legal_move_cache: tuple[int, tuple[Move, ...]]

    @abstractmethod
    def __init__(
        self, players: int, dealer: int, seed: str, rules: Mapping[str, Any], top: Cards | None
    ) -> None:
        """Deal the cards. `top`, if given, replaces shuffle 0. Raises BadRecord."""
        # Not class defaults, which make every read of a field slower.
        self.players, self.dealer, self.discards = players, dealer, ()
        self.step, self.turn, self.log, self.result = 0, 1, (), None
        self._legal_move_cache = _EMPTY_CACHE

    @property
    @abstractmethod
    def waiting_on(self) -> tuple[int, ...]:
        """The seats that play waits for, ascending."""

    def legal_moves(self, seat: int) -> tuple[Move, ...]:
        if self.result or not 0 <= seat < self.players:
            return ()
        moves = self._list_legal_moves(seat)
        self._legal_move_cache = seat, moves
        return moves

    def play(self, seat: int, move: Move | str) -> Self:
        """Return the position after `seat` plays `move`. Raises IllegalMove."""
        cached_seat, cached_moves = self._legal_move_cache
        if not (
            type(seat) is int
            and seat == cached_seat
            and type(move) is Move
            and move in cached_moves
        ):
            move = self._validate_move(seat, move)
        successor = object.__new__(type(self))
        successor.__dict__ = {**self.__dict__}
        successor._legal_move_cache = _EMPTY_CACHE
        successor.step += 1
        successor._log_event(seat, move)
        successor._apply_move(seat, move)
        return successor

    @abstractmethod
    def view(self, seat: int | None) -> View:
        """Return exactly the state that is visible to `seat`, or to a spectator if it is None."""

    def position(self) -> dict[str, Any]:
        """Return the full state, including hidden cards, as JSON data."""
        return {
            "hands": [list(map(str, hand)) for hand in self.hands],
            "stock": list(map(str, self.stock)),
            "waiting_on": list(self.waiting_on),
            "legal": [sorted(map(str, self.legal_moves(seat))) for seat in range(self.players)],
            "result": self.result and {"places": list(self.result.places)},
        }

    def _validate_move(self, seat: int, move: Move | str) -> Move:
        if isinstance(move, str):
            move = Move.parse(move)
        elif not isinstance(move, Move):
            raise IllegalMove("malformed")
        if type(seat) is not int or not 0 <= seat < self.players:
            raise IllegalMove("no_such_seat")
        if self.result:
            raise IllegalMove("game_over")
        if code := self._get_error_code(seat, move):
            raise IllegalMove(code)
        return move

    @abstractmethod
    def _list_legal_moves(self, seat: int) -> tuple[Move, ...]: ...

    @abstractmethod
    def _get_error_code(self, seat: int, move: Move) -> str | None: ...

    @abstractmethod
    def _apply_move(self, seat: int, move: Move) -> None: ...

    def _get_view_fields(self, seat: int | None) -> dict[str, Any]:
        if seat is not None and not 0 <= seat < self.players:
            raise ValueError(f"there is no seat {seat} at a table of {self.players}")
        return {
            "seat": seat,
            "hand": () if seat is None else self.hands[seat],
            "legal": () if seat is None else self.legal_moves(seat),
            "counts": tuple(map(len, self.hands)),
            "stock": len(self.stock),
            "discards": self.discards,
            "dealer": self.dealer,
            "waiting_on": self.waiting_on,
            "step": self.step,
            "turn": self.turn,
            "log": self.log,
            "result": self.result,
        }

    def _log_event(self, seat: int, move: Move, amount: int = 0) -> None:
        # Half the cost of Event(...), and this runs on every move.
        event = tuple.__new__(Event, (self.step, seat, move, amount))
        self.log = self.log[1 - LOG_LENGTH :] + (event,)  # noqa: RUF005

    def _set_hand(self, seat: int, hand: Cards) -> None:
        hands = [*self.hands]
        hands[seat] = hand
        self.hands = tuple(hands)

    def _add_to_hand(self, seat: int, cards: Cards) -> None:
        self._set_hand(seat, sort_cards(self.hands[seat] + cards))

    def _remove_from_hand(self, seat: int, card: Card) -> None:
        hand = [*self.hands[seat]]
        hand.remove(card)
        self._set_hand(seat, tuple(hand))

    def _list_seats_clockwise(self, first: int) -> tuple[int, ...]:
        first %= self.players
        return (*range(first, self.players), *range(first))
