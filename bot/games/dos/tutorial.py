"""The DOS tutorial deal, the manual, and the texts that explain a move."""

from collections.abc import Mapping
from typing import Any

from bot.core import Picture
from bot.games.card_text import format_card, format_cards
from bot.games.common import list_legal_moves
from bot.games.dos.buttons import STAR, format_card_sum, sort_matches
from bot.games.dos.picture import build_picture
from bot.games.dos.status_text import format_hand
from bot.games.layout import build_example_roster
from bot.i18n import Translator
from engine import Move, replay
from engine.ai.dos.heuristics import is_wild
from engine.analysis import Reason
from engine.cards import get_card
from engine.dos import DosView, Phase, earns_bonus, get_card_points
from engine.dos.game import DOS
from engine.dos.rules import MAX_NUMBER, PENALTY_CARD_COUNT

# Against the easy level, this deal gives the learner a two-card match, a call and a bonus in their
# second turn.
TUTORIAL_RECORD: Mapping[str, Any] = {
    "format": 1,
    "game": "dos",
    "players": 2,
    "dealer": 1,
    "seed": "lesson-4348",
    "rules": {"target": 1},
}
_EXAMPLE_RECORD = {
    "format": 1,
    "game": "dos",
    "players": 2,
    "dealer": 1,
    "seed": "example",
    "deck": "G5 R1 B3 R3 B6 R4 Y7 G1 R8 G3 G10 G4 Y10 Y1 R5 B9".split(),  # noqa: SIM905
}
_WILD_TWO, _WILD_NUMBER = get_card("W2"), get_card("R#")


def format_manual(translate: Translator) -> list[str]:
    return [
        translate(
            "Run out of cards first, and score what the others hold: "
            "face value, but {wild_points} for {wild} and {any_points} for #.",
            wild=format_card(_WILD_TWO),
            wild_points=get_card_points(_WILD_TWO),
            any_points=get_card_points(_WILD_NUMBER),
        ),
        translate(
            "Match cards of the centre row, each with one card of its number or two that add up "
            "to it. Or draw, then match or lay a card in the row."
        ),
        translate(
            "A match in one colour earns a bonus: lay a card in the row. "
            "If it used two cards, the others also draw one."
        ),
        _format_wild_rule(translate),
        translate.pluralize(
            "At two cards call Dos, or draw {n} card if you are caught.",
            "At two cards call Dos, or draw {n} cards if you are caught.",
            PENALTY_CARD_COUNT,
        ),
        translate(
            "For example, {single} matches {first}, and {pair} match {second} for a bonus.",
            single="🟢5",
            first="🔴5",
            pair="🔵3+🔵6",
            second="🔵9",
        ),
    ]


def _format_wild_rule(translate: Translator) -> str:
    return translate(
        "{wild} is any colour; # is any number up to {most}.",
        wild=format_card(_WILD_TWO),
        most=MAX_NUMBER,
    )


def build_example_picture(translate: Translator) -> Picture:
    view = replay(_EXAMPLE_RECORD).view(0)
    assert isinstance(view, DosView)
    return build_picture(view, build_example_roster(translate))


def format_tip(view: DosView, translate: Translator) -> str:
    if DOS in view.legal:
        return translate.pluralize(
            "Tap Dos! now. If someone else taps it first, you draw {n} card.",
            "Tap Dos! now. If someone else taps it first, you draw {n} cards.",
            PENALTY_CARD_COUNT,
        )
    if list_legal_moves(view, "catch"):
        return translate("Someone has two cards and has not called. Tap Dos! to catch them.")
    if view.seat != view.player or view.result:
        return ""
    if matches := list_legal_moves(view, "match"):
        return _format_match_tip(matches, translate)
    match view.phase:
        case Phase.START:
            return translate("No card of yours, and no sum of two, equals a number in the row.")
        case Phase.DRAWN:
            return translate(
                "With no match, one of your cards joins the row. High ones are hardest to use."
            )
        case Phase.BONUS:
            return translate(
                "Your match was all one colour, so you get rid of an extra card. Pick any."
            )
    return translate("When you stop matching, the centre row is refilled.")


def _format_match_tip(matches: list[Move], translate: Translator) -> str:
    best_match = sort_matches(matches)[0]
    assert best_match.on
    cards, target = format_card_sum(best_match), format_card(best_match.on)
    if earns_bonus(best_match):
        return translate(
            "{cards} on {target} is a match in one colour {mark}: it lets you shed an extra card.",
            cards=cards,
            target=target,
            mark=STAR * len(best_match.cards),
        )
    if any(map(is_wild, (*best_match.cards, best_match.on))):
        return _format_wild_rule(translate)
    if len(best_match.cards) == 2:
        return translate(
            "Two cards can add up to a match: {cards} make {target}.", cards=cards, target=target
        )
    return translate(
        "The aim is to run out of cards. {cards} matches {target}: same number, any colour.",
        cards=cards,
        target=target,
    )


def explain_forced_move(move: Move, translate: Translator) -> str:
    if move.verb == "draw":
        return translate("You had no match, so you drew a card.")
    if move.verb == "pass":
        return translate("You had no more matches, so the matching ended.")
    return translate(
        "{card} was your only move, so it was played for you.", card=format_cards(move.cards)
    )


def format_reason(view: DosView, reason: Reason, translate: Translator) -> str:
    match reason:
        case Reason.ONLY_MOVE:
            return translate("It is your only move.")
        case Reason.CALL:
            return translate("You hold two cards, and can be caught until you call.")
        case Reason.CATCH:
            return translate("A player with two cards has not called Dos.")
        case Reason.GOES_OUT if len(view.hand) > 2:
            return translate(
                "You can go out this turn. Call Dos at two cards, and the round is yours."
            )
        case Reason.GOES_OUT:
            return translate("You can go out this turn, so the round is certain to be yours.")
        case Reason.SHEDS:
            return translate("It tends to get rid of more cards.")
        case Reason.FORCES_DRAWING:
            return translate("It leads to a double colour match, which makes the others draw.")
        case Reason.KEEPS_WILDS:
            return translate("It tends to leave you more wilds.")
        case Reason.BLOCKS:
            return translate("It leaves a row that is harder for the next player.")
        case Reason.PREPARES:
            return translate("It leaves you better matches for your next turn.")
        case Reason.SHEDS_POINTS:
            return translate("It leaves fewer points in your hand.")
    return translate(
        "It gains nothing clear this turn, but looks better for the rest of the round."
    )


def describe_position(view: DosView, translate: Translator) -> list[str]:
    return [
        translate("Round {number}", number=view.round),
        translate("Centre row: {cards}", cards=format_cards(view.row) or "—"),
        translate("Your cards: {cards}", cards=format_hand(view, translate)),
    ]
