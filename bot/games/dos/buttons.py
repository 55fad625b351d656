"""DOS buttons: the two best matches, one per card, and a last row that ends with Dos.

A card with several moves opens a submenu of them. The submenu's name is `c` and the card's deck
index, followed by `p` and the page index on every page but the first.
"""

from bot.core import ButtonStyle
from bot.core.screen import MAX_BUTTON_ROWS
from bot.games.card_text import format_card, format_cards
from bot.games.common import list_legal_moves
from bot.games.definition import SPACER_BUTTON, GameButton
from bot.games.keyboard_layout import (
    ButtonRow,
    build_back_button,
    build_card_grid,
    build_move_button,
    get_card_page,
    list_card_moves,
    pack_buttons,
    pad_rows,
    split_evenly,
    stack_buttons,
)
from bot.i18n import Translator
from engine import Card, Move
from engine.ai.dos.heuristics import count_shed_cards, is_wild
from engine.cards import Cards
from engine.dos import DosView, Phase, earns_bonus
from engine.dos.game import DOS, DRAW
from engine.moves import PASS

STAR = "★"
_MAX_CARD_ROWS = MAX_BUTTON_ROWS - 2  # excludes the Dos row and the hand's menu row
_BEST_MATCH_COUNT = 2


def format_bonus_stars(match: Move) -> str:
    """Return one star if `match` earns a bonus, or two for a double colour match."""
    return STAR * len(match.cards) * earns_bonus(match)


def format_card_sum(match: Move) -> str:
    return "+".join(map(format_card, match.cards))


def format_move_label(view: DosView, move: Move, translate: Translator) -> str:
    if move.on:
        return translate.isolate_text(
            f"{format_card_sum(move)}→{format_card(move.on)} {format_bonus_stars(move)}".rstrip()
        )
    if move.seat is not None:
        # Translators: a button: catch the player in this seat, who has not called Dos.
        return translate("Catch seat {number}", number=move.seat + 1)
    match move.verb:
        case "lay":
            # Translators: a button, at most 15 letters with the card, which takes 4.
            return translate("Lay {card}", card=format_cards(move.cards))
        case "draw":
            # Translators: a button, at most 13 letters.
            return translate("Draw a card")
        case "dos":
            # Translators: the button that a player with two cards presses.
            return translate("Dos!")
        case "pass" if view.phase is Phase.BONUS:
            # Translators: a button, at most 15 letters: end the turn and lay no bonus card.
            return translate("Give up bonus")
        case "pass" if view.bonuses:
            # Translators: a button, at most 15 letters: stop matching, and go on to lay a card.
            return translate("Go to bonus")
    # Translators: a button, at most 15 letters.
    return translate("Finish turn")


def sort_matches(matches: list[Move]) -> list[Move]:
    return sorted(matches, key=_get_match_priority, reverse=True)


def _get_match_priority(match: Move) -> tuple[int, int, int]:
    """Return a sort key: most cards shed, then fewest wilds, then most points."""
    return (
        count_shed_cards(match),
        -sum(map(is_wild, match.cards)),
        sum(card.rank for card in match.cards),
    )


def get_selected_card(view: DosView, submenu: str) -> Card | None:
    """Return the card whose moves `submenu` lists, or None."""
    card_submenu = submenu.partition("p")[0]
    return next(
        (
            card
            for card in view.hand
            if _get_card_submenu(card) == card_submenu and list_card_moves(view, card)
        ),
        None,
    )


def get_only_submenu_move(view: DosView, submenu: str) -> Move | None:
    card = get_selected_card(view, submenu)
    return _get_only_card_move(view, card) if card else None


