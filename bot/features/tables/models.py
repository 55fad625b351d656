"""The data model of a table, which holds one game from its lobby to its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from bot.core.models import NULL_USER, Channel, Person, Route, Rules, TurnSettings, User
from bot.features.ratings.models import RatingChange

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
MAX_PAUSE_SECONDS = 15 * _MINUTE
TURN_WARNING_SECONDS = 10  # the warning precedes the turn's deadline by this long
_FAST_DELIVERY_SECONDS = 3.0  # a shorter delay does not justify editing the countdown
MAX_PAUSES_PER_PLAYER = 2  # applies only to games with several people


class MoveOrigin(StrEnum):
    """Who chose a move. The values are stored in game records."""

    PERSON = "person"
    FORCED = "forced"  # the only legal move, or an automatic call
    TIMEOUT = "timeout"
    COMPUTER = "computer"


class ExitReason(StrEnum):
    """Why a person lost their seat."""

    LEFT = "left"
    STOPPED = "stopped"  # they ended the game
    KICKED = "kicked"
    STALLED = "stalled"  # their move was overdue


NO_ROUTE = Route(0)


@dataclass(frozen=True, slots=True)
class Routing:
    """The delivery route of a seat's hand, and which routes are known to work or fail.

    Web connections and ephemeral messages do not survive a restart. Loading a seat therefore resets
    the active `route`, and keeps neither an open WEB route nor any failure except a DM's.
    """

    route: Annotated[Route, Field(exclude=True)] = Route.DM
    open_routes: Annotated[Route, AfterValidator(lambda routes: routes & ~Route.WEB)] = NO_ROUTE
    closed_routes: Annotated[Route, AfterValidator(lambda routes: routes & Route.DM)] = NO_ROUTE

    @property
    def is_dm_closed(self) -> bool:
        return Route.DM in self.closed_routes

    @property
    def is_dm_untried(self) -> bool:
        return Route.DM not in self.open_routes | self.closed_routes

    @property
    def is_unreachable(self) -> bool:
        """Whether delivery of the hand has failed and no other route is open."""
        return bool(self.closed_routes) and not self.open_routes


@dataclass(frozen=True, slots=True)
class SeatScore:
    """A seat's totals over the series of rematches, and its result in this game."""

    has_fool_cap: bool = False  # the seat was the most recent durak
    win_count: int = 0
    durak_count: int = 0
    finish_position: int = 0  # seats that forfeited rank last
    rating: RatingChange | None = None  # set after a rated game
    epaulette_count: int = 0  # sixes played on a durak as the final attack
    remaining_cards: tuple[str, ...] = ()  # set only for the durak


@dataclass(frozen=True, slots=True)
class SeatStatus:
    """Whether a seat's person is still playing, and their pauses and cancel vote."""

    is_away: bool = False  # a computer plays until the person returns
    has_left: bool = False
    has_resigned: bool = False  # gave up the seat before finishing the game
    has_moved: bool = False  # has chosen at least one move
    missed_turn_count: int = 0  # consecutive turns only
    exit_reason: ExitReason | None = None
    dropped_out_at: float = 0.0  # ranks the seats that forfeited
    pause_count: int = 0  # pauses requested in this game
    has_cancel_vote: bool = False  # agrees to end the game without a result

    @property
    def has_forfeited(self) -> bool:
        """Whether a computer plays for the person, who gets no credit for its result."""
        return self.has_resigned or self.is_away


@dataclass(frozen=True, slots=True)
class Activity:
    """A summary of a seat's moves in this game."""

    move_count: int = 0  # excludes calls and catches
    last_move_step: int = 0  # the hand message lists the events after this step
    last_moved_at: float = 0.0


@dataclass(frozen=True, slots=True)
class Turn:
    """A period in which the game waits for a seat to move."""

    step: int
    started_at: float
    clock_started_at: float | None = None  # None until the hand is delivered
    is_reminded: bool = False
    is_overdue: bool = False  # without a turn limit, lets others claim the game
    is_extended: bool = False  # extra time was granted when the web client was hidden
    is_warned: bool = False  # the player was warned that time is nearly up


@dataclass(frozen=True, slots=True)
class Exposure:
    """A seat's pending call. Other players can catch the seat from `catchable_at`."""

    step: int
    started_at: float
    catchable_at: float
    is_delivered: bool = False
    is_announced: bool = False  # the other players' screens now offer the catch


@dataclass(frozen=True, slots=True)
class Timing:
    """The state from which a seat's deadlines are computed."""

    turn: Turn | None = None
    exposure: Exposure | None = None
    race_pressed_at: float = 0.0  # its last press of the race button
    computer_declined_at: float = 0.0  # when the seat's computer last chose not to move


