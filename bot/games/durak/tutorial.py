"""The Durak tutorial deal, the manual, and the texts that explain a move."""

from collections.abc import Mapping
from typing import Any

from bot.core import Picture
from bot.games.card_text import format_card, format_cards, get_suit_symbol
from bot.games.common import list_legal_moves
from bot.games.durak.buttons import format_defence
from bot.games.durak.picture import build_picture
from bot.games.durak.status_text import format_table_ranks
from bot.games.layout import build_example_roster, join_with_dots
from bot.i18n import Translator
from engine import Move, replay
from engine.analysis import Reason
from engine.durak import DurakView
from engine.durak.rules import HAND_SIZE

# Against the easy level, the first two bouts of this deal include a throw-in, a trump and a take.
TUTORIAL_RECORD: Mapping[str, Any] = {
    "format": 1,
    "game": "durak",
    "players": 2,
    "dealer": 1,
    "seed": "lesson-4351",
    "rules": {"deck": 24},
}
_EXAMPLE_RECORD = {
    "format": 1,
    "game": "durak",
    "players": 2,
    "dealer": 1,
    "seed": "example",
    "deck": "JC 7C 10S 7S 8H 6H 6S QD 9D KC AD 8D 9H".split(),  # noqa: SIM905
    "moves": ["1 attack 7C", "0 defend JC on 7C", "1 attack 7S"],
}


def format_manual(translate: Translator) -> list[str]:
    return [
        translate("Get rid of your cards: the last player holding any is the durak, the fool."),
        translate(
            "The attacker plays any card. The defender beats it with a higher card of its suit, "
            "or with a trump. Attackers may then throw in ranks that are on the table."
        ),
        translate(
            "Beat them all: they are discarded and you attack next. "
            "Or take them all, and lose your turn."
        ),
        translate("The face-up card under the stock shows the trump suit."),
        translate(
            "After each bout, hands refill to {count} while the stock lasts.", count=HAND_SIZE
        ),
        translate(
            "For example, {defence} beat {lead}, then {attack} was thrown in. "
            "Beat it with {higher} or the trump {trump}, or take.",
            defence="J♣",
            lead="7♣",
            attack="7♠",
            higher="10♠",
            trump="8♥",
        ),
    ]


def build_example_picture(translate: Translator) -> Picture:
    view = replay(_EXAMPLE_RECORD).view(0)
    assert isinstance(view, DurakView)
    return build_picture(view, build_example_roster(translate))


def format_tip(view: DurakView, translate: Translator) -> str:
    if not view.legal:
        return ""
    if view.seat == view.defender:
        return _format_defender_tip(view, translate)
    if not view.table:
        if not view.stock:
            return translate("Nobody draws any more. Whoever is left holding cards is the durak.")
        return translate(
            "The aim is to run out of cards. Lead a low one, and save your trumps {trump}: "
            "they beat every other suit.",
            trump=get_suit_symbol(view.trump),
        )
    ranks = format_table_ranks(view, translate)
    if not list_legal_moves(view, "attack"):
        return translate(
            "Only ranks on the table can be thrown in ({ranks}); you hold none.", ranks=ranks
        )
    if view.taken:
        return translate(
            "The defender picks up whatever you add now. Give away low cards, not trumps."
        )
    return translate(
        "You may add a card of a rank on the table ({ranks}). The defender must beat that too.",
        ranks=ranks,
    )


def _format_defender_tip(view: DurakView, translate: Translator) -> str:
    defences = list_legal_moves(view, "defend")
    if list_legal_moves(view, "transfer"):
        return translate(
            "To transfer, add a card of the attack's rank. The next player must beat them all."
        )
    if not all(any(move.on == attack for move in defences) for attack in view.unbeaten):
        return translate(
            "When you cannot beat a card, you take the whole table and miss your attack."
        )
    attack = view.unbeaten[0]
    if attack.suit == view.trump:
        return translate(
            "{attack} is a trump, so only a higher trump beats it.", attack=format_card(attack)
        )
    if all(move.cards[0].suit == view.trump for move in defences if move.on == attack):
        return translate(
            "You have no higher {suit}, but any trump {trump} beats {attack}.",
            suit=get_suit_symbol(attack.suit),
            trump=get_suit_symbol(view.trump),
            attack=format_card(attack),
        )
    return translate(
        "A higher {suit} beats {attack}. Beat every card, and you attack next.",
        suit=get_suit_symbol(attack.suit),
        attack=format_card(attack),
    )


def explain_forced_move(move: Move, translate: Translator) -> str:
    if move.verb == "take":
        return translate("You could not beat the attack, so you took.")
    if move.verb == "pass":
        return translate("You had nothing to throw in, so you passed.")
    return translate(
        "{card} was your only move, so it was played for you.", card=format_cards(move.cards)
    )


def format_reason(view: DurakView, reason: Reason, translate: Translator) -> str:
    match reason:
        case Reason.ONLY_MOVE:
            return translate("It is your only move.")
        case Reason.WINS if len(view.counts) == 2 or view.rules.teams:
            return translate("With best play from here, a win is certain.")
        case Reason.WINS:
            return translate("With best play from here, you are certain not to be the durak.")
        case Reason.DRAWS:
            return translate("With best play on both sides, it holds the draw.")
        case Reason.LOSES_ANYWAY:
            return translate("Perfect play beats every move here, but your opponent may slip.")
        case Reason.AVOIDS_TAKING:
            return translate("You are less likely to end up taking.")
        case Reason.FORCES_TAKING:
            return translate("Your opponent is more likely to end up taking.")
        case Reason.KEEPS_TRUMPS:
            return translate("It tends to leave you more trumps.")
        case Reason.SHEDS if view.seat == view.defender:  # may be an early take
            return translate("It tends to leave you with fewer cards.")
        case Reason.SHEDS:
            return translate("It tends to get rid of more cards.")
        case Reason.KEEPS_HIGH_CARDS:
            return translate("It saves your stronger cards for later.")
        case Reason.KEEPS_PAIRS:
            return translate("It keeps cards of one rank, to play together.")
    return translate(
        "It gains nothing clear in this bout, but looks better for the rest of the game."
    )


def describe_position(view: DurakView, translate: Translator) -> list[str]:
    header_parts = (
        translate("Bout {number}", number=view.turn),
        translate("Trump: {suit}", suit=get_suit_symbol(view.trump)),
        translate("Stock: {count}", count=view.stock),
    )
    lines = [join_with_dots(header_parts)]
    if view.table:
        pairs = (
            format_defence(card, attack, translate) if card else format_card(attack)
            for attack, card in view.table
        )
        lines.append(translate("On the table: {cards}", cards=translate.join_items(pairs, " | ")))
    lines.append(translate("Your cards: {cards}", cards=format_cards(view.hand)))
    if not view.stock and view.places.count(None) == 2:
        seen = {*view.hand, *view.discards, *(card for pair in view.table for card in pair)}
        if opponent_cards := [card for card in view.rules.cards if card not in seen]:
            lines.append(
                translate(
                    "Your opponent's, by counting: {cards}", cards=format_cards(opponent_cards)
                )
            )
    return lines
