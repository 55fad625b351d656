"""Builds the text and buttons for a table's waitlist."""

from bot.commands.callback_data import BOARD_SOURCE, CallbackData
from bot.core import Button
from bot.core.screen import append_advice
from bot.features.tables.models import Stage, Table
from bot.features.tables.views.names import get_seat_names
from bot.games import GAME_DEFINITIONS
from bot.i18n import Translator

_MAX_LISTED_NAMES = 8


def count_rematch_seats(table: Table) -> int:
    """Return how many rematch seats the waitlist can take, including computers' seats."""
    if table.stage is Stage.LOBBY:
        return 0
    if table.settings.turn_settings.loser_sits_out:
        return max(1, len(table.seats) - len(table.people))
    return GAME_DEFINITIONS[table.game_type].lobby_rules.get_player_counts(table.settings.rules)[
        -1
    ] - len(table.people)


def format_waitlist(table: Table, translate: Translator) -> list[str]:
    if not (waitlist := table.enrollment.waitlist):
        return []
    names = list(get_seat_names(waitlist, translate)[:_MAX_LISTED_NAMES])
    if unlisted_count := len(waitlist) - len(names):
        names.append(translate("{n} more", n=unlisted_count))
    joined_names = translate.join_items(names)
    if table.settings.turn_settings.loser_sits_out:
        return [translate("In line for the loser's seat: {names}", names=joined_names)]
    if len(waitlist) <= count_rematch_seats(table):
        return [translate("In for the rematch: {names}", names=joined_names)]
    return [translate("In line: {names}", names=joined_names)]


def build_waitlist_buttons(table: Table, translate: Translator, source: str) -> list[Button]:
    """Build the waitlist buttons for spectators. A lobby already has its own Join button."""
    if source != BOARD_SOURCE:
        return []
    spare_seat_count = count_rematch_seats(table) - len(table.enrollment.waitlist)
    label = (
        # Translators: buttons, two to a row: 16 characters at most.
        translate("Join the rematch")
        if spare_seat_count > 0
        # Translators: buttons, two to a row: 16 characters at most.
        else translate("Join the line")
    )
    buttons = [CallbackData("join", table.id, source=source).build_button(label)] * (
        table.stage is not Stage.LOBBY
    )
    return buttons + [
        # Translators: a button, at most 15 letters, for those who would rather not wait.
        CallbackData("play", text=table.game_type).build_button(translate("Another table"))
    ] * (spare_seat_count < 0)


def format_waitlist_position(table: Table, position: int, translate: Translator) -> str:
    if position <= count_rematch_seats(table):
        return translate("You have a seat at the rematch.")
    return append_advice(
        translate("You are number {n} in line.", n=position),
        translate("To open another table, send /play."),
    )
