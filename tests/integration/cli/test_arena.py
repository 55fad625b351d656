"""Tests for the `durakdos arena` command."""

import re

import pytest
import typer
from typer.testing import CliRunner

from bot.cli.arena import arena, parse_match
from engine.analysis.arena import compute_wilson_interval


def run_arena(arguments):
    app = typer.Typer()
    app.command()(arena)
    return CliRunner().invoke(app, arguments.split(), env={"COLUMNS": "100"})


def get_percentages(arguments):
    """Run the arena with `arguments` and return the printed percentages by player name."""
    result = run_arena(arguments)
    assert result.exit_code == 0, result.output
    player_names = re.findall(r"^\W+(\w+) .*% .*ms", result.stdout, re.MULTILINE)
    lines = [line for line in result.stdout.splitlines() if " ms" in line]
    return {
        name: [float(percentage) for percentage in re.findall(r"([\d.]+)%", line)]
        for name, line in zip(player_names, lines, strict=True)
    }


def test_two_scores_sum_to_100_and_stronger_player_scores_higher():
    percentages = get_percentages("dos normal easy --games 200 --rule target=1 --jobs 1")
    assert percentages["normal"][0] + percentages["easy"][0] == pytest.approx(100)
    assert percentages["normal"][0] > percentages["easy"][0]


def test_results_depend_on_seed_but_not_on_job_count():
    single_job_result = get_percentages("durak easy noisy greedy --games 24 --seed a --jobs 1")
    assert (
        get_percentages("DURAK Easy,noisy GREEDY --games 24 --seed a --jobs 2") == single_job_result
    )
    assert (
        get_percentages("durak easy noisy greedy --games 24 --seed b --jobs 1") != single_job_result
    )


def test_each_deal_is_played_from_every_seat():
    results = parse_match("durak", ["easy", "normal", "greedy"], 3, "0", []).play_deal(0)
    for seat in range(3):
        assert {result.player for result in results[seat::3]} == {"easy", "normal", "greedy"}


def test_game_count_is_rounded_up_to_whole_deals():
    assert "6 games" in run_arena("durak easy easy greedy --games 4 --jobs 1").stdout


def test_team_is_scored_only_against_the_opposing_team():
    contest = parse_match("durak", ["easy", "normal"] * 2, 4, "0", ["teams"])
    assert {result.score for result in contest.play_deal(0)} == {0, 1}


def test_confidence_interval_is_the_wilson_score_interval():
    assert compute_wilson_interval([1] * 810 + [0] * 190) == pytest.approx(
        (0.7845, 0.8331), abs=1e-4
    )
    assert compute_wilson_interval([1] * 10) == pytest.approx((0.7225, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ("chess easy easy", "'chess' is not one of durak, dos"),
        ("durak easy genius", "no player 'genius'"),
        ("durak easy", "durak seats 2 to 6"),
        ("durak ,", "durak seats 2 to 6"),
        ("dos easy easy easy easy easy", "dos seats 2 to 4"),
        ("dos easy easy --games 0", "--games must be from 1"),
        ("dos easy easy --games 99999999999", "--games must be from 1"),
        ("dos easy easy --jobs 0", "--jobs must be from 1"),
        ("dos easy easy --rule transfer=true", "'transfer' is unknown"),
        ("dos easy easy --rule target=far", "target: must be a whole number"),
        ("durak easy easy --rule teams", "teams need four or six"),
    ],
)
def test_invalid_argument_prints_one_line_error_with_the_cause(arguments, expected_error):
    result = run_arena(arguments)
    assert result.exit_code == 1
    assert expected_error in result.stderr
    assert result.output.count("\n") == 1
