"""Tests for restoring a backup, and for the startup check that detects a lost database."""

# ruff: noqa: ASYNC240
import asyncio
import os
import shutil
import sqlite3
import stat
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from bot.app import open_app
from bot.config import Config
from bot.core import WEB_PLATFORM, Person, User
from bot.core.errors import ConfigError, OperatorError
from bot.features.users.sessions import Session
from bot.repositories import open_repositories
from bot.server import restore
from bot.server.restore import restore_database
from bot.storage import engines, maintenance, migrator
from bot.storage.backups import BackupDirectory
from bot.storage.leader_lock import LockHeldError, hold_leader_lock
from bot.storage.maintenance import copy_database, write_backup
from tests.support.app_harness import AppHarness
from tests.support.paths import FIXTURE_DIRECTORY
from tests.support.store_factory import END_OF_MARCH, StoreFactory, dump_database, execute_sql

NOBODY_UID = 65534


@pytest.fixture
def directory(tmp_path):
    return str(tmp_path / "backups")


async def play_and_back_up(database, directory, timestamp=END_OF_MARCH):
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)
        await factory.save_finished_game(factory.ann, factory.bob)
    return await BackupDirectory(directory, database).create_backup(timestamp, keep_count=7)


async def add_person(database, name):
    async with open_repositories(database) as repositories:
        await repositories.users.save_person(Person(0, User("telegram", f"id-{name}"), name))


async def erase_person(database, name):
    async with open_repositories(database) as repositories:
        await repositories.users.erase_person(
            await repositories.users.find_person(User("telegram", f"id-{name}"))
        )


async def read_names(database):
    rows = await execute_sql(database, "SELECT name FROM people WHERE account IS NOT NULL")
    return {name for (name,) in rows}


async def delete_database(database):
    if engines.is_postgres(database):
        await execute_sql(database, "DROP SCHEMA public CASCADE")
        await execute_sql(database, "CREATE SCHEMA public")
    else:
        Path(database).unlink()


async def start_app(database, directory):
    async with open_app(
        Config(database=database, backup={"folder": directory}), render_pictures=False
    ):
        pass


def copy_as_crashed(source, target, statement):
    """Copy `source` as a crash would leave it, with the effect of `statement` only in its WAL."""
    with closing(sqlite3.connect(source, autocommit=True)) as connection:
        connection.execute(statement)
        contents = {
            suffix: Path(f"{source}{suffix}").read_bytes() for suffix in ("", "-wal", "-shm")
        }
    for suffix, content in contents.items():
        Path(f"{target}{suffix}").write_bytes(content)


def corrupt_table(file, table_name):
    with closing(sqlite3.connect(file)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        (page_number,) = connection.execute(query, [table_name]).fetchone()
    with Path(file).open("r+b") as stream:
        stream.seek((page_number - 1) * 4096)
        stream.write(bytes(4096))


@asynccontextmanager
async def hold_lock_in_task(database):
    acquired, finished = asyncio.Event(), asyncio.Event()

    async def hold_lock():
        async with hold_leader_lock(database, lambda: None):
            acquired.set()
            await finished.wait()

    task = asyncio.create_task(hold_lock())
    await acquired.wait()
    try:
        yield
    finally:
        finished.set()
        await task


async def test_newest_backup_is_restored_and_replaced_database_is_kept(database, directory):
    await play_and_back_up(database, directory)
    newest_backup = await play_and_back_up(database, directory, END_OF_MARCH + 1)
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)
        await factory.save_finished_game(factory.cy, factory.di)
    replaced_rows = await dump_database(database)

    result = await restore_database(database, directory)
    assert result.backup_file == newest_backup
    assert await dump_database(database) == await dump_database(str(newest_backup))
    assert await dump_database(str(result.replaced_file)) == replaced_rows

    await restore_database(database, directory, result.replaced_file)
    assert await dump_database(database) == replaced_rows
    await play_and_back_up(database, directory, END_OF_MARCH + 2)  # New ids must not collide.


@pytest.mark.parametrize("version", [1, 2, 3])
async def test_backup_of_each_release_restores_and_copies(database, directory, tmp_path, version):
    fixture = FIXTURE_DIRECTORY / f"schema{version}-every-field" / "database.sqlite"
    source = Path(shutil.copy(fixture, tmp_path / "old.db"))
    source.chmod(0o444)
    migrated = shutil.copyfile(fixture, str(tmp_path / "migrated.db"))
    async with open_repositories(migrated):
        expected = await dump_database(migrated)

    await copy_database(str(source), database)
    assert await dump_database(database) == expected
    await delete_database(database)
    await restore_database(database, directory, source)
    assert await dump_database(database) == expected
    assert await migrator.read_stored_version(database) == migrator.get_latest_version()
    assert source.read_bytes() == fixture.read_bytes()
    assert list(tmp_path.glob("old.db*")) == [source]


