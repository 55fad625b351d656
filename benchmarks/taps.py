"""Benchmark the latency from a button press to new screens: `python -m benchmarks.taps`.

The bot runs in a subprocess on SQLite, against the loopback Telegram. Forced moves are off, so
every move is a button press. Latency is measured from the press until Telegram receives a screen
that shows that move or a later one.
"""

import argparse
import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from statistics import median

from benchmarks.load.crowd import LoadGenerator, SimulatedGroup, open_load_generator
from benchmarks.load.ledger import ScreenLog
from benchmarks.load.process import BotProcess
from bot.repositories import Repositories, open_repositories

Measurements = list[tuple[str, str]]
LatenciesByRecipient = dict[str, list[float]]

NO_FORCED_MOVES = "forced=0"
MOVE_RATES = (2, 5, 7, 10, 15, 20, 30, 45, 70, 100, 150, 200, 300)  # Moves per second.
TARGET_P95_SECONDS = 0.1
NETWORK_DELAY_RANGE = (0.1, 0.3)  # Seconds per API call, in runs with real rate limits.
INFINITE_LATENCY = float("inf")


@dataclass(frozen=True)
class BenchmarkOptions:
    table_count: int = 50
    seconds: float = 30  # For the two main runs; the others use a fraction of it.
    long_game_moves: int = 250  # Two-player games often reach this, and seldom twice this.


@dataclass
class BenchmarkHarness:
    generator: LoadGenerator
    process: BotProcess
    repositories: Repositories

    async def open_tables(
        self, table_count: int, game_type: str = "durak", player_count: int = 4
    ) -> list[SimulatedGroup]:
        """Open tables in batches of ten, as a burst would leave connection memory allocated."""
        groups: list[SimulatedGroup] = []
        while len(groups) < table_count:
            batch_size = min(10, table_count - len(groups))
            groups.extend(
                self.generator.add_group(game_type, player_count, NO_FORCED_MOVES)
                for _ in range(batch_size)
            )
            await self.generator.wait_until(lambda: all(group.is_dealt for group in groups))
        return groups

    async def verify_screens(self, group: SimulatedGroup) -> None:
        screen_log, queried_at = group.screen_logs[-1], time.monotonic()
        screen_log.verify_screens(
            await self.repositories.tables.find_table(screen_log.table_id), queried_at
        )

    async def measure_latencies(
        self, groups: list[SimulatedGroup], rate: float, seconds: float, drain_seconds: float
    ) -> LatenciesByRecipient:
        """Measure `seconds` of play, then play for `drain_seconds` until the screens arrive."""
        for group in groups:
            group.set_move_interval(len(groups) / rate)
        started_at = time.monotonic()
        await self.generator.run_for(seconds + drain_seconds)
        for group in groups:
            group.set_move_interval(0, group.move_count)
        await self.wait_until_idle()
        latencies: LatenciesByRecipient = defaultdict(list)
        for group in groups:
            await self.verify_screens(group)
            for screen_log in group.screen_logs:
                for _, pressed_at, recipient, latency in screen_log.iter_latencies():
                    if started_at <= pressed_at < started_at + seconds:
                        latencies[recipient].append(latency)
        return latencies

    async def wait_until_idle(self, seconds: float = 0.5) -> None:
        telegram, call_count = self.generator.telegram, None
        while call_count != telegram.call_counts.total():
            call_count = telegram.call_counts.total()
            await asyncio.sleep(seconds)


@contextlib.asynccontextmanager
async def open_benchmark_harness(*enabled_features: str) -> AsyncIterator[BenchmarkHarness]:
    async with open_load_generator(seed=1) as (generator, process):
        await process.start(*enabled_features)
        async with (
            open_repositories(str(process.database_path)) as repositories,
            asyncio.TaskGroup() as tasks,
        ):
            harness = BenchmarkHarness(generator, process, repositories)

            async def start_rematch(group: SimulatedGroup) -> None:
                await harness.verify_screens(group)  # A rematch deletes the old table's row.
                group.request_rematch()

            generator.on_result = lambda group: tasks.create_task(start_rematch(group))
            yield harness


def compute_p95(latencies: list[float]) -> float:
    return sorted(latencies)[int(0.95 * (len(latencies) - 1))] if latencies else INFINITE_LATENCY


