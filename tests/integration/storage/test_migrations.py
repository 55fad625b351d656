import asyncio
import os
import shutil
import stat
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.script import ScriptDirectory

from bot.cli.database import rebuild_ratings
from bot.config import Config
from bot.core.errors import OperatorError
from bot.repositories import open_repositories
from bot.storage import engines, migrator, schema
from bot.storage.leader_lock import LockHeldError, hold_leader_lock
from bot.storage.maintenance import copy_database, inspect_database, write_backup
from tests.integration.server.test_restore import hold_lock_in_task
from tests.integration.storage.test_every_field import SCHEMA_1, load_fixture
from tests.support.store_factory import StoreFactory, dump_database, execute_sql

MIGRATION_TEMPLATE = """
import sqlalchemy as sa

revision, down_revision = "{new}", "{old}"

def upgrade(op):
    op.create_table("added", sa.Column("id", sa.Integer))
    with op.batch_alter_table("tables", recreate="{recreate}") as tables:
        tables.add_column(sa.Column("added", sa.Integer))
    op.execute("{last}")
"""


@pytest.fixture
def add_migration(tmp_path_factory, monkeypatch, database):
    """Return a function that simulates the next release by adding one migration."""

    def add_migration(last_statement="SELECT 1"):
        directory = tmp_path_factory.mktemp("next") / "migrations"
        shutil.copytree(migrator.load_scripts().dir, directory)
        current_version = migrator.get_latest_version()
        recreate = "auto" if engines.is_postgres(database) else "always"
        script = MIGRATION_TEMPLATE.format(
            new=current_version + 1, old=current_version, last=last_statement, recreate=recreate
        )
        (directory / "versions" / "next.py").write_text(script)
        scripts = ScriptDirectory(str(directory))
        monkeypatch.setattr(migrator, "load_scripts", lambda: scripts)

    return add_migration


async def populate_database(database):
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)
        await repositories.tables.commit_changes(
            factory.build_final_change(await factory.save_started_table())
        )
    return await dump_database(database)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


async def test_the_migrations_build_the_schema(repositories, database):
    def assert_schema_matches(db):
        assert compare_metadata(migrator.create_context(db), schema.metadata) == []
        for name, table in schema.metadata.tables.items():
            key_columns = sa.inspect(db).get_pk_constraint(name)["constrained_columns"]
            assert key_columns == table.primary_key.columns.keys()

    async with engines.open_engine(database) as engine, engine.connect() as db:
        await db.run_sync(assert_schema_matches)


async def test_a_migration_keeps_every_row_and_backs_up_first(database, add_migration, tmp_path):
    snapshot = await populate_database(database)
    add_migration()
    assert "will be migrated" in await inspect_database(database)
    for _ in range(2):
        async with open_repositories(database, str(tmp_path)) as repositories:
            assert len(await repositories.tables.list_tables()) == 1
    assert await execute_sql(database, "SELECT * FROM added") == []
    assert {**await dump_database(database), "tables": None} == {**snapshot, "tables": None}
    [copy] = tmp_path.glob("*.backup-*")
    assert await dump_database(str(copy)) == snapshot


@pytest.fixture
async def schema_1_database(database):
    async with engines.open_engine(database) as engine, engine.connect() as db:
        await db.run_sync(load_fixture, SCHEMA_1 / "database.sqlite")
        await db.commit()
    return database


async def test_only_the_lock_holder_migrates(schema_1_database, tmp_path):
    database = schema_1_database
    config = Config(database=database, backup={"folder": str(tmp_path)})
    async with hold_lock_in_task(database):
        with pytest.raises(LockHeldError):
            await asyncio.to_thread(rebuild_ratings, config)
    with pytest.raises(OperatorError, match="not empty"):
        await copy_database(database, database)
    assert await migrator.read_stored_version(database) == 1
    assert not list(tmp_path.glob("*.backup-*"))

    await asyncio.to_thread(rebuild_ratings, config)
    assert await migrator.read_stored_version(database) == migrator.get_latest_version()
    [copy] = tmp_path.glob("*.backup-*")
    assert await migrator.read_stored_version(str(copy)) == 1
    async with hold_lock_in_task(database):
        await asyncio.to_thread(rebuild_ratings, config)


