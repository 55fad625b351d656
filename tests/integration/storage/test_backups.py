"""Tests for scheduled backups and their rotation."""

import asyncio
import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from bot.config import Config
from bot.repositories import open_repositories
from bot.server.backup_schedule import MAX_WAIT_SECONDS, BackupScheduler
from bot.storage import backups
from bot.storage.backups import BackupDirectory
from bot.storage.maintenance import write_backup
from tests.integration.server.test_restore import add_person, delete_database, play_and_back_up
from tests.support.store_factory import END_OF_MARCH, StoreFactory, dump_database

HOUR_SECONDS = 3600


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "some" / "copies"


@pytest.fixture
async def source_database(database_file):
    async with open_repositories(str(database_file)) as repositories:
        await StoreFactory.open(repositories)
    return str(database_file)


def create_scheduler(database, directory, **settings):
    return BackupScheduler(Config(database=database, backup={"folder": str(directory), **settings}))


def list_backup_hours(database, directory):
    return [
        (timestamp - END_OF_MARCH) / HOUR_SECONDS
        for timestamp in BackupDirectory(directory, database).list_backups().values()
    ]


async def test_startup_creates_a_backup_if_due_and_deletes_the_oldest(factory, database, directory):
    await factory.save_finished_game(factory.ann, factory.bob)
    for hour, expected_hours in [(0, [0]), (5, [0]), (6, [0, 6]), (11, [0, 6]), (40, [6, 40])]:
        scheduler = create_scheduler(database, directory, hours=6, keep=2)
        await scheduler.create_backup_if_due(END_OF_MARCH + hour * HOUR_SECONDS)
        assert list_backup_hours(database, directory) == expected_hours
        assert scheduler.get_metrics() == {
            "backup_timestamp_seconds": END_OF_MARCH + expected_hours[-1] * HOUR_SECONDS,
            "backup_failures_total": 0,
        }
    assert await scheduler.create_backup_if_due(END_OF_MARCH + 46 * HOUR_SECONDS - 7) == 7
    older_backup, newer_backup = sorted(directory.iterdir())
    assert (
        await dump_database(str(older_backup))
        == await dump_database(str(newer_backup))
        == await dump_database(database)
    )


async def test_rotation_deletes_only_backups_of_this_database(source_database, directory, tmp_path):
    other_database = str(tmp_path / "other.db")
    async with open_repositories(other_database):
        await create_scheduler(other_database, directory).create_backup_if_due(END_OF_MARCH)
    scheduler = create_scheduler(source_database, directory, keep=1)
    await scheduler.create_backup_if_due(END_OF_MARCH)
    [managed_backup] = BackupDirectory(directory, source_database).list_backups()
    for name in (
        "durakdos-2020-01-01.db",
        f"{managed_backup.name}.gz",
        f"kept-{managed_backup.name}",
        "a.db.0123.part",
    ):
        (directory / name).write_text("precious")
    (directory / managed_backup.name.replace("-2026", "-2020")).mkdir()
    unmanaged_files = set(directory.iterdir()) - {managed_backup}
    (directory / f"{managed_backup.name}.0123abcd.part").write_text("left by a kill")

    await scheduler.create_backup_if_due(END_OF_MARCH + 24 * HOUR_SECONDS)
    assert list_backup_hours(source_database, directory) == [24]
    assert (
        set(directory.iterdir())
        == unmanaged_files | BackupDirectory(directory, source_database).list_backups().keys()
    )


async def test_future_timestamp_does_not_block_or_evict_new_backups(source_database, directory):
    scheduler = create_scheduler(source_database, directory, keep=2)
    for hour in (10_000, 0, 24):
        await scheduler.create_backup_if_due(END_OF_MARCH + hour * HOUR_SECONDS)
    assert list_backup_hours(source_database, directory) == [0, 24]


async def test_rotation_keeps_backups_of_an_earlier_database_at_the_same_path(database, directory):
    earlier_backup = await play_and_back_up(database, directory)
    await delete_database(database)
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)  # Recreates the same people and chat.
        await factory.save_finished_game(factory.ann, factory.bob)
    for hour in (1, 25):  # The earlier database's backup does not delay the next one.
        await create_scheduler(database, directory, keep=1).create_backup_if_due(
            END_OF_MARCH + hour * HOUR_SECONDS
        )
        assert list_backup_hours(database, directory) == [0, hour]
    assert await BackupDirectory(directory, database).list_unmanaged_copies() == [earlier_backup]


