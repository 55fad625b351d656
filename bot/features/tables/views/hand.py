"""Builds a player's hand message, whose height and button positions are fixed within a turn."""

from collections.abc import Sequence
from dataclasses import replace

from bot.commands.callback_data import HAND_SOURCE, CallbackData
from bot.commands.message_builder import MessageBuilder
from bot.core import BoldLine, Button, ButtonStyle
from bot.core.models import Route
from bot.core.screen import MAX_BUTTON_ROWS
from bot.features.tables.models import Seat, Table
from bot.features.tables.private import HandContext
from bot.features.tables.views import notices
from bot.features.tables.views.links import build_web_button
from bot.features.tables.views.names import build_roster
from bot.features.tables.views.panel import (
    build_panel_buttons,
    format_countdown,
    hide_pending_catches,
    list_recent_events,
    write_panel,
)
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition, Panel, Roster
from bot.games.keyboard_layout import fits_in_row
from bot.i18n import Translator
from engine import View
from engine.analysis import Hint

COACHED_GAME_COUNT = 2
HISTORY_SUBMENU = "history"
_MAX_HISTORY_LINES = 10


def build_hand_message(
    table: Table,
    seat: Seat,
    view: View,
    translate: Translator,
    hand_context: HandContext,
    site_url: str,
) -> MessageBuilder:
    assert seat.person
    definition, roster, message = (
        GAME_DEFINITIONS[table.game_type],
        build_roster(table, translate),
        MessageBuilder(translate),
    )
    view = hide_pending_catches(table, view)
    panel = definition.presenter.build_panel(
        view, roster, hand_context.submenu, hand_context.initial_hand
    )
    countdown = format_countdown(message, table, [seat])
    if forced_prompt := _format_forced_move(table, seat, view, translate):
        panel, countdown = (
            replace(panel, prompt=forced_prompt, notice=""),
            format_countdown(message, table, []),
        )
    events = list_recent_events(panel, table, view, roster, seat.activity.last_move_step)
    notes = _format_notices(table, seat, view, roster) or [hand_context.hint]
    if not any(notes):
        auto_move_lines = notices.format_auto_move(table, seat, hand_context.auto_move, translate)
        notes = _format_advice(
            table, seat, view, panel, translate, auto_move_lines, is_coached=not forced_prompt
        )
    write_panel(message, panel, events, notes, countdown)
    is_history_open = hand_context.submenu == HISTORY_SUBMENU
    if is_history_open:
        # Translators: the code is the fingerprint of the shuffle, which players can check later.
        deal_line = translate("Deal {code}", code=table.deal.fingerprint)
        history = [deal_line, *(event.text for event in panel.log_lines[-_MAX_HISTORY_LINES:]), ""]
        message.caption = [*history, BoldLine(panel.prompt), countdown]
        message.lines = [
            *panel.seat_lines,
            *history,
            *panel.card_lines,
            BoldLine(panel.prompt),
            countdown,
        ]
    message.rows = _build_keyboard(table, seat, view, panel, translate, site_url, is_history_open)
    message.picture = (
        None if seat.person.text_only else definition.presenter.build_picture(view, roster)
    )
    message.should_notify = view.turn == 1 and len(table.people) > 1
    return message


def build_placeholder_message(table: Table, translate: Translator) -> MessageBuilder:
    """Build the private chat's placeholder, shown while the player's hand is in the group."""
    line = translate("Your hand is in the group, where only you can see it.")
    return MessageBuilder(
        translate, lines=[line], rows=[[_build_private_button(table, translate("Play in private"))]]
    )


def _format_forced_move(table: Table, seat: Seat, view: View, translate: Translator) -> str:
    definition = GAME_DEFINITIONS[table.game_type]
    is_automatic = table.settings.turn_settings.forced_moves and not (
        table.is_paused or seat.status.is_away
    )
    if not (is_automatic and (forced := definition.turn_rules.get_forced_move(view))):
        return ""
    return translate(
        "⏩ Playing your only move: {move}",
        move=definition.presenter.format_move_label(view, forced.move, translate),
    )


def _format_notices(table: Table, seat: Seat, view: View, roster: Roster) -> list[str]:
    """Return the notices that take priority over hints and advice."""
    translate = roster.translate
    away_lines = [BoldLine(notices.format_away_notice(translate))] * seat.status.is_away
    return [
        *away_lines,
        *notices.format_pause(table, translate),
        *notices.format_early_end(table, roster),
    ]