async def test_leader_migrates_while_holding_the_lock(schema_1_database, tmp_path):
    async with (
        hold_leader_lock(schema_1_database, pytest.fail),
        open_repositories(schema_1_database, str(tmp_path)),
    ):
        assert (
            await migrator.read_stored_version(schema_1_database) == migrator.get_latest_version()
        )


async def test_postgres_is_not_migrated_if_its_backup_fails(empty_postgres_url, tmp_path):
    async with engines.open_engine(empty_postgres_url) as engine, engine.begin() as db:
        await db.run_sync(migrator.upgrade_schema, empty_postgres_url, 1)
    (tmp_path / "file").touch()
    with pytest.raises(OperatorError):
        async with open_repositories(empty_postgres_url, str(tmp_path / "file" / "backups")):
            pass
    assert await migrator.read_stored_version(empty_postgres_url) == 1


async def test_older_schema_is_backed_up_and_copied_without_migrating(schema_1_database, tmp_path):
    backup_file, copy = str(tmp_path / "backup.db"), str(tmp_path / "copy.db")
    await write_backup(schema_1_database, backup_file)
    await copy_database(schema_1_database, copy)
    assert await migrator.read_stored_version(schema_1_database) == 1
    assert await migrator.read_stored_version(backup_file) == 1
    for table_name in ("people", "chats", "tables", "moves", "messages"):
        query = f"SELECT * FROM {table_name}"
        assert set(await execute_sql(backup_file, query)) == set(
            await execute_sql(schema_1_database, query)
        )
    async with open_repositories(backup_file):
        assert await dump_database(copy) == await dump_database(backup_file)


async def test_failed_migration_is_rolled_back(database, add_migration, tmp_path):
    snapshot = await populate_database(database)
    add_migration(last_statement="SELECT * FROM nowhere")
    with pytest.raises(OperatorError):
        async with open_repositories(database, str(tmp_path)):
            pass
    assert await dump_database(database) == snapshot
    assert await migrator.read_stored_version(database) == migrator.get_latest_version() - 1
    assert list(tmp_path.glob("*.backup-*")) == []
    await execute_sql(database, "CREATE TABLE added (id INTEGER)")


async def test_database_with_a_newer_schema_is_rejected_and_unmodified(database, tmp_path):
    await populate_database(database)
    await execute_sql(database, "UPDATE schema_version SET version_num = '99'")
    snapshot = await dump_database(database), read_files(tmp_path)
    with pytest.raises(OperatorError, match=r"newer durakdos \(schema 99"):
        async with open_repositories(database):
            pass
    with pytest.raises(OperatorError, match="newer"):
        await inspect_database(database)
    assert (await dump_database(database), read_files(tmp_path)) == snapshot


@pytest.mark.parametrize("expected_error", ["another program", "not a SQLite database"])
async def test_unrelated_file_is_rejected_and_unmodified(database_file, expected_error):
    if expected_error == "another program":
        await execute_sql(str(database_file), "CREATE TABLE recipes (name)")
    else:
        database_file.write_text("Dear diary\n" * 100)
    snapshot = read_files(database_file.parent)
    with pytest.raises(OperatorError, match=expected_error):
        async with open_repositories(str(database_file)):
            pass
    assert read_files(database_file.parent) == snapshot


async def test_concurrent_postgres_initialization_succeeds(empty_postgres_url):
    await asyncio.gather(*(migrator.prepare_database(empty_postgres_url) for _ in range(3)))
    assert await migrator.read_stored_version(empty_postgres_url) == migrator.get_latest_version()


@pytest.mark.parametrize("name", ["plain.db", "بازی 100% #1&mode=ro.db"])
async def test_new_file_is_created_at_the_given_path_with_mode_600(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    await populate_database(name)
    assert list(read_files(Path())) == [name]
    assert os.name == "nt" or stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
