"""Error messages for illegal DOS moves, each with what the player can do instead."""

from bot.core.screen import append_advice
from bot.games.card_text import format_card
from bot.games.common import format_common_error, format_not_in_hand_error
from bot.games.dos.buttons import format_card_sum
from bot.i18n import Translator
from engine import Card, Move
from engine.cards import ANY_NUMBER
from engine.dos import DosView, Phase
from engine.dos.rules import MAX_NUMBER


def format_move_error(view: DosView, move: Move, code: str, translate: Translator) -> str:
    match code:
        case "not_in_hand":
            return format_not_in_hand_error(format_card_sum(move), translate)
        case "not_in_row" if move.on:
            return translate(
                "There is no {card} in the centre row to match. Choose a card that is there; "
                "each is matched only once.",
                card=format_card(move.on),
            )
        case "too_many_cards":
            return translate(
                "A match is one card of the same number, or two that add up to it. Never more."
            )
        case "no_match" if move.on:
            return _format_no_match_error(move, move.on, translate)
        case "not_exposed" if move.verb == "dos":
            return translate(
                "No call is due. Call Dos once, whenever you come to hold exactly two cards."
            )
        case "not_exposed":
            return translate(
                "You can catch only a player who holds two cards and has not called Dos."
            )
        case "catch_self":
            return translate("You cannot catch yourself. With two cards, call Dos instead.")
    return _format_phase_error(view, code, translate) or format_common_error(code, translate)


def _format_phase_error(view: DosView, code: str, translate: Translator) -> str:
    match code:
        case "matching_over":
            return translate(
                "The matching is over for this turn. Lay a card for your bonus, or give it up."
            )
        case "already_drew":
            return translate(
                "A turn has only one draw. Now match, or lay a card in the centre row."
            )
        case "draw_after_match" if view.phase is Phase.BONUS:
            return translate(
                "There is no draw after a match. Lay a card for your bonus, or give it up."
            )
        case "draw_after_match":
            return append_advice(
                translate("There is no draw after a match."),
                translate("Match again, or finish with /pass."),
            )
        case "cannot_lay" if view.phase is Phase.START:
            return translate(
                "A card is laid only after a draw, or for a bonus. Match or draw first."
            )
        case "cannot_lay" if view.bonuses:
            return append_advice(
                translate("Bonus cards are laid after the matching."),
                translate("End it first, with /pass."),
            )
        case "cannot_lay":
            return append_advice(
                translate("After a match, only a bonus lets you lay."),
                translate("Match again, or finish with /pass."),
            )
        case "match_or_draw":
            return translate("A turn cannot be skipped. Match a card of the centre row, or draw.")
        case "match_or_lay":
            return translate(
                "After a draw you have to play: match, or lay a card in the centre row."
            )
    return ""


def _format_no_match_error(move: Move, target: Card, translate: Translator) -> str:
    numbers = [card.rank for card in move.cards]
    if len(numbers) == 1:
        return translate(
            "{card} does not match {target}. Play the same number, or two cards that add up to it.",
            card=format_card_sum(move),
            target=format_card(target),
        )
    if ANY_NUMBER in numbers:
        return translate(
            "A # counts at least one, so {cards} make {total} or more: too much for {target}. "
            "The # would match it alone.",
            cards=format_card_sum(move),
            total=sum(number or 1 for number in numbers),
            target=format_card(target),
        )
    first, second = sorted(numbers)
    if target.rank == ANY_NUMBER:
        return translate(
            "{first} and {second} make {total}, but a # counts at most {most}. "
            "Either card would match it alone.",
            first=first,
            second=second,
            total=first + second,
            most=MAX_NUMBER,
        )
    return translate(
        "{first} and {second} make {total}, not {number}. "
        "Play the same number, or two cards that add up to it.",
        first=first,
        second=second,
        total=first + second,
        number=target.rank,
    )
