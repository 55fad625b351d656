"""Simulate tournaments with late joins and early exits: `python -m benchmarks.tournament`.

Waiting time and repeated opponents come from many runs of the tournament operations, using the
lengths and results of games played by the normal computer player. Group message rates come from one
run of the whole bot under Telegram's rate limits. The clock is simulated, so results do not depend
on the machine.
"""

import argparse
import asyncio
import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from random import Random
from statistics import mean

import engine
from bot.adapters.telegram.sender import RATE_LIMITS
from bot.core import Channel, Person, User
from bot.features.tables.models import Stage, TableLocation, TableSettings
from bot.features.tournaments import operations
from bot.features.tournaments.models import Entrant, Tournament
from bot.games import GAME_DEFINITIONS
from engine.record import FORMAT_VERSION
from tests.support.app_harness import AppHarness
from tests.support.moves import suggest_turn_move
from tests.support.tournament_driver import play_human_moves

Event = tuple[float, str, int]  # (time, event type, person or table index)

PLAYER_COUNTS = (8, 12, 24, 64)
DURATION_MINUTES = 90
SIMULATED_PLAYER_COUNT = 1920  # Per size: 240 tournaments of 8, or 30 of 64.
MOVE_SECONDS = 4.0
MOVE_BATCH_SIZE = 8  # Speeds up the whole-bot run; the group sees no moves.
SAMPLE_GAME_COUNT = 60  # Per table size.
CHURN_DIVISOR = 6  # One in this many joins late, and as many leave early.


def generate_churn_events(player_count: int, rng: Random) -> list[Event]:
    churn_count, half_seconds = round(player_count / CHURN_DIVISOR), 30.0 * DURATION_MINUTES
    joins = [
        (rng.uniform(0, half_seconds), "join", person)
        for person in range(player_count - churn_count, player_count)
    ]
    departures = [
        (rng.uniform(half_seconds, 2 * half_seconds), "leave", person)
        for person in range(1, churn_count + 1)
    ]
    return sorted(joins + departures)


@cache
def sample_game(
    game_type: str, player_count: int, sample_index: int
) -> tuple[int, tuple[int, ...]]:
    """Play one computer game and return its move count and finish positions."""
    record = {
        "format": FORMAT_VERSION,
        "game": game_type,
        "players": player_count,
        "seed": f"sample {sample_index}",
    }
    game, move_count = (
        engine.replay(record | {"rules": dict(GAME_DEFINITIONS[game_type].tournament_rules)}),
        0,
    )
    while not game.result:
        view = game.view(seat := game.waiting_on[0])
        move = suggest_turn_move(GAME_DEFINITIONS[game_type], view, sample_index)
        game, move_count = game.play(seat, move), move_count + 1
    return move_count, tuple(game.result.places)


@dataclass
class SimulationResult:
    tournament: Tournament
    waiting_ratio: float  # Waiting time over time present, up to the deadline.


def simulate_tournament(game_type: str, player_count: int, seed: int) -> SimulationResult:
    rng, now = Random(seed), 0.0
    people = [Entrant(Person(n, User("chat", str(n)), "")) for n in range(player_count)]
    events = generate_churn_events(player_count, rng)
    late_joiner_ids = {person for _, event_type, person in events if event_type == "join"}
    location = TableLocation.from_chat(1, Channel("chat", "1"))
    state = operations.create_tournament(
        now, GAME_DEFINITIONS[game_type], location, TableSettings("en"), people[0], DURATION_MINUTES
    )
    for entrant in (
        candidate for candidate in people if candidate.person.id not in late_joiner_ids
    ):
        state = operations.add_entrant(state, now, entrant)
    state = operations.start_tournament(
        replace(state, id=str(seed)), now, people[0].person.user, False
    )
    finish_positions: list[tuple[int, ...]] = []
    waiting_seconds = present_seconds = 0.0
    while state.stage is not Stage.OVER:
        for pairing in state.pairings[len(finish_positions) :]:
            move_count, result = sample_game(
                game_type, len(pairing.person_ids), rng.randrange(SAMPLE_GAME_COUNT)
            )
            seconds = move_count * MOVE_SECONDS * rng.lognormvariate(0, 0.2)  # Table speed varies.
            heapq.heappush(events, (now + seconds, "end", len(finish_positions)))
            finish_positions.append(result)
        due_at = operations.get_next_due_time(state, now)
        if due_at is not None and (not events or due_at < events[0][0]):
            heapq.heappush(events, (max(due_at, now), "due", 0))
        previous_time, (now, event_type, subject_index) = now, heapq.heappop(events)
        elapsed = max(0.0, min(now, state.deadline) - previous_time)
        waiting_seconds += elapsed * len(state.waiting_entrants)
        present_seconds += elapsed * sum(entrant.is_ready for entrant in state.entrants)
        if event_type == "end":
            state = operations.score_table(
                state,
                now,
                state.pairings[subject_index].table_id,
                finish_positions[subject_index],
                (),
            )
        elif event_type == "join":
            state = operations.add_entrant(state, now, people[subject_index])
        elif event_type == "leave":
            state = operations.withdraw_entrant(state, now, people[subject_index].person.user)
        state = operations.advance_tournament(state, now)
    return SimulationResult(state, waiting_seconds / present_seconds)


