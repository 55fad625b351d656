"""Creates a rematch, deciding who keeps a seat and who is seated from the waitlist."""

from collections.abc import Set
from dataclasses import replace

from bot.core import User
from bot.core.errors import CommandError
from bot.core.models import Route
from bot.features.tables.models import Activity, Deal, Enrollment, Seat, Stage, Table, Timestamps
from bot.features.tables.operations import lobby
from bot.features.tables.operations.seating import get_capacity
from bot.features.tables.state import TableState


def create_rematch(
    state: TableState, now: float, user: User, busy_users: Set[User] = frozenset()
) -> TableState:
    """Return the rematch, already dealt, or as a lobby if it lacks ready players.

    `busy_users` are playing at another table and are left out.
    """
    state.require_stage(Stage.OVER)
    old_table = state.table
    if all(seat.user != user for seat in old_table.seats_and_waitlist):
        raise CommandError("not_seated")
    assignments, waitlist = _assign_seats(state, user, busy_users - {user})
    occupied_indexes = [seat_index for seat_index, seat in enumerate(assignments) if seat]
    seats = tuple(_build_rematch_seat(seat, now, user) for seat in assignments if seat)
    forfeit_duraks = state.durak_indexes if old_table.forfeited_indexes else ()
    dealer_index = (
        forfeit_duraks[0]
        if forfeit_duraks
        else state.definition.turn_rules.get_next_dealer(state.get_view(None))
    )
    person_ids = [seat.person.id for seat in seats if seat.person]
    new_waitlist = tuple(_build_rematch_seat(seat, now, user) for seat in waitlist)
    table = Table(
        lobby.generate_table_id(),
        old_table.game_type,
        replace(old_table.location, is_shared=bool(busy_users)),
        replace(old_table.settings, is_lesson=False, retry_position_id=""),
        old_table.host_id if old_table.host_id in person_ids else person_ids[0],
        seats,
        Timestamps(now),
        enrollment=Enrollment(
            lobby.generate_invite_code(), old_table.enrollment.banned_person_ids, new_waitlist
        ),
        deal=Deal(
            old_table.deal.game_number + 1,
            occupied_indexes.index(dealer_index) if dealer_index in occupied_indexes else 0,
            first_table_id=old_table.series_id,
        ),
    )
    has_enough_players = len(seats) in state.definition.lobby_rules.get_player_counts(
        old_table.settings.rules
    )
    is_ready = has_enough_players and not any(seat.routing.is_unreachable for seat in seats)
    return lobby.start_game(TableState(table), now) if is_ready else TableState(table)


def _assign_seats(
    state: TableState, requester: User, busy_users: Set[User]
) -> tuple[list[Seat | None], list[Seat]]:
    """Return the occupant of each old seat and any added seats, and the remaining waitlist.

    New players take the vacated seats, so that the teams are preserved.
    """
    old_table = state.table
    waitlist = [seat for seat in old_table.enrollment.waitlist if seat.user not in busy_users]
    assignments: list[Seat | None] = [
        None if _is_unavailable(seat, requester, busy_users) else seat for seat in old_table.seats
    ]
    is_rotating = old_table.settings.turn_settings.loser_sits_out
    seat_count = len(old_table.seats) if is_rotating else get_capacity(state)
    last_position = max(seat.score.finish_position for seat in old_table.seats)
    computer_indexes = [
        seat_index for seat_index, seat in enumerate(old_table.seats) if not seat.person
    ]
    loser_indexes = [
        seat_index
        for seat_index, seat in enumerate(old_table.seats)
        if is_rotating and seat.score.finish_position == last_position > 1
    ]
    unseated = []
    for seat_index in dict.fromkeys([*computer_indexes[::-1], *loser_indexes]):
        if (seat := assignments[seat_index]) and sum(map(bool, assignments)) + len(
            waitlist
        ) > seat_count:
            assignments[seat_index] = None
            unseated += [seat] * bool(seat.person)
    assignments += [None] * (seat_count - len(assignments))
    return [
        seat or (waitlist.pop(0) if waitlist else None) for seat in assignments
    ], waitlist + unseated


def _is_unavailable(seat: Seat, requester: User, busy_users: Set[User]) -> bool:
    is_away = seat.status.is_away and seat.user != requester
    return seat.status.has_left or is_away or seat.user in busy_users


def _build_rematch_seat(seat: Seat, now: float, requester: User) -> Seat:
    """Return a new seat with the fields of `seat` that carry over to the rematch."""
    is_on_web = seat.routing.route is Route.WEB
    return Seat(
        seat.person,
        language=seat.language,
        difficulty=seat.difficulty,
        nickname=seat.nickname,
        is_guest=seat.is_guest,
        is_unrated=seat.is_unrated,
        routing=seat.routing if is_on_web else replace(seat.routing, route=Route.DM),
        score=replace(seat.score, finish_position=0, rating=None, remaining_cards=()),
        activity=Activity(
            last_moved_at=now if seat.user == requester else seat.activity.last_moved_at
        ),
    )
