"""Matches between computer players, and their statistics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean, variance
from typing import NamedTuple

from engine.ai.players import choose_player_move
from engine.game import Game, Result, RuleValue
from engine.record import replay

_Z_SCORE = 1.96


class PlayerResult(NamedTuple):
    """One player's result in one game."""

    player: str
    score: float  # the fraction of opponents beaten; a tie counts as half
    is_durak: bool
    decision_count: int  # decisions with more than one legal move
    cpu_seconds: float  # total over those decisions


class PlayerSummary(NamedTuple):
    """One player's results in a match. Each list has one mean for each deal."""

    scores: list[float]
    durak_rates: list[float]
    cpu_seconds_per_decision: float


@dataclass(frozen=True, slots=True)
class ArenaMatch:
    game_type: str
    players: tuple[str, ...]
    deal_count: int
    seed: str
    rules: dict[str, RuleValue]
    get_cpu_seconds: Callable[[], float]  # injected, because the engine reads no clock

    def play_deal(self, deal_index: int) -> list[PlayerResult]:
        """Play deal `deal_index` once for each rotation of the players."""
        initial_game = self.create_game(deal_index)
        rng = Random(f"players:{self.seed}:{deal_index}")
        results = []
        for rotation in range(len(self.players)):
            seating = self.players[rotation:] + self.players[:rotation]
            results += self._play_game(
                initial_game, seating, [rng.getrandbits(63) for _ in seating]
            )
        return results

    def create_game(self, deal_index: int) -> Game:
        """Deal game `deal_index`. Raises `BadRecord` if the match's parameters are invalid."""
        record = {
            "format": 1,
            "game": self.game_type,
            "players": len(self.players),
            "seed": f"{self.seed}:{deal_index}",
            "rules": self.rules,
        }
        return replay(record)

    def _play_game(
        self, game: Game, seating: tuple[str, ...], seeds: list[int]
    ) -> list[PlayerResult]:
        decision_counts, cpu_seconds = [0] * len(seating), [0.0] * len(seating)
        while not game.result:
            for seat in list_seats_by_priority(game):
                view, started_at = game.view(seat), self.get_cpu_seconds()
                move = choose_player_move(view, seating[seat], seeds[seat])
                if len(view.legal) > 1:
                    decision_counts[seat] += 1
                    cpu_seconds[seat] += self.get_cpu_seconds() - started_at
                if move:
                    game = game.play(seat, move)
                    break
        result, has_teams = game.result, bool(self.rules.get("teams"))
        return [
            PlayerResult(
                name,
                compute_score(result, s, has_teams),
                s in result.durak,
                decision_counts[s],
                cpu_seconds[s],
            )
            for s, name in enumerate(seating)
        ]


def compute_score(result: Result, seat: int, has_teams: bool) -> float:
    seat_position, side_count = result.places[seat], 2 if has_teams else len(result.places)
    opponent_positions = [
        position
        for other_seat, position in enumerate(result.places)
        if (other_seat - seat) % side_count
    ]
    return sum(
        (seat_position < position) + (seat_position == position) / 2
        for position in opponent_positions
    ) / len(opponent_positions)


def list_seats_by_priority(game: Game) -> list[int]:
    """Return the seats that can move: DOS calls first, then out-of-turn moves, then the rest."""
    moves_by_seat = {
        seat: moves for seat in range(game.players) if (moves := game.legal_moves(seat))
    }
    return sorted(
        moves_by_seat,
        key=lambda s: (all(move.verb != "dos" for move in moves_by_seat[s]), s in game.waiting_on),
    )


def summarize_player(player: str, deals: list[list[PlayerResult]]) -> PlayerSummary:
    player_deals = [[result for result in deal if result.player == player] for deal in deals]
    results = [result for deal in player_deals for result in deal]
    decision_count = sum(result.decision_count for result in results)
    return PlayerSummary(
        [fmean(result.score for result in deal) for deal in player_deals],
        [fmean(result.is_durak for result in deal) for deal in player_deals],
        sum(result.cpu_seconds for result in results) / max(decision_count, 1),
    )


def compute_wilson_interval(deal_scores: Sequence[float]) -> tuple[float, float]:
    """Return the 95% Wilson interval for the mean of `deal_scores`, one proportion per deal.

    A deal's games use the same cards, so they are not independent trials. The effective sample size
    is estimated from the variance between deals.
    """
    proportion, sample_size = fmean(deal_scores), float(len(deal_scores))
    if sample_size > 1 and (sample_variance := variance(deal_scores)) > 1e-9:
        sample_size *= proportion * (1 - proportion) / sample_variance
    centre = proportion + _Z_SCORE**2 / (2 * sample_size)
    margin = (
        _Z_SCORE
        * (proportion * (1 - proportion) / sample_size + (_Z_SCORE / (2 * sample_size)) ** 2) ** 0.5
    )
    scale = 1 + _Z_SCORE**2 / sample_size
    return max((centre - margin) / scale, 0.0), min((centre + margin) / scale, 1.0)
