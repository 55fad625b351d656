"""The `Presenter` implementation for Durak."""

from bot.games.definition import Panel, Roster
from bot.games.durak import buttons, event_log, status_text
from bot.games.durak.buttons import format_move_label, get_only_submenu_move
from bot.games.durak.error_messages import format_move_error
from bot.games.durak.event_log import format_event, format_opening, get_last_taker
from bot.games.durak.picture import build_picture
from bot.games.durak.status_text import format_hand, format_prompt, format_score
from engine.cards import Cards
from engine.durak import DurakView

__all__ = [
    "build_panel",
    "build_picture",
    "format_event",
    "format_hand",
    "format_move_error",
    "format_move_label",
    "format_opening",
    "format_prompt",
    "format_score",
    "get_last_taker",
    "get_only_submenu_move",
]


def build_panel(
    view: DurakView, roster: Roster, submenu: str = "", initial_hand: Cards = ()
) -> Panel:
    log_lines, summary = event_log.build_log_lines(view, roster)
    prompt = status_text.format_prompt(view, roster, buttons.get_selected_card(view, submenu))
    return Panel(
        seat_lines=status_text.format_seat_lines(view, roster),
        card_lines=status_text.format_card_lines(view, roster.translate),
        log_lines=log_lines,
        summary=summary,
        prompt=event_log.format_result(view, roster) if view.result else prompt,
        notice="" if view.result else status_text.format_notice(view, roster),
        button_rows=tuple(buttons.build_button_rows(view, roster.translate, submenu, initial_hand)),
    )
