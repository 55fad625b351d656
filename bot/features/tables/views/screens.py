"""Renders a table's live messages: the board, the hands and the reminders."""

from collections.abc import Sequence
from dataclasses import replace

from bot.commands.callback_data import BOARD_SOURCE, HAND_SOURCE, CallbackData
from bot.commands.message_builder import MessageBuilder, SpanMarker, split_into_rows
from bot.core import BoldLine, Button, ButtonStyle, PrivateScreen, PublicScreen, Screen, User
from bot.core.screen import MAX_BUTTON_ROWS, MAX_BUTTONS_PER_ROW, MAX_CALLBACK_BYTES
from bot.features.tables.models import TURN_WARNING_SECONDS, ExitReason, Seat, Stage, Table
from bot.features.tables.private import HandContext
from bot.features.tables.views.board import build_board_message
from bot.features.tables.views.hand import build_hand_message, build_placeholder_message
from bot.features.tables.views.links import add_top_button, build_watch_button, build_web_button
from bot.features.tables.views.lobby import LobbyView, LobbyViewBuilder
from bot.features.tables.views.names import get_seat_names
from bot.features.tables.views.result import (
    ClosedView,
    ResultView,
    build_closed_view,
    build_result_view,
)
from bot.features.users.display_names import MAX_TITLE_LENGTH, format_person_name, sanitize_name
from bot.features.users.turn_settings import format_claim_rule, format_duration
from bot.games import GAME_DEFINITIONS
from bot.i18n import Translator
from engine import View

type InactiveView = LobbyView | ResultView | ClosedView

_EMPTY_HAND_CONTEXT = HandContext()


def render_board(table: Table, view: View | None, site_url: str = "") -> PublicScreen:
    """Render the public board. `view` is a spectator's view, or None before the deal.

    `site_url` is the URL of the web client, or empty if there is none.
    """
    if not table.location.channel or (view and view.seat is not None):
        raise ValueError("A board requires a table with a channel and a spectator's view.")
    translate = Translator(table.settings.language)
    message = _build_inactive_message(
        table, view, translate, BOARD_SOURCE, table.settings.is_text_only
    )
    if not message:
        assert view
        message = build_board_message(table, view, translate)
    message.title = format_short_title(table, translate)
    message.should_notify = table.stage is not Stage.PLAYING
    if site_url and table.stage is Stage.PLAYING and not table.close_reason:
        add_top_button(message, build_watch_button(table, site_url, translate))
    return message.build_public(table.location.channel)


def render_hand(
    table: Table,
    seat_index: int,
    view: View | None,
    site_url: str = "",
    hand_context: HandContext = _EMPTY_HAND_CONTEXT,
) -> PrivateScreen:
    """Render the hand of `seat_index`. `view` is that seat's view, or None before the deal."""
    seat = table.seats[seat_index]
    if not seat.person or not seat.user or (view and view.seat != seat_index):
        raise ValueError(f"Seat {seat_index} must have a user and match view.seat.")
    translate = Translator(table.get_seat_language(seat))
    message = _build_inactive_message(
        table, view, translate, HAND_SOURCE, seat.person.text_only, seat.person.id == table.host_id
    )
    if not message:
        assert view
        message = build_hand_message(table, seat, view, translate, hand_context, site_url)
    elif site_url and not table.close_reason:
        add_top_button(message, build_web_button(table, site_url, translate))
    return _build_private_screen(message, table, seat.user)


def render_hand_placeholder(table: Table, seat_index: int) -> PrivateScreen:
    seat = table.seats[seat_index]
    assert seat.user
    return _build_private_screen(
        build_placeholder_message(table, Translator(table.get_seat_language(seat))),
        table,
        seat.user,
    )


def _build_private_screen(message: MessageBuilder, table: Table, user: User) -> PrivateScreen:
    message.title = format_title(table, message.translate)
    if table.location.channel and table.location.channel.platform == user.platform:
        message.link = table.location.url
    return message.build_private(user)


def render_reminder(table: Table, seat_index: int, is_public: bool) -> Screen:
    seat = table.seats[seat_index]
    assert seat.user
    translate = Translator(table.settings.language if is_public else table.get_seat_language(seat))
    lines = [translate("🔔 Your move! Tap My hand.") if is_public else translate("🔔 Your move!")]
    if seat.timing.turn and seat.timing.turn.is_warned:
        lines = [
            translate(
                "🔔 {time} left for your move!",
                time=format_duration(TURN_WARNING_SECONDS, translate),
            )
        ]
    elif turn_seconds := table.settings.turn_settings.turn_seconds:
        lines.append(
            translate("A turn lasts {time}.", time=format_duration(turn_seconds, translate))
        )
    elif len(table.people) > 1:
        lines.append(format_claim_rule(translate))
    # The board or the hand may have scrolled out of view.
    hand_button = CallbackData("hand", table.id).build_button(
        translate("My hand"), ButtonStyle.BLUE
    )
    message = MessageBuilder(
        translate, lines=[" ".join(lines)], rows=[[hand_button]], should_notify=True
    )
    return _build_notification_screen(
        table, message, seat.user, get_seat_names(table.seats, translate)[seat_index], is_public
    )