@dataclass(frozen=True, slots=True)
class Seat:
    person: Person | None  # None for a computer
    language: str = ""  # the fallback for a guest who has not chosen a language
    difficulty: str = "normal"  # the level used when a computer plays this seat
    nickname: str = ""  # the person's name in the table's chat, if any
    is_guest: bool = False  # joined by invite code and may not see the board
    is_unrated: bool = False  # the person has no chat account
    routing: Routing = Routing()
    score: SeatScore = SeatScore()
    status: SeatStatus = SeatStatus()
    activity: Activity = Activity()
    timing: Timing = Timing()

    @property
    def user(self) -> User | None:
        """The user who receives this seat's hand, or None for a computer or after leaving."""
        return self.person.user if self.person and not self.status.has_left else None

    @property
    def is_computer_controlled(self) -> bool:
        return self.user is None or self.status.is_away

    @property
    def name(self) -> str:
        """The person's unsanitized nickname or platform name. It is empty for a computer."""
        return self.nickname or (self.person.name if self.person else "")

    @property
    def is_catchable(self) -> bool:
        return bool(self.timing.exposure and self.timing.exposure.is_announced)

    def belongs_to(self, user: User) -> bool:
        """Return whether this seat's person is `user`, even if they have left."""
        return self.person is not None and self.person.user == user

    def to_anonymous(self) -> Seat:
        """Return a copy for an erased person, which keeps only their id."""
        assert self.person
        person, status = Person(self.person.id, NULL_USER, ""), replace(self.status, has_left=True)
        return replace(self, person=person, nickname="", status=status)


class Stage(StrEnum):
    LOBBY = "lobby"
    PLAYING = "playing"
    OVER = "over"


class CloseReason(StrEnum):
    """Why a table closed."""

    DONE = "done"  # the table finished with a result and is no longer needed
    STOPPED = "stopped"
    AGREED = "agreed"
    EXPIRED = "expired"
    DESERTED = "deserted"
    REMOVED = "removed"  # the bot lost access to the table's chat


@dataclass(frozen=True, slots=True)
class TableLocation:
    """The chat and channel of a table. `chat_id` and `leaderboard_id` are database chat ids."""

    chat_id: int  # the chat that owns the table and supplies its settings
    leaderboard_id: int  # the chat whose leaderboard counts the result
    slot: str | None  # unique among a chat's open tables, unless None
    channel: Channel | None = None  # where the board is posted, or None in a private chat
    title: str = ""  # the group's name
    url: str = ""  # a URL of the group
    parent_channel_id: str = ""  # set if the board has a dedicated thread
    is_shared: bool = False  # the channel has other tables, so the title names the host
    tournament_id: str = ""  # if set, the table has no board and no rematch

    @classmethod
    def from_chat(
        cls, chat_id: int, channel: Channel | None = None, title: str = "", url: str = ""
    ) -> TableLocation:
        """Return the default location: the first slot of `channel`, rated in `chat_id`."""
        return cls(chat_id, chat_id, channel.channel_id if channel else "", channel, title, url)

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The board's channel, followed by its parent if the board has a dedicated thread."""
        if not self.channel:
            return ()
        return (self.channel, replace(self.channel, channel_id=self.parent_channel_id))[
            : 1 + bool(self.parent_channel_id)
        ]


@dataclass(frozen=True, slots=True)
class TableSettings:
    """The options chosen for a table, which a rematch inherits."""

    language: str
    rules: Rules = field(default_factory=dict)
    turn_settings: TurnSettings = field(default_factory=TurnSettings)
    is_text_only: bool = False
    is_lesson: bool = False
    retry_position_id: str = ""  # the reviewed position from which a lesson starts


@dataclass(frozen=True, slots=True)
class Enrollment:
    """Who may join a table, who is waiting for a seat, and who was removed."""

    invite_code: str = ""  # set only in the lobby
    banned_person_ids: tuple[int, ...] = ()  # people who were kicked
    waitlist: tuple[Seat, ...] = ()  # in order of arrival
    removed_seats: tuple[Seat, ...] = ()  # kept to notify people of their removal


@dataclass(frozen=True, slots=True)
class Deal:
    """The public information about a table's deal."""

    game_number: int = 1  # incremented by each rematch
    dealer_index: int = 0
    fingerprint: str = ""
    seed: str = ""  # revealed once the game is over
    first_table_id: str = ""  # for a rematch, the first table of its series
    is_lead_earned: bool = False  # the dealt cards determined who moves first


@dataclass(frozen=True, slots=True)
class Timestamps:
    """The times of a table's latest events."""

    active_at: float  # the last action by a person
    moved_at: float = 0.0
    turn_started_at: float = 0.0  # the start of the current bout or turn
    paused_at: float | None = None  # None unless the table is paused


