"""Checks that a hidden card is sent only to its holder, in any game on any platform.

A message may lag behind the game but is never ahead of it, so all the cards that it names must be
visible to its recipient in one of the last few positions. The limit matters in DOS, whose deck has
duplicates: a `🔴5` seen long ago does not permit naming the one now in an opponent's hand.
"""

import re
import unicodedata
from typing import NamedTuple

_LETTER_BY_SYMBOL = dict(zip("♣♦♥♠🔴🟢🔵🟡🌈", "CDHSRGBYW", strict=True))
_RUSSIAN_RANK_PATTERN = re.compile("[ВДКТ](?=[♣♦♥♠])")
_RANK, _NUMBER = "(?:10|[2-9JQKA])", "(?:10|[1-9#])"
_CARD_PATTERN = re.compile(
    rf"{_RANK}[♣♦♥♠]|[🔴🟢🔵🟡🌈]{_NUMBER}"
    rf"|(?<![A-Za-z0-9])(?:{_RANK}[CDHS]|[RGBY]{_NUMBER}|W2)(?![A-Za-z0-9])"
)
_INVISIBLE_PATTERN = re.compile("[\\\\\u200b-\u200f\u2060\u2066-\u2069\ufe0e\ufe0f]")


class SentMessage(NamedTuple):
    seat: int | None  # the recipient; None for the group or a spectator
    step: int  # the number of moves played when it was sent
    text: str  # text, button labels and callback data, one per line


def find_cards(text):
    """Return the cards that `text` names as `7♣`, `🔴5`, `7C` or `R5`, in ASCII notation."""
    text = re.sub(
        r"\d", lambda digit: str(unicodedata.digit(digit[0])), _INVISIBLE_PATTERN.sub("", text)
    )
    text = _RUSSIAN_RANK_PATTERN.sub(lambda rank: "JQKA"["ВДКТ".index(rank[0])], text)
    return {
        "".join(_LETTER_BY_SYMBOL.get(symbol, symbol) for symbol in card)
        for card in _CARD_PATTERN.findall(text)
    }


def get_visible_cards(game, seat):
    """Return the cards visible to `seat`, computed independently of `game.view`."""
    cards = set() if seat is None else set(game.hands[seat])
    for event in game.log:
        cards.update(event.move.cards, [event.move.on])
    if game.name == "durak":
        durak_hands = (game.hands[durak] for durak in (game.result.durak if game.result else ()))
        return cards.union(game.shown, game.discards, *game.table, *durak_hands)
    scored_hands = game.last_round.hands if game.last_round else ()
    return cards.union(game.row, game.matched, *scored_hands)


def assert_no_leaks(positions, messages, *, seed="", example_texts=(), max_lag=20):
    """Assert that `messages` leak no card or seed, and return how many of them name a card.

    `positions` lists the game's positions from the deal on. `example_texts` are texts that do not
    depend on the deal, such as the examples in /rules; fetch them before dealing. `max_lag` is the
    maximum age of a message, in moves.
    """
    positions = list(positions)
    example_lines = {line for text in example_texts for line in text.splitlines()}
    card_message_count = 0
    for seat, step, text in messages:
        if positions[step].result:
            continue  # the seed is public once the game is over
        recipient = "the group" if seat is None else f"seat {seat}"
        assert not seed or seed not in text, f"{recipient} got the seed at move {step}:\n{text}"
        named_cards = find_cards(
            "\n".join(line for line in text.splitlines() if line not in example_lines)
        )
        card_message_count += bool(named_cards)
        recent_positions = positions[max(0, step - max_lag) : step + 1]
        if not any(
            named_cards <= get_visible_cards(game, seat) for game in reversed(recent_positions)
        ):
            hidden_cards = " ".join(sorted(named_cards - get_visible_cards(positions[step], seat)))
            raise AssertionError(
                f"{recipient} was sent the hidden cards {hidden_cards} at move {step}:\n{text}"
            )
    return card_message_count
