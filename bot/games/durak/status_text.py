"""Text for the state of a Durak game and for the prompt to move."""

from bot.games.card_text import format_card, format_cards, get_suit_symbol
from bot.games.common import list_legal_moves
from bot.games.definition import Roster
from bot.games.durak.buttons import TRANSFER_MARK, format_defence
from bot.games.durak.house_rules import ALL_ATTACK_LABEL, FREE_THROW_INS_LABEL
from bot.games.layout import format_card_count, format_hand_lines, format_seat_line, join_with_dots
from bot.i18n import Translator
from engine import Card
from engine.durak import DurakView
from engine.durak.rules import BOUTS_TO_A_DRAW

_DRAW_WARNING_BOUTS = 10


def format_seat_lines(view: DurakView, roster: Roster) -> tuple[str, ...]:
    seat_lines = (_format_seat(view, roster, seat) for seat in range(len(view.counts)))
    return _format_trump_and_stock(view, roster.translate), *seat_lines


def format_card_lines(view: DurakView, translate: Translator) -> tuple[str, ...]:
    return _format_table(view, translate), *format_hand_lines(
        view, format_cards(view.hand), translate
    )


def format_prompt(view: DurakView, roster: Roster, selected_card: Card | None = None) -> str:
    if selected_card:
        return roster.translate(
            "Your move: choose how to play {card}.", card=format_card(selected_card)
        )
    return (_format_own_prompt if view.seat in view.waiting_on else _format_waiting_prompt)(
        view, roster
    )


def format_notice(view: DurakView, roster: Roster) -> str:
    return _format_draw_warning(view, roster.translate) or _format_house_rule_notice(view, roster)


def format_hand(view: DurakView, translate: Translator) -> str:
    return translate.isolate_text(format_cards(view.hand)) or translate("You hold no cards.")


def format_score(view: DurakView, seat: int, translate: Translator) -> str:
    remaining_count = view.counts[seat]
    return (
        translate.pluralize("{n} card left", "{n} cards left", remaining_count)
        if remaining_count
        else ""
    )


def format_table_ranks(view: DurakView, translate: Translator) -> str:
    table_cards = sorted(
        (card for pair in view.table for card in pair if card), key=lambda c: c.rank
    )
    return " ".join(dict.fromkeys(translate.format_rank(card[:-1]) for card in table_cards))


# Game state


def _format_trump_and_stock(view: DurakView, translate: Translator) -> str:
    stock = translate("The stock is empty")
    if view.stock:
        # Translators: {card} is the face-up trump card, which is drawn last.
        stock = translate(
            "Stock: {count}, bottom card {card}",
            count=view.stock,
            card=format_card(view.trump_card),
        )
    return join_with_dots((translate("Trump: {suit}", suit=get_suit_symbol(view.trump)), stock))


def _format_draw_warning(view: DurakView, translate: Translator) -> str:
    remaining_bouts = BOUTS_TO_A_DRAW - view.bouts_without_discard
    if remaining_bouts > _DRAW_WARNING_BOUTS:
        return ""
    return translate.pluralize(
        "A draw after {n} more bout with no discard.",
        "A draw after {n} more bouts with no discard.",
        remaining_bouts,
    )


def _format_seat(view: DurakView, roster: Roster, seat: int) -> str:
    translate = roster.translate
    team = translate("team {number}", number=seat % 2 + 1) if view.rules.teams else ""
    if view.places[seat]:
        # Translators: beside the name of a player who has got rid of all their cards.
        return format_seat_line(view, roster, seat, team, translate("out"))
    count_text = format_card_count(view.counts[seat], translate)
    return format_seat_line(
        view, roster, seat, team, count_text, _format_role(view, seat, translate)
    )


def _format_role(view: DurakView, seat: int, translate: Translator) -> str:
    if seat == view.defender:
        return (
            # Translators: a role beside a player's name; keep it short.
            translate("takes")
            if view.taken
            # Translators: a role beside a player's name; keep it short.
            else translate("defends")
        )
    if seat in view.passed:
        # Translators: beside the name of a player who throws in no more; keep it short.
        return translate("passed")
    if seat == view.attacker:
        # Translators: a role beside a player's name; keep it short.
        return translate("attacks")
    # Translators: a role beside the name of a player who may join the attack; keep it short.
    return translate("throws in") if seat in view.attackers else ""


