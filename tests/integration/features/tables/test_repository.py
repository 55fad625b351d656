import asyncio
import json
from dataclasses import replace
from types import MappingProxyType

import pytest
import sqlalchemy as sa

from bot.core import Channel, TurnSettings
from bot.core.errors import VersionConflictError
from bot.features.ratings.models import RatingChange
from bot.features.tables.models import CloseReason, Exposure, MoveOrigin, Turn
from bot.features.tables.private import AutoMove, PrivateSeat, PrivateState
from bot.features.tables.repository import StoredTable, TableChange
from bot.repositories import open_repositories
from bot.storage.messages import StoredMessage
from tests.support.store_factory import (
    SEED,
    StoreFactory,
    build_deal,
    build_moves,
    build_next_version,
    dump_database,
    execute_sql,
    replace_fields,
)


async def test_tables_round_trip_across_restart(database):
    private = PrivateState({1: PrivateSeat("KS", AutoMove(MoveOrigin.TIMEOUT, "take"))})
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)
        lobby = factory.build_table(
            factory.cy, None, channel=Channel("telegram", "-100", "9"), invite_code="abc"
        )
        await repositories.tables.commit_changes(TableChange(lobby))
        table = await factory.save_started_table(
            rules={"transfer": True, "deck": 36}, turn_settings=TurnSettings(0)
        )
        table = build_next_version(
            table, paused_at=0.1 + 0.2, banned_person_ids=(4,), waitlist=lobby.seats
        )
        seat = replace_fields(
            table.seats[0],
            turn=Turn(step=1, started_at=1.5),
            exposure=Exposure(2, 1.0, 5.0),
            rating=RatingChange(1510, 10, True),
        )
        table = table.with_seat(0, seat)
        await repositories.tables.commit_changes(
            TableChange(table, moves=build_moves("0 attack 7C"))
        )
        table = build_next_version(table)
        await repositories.tables.commit_changes(
            TableChange(
                table, moves=build_moves("1 take", "0 pass"), first_move_index=1, private=private
            )
        )
    record = {
        **build_deal(),
        "moves": ["0 attack 7C", "1 take", "0 pass"],
        "origins": ["person"] * 3,
    }
    async with open_repositories(database) as repositories:
        saved_by_id = {saved.table.id: saved for saved in await repositories.tables.list_tables()}
        assert saved_by_id == {
            lobby.id: StoredTable(lobby, None),
            table.id: StoredTable(table, record, private),
        }
        assert await repositories.tables.find_table(table.id) == StoredTable(table, record, private)
        assert len(await repositories.tables.list_tables(factory.chat_id)) == 2
        assert await repositories.tables.list_tables(factory.chat_id + 1) == []


async def test_read_only_mappings_are_stored_like_dicts(factory, repositories):
    rules = MappingProxyType({"deck": 36})
    table = factory.build_table(rules=rules)
    await repositories.tables.commit_changes(
        TableChange(table, MappingProxyType({**build_deal(), "rules": rules}))
    )
    saved = await repositories.tables.find_table(table.id)
    assert saved.table.settings.rules == saved.record["rules"] == {"deck": 36}


async def test_a_field_added_since_a_table_was_stored_takes_its_default(
    factory, repositories, database
):
    table = await factory.save_started_table()
    state = json.loads((await execute_sql(database, "SELECT state FROM tables"))[0][0])
    assert "enrollment" not in state and "status" not in state["seats"][0]
    state["retired"] = 1
    await execute_sql(database, f"UPDATE tables SET state = '{json.dumps(state)}'")
    assert (await repositories.tables.find_table(table.id)).table == table


async def test_second_concurrent_move_raises_version_conflict(factory, repositories):
    table = build_next_version(await factory.save_started_table())
    commits = [
        repositories.tables.commit_changes(TableChange(table, moves=build_moves(move)))
        for move in ("0 pass", "1 take")
    ]
    first, second = await asyncio.gather(*commits, return_exceptions=True)
    assert first == [table]
    assert isinstance(second, VersionConflictError)
    assert (await repositories.tables.find_table(table.id)).record["moves"] == ["0 pass"]


async def test_commit_is_atomic(factory, repositories, database):
    table = await factory.save_started_table()
    before = await dump_database(database)
    with pytest.raises(VersionConflictError):
        await repositories.tables.commit_changes(
            factory.build_final_change(table), TableChange(factory.build_table(version=5))
        )
    assert await dump_database(database) == before


async def test_slot_allows_one_open_table(factory, repositories):
    table = await factory.save_started_table()
    with pytest.raises(VersionConflictError):
        await factory.save_started_table()
    await factory.save_started_table(channel=Channel("telegram", "-100", "topic"))
    dm_chat_id = (await repositories.users.get_or_create_chat(factory.ann.user)).id
    await factory.save_started_table(channel=None, chat_id=dm_chat_id)
    with pytest.raises(VersionConflictError):
        await factory.save_started_table(channel=None, chat_id=dm_chat_id)

    rematch, closed = (
        factory.build_table(),
        build_next_version(table, close_reason=CloseReason.DONE),
    )
    assert await repositories.tables.commit_changes(TableChange(rematch), TableChange(closed)) == [
        rematch,
        closed,
    ]


