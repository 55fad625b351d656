"""Text formatting that both games' panels share."""

from collections.abc import Iterable

from bot.games.definition import Roster
from bot.i18n import Translator
from engine import View

_FOOL_CAP_ICON, _COMPUTER_ICON = "🃏", "🤖"


def join_with_dots(parts: Iterable[str]) -> str:
    return " · ".join(filter(None, parts))


def format_seat_line(view: View, roster: Roster, seat: int, *details: str) -> str:
    translate, name = roster.translate, roster.names[seat]
    icons = [_FOOL_CAP_ICON] * (seat in roster.fool_cap_seats)
    icons += [_COMPUTER_ICON] * (seat in roster.computer_seats and _COMPUTER_ICON not in name)
    display_name = (
        translate("{name} (you)", name=name) if seat == view.seat else translate.isolate_text(name)
    )
    return join_with_dots((" ".join((display_name, *icons)), *details))


def format_card_count(count: int, translate: Translator) -> str:
    return translate.pluralize("{n} card", "{n} cards", count)


def format_hand_lines(view: View, cards: str, translate: Translator) -> list[str]:
    if view.seat is None:
        return []
    return [
        translate("Your cards: {cards}", cards=cards) if cards else translate("You hold no cards.")
    ]


def build_example_roster(translate: Translator) -> Roster:
    return Roster(
        (
            # Translators: the two players' names in a pictured example.
            translate("You"),
            # Translators: the two players' names in a pictured example.
            translate("Friend"),
        ),
        translate,
    )
