import json
import re

import pytest
import typer
from typer.testing import CliRunner

from bot.cli.records import MAX_DEPTH, MAX_FILE_BYTES
from bot.cli.replay import replay
from tests.support.paths import CASE_DIRECTORY

CASES = (CASE_DIRECTORY / "games.jsonl").read_text("utf-8").splitlines()
BOUT_RECORD = {
    "format": 1,
    "game": "durak",
    "players": 2,
    "seed": "abc",
    "deck": ["8S", "QS", "6D"],
    "moves": ["1 attack 8S", "0 defend QS on 8S"],
}


def invoke_replay(*arguments, **options):
    app = typer.Typer()
    app.command()(replay)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def run_replay(tmp_path):
    def run_replay(content, *flags):
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        (tmp_path / "game.json").write_bytes(content)
        return invoke_replay(tmp_path / "game.json", *flags)

    return run_replay


def find_finished_case(game_type):
    cases = map(json.loads, CASES)
    return next(c for c in cases if c["record"]["game"] == game_type and c["expect"]["result"])


def get_error_line(result):
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("game_type", ["durak", "dos"])
def test_finished_game_prints_numbered_moves_and_result(run_replay, game_type):
    case = find_finished_case(game_type)
    output = run_replay(case["record"]).stdout
    move_numbers = re.findall(r"^ *(\d+)\. \S", output, re.MULTILINE)
    assert list(map(int, move_numbers)) == list(range(1, len(case["record"]["moves"]) + 1))
    for seat, finish_position in enumerate(case["expect"]["result"]["places"]):
        assert f"Place {finish_position}: Seat {seat}" in output
    assert "does not cover" not in output


@pytest.mark.parametrize("game_type", ["durak", "dos"])
def test_json_flag_prints_the_final_position(run_replay, game_type):
    case = find_finished_case(game_type)
    position = json.loads(run_replay(case["record"], "--json").stdout)
    assert {key: position[key] for key in case["expect"]} == case["expect"]


def test_output_includes_fingerprint_deal_and_names(run_replay):
    output = run_replay(BOUT_RECORD | {"names": [None, "North"]}).stdout
    assert "Fingerprint: ba7816bf8f01\n" in output  # SHA-256 test vector for "abc"
    assert "the fingerprint does not cover the first deal" in output
    assert "North: 7♣ 9♣ J♣ K♣ 6♦ 8♠" in output
    assert re.search(r"1\. North.*8♠.*\n +2\. Seat 0.*Q♠", output)
    assert "The record ends before the game does." in output


@pytest.mark.parametrize(
    "names",
    [["\x1b[2J\x9b1m\x07", "a\nb\u202e\ud800"], ["x" * 9999] * 9, [1, {}], "North", ["{n}", "{n}"]],
)
def test_names_and_seed_are_sanitized_for_the_terminal(run_replay, names):
    result = run_replay(BOUT_RECORD | {"names": names, "seed": "\x1b[2J\x9b"})
    assert result.exit_code == 0
    assert all(line.isprintable() and len(line) < 200 for line in result.stdout.split("\n"))
    assert result.stdout.count("\n") == run_replay(BOUT_RECORD).stdout.count("\n")


@pytest.mark.parametrize("byte_order_mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_output_is_independent_of_encoding_case_and_whitespace(
    run_replay, encoding, byte_order_mark
):
    canonical_record = BOUT_RECORD | {"names": ["شمال", "Юг"], "rules": {"throw_in": "free"}}
    variant_record = canonical_record | {
        "moves": ["1 ATTACK 8s", " 0  Defend qs ON 8s"],
        "note": {"a": [1]},
    }
    variant_record["rules"] = {"throw_in": "Free", "teams": None}
    text = byte_order_mark + json.dumps(variant_record, indent=2, ensure_ascii=False).replace(
        "\n", "\r\n"
    )
    assert run_replay(text.encode(encoding)).stdout == run_replay(canonical_record).stdout != ""


def test_a_dash_reads_standard_input(run_replay):
    assert (
        invoke_replay("-", input=json.dumps(BOUT_RECORD).encode("utf-16")).stdout
        == run_replay(BOUT_RECORD).stdout
    )


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_illegal_move_is_reported_by_number_with_empty_stdout(run_replay, flags):
    line = get_error_line(
        run_replay(BOUT_RECORD | {"moves": ["1 attack 8S", "0 defend 6C on 8S"]}, *flags)
    )
    assert "move 2" in line and "wrong_suit" in line


INVALID_FILES = {
    "is empty": b"\xef\xbb\xbf \r\n",
    "not JSON: line 2, column 1": '{"format":\n}',
    "a file holds only one": "{}\n{}",
    "not valid UTF-8; save the file as UTF-8": b'{"\xe9": 1}',
    "not valid UTF-16": "{}".encode("utf-16") + b"x",
    "must be an object": [BOUT_RECORD],
    "players: must be a whole number": BOUT_RECORD | {"players": "2"},
    "players: must be a whole number, not inf": json.dumps(BOUT_RECORD).replace(": 2", ": 1e999"),
    "'jokers' is unknown": BOUT_RECORD | {"rules": {"jokers": True}},
    "is newer": BOUT_RECORD | {"format": 2},
    "8S is listed 2 times": BOUT_RECORD | {"deck": ["8S", "8s"]},
    "'seed' is given twice": '{"seed": "a", "seed": "b"}',
    "at most 100 digits": '{"players": ' + "9" * 5000 + "}",
    "nest at most": "[" * 100_000,
    "at most 32 deep": '{"x":' + "[" * MAX_DEPTH + "]" * MAX_DEPTH + "}",
    "at most 8 MiB": b" " * (MAX_FILE_BYTES + 1),
}


@pytest.mark.parametrize("expected_error", INVALID_FILES)
def test_invalid_file_prints_one_line_error_with_the_cause(run_replay, expected_error):
    assert expected_error in get_error_line(run_replay(INVALID_FILES[expected_error]))


def test_file_at_max_size_and_depth_is_accepted(run_replay):
    nested = json.loads("[" * (MAX_DEPTH - 1) + "]" * (MAX_DEPTH - 1))
    assert run_replay(json.dumps(BOUT_RECORD | {"x": nested}).ljust(MAX_FILE_BYTES)).exit_code == 0


def test_missing_file_and_directory_are_reported(tmp_path):
    assert "none.json: cannot be read" in get_error_line(invoke_replay(tmp_path / "none.json"))
    assert "a directory" in get_error_line(invoke_replay(tmp_path))


@pytest.mark.parametrize(
    ("finish_positions", "is_reported"), [([2, 1], True), ("odd", False), ([1], False)]
)
def test_forfeit_is_printed_unless_malformed(finish_positions, is_reported):
    result = invoke_replay(
        "-", input=json.dumps(BOUT_RECORD | {"forfeits": [0], "places": finish_positions})
    )
    assert result.exit_code == 0
    assert bool(re.search(r"Place 2: .*0.* \(forfeited\)", result.output)) == is_reported