async def test_move_takes_two_statements_regardless_of_game_length(factory, repositories):
    table = build_next_version(await factory.save_started_table())
    await repositories.tables.commit_changes(TableChange(table, moves=build_moves("0 pass") * 500))
    statements = []

    def record_statement(connection, cursor, statement, parameters, *_):
        statements.append(statement + str(parameters))

    sa.event.listen(sa.Engine, "before_cursor_execute", record_statement)
    try:
        await repositories.tables.commit_changes(
            TableChange(
                build_next_version(table), moves=build_moves("1 take"), first_move_index=500
            )
        )
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record_statement)
    assert len(statements) == 2
    assert "0 pass" not in "".join(statements)


@pytest.mark.parametrize(
    "corrupting_sql",
    [
        "UPDATE tables SET state = substr(state, 1, 90)",
        "UPDATE tables SET state = '[]'",
        "UPDATE tables SET state = replace(state, '\"playing\"', '\"dancing\"')",
        "UPDATE tables SET deal = substr(deal, 2)",
        "DELETE FROM moves WHERE number = 0",
    ],
)
async def test_corrupt_table_is_quarantined_and_others_load(
    factory, repositories, database, corrupting_sql, caplog
):
    corrupt_table = build_next_version(await factory.save_started_table())
    await repositories.tables.commit_changes(
        TableChange(corrupt_table, moves=build_moves("0 attack 7C", "1 take"))
    )
    await execute_sql(database, corrupting_sql)
    valid_table = await factory.save_started_table(channel=Channel("telegram", "-100", "topic"))

    assert [saved.table for saved in await repositories.tables.list_tables()] == [valid_table]
    assert corrupt_table.id in caplog.text
    assert SEED not in caplog.text and "7C" not in caplog.text
    assert await execute_sql(database, "SELECT id FROM tables WHERE aside") == [(corrupt_table.id,)]
    await factory.save_started_table()


async def test_row_with_invalid_utf8_is_quarantined(database_file):
    async with open_repositories(str(database_file)) as repositories:
        await (await StoreFactory.open(repositories)).save_started_table()
        await execute_sql(str(database_file), "UPDATE tables SET state = CAST(x'ff00fe' AS TEXT)")
        assert await repositories.tables.list_tables() == []


async def test_quarantined_table_rejects_commits(factory, repositories):
    table = await factory.save_started_table()
    await repositories.messages.save_message(StoredMessage(table.id, "board", factory.channel, "1"))
    await repositories.tables.quarantine_table(table.id)
    assert await repositories.tables.find_table(table.id) is None
    assert await repositories.messages.list_messages() == []
    with pytest.raises(VersionConflictError):
        await repositories.tables.commit_changes(TableChange(build_next_version(table)))


async def test_messages_are_keyed_by_table_and_name(factory, repositories):
    table = await factory.save_started_table()
    board = StoredMessage(table.id, "board", Channel("telegram", "-100", ""), "1")
    hand = StoredMessage(table.id, "hand", factory.ann.user, "2")
    for message in (board, hand, replace(board, ref="3")):
        await repositories.messages.save_message(message)
    assert await repositories.messages.list_messages() == [replace(board, ref="3"), hand]
    await repositories.messages.delete_message(table.id, "board")
    assert await repositories.messages.list_messages() == [hand]


async def test_a_dropped_table_leaves_only_its_result(factory, repositories, database):
    table = await factory.save_started_table()
    await repositories.tables.commit_changes(factory.build_final_change(table))
    await repositories.messages.save_message(StoredMessage(table.id, "board", factory.channel, "1"))
    await repositories.tables.delete_table(table.id)
    await repositories.messages.save_message(StoredMessage(table.id, "late", factory.channel, "2"))
    rows = await dump_database(database)
    assert rows["tables"] == rows["moves"] == rows["messages"] == set()
    assert (await repositories.ratings.find_record(factory.chat_id))["moves"] == ["1 take"]


async def test_in_memory_database_supports_concurrent_callers():
    async with (
        open_repositories(":memory:") as repositories,
        open_repositories(":memory:") as other_repositories,
    ):

        async def play_games(group_id):
            factory = await StoreFactory.open(repositories, str(group_id))
            for _ in range(3):
                await factory.save_finished_game(factory.ann, factory.bob)
                with pytest.raises(VersionConflictError):
                    await repositories.tables.commit_changes(
                        TableChange(factory.build_table(version=2))
                    )
            return (await factory.load_leaderboard()).rows[0].game_count

        assert await asyncio.gather(*map(play_games, range(10))) == [3] * 10
        assert await other_repositories.users.find_chat(Channel("telegram", "0")) is None


@pytest.mark.parametrize("has_stale", [False, True], ids=["all valid", "one is stale"])
async def test_concurrent_moves_are_batched_and_fail_independently(
    factory, repositories, has_stale
):
    channels = (Channel("telegram", "-100", str(channel_id)) for channel_id in range(5))
    tables = [
        build_next_version(await factory.save_started_table(channel=channel))
        for channel in channels
    ]
    tables[2] = build_next_version(tables[2]) if has_stale else tables[2]
    commits = []
    writer = repositories.database._writer
    sa.event.listen(getattr(writer, "sync_engine", writer), "commit", commits.append)
    pending_commits = (
        repositories.tables.commit_changes(TableChange(table, moves=build_moves("1 take")))
        for table in tables
    )
    outcomes = await asyncio.gather(*pending_commits, return_exceptions=True)
    assert len(commits) == (4 if has_stale else 1)
    for index, table in enumerate(tables):
        failed = has_stale and index == 2
        assert (
            isinstance(outcomes[index], VersionConflictError)
            if failed
            else outcomes[index] == [table]
        )
        assert (await repositories.tables.find_table(table.id)).record["moves"] == ["1 take"] * (
            not failed
        )
