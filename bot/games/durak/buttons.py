"""Durak buttons: one per card held at the start of the bout, above Take or Pass."""

from bot.core import ButtonStyle
from bot.core.screen import MAX_BUTTON_ROWS
from bot.games.card_text import format_card
from bot.games.definition import GameButton
from bot.games.keyboard_layout import (
    ButtonRow,
    build_back_button,
    build_card_grid,
    build_move_button,
    get_card_page,
    list_card_moves,
    stack_buttons,
)
from bot.i18n import Translator
from engine import Card, Move
from engine.cards import Cards
from engine.durak import DurakView
from engine.durak.game import TAKE
from engine.moves import PASS

TRANSFER_MARK = "↪"
_MAX_CARD_ROWS = MAX_BUTTON_ROWS - 1


def format_move_label(view: DurakView, move: Move, translate: Translator) -> str:
    if move.on:
        return format_defence(move.cards[0], move.on, translate)
    match move.verb:
        case "attack":
            return translate.isolate_text(format_card(move.cards[0]))
        case "transfer":
            # Translators: a button, at most 15 letters with the card, which takes 4.
            return translate("Transfer {card}", card=format_card(move.cards[0]))
        case "show":
            # Translators: a button, at most 15 letters with the card: show a trump, and keep it.
            return translate("Show {card}", card=format_card(move.cards[0]))
        case "pass" if view.taken:
            # Translators: a button, at most 8 letters: give the defender, who takes, nothing more.
            return translate("No more")
        case "pass":
            # Translators: a button, at most 8 letters: all is beaten, and an attacker stops.
            return translate("Pass")
    # Translators: a button, at most 8 letters: the defender picks up the table.
    return translate("Take")


def format_defence(card: Card, attack: Card, translate: Translator) -> str:
    # Translators: a card that beats an attack card. Also a button: keep it very short.
    return translate("{card} on {attack}", card=format_card(card), attack=format_card(attack))


def get_selected_card(view: DurakView, submenu: str) -> Card | None:
    """Return the card whose moves `submenu` lists, if it still has more than one."""
    return next(
        (card for card in view.hand if card == submenu and len(list_card_moves(view, card)) > 1),
        None,
    )


def get_only_submenu_move(view: DurakView, submenu: str) -> Move | None:
    moves = [move for move in view.legal if submenu in move.cards]
    return moves[0] if len(moves) == 1 else None


def build_button_rows(
    view: DurakView, translate: Translator, submenu: str, initial_hand: Cards
) -> list[ButtonRow]:
    if view.result or view.seat is None or view.places[view.seat]:
        return []
    slots = initial_hand if set(view.hand) <= set(initial_hand) else view.hand
    card_rows = build_card_grid(
        view,
        slots,
        lambda card: _build_card_button(view, card, translate),
        submenu,
        _MAX_CARD_ROWS,
        translate,
    )
    if card := get_selected_card(view, submenu):
        move_buttons = [
            build_move_button(view, move, format_move_label(view, move, translate))
            for move in list_card_moves(view, card)
        ]
        return [
            *stack_buttons(move_buttons, len(card_rows)),
            (build_back_button(get_card_page(card, slots, _MAX_CARD_ROWS), translate),),
        ]
    move, style = (
        (TAKE, ButtonStyle.RED) if view.seat == view.defender else (PASS, ButtonStyle.GREEN)
    )
    return [
        *card_rows,
        (build_move_button(view, move, format_move_label(view, move, translate), style),),
    ]


def _build_card_button(view: DurakView, card: Card, translate: Translator) -> GameButton:
    moves = list_card_moves(view, card) or [_get_attempted_move(view, card)]
    if len(moves) > 1:
        return GameButton(
            translate.isolate_text(f"{format_card(card)}…"),
            submenu=str(card),
            style=ButtonStyle.BLUE,
        )
    mark = TRANSFER_MARK if moves[0].verb in ("transfer", "show") else ""
    return build_move_button(view, moves[0], translate.isolate_text(mark + format_card(card)))


def _get_attempted_move(view: DurakView, card: Card) -> Move:
    """Return the move that an unplayable `card` attempts, so its error names the right rule."""
    if view.seat != view.defender:
        return Move("attack", (card,))
    same_suit_attacks = [attack for attack in view.unbeaten if attack.suit == card.suit]
    return Move("defend", (card,), (*same_suit_attacks, *view.unbeaten, card)[0])
