"""Text for the state of a DOS game and for the prompt to move."""

from collections import Counter
from itertools import groupby

from bot.core import BoldLine
from bot.games.card_text import format_card, format_cards, get_suit_symbol
from bot.games.common import list_legal_moves
from bot.games.definition import Roster
from bot.games.dos.buttons import STAR, format_bonus_stars
from bot.games.dos.house_rules import ONE_ROUND_TARGET
from bot.games.layout import format_card_count, format_hand_lines, format_seat_line, join_with_dots
from bot.i18n import Translator
from engine import Card
from engine.cards import Cards
from engine.dos import DosView, Phase

_MAX_UNGROUPED_CARDS = 24  # longer lists are grouped by colour


def format_seat_lines(view: DosView, roster: Roster) -> tuple[str, ...]:
    seat_lines = (_format_seat(view, roster, seat) for seat in range(len(view.counts)))
    return _format_round_and_stock(view, roster.translate), *seat_lines


def format_card_lines(view: DosView, translate: Translator) -> tuple[str, ...]:
    row = translate("The centre row is empty.")
    if view.row:
        row = translate("Centre row: {cards}", cards=format_card_list(view.row))
    return row, *format_hand_lines(view, format_card_list(view.hand), translate)


def format_prompt(view: DosView, roster: Roster, selected_card: Card | None = None) -> str:
    if selected_card:
        return roster.translate(
            "Your move: choose how to play {card}.", card=format_card(selected_card)
        )
    return (
        _format_own_prompt(view, roster.translate)
        if view.seat == view.player
        else _format_waiting_prompt(view, roster)
    )


def format_notice(view: DosView, translate: Translator) -> str:
    if view.seat is not None and view.exposed[view.seat]:
        return BoldLine(translate("Two cards left: call Dos before you are caught!"))
    return _format_star_legend(view, translate)


def format_hand(view: DosView, translate: Translator) -> str:
    return translate.isolate_text(format_card_list(view.hand)) or translate("You hold no cards.")


def format_score(view: DosView, seat: int, translate: Translator) -> str:
    return translate.pluralize("{n} point", "{n} points", view.scores[seat])


def format_card_list(cards: Cards) -> str:
    """Return `cards` as `🔴5 🔴5 🔴7`, or as `🔴5×2 7` above `_MAX_UNGROUPED_CARDS`."""
    if len(cards) <= _MAX_UNGROUPED_CARDS:
        return format_cards(cards)
    copy_counts = Counter(cards)
    return " ".join(
        get_suit_symbol(colour)
        + " ".join(c[1:] + f"×{copy_counts[c]}" * (copy_counts[c] > 1) for c in colour_cards)
        for colour, colour_cards in groupby(copy_counts, key=lambda card: card.suit)
    )


# Game state


def _format_round_and_stock(view: DosView, translate: Translator) -> str:
    stock = translate("Stock: {count}", count=view.stock)
    if view.target == ONE_ROUND_TARGET:
        return join_with_dots((translate("One round"), stock))
    goal = translate.pluralize("{n} point wins", "{n} points win", view.target)
    return join_with_dots((translate("Round {number}", number=view.round), goal, stock))


def _format_seat(view: DosView, roster: Roster, seat: int) -> str:
    translate = roster.translate
    details = [format_card_count(view.counts[seat], translate)]
    if view.last_round:
        details.append(format_score(view, seat, translate))
    if seat == view.player and view.bonuses:
        details.append(translate.pluralize("{n} bonus", "{n} bonuses", view.bonuses))
    if seat == view.player and view.owed:
        # Translators: beside the name of a caught player, who draws at the end of this turn.
        details.append(translate.pluralize("owes {n} card", "owes {n} cards", view.owed))
    if view.exposed[seat]:
        # Translators: beside the name of a player with two cards, who can be caught.
        details.append(translate("has not called Dos!"))
    return format_seat_line(view, roster, seat, *details)


# Prompts


def _format_own_prompt(view: DosView, translate: Translator) -> str:
    can_match = bool(list_legal_moves(view, "match"))
    match view.phase:
        case Phase.START if can_match:
            return translate("Your move: match a card of the row, or draw.")
        case Phase.START:
            return translate("Your move: nothing matches, so draw a card.")
        case Phase.DRAWN if can_match:
            return translate("Your move: match, or lay a card in the centre row.")
        case Phase.DRAWN:
            return translate("Your move: lay a card in the centre row.")
        case Phase.MATCHING if can_match and view.bonuses:
            return translate("Your move: match again, or go to your bonus.")
        case Phase.MATCHING if can_match:
            return translate("Your move: match again, or finish your turn.")
        case Phase.MATCHING if view.bonuses:
            return translate("Your move: no more matches, so go to your bonus.")
        case Phase.MATCHING:
            return translate("Your move: no more matches, so finish your turn.")
    return translate.pluralize(
        "Your move: lay {n} bonus card in the centre row.",
        "Your move: lay {n} bonus cards in the centre row.",
        min(view.bonuses, len(view.hand)),
    )


def _format_star_legend(view: DosView, translate: Translator) -> str:
    star_marks = set(map(format_bonus_stars, list_legal_moves(view, "match")))
    return join_with_dots(
        (
            # Translators: {mark} is the star on a match's button.
            translate("{mark} earns a bonus", mark=STAR) if STAR in star_marks else "",
            # Translators: {mark} is the two stars on a double colour match's button.
            translate("{mark} a bonus, and the others draw", mark=STAR * 2)
            if STAR * 2 in star_marks
            else "",
        )
    )


def _format_waiting_prompt(view: DosView, roster: Roster) -> str:
    translate, name = roster.translate, roster.names[view.player]
    match view.phase:
        case Phase.START:
            return translate("{name} to match or draw.", name=name)
        case Phase.DRAWN:
            return translate("{name} to match or lay a card.", name=name)
        case Phase.MATCHING:
            return translate("{name} to match again or finish.", name=name)
    return translate("{name} to lay a bonus card.", name=name)
