"""Durak analysis: the playout policy, and the metrics at the end of a bout."""

from collections.abc import Iterator, Sequence
from functools import cache
from statistics import fmean

from engine.ai.durak.heuristics import get_card_cost
from engine.analysis.models import Reason
from engine.cards import DURAK_CARDS, Card
from engine.durak import Durak
from engine.durak.rules import HAND_SIZE
from engine.moves import Move

# The minimum reportable mean difference in each metric, in order of priority.
MIN_DIFFERENCES = {
    Reason.AVOIDS_TAKING: 0.1,
    Reason.FORCES_TAKING: 0.1,
    Reason.KEEPS_TRUMPS: 0.2,
    Reason.SHEDS: 0.4,
    Reason.KEEPS_HIGH_CARDS: 0.8,
    Reason.KEEPS_PAIRS: 0.7,
}
_MIN_HIGH_RANK = 13  # kings and aces are not thrown in while the stock is large
_TAKE_EVENT = "picked_up"


@cache
def _get_card_costs(trump: str) -> dict[Card, int]:
    return {card: get_card_cost(card, trump) for card in DURAK_CARDS}


def rank_playout_moves(game: Durak, seat: int) -> Sequence[Move]:
    """Return the playout policy's moves, best first, using only what `seat` can see."""
    legal = game.legal_moves(seat)
    if len(legal) == 1:
        return legal
    costs = _get_card_costs(game.trump)
    if not game.table:
        hand_costs = [costs[card] for card in game.hands[seat]]
        pair_bonus = 1.5 if game.stock else 5
        return sorted(
            legal,
            key=lambda m: costs[m.cards[0]] - pair_bonus * hand_costs.count(costs[m.cards[0]]),
        )
    *plays, take_or_pass = legal
    if seat == game.defender:
        if len(game.unbeaten) > 1 and len({m.on for m in plays if m.on}) < len(game.unbeaten):
            plays = [move for move in plays if not move.on]
        return [*sorted(plays, key=lambda move: _get_defence_cost(game, move)), take_or_pass]
    move = min(plays, key=lambda move: costs[move.cards[0]])
    card = move.cards[0]
    if card.suit == game.trump:
        should_throw_in = not game.stock and (not game.taken or len(game.hands[seat]) == 1)
    else:
        should_throw_in = card.rank < _MIN_HIGH_RANK or len(game.stock) < HAND_SIZE
    return (move, take_or_pass) if should_throw_in else (take_or_pass, move)


def _get_defence_cost(game: Durak, move: Move) -> float:
    card = move.cards[0]
    if move.verb == "show":
        return 0
    # A rank that is already on the table lets nothing new be thrown in.
    return _get_card_costs(game.trump)[card] - 2.5 * (card.rank in game.ranks)


def get_final_score(start: Durak, game: Durak, seat: int) -> float | None:
    """Return the fraction of opponents that `seat` beats, or None until that is final."""
    if game.result:
        places: tuple[int | None, ...] = game.result.places
    elif game.places[seat] and not game.rules.teams:
        places = game.places
    else:
        return None
    own_position, last_position = places[seat] or 0, game.players + 1
    opponent_positions = [
        position or last_position
        for other, position in enumerate(places)
        if _is_opponent(game, seat, other)
    ]
    return sum(
        (position > own_position) + (position == own_position) / 2
        for position in opponent_positions
    ) / len(opponent_positions)


def _is_opponent(game: Durak, seat: int, other: int) -> bool:
    return (other - seat) % (2 if game.rules.teams else game.players) > 0


def measure_playout(playout: Iterator[Durak], seat: int) -> dict[Reason, float]:
    """Return the metrics of `seat` after the first bout of `playout`, ignoring drawn cards."""
    start = next(playout)
    end = next(game for game in playout if game.result or game.turn > start.turn)
    taker = next(
        (
            event.seat
            for event in end.log
            if event.step == end.step and event.move.verb == _TAKE_EVENT
        ),
        None,
    )
    kept = [card for card in end.hands[seat] if card not in start.stock]
    costs = _get_card_costs(start.trump)
    cheapest = min(map(costs.__getitem__, start.hands[seat]))
    spent = [costs[card] for card in start.hands[seat] if card not in kept]
    ranks = [card.rank for card in kept if card in start.hands[seat]]
    return {
        Reason.AVOIDS_TAKING: taker != seat,
        Reason.FORCES_TAKING: taker is not None and _is_opponent(start, seat, taker),
        Reason.KEEPS_TRUMPS: sum(card.suit == start.trump for card in kept),
        Reason.SHEDS: -len(kept),
        Reason.KEEPS_HIGH_CARDS: -fmean(spent or [cheapest]),
        Reason.KEEPS_PAIRS: len(set(ranks)) < len(ranks),
    }
