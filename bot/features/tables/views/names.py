"""Formats the display names of a table's seats."""

from collections.abc import Iterable, Sequence

from bot.commands.message_builder import SpanMarker
from bot.features.tables.models import Seat, Table
from bot.features.users.display_names import _disambiguate_names, format_picture_label
from bot.games.definition import Roster
from bot.i18n import Translator


def get_seat_names(seats: Sequence[Seat], translate: Translator) -> tuple[str, ...]:
    """Return a unique name per seat. Duplicate names and unrenderable names get a number."""
    return _disambiguate_names(
        tuple(seat.name if seat.person else None for seat in seats), translate
    )


def build_roster(table: Table, translate: Translator) -> Roster:
    names = get_seat_names(table.seats, translate)
    return Roster(
        names,
        translate,
        picture_names=tuple(
            format_picture_label(name, seat_index + 1, translate)
            for seat_index, name in enumerate(names)
        ),
        fool_cap_seats=frozenset(
            seat_index for seat_index, seat in enumerate(table.seats) if seat.score.has_fool_cap
        ),
        computer_seats=frozenset(
            seat_index for seat_index, seat in enumerate(table.seats) if seat.is_computer_controlled
        ),
    )


def format_mentions(
    table: Table, seat_indexes: Iterable[int], translate: Translator, mark_span: SpanMarker
) -> str:
    """Return the names at `seat_indexes`, marked as mentions."""
    names = get_seat_names(table.seats, translate)
    return translate.join_items(mark_span(names[i], table.seats[i].user) for i in seat_indexes)
