"""Builds the notices and buttons for pauses, absent players and ending a game early."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.commands.callback_data import CallbackData
from bot.core import BoldLine, Button, ButtonStyle
from bot.core.screen import append_advice
from bot.features.tables.models import (
    MAX_PAUSE_SECONDS,
    MAX_PAUSES_PER_PLAYER,
    MoveOrigin,
    Seat,
    Table,
)
from bot.features.tables.private import AutoMove
from bot.features.users.turn_settings import format_duration
from bot.games import GAME_DEFINITIONS
from bot.games.definition import Roster
from bot.i18n import Translator
from engine import Move


@dataclass(frozen=True, slots=True)
class NoticesView:
    pause_lines: Sequence[str]
    early_end_lines: Sequence[str]
    resume_buttons: Sequence[Button]
    early_end_buttons: Sequence[Button]
    return_buttons: Sequence[Button]


def build_notices_view(
    table: Table, roster: Roster, source: str, seat: Seat | None = None
) -> NoticesView:
    """Build the notices, with the buttons for `seat`, or for every seat if it is None."""
    translate = roster.translate
    is_away = any(other.status.is_away for other in ([seat] if seat else table.seats))
    return NoticesView(
        format_pause(table, translate),
        format_early_end(table, roster),
        build_resume_buttons(table, translate, source),
        build_early_end_buttons(table, translate, source, seat),
        build_return_buttons(table, translate, source) if is_away else [],
    )


def format_away_notice(translate: Translator) -> str:
    return translate("You missed two turns, so a computer holds your seat.")


def format_auto_move(
    table: Table, seat: Seat, auto_move: AutoMove | None, translate: Translator
) -> list[str]:
    if not auto_move or seat.status.is_away:
        return []
    if auto_move.origin is MoveOrigin.FORCED:
        return [
            GAME_DEFINITIONS[table.game_type].tutorial.explain_forced_move(
                Move.parse(auto_move.move), translate
            )
        ]
    return [translate("⏱ Your time ran out, so I made a safe move for you.")]


def format_pause(table: Table, translate: Translator) -> list[str]:
    if table.is_paused:
        pause_line = BoldLine(
            translate(
                "⏸ Paused, for {time} at most.", time=format_duration(MAX_PAUSE_SECONDS, translate)
            )
        )
        is_limited = any(seat.status.pause_count for seat in table.seats)
        return (
            [pause_line, translate("Pauses for each player: {n}.", n=MAX_PAUSES_PER_PLAYER)]
            if is_limited
            else [pause_line]
        )
    if table.is_everyone_away:
        return [BoldLine(translate("⏸ Everyone is away. The game waits a while, then closes."))]
    return []


def format_early_end(table: Table, roster: Roster) -> list[str]:
    translate, lines = roster.translate, []
    if overdue_names := [roster.names[seat_index] for seat_index in table.overdue_indexes]:
        lines.append(
            translate(
                "⌛ Overdue: {names}. The others can claim the game.",
                names=translate.join_items(overdue_names),
            )
        )
    named_seats = zip(roster.names, table.seats, strict=True)
    if voter_names := [
        name for name, seat in named_seats if seat.status.has_cancel_vote and seat.user
    ]:
        lines.append(
            append_advice(
                translate(
                    "🏳 For ending it uncounted: {names}.", names=translate.join_items(voter_names)
                ),
                translate("Agree: /cancel"),
            )
        )
    return lines


def build_early_end_buttons(
    table: Table, translate: Translator, source: str, seat: Seat | None = None
) -> list[Button]:
    """Build the claim and cancel buttons. If `seat` is given, include only those it can use."""
    buttons, overdue_seats = [], [table.seats[seat_index] for seat_index in table.overdue_indexes]
    if overdue_seats and seat not in overdue_seats:
        buttons.append(
            CallbackData("claim", table.id, source=source).build_button(
                # Translators: buttons, two to a row: 15 characters at most.
                translate("Claim the game"),
                ButtonStyle.GREEN,
            )
        )
    is_cancel_proposed = any(
        other_seat.status.has_cancel_vote and other_seat.user for other_seat in table.seats
    )
    if is_cancel_proposed and not (seat and seat.status.has_cancel_vote):
        buttons.append(
            # Translators: a button, to end the game uncounted: 15 characters at most.
            CallbackData("cancel", table.id, source=source).build_button(translate("Agree to end"))
        )
    return buttons


def build_return_buttons(table: Table, translate: Translator, source: str) -> list[Button]:
    return [
        CallbackData("back", table.id, source=source).build_button(
            translate("I'm back"), ButtonStyle.GREEN
        )
    ]


def build_resume_buttons(table: Table, translate: Translator, source: str) -> list[Button]:
    button = CallbackData("resume", table.id, source=source).build_button(
        translate("Resume"), ButtonStyle.GREEN
    )
    return [button] if table.is_paused else []
