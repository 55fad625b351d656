"""The heuristic DOS players, and every level's policy for calls and catches."""

from collections.abc import Iterable
from random import Random

from engine.cards import ANY_NUMBER, WILD_COLOUR, Card
from engine.dos.rules import earns_bonus
from engine.dos.view import DosView
from engine.moves import Move


def choose_easy_move(view: DosView, rng: Random) -> Move:
    """Match whenever possible, often not optimally, and lay a random plain card."""
    if matches := _filter_moves(view, "match"):
        return max(matches, key=count_shed_cards) if rng.random() < 0.4 else rng.choice(matches)
    if lays := _filter_moves(view, "lay"):
        return rng.choice([lay for lay in lays if not is_wild(lay.cards[0])] or lays)
    return view.legal[0]


def choose_normal_move(view: DosView, rng: Random) -> Move:
    """Shed the most cards for the fewest wilds."""
    if matches := _filter_moves(view, "match"):
        return max(matches, key=lambda m: count_shed_cards(m) - 0.7 * sum(map(is_wild, m.cards)))
    if lays := _filter_moves(view, "lay"):
        return max(lays, key=_get_plain_number)
    return view.legal[0]


def choose_greedy_move(view: DosView, rng: Random) -> Move:
    """Shed the most cards, and lay the highest plain card. This is the arena's fixed baseline."""
    return _rank_greedily(view.legal)[0]


def choose_noisy_move(view: DosView, rng: Random) -> Move:
    """Play greedily with random tie-breaks, and the second-best move with probability 0.2."""
    moves = _rank_greedily(rng.sample(view.legal, len(view.legal)))
    return moves[len(moves) > 1 and rng.random() < 0.2]


def _rank_greedily(moves: Iterable[Move]) -> list[Move]:
    def get_priority(move: Move) -> tuple[int, int]:
        if move.on:
            return 2, count_shed_cards(move)
        return (1, _get_plain_number(move)) if move.cards else (0, 0)

    return sorted(moves, key=get_priority, reverse=True)


def _get_plain_number(lay: Move) -> int:
    return 0 if is_wild(lay.cards[0]) else lay.cards[0].rank


def count_shed_cards(match: Move) -> int:
    """Return the number of cards that `match` sheds, including its bonus."""
    return len(match.cards) + earns_bonus(match)


def is_wild(card: Card) -> bool:
    return card.suit == WILD_COLOUR or card.rank == ANY_NUMBER


def _filter_moves(view: DosView, verb: str) -> list[Move]:
    return [move for move in view.legal if move.verb == verb]


# For each player: the probabilities of missing its own call and of missing a catch.
_MISS_PROBABILITIES = {"easy": (0.3, 0.5), "greedy": (0, 1), "noisy": (0, 1)}


def choose_call_or_catch(view: DosView, player: str, seed: int) -> Move | None:
    """Return a call, a catch or None. Misses are seeded per exposure, so a retry repeats them."""
    call_miss_probability, catch_miss_probability = _MISS_PROBABILITIES.get(player, (0, 0))
    for verb, miss_probability in (
        ("dos", call_miss_probability),
        ("catch", catch_miss_probability),
    ):
        for move in view.legal:
            if move.verb == verb:
                seat = view.seat if move.seat is None else move.seat
                assert seat is not None
                if Random(f"{seed}:{seat}:{view.exposed[seat]}").random() >= miss_probability:
                    return move
    return None
