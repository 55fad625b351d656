"""The `Presenter` implementation for DOS."""

from bot.games.definition import Panel, Roster
from bot.games.dos import buttons, event_log, status_text
from bot.games.dos.buttons import format_move_label, get_only_submenu_move
from bot.games.dos.error_messages import format_move_error
from bot.games.dos.event_log import format_event, format_opening
from bot.games.dos.picture import build_picture
from bot.games.dos.status_text import format_hand, format_prompt, format_score
from engine.cards import Cards
from engine.dos import DosView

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
    view: DosView, roster: Roster, submenu: str = "", initial_hand: Cards = ()
) -> Panel:
    prompt = status_text.format_prompt(view, roster, buttons.get_selected_card(view, submenu))
    return Panel(
        seat_lines=status_text.format_seat_lines(view, roster),
        card_lines=status_text.format_card_lines(view, roster.translate),
        log_lines=event_log.build_log_lines(view, roster),
        summary=event_log.format_round_summary(view, roster),
        is_summary_persistent=True,
        prompt=event_log.format_result(view, roster) if view.result else prompt,
        notice="" if view.result else status_text.format_notice(view, roster.translate),
        button_rows=tuple(buttons.build_button_rows(view, roster.translate, submenu, initial_hand)),
    )


def get_last_taker(view: DosView) -> int | None:
    return None
