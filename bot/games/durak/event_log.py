"""Text for the events of a Durak game."""

from functools import lru_cache

from bot.games.card_text import format_card, format_cards
from bot.games.definition import LogLine, Roster
from engine import Event
from engine.durak import DurakView
from engine.durak.rules import BOUTS_TO_A_DRAW

BOUT_END_VERBS = ("beat_off", "picked_up")


def format_opening(view: DurakView, roster: Roster, is_by_cards: bool) -> str:
    translate, name = roster.translate, roster.names[view.attacker]
    if not is_by_cards:
        return translate("Nobody holds a trump, so {name} leads.", name=name)
    lowest_trump = next((card for card in view.hand if card.suit == view.trump), None)
    if view.seat != view.attacker or not lowest_trump:
        return translate("{name} has the lowest trump, and leads.", name=name)
    return translate(
        "Your {card} is the lowest trump, so you lead.", card=format_card(lowest_trump)
    )


def get_last_taker(view: DurakView) -> int | None:
    end_event = next(
        (event for event in reversed(view.log) if event.move.verb in BOUT_END_VERBS), None
    )
    return end_event.seat if end_event and end_event.move.verb == "picked_up" else None


def format_event(event: Event, roster: Roster, previous_event: Event | None = None) -> str:
    translate, name, move = roster.translate, roster.names[event.seat], event.move
    if move.on:
        card, attack = format_cards(move.cards), format_card(move.on)
        return translate("{name} beats {attack} with {card}.", name=name, attack=attack, card=card)
    match move.verb:
        case "attack" if previous_event and previous_event.move.verb not in (
            *BOUT_END_VERBS,
            "went_out",
        ):
            return translate("{name} throws in {card}.", name=name, card=format_cards(move.cards))
        case "attack":
            return translate(
                "{name} attacks with {card}.", name=name, card=format_cards(move.cards)
            )
        case "transfer":
            return translate(
                "{name} transfers with {card}.", name=name, card=format_cards(move.cards)
            )
        case "show":
            return translate(
                "{name} transfers by showing {card}.", name=name, card=format_cards(move.cards)
            )
        case "take":
            return translate("{name} decides to take.", name=name)
        case "beat_off":
            return translate.pluralize(
                "{name} fends off the attack: {n} card is discarded.",
                "{name} fends off the attack: {n} cards are discarded.",
                event.amount,
                name=name,
            )
        case "picked_up":
            return translate.pluralize(
                "{name} picks up {n} card.", "{name} picks up {n} cards.", event.amount, name=name
            )
        case "went_out":
            return translate("{name} is out of cards.", name=name)
    return translate("{name} passes.", name=name)


def build_log_lines(view: DurakView, roster: Roster) -> tuple[tuple[LogLine, ...], str]:
    """Return the log lines and the summary of the last bout."""
    log, lines, summary = view.log, [], ""
    end_indexes = [index for index, event in enumerate(log) if event.move.verb in BOUT_END_VERBS]
    for index, event in enumerate(log):
        if index in end_indexes[-1:]:
            summary = _format_bout_summary(
                log[end_indexes[-2] if len(end_indexes) > 1 else 0 : index], event, roster
            )
            lines.append(LogLine(event.step, summary))
        elif not _is_redundant_event(view, index, end_indexes):
            lines.append(
                LogLine(
                    event.step,
                    _format_event_cached(event, roster, log[index - 1] if index else None),
                )
            )
    return tuple(lines), summary


_format_event_cached = lru_cache(maxsize=8192)(format_event)  # reused per move and seat


def _is_redundant_event(view: DurakView, index: int, end_indexes: list[int]) -> bool:
    """Return whether the event at `index` is an earlier pass, or a take in a finished bout.

    The seat lines already show who has passed, and the end of a bout shows that it was taken.
    """
    verb = view.log[index].move.verb
    if verb == "pass":
        return index < len(view.log) - 1
    return verb == "take" and any(end_index > index for end_index in end_indexes)


def _format_bout_summary(events: tuple[Event, ...], end_event: Event, roster: Roster) -> str:
    played_cards = [
        card for event in events if event.move.verb != "show" for card in event.move.cards
    ]
    if len(played_cards) != end_event.amount:  # the log no longer includes the lead
        return format_event(end_event, roster)
    translate, name = roster.translate, roster.names[end_event.seat]
    if end_event.move.verb == "picked_up":
        return translate(
            "Last bout: {name} picks up {cards}.", name=name, cards=format_cards(played_cards)
        )
    return translate(
        "Last bout: {name} fends it off. Discarded: {cards}.",
        name=name,
        cards=format_cards(played_cards),
    )


def format_result(view: DurakView, roster: Roster) -> str:
    translate = roster.translate
    durak_names = [roster.names[seat] for seat in view.result.durak] if view.result else []
    if len(durak_names) == 1:
        return translate("{name} is the durak!", name=durak_names[0])
    if durak_names:
        return translate("The duraks are {names}!", names=translate.join_items(durak_names))
    if any(view.counts):
        return translate.pluralize(
            "A draw: {n} bout had no discard.",
            "A draw: {n} bouts in a row had no discard.",
            BOUTS_TO_A_DRAW,
        )
    return translate("A draw: nobody is left holding cards.")
