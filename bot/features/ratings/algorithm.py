"""Computes how one game changes its players' ratings."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from math import hypot, sqrt
from statistics import fmean

from openskill.models import BradleyTerryFull

from bot.features.ratings.models import PlayerResult

# The Bradley-Terry model's parameters, in rating points. With this `BETA`, a lead of 200 points
# between established players predicts three wins in four, as in chess.
INITIAL_MEAN = 1500.0
INITIAL_SIGMA = 120.0
BETA = 115.0
TAU = 6.0
PROVISIONAL_GAME_COUNT = 5


@dataclass(frozen=True, slots=True)
class Score:
    """One person's rating and totals on one leaderboard. `doubt` is the model's sigma."""

    mean: float = INITIAL_MEAN
    doubt: float = INITIAL_SIGMA
    games: int = 0
    wins: int = 0
    duraks: int = 0

    @property
    def points(self) -> int:
        return round(self.mean)

    @property
    def is_provisional(self) -> bool:
        return self.games < PROVISIONAL_GAME_COUNT


def rate_game(
    scores: Mapping[int, Score], player_results: Sequence[PlayerResult]
) -> dict[int, Score]:
    """Return the new score of each person in `player_results`. The changes sum to zero."""
    before = {result.person: scores.get(result.person, Score()) for result in player_results}
    # A player who resigned ranks below their partner, and so forms a separate team.
    teams: dict[tuple[int, int], list[PlayerResult]] = {}
    for result in sorted(player_results, key=lambda result: result.seat):
        teams.setdefault((result.side, result.place), []).append(result)

    # A team is rated as one player with its mean rating, because the model would sum its members.
    # All teams get the same sigma; otherwise a new and an established player could inflate each
    # other's ratings.
    model = BradleyTerryFull(mu=INITIAL_MEAN, sigma=INITIAL_SIGMA, beta=BETA, tau=TAU)
    sigma = fmean(score.doubt for score in before.values())
    means = [fmean(before[result.person].mean for result in team) for team in teams.values()]
    team_ratings = model.rate(
        [[model.rating(mean, sigma)] for mean in means], ranks=[position for _, position in teams]
    )

    # The model counts a full win over each opponent, so scale down the changes at large tables.
    scale = min(map(len, teams.values())) / sqrt(len(teams) - 1)
    after = {}
    for team, mean, (rating,) in zip(teams.values(), means, team_ratings, strict=True):
        for result in team:
            score = before[result.person]
            after[result.person] = Score(
                mean=score.mean + (rating.mu - mean) * scale / len(team),
                doubt=hypot(score.doubt, TAU) * rating.sigma / hypot(sigma, TAU),
                games=score.games + 1,
                wins=score.wins + result.won,
                duraks=score.duraks + result.durak,
            )
    return after


def deduct_surplus(
    before: Mapping[int, Score], after: Mapping[int, Score], newcomer_ids: Set[int], surplus: float
) -> dict[int, Score]:
    """Deduct the points that `newcomer_ids` lost from the winners' gains, up to `surplus`.

    Erasing a person removes their losses from the leaderboard, and leaves the points that others
    won from them as a surplus. Without this deduction, they could inflate ratings by registering
    and losing again.
    """
    deltas = {
        person_id: after[person_id].mean - before.get(person_id, Score()).mean
        for person_id in after
    }
    points_lost = -sum(min(0.0, deltas[person_id]) for person_id in sorted(newcomer_ids))
    points_won = sum(max(0.0, delta) for delta in deltas.values())
    if min(surplus, points_lost, points_won) <= 0:
        return dict(after)
    deducted_fraction = min(surplus, points_lost) / points_won
    return {
        person_id: replace(score, mean=score.mean - deducted_fraction * max(0.0, deltas[person_id]))
        for person_id, score in after.items()
    }
