"""Determines which live messages a table should have in its current state."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.core import Channel, PublicScreen, Screen
from bot.core.models import Route
from bot.delivery.plan import MessagePlan, MessageRole, Progress
from bot.features.tables.models import Seat, Stage, Table
from bot.features.tables.operations import deadlines
from bot.features.tables.state import TableState
from bot.features.tables.views import screens


def plan_messages(state: TableState, site_url: str = "") -> dict[str, MessagePlan]:
    """Return the table's message plans by name. The names are stored and must not change.

    `site_url` is the URL of the web client.
    """
    table, game, plans = state.table, state.game, {}
    if (channel := table.location.channel) and not table.location.tournament_id:
        # The name includes the group id, so that a migrated group gets a new board. The result has
        # a different name from the board, so that it is sent as a new message, which notifies.
        name = "result" if table.stage is Stage.OVER else "board"
        plans[f"{name}:{channel.group_id}"] = MessagePlan(
            channel,
            MessageRole.BOARD,
            lambda: screens.render_board(table, game.view(None) if game else None, site_url),
        )
        if table.stage is Stage.OVER and table.location.parent_channel_id:
            parent_channel, render_result = (
                table.location.channels[-1],
                plans[f"{name}:{channel.group_id}"].build_screen,
            )
            plans["result in the channel"] = MessagePlan(
                parent_channel,
                MessageRole.REMINDER,
                partial(_copy_screen, render_result, parent_channel),
            )
    for seat_index in range(len(table.seats)):
        plans |= _plan_seat_messages(state, seat_index, site_url)
    for seat in table.enrollment.removed_seats:
        plans |= _plan_notification(
            table, seat, "removed", partial(screens.render_removal_notice, table, seat)
        )
    return plans


def _copy_screen(render_screen: Callable[[], Screen], channel: Channel) -> Screen:
    """Return the screen for `channel` without mentions, so that nobody is notified twice."""
    original = render_screen()
    assert isinstance(original, PublicScreen)
    return replace(original, address=channel, spans=())


def _plan_notification(
    table: Table, seat: Seat, name: str, render_screen: Callable[[bool], Screen]
) -> dict[str, MessagePlan]:
    """Plan a notification for `seat`: a DM, or a mention if the person plays in the group."""
    channel = table.location.channel
    assert seat.person
    user, name = seat.person.user, f"{seat.person.id}:{name}"
    if not seat.routing.is_dm_closed and seat.routing.route is not Route.GROUP:
        return {
            f"nudge:{name}": MessagePlan(user, MessageRole.REMINDER, partial(render_screen, False))
        }
    if channel and channel.platform == user.platform:
        return {
            f"mention:{name}:{channel.group_id}": MessagePlan(
                channel, MessageRole.REMINDER, partial(render_screen, True)
            )
        }
    return {}


def _plan_seat_messages(
    state: TableState, seat_index: int, site_url: str
) -> dict[str, MessagePlan]:
    table, seat = state.table, state.table.seats[seat_index]
    if not (seat.person and seat.user):
        return {}
    turn = seat.timing.turn
    is_playing = table.stage is Stage.PLAYING and not table.close_reason and not seat.status.is_away
    route, is_finished = (
        seat.routing.route,
        table.stage is Stage.OVER or table.close_reason is not None,
    )
    is_urgent = (is_playing and (turn or seat.timing.exposure)) or seat.routing.is_dm_untried
    forced = deadlines.get_forced_move(state, seat_index) if is_playing else None
    hand_plan = MessagePlan(
        seat.user,
        MessageRole.TURN if is_urgent else MessageRole.HAND,
        partial(_render_hand, state, seat_index, site_url),
        Route.DM,
        # A DM hand that was suspended during web play must still show the end of the game.
        is_paused=(route is Route.WEB and not is_finished)
        or bool(forced and not forced.needs_delay),
    )
    dm_plan = hand_plan._replace(is_edit_only=route is Route.GROUP)
    if route is Route.GROUP and not is_finished:
        render_placeholder = partial(screens.render_hand_placeholder, table, seat_index)
        dm_plan = MessagePlan(seat.user, MessageRole.HAND, render_placeholder, is_edit_only=True)
    plans = {f"hand:{seat.person.id}": dm_plan}
    if Route.GROUP in seat.routing.open_routes:
        plans[get_ephemeral_hand_name(seat.person.id)] = hand_plan._replace(
            route=Route.GROUP, is_edit_only=True
        )
    if is_playing and turn and turn.is_reminded and not table.is_paused and route is not Route.WEB:
        # The name includes the turn, because only a new message triggers a notification.
        name = f"{turn.step}{'!' * turn.is_warned}"
        plans |= _plan_notification(
            table, seat, name, partial(screens.render_reminder, table, seat_index)
        )
    return plans


def _render_hand(state: TableState, seat_index: int, site_url: str) -> Screen:
    view = state.get_view(seat_index) if state.game else None
    return screens.render_hand(
        state.table, seat_index, view, site_url, state.get_hand_context(seat_index)
    )


def get_ephemeral_hand_name(person_id: int) -> str:
    """Return the message name of a person's ephemeral hand in the group.

    Only a button callback can create that message, and it is not stored.
    """
    return f"here:{person_id}"


def get_progress(state: TableState) -> Progress:
    table, is_closed = state.table, state.table.close_reason is not None
    is_playing = table.stage is Stage.PLAYING and not is_closed
    step = state.game.step if state.game else -1
    return Progress(step, is_playing, is_closed, table.timestamps.moved_at, len(table.people))