def render_removal_notice(table: Table, seat: Seat, is_public: bool) -> Screen:
    """Render the notice that tells the person at `seat` why they were removed."""
    assert seat.user
    translate = Translator(table.settings.language if is_public else table.get_seat_language(seat))
    if seat.status.exit_reason is ExitReason.STALLED:
        line = translate(
            "Your move was overdue, so the others claimed the game and play on without you."
        )
    else:
        line = translate("The host or an admin has removed you from this table.")
    message = MessageBuilder(translate, lines=[line], should_notify=True)
    return _build_notification_screen(
        table, message, seat.user, format_person_name(seat.name, translate), is_public
    )


def _build_notification_screen(
    table: Table, message: MessageBuilder, user: User, name: str, is_public: bool
) -> Screen:
    translate = message.translate
    if is_public and table.location.channel:
        message.lines[0] = (
            f"{message.mark_span(translate.isolate_text(name), user)} {message.lines[0]}"
        )
        return message.build_public(table.location.channel)
    message.lines.append(format_title(table, translate))
    return message.build_private(user)


def format_title(table: Table, translate: Translator) -> str:
    """Return the game and group names, which distinguish one user's tables."""
    game_title = format_short_title(table, translate)
    group_title = sanitize_name(table.location.title, MAX_TITLE_LENGTH)
    return f"{game_title} · {translate.isolate_text(group_title)}" if group_title else game_title


def format_short_title(table: Table, translate: Translator) -> str:
    """Return the game name, and the host's name if the channel has several tables."""
    format_name = format_board_title if table.location.is_shared else _format_game_title
    return format_name(table, translate)


def format_board_title(table: Table, translate: Translator) -> str:
    """Return the game and host names, which distinguish the tables in one channel."""
    named_seats = zip(get_seat_names(table.seats, translate), table.seats, strict=True)
    host_name = next(
        (name for name, s in named_seats if s.person and s.person.id == table.host_id), ""
    )
    game_title = _format_game_title(table, translate)
    return (
        translate("{game} · {name}'s table", game=game_title, name=host_name)
        if host_name
        else game_title
    )


def build_table_picker_message(
    tables: Sequence[Table], action: str, text: str, is_in_group: bool, translate: Translator
) -> MessageBuilder:
    message, buttons = MessageBuilder(translate, lines=[translate("At which table?")]), []
    for number, table in enumerate(tables, 1):
        name = (
            format_board_title(table, translate) if is_in_group else format_title(table, translate)
        )
        message.lines.append(f"{translate.format_number(number)}. {name}")
        callback = CallbackData(action, table.id, text)
        valid_callback = (
            callback
            if len(str(callback).encode()) <= MAX_CALLBACK_BYTES
            else replace(callback, text="")
        )
        buttons.append(valid_callback.build_button(translate.format_number(number)))
    message.rows = split_into_rows(buttons, MAX_BUTTONS_PER_ROW)[:MAX_BUTTON_ROWS]
    return message


def build_thread_link_message(table: Table, translate: Translator) -> MessageBuilder:
    """Build the parent channel's link to a table that has a dedicated thread."""
    join_button = CallbackData("join", table.series_id).build_button(
        translate("Join"), ButtonStyle.GREEN
    )
    rows: list[Sequence[Button]] = [
        [join_button, Button(translate("Go to the table"), url=table.location.url)]
    ]
    return MessageBuilder(
        translate,
        format_board_title(table, translate),
        [translate("This table has a thread of its own.")],
        rows,
    )


def _format_game_title(table: Table, translate: Translator) -> str:
    game_title = translate(GAME_DEFINITIONS[table.game_type].title)
    if table.location.tournament_id:
        return f"🏆 {game_title}"
    if table.settings.retry_position_id:
        return translate("{game}: another try", game=game_title)
    return translate("Learning {game}", game=game_title) if table.settings.is_lesson else game_title


def build_inactive_view(
    table: Table,
    view: View | None,
    translate: Translator,
    source: str,
    mark_span: SpanMarker,
    allow_submenus: bool,
) -> InactiveView | None:
    """Return the view model of `table`, or None while its game is in progress."""
    if view and table.stage is Stage.OVER:
        return build_result_view(table, view, translate, source, mark_span)
    if table.close_reason:
        return build_closed_view(table.close_reason, bool(table.location.tournament_id), translate)
    return (
        None
        if view
        else LobbyViewBuilder(table, translate, source, mark_span).build_view(allow_submenus)
    )


def _build_inactive_message(
    table: Table,
    view: View | None,
    translate: Translator,
    source: str,
    is_text_only: bool,
    allow_submenus: bool = True,
) -> MessageBuilder | None:
    message = MessageBuilder(translate)
    match build_inactive_view(table, view, translate, source, message.mark_span, allow_submenus):
        case None:
            return None
        case ClosedView(lines):
            message.lines = [*lines]
        case LobbyView(lines, prompt, rows):
            message.lines, message.rows = [*lines, BoldLine(prompt)], [*rows]
        case ResultView(summary, positions, notes, rows, picture):
            message.lines = [*summary, "", *(line for _, line in positions), *notes]
            message.rows = [*rows]
            if not is_text_only:
                message.picture, message.caption = picture, [*summary, *notes]
    return message
