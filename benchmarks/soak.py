"""Check for lost moves, lost games and memory leaks: `python -m benchmarks.soak`.

The real process runs against the loopback Telegram with text screens and no rate limits. A fraction
of all API calls fail, half of them after taking effect. In the first run the process is killed at
random times. A kill would hide a leak, so memory is measured in a second run without kills.
"""

import argparse
import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from benchmarks.load.crowd import LoadGenerator, SimulatedGroup, open_load_generator
from benchmarks.load.process import BotProcess
from bot.core import User
from bot.features.tables.models import Stage
from bot.repositories import Repositories, open_repositories
from tests.support.telegram.server import InjectedFault, build_rate_limit_fault

FAILURE_RATE = 0.05
INJECTED_ERRORS = (
    InjectedFault(),
    InjectedFault(500, "Internal Server Error"),
    build_rate_limit_fault(1),
    *[InjectedFault(takes_effect=True)] * 3,
)
MAX_MEMORY_GROWTH = 1.05  # Allows for the allocator and the bounded caches.
# The games are short (one round of DOS, 24-card Durak), so that deals and results are exercised
# often.
TABLE_SPECS = (
    *[("dos", 2, "rule=target:1"), ("durak", 2, "rule=deck:1")] * 4,
    ("dos", 4, "rule=target:1"),
    ("durak", 3, "rule=deck:1"),
)


@dataclass
class SoakRun:
    generator: LoadGenerator
    process: BotProcess
    repositories: Repositories
    max_games: float  # The total number of games to deal.
    dealt_count: int = 0
    finished_count: int = 0
    screen_count: int = 0
    move_count: int = 0
    error_count: int = 0
    memory_kib: dict[int, float] = field(default_factory=dict)  # Keyed by `finished_count`.
    finished_groups: asyncio.Queue[SimulatedGroup] = field(default_factory=asyncio.Queue)

    def open_tables(self, table_count: int) -> None:
        self.generator.typed_move_ratio, self.generator.on_result = (
            0.2,
            self.finished_groups.put_nowait,
        )
        self.generator.telegram.fault_rules.append(self._choose_error)
        for index in range(table_count):
            self.generator.add_group(*TABLE_SPECS[index % len(TABLE_SPECS)]).set_move_interval(0)
        self.dealt_count = table_count

    def _choose_error(self, method: str, chat_id: int | None) -> InjectedFault | None:
        if self.generator.rng.random() >= FAILURE_RATE:
            return None
        self.error_count += 1
        return self.generator.rng.choice(INJECTED_ERRORS)

    async def verify_screens(self, group: SimulatedGroup) -> None:
        screen_log, queried_at = group.screen_logs[-1], time.monotonic()
        self.screen_count += screen_log.verify_screens(
            await self.repositories.tables.find_table(screen_log.table_id), queried_at
        )

    async def verify_results(self, track_memory: bool) -> None:
        while True:
            group = await self.finished_groups.get()
            await self.verify_screens(group)
            final_position = group.screen_logs[-1].positions[-1]
            assert final_position.result, (
                "a result was shown for a game that is not over in the database"
            )
            self.finished_count += 1
            self.move_count += final_position.step
            if track_memory:
                self.memory_kib[self.finished_count] = self.process.resident_kib
            if self.dealt_count < self.max_games:
                self.dealt_count += 1
                group.request_rematch()

    async def finish_games(self) -> None:
        await self.generator.wait_until(lambda: self.finished_count == self.dealt_count)
        assert all(
            saved.table.close_reason or saved.table.stage is Stage.OVER
            for saved in await self.repositories.tables.list_tables()
        )
        for group in self.generator.groups:
            person = await self.repositories.users.find_person(
                User("telegram", str(group.people[0].id))
            )
            recorded_count = sum(
                stats.game_count
                for stats in await self.repositories.ratings.get_stats(person.id, None)
            )
            assert recorded_count == group.finished_count, (
                f"{group.finished_count} games were counted as {recorded_count}"
            )


@contextlib.asynccontextmanager
async def open_soak_run(seed: int, table_count: int, game_count: float) -> AsyncIterator[SoakRun]:
    async with open_load_generator(seed) as (generator, process):
        await process.start()
        async with (
            open_repositories(str(process.database_path)) as repositories,
            asyncio.TaskGroup() as tasks,
        ):
            run = SoakRun(generator, process, repositories, game_count)
            verifier_task = tasks.create_task(
                run.verify_results(track_memory=game_count < float("inf"))
            )
            run.open_tables(table_count)
            yield run
            await run.finish_games()
            verifier_task.cancel()
        await process.stop()


async def run_with_kills(seed: int, table_count: int, kill_count: int) -> list[tuple[str, str]]:
    async with open_soak_run(seed, table_count, float("inf")) as run:
        rng = run.generator.rng
        await run.generator.wait_until(
            lambda: all(group.is_dealt for group in run.generator.groups)
        )
        for kill_number in range(1, kill_count + 1):
            await run.generator.run_for(rng.uniform(0, 5))
            await run.process.kill()
            for group in run.generator.groups:
                if group.screen_logs and not group.is_over:
                    await run.verify_screens(group)
            # With probability 0.2, the next kill may happen during startup.
            skip_startup_wait = kill_number < kill_count and rng.random() < 0.2
            await (run.process.spawn() if skip_startup_wait else run.process.start())
        run.max_games = run.dealt_count
    return [
        (
            "Kills",
            f"{kill_count}, with {table_count} tables at once and {run.error_count:,} failed calls",
        ),
        ("Games finished, each counted once", f"{run.finished_count} of {run.dealt_count}"),
        (
            "Screens found in the stored records",
            f"all {run.screen_count:,}, over {run.move_count:,} moves",
        ),
    ]


async def run_without_kills(seed: int, table_count: int, game_count: int) -> list[tuple[str, str]]:
    async with open_soak_run(seed, table_count, max(game_count, table_count)) as run:
        pass
    early_mib, late_mib = (
        run.memory_kib[max(1, game_count // 10)] / 1024,
        run.memory_kib[game_count] / 1024,
    )
    summary = (
        f"{early_mib:.1f} MiB after {game_count // 10} games, {late_mib:.1f} MiB after {game_count}"
    )
    assert late_mib <= early_mib * MAX_MEMORY_GROWTH, f"memory grew: {summary}"
    return [
        ("Games finished with no kill", f"{run.finished_count}, over {run.move_count:,} moves"),
        ("Resident memory", summary),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--kills", type=int, default=50, help="0 skips the first run")
    parser.add_argument("--games", type=int, default=500, help="0 skips the second run")
    parser.add_argument("--seed", type=int, default=1, help="of the players, faults and kills")
    options, started_at = parser.parse_args(), time.monotonic()
    for scenario, count in ((run_with_kills, options.kills), (run_without_kills, options.games)):
        for name, measurement in (
            asyncio.run(scenario(options.seed, options.tables, count)) if count else ()
        ):
            print(f"{name}: {measurement}", flush=True)
    print(f"Took {(time.monotonic() - started_at) / 60:.1f} minutes")


if __name__ == "__main__":
    main()
