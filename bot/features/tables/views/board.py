"""Builds the public board message of a game in progress."""

from bot.commands.callback_data import BOARD_SOURCE, CallbackData
from bot.commands.message_builder import MessageBuilder
from bot.core import ButtonStyle
from bot.core.models import Route
from bot.features.tables.models import Seat, Table
from bot.features.tables.views.names import build_roster, format_mentions
from bot.features.tables.views.notices import build_notices_view
from bot.features.tables.views.panel import (
    build_panel_buttons,
    format_countdown,
    list_recent_events,
    write_panel,
)
from bot.features.tables.views.waitlist import build_waitlist_buttons, format_waitlist
from bot.games import GAME_DEFINITIONS
from bot.games.definition import Roster
from bot.i18n import Translator
from engine import View


def build_board_message(table: Table, view: View, translate: Translator) -> MessageBuilder:
    definition, roster, message = (
        GAME_DEFINITIONS[table.game_type],
        build_roster(table, translate),
        MessageBuilder(translate),
    )
    panel = definition.presenter.build_panel(view, roster)
    events = list_recent_events(panel, table, view, roster, since_step=0)
    write_panel(
        message, panel, events, [panel.notice], format_countdown(message, table, table.seats)
    )
    # Players do not move from the board, so its height may vary and blank lines are dropped.
    notices = build_notices_view(table, roster, BOARD_SOURCE)
    notice_lines = [*notices.pause_lines, *_format_absences(message, table, roster)]
    notice_lines += [*notices.early_end_lines, *format_waitlist(table, translate)]
    message.lines, message.caption = (
        [*filter(None, lines), *notice_lines] for lines in (message.lines, message.caption)
    )
    hand_buttons = [
        CallbackData("hand", table.id, source=BOARD_SOURCE).build_button(
            translate("My hand"), ButtonStyle.BLUE
        )
    ]
    hand_buttons.append(
        # Translators: a button, at most 15 letters: have your hand in the group, seen by you alone.
        CallbackData("here", table.id, source=BOARD_SOURCE).build_button(translate("Play here"))
    )
    message.rows = [
        [*notices.resume_buttons, *notices.return_buttons],
        hand_buttons,
        *build_panel_buttons(panel, table, view, BOARD_SOURCE),
        notices.early_end_buttons,
        build_waitlist_buttons(table, translate, BOARD_SOURCE),
    ]
    message.picture = (
        None if table.settings.is_text_only else definition.presenter.build_picture(view, roster)
    )
    return message


def _format_absences(message: MessageBuilder, table: Table, roster: Roster) -> list[str]:
    translate, lines = roster.translate, []
    if forfeited_names := [roster.names[seat_index] for seat_index in table.forfeited_indexes]:
        lines.append(
            translate(
                "🤖 A computer plays for {names}.", names=translate.join_items(forfeited_names)
            )
        )
    if unreachable_indexes := [
        seat_index for seat_index, seat in enumerate(table.seats) if _needs_hand_prompt(seat)
    ]:
        lines.append(
            translate(
                "{names}: tap My hand to see your cards.",
                names=format_mentions(table, unreachable_indexes, translate, message.mark_span),
            )
        )
    return lines


def _needs_hand_prompt(seat: Seat) -> bool:
    uses_dm = seat.user and seat.user.has_account and seat.routing.route is Route.DM
    return bool(uses_dm) and seat.routing.is_dm_closed
