"""Error messages for illegal Durak moves, each with what the player can do instead.

`view` may include the earlier moves of a command that is then rolled back, so its hand could hold
cards from the stock. A message therefore states the rule and never lists the hand.
"""

from bot.games.card_text import format_card, format_cards, get_suit_symbol
from bot.games.common import format_common_error, format_not_in_hand_error
from bot.games.durak.house_rules import (
    ALL_ATTACK_LABEL,
    FREE_THROW_INS_LABEL,
    SHOW_TRUMP_LABEL,
    TRANSFERS_LABEL,
)
from bot.games.durak.status_text import format_table_ranks
from bot.i18n import Translator
from engine import Card, Move
from engine.durak import DurakView


def format_move_error(view: DurakView, move: Move, code: str, translate: Translator) -> str:
    if code == "not_in_hand":
        return format_not_in_hand_error(format_cards(move.cards), translate)
    if code == "out":
        return translate("You have no cards left and are out of this game. Stay for the next one!")
    return (
        _format_attacker_error(view, move, code, translate)
        or _format_defender_error(view, move, code, translate)
        or _format_transfer_error(view, code, translate)
        or format_common_error(code, translate)
    )


def _format_attacker_error(view: DurakView, move: Move, code: str, translate: Translator) -> str:
    match code:
        case "not_attacker" if view.seat == view.defender:
            return translate("You are the defender in this bout: beat each attack card, or take.")
        case "not_attacker":
            return translate("Partners never attack each other. Wait for the next bout.")
        case "not_neighbour":
            return translate(
                "Only the defender's two neighbours attack at this table, so wait for the next "
                "bout. The house rule “{rule}” changes that.",
                rule=translate(ALL_ATTACK_LABEL),
            )
        case "must_lead":
            return translate(
                "The attacker has to open the bout. Play any card; you may pass after that."
            )
        case "wait_for_defence" if move.verb == "pass":
            return translate("You can pass once the defender has beaten or taken every card.")
        case "wait_for_defence":
            return translate(
                "It is one card at a time under these rules: each is beaten or taken before the "
                "next is played. The house rule “{rule}” changes that.",
                rule=translate(FREE_THROW_INS_LABEL),
            )
        case "not_your_turn" if view.table and view.hand:
            return translate(
                "Attackers throw in by turns under these rules, so wait for yours. "
                "The house rule “{rule}” changes that.",
                rule=translate(FREE_THROW_INS_LABEL),
            )
        case "already_passed" if view.taken:
            return translate("After a take, a pass is final. Wait for the next bout.")
        case "already_passed":
            return translate(
                "You have passed. You get another chance if someone else throws in a card."
            )
        case "rank_not_on_table":
            return translate(
                "{card} cannot be thrown in. Choose a rank that is on the table: {ranks}.",
                card=format_cards(move.cards),
                ranks=format_table_ranks(view, translate),
            )
        case "limit_reached":
            return translate.pluralize(
                "This bout's limit is {n} attack card. Keep the rest for a later bout.",
                "This bout's limit is {n} attack cards. Keep the rest for a later bout.",
                view.limit,
            )
    return ""


def _format_defender_error(view: DurakView, move: Move, code: str, translate: Translator) -> str:
    match code:
        case "not_defender":
            return translate(
                "Only the defender beats, takes or transfers. Wait until you are attacked."
            )
        case "already_taken":
            return translate(
                "You have chosen to take. Wait while the attackers throw in their last cards."
            )
        case "nothing_to_beat" if view.unbeaten:
            return translate(
                "Only an unbeaten attack card can be beaten. Choose from: {cards}.",
                cards=format_cards(view.unbeaten),
            )
        case "nothing_to_beat":
            return translate(
                "There is no attack card for that. Answer each one once, after it is played."
            )
        case "too_low" | "wrong_suit" if move.on:
            return _format_invalid_defence_error(view, move.cards[0], move.on, translate)
    return ""


def _format_invalid_defence_error(
    view: DurakView, card: Card, attack: Card, translate: Translator
) -> str:
    if attack.suit == view.trump:
        return translate(
            "{card} does not beat {attack}: only a higher trump beats a trump. Play one, or take.",
            card=format_card(card),
            attack=format_card(attack),
        )
    return translate(
        "{card} does not beat {attack}. Play a higher {suit} or any trump {trump}, or take.",
        card=format_card(card),
        attack=format_card(attack),
        suit=get_suit_symbol(attack.suit),
        trump=get_suit_symbol(view.trump),
    )


def _format_transfer_error(view: DurakView, code: str, translate: Translator) -> str:
    match code:
        case "no_transfers":
            return translate(
                "There are no transfers at this table: beat the card, or take. "
                "The house rule “{rule}” allows them.",
                rule=translate(TRANSFERS_LABEL),
            )
        case "no_showing":
            return translate(
                "Showing a trump does nothing at this table. The house rule “{rule}” changes that.",
                rule=translate(SHOW_TRUMP_LABEL),
            )
        case "show_card":
            return translate(
                "Only the trump of the attack's rank can be shown: {card}.",
                card=view.unbeaten[0][:-1] + get_suit_symbol(view.trump),
            )
        case "already_shown":
            return translate(
                "Each trump can be shown once in a game. Lay it to transfer, beat, or take."
            )
        case "transfer_too_late":
            return translate(
                "You can transfer only before you beat a card. Beat the rest, or take."
            )
        case "transfer_rank":
            return translate(
                "A transfer needs a card of the attack's rank: {rank}. Otherwise beat, or take.",
                rank=format_table_ranks(view, translate),
            )
        case "transfer_limit":
            return translate(
                "A transfer would give the next player more cards to beat than they hold, "
                "or than a bout allows. Beat, or take."
            )
    return ""
