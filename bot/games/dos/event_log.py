"""Text for the events of a DOS game."""

from functools import lru_cache

from bot.games.card_text import format_card, format_cards
from bot.games.definition import LogLine, Roster
from bot.games.dos.buttons import format_bonus_stars, format_card_sum
from bot.games.dos.status_text import format_card_list
from bot.i18n import Translator
from engine import Event
from engine.dos import DosView, Round

_SUMMARY_TURNS_PER_SEAT = 2  # how long a new round shows the previous round's scoring


def format_opening(view: DosView, roster: Roster, is_by_cards: bool) -> str:
    return roster.translate(
        "{name} sits left of the dealer, and starts.", name=roster.names[view.player]
    )


def format_result(view: DosView, roster: Roster) -> str:
    name = roster.names[view.scores.index(max(view.scores))]
    return roster.translate("{name} wins the game!", name=name)


def format_event(event: Event, roster: Roster, previous_event: Event | None = None) -> str:
    translate, name, move = roster.translate, roster.names[event.seat], event.move
    if move.on:
        played_text = f"{format_card_sum(move)} {format_bonus_stars(move)}".rstrip()
        return translate(
            "{name} matches {target} with {cards}.",
            name=name,
            target=format_card(move.on),
            cards=played_text,
        )
    if move.seat is not None:
        caught_name = roster.names[move.seat]
        return translate(
            "{name} catches {other}, who did not call Dos!", name=name, other=caught_name
        )
    match move.verb:
        case "draw":
            return translate("{name} draws a card.", name=name)
        case "lay":
            return translate(
                "{name} lays {card} in the row.", name=name, card=format_cards(move.cards)
            )
        case "dos":
            return translate("{name} calls Dos!", name=name)
        case "pass":
            return translate("{name} passes.", name=name)
    return _format_consequence(event, name, translate)


def _format_consequence(event: Event, name: str, translate: Translator) -> str:
    match event.move.verb:
        case "bonus" if event.amount == 1:
            return translate("{name} earns a bonus.", name=name)
        case "bonus":
            return translate("{name} earns a bonus with a double colour match.", name=name)
        case "forced_draw":
            return translate.pluralize(
                "Double colour match: {name} draws {n} card.",
                "Double colour match: {name} draws {n} cards.",
                event.amount,
                name=name,
            )
        case "penalty":
            return translate.pluralize(
                "{name} draws {n} penalty card.",
                "{name} draws {n} penalty cards.",
                event.amount,
                name=name,
            )
    return _format_round_win(name, event.amount, translate)


def _format_round_win(name: str, points: int, translate: Translator) -> str:
    return translate.pluralize(
        "{name} goes out and scores {n} point.",
        "{name} goes out and scores {n} points.",
        points,
        name=name,
    )


_format_event_cached = lru_cache(maxsize=8192)(format_event)  # reused per move and seat


def build_log_lines(view: DosView, roster: Roster) -> tuple[LogLine, ...]:
    # Bonuses and passes are omitted: a match's stars show its bonus, and the next move implies the
    # pass.
    events = [event for event in view.log if event.move.verb not in ("bonus", "pass")]
    lines = [LogLine(event.step, _format_event_cached(event, roster)) for event in events]
    if view.drawn:
        index = max(index for index, event in enumerate(events) if event.move.verb == "draw")
        lines[index] = LogLine(
            lines[index].step, roster.translate("You drew {card}.", card=format_card(view.drawn))
        )
    return tuple(lines)


def format_round_summary(view: DosView, roster: Roster) -> str:
    """Return the previous round's scoring, or "" after the first turns of the new round."""
    last_round = view.last_round
    if not last_round or view.turn - last_round.turn > _SUMMARY_TURNS_PER_SEAT * len(view.counts):
        return ""
    return " ".join(_format_scoring_lines(last_round, roster))


def _format_scoring_lines(last_round: Round, roster: Roster) -> list[str]:
    translate = roster.translate
    return [
        _format_round_win(roster.names[last_round.winner], last_round.points, translate),
        *(
            # Translators: the cards that a player still held when the round ended.
            translate("Scored from {name}: {cards}.", name=name, cards=format_card_list(hand))
            for name, hand in zip(roster.names, last_round.hands, strict=True)
            if hand
        ),
    ]
