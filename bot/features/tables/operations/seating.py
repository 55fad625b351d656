"""Operations on a table's seats: joining, leaving, kicking and adding computers."""

from dataclasses import replace

from bot.core import Person, User
from bot.core.errors import CommandError
from bot.core.models import Route
from bot.features.tables.limits import MAX_WAITLIST_LENGTH
from bot.features.tables.models import (
    NO_ROUTE,
    Activity,
    CloseReason,
    ExitReason,
    Routing,
    Seat,
    SeatScore,
    SeatStatus,
    Stage,
)
from bot.features.tables.operations import closing
from bot.features.tables.operations.play import reclaim_seat
from bot.features.tables.state import TableState, reassign_host


def create_seat(
    person: Person, now: float, *, nickname: str, has_fool_cap: bool, supports_ephemeral: bool
) -> Seat:
    """Create a seat for `person`. With `supports_ephemeral`, its hand needs no private chat."""
    routing = Routing(open_routes=Route.GROUP if supports_ephemeral else NO_ROUTE)
    activity = Activity(last_moved_at=now)
    seat = Seat(
        person, nickname=nickname, routing=routing, score=SeatScore(has_fool_cap), activity=activity
    )
    return replace(seat, is_unrated=not person.user.has_account)


def get_capacity(state: TableState) -> int:
    return state.definition.lobby_rules.get_player_counts(state.table.settings.rules)[-1]


def join_table(state: TableState, now: float, seat: Seat) -> TableState:
    """Add `seat` to the lobby or the waitlist, or give an away player their seat back."""
    table, enrollment, person = state.table, state.table.enrollment, seat.person
    assert person
    if person.id in enrollment.banned_person_ids:
        raise CommandError("kicked")
    if (seat_index := table.find_seat_index(person.user)) is not None:
        return (
            reclaim_seat(state, now, person.user)
            if table.seats[seat_index].status.is_away
            else state
        )
    if table.stage is Stage.LOBBY and (seat.is_guest or len(table.seats) < get_capacity(state)):
        return _add_seat(state, now, seat)
    if any(waitlisted_seat.user == person.user for waitlisted_seat in enrollment.waitlist):
        return state
    if len(enrollment.waitlist) >= MAX_WAITLIST_LENGTH:
        raise CommandError("line_full")
    waitlisted_seat = replace(seat, activity=Activity())  # makes the first reminder immediate
    return state.with_enrollment(
        replace(enrollment, waitlist=(*enrollment.waitlist, waitlisted_seat))
    )


def join_as_guest(state: TableState, now: float, seat: Seat, language: str) -> TableState:
    """Join by invite code, which is valid until the deal.

    A guest may be unable to see the board.
    """
    if state.table.stage is not Stage.LOBBY:
        raise CommandError("bad_code")
    return join_table(
        state, now, replace(seat, language=language, is_guest=True, routing=Routing())
    )


def add_computer(state: TableState, now: float, user: User, level: str) -> TableState:
    state.require_seat_index(user)
    state.require_stage(Stage.LOBBY)
    return _add_seat(state, now, Seat(None, difficulty=level))


def _add_seat(state: TableState, now: float, seat: Seat) -> TableState:
    if len(state.table.seats) >= get_capacity(state):
        raise CommandError("full")
    return state.with_seats((*state.table.seats, seat)).with_activity(now)


def seat_from_waitlist(state: TableState) -> TableState:
    """Fill the lobby's free seats from the front of the waitlist."""
    enrollment, free_seat_count = (
        state.table.enrollment,
        get_capacity(state) - len(state.table.seats),
    )
    state = state.with_seats((*state.table.seats, *enrollment.waitlist[:free_seat_count]))
    return state.with_enrollment(
        replace(enrollment, waitlist=enrollment.waitlist[free_seat_count:])
    )


def leave_table(state: TableState, now: float, user: User) -> TableState:
    if any(seat.user == user for seat in state.table.enrollment.waitlist):
        return _remove_from_waitlist(state, user)
    return vacate_seat(state, now, state.require_seat_index(user))


def _remove_from_waitlist(state: TableState, user: User) -> TableState:
    enrollment = state.table.enrollment
    waitlist = tuple(seat for seat in enrollment.waitlist if seat.user != user)
    return state.with_enrollment(replace(enrollment, waitlist=waitlist))


def leave_chat(state: TableState, now: float, user: User, removed_by: User | None) -> TableState:
    """Remove `user`, who has left the group, from the table.

    If another player removed them during the game, they keep playing in their private chat.
    """
    table = state.table
    is_removed_by_player = (
        removed_by is not None
        and removed_by != user
        and table.find_dealt_seat_index(removed_by) is not None
    )
    is_playing = table.stage is Stage.PLAYING and table.find_seat_index(user) is not None
    return state if is_playing and is_removed_by_player else leave_table(state, now, user)


