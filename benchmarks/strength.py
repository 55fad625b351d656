"""Measure one computer player against copies of another, at every size, preset and deck.

    python -m benchmarks.strength hard normal@3663fb1 --games 600 --tables "perevodnoy 4"

A player is a level, `greedy` or `noisy`. With `@COMMIT` it is played by that commit's engine, which
follows the game in its own copy. That needs a git checkout. Aggregates follow the tables: by
preset and size over every deck (*), and by size and deck over every preset.
"""

import argparse
import importlib
import io
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from random import Random
from statistics import fmean
from time import process_time
from types import ModuleType
from typing import Any, NamedTuple

import engine
from bot.cli.arena import format_mean_with_interval
from engine.analysis.arena import PlayerResult, compute_score, list_seats_by_priority

ROOT = Path(__file__).parent.parent
_PODKIDNOY = {"attackers": "all", "throw_in": "free"}
PRESETS = {"standard": {}, "podkidnoy": _PODKIDNOY, "perevodnoy": {**_PODKIDNOY, "transfer": True}}

DealResults = list[list[PlayerResult]]  # For each deal, the player's outcome from each seat.


class PlayerSpec(NamedTuple):
    name: str
    commit: str  # Empty for the working tree's engine.


def generate_table_specs() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each table's name and its game record without a seed."""
    for teams, preset, player_count, deck in product(
        (False, True), PRESETS, range(2, 7), (36, 24, 52)
    ):
        if 6 * player_count <= deck and (not teams or player_count in (4, 6)):
            rules = {**PRESETS[preset], "deck": deck, "teams": teams}
            name = f"{preset}{'-teams' * teams} {player_count} {deck}"
            yield name, {"game": "durak", "players": player_count, "rules": rules}
    for player_count in range(2, 5):
        yield f"dos {player_count}", {"game": "dos", "players": player_count}


@cache
def load_engine(commit: str) -> ModuleType:
    if not commit:
        return engine
    command = ["git", "archive", commit, "engine"]
    archive = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    current_modules = _unload_engine()
    with (
        tempfile.TemporaryDirectory() as directory,
        tarfile.open(fileobj=io.BytesIO(archive)) as tar,
    ):
        tar.extractall(directory, filter="data")
        sys.path.insert(0, directory)
        commit_engine = importlib.import_module("engine")
        sys.path.remove(directory)
    assert Path(str(commit_engine.__file__)).is_relative_to(directory)
    _unload_engine()
    sys.modules.update(current_modules)
    return commit_engine


def _unload_engine() -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] == "engine"]
    return {name: sys.modules.pop(name) for name in names}


def play_game(
    record: dict[str, Any], player: PlayerSpec, opponent: PlayerSpec, player_seat: int
) -> PlayerResult:
    """Play one game as the arena does, with `player` in `player_seat`."""
    games = {c: load_engine(c).replay(record) for c in {"", player.commit, opponent.commit}}
    rng = Random(f"players:{record['seed']}:{player_seat}")
    seeds = [rng.getrandbits(63) for _ in range(record["players"])]
    choice_count, seconds = 0, 0.0
    while not (result := games[""].result):
        for seat in list_seats_by_priority(games[""]):
            name, commit = player if seat == player_seat else opponent
            view, started_at = games[commit].view(seat), process_time()
            move = load_engine(commit).ai.players.choose_player_move(view, name, seeds[seat])
            if seat == player_seat and len(view.legal) > 1:
                choice_count, seconds = choice_count + 1, seconds + process_time() - started_at
            if move:
                games = {
                    c: game.play(seat, move if c == commit else str(move))
                    for c, game in games.items()
                }
                break
    teams = record.get("rules", {}).get("teams", False)
    return PlayerResult(
        player.name,
        compute_score(result, player_seat, teams),
        player_seat in result.durak,
        choice_count,
        seconds,
    )


def play_deals(
    table_spec: dict[str, Any], player: PlayerSpec, opponent: PlayerSpec, game_count: int, seed: str
) -> DealResults:
    seats = range(table_spec["players"])
    return [
        [
            play_game(table_spec | {"format": 1, "seed": f"{seed}:{deal}"}, player, opponent, s)
            for s in seats
        ]
        for deal in range(-(-game_count // len(seats)))
    ]


def print_report(name: str, deals: DealResults) -> None:
    outcomes = [outcome for deal in deals for outcome in deal]
    scores = format_mean_with_interval([fmean(outcome.score for outcome in deal) for deal in deals])
    durak_rates = format_mean_with_interval(
        [fmean(outcome.is_durak for outcome in deal) for deal in deals]
    )
    seconds_per_choice = sum(outcome.cpu_seconds for outcome in outcomes) / sum(
        outcome.decision_count for outcome in outcomes
    )
    durak = "" if name.startswith("dos") else f", durak {durak_rates}"
    print(
        f"{name}: {len(outcomes)} games, score {scores}{durak}, {1000 * seconds_per_choice:.2f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure a computer player at every table.")
    for role in ("player", "others"):
        parser.add_argument(role, type=lambda text: PlayerSpec(*text.partition("@")[::2]))
    parser.add_argument("--games", type=int, default=600, help="for each table")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--tables", default="", help='a pattern for names like "standard 4 36"')
    parser.add_argument("--budget", type=int, help="positions for a search of Durak's ending")
    options = parser.parse_args()
    if options.budget is not None:
        for player in (options.player, options.others):
            load_engine(player.commit).ai.durak.hard.ENDING_BUDGET = options.budget
    aggregates: dict[str, list[DealResults]] = defaultdict(list)
    for name, table_spec in generate_table_specs():
        if re.search(options.tables, name):
            deals = play_deals(
                table_spec, options.player, options.others, options.games, f"{options.seed} {name}"
            )
            print_report(name, deals)
            for pattern in (r"\d\d$", r"^[a-z]+"):  # Aggregate over decks, then presets.
                aggregates[re.sub(pattern, "*", name)].append(deals)
    for name, results in sorted(aggregates.items()):
        if len(results) > 1:
            print_report(name, [deal for deals in results for deal in deals])


if __name__ == "__main__":
    main()
