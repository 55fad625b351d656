import doctest
import json
import re
import subprocess
import sys

import pytest

import engine
from bot.cli import records
from bot.features.tables.state import compute_fingerprint
from engine.record import MAX_MOVES, MAX_SEED_LENGTH
from tests.support.paths import ROOT

RECORDS_DOC = (ROOT / "docs" / "records.md").read_text("utf-8")


def get_code_block(language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", RECORDS_DOC, re.DOTALL)
    return code


@pytest.mark.parametrize(
    "record_fields",
    [
        {"game": "durak", "players": 2},
        {"game": "durak", "players": 6, "dealer": 4},
        {"game": "durak", "players": 3, "dealer": 2, "rules": {"deck": 24}},
        {"game": "durak", "players": 5, "rules": {"deck": 52}},
        {"game": "dos", "players": 2},
        {"game": "dos", "players": 4, "dealer": 3, "rules": {"target": 1}},
    ],
)
def test_documented_script_reproduces_the_engine_deal(record_fields, tmp_path):
    record = {"format": 1, "seed": f"بُر {record_fields['players']}", **record_fields}
    (tmp_path / "game.json").write_text(json.dumps(record))
    # `-I -S` excludes site-packages, so the script cannot import this project.
    command = [sys.executable, "-I", "-S", "-c", get_code_block("python"), tmp_path / "game.json"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    printed_fingerprint, *hands, undealt_cards = (
        line.partition(":")[2].split() for line in output.splitlines()
    )

    position = engine.replay(record).position()
    assert printed_fingerprint == [compute_fingerprint(record["seed"])]
    assert list(map(sorted, hands)) == list(map(sorted, position["hands"]))
    if record_fields["game"] == "durak":
        assert undealt_cards[1:] + undealt_cards[:1] == position["stock"]
    else:
        assert (sorted(undealt_cards[:2]), undealt_cards[2:]) == (
            sorted(position["row"]),
            position["stock"],
        )


def test_the_sample_record_replays():
    assert engine.replay(json.loads(get_code_block("json"))).position()["table"] == [["8S", "QS"]]


def test_engine_example_passes_doctest():
    example = doctest.DocTestParser().get_doctest(
        get_code_block("pycon"), {}, "records.md", None, 0
    )
    failed_count, attempted_count = doctest.DocTestRunner().run(example)
    assert attempted_count and not failed_count


def test_documented_limits_match_the_constants():
    for limit in (
        f"{records.MAX_FILE_BYTES // 2**20} MiB",
        f"{records.MAX_DEPTH} levels",
        f"{records.MAX_INTEGER_DIGITS} digits",
        f"{MAX_SEED_LENGTH:,} characters",
        f"{MAX_MOVES:,}",
    ):
        assert f"| {limit} |" in RECORDS_DOC