async def test_restore_fails_while_the_leader_lock_is_held(database, directory):
    await play_and_back_up(database, directory)
    await add_person(database, "Eve")
    async with hold_lock_in_task(database):
        with pytest.raises(LockHeldError):
            await restore_database(database, directory)
    assert "Eve" in await read_names(database)


async def test_invalid_backup_leaves_the_database_unchanged(database, directory, tmp_path):
    older_backup = await play_and_back_up(database, directory)
    corrupt_backup = await play_and_back_up(database, directory, END_OF_MARCH + 1)
    corrupt_table(corrupt_backup, "results")
    contents = {
        "truncated": older_backup.read_bytes()[:20_000],
        "empty": b"",
        "text": b"text " * 999,
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    await execute_sql(str(tmp_path / "foreign"), "CREATE TABLE recipes (name)")
    await execute_sql(
        shutil.copy(older_backup, str(tmp_path / "newer")),
        "UPDATE schema_version SET version_num = '99'",
    )
    expected = await dump_database(database)

    with pytest.raises(OperatorError, match=f"restore {older_backup}"):
        await restore_database(database, directory)
    for name in (*contents, "foreign", "newer", "missing"):
        with pytest.raises(OperatorError, match=str(tmp_path / name)):
            await restore_database(database, directory, tmp_path / name)
    assert await dump_database(database) == expected
    assert not [*tmp_path.rglob("*.replaced-*"), *tmp_path.rglob("*.restoring")]


async def test_database_of_a_newer_version_is_replaced_and_kept(database, directory):
    file = await play_and_back_up(database, directory)
    await add_person(database, "Eve")
    await erase_person(database, "Di")
    await execute_sql(database, "UPDATE schema_version SET version_num = '99'")
    result = await restore_database(database, directory)
    assert await read_names(database) == await read_names(str(file)) - {"Di"}
    assert await migrator.read_stored_version(database) == migrator.get_latest_version()
    if result.replaced_schema:
        assert ("Eve",) in await execute_sql(
            database, f"SELECT name FROM {result.replaced_schema}.people"
        )
        await execute_sql(database, f"DROP SCHEMA {result.replaced_schema} CASCADE")
    else:
        assert "Eve" in await read_names(str(result.replaced_file))


@pytest.mark.parametrize("state", ["intact", "deleted", "truncated", "overwritten", "damaged"])
async def test_wal_left_by_a_crash_is_kept_and_never_applied(database_file, directory, state):
    backup_file = await play_and_back_up(str(database_file), directory)
    if state == "damaged":
        corrupt_table(database_file, "games")
    copy_as_crashed(database_file, database_file, "UPDATE people SET name = 'Eve' WHERE id = 1")
    wal = Path(f"{database_file}-wal").read_bytes()
    if state == "deleted":
        database_file.unlink()
    elif state in ("truncated", "overwritten"):
        database_file.write_bytes(b"" if state == "truncated" else b"text " * 999)

    result = await restore_database(str(database_file), directory)
    assert await dump_database(str(database_file)) == await dump_database(str(backup_file))
    assert Path(f"{database_file}.replaced-1-wal").read_bytes() == wal
    assert bool(result.erasures.unreadable_files) == (state in ("overwritten", "damaged"))


async def test_backup_copied_over_a_crashed_database_starts_without_its_wal(
    database_file, directory
):
    backup_file = await play_and_back_up(str(database_file), directory)
    copy_as_crashed(database_file, database_file, "UPDATE people SET name = 'Eve' WHERE id = 1")
    shutil.copyfile(backup_file, database_file)
    await start_app(str(database_file), directory)
    assert await dump_database(str(database_file)) == await dump_database(str(backup_file))


@pytest.mark.parametrize("has_shm", [False, True])
async def test_backup_copied_with_its_wal_restores_all_commits(
    database, directory, tmp_path, has_shm
):
    source, copy = str(tmp_path / "source.db"), tmp_path / "copy.db"
    await add_person(source, "Ann")
    copy_as_crashed(source, copy, "UPDATE people SET name = 'Eve'")
    if not has_shm:
        Path(f"{copy}-shm").unlink()
    await restore_database(database, directory, copy)
    assert await read_names(database) == {"Eve"}


@pytest.mark.parametrize("completed_sync_count", [0, 1])
async def test_interrupted_sqlite_restore_loses_nothing_and_can_be_repeated(
    database_file, directory, monkeypatch, completed_sync_count
):
    await play_and_back_up(str(database_file), directory)
    await erase_person(str(database_file), "Cy")
    copy_as_crashed(database_file, database_file, "UPDATE people SET name = 'Eve' WHERE id = 1")
    remaining_syncs = iter(range(completed_sync_count))

    def fail_sync(path):
        if next(remaining_syncs, None) is None:
            raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(restore.files, "sync_directory", fail_sync)
        patch.setattr(restore.shutil, "rmtree", lambda path: None)  # SIGKILL skips cleanup.
        with pytest.raises(OperatorError):
            await restore_database(str(database_file), directory)
    with pytest.raises(ConfigError):
        await start_app(str(database_file), "")

    await restore_database(str(database_file), directory)
    assert await read_names(str(database_file)) == {"Ann", "Bob", "Di"}
    assert await read_names(f"{database_file}.replaced-1") == {"Eve", "Bob", "Di"}
    assert not list(database_file.parent.glob("*.restoring"))


async def test_interrupted_postgres_restore_changes_nothing(
    empty_postgres_url, directory, monkeypatch
):
    await play_and_back_up(empty_postgres_url, directory)
    await add_person(empty_postgres_url, "Eve")
    expected = await dump_database(empty_postgres_url)

    async def fail_on_postgres(db, table):
        if db.dialect.name == "postgresql" and table.name == "games":
            raise OSError

    monkeypatch.setattr(maintenance, "_sync_sequence", fail_on_postgres)
    with pytest.raises(OperatorError):
        await restore_database(empty_postgres_url, directory)
    assert await dump_database(empty_postgres_url) == expected


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
async def test_restore_as_root_creates_files_owned_by_the_service_user(
    database_file, tmp_path_factory
):
    directory = str(tmp_path_factory.mktemp("backups"))
    await play_and_back_up(str(database_file), directory)
    database_file.unlink()
    os.chown(database_file.parent, NOBODY_UID, NOBODY_UID)
    await restore_database(str(database_file), directory)
    assert {path.stat().st_uid for path in database_file.parent.iterdir()} == {NOBODY_UID}
    assert stat.S_IMODE(database_file.stat().st_mode) == 0o600


async def test_startup_fails_until_a_lost_database_is_restored(database, directory):
    backup_file = await play_and_back_up(database, directory)
    await delete_database(database)
    with pytest.raises(ConfigError, match="durakdos restore"):
        await start_app(database, directory)
    assert not await migrator.read_stored_version(database)

    async with open_repositories(database):  # 0.2.0 created and backed up an empty database.
        await BackupDirectory(directory, database).create_backup(END_OF_MARCH + 1, keep_count=1)
    with pytest.raises(ConfigError, match="durakdos restore"):
        await start_app(database, directory)

    assert (await restore_database(database, directory)).backup_file == backup_file
    await start_app(database, directory)


async def test_database_starts_empty_once_backups_with_data_are_moved(database, directory):
    backup_file = await play_and_back_up(database, directory)
    await delete_database(database)
    async with open_repositories(database):
        await BackupDirectory(directory, database).create_backup(END_OF_MARCH + 1, keep_count=7)
    backup_file.unlink()
    await start_app(database, directory)


@pytest.mark.parametrize("copy_type", ["rescue", "migration"])
async def test_zero_byte_file_is_restored_from_a_copy_beside_it(
    database_file, directory, copy_type
):
    copy = await play_and_back_up(str(database_file), database_file.parent)
    if copy_type == "migration":
        copy = copy.rename(f"{database_file}.schema-3.backup-1")
    database_file.write_bytes(b"")
    with pytest.raises(ConfigError):
        await start_app(str(database_file), directory)
    assert (await restore_database(str(database_file), directory)).backup_file == copy


async def test_person_erased_after_the_backup_is_erased_again(database, directory):
    await play_and_back_up(database, directory)
    await erase_person(database, "Bob")
    await erase_person(database, "Di")  # Di has no game results.
    await restore_database(database, directory)
    assert await read_names(database) == {"Ann", "Cy"}
    assert "id-Bob" not in str(await dump_database(database))
    assert engines.is_postgres(database) or b"id-Bob" not in Path(database).read_bytes()


async def test_erasure_is_read_from_a_newer_backup_if_the_database_is_lost(database, directory):
    older_backup = await play_and_back_up(database, directory)
    await erase_person(database, "Di")
    await BackupDirectory(directory, database).create_backup(END_OF_MARCH + 1, keep_count=7)
    await delete_database(database)
    await restore_database(database, directory, older_backup)
    assert await read_names(database) == {"Ann", "Bob", "Cy"}


@pytest.mark.parametrize("table_name", ["games", "results", "tables"])
async def test_erasure_is_read_from_a_damaged_database(database_file, directory, table_name):
    await play_and_back_up(str(database_file), directory)
    await erase_person(str(database_file), "Bob")
    corrupt_table(database_file, table_name)
    await restore_database(str(database_file), directory)
    assert await read_names(str(database_file)) == {"Ann", "Cy", "Di"}


async def test_erasure_in_another_database_erases_nobody(database, directory):
    backup_file = await play_and_back_up(database, directory)
    await delete_database(database)
    async with open_repositories(database) as repositories:
        eve = await repositories.users.save_person(Person(0, User("telegram", "id-Eve"), "Eve"))
        factory = await StoreFactory.open(repositories)
        await factory.save_finished_game(eve, factory.ann)
        await repositories.users.erase_person(eve)
    await restore_database(database, directory, backup_file)
    assert await read_names(database) == {"Ann", "Bob", "Cy", "Di"}


async def test_erasure_after_an_earlier_restore_matches_only_the_right_person(database, directory):
    older_backup = await play_and_back_up(database, directory)
    await add_person(database, "Eve")
    newer_backup = await play_and_back_up(database, directory, END_OF_MARCH + 1)
    await restore_database(database, directory, older_backup)
    await add_person(database, "Zed")
    for name in ("Zed", "Di"):
        await erase_person(database, name)
    result = await restore_database(database, directory, newer_backup)
    assert await read_names(database) == {"Ann", "Bob", "Cy", "Eve"}
    assert not result.erasures.ambiguous_ids


async def test_id_reused_after_copy_database_is_reported_and_not_erased(database, directory):
    older_backup = await play_and_back_up(database, directory)
    await add_person(database, "Eve")
    newer_backup = await play_and_back_up(database, directory, END_OF_MARCH + 1)
    await delete_database(database)
    await copy_database(str(older_backup), database)
    await add_person(database, "Zed")
    await erase_person(database, "Zed")
    result = await restore_database(database, directory, newer_backup)
    assert "Eve" in await read_names(database)
    assert result.erasures.ambiguous_ids == {5}


async def test_guest_whose_session_expired_is_not_erased_again(database_file, directory):
    async with open_repositories(str(database_file)) as repositories:
        factory = await StoreFactory.open(repositories)
        guest = await repositories.users.save_person(
            Person(0, User(WEB_PLATFORM, "random"), "Guest")
        )
        await repositories.users.add_session("a", Session(guest, "", 1), 0)
        await BackupDirectory(directory, str(database_file)).create_backup(
            END_OF_MARCH, keep_count=7
        )
        await repositories.users.add_session("b", Session(factory.ann, "", 3), 2)
    assert "Guest" not in await read_names(str(database_file))
    await restore_database(str(database_file), directory)
    assert "Guest" in await read_names(str(database_file))


@pytest.mark.parametrize("is_dealt", [False, True])
async def test_erased_host_leaves_a_restored_table_and_play_continues(
    database_file, tmp_path, is_dealt
):
    async with AppHarness(database_file) as harness:
        zed, ann, bob = (harness.add_player(name) for name in ("Zed", "Ann", "Bob"))
        await (harness.start_game if is_dealt else harness.create_lobby)(zed, ann, bob)
        await write_backup(str(database_file), tmp_path / "copy.db")
        await harness.app.repositories.users.erase_person(
            await harness.app.repositories.users.find_person(zed.user)
        )
        await harness.exit_stack.aclose()
        await restore_database(str(database_file), "", tmp_path / "copy.db")
        await harness.restart()

        assert harness.table.host_id == ann.seat.person.id
        resigned_flags = [seat.status.has_resigned for seat in harness.table.seats]
        assert sorted(resigned_flags) == [False, False, True][: 3 if is_dealt else 2]
        if not is_dealt:
            await ann.send_command("/deal")
        await harness.finish_game()
