"""Converts a game's panel to the text, caption and buttons of a fixed-height message."""

from collections.abc import Sequence
from dataclasses import replace

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder
from bot.core import BoldLine, Button, ButtonStyle
from bot.features.tables.models import Seat, Table
from bot.features.users.turn_settings import format_time_limit, format_turn_limit
from bot.games import GAME_DEFINITIONS
from bot.games.definition import SPACER_BUTTON, GameButton, Panel, Roster
from engine import Move, View

_MAX_EVENTS = 5


def hide_pending_catches(table: Table, view: View) -> View:
    """Return `view` without the catches whose grace period has not ended."""
    legal = tuple(m for m in view.legal if m.seat is None or table.seats[m.seat].is_catchable)
    return view if len(legal) == len(view.legal) else replace(view, legal=legal)


def get_race_button_style(table: Table, view: View) -> ButtonStyle:
    own_exposure = view.seat is not None and table.seats[view.seat].timing.exposure
    return (
        ButtonStyle.RED
        if own_exposure or any(seat.is_catchable for seat in table.seats)
        else ButtonStyle.PLAIN
    )


def build_move_callback(
    table: Table, view: View, moves: Sequence[Move], source: str = ""
) -> CallbackData:
    assert view.seat is not None
    return CallbackData.from_moves(
        table.id, view.turn, table.seats[view.seat].activity.move_count, moves, source
    )


def build_panel_buttons(
    panel: Panel, table: Table, view: View, source: str
) -> list[Sequence[Button]]:
    def build_button(game_button: GameButton, cell_id: str) -> Button:
        if game_button.is_call_or_catch:
            return CallbackData("press", table.id, source=source).build_button(
                game_button.label, get_race_button_style(table, view)
            )
        if game_button is SPACER_BUTTON:
            callback = CallbackData("gap", table.id, cell_id, source)
        elif game_button.move:
            # A move can have two buttons, but their callback data must differ.
            callback = build_move_callback(table, view, [game_button.move], source)
            callback = replace(
                callback, text=callback.text + " " * (game_button.move in seen_moves)
            )
            seen_moves.add(game_button.move)
        else:
            callback = CallbackData("page", table.id, f"{game_button.submenu};{view.turn}", source)
        return callback.build_button(game_button.label, game_button.style, game_button.is_enabled)

    seen_moves: set[Move] = set()
    rows = enumerate(panel.button_rows)
    return [
        [
            build_button(game_button, f"{row_index}{column_index}")
            for column_index, game_button in enumerate(row)
        ]
        for row_index, row in rows
    ]


def list_recent_events(
    panel: Panel, table: Table, view: View, roster: Roster, since_step: int
) -> list[str]:
    """Return the events after `since_step`, oldest first: at least 2, at most `_MAX_EVENTS`."""
    if not view.step:
        return [
            GAME_DEFINITIONS[table.game_type].presenter.format_opening(
                view, roster, table.deal.is_lead_earned
            )
        ]
    new_event_count = sum(event.step > since_step for event in panel.log_lines)
    return [event.text for event in panel.log_lines[-max(2, min(new_event_count, _MAX_EVENTS)) :]]


def write_panel(
    message: MessageBuilder, panel: Panel, events: list[str], notes: list[str], countdown: str
) -> None:
    """Write the text and four-line caption of `message`, keeping blank lines to fix its height."""
    prompt, note = BoldLine(panel.prompt), _join_lines(notes)
    *earlier, latest = events or [""]
    message.caption = [_join_lines(earlier[-1:]), latest, prompt, countdown]
    if note:
        message.caption = [latest, note, prompt, countdown]
    elif panel.summary and panel.is_summary_persistent:
        message.caption[0] = panel.summary
    # The recap summarizes the earlier moves, which would look new if listed below it.
    events_after_recap = (
        events[events.index(panel.summary) + 1 :] if panel.summary in events else events
    )
    *earlier, latest = events_after_recap or [""]
    event_lines = [panel.summary, _join_lines(earlier), latest]
    message.lines = [*panel.seat_lines, *event_lines, *panel.card_lines, prompt, note, countdown]


def _join_lines(lines: list[str]) -> str:
    lines = list(filter(None, lines))
    return lines[0] if len(lines) == 1 else " ".join(lines)


def format_countdown(message: MessageBuilder, table: Table, seats: Sequence[Seat]) -> str:
    """Format the countdown to the earliest turn deadline of `seats`, or else the turn limit."""
    translate, turn_seconds = message.translate, table.settings.turn_settings.turn_seconds
    start_times = [
        table.get_countdown_start(s.timing.turn)
        for s in seats
        if s.timing.turn and not s.is_computer_controlled
    ]
    if not turn_seconds or not start_times or table.is_paused:
        return format_turn_limit(table.settings.turn_settings, translate)
    deadline_text = message.mark_span(
        format_time_limit(turn_seconds, translate), min(start_times) + turn_seconds
    )
    # Translators: {when} is "within 60 s", which clients replace with a live "in 45 seconds".
    return translate("⏱ Time runs out {when}", when=deadline_text)