def build_button_rows(
    view: DosView, translate: Translator, submenu: str, initial_hand: Cards
) -> list[ButtonRow]:
    dos_button = GameButton(format_move_label(view, DOS, translate), is_call_or_catch=True)
    if view.result or view.seat is None:
        return [] if view.result else [(dos_button,)]
    slots = _list_card_slots(view, initial_hand)
    card_rows = build_card_grid(
        view,
        slots,
        lambda card: _build_card_button(view, card, translate),
        submenu,
        _MAX_CARD_ROWS,
        translate,
    )
    if view.seat == view.player and len(card_rows) < _MAX_CARD_ROWS:
        best_buttons = (
            _build_choice_button(view, move, translate)
            for move in sort_matches(list_legal_moves(view, "match"))[:_BEST_MATCH_COUNT]
        )
        card_rows.insert(0, (*best_buttons, SPACER_BUTTON, SPACER_BUTTON)[:_BEST_MATCH_COUNT])
    if card := get_selected_card(view, submenu):
        back_button = build_back_button(get_card_page(card, slots, _MAX_CARD_ROWS), translate)
        return [
            *_build_submenu_rows(view, card, submenu, len(card_rows), translate),
            (back_button, dos_button),
        ]
    move = PASS if PASS in view.legal else DRAW
    style = (
        ButtonStyle.BLUE if move == PASS and view.phase is not Phase.BONUS else ButtonStyle.PLAIN
    )
    return [
        *card_rows,
        (
            build_move_button(view, move, format_move_label(view, move, translate), style),
            dos_button,
        ),
    ]


def _list_card_slots(view: DosView, initial_hand: Cards) -> list[Card | None]:
    """Return one slot per distinct card. The last is reserved for a card drawn this turn."""
    initial_cards = dict.fromkeys(initial_hand or view.hand)
    drawn_cards = [card for card in dict.fromkeys(view.hand) if card not in initial_cards]
    return [*initial_cards, *drawn_cards] if drawn_cards else [*initial_cards, None]


def _get_card_submenu(card: Card) -> str:
    return f"c{card.order}"


def _get_only_card_move(view: DosView, card: Card) -> Move | None:
    """Return the only move of `card`, unless it is a two-card match, which needs the submenu."""
    moves = list_card_moves(view, card)
    return moves[0] if len(moves) == 1 and len(moves[0].cards) == 1 else None


def _build_card_button(view: DosView, card: Card, translate: Translator) -> GameButton:
    moves, text = list_card_moves(view, card), format_card(card)
    if not moves:
        return build_move_button(
            view, _get_attempted_move(view, card), translate.isolate_text(text)
        )
    style = (
        ButtonStyle.GREEN
        if any(move.on and earns_bonus(move) for move in moves)
        else ButtonStyle.BLUE
    )
    if move := _get_only_card_move(view, card):
        return GameButton(translate.isolate_text(text), move, style=style)
    return GameButton(
        translate.isolate_text(f"{text}…"), submenu=_get_card_submenu(card), style=style
    )


def _get_attempted_move(view: DosView, card: Card) -> Move:
    """Return the move that an unplayable `card` attempts, so its error names the right rule."""
    return Move("match", (card,), view.row[0]) if view.row else Move("lay", (card,))


def _build_choice_button(view: DosView, move: Move, translate: Translator) -> GameButton:
    return GameButton(
        format_move_label(view, move, translate),
        move,
        style=ButtonStyle.GREEN if move.on and format_bonus_stars(move) else ButtonStyle.BLUE,
    )


def _build_submenu_rows(
    view: DosView, card: Card, submenu: str, row_count: int, translate: Translator
) -> list[ButtonRow]:
    moves = list_card_moves(view, card)
    moves = [*sort_matches([move for move in moves if move.on]), *(m for m in moves if not m.on)]
    buttons = [_build_choice_button(view, move, translate) for move in moves]
    if len(pack_buttons(buttons)) <= _MAX_CARD_ROWS:
        return stack_buttons(buttons, row_count)
    pages = split_evenly(pack_buttons(buttons), _MAX_CARD_ROWS - 1)
    page_names = [
        _get_card_submenu(card),
        *(f"{_get_card_submenu(card)}p{index}" for index in range(1, len(pages))),
    ]
    page_index = page_names.index(submenu) if submenu in page_names else 0
    previous_label, next_label = (
        # Translators: buttons, at most 15 letters, that turn the pages of a long list.
        translate("Previous"),
        # Translators: buttons, at most 15 letters, that turn the pages of a long list.
        translate("More…"),
    )
    page_buttons = [
        GameButton(previous_label, submenu=name) for name in page_names[:page_index][-1:]
    ]
    page_buttons += [
        GameButton(next_label, submenu=name) for name in page_names[page_index + 1 :][:1]
    ]
    return [*pad_rows([*pages[page_index]], _MAX_CARD_ROWS - 1), tuple(page_buttons)]
