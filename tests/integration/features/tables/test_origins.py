"""Test that a record stores the origin of each move and the id of its table."""

import io
import json
import shutil
import subprocess
import sys
import tarfile

import pytest

import engine
from tests.integration.storage.test_stored_formats import EXPECTED, FORMAT_1, create_harness
from tests.support.paths import ROOT

FIRST_RELEASE_COMMIT = "3663fb1"


async def fetch_last_record(player):
    return json.loads((await player.send_command("/replay")).screen.file.content)


def list_origins(record, seat_index):
    move_origins = zip(record["moves"], record["origins"], strict=True)
    return [origin for move, origin in move_origins if move.startswith(f"{seat_index} ")]


async def finish_with_forced_moves(harness):
    while not (state := harness.state).game.result:
        player = harness.get_current_player()
        forced = player and state.definition.turn_rules.get_forced_move(player.view)
        await (player.play_move() if player and not forced else harness.advance_time(3))


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_move_origins_are_recorded_across_restart(harness, ann, game):
    target_settings = ["rule=target:3"] * (game == "dos")
    await harness.start_game(ann, computers=1, game=game, settings=["forced=1", *target_settings])
    while not ann.seat.status.missed_turn_count:
        await harness.advance_time(1)
    await harness.restart()
    await finish_with_forced_moves(harness)
    record = await fetch_last_record(ann)
    assert record["table"] == harness.table.id
    assert set(list_origins(record, 1)) == {"computer"}
    assert set(list_origins(record, 0)) == {"timeout", "person", "forced"}
    assert next(origin for origin in list_origins(record, 0) if origin != "forced") == "timeout"


async def test_automatic_call_and_substitute_moves_have_non_person_origins(harness, ann, bob):
    await harness.start_game(ann, bob, game="dos", settings=["calls=1", "rule=target:3"])
    await bob.send_command("/leave")
    await harness.finish_game()
    record = await fetch_last_record(ann)
    move_origins = list(zip(record["moves"], record["origins"], strict=True))
    assert {origin for move, origin in move_origins if move.endswith("dos")} == {"forced"}
    assert set(list_origins(record, 1)) - {"forced"} == {"computer"}


async def test_moves_stored_in_schema_1_have_no_origins(tmp_path, no_logged_errors):
    async with create_harness(shutil.copy(FORMAT_1 / "database.sqlite", tmp_path)) as harness:
        repositories = harness.app.repositories
        old_record = await repositories.ratings.find_record(
            (await repositories.users.get_or_create_chat(harness.group)).id
        )
        assert not {"origins", "table"} & old_record.keys()
        states = (harness.app.tables.by_id[table_id] for table_id in EXPECTED["tables"])
        state = max((s for s in states if s.game), key=lambda state: state.game.step)
        await harness.finish_game(state.table.id)
        origins = (await repositories.ratings.find_record(state.table.location.leaderboard_id))[
            "origins"
        ]
        assert state.game.step and not any(origins[: state.game.step])
        assert all(origins[state.game.step :])


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_the_first_releases_engine_replays_a_new_record(harness, ann, game, tmp_path):
    await harness.start_game(
        ann, computers=2, game=game, settings=["rule=target:1"] * (game == "dos")
    )
    await harness.finish_game()
    record = await fetch_last_record(ann)
    assert replay_with_first_release(record, tmp_path) == engine.replay(record).position()


def replay_with_first_release(record, directory):
    archive_command = ["git", "-C", ROOT, "archive", FIRST_RELEASE_COMMIT, "engine"]
    try:
        archive_bytes = subprocess.run(archive_command, capture_output=True, check=True).stdout
    except OSError, subprocess.CalledProcessError:
        pytest.skip("requires git and a clone with the project's history")
    with tarfile.open(fileobj=io.BytesIO(archive_bytes)) as archive:
        archive.extractall(directory)
    script = "import engine, json; print(json.dumps(engine.replay(json.loads(input())).position()))"
    # `-S` skips site-packages, so `engine` is imported from `directory`.
    command = [sys.executable, "-S", "-c", script]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(record), text=True, cwd=directory)
    )
