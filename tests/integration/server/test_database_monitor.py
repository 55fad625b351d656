"""Tests for `DatabaseMonitor` on real databases.

Each test calls the monitor's methods directly.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import sqlalchemy as sa

from bot.config import Config
from bot.core.errors import DatabaseLostError, StorageError, VersionConflictError
from bot.features.tables.repository import TableChange
from bot.repositories import open_repositories
from bot.server import database_monitor
from bot.server.database_monitor import DatabaseMonitor
from bot.storage import engines, health
from bot.storage.leader_lock import hold_leader_lock
from bot.storage.maintenance import write_backup
from tests.support.corruption import zero_root_page
from tests.support.process_harness import posix_only
from tests.support.store_factory import (
    StoreFactory,
    build_moves,
    build_next_version,
    dump_database,
    execute_sql,
)

pytestmark = posix_only


@pytest.fixture
def database_file(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "durakdos.db"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, database_file):
    return (
        str(database_file)
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").create_database()
    )


@pytest.fixture(autouse=True)
def disable_timing(monkeypatch):
    monkeypatch.setattr(database_monitor, "SCAN_PAUSE_FACTOR", 0)
    monkeypatch.setattr(database_monitor, "RESCUE_RETRY_SECONDS", 0)
    monkeypatch.setattr(database_monitor, "CHECK_TIMEOUT_SECONDS", 60)


@asynccontextmanager
async def open_host(database, backup_directory=""):
    """Yield a healthy `monitor` and a database with one dealt table.

    `move` is an uncommitted change to that table.
    """
    config = Config(database=str(database), backup={"folder": str(backup_directory)})
    async with (
        hold_leader_lock(config.database, Mock()),
        open_repositories(config.database) as repositories,
    ):
        on_loss = Mock()
        monitor = DatabaseMonitor(config, repositories.database, on_loss)
        table = await (await StoreFactory.open(repositories)).save_started_table()
        await monitor.scan_if_due()
        assert await monitor.check_health() == ""
        move = TableChange(build_next_version(table), moves=build_moves("0 pass"))
        yield SimpleNamespace(
            repositories=repositories, monitor=monitor, move=move, on_loss=on_loss
        )


def list_backups(directory):
    return sorted(directory.glob("durakdos-*.db"))


def replace_file(path):
    Path(f"{path}.new").touch()
    Path(f"{path}.new").replace(path)


def run_in_other_process(file, script):
    program = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
    subprocess.run([sys.executable, "-I", "-c", program, file, script], check=True)


FILE_LOSS_ACTIONS = {
    f"{action.__name__}{suffix}": lambda file, action=action, suffix=suffix: action(
        f"{file}{suffix}"
    )
    for action in (os.unlink, replace_file)
    for suffix in ("", "-wal", "-shm", ".lock")
} | {
    "delete_directory": lambda file: shutil.rmtree(file.parent),
    "move_directory": lambda file: file.parent.rename(file.parent.with_name("moved")),
}


@pytest.mark.parametrize("loss_name", FILE_LOSS_ACTIONS)
async def test_lost_file_rejects_moves_and_rescue_copy_has_all_rows(
    database_file, tmp_path, loss_name
):
    async with open_host(database_file, tmp_path / "backups") as host:
        expected_rows = await dump_database(str(database_file))
        FILE_LOSS_ACTIONS[loss_name](database_file)
        with pytest.raises(DatabaseLostError):
            await host.repositories.tables.commit_changes(host.move)
        await host.monitor.check_health()
        error = await host.monitor.check_health()
        (rescue_file,) = list_backups(tmp_path / "backups")
        assert f"durakdos restore {rescue_file}" in error
        assert host.monitor.get_metrics() == {"database_healthy": 0, "save_failures_total": 1}
        assert host.on_loss.called
    assert await dump_database(str(rescue_file)) == expected_rows
    assert rescue_file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("backups", ["off", "unwritable"])
async def test_without_a_backup_directory_the_rescue_copy_is_beside_the_database(
    database_file, tmp_path, backups
):
    (tmp_path / "unwritable").touch()
    async with open_host(database_file, "" if backups == "off" else tmp_path / backups) as host:
        shutil.rmtree(database_file.parent)
        await host.monitor.check_health()
    (rescue_file,) = list_backups(database_file.parent)
    assert await execute_sql(str(rescue_file), "SELECT count(*) FROM tables") == [(1,)]


async def test_a_failed_rescue_is_retried(database_file):
    async with open_host(database_file) as host:
        shutil.rmtree(database_file.parent)
        database_file.parent.touch()
        assert "durakdos restore" in await host.monitor.check_health()
        database_file.parent.unlink()
        await host.monitor.check_health()
        assert len(list_backups(database_file.parent)) == 1


async def test_a_file_deleted_just_before_shutdown_is_rescued(database_file):
    async with open_host(database_file) as host, host.monitor.run_in_background():
        database_file.unlink()
    assert len(list_backups(database_file.parent)) == 1


@pytest.mark.parametrize("action", ["move_file", "delete_wal"])
async def test_the_remaining_main_file_receives_the_commits_in_the_wal(database_file, action):
    remaining_file = database_file.with_name("moved.db") if action == "move_file" else database_file
    async with open_host(database_file):
        expected_rows = await dump_database(str(database_file))
        database_file.rename(
            remaining_file
        ) if action == "move_file" else database_file.with_suffix(".db-wal").unlink()
    assert await dump_database(str(remaining_file)) == expected_rows


@pytest.mark.parametrize("install_file", [shutil.copyfile, os.replace])
async def test_backup_overwriting_the_open_file_is_not_corrupted_by_the_old_wal(
    database_file, tmp_path, install_file
):
    async with open_host(database_file) as host:
        await write_backup(str(database_file), backup_file := tmp_path / "backup.db")
        expected_rows = await dump_database(str(backup_file))
        await host.repositories.tables.commit_changes(host.move)
        install_file(backup_file, database_file)
        assert "durakdos restore" in await host.monitor.check_health()
        with pytest.raises(DatabaseLostError):
            await host.repositories.tables.commit_changes(
                TableChange(build_next_version(host.move.table))
            )
    assert await dump_database(str(database_file)) == expected_rows


@pytest.mark.parametrize("suffix", ["", "-wal"])
@pytest.mark.parametrize("size", [0, 8192])
async def test_truncated_file_rejects_moves_and_is_recovered_from_the_page_cache(
    database_file, suffix, size
):
    async with open_host(database_file) as host:
        expected_rows = await dump_database(str(database_file))
        os.truncate(f"{database_file}{suffix}", size)
        with pytest.raises(DatabaseLostError, match="truncated"):
            await host.repositories.tables.commit_changes(host.move)
        assert "truncated" in await host.monitor.check_health()
    (rescue_file,) = list_backups(database_file.parent)
    assert await dump_database(str(rescue_file)) == expected_rows


async def test_an_incomplete_rescue_copy_is_not_kept_but_the_wal_is(database_file):
    async with open_host(database_file) as host:
        await host.repositories.database.run_on_writer(
            lambda connection: connection.exec_driver_sql("PRAGMA shrink_memory")
        )
        os.truncate(database_file, 0)
        assert engines.RESTORE_ADVICE in await host.monitor.check_health()
    assert not list_backups(database_file.parent)
    assert database_file.with_suffix(".db-wal.orphaned").stat().st_size


async def test_external_checkpoint_or_vacuum_passes_the_health_check(database_file):
    async with open_host(database_file) as host:
        for script in (
            "CREATE TABLE filler AS SELECT zeroblob(1000000); PRAGMA wal_checkpoint(TRUNCATE)",
            "DROP TABLE filler; VACUUM",
            "PRAGMA wal_checkpoint(PASSIVE)",
            "PRAGMA wal_checkpoint(TRUNCATE)",
        ):
            run_in_other_process(database_file, script)
            assert await host.monitor.check_health() == ""
        await host.repositories.tables.commit_changes(host.move)


async def test_recreated_lock_file_signals_a_new_leader(database_file):
    async with open_host(database_file) as host:
        new_host = asyncio.create_task(host.monitor.wait_for_new_host())
        database_file.with_suffix(".db.lock").unlink()
        await host.monitor.check_health()
        assert not new_host.done()
        database_file.with_suffix(".db.lock").touch()
        await host.monitor.check_health()
        await asyncio.wait_for(new_host, 30)


async def test_a_failed_save_fails_the_health_check_until_a_write_succeeds(database_file):
    def set_max_page_count(connection, page_count):
        connection.exec_driver_sql(f"PRAGMA max_page_count = {page_count}")

    async with open_host(database_file) as host:
        await host.repositories.database.run_on_writer(set_max_page_count, 1)
        with pytest.raises(StorageError):
            await host.repositories.tables.commit_changes(
                TableChange(host.move.table, moves=build_moves("0 pass") * 1000)
            )
        for _ in range(2):
            assert engines.DISK_FULL in await host.monitor.check_health()
        await host.repositories.database.run_on_writer(set_max_page_count, 10**6)
        assert await host.monitor.check_health() == ""
        assert host.monitor.get_metrics() == {"database_healthy": 1, "save_failures_total": 1}


async def test_a_full_disk_fails_the_health_check_of_an_idle_bot(database_file, monkeypatch):
    async with open_host(database_file) as host:
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
            patch.setattr(health, "is_disk_full", lambda _: True)
            assert engines.DISK_FULL in await host.monitor.check_health()
        assert await host.monitor.check_health() == ""


async def test_a_version_conflict_is_not_a_failed_save(database_file):
    async with open_host(database_file) as host:
        await host.repositories.tables.commit_changes(host.move)
        with pytest.raises(VersionConflictError):
            await host.repositories.tables.commit_changes(host.move)
        assert host.monitor.get_metrics()["save_failures_total"] == 0


async def test_a_zeroed_page_fails_the_health_check_until_it_is_repaired(database_file):
    async with open_host(database_file) as host:
        repair_page = zero_root_page(database_file, "results")
        await host.monitor.check_health()
        await host.monitor.scan_if_due()
        assert engines.DAMAGED in await host.monitor.check_health()
        repair_page()
        await host.monitor.scan_if_due()
        assert await host.monitor.check_health() == ""


async def test_moves_and_health_checks_do_not_trigger_an_integrity_scan(database_file, monkeypatch):
    async with open_host(database_file) as host:
        monkeypatch.setattr(health, "is_corrupt", is_damaged := Mock())
        await host.repositories.tables.commit_changes(host.move)
        await host.repositories.database.truncate_wal()
        await host.monitor.check_health()
        await host.monitor.scan_if_due()
        assert not is_damaged.called


async def test_missing_table_fails_the_health_check_until_restored(database):
    async with open_host(database) as host:
        await execute_sql(database, "ALTER TABLE results RENAME TO renamed")
        assert engines.TABLE_MISSING in await host.monitor.check_health()
        await execute_sql(database, "ALTER TABLE renamed RENAME TO results")
        assert await host.monitor.check_health() == ""


async def test_moves_are_rejected_after_postgresql_table_is_recreated(postgres):
    async with open_host(url := postgres.create_database()) as host:
        await execute_sql(url, "ALTER TABLE moves RENAME TO renamed")
        await execute_sql(url, "CREATE TABLE moves (LIKE renamed)")
        assert "dropped" in await host.monitor.check_health()
        with pytest.raises(DatabaseLostError):
            await host.repositories.tables.commit_changes(host.move)


async def test_read_only_postgresql_fails_the_health_check_until_writable(postgres):
    def set_read_only(connection, value):
        connection.exec_driver_sql(f"SET default_transaction_read_only = {value}")

    async with open_host(postgres.create_database()) as host:
        await host.repositories.database.run_on_writer(set_read_only, "on")
        with pytest.raises(StorageError):
            await host.repositories.tables.commit_changes(host.move)
        assert "read-only" in await host.monitor.check_health()
        await host.repositories.database.run_on_writer(set_read_only, "off")
        assert await host.monitor.check_health() == ""


async def test_corruption_that_postgresql_reports_fails_the_health_check(postgres, monkeypatch):
    statement = sa.text("DO $$ BEGIN RAISE data_corrupted; END $$")
    async with open_host(postgres.create_database()) as host:
        with pytest.raises(StorageError):
            await host.repositories.database.read(lambda connection: connection.execute(statement))
        assert engines.DAMAGED in await host.monitor.check_health()
        monkeypatch.setattr(database_monitor, "CORRUPTION_EXPIRY_SECONDS", 0)
        assert await host.monitor.check_health() == ""


async def test_database_timeout_fails_the_health_check(monkeypatch):
    async with open_host(":memory:") as host:
        monkeypatch.setattr(database_monitor, "CHECK_TIMEOUT_SECONDS", 0)
        async with host.repositories.database._write_lock:
            assert await host.monitor.check_health() == database_monitor.TIMEOUT_MESSAGE
        monkeypatch.setattr(database_monitor, "CHECK_TIMEOUT_SECONDS", 60)
        assert await host.monitor.check_health() == ""
