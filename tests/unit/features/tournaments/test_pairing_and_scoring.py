"""Pairing, scoring and the operations, as pure functions."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.core import Channel, Person, User
from bot.core.errors import CommandError
from bot.features.tables.models import Stage, TableLocation, TableSettings
from bot.features.tournaments import operations, pairing, scoring
from bot.features.tournaments.models import Entrant, Pairing, Tournament
from bot.features.tournaments.pairing import DEAL_DELAY_SECONDS, WAIT_TIMEOUT_SECONDS
from bot.games import GAME_DEFINITIONS

deterministic = settings(max_examples=30, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)
DURAK_TABLE_SIZES, DOS_TABLE_SIZES = range(2, 7), range(2, 5)


def build_pairings(*tables):
    """Build finished pairings from `tables`, each listing person ids in finishing order."""
    return [
        Pairing(str(n), n, people, tuple(range(1, len(people) + 1)), 0.0)
        for n, people in enumerate(tables, 1)
    ]


def build_random_pairings(rng, people, game_count):
    pairings = build_pairings(
        *(rng.sample(people, min(len(people), rng.randint(2, 5))) for _ in range(game_count))
    )
    return [
        replace(g, finish_positions=tuple(rng.randint(1, 4) for _ in g.person_ids))
        for g in pairings
    ]


def compute_ranks(*tables, people=None):
    people = people or sorted({person for table in tables for person in table})
    return {
        standing.person_id: standing.rank
        for standing in scoring.rank_players(people, build_pairings(*tables))
    }


def build_entrant(person_id, **fields):
    return Entrant(Person(person_id, User("chat", str(person_id)), f"P{person_id}"), **fields)


# Scoring


@pytest.mark.parametrize(
    ("finish_positions", "points"),
    [
        ([1, 2], [12, -12]),
        ([2, 3, 1], [0, -12, 12]),
        ([1, 2, 3, 4], [12, 4, -4, -12]),
        ([1, 2, 3, 4, 5], [12, 6, 0, -6, -12]),
        ([1, 1, 1, 4], [4, 4, 4, -12]),
        ([1, 1], [0, 0]),
    ],
)
def test_points_scale_from_minus_12_to_12_by_opponents_beaten(finish_positions, points):
    assert scoring.compute_points(finish_positions) == points


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_points_sum_to_zero_and_follow_finish_order(size):
    for finish_positions in product(range(1, size + 1), repeat=size):
        points = scoring.compute_points(finish_positions)
        assert sum(points) == 0 and max(map(abs, points)) <= scoring.MAX_GAME_POINTS
        for a, b in combinations(range(size), 2):
            assert (finish_positions[a] < finish_positions[b]) == (points[a] > points[b])
            assert (finish_positions[a] == finish_positions[b]) == (points[a] == points[b])


def test_tie_is_broken_by_head_to_head_before_win_count():
    # Players 1 and 2 both have 0 points. Only 2 has won a game, but 1 finished ahead of 2.
    ranks = compute_ranks((3, 1, 2), (2, 4))
    assert ranks == {3: 1, 1: 2, 2: 3, 4: 4}


def test_tie_without_head_to_head_is_broken_by_win_count_or_shared():
    ranks = compute_ranks((1, 3), (4, 1), (5, 2, 6))
    assert ranks[1] < ranks[2] and ranks[4] == ranks[5] == 1 and ranks[1] == 3


def test_tied_leaders_share_title_unless_all_players_tie():
    assert scoring.list_champions(
        scoring.rank_players([1, 2, 3, 4], build_pairings((1, 2), (3, 4)))
    ) == [1, 3]
    assert (
        scoring.list_champions(scoring.rank_players([1, 2], build_pairings((1, 2), (2, 1)))) == []
    )


@deterministic
@given(seeds, st.integers(2, 12), st.integers(0, 15))
def test_standings_are_sorted_by_points_regardless_of_input_order(seed, size, game_count):
    rng, people = Random(seed), list(range(size))
    pairings = build_random_pairings(rng, people, game_count)
    standings = scoring.rank_players(people, pairings)
    assert sum(row.points for row in standings) == 0 and len(standings) == size
    assert [row.points for row in standings] == sorted(
        (row.points for row in standings), reverse=True
    )
    assert all(
        row.rank == 1 + sum(other.rank < row.rank for other in standings) for row in standings
    )
    shuffled = scoring.rank_players(rng.sample(people, size), rng.sample(pairings, game_count))
    assert set(shuffled) == set(standings)


# Pairing


@pytest.mark.parametrize("allowed_sizes", [DURAK_TABLE_SIZES, DOS_TABLE_SIZES])
def test_table_sizes_sum_to_player_count_and_differ_by_at_most_one(allowed_sizes):
    for player_count in range(2, 65):
        sizes = pairing.compute_table_sizes(player_count, allowed_sizes, is_large_field=False)
        assert sum(sizes) == player_count and max(sizes) - min(sizes) <= 1 and min(sizes) >= 2
        assert len(sizes) == (
            1 if player_count == 5 and 5 in allowed_sizes else -(-player_count // 4)
        )
        mixed_sizes = pairing.compute_table_sizes(player_count, allowed_sizes, is_large_field=True)
        assert mixed_sizes == {5: [3, 2], 8: [3, 3, 2]}.get(player_count, sizes)


def compute_repeat_cost(tables, history):
    """Compute the repeat-opponent cost of `tables`, independently of the code under test."""
    total = 0
    for a, b in (pair for table in tables for pair in combinations(table, 2)):
        last_games = [
            [g for g in history if person_id in g.person_ids][-1:] for person_id in (a, b)
        ]
        shared_games = [g for g in history if a in g.person_ids and b in g.person_ids]
        total += len(shared_games) ** 2 + 3 * any(
            last_game and last_game[0] in shared_games for last_game in last_games
        )
    return total


@deterministic
@given(seeds, st.integers(2, 11), st.integers(0, 12))
def test_pairing_seats_each_player_once_and_no_swap_lowers_cost(seed, size, game_count):
    people = list(range(size))
    history, sizes = (
        build_random_pairings(Random(seed), people, game_count),
        pairing.compute_table_sizes(size, DOS_TABLE_SIZES, False),
    )
    tables = pairing.assign_tables(people, history, sizes, str(seed))
    assert tables == pairing.assign_tables(people, history, sizes, str(seed))
    assert sorted(sum(tables, ())) == people and list(map(len, tables)) == sizes
    min_cost = compute_repeat_cost(tables, history)
    for a, b in combinations(people, 2):
        swapped = [[{a: b, b: a}.get(person, person) for person in table] for table in tables]
        assert compute_repeat_cost(swapped, history) >= min_cost


def test_sixteen_players_have_no_repeat_opponent_in_two_rounds():
    first_round = build_pairings(*(tuple(range(start, start + 4)) for start in range(0, 16, 4)))
    assert (
        compute_repeat_cost(
            pairing.assign_tables(range(16), first_round, [4] * 4, "seed"), first_round
        )
        == 0
    )


@pytest.mark.parametrize(
    ("playing_count", "waiting_since", "expected_deal_at"),
    [
        (0, [100], None),
        (0, [50, 100], 100 + DEAL_DELAY_SECONDS),
        (4, [50, 100], None),
        (4, [50, 50, 50, 100], None),  # A small tournament waits for the other table.
        (3, [50, 50, 50, 50, 100], None),
        (2, [50, 50, 50, 50, 50, 100], 100 + DEAL_DELAY_SECONDS),
        (8, [50, 100], None),
        (8, [50, 60, 100], 50 + WAIT_TIMEOUT_SECONDS),
        (8, [50, 50, 50, 50, 100, 900], 100 + DEAL_DELAY_SECONDS),
    ],
)
def test_next_deal_time_depends_on_playing_and_waiting_entrants(
    playing_count, waiting_since, expected_deal_at
):
    entrants = [
        build_entrant(n, waiting_since=since)
        for n, since in enumerate([0] * playing_count + waiting_since)
    ]
    entrants += [build_entrant(98, is_sitting_out=True), build_entrant(99, is_dm_closed=True)]
    running = (Pairing("t", 1, tuple(range(playing_count))),) * bool(playing_count)
    state = Tournament("c", "dos", TableLocation.from_chat(1), TableSettings("en"), 0, 60, 0.0)
    assert (
        pairing.get_next_deal_time(replace(state, entrants=tuple(entrants), pairings=running))
        == expected_deal_at
    )


# Complete tournaments


@deterministic
@given(seeds, st.integers(4, 20), st.sampled_from(list(GAME_DEFINITIONS)))
def test_random_joins_and_leaves_seat_every_waiting_player_exactly_once(seed, size, game_type):
    rng, now, people = Random(seed), 0.0, [build_entrant(n) for n in range(size)]
    location = TableLocation.from_chat(1, Channel("chat", "1"))
    state = operations.create_tournament(
        now, GAME_DEFINITIONS[game_type], location, TableSettings("en"), people[0], 30
    )
    for entry in people[:4]:
        state = operations.add_entrant(state, now, entry)
    state = operations.start_tournament(
        replace(state, id=str(seed)), now, people[0].person.user, False
    )
    while state.stage is not Stage.OVER:
        now, previous_state, actor = now + rng.expovariate(1 / 20), state, rng.choice(people)
        operation = rng.choice(
            [
                operations.sit_out,
                operations.withdraw_entrant,
                *[operations.add_entrant] * 4,
                *[None] * 4,
            ]
        )
        try:
            if operation:
                state = operation(
                    state, now, actor if operation is operations.add_entrant else actor.person.user
                )
        except CommandError as error:
            assert error.code in ("not_entered", "last_games")
        if not operation and state.active_pairings:
            game = rng.choice(state.active_pairings)
            finish_positions = [rng.randint(1, 4) for _ in game.person_ids] * (rng.random() < 0.9)
            state = operations.score_table(state, now, game.table_id, finish_positions, ())
            assert (
                operations.score_table(state, now, game.table_id, finish_positions[::-1], [0])
                is state
            )
        waiting_ids = {entry.person.id for entry in state.waiting_entrants}
        state = operations.advance_tournament(state, now)

        if new_pairings := state.pairings[len(previous_state.pairings) :]:
            assert (
                now < state.deadline
                and {n for entry in new_pairings for n in entry.person_ids} == waiting_ids
            )
        seat_counts = Counter(
            person for entry in state.active_pairings for person in entry.person_ids
        )
        assert set(seat_counts.values()) <= {1} and set(seat_counts) <= {
            e.person.id for e in state.entrants
        }
        assert (due_at := operations.get_next_due_time(state, now)) is None or due_at > now
        if state.is_dealing(now) and len(state.waiting_entrants) > 1 and not state.active_pairings:
            assert due_at <= now + DEAL_DELAY_SECONDS
    assert sum(entry.points for entry in scoring.compute_standings(state)) == 0
    assert all(entry.game_count for entry in scoring.compute_standings(state))
    assert len({entry.table_id for entry in state.pairings}) == len(state.pairings)
