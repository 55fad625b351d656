"""Measure the accuracy of each category of advice, and the CPU time of a review.

`python -m benchmarks.review [GAMES [SEED]]` plays GAMES games at each DOS table below and three
times as many at each Durak table, between players who make mistakes, and reviews one seat of each
game. Each advised move and the move actually played are then played out over new deals consistent
with that seat's view. The advice is correct if its mean outcome is better.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from math import sqrt
from random import Random
from statistics import fmean, median
from time import process_time
from typing import Any, NamedTuple

import engine
from engine.ai.dos import heuristics as dos
from engine.ai.durak import heuristics as durak
from engine.ai.players import Player, choose_player_move, evaluate_moves
from engine.analysis import MoveAnnotation, compute_hint, review_game
from engine.analysis.advice import SUPPRESSED_REASONS
from engine.analysis.comparison import Policy, compute_mean_and_error, generate_score_gains
from engine.analysis.dos import CALL_OR_CATCH_VERBS
from engine.record import generate_positions

GAME_COUNT = 8
_PODKIDNOY = {"attackers": "all", "throw_in": "free"}
_PEREVODNOY = {**_PODKIDNOY, "transfer": True}
_TableSpec = tuple[str, int, dict[str, Any]]
_DURAK_SPECS: tuple[_TableSpec, ...] = (
    ("durak", 2, {}),
    ("durak", 2, _PEREVODNOY),
    ("durak", 3, {}),
    ("durak", 4, _PEREVODNOY),
    ("durak", 4, {"teams": True}),
    ("durak", 6, _PODKIDNOY),
)
_DOS_SPECS: tuple[_TableSpec, ...] = (("dos", 2, {}), ("dos", 4, {}))
TABLE_SPECS = 3 * _DURAK_SPECS + _DOS_SPECS  # A Durak game is far shorter and yields less advice.
_PLAYER_LEVELS = ("easy", "normal", "noisy")
_PLAYER_RANDOM_RATE = 0.08  # The probability of a random move.
# Without random moves in the evaluation policy, a position with few hidden cards would have only a
# few distinct playouts.
_POLICY_RANDOM_RATE = 0.04
_HEURISTIC_PLAYERS: dict[str, Player] = {
    "durak": durak.choose_normal_move,
    "dos": dos.choose_normal_move,
}
_Z_SCORE = 1.96  # For a 95% confidence interval.


def choose_heuristic_move(game: engine.Game, seat: int, rng: Random) -> engine.Move:
    """Choose as the normal player does; the review's playouts use separate, similar heuristics."""
    if len(legal := game.legal_moves(seat)) == 1:
        return legal[0]
    if rng.random() < _POLICY_RANDOM_RATE:
        return rng.choice(legal)
    return _HEURISTIC_PLAYERS[game.name](game.view(seat), rng) or legal[-1]


def choose_network_move(game: engine.Game, seat: int, rng: Random) -> engine.Move:
    """Choose as the hard player does, but without its search, which would be too slow here."""
    legal = [move for move in game.legal_moves(seat) if move.verb not in CALL_OR_CATCH_VERBS]
    if len(legal) == 1 or rng.random() < _POLICY_RANDOM_RATE:
        return rng.choice(legal)
    return next(iter(evaluate_moves(game.view(seat))))


class AdviceEvaluator(NamedTuple):
    """Plays `policy` in every seat, stopping once the mean gain exceeds three standard errors."""

    policy: Policy
    batch_size: int  # Deals between two significance checks.
    max_samples: int  # The maximum number of deals.
    sampling_interval: int  # One in this many annotations per category is evaluated.

    def estimate_gain(self, game: engine.Game, annotation: MoveAnnotation) -> float:
        assert annotation.better_move
        rng = Random(f"judge {annotation.move_number}")
        gain_stream = generate_score_gains(
            game, annotation.seat, annotation.better_move, annotation.played_move, rng, self.policy
        )
        samples: list[float] = []
        while True:
            samples += islice(gain_stream, self.batch_size)
            gain, standard_error = compute_mean_and_error(samples)
            if abs(gain) > 3 * standard_error or len(samples) >= self.max_samples:
                return gain


EVALUATORS = {
    "rules of thumb": AdviceEvaluator(choose_heuristic_move, 100, 1000, 1),
    "network": AdviceEvaluator(choose_network_move, 25, 150, 2),
}


