"""Operations that record a hand's delivery route and delivery status."""

from dataclasses import replace

from bot.core import User
from bot.core.models import Route
from bot.features.tables.limits import CALL_GRACE_SECONDS, WEB_FALLBACK_EXTENSION_SECONDS
from bot.features.tables.models import Routing
from bot.features.tables.state import TableState


def set_route(state: TableState, now: float, user: User, route: Route) -> TableState:
    """Deliver the hand of `user` by `route` from now on, and suspend the other routes."""
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    old_routing = state.table.seats[seat_index].routing
    open_routes = (
        old_routing.open_routes if route is Route.DM else old_routing.open_routes | route
    )  # only a successful send opens the DM route
    return _set_routing(state, seat_index, Routing(route, open_routes, old_routing.closed_routes))


def open_group_route(state: TableState, now: float, user: User) -> TableState:
    """Record that `user` has an ephemeral hand in the group.

    It replaces the DM only if the DM is closed or the user prefers to play in the group.
    """
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    seat = state.table.seats[seat_index]
    prefers_group = seat.routing.is_dm_closed or (
        seat.person is not None and seat.person.prefers_group_hand
    )
    route = Route.GROUP if prefers_group else Route.DM
    return _set_routing(
        state,
        seat_index,
        Routing(route, seat.routing.open_routes | Route.GROUP, seat.routing.closed_routes),
    )


def leave_group_route(state: TableState, now: float, user: User) -> TableState:
    seat_index = state.table.find_seat_index(user)
    is_group_route = (
        seat_index is not None and state.table.seats[seat_index].routing.route is Route.GROUP
    )
    return set_route(state, now, user, Route.DM) if is_group_route else state


def set_route_status(
    state: TableState, now: float, user: User, route: Route, is_open: bool
) -> TableState:
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    old_routing = state.table.seats[seat_index].routing
    if is_open:
        return _set_routing(
            state,
            seat_index,
            Routing(
                old_routing.route,
                old_routing.open_routes | route,
                old_routing.closed_routes & ~route,
            ),
        )
    return _set_routing(
        state,
        seat_index,
        Routing(
            old_routing.route, old_routing.open_routes & ~route, old_routing.closed_routes | route
        ),
    )


def extend_turn_for_fallback(state: TableState, now: float, user: User) -> TableState:
    """Extend a running turn clock, once per turn, to cover the fallback from web to chat."""
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    seat = state.table.seats[seat_index]
    turn = seat.timing.turn
    if (
        seat.routing.route is not Route.WEB
        or not turn
        or turn.clock_started_at is None
        or turn.is_extended
    ):
        return state
    turn = replace(
        turn,
        clock_started_at=turn.clock_started_at + WEB_FALLBACK_EXTENSION_SECONDS,
        is_extended=True,
    )
    return state.with_seat(seat_index, replace(seat, timing=replace(seat.timing, turn=turn)))


def close_web_route(state: TableState, now: float, user: User) -> TableState:
    """Close the web route of `user`, and fall back to the DM if it was the active route."""
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    old_routing = state.table.seats[seat_index].routing
    route = Route.DM if old_routing.route is Route.WEB else old_routing.route
    return _set_routing(
        state,
        seat_index,
        Routing(route, old_routing.open_routes & ~Route.WEB, old_routing.closed_routes),
    )


def _set_routing(state: TableState, seat_index: int, routing: Routing) -> TableState:
    seat = state.table.seats[seat_index]
    return (
        state
        if routing == seat.routing
        else state.with_seat(seat_index, replace(seat, routing=routing))
    )


def record_hand_delivery(
    state: TableState, now: float, user: User, step: int, is_delivered: bool
) -> TableState:
    """Start the clocks of `user` after an attempt to deliver their hand, by any route.

    The turn clock starts even if `is_delivered` is false, so that the game does not stall.
    """
    if (seat_index := state.table.find_seat_index(user)) is None:
        return state
    seat = state.table.seats[seat_index]
    turn, exposure = seat.timing.turn, seat.timing.exposure
    if turn and turn.clock_started_at is None and step >= turn.step:
        turn = replace(turn, clock_started_at=now)
    if is_delivered and exposure and not exposure.is_delivered and step >= exposure.step:
        catchable_at = (
            now + CALL_GRACE_SECONDS if now < exposure.catchable_at else exposure.catchable_at
        )
        exposure = replace(exposure, catchable_at=catchable_at, is_delivered=True)
    if turn is seat.timing.turn and exposure is seat.timing.exposure:
        return state
    timing = replace(seat.timing, turn=turn, exposure=exposure)
    return state.with_seat(seat_index, replace(seat, timing=timing))