def format_ms(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds >= 0.02 else f"{1000 * seconds:.1f} ms"


async def measure_without_rate_limits(
    harness: BenchmarkHarness,
    groups: list[SimulatedGroup],
    options: BenchmarkOptions,
    screen_type: str,
    initial_rate: int,
) -> Measurements:
    """Measure `initial_rate`, then raise or lower the rate until p95 crosses the target."""

    async def meets_target(rate: int, seconds: float) -> bool:
        active_groups = groups[: 5 * rate]  # Otherwise few would move in a short, slow run.
        latencies = latencies_by_rate[rate] = (
            await harness.measure_latencies(active_groups, rate, seconds, drain_seconds=0.5)
        )["next"]
        return (
            compute_p95(latencies) <= TARGET_P95_SECONDS and len(latencies) >= 0.75 * rate * seconds
        )

    latencies_by_rate: dict[int, list[float]] = {}
    cpu_seconds, move_count = harness.process.cpu_seconds, harness.generator.move_count
    passed_by_rate = {
        initial_rate: await meets_target(
            initial_rate, options.seconds if screen_type == "pictures" else options.seconds / 3
        )
    }
    cpu_seconds = (harness.process.cpu_seconds - cpu_seconds) / (
        harness.generator.move_count - move_count
    )
    rate_index = MOVE_RATES.index(initial_rate)
    for rate in (
        MOVE_RATES[rate_index + 1 :]
        if passed_by_rate[initial_rate]
        else MOVE_RATES[:rate_index][::-1]
    ):
        passed_by_rate[rate] = await meets_target(rate, options.seconds / 4)
        if passed_by_rate[rate] != passed_by_rate[initial_rate]:
            break
    latencies = latencies_by_rate[initial_rate]
    max_passing_rate = max(
        (rate for rate in passed_by_rate if passed_by_rate[rate]), default="no rate tried"
    )
    min_failing_rate = min((rate for rate in passed_by_rate if not passed_by_rate[rate]), default=0)
    limit_text = f"holds at {max_passing_rate}" + (
        f", breaks at {min_failing_rate} (p95 "
        f"{format_ms(compute_p95(latencies_by_rate[min_failing_rate]))})"
        if min_failing_rate
        else ""
    )
    return [
        (
            f"Tap to the next player's hand, {screen_type}, no budgets, {initial_rate} moves/s",
            f"median {format_ms(median(latencies))}, p95 {format_ms(compute_p95(latencies))},"
            f" of {len(latencies)} moves",
        ),
        (f"The bot's CPU time a move, {screen_type}", format_ms(cpu_seconds)),
        (f"Moves/s with p95 under {format_ms(TARGET_P95_SECONDS)}, {screen_type}", limit_text),
    ]


async def measure_with_rate_limits(
    harness: BenchmarkHarness, groups: list[SimulatedGroup], options: BenchmarkOptions
) -> Measurements:
    telegram = harness.generator.telegram
    await harness.process.start("budgets", "pictures")
    await harness.wait_until_idle(1.5)  # Startup resends every screen.
    telegram.latency_range = NETWORK_DELAY_RANGE
    light_latencies = await harness.measure_latencies(
        groups[:5], 1, options.seconds, drain_seconds=2
    )
    await harness.wait_until_idle(2)
    calls, move_count, throttled_count = (
        telegram.call_counts.copy(),
        harness.generator.move_count,
        telegram.throttled_count,
    )
    latencies = await harness.measure_latencies(
        groups, len(groups) / 5, options.seconds, drain_seconds=min(20, options.seconds)
    )
    calls, move_count = telegram.call_counts - calls, harness.generator.move_count - move_count
    del calls["getUpdates"]
    recipient_labels = {
        "next": "the next player's hand",
        "board": "the board",
        "other": "the other hands",
    }
    rate = len(latencies["next"]) / options.seconds
    name = f"real budgets and network, {len(groups)} tables, {rate:.1f} moves/s"
    return [
        *(
            (f"Tap to {recipient_labels[key]}, {name}", f"p95 {compute_p95(latencies[key]):.2f} s")
            for key in recipient_labels
        ),
        (
            f"Tap to {recipient_labels['next']}, the same at 5 tables",
            f"p95 {compute_p95(light_latencies['next']):.2f} s",
        ),
        ("Platform calls a move, real budgets, polls aside", f"{calls.total() / move_count:.1f}"),
        (
            "Calls answered with a 429",
            f"{telegram.throttled_count - throttled_count} of {calls.total()}",
        ),
    ]


async def run_picture_scenario(options: BenchmarkOptions) -> Measurements:
    async with open_benchmark_harness() as harness:
        groups = await harness.open_tables(options.table_count)
        await harness.process.stop()
        await harness.process.start("pictures")
        await harness.wait_until_idle(1.5)
        return await measure_without_rate_limits(
            harness, groups, options, "pictures", initial_rate=10
        )


async def run_network_scenario(options: BenchmarkOptions) -> Measurements:
    async with open_benchmark_harness() as harness:
        groups = await harness.open_tables(options.table_count)
        await harness.process.stop()
        return await measure_with_rate_limits(harness, groups, options)


async def run_text_scenario(options: BenchmarkOptions) -> Measurements:
    async with open_benchmark_harness() as harness:
        groups = await harness.open_tables(options.table_count)
        measurements = await measure_without_rate_limits(
            harness, groups, options, "text", initial_rate=30
        )
        return (
            measurements
            + await measure_calls_per_game(harness)
            + await measure_long_games(harness, options)
        )


async def measure_calls_per_game(harness: BenchmarkHarness, game_count: int = 3) -> Measurements:
    calls = harness.generator.telegram.call_counts
    groups, start_rematch = await harness.open_tables(game_count), harness.generator.on_result
    before, harness.generator.on_result = calls.copy(), lambda group: None
    for group in groups:
        group.set_move_interval(0.03)
    await harness.generator.wait_until(lambda: all(group.is_over for group in groups))
    await harness.wait_until_idle()
    game_calls, harness.generator.on_result = calls - before, start_rematch
    del game_calls["getUpdates"]
    move_count = sum(group.move_count for group in groups)
    post_count = sum(group.chat.post_count for group in groups)
    return [
        (
            "Platform calls a move, no budgets, polls aside",
            f"{game_calls.total() / move_count:.1f}",
        ),
        ("New group messages a game", f"{post_count / game_count:.1f}"),
    ]


async def measure_long_games(
    harness: BenchmarkHarness, options: BenchmarkOptions, game_count: int = 5
) -> Measurements:
    """Compare early and late latency in DOS games to 200 points, prolonged by random play."""
    groups = await harness.open_tables(game_count, "dos", 2)
    for group in groups:
        group.set_move_interval(0.03, options.long_game_moves + 25)
    await harness.generator.wait_until(lambda: all(p.move_count >= p.max_moves for p in groups))
    await harness.wait_until_idle()
    screen_logs: list[ScreenLog] = []
    for group in groups:
        await harness.verify_screens(group)
        screen_logs += group.screen_logs
    samples = [
        sample
        for screen_log in screen_logs
        for sample in screen_log.iter_latencies()
        if sample.recipient == "next"
    ]
    early_latencies = [sample.seconds for sample in samples if sample.step <= 25]
    late_latencies = [
        sample.seconds for sample in samples if abs(sample.step - options.long_game_moves) <= 25
    ]
    late_text = format_ms(median(late_latencies)) if late_latencies else "no game lasted"
    name = f"Median tap to hand, text, in moves 1-25 and around move {options.long_game_moves}"
    return [(name, f"{format_ms(median(early_latencies))}, {late_text}")]


async def run_scaling_scenario(options: BenchmarkOptions) -> Measurements:
    """Compare a fixed set of tables at 15 moves/s before and after adding idle tables.

    Every table is 12 moves into its game.
    """

    async def start_tables(table_count: int) -> list[SimulatedGroup]:
        groups = await harness.open_tables(table_count)
        for offset in range(0, table_count, 10):
            batch = groups[offset : offset + 10]
            for group in batch:
                group.set_move_interval(0, 12)
            await harness.generator.wait_until(
                lambda batch=batch: all(group.moves >= 12 for group in batch)
            )
        await harness.wait_until_idle()
        return groups

    async def measure_cost(groups: list[SimulatedGroup]) -> str:
        cpu_seconds, move_count = harness.process.cpu_seconds, harness.generator.move_count
        latencies = (
            await harness.measure_latencies(groups, 15, options.seconds / 3, drain_seconds=0.5)
        )["next"]
        cpu_seconds = (harness.process.cpu_seconds - cpu_seconds) / (
            harness.generator.move_count - move_count
        )
        return f"{format_ms(median(latencies))} and {format_ms(cpu_seconds)}"

    async with open_benchmark_harness() as harness:
        base_count = max(2, options.table_count // 2)
        active_groups = await start_tables(base_count)
        before = await measure_cost(active_groups)
        memory_kib = harness.process.resident_kib
        await start_tables(9 * base_count)
        memory_kib = harness.process.resident_kib - memory_kib
        after = await measure_cost(active_groups)
    name = (
        f"Median tap to hand and CPU time a move, text, with {base_count} and {10 * base_count}"
        " live tables"
    )
    return [
        (name, f"{before}; {after}"),
        ("Resident memory a live table of four", f"{memory_kib / (9 * base_count):.0f} KiB"),
    ]


SCENARIOS = {
    "network": run_network_scenario,
    "pictures": run_picture_scenario,
    "text": run_text_scenario,
    "tables": run_scaling_scenario,
}


def run() -> Measurements:
    return [
        measurement
        for scenario in SCENARIOS.values()
        for measurement in asyncio.run(scenario(BenchmarkOptions()))
    ]


def main() -> None:
    parser, defaults = argparse.ArgumentParser(description=__doc__), BenchmarkOptions()
    parser.add_argument("--only", choices=SCENARIOS)
    parser.add_argument("--tables", type=int, default=defaults.table_count)
    parser.add_argument("--seconds", type=float, default=defaults.seconds)
    parser.add_argument("--long-game", type=int, default=defaults.long_game_moves)
    args = parser.parse_args()
    options = BenchmarkOptions(args.tables, args.seconds, args.long_game)
    for scenario in [SCENARIOS[args.only]] if args.only else SCENARIOS.values():
        for name, measurement in asyncio.run(scenario(options)):
            print(f"{name}: {measurement}", flush=True)


if __name__ == "__main__":
    main()
