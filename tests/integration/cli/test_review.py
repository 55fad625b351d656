"""Tests for the `durakdos review` command."""

import json

import pytest
from typer.testing import CliRunner

import engine
from bot.cli import review as command
from bot.cli.commands import build_cli
from tests.support.engine.mistakes import BLUNDER_RECORD
from tests.support.engine.reference_solver import ReferenceSolver
from tests.support.reviews import no_advice  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_advice")


def run_review(record, *flags):
    stdin = record if isinstance(record, str) else json.dumps(record)
    return CliRunner().invoke(build_cli(), ["review", "-", *flags], stdin, None, False)


def test_json_lists_annotations_with_one_based_move_numbers():
    annotations = json.loads(run_review(BLUNDER_RECORD, "--json").stdout)
    assert {annotation["seat"] for annotation in annotations if annotation["proven"]} == {0, 1}
    for annotation in annotations:
        assert list(annotation) == ["move", "seat", "played", "better", "proven"]
        assert (
            BLUNDER_RECORD["moves"][annotation["move"] - 1]
            == f"{annotation['seat']} {annotation['played']}"
        )
        game = engine.replay(
            BLUNDER_RECORD | {"moves": BLUNDER_RECORD["moves"][: annotation["move"] - 1]}
        )
        improved_game = game.play(annotation["seat"], annotation["better"])
    assert ReferenceSolver().get_value(improved_game, annotation["seat"]) == 1


def test_text_output_names_players_and_reports_unchecked_moves(monkeypatch):
    monkeypatch.setattr(command, "ENDGAME_NODE_LIMIT", 200)
    result = run_review(BLUNDER_RECORD | {"names": ["North\x1b", "South"]})
    assert "North (proven: a win became a loss)" in result.stdout
    assert "not checked" in result.stderr and result.exit_code == 0


def test_a_game_with_no_moves_has_no_mistake():
    assert run_review(BLUNDER_RECORD | {"moves": []}, "--json").stdout == "[]\n"


@pytest.mark.parametrize("invalid_record", ["", "[]", "{", BLUNDER_RECORD | {"moves": ["0 take"]}])
def test_invalid_record_prints_one_line_error(invalid_record):
    result = run_review(invalid_record, "--json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