def generate_record(
    game_type: str, player_count: int, rules: dict[str, Any], seed: str
) -> dict[str, Any]:
    record = {"format": 1, "game": game_type, "players": player_count, "seed": seed, "rules": rules}
    game, rng, moves = engine.replay(record), Random(seed), []
    levels = [rng.choice(_PLAYER_LEVELS) for _ in range(player_count)]
    while not game.result:
        seat = game.waiting_on[0]
        view = game.view(seat)
        move = (
            rng.choice(view.legal)
            if rng.random() < _PLAYER_RANDOM_RATE
            else choose_player_move(view, levels[seat], 0)
        )
        assert move
        game = game.play(seat, move)
        moves.append(f"{seat} {move}")
    return record | {"moves": moves}


def run(game_count: int = GAME_COUNT, seed: str = "figures") -> Iterator[tuple[str, str]]:
    results_by_category: dict[str, list[dict[str, float]]] = defaultdict(list)
    durations: dict[str, list[float]] = defaultdict(list)
    annotated_count = unsolved_count = 0
    for game_index in range(game_count):
        for table_index, (game_type, player_count, rules) in enumerate(TABLE_SPECS):
            record = generate_record(
                game_type, player_count, rules, f"{seed}-{table_index}-{game_index}"
            )
            history = list(generate_positions(record))
            hint_position, started_at = Random(game_index).choice(history[:-1]), process_time()
            compute_hint(hint_position, hint_position.waiting_on[0])
            durations[f"hints in {game_type}"].append(process_time() - started_at)
            started_at = process_time()
            game_review = review_game(record, [0], suppressed_reasons=())
            durations[f"reviews of {game_type}"].append(process_time() - started_at)
            annotated_count += any(
                annotation.reason not in SUPPRESSED_REASONS
                for annotation in game_review.annotations
            )
            unsolved_count += bool(game_review.unchecked_move_numbers)
            for annotation in (
                annotation for annotation in game_review.annotations if not annotation.is_proven
            ):
                visibility = "withheld" if annotation.reason in SUPPRESSED_REASONS else "shown"
                category_results = results_by_category[
                    category := f"{game_type}, {visibility}, {annotation.reason}"
                ]
                estimates = {
                    label: evaluator.estimate_gain(history[annotation.move_number - 1], annotation)
                    for label, evaluator in EVALUATORS.items()
                    if len(category_results) % evaluator.sampling_interval == 0
                }
                category_results.append(estimates)
                results_by_category[f"{game_type}, {visibility}, all"].append(estimates)
                location = (
                    f"{record['seed']} move {annotation.move_number} ({annotation.severity:.2f})"
                )
                print(location, category, estimates, file=sys.stderr)
    for label, samples in sorted(durations.items()):
        summary = f"median {median(samples):.2f} s, most {max(samples):.1f} s of CPU"
        yield f"{len(samples)} {label}", summary
    yield "Reviews with a note", str(annotated_count)
    yield "Reviews with an ending too big to solve", str(unsolved_count)
    for category, results in sorted(results_by_category.items()):
        gains_by_evaluator = {
            label: [result[label] for result in results if label in result] for label in EVALUATORS
        }
        yield (
            category,
            "; ".join(
                f"{label} {format_accuracy(gain_values)}"
                for label, gain_values in gains_by_evaluator.items()
            ),
        )


def format_accuracy(gain_values: Sequence[float]) -> str:
    """Format the number of positive `gain_values`, with its Wilson score interval."""
    correct_count, total_count = sum(gain > 0 for gain in gain_values), len(gain_values)
    center, scale = correct_count + _Z_SCORE**2 / 2, total_count + _Z_SCORE**2
    half_width = _Z_SCORE * sqrt(
        correct_count * (total_count - correct_count) / total_count + _Z_SCORE**2 / 4
    )
    low, high = max(0.0, center - half_width) / scale, (center + half_width) / scale
    return (
        f"{correct_count} of {total_count} ({low:.0%} to {high:.0%}), mean gain "
        f"{fmean(gain_values):.2f}"
    )


if __name__ == "__main__":
    for label, measurement in run(int(sys.argv[1]) if sys.argv[1:] else GAME_COUNT, *sys.argv[2:3]):
        print(f"{label}: {measurement}", flush=True)