def vacate_seat(
    state: TableState, now: float, seat_index: int, exit_reason: ExitReason = ExitReason.LEFT
) -> TableState:
    """Remove the seat from a lobby, or hand it to a computer during a game."""
    table = state.table
    if table.stage is Stage.LOBBY:
        state = seat_from_waitlist(
            state.with_seats(table.seats[:seat_index] + table.seats[seat_index + 1 :])
        )
        is_deserted = not state.table.people
    elif table.stage is Stage.PLAYING:
        if table.seats[
            seat_index
        ].status.is_away or not state.definition.turn_rules.get_finish_position(
            state.get_view(None), seat_index
        ):
            state = closing.resign_seat(state, now, seat_index, exit_reason)
        state = _mark_left(state, seat_index).with_activity(now)
        is_deserted = all(seat.status.has_resigned for seat in state.table.seats if seat.person)
    else:
        state = _mark_left(state, seat_index)
        is_deserted = not state.table.people
    return (
        closing.finalize_game(state, now, CloseReason.DESERTED)
        if is_deserted
        else reassign_host(state)
    )


def remove_player(
    state: TableState, now: float, seat_index: int, exit_reason: ExitReason
) -> TableState:
    """Vacate a seat and record `exit_reason`, so that its person is notified."""
    seat, enrollment = state.table.seats[seat_index], state.table.enrollment
    if seat.person:
        removed_seat = Seat(
            seat.person, seat.language, nickname=seat.nickname, routing=seat.routing
        )
        removed_seat = replace(removed_seat, status=SeatStatus(exit_reason=exit_reason))
        state = state.with_enrollment(
            replace(enrollment, removed_seats=(*enrollment.removed_seats, removed_seat))
        )
    return vacate_seat(state, now, seat_index, exit_reason)


def _mark_left(state: TableState, seat_index: int) -> TableState:
    seat = state.table.seats[seat_index]
    return state.with_seat(seat_index, replace(seat, status=replace(seat.status, has_left=True)))


def list_kickable_indexes(state: TableState) -> list[int]:
    """Return every seat index in a lobby, or those of players who missed a turn in a game."""
    seats = state.table.seats
    if state.table.stage is Stage.LOBBY:
        return list(range(len(seats)))
    return [
        seat_index
        for seat_index, seat in enumerate(seats)
        if seat.user and seat.status.missed_turn_count
    ]


def kick_player(state: TableState, now: float, seat_index: int, person_id: int) -> TableState:
    """Remove the seat if it still belongs to `person_id`, which is 0 for a computer."""
    person_ids = [seat.person.id if seat.person else 0 for seat in state.table.seats]
    if person_ids[seat_index : seat_index + 1] != [person_id]:
        raise CommandError("stale")
    if seat_index not in list_kickable_indexes(state):
        raise CommandError("not_idle")
    if person_id:
        enrollment = state.table.enrollment
        state = state.with_enrollment(
            replace(enrollment, banned_person_ids=(*enrollment.banned_person_ids, person_id))
        )
    return remove_player(state, now, seat_index, ExitReason.KICKED)


def switch_sides(state: TableState, now: float, user: User) -> TableState:
    """Swap the seat of `user` with the next seat of another side, preferring a computer."""
    state.require_stage(Stage.LOBBY)
    seat_index, seats = state.require_seat_index(user), list(state.table.seats)
    sides = state.definition.lobby_rules.get_team_indexes(
        state.table.settings.rules, get_capacity(state)
    )
    opponent_indexes = [index for index in range(len(seats)) if sides[index] != sides[seat_index]]
    if not opponent_indexes:
        raise CommandError("no_other_side")
    swap_index = min(
        opponent_indexes,
        key=lambda index: (bool(seats[index].person), (index - seat_index) % len(seats)),
    )
    seats[seat_index], seats[swap_index] = seats[swap_index], seats[seat_index]
    return state.with_seats(seats).with_activity(now)


def update_person(state: TableState, now: float, person: Person) -> TableState:
    """Copy the new name and settings of `person` to their seat or waitlist entry."""

    def update_seats(seats: tuple[Seat, ...]) -> tuple[Seat, ...]:
        return tuple(
            replace(seat, person=person) if seat.person and seat.person.id == person.id else seat
            for seat in seats
        )

    enrollment = replace(
        state.table.enrollment, waitlist=update_seats(state.table.enrollment.waitlist)
    )
    return state.with_seats(update_seats(state.table.seats)).with_enrollment(enrollment)


def set_nickname(state: TableState, now: float, user: User, nickname: str) -> TableState:
    """Set the chat nickname of `user` on their seat or waitlist entry."""

    def rename_seats(seats: tuple[Seat, ...]) -> tuple[Seat, ...]:
        return tuple(replace(s, nickname=nickname) if s.user == user else s for s in seats)

    enrollment = replace(
        state.table.enrollment, waitlist=rename_seats(state.table.enrollment.waitlist)
    )
    return state.with_seats(rename_seats(state.table.seats)).with_enrollment(enrollment)


def erase_user(state: TableState, now: float, user: User) -> TableState:
    """Remove `user` and anonymize their seat, keeping the person id so the result stays valid."""
    table = state.table
    state = _remove_from_waitlist(state, user)
    if not table.close_reason and table.find_seat_index(user) is not None:
        state = leave_table(state, now, user)
    # Match by user: a join that raced with an earlier /forgetme may have an old person id.
    seats = (seat.to_anonymous() if seat.belongs_to(user) else seat for seat in state.table.seats)
    enrollment = state.table.enrollment
    removed_seats = tuple(seat for seat in enrollment.removed_seats if not seat.belongs_to(user))
    return state.with_seats(seats).with_enrollment(replace(enrollment, removed_seats=removed_seats))
