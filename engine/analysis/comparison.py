"""Comparison of two moves by paired playouts, over deals sampled from one seat's view."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from math import sqrt
from random import Random
from statistics import fmean
from typing import Any, Protocol

from engine.analysis import dos, durak
from engine.analysis.models import Reason
from engine.cards import Card, Cards, sort_cards
from engine.dos import Dos
from engine.durak import Durak
from engine.game import Game
from engine.moves import Move

SECOND_CHOICE_PROBABILITY = 0.1  # randomizes playouts, so no result rests on one heuristic
_REASON_DEAL_COUNT = 80
_MAX_EFFECT_SIZE = 2  # in MIN_DIFFERENCES; of reasons that reach it, the first is chosen

type Policy = Callable[[Game, int, Random], Move]


class _PlayoutModel(Protocol):
    @property
    def MIN_DIFFERENCES(self) -> Mapping[Reason, float]: ...  # noqa: N802

    def rank_playout_moves(self, game: Any, seat: int) -> Sequence[Move]: ...

    def get_final_score(self, start: Any, game: Any, seat: int) -> float | None: ...

    def measure_playout(self, playout: Iterator[Any], seat: int) -> dict[Reason, float]: ...


_PLAYOUT_MODELS: dict[str, _PlayoutModel] = {"durak": durak, "dos": dos}


def choose_playout_move(game: Game, seat: int, rng: Random) -> Move:
    moves = _PLAYOUT_MODELS[game.name].rank_playout_moves(game, seat)
    return moves[len(moves) > 1 and rng.random() < SECOND_CHOICE_PROBABILITY]


def generate_score_gains(
    game: Game,
    seat: int,
    move: Move,
    other_move: Move,
    rng: Random,
    policy: Policy = choose_playout_move,
) -> Iterator[float]:
    """Yield, for each sampled deal, the final score after `move` minus that after `other_move`."""
    get_final_score = _PLAYOUT_MODELS[game.name].get_final_score

    def score_playout(playout: Iterator[Game]) -> float:
        return next(
            score
            for position in playout
            if (score := get_final_score(game, position, seat)) is not None
        )

    for first, second in _generate_playout_pairs(game, seat, move, other_move, rng, policy):
        yield score_playout(first) - score_playout(second)


def find_reason(game: Game, seat: int, move: Move, other_move: Move, rng: Random) -> Reason:
    """Return the short-term metric in which `move` exceeds `other_move` most significantly."""
    model = _PLAYOUT_MODELS[game.name]
    pairs = _generate_playout_pairs(game, seat, move, other_move, rng, choose_playout_move)
    metrics = [
        [model.measure_playout(playout, seat) for playout in next(pairs)]
        for _ in range(_REASON_DEAL_COUNT)
    ]
    effect_sizes = {Reason.LONG_RUN: 1.0}
    for reason, min_difference in model.MIN_DIFFERENCES.items():
        mean, standard_error = compute_mean_and_error(
            [first[reason] - second[reason] for first, second in metrics]
        )
        if mean > 2.5 * standard_error:
            effect_sizes[reason] = min(mean / min_difference, _MAX_EFFECT_SIZE)
    return max(effect_sizes, key=effect_sizes.__getitem__)


def compute_mean_and_error(samples: Sequence[float]) -> tuple[float, float]:
    """Return the mean of `samples` and its standard error."""
    mean, count = fmean(samples), len(samples)
    return mean, sqrt(sum((sample - mean) ** 2 for sample in samples) / (count * (count - 1)))


def _generate_playout_pairs(
    game: Game, seat: int, move: Move, other_move: Move, rng: Random, policy: Policy
) -> Iterator[list[Iterator[Game]]]:
    while True:
        deal, seed = resample_hidden_cards(game, seat, rng), rng.random()
        yield [
            _generate_playout(deal, seat, first, Random(seed), policy)
            for first in (move, other_move)
        ]


def _generate_playout(
    game: Game, seat: int, move: Move, rng: Random, policy: Policy
) -> Iterator[Game]:
    yield game
    while True:
        game = game.play(seat, move)
        yield game
        seat = game.waiting_on[0]
        move = policy(game, seat, rng)


def _get_public_cards(game: Game) -> frozenset[Card]:
    return game.shown if isinstance(game, Durak) else frozenset()


def list_hidden_cards(game: Game, seat: int) -> Cards:
    """Return the cards whose location `seat` cannot know."""
    public_cards = _get_public_cards(game)
    card_groups = (*game.hands[:seat], *game.hands[seat + 1 :], game.stock)
    return sort_cards(
        card for card_group in card_groups for card in card_group if card not in public_cards
    )


def resample_hidden_cards[G: Game](game: G, seat: int, rng: Random) -> G:
    """Return a copy of `game` in which all state hidden from `seat` is resampled."""
    public_cards, card_groups = _get_public_cards(game), [*game.hands, game.stock]
    other_indexes = [index for index in range(len(card_groups)) if index != seat]
    hidden = list(list_hidden_cards(game, seat))
    rng.shuffle(hidden)
    for index in other_indexes:
        known = [card for card in card_groups[index] if card in public_cards]
        # The stock's only known card is the trump at its bottom.
        card_groups[index] = (
            *(hidden.pop() for _ in range(len(card_groups[index]) - len(known))),
            *known,
        )
    resampled = copy(game)
    resampled.hands, resampled.stock = tuple(map(sort_cards, card_groups[:-1])), card_groups[-1]
    if isinstance(resampled, Dos):
        resampled.seed = f"{rng.getrandbits(64):x}"
        resampled.drawn = resampled.drawn if resampled.player == seat else None
    resampled.legal_moves(seat)  # overwrites the legal move cache, which may be another seat's
    return resampled
