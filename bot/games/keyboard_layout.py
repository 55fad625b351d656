"""Button layout that keeps labels untruncated on a phone and positions stable between moves."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

from bot.core import ButtonStyle
from bot.core.screen import MAX_BUTTONS_PER_ROW
from bot.games.card_text import format_card
from bot.games.definition import SPACER_BUTTON, GameButton
from bot.i18n import Translator
from engine import Card, Move, View

MAX_ROW_WIDTH = 30
_EMOJI_SYMBOLS = "♣♦♥♠↪"

ButtonRow = tuple[GameButton, ...]


def get_display_width(label: str) -> int:
    """Return the columns that `label` occupies: 2 per emoji, 0 per direction mark or accent."""
    return sum(
        2 if char in _EMOJI_SYMBOLS or unicodedata.east_asian_width(char) == "W" else 1
        for char in label
        if unicodedata.category(char) not in ("Cf", "Mn")
    )


def pack_buttons(buttons: Iterable[GameButton]) -> list[ButtonRow]:
    """Pack `buttons` into rows, in order.

    Telegram gives every button in a row the same width, so the widest label sets the limit.
    """
    rows: list[ButtonRow] = []
    for button in buttons:
        if rows and fits_in_row([item.label for item in (*rows[-1], button)]):
            rows[-1] += (button,)
        else:
            rows.append((button,))
    return rows


def fits_in_row(labels: Sequence[str]) -> bool:
    return (
        len(labels) <= MAX_BUTTONS_PER_ROW
        and len(labels) * max(map(get_display_width, labels)) <= MAX_ROW_WIDTH
    )


def split_evenly[T](items: Sequence[T], max_size: int) -> list[tuple[T, ...]]:
    """Split `items` into the fewest chunks of at most `max_size`, as equal as possible."""
    chunk_count = -(-len(items) // max_size)
    end_indexes = [-(-len(items) * number // chunk_count) for number in range(1, chunk_count + 1)]
    return [
        tuple(items[start:end]) for start, end in zip([0, *end_indexes], end_indexes, strict=False)
    ]


def build_grid(buttons: Sequence[GameButton]) -> list[ButtonRow]:
    """Return even rows of one-card `buttons`. Positions depend only on the button count."""
    return split_evenly(buttons, 3 if len(buttons) <= 6 else MAX_BUTTONS_PER_ROW)


def build_card_grid(
    view: View,
    slots: Sequence[Card | None],
    build_button: Callable[[Card], GameButton],
    submenu: str,
    max_rows: int,
    translate: Translator,
) -> list[ButtonRow]:
    """Return a button for each held card in `slots`, in a constant `max_rows` rows or fewer."""

    def build_buttons(page_slots: Sequence[Card | None]) -> list[GameButton]:
        return [
            build_button(card) if card and card in view.hand else SPACER_BUTTON
            for card in page_slots
        ]

    if len(slots) <= max_rows * MAX_BUTTONS_PER_ROW:
        return build_grid(build_buttons(slots))
    pages = split_evenly(slots, (max_rows - 1) * MAX_BUTTONS_PER_ROW)
    page_names = [str(index or "") for index in range(len(pages))]
    page_index = page_names.index(submenu) if submenu in page_names else 0
    page_buttons = []
    for other_index in dict.fromkeys(
        ((page_index - 1) % len(pages), (page_index + 1) % len(pages))
    ):
        first, *_, last = filter(None, pages[other_index])
        has_playable = any(button.is_enabled for button in build_buttons(pages[other_index]))
        label = translate.isolate_text(f"{format_card(first)}–{format_card(last)}")
        page_buttons.append(
            GameButton(
                label,
                submenu=page_names[other_index],
                style=ButtonStyle.BLUE if has_playable else ButtonStyle.PLAIN,
            )
        )
    return [
        *pad_rows(build_grid(build_buttons(pages[page_index])), max_rows - 1),
        tuple(page_buttons),
    ]


def get_card_page(card: Card, slots: Sequence[Card | None], max_rows: int) -> str:
    """Return the name of the `build_card_grid` page that contains `card`."""
    if len(slots) <= max_rows * MAX_BUTTONS_PER_ROW:
        return ""
    pages = split_evenly(slots, (max_rows - 1) * MAX_BUTTONS_PER_ROW)
    return str(next(index for index, page_slots in enumerate(pages) if card in page_slots) or "")


def pad_rows(rows: list[ButtonRow], row_count: int) -> list[ButtonRow]:
    return [(SPACER_BUTTON,)] * (row_count - len(rows)) + rows


def stack_buttons(buttons: Sequence[GameButton], row_count: int) -> list[ButtonRow]:
    """Lay out `buttons` in `row_count` rows, or in more if they do not fit."""
    rows = pack_buttons(buttons)
    return pad_rows(
        [(button,) for button in buttons] if len(buttons) <= row_count else rows, row_count
    )


def list_card_moves(view: View, card: Card) -> list[Move]:
    return [move for move in view.legal if card in move.cards]


def build_move_button(
    view: View, move: Move, label: str, style: ButtonStyle = ButtonStyle.BLUE
) -> GameButton:
    """Return a button for `move`, with `label` in parentheses if the move is illegal.

    Telegram cannot display a button as disabled.
    """
    if move in view.legal:
        return GameButton(label, move, style=style)
    return GameButton(f"({label})", move, is_enabled=False)


def build_back_button(submenu: str, translate: Translator) -> GameButton:
    # Translators: a button, at most 10 letters.
    return GameButton(translate("Back"), submenu=submenu)