def compute_repeat_rates(tournament: Tournament) -> tuple[float, float]:
    """Return the fractions of opponents met in a player's previous game and in any earlier one.

    A player's first game has no predecessor and is excluded from both.
    """
    previous_tables: dict[int, tuple[int, ...]] = {}
    meeting_counts: Counter[tuple[int, ...]] = Counter()
    consecutive_count = repeat_count = opponent_count = 0
    for pairing in tournament.pairings:
        pairs = list(permutations(pairing.person_ids, 2))
        for person, other in (pair for pair in pairs if pair[0] in previous_tables):
            opponent_count += 1
            consecutive_count += other in previous_tables[person]
            repeat_count += meeting_counts[person, other] > 0
        meeting_counts.update(pairs)
        previous_tables |= dict.fromkeys(pairing.person_ids, pairing.person_ids)
    return consecutive_count / opponent_count, repeat_count / opponent_count


async def measure_group_messages(game_type: str, player_count: int) -> tuple[float, int]:
    """Return the mean and peak number of posts, edits and deletions per minute in the group."""
    rng = Random(player_count)
    events = generate_churn_events(player_count, rng)
    late_joiner_ids = {person for _, event_type, person in events if event_type == "join"}
    async with AppHarness(rate_limits=RATE_LIMITS) as harness:
        people = [harness.add_player(f"Player {n}") for n in range(player_count)]
        await people[0].send_command(f"/tournament {game_type} {DURATION_MINUTES}")
        for person in (player for n, player in enumerate(people) if n not in late_joiner_ids):
            await person.send_command("/join")
            await harness.advance_time(2)
        await people[0].send_command("/deal")
        started_at = harness.clock.now()
        next_move_times: dict[str, float] = {}  # Keyed by table id.
        while tournament := harness.app.tournaments.find_in_channel(harness.group):
            while events and started_at + events[0][0] <= harness.clock.now():
                _, event_type, person = events.pop(0)
                await people[person].send_command(f"/{event_type}")
            for pairing in tournament.active_pairings:
                interval = MOVE_BATCH_SIZE * MOVE_SECONDS * rng.uniform(0.5, 1.5)
                if (
                    next_move_times.setdefault(pairing.table_id, harness.clock.now() + interval)
                    <= harness.clock.now()
                ):
                    del next_move_times[pairing.table_id]
                    await harness.app.tables.apply_operation(
                        pairing.table_id, play_human_moves, MOVE_BATCH_SIZE
                    )
            await harness.advance_time(2)
        await harness.advance_time(10)
        times = [call.time for call in harness.sender.calls if call.recipient == harness.group]
    times = [time for time in times if time >= started_at]
    peak_rate = max(sum(start <= time < start + 60 for time in times) for start in times)
    return 60 * len(times) / (times[-1] - started_at), peak_rate


def run(game_type: str, player_counts: Iterable[int], include_messages: bool) -> Iterator[str]:
    for player_count in player_counts:
        results = [
            simulate_tournament(game_type, player_count, seed)
            for seed in range(SIMULATED_PLAYER_COUNT // player_count)
        ]
        consecutive_rate, repeat_rate = map(
            mean, zip(*(compute_repeat_rates(result.tournament) for result in results), strict=True)
        )
        mean_seat_count = mean(
            sum(len(p.person_ids) for p in result.tournament.pairings) for result in results
        )
        line = (
            f"waiting {mean(result.waiting_ratio for result in results):.1%}, opponents from"
            " the last game"
            f" {consecutive_rate:.1%}, from any game {repeat_rate:.1%}, "
            f"{mean_seat_count / player_count:.1f} games each"
        )
        if include_messages:
            mean_rate, peak_rate = asyncio.run(measure_group_messages(game_type, player_count))
            line += f", group messages a minute {mean_rate:.1f} (at most {peak_rate})"
        yield f"{player_count} players: {line}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="durak", choices=GAME_DEFINITIONS)
    parser.add_argument("--players", type=int, nargs="+", default=PLAYER_COUNTS)
    parser.add_argument("--pairing-only", action="store_true", help="leave out the whole bot")
    options = parser.parse_args()
    for summary in run(options.game, options.players, not options.pairing_only):
        print(summary, flush=True)
