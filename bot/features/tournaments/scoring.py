"""Computes the points of a tournament game, and the standings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations

from bot.features.tables.models import Stage
from bot.features.tournaments.models import Pairing, Tournament, TournamentStanding

MAX_GAME_POINTS = 12  # for beating every opponent; divisible by 1 to 4 opponents


def compute_points(positions: Sequence[int]) -> list[int]:
    """Return the points by seat.

    They sum to zero, so a late start or a small table costs nothing.
    """
    per_opponent = MAX_GAME_POINTS // (len(positions) - 1)
    return [
        per_opponent
        * sum(_compare_positions(position, other_position) for other_position in positions)
        for position in positions
    ]


def _compare_positions(position: int, other_position: int) -> int:
    return (position < other_position) - (position > other_position)


def rank_players(
    person_ids: Iterable[int], pairings: Iterable[Pairing]
) -> list[TournamentStanding]:
    """Rank by points, then by head-to-head results among tied players, then by wins."""
    scored_pairings = [pairing for pairing in pairings if pairing.finish_positions]
    points, game_counts, win_counts, head_to_head = (Counter[int]() for _ in range(4))
    for pairing in scored_pairings:
        positions = pairing.finish_positions
        for person_id, position, game_points in zip(
            pairing.person_ids, positions, compute_points(positions), strict=True
        ):
            points[person_id] += game_points
            game_counts[person_id] += 1
            win_counts[person_id] += position == min(positions) < max(positions)
    for pairing in scored_pairings:
        results = zip(pairing.person_ids, pairing.finish_positions, strict=True)
        for (person_id, own_position), (opponent_id, other_position) in permutations(results, 2):
            if points[person_id] == points[opponent_id]:
                head_to_head[person_id] += _compare_positions(own_position, other_position)
    sort_keys = {id_: (-points[id_], -head_to_head[id_], -win_counts[id_]) for id_ in person_ids}
    sorted_keys = sorted(sort_keys.values())
    return [
        TournamentStanding(
            sorted_keys.index(sort_keys[id_]) + 1,
            id_,
            points[id_],
            game_counts[id_],
            win_counts[id_],
        )
        for id_ in sorted(sort_keys, key=sort_keys.__getitem__)
    ]


def compute_standings(tournament: Tournament) -> list[TournamentStanding]:
    """Return the standings. Final standings omit entrants who finished no game."""
    person_ids = [entrant.person.id for entrant in tournament.entrants]
    if tournament.stage is Stage.OVER:
        played_ids = {
            person_id
            for p in tournament.pairings
            if p.finish_positions
            for person_id in p.person_ids
        }
        person_ids = [person_id for person_id in person_ids if person_id in played_ids]
    return rank_players(person_ids, tournament.pairings)


def list_champions(standings: Sequence[TournamentStanding]) -> list[int]:
    """Return the ids of the players ranked first, or an empty list if all players are tied."""
    winner_ids = [row.person_id for row in standings if row.rank == 1]
    return winner_ids if len(winner_ids) < len(standings) else []