def _format_advice(
    table: Table,
    seat: Seat,
    view: View,
    panel: Panel,
    translate: Translator,
    auto_move_lines: list[str],
    is_coached: bool,
) -> list[str]:
    assert seat.person
    if isinstance(panel.notice, BoldLine):
        return [panel.notice]
    if any(move.seat is not None for move in view.legal):
        return [
            BoldLine(translate("Someone has two cards and has not called. Tap Dos! to catch them."))
        ]
    if seat.status.missed_turn_count and auto_move_lines:
        return auto_move_lines
    is_beginner = (
        table.settings.is_lesson
        or seat.person.game_counts.get(table.game_type, 0) < COACHED_GAME_COUNT
    )
    is_coached = is_coached and not table.settings.retry_position_id
    if (
        is_beginner
        and is_coached
        and (advice := GAME_DEFINITIONS[table.game_type].tutorial.format_tip(view, translate))
    ):
        return [f"💡 {advice}"]
    if seat.person.id == table.host_id and view.turn == 1 and len(table.people) > 1:
        auto_move_lines = auto_move_lines or [
            translate("/stop counts as your loss; /cancel asks everyone.")
        ]
    return auto_move_lines or [panel.notice]


def _build_keyboard(
    table: Table,
    seat: Seat,
    view: View,
    panel: Panel,
    translate: Translator,
    site_url: str,
    is_history_open: bool,
) -> list[Sequence[Button]]:
    if seat.status.is_away or table.is_paused:
        build_buttons = (
            notices.build_return_buttons if seat.status.is_away else notices.build_resume_buttons
        )
        return [
            notices.build_early_end_buttons(table, translate, HAND_SOURCE, seat),
            build_buttons(table, translate, HAND_SOURCE),
        ]
    rows, tool_buttons = (
        build_panel_buttons(panel, table, view, HAND_SOURCE),
        _build_tool_buttons(table, seat, view, translate, is_history_open),
    )
    web_buttons = [build_web_button(table, site_url, translate)] if site_url else []
    if rows and len(rows[-1]) == 1:  # a single main button leaves room in its row
        rows[-1] = _shorten_labels(
            [*rows[-1], *tool_buttons, *web_buttons * (len(rows) == MAX_BUTTON_ROWS)],
            full_label_count=1,
        )
        top_row = web_buttons * (len(rows) < MAX_BUTTON_ROWS)
    else:
        top_row = _shorten_labels([*tool_buttons, *web_buttons], full_label_count=0)
    # Chats are anchored at the bottom, so an optional row goes on top to keep the others still.
    early_end_row = notices.build_early_end_buttons(table, translate, HAND_SOURCE, seat)
    return [row for row in (early_end_row, top_row, *rows) if row][-MAX_BUTTON_ROWS:]


def _build_tool_buttons(
    table: Table, seat: Seat, view: View, translate: Translator, is_history_open: bool
) -> list[Button]:
    """Build the auxiliary buttons. Each label starts with an icon that can replace it."""
    callback = CallbackData(
        "page", table.id, f"{HISTORY_SUBMENU * (not is_history_open)};0", HAND_SOURCE
    )
    tool_buttons = [
        callback.build_button(
            # Translators: a button, at most 10 letters.
            translate("📜 History"),
            ButtonStyle.BLUE if is_history_open else ButtonStyle.PLAIN,
        )
    ]
    if len(table.people) == 1:
        tool_buttons.append(
            # Translators: a button, at most 10 letters.
            CallbackData("hint", table.id, source=HAND_SOURCE).build_button(translate("💡 Hint"))
        )
    if seat.routing.route is Route.GROUP and not seat.routing.is_dm_closed:
        # Translators: a button, at most 10 letters: move the hand back to the private chat.
        tool_buttons.append(_build_private_button(table, translate("🔒 Private")))
    return tool_buttons


def _build_private_button(table: Table, label: str) -> Button:
    return CallbackData("private", table.id).build_button(label)


def _shorten_labels(row: list[Button], full_label_count: int) -> list[Button]:
    """If `row` is too wide, reduce all labels after the first `full_label_count` to their icons."""
    if fits_in_row([button.label for button in row]):
        return row
    return [
        *row[:full_label_count],
        *(replace(button, label=button.label.split()[0]) for button in row[full_label_count:]),
    ]


def format_hint(
    definition: AnyGameDefinition, view: View, hint: Hint | None, translate: Translator
) -> list[str]:
    if not hint:
        return [translate("💡 There is nothing that I would do just now.")]
    move_label = definition.presenter.format_move_label(view, hint.move, translate).replace(
        "!", ""
    )  # the template adds a period
    hint_line = translate("💡 I would play: {move}.", move=move_label)
    if hint.alternative:
        other_label = definition.presenter.format_move_label(view, hint.alternative, translate)
        hint_line = translate(
            "💡 I would play: {move}, rather than {other}.", move=move_label, other=other_label
        )
    return [hint_line, definition.tutorial.format_reason(view, hint.reason, translate)]
