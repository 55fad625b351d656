"""The `durakdos arena` command."""

from collections.abc import Sequence
from time import process_time
from typing import Annotated
lazy from statistics import fmean

import typer
lazy from rich.console import Console
lazy from rich.progress import track
lazy from rich.table import Table

lazy from bot.core.errors import OperatorError
lazy from bot.server.arena_pool import MAX_JOBS, play_deals
lazy from bot.server.errors import report_error
lazy from engine import BadRecord
lazy from engine.ai.players import PLAYERS
lazy from engine.analysis.arena import (
    ArenaMatch,
    PlayerResult,
    compute_wilson_interval,
    summarize_player,
)
lazy from engine.game import RuleValue

MAX_GAMES = 100_000


def arena(
    game: Annotated[str, typer.Argument(metavar="GAME", help="durak or dos.")],
    players: Annotated[
        list[str],
        typer.Argument(
            metavar="PLAYER...", help="One for each seat: easy, normal, hard, greedy or noisy."
        ),
    ],
    games: Annotated[
        int, typer.Option(metavar="N", help="Rounded up, to play each deal from every seat.")
    ] = 200,
    seed: Annotated[
        str, typer.Option(metavar="S", help="The same seed plays the same games.")
    ] = "0",
    rule: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A house rule, as transfer=true or target=1."),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes to use; by default, one a core.")
    ] = None,
) -> None:
    """Play computer players against each other, and print how each did."""
    try:
        _run_match(parse_match(game, players, games, seed, rule or []), jobs)
    except OperatorError as error:
        raise typer.Exit(report_error(error)) from None


def parse_match(
    game_type: str, players: list[str], game_count: int, seed: str, rule_arguments: list[str]
) -> ArenaMatch:
    """Build a match from the command's arguments. Raise `OperatorError` if one is invalid."""
    names = tuple(" ".join(players).lower().replace(",", " ").split())
    for name in names:
        if name not in PLAYERS:
            raise OperatorError(f"There is no player {name!r}. Choose from: {', '.join(PLAYERS)}.")
    if not 1 <= game_count <= MAX_GAMES:
        raise OperatorError(f"--games must be from 1 to {MAX_GAMES:,}.")
    deal_count = -(-game_count // max(len(names), 1))
    rules = dict(map(_parse_rule, rule_arguments))
    arena_match = ArenaMatch(
        game_type.strip().lower(), names, deal_count, seed, rules, process_time
    )
    try:
        arena_match.create_game(deal_count)
    except BadRecord as error:
        raise OperatorError(str(error)) from None
    return arena_match


def _parse_rule(text: str) -> tuple[str, RuleValue]:
    name, separator, value = (part.strip() for part in text.lower().partition("="))
    name = name.replace("-", "_")
    if not separator or value in ("true", "false"):
        return name, value != "false"
    return name, int(value) if value.isdecimal() and len(value) < 20 else value


def _run_match(arena_match: ArenaMatch, job_count: int | None) -> None:
    if job_count is not None and not 1 <= job_count <= MAX_JOBS:
        raise OperatorError(f"--jobs must be from 1 to {MAX_JOBS}.")
    stderr_console = Console(stderr=True)
    progress = track(
        play_deals(arena_match, job_count),
        "Playing",
        arena_match.deal_count,
        console=stderr_console,
        transient=True,
        disable=not stderr_console.is_terminal,
    )
    deals = list(progress)
    rules = "".join(f", {name}={value}".lower() for name, value in arena_match.rules.items())
    heading = (
        f"{arena_match.game_type}{rules}: {len(deals) * len(arena_match.players):,} games, "
        f"each deal from every seat, seed {arena_match.seed!r}"
    )
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(heading, _build_results_table(arena_match, deals), sep="\n")
    console.print("Score: the share of opponents beaten, with a draw as a half.")


def _build_results_table(arena_match: ArenaMatch, deals: list[list[PlayerResult]]) -> Table:
    has_durak = any(result.is_durak for deal in deals for result in deal)
    table = Table("Player")
    for title in ("Score (95% interval)", *["Durak (95% interval)"] * has_durak, "CPU a choice"):
        table.add_column(title, justify="right")
    for player in dict.fromkeys(arena_match.players):
        summary = summarize_player(player, deals)
        cells = map(format_mean_with_interval, [summary.scores, *[summary.durak_rates] * has_durak])
        seat_count = arena_match.players.count(player)
        name = f"{player} x{seat_count}" if seat_count > 1 else player
        table.add_row(name, *cells, f"{1000 * summary.cpu_seconds_per_decision:.2f} ms")
    return table


def format_mean_with_interval(deal_scores: Sequence[float]) -> str:
    low, high = compute_wilson_interval(deal_scores)
    return f"{fmean(deal_scores):.1%} ({100 * low:.1f}-{100 * high:.1f})"