async def test_rotation_keeps_an_earlier_database_without_finished_games(
    source_database, directory
):
    await create_scheduler(source_database, directory).create_backup_if_due(END_OF_MARCH)
    await delete_database(source_database)
    await add_person(source_database, "Eve")
    await create_scheduler(source_database, directory, keep=1).create_backup_if_due(
        END_OF_MARCH + 24 * HOUR_SECONDS
    )
    assert list_backup_hours(source_database, directory) == [0, 24]


async def test_empty_backup_is_superseded_as_soon_as_there_is_data(
    repositories, database, directory
):
    scheduler = create_scheduler(database, directory, keep=1)
    for hour in (0, 1):
        await scheduler.create_backup_if_due(END_OF_MARCH + hour * HOUR_SECONDS)
    assert list_backup_hours(database, directory) == [0]
    await StoreFactory.open(repositories)
    await scheduler.create_backup_if_due(END_OF_MARCH + 2 * HOUR_SECONDS)
    assert list_backup_hours(database, directory) == [2]


async def create_migration_copy(database, directory):
    copy = BackupDirectory.for_database(database, str(directory)).allocate_copy_path(
        "schema-2.backup"
    )
    await write_backup(database, copy)
    os.utime(copy, (END_OF_MARCH, END_OF_MARCH))
    return copy


async def test_migration_copy_expires_after_keep_newer_backups(factory, database, directory):
    copy = await create_migration_copy(database, directory)
    for hour, is_kept in [(1000, True), (1024, False)]:
        await create_scheduler(database, directory, keep=2).create_backup_if_due(
            END_OF_MARCH + hour * HOUR_SECONDS
        )
        assert copy.exists() == is_kept


async def test_migration_copy_expires_by_age_if_backups_are_off(source_database):
    copy = await create_migration_copy(source_database, "")
    assert str(copy) == f"{source_database}.schema-2.backup-1"  # The file name that 0.2.0 used.
    scheduler = create_scheduler(source_database, "", keep=2)
    assert await scheduler.expire_migration_copies(END_OF_MARCH + 47 * HOUR_SECONDS)
    await scheduler.run()
    assert not copy.exists()


async def test_default_config_backs_up_only_with_a_token(source_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    await BackupScheduler(Config(database=source_database)).run()
    assert not (tmp_path / "backups").exists()
    await BackupScheduler(
        Config(database=source_database, telegram={"token": "1:a"})
    ).create_backup_if_due(END_OF_MARCH)
    assert list_backup_hours(source_database, "backups") == [0]


async def test_cancellation_ends_the_task_even_if_cleanup_raises(
    source_database, directory, monkeypatch
):
    has_started = asyncio.Event()

    async def fail_on_cancellation(database, file):
        has_started.set()
        try:
            await asyncio.Event().wait()
        finally:
            raise OSError  # Simulates a rollback on a lost connection.

    monkeypatch.setattr(backups, "write_backup", fail_on_cancellation)
    task = asyncio.create_task(create_scheduler(source_database, directory).run())
    await has_started.wait()
    task.cancel()
    await asyncio.sleep(0)
    assert task.cancelled()


def corrupt_index(database, monkeypatch):
    """Make an index inconsistent with its rows. The file can still be opened and copied."""
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("PRAGMA writable_schema = ON")
        db.execute(
            "UPDATE sqlite_master SET sql = replace(sql, 'account)', 'name)')"
            " WHERE name = 'people_by_account'"
        )


def simulate_full_disk(database, monkeypatch):
    monkeypatch.setattr(backups.shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))


@pytest.mark.parametrize(
    ("inject_error", "expected_error"),
    [(corrupt_index, "its check"), (simulate_full_disk, "MiB free")],
)
async def test_failure_is_logged_counted_and_retried_and_keeps_older_backups(
    source_database, directory, inject_error, expected_error, monkeypatch, caplog
):
    scheduler = create_scheduler(source_database, directory, keep=1)
    await scheduler.create_backup_if_due(END_OF_MARCH)
    original_files = list(directory.iterdir())
    inject_error(source_database, monkeypatch)
    assert (
        await scheduler.create_backup_if_due(END_OF_MARCH + 24 * HOUR_SECONDS) == MAX_WAIT_SECONDS
    )
    assert list(directory.iterdir()) == original_files
    assert scheduler.get_metrics() == {
        "backup_timestamp_seconds": END_OF_MARCH,
        "backup_failures_total": 1,
    }
    assert "backup_failed" in caplog.text and expected_error in caplog.text


async def test_scheduler_exits_without_a_directory_or_database_file(source_database, directory):
    for database, backup_directory in ((source_database, ""), (":memory:", directory)):
        await asyncio.wait_for(create_scheduler(database, backup_directory).run(), 30)
    assert not directory.exists()
