"""Tests that records and databases stored by an earlier release load without loss.

The fixtures are never regenerated.
"""

import json
import shutil

import pytest

import engine
from bot.core import User
from bot.features.tables.models import Stage
from tests.support.app_harness import AppHarness
from tests.support.paths import FIXTURE_DIRECTORY

FORMAT_1 = FIXTURE_DIRECTORY / "format1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))


def matches_position(game, position):
    return {key: game.position()[key] for key in position} == position


@pytest.mark.parametrize("game_type", ["durak", "dos"])
def test_a_record_of_format_1_replays_to_its_result(game_type):
    record = json.loads((FORMAT_1 / f"{game_type}.json").read_bytes())
    assert matches_position(engine.replay(record), EXPECTED["records"][game_type])


def create_harness(database):
    harness = AppHarness(database)
    harness.clock.time = EXPECTED["time"]
    for name, (platform, account) in zip(("Ann", "سارا", "Ольга"), EXPECTED["users"], strict=True):
        harness.add_player(name, platform=platform).user = User(platform, account)
    return harness


async def test_a_database_of_schema_1_keeps_its_tables_buttons_settings_and_scores(
    tmp_path, no_logged_errors
):
    async with create_harness(shutil.copy(FORMAT_1 / "database.sqlite", tmp_path)) as harness:
        repositories, states_by_id = harness.app.repositories, harness.app.tables.by_id
        assert states_by_id.keys() == EXPECTED["tables"].keys()
        for table_id, position in EXPECTED["tables"].items():
            assert (
                matches_position(states_by_id[table_id].game, position)
                if position
                else not states_by_id[table_id].game
            )

        chat = await repositories.users.get_or_create_chat(harness.group)
        assert (chat.turn_settings.turn_seconds, chat.rules["durak"]["transfer"]) == (120, True)
        assert (await repositories.users.find_person(harness.players[1].user)).language == "fa"
        for game_type, expected_rows in EXPECTED["leaderboards"].items():
            leaderboard = await repositories.ratings.get_leaderboard(chat.id, game_type)
            assert [
                [r.name, r.points, r.game_count, r.win_count, r.durak_count]
                for r in leaderboard.rows
            ] == expected_rows
        assert matches_position(
            engine.replay(await repositories.ratings.find_record(chat.id)),
            EXPECTED["records"]["durak"],
        )

        account, callback_data = EXPECTED["button"]
        button_owner = next(player for player in harness.players if player.user.id == account)
        assert not (await button_owner.send_callback(callback_data)).screen
        for table_id in [table_id for table_id, position in EXPECTED["tables"].items() if position]:
            assert (await harness.finish_game(table_id)).table.stage is Stage.OVER
