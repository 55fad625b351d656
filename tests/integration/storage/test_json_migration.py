"""Tests the rows that migration 4 must not convert, and its batching."""

import pytest

from bot.core import User
from bot.repositories import open_repositories
from bot.storage import migrator
from tests.integration.storage.test_every_field import (
    SCHEMA_3,
    copy_fixture,
    matches_stored,
    read_expected,
    read_schema_3_values,
)
from tests.support.store_factory import dump_database, execute_sql

TABLE_CONDITION = "WHERE id = '00000000000a'"


@pytest.fixture
async def schema_3_database(database):
    return await copy_fixture(SCHEMA_3, 3, database)


@pytest.mark.parametrize(
    "assignment",
    [
        "aside = true",
        "version = version + 1",
        "state = '!' || state",
        "state = '[' || state || ']'",
        """state = replace(state, '"host":', '"unknown":')""",
        """state = replace(state, '"wins":', '"wins":[],"unknown":')""",
    ],
)
async def test_unreadable_or_quarantined_table_is_unchanged_and_erasable(
    schema_3_database, assignment
):
    database, query = schema_3_database, f"SELECT state FROM tables {TABLE_CONDITION}"
    await execute_sql(database, f"UPDATE tables SET {assignment} {TABLE_CONDITION}")
    rows = await execute_sql(database, query)
    assert '"full"' in rows[0][0]
    await migrator.apply_migrations(database)
    async with open_repositories(database) as repositories:
        assert await repositories.tables.find_table("00000000000a") is None
        assert await execute_sql(database, query) == rows
        person = await repositories.users.find_person(User("chat", "full"))
        await repositories.users.erase_person(person)
    assert '"full"' not in str((await dump_database(database))["tables"])


async def test_unreadable_settings_and_tournaments_are_unchanged(schema_3_database):
    columns = {"people": "settings", "chats": "settings", "tournaments": "state"}
    for table_name, column in columns.items():
        await execute_sql(schema_3_database, f"UPDATE {table_name} SET {column} = '[]'")
    await migrator.apply_migrations(schema_3_database)
    for table_name, column in columns.items():
        query = f"SELECT DISTINCT {column} FROM {table_name}"
        assert await execute_sql(schema_3_database, query) == [("[]",)]
    async with open_repositories(schema_3_database) as repositories:
        assert await repositories.tournaments.load_tournaments() == []


async def test_every_batch_is_converted(schema_3_database, monkeypatch):
    monkeypatch.setattr(migrator.load_scripts().get_revision("4").module, "BATCH_SIZE", 2)
    await migrator.apply_migrations(schema_3_database)
    expected = read_expected(SCHEMA_3)
    async with open_repositories(schema_3_database) as repositories:
        assert matches_stored(await read_schema_3_values(repositories), expected)