def _format_table(view: DurakView, translate: Translator) -> str:
    if not view.table:
        return translate("The table is empty.")
    pairs = (
        format_defence(card, attack, translate) if card else format_card(attack)
        for attack, card in view.table
    )
    # Translators: the cards in play; {count} attack cards so far, of at most {limit}.
    return translate(
        "Table ({count} of {limit}): {cards}",
        count=len(view.table),
        limit=view.limit,
        cards=translate.join_items(pairs, " | "),
    )


# Prompts


def _format_own_prompt(view: DurakView, roster: Roster) -> str:
    translate, defender = roster.translate, roster.names[view.defender]
    if view.seat == view.defender:
        return _format_defence_prompt(view, translate)
    if not view.table:
        return translate("Your move: attack {name} with any card.", name=defender)
    if not list_legal_moves(view, "attack"):
        return translate("Your move: nothing to throw in, so pass.")
    if view.taken:
        return translate("Your move: {name} takes. Throw in more, or pass.", name=defender)
    return translate("Your move: throw in a card, or pass.")


def _can_transfer(view: DurakView) -> bool:
    return any(move.verb in ("transfer", "show") for move in view.legal)


def _format_defence_prompt(view: DurakView, translate: Translator) -> str:
    attack = format_cards(view.unbeaten)
    match bool(list_legal_moves(view, "defend")), _can_transfer(view):
        case True, True:
            return translate("Your move: beat {cards}, transfer, or take.", cards=attack)
        case True, False:
            return translate("Your move: beat {cards}, or take.", cards=attack)
        case False, True:
            return translate("Your move: transfer {cards}, or take.", cards=attack)
    return translate("Your move: you cannot beat {cards}, so take.", cards=attack)


def _format_waiting_prompt(view: DurakView, roster: Roster) -> str:
    translate = roster.translate
    names = translate.join_items(roster.names[seat] for seat in view.waiting_on)
    if view.unbeaten:
        return translate(
            "{name} to beat {cards} or take.", name=names, cards=format_cards(view.unbeaten)
        )
    if not view.table:
        return translate("{name} to attack.", name=names)
    if len(view.waiting_on) > 2:
        return translate("The attackers may throw in or pass.")
    # Translators: {names} is one player, or two.
    return translate("{names} to throw in or pass.", names=names)


def _format_house_rule_notice(view: DurakView, roster: Roster) -> str:
    """Return a notice if a house rule currently allows or blocks a move for this seat."""
    translate, seat = roster.translate, view.seat
    if seat is None:
        return ""
    if view.places[seat]:
        if view.rules.teams:
            return translate("You are out. Your team wins if it goes out first.")
        return translate("You are out, so you are not the durak.")
    if _can_transfer(view):
        return _format_transfer_notice(view, roster)
    if seat == view.defender or seat in view.waiting_on:
        return ""
    if view.legal:
        return translate("You may throw in now, without waiting.")
    if view.rules.teams and seat not in view.attackers:
        return translate("Your partner defends, so you sit this bout out.")
    return _explain_blocked_throw_in(view, translate) if _has_throw_in_card(view) else ""


def _has_throw_in_card(view: DurakView) -> bool:
    ranks = {card.rank for pair in view.table for card in pair if card}
    return len(view.table) < view.limit and any(card.rank in ranks for card in view.hand)


def _explain_blocked_throw_in(view: DurakView, translate: Translator) -> str:
    if view.seat not in view.attackers:
        return translate(
            "Only neighbours attack here. The house rule “{rule}” changes that.",
            rule=translate(ALL_ATTACK_LABEL),
        )
    if view.seat in view.passed:
        return ""
    rule = translate(FREE_THROW_INS_LABEL)
    return translate(
        "One card at a time here, in turn. The house rule “{rule}” changes that.", rule=rule
    )


def _format_transfer_notice(view: DurakView, roster: Roster) -> str:
    player_count = len(view.counts)
    step = 2 if view.rules.teams else 1
    next_seats = (
        (view.defender + offset) % player_count for offset in range(1, player_count, step)
    )
    name = roster.names[next(seat for seat in next_seats if not view.places[seat])]
    return roster.translate("{mark} A transfer makes {name} defend.", mark=TRANSFER_MARK, name=name)