@dataclass(frozen=True, slots=True)
class Table:
    id: str
    game_type: str
    location: TableLocation
    settings: TableSettings
    host_id: int  # a person id
    seats: tuple[Seat, ...]
    timestamps: Timestamps
    version: int = 0
    stage: Stage = Stage.LOBBY
    close_reason: CloseReason | None = None  # None while the table is open
    enrollment: Enrollment = field(default_factory=Enrollment)
    deal: Deal = field(default_factory=Deal)
    submenu: str = ""  # the open submenu of the lobby's keyboard
    request_hashes: tuple[str, ...] = ()  # deduplicates typed moves after a restart

    def find_seat_index(self, user: User) -> int | None:
        return next(
            (seat_index for seat_index, seat in enumerate(self.seats) if seat.user == user), None
        )

    def find_dealt_seat_index(self, user: User) -> int | None:
        """Return the seat index of `user`, even if they have left the seat to a computer."""
        return next(
            (seat_index for seat_index, seat in enumerate(self.seats) if seat.belongs_to(user)),
            None,
        )

    def with_seat(self, seat_index: int, seat: Seat) -> Table:
        return replace(self, seats=(*self.seats[:seat_index], seat, *self.seats[seat_index + 1 :]))

    @property
    def series_id(self) -> str:
        """The id shared by a table and all its rematches."""
        return self.deal.first_table_id or self.id

    @property
    def people(self) -> tuple[Person, ...]:
        """The seated people who have not left."""
        return tuple(seat.person for seat in self.seats if seat.person and seat.user)

    @property
    def seats_and_waitlist(self) -> tuple[Seat, ...]:
        return self.seats + self.enrollment.waitlist

    @property
    def unforfeited_seats(self) -> tuple[Seat, ...]:
        """The seats of the people who have not forfeited."""
        return tuple(seat for seat in self.seats if seat.person and not seat.status.has_forfeited)

    @property
    def is_underway(self) -> bool:
        """Whether a person has moved in a non-lesson game, so that quitting it is a loss."""
        has_started = any(seat.status.has_moved for seat in self.seats)
        return self.stage is Stage.PLAYING and has_started and not self.settings.is_lesson

    @property
    def overdue_indexes(self) -> list[int]:
        seats = enumerate(self.seats)
        return [
            seat_index
            for seat_index, s in seats
            if s.user and s.timing.turn and s.timing.turn.is_overdue
        ]

    @property
    def forfeited_indexes(self) -> list[int]:
        return [
            seat_index for seat_index, seat in enumerate(self.seats) if seat.status.has_forfeited
        ]

    def get_durak_indexes(self, engine_duraks: Sequence[int]) -> Sequence[int]:
        """Return the seats that finished last by forfeit, or `engine_duraks` if none did.

        The finish positions must already be assigned.
        """
        last_position = max(seat.score.finish_position for seat in self.seats)
        return [
            seat_index
            for seat_index in self.forfeited_indexes
            if self.seats[seat_index].score.finish_position == last_position
        ] or engine_duraks

    @property
    def is_unfinished(self) -> bool:
        return self.stage is not Stage.OVER and not self.close_reason

    @property
    def is_paused(self) -> bool:
        return self.timestamps.paused_at is not None

    @property
    def is_everyone_away(self) -> bool:
        """Whether every person is away, in which case the computers stop moving."""
        return bool(self.people) and all(seat.is_computer_controlled for seat in self.seats)

    @property
    def expires_at(self) -> float:
        """The time at which the table closes unless a person acts first."""
        timestamps, turn_seconds = self.timestamps, self.settings.turn_settings.turn_seconds
        if self.stage is Stage.OVER:
            return timestamps.moved_at + 3 * _HOUR
        if self.stage is Stage.LOBBY:
            return timestamps.active_at + (30 * _MINUTE if turn_seconds else _DAY)
        idle_since = timestamps.active_at if self.people else timestamps.moved_at
        return idle_since + (30 * _MINUTE + 2 * turn_seconds if turn_seconds else 7 * _DAY)

    def get_countdown_start(self, turn: Turn) -> float:
        """Return the time from which the displayed countdown of `turn` runs.

        Until the hand is delivered, this is the earliest possible delivery time.
        """
        if turn.clock_started_at is None:
            return self.timestamps.moved_at
        estimates = (self.timestamps.moved_at, turn.started_at)
        return next(
            (
                estimate
                for estimate in estimates
                if 0 <= turn.clock_started_at - estimate <= _FAST_DELIVERY_SECONDS
            ),
            turn.clock_started_at,
        )

    def get_user_language(self, user: User) -> str:
        """Return the language of the seat of `user`, or the table's if they have no seat."""
        seat_index = self.find_seat_index(user)
        return (
            self.settings.language
            if seat_index is None
            else self.get_seat_language(self.seats[seat_index])
        )

    def get_seat_language(self, seat: Seat) -> str:
        return (seat.person and seat.person.language) or seat.language or self.settings.language


class RecordedMove(NamedTuple):
    record_line: str  # the seat index and the move, in record format
    origin: MoveOrigin
