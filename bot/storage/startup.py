"""Checks before a database is opened: it has not been lost, and its schema is current."""

import asyncio

from bot.core.errors import ConfigError
from bot.core.logs import get_logger
from bot.storage import engines, files, leader_lock, lineage, migrator
from bot.storage.backups import BackupDirectory
from bot.storage.maintenance import write_backup
from bot.storage.snapshot import write_snapshot

log = get_logger(__name__)


async def require_database_not_lost(database: str, backup_directory: str) -> None:
    """Raise ConfigError if `database` is missing or empty while a copy of it has data."""
    if database == engines.MEMORY:
        return
    if not (await lineage.read_database_fingerprint(database)).is_empty:
        return
    backups = BackupDirectory.for_database(database, backup_directory)
    with engines.translate_errors(database, "Cannot list the backups of"):
        copies = [*backups.list_replaced_databases(), *backups.list_restorable()]
    # An unreadable copy has no fingerprint, and may hold data.
    copies = [
        file
        for file in copies
        if lineage.read_backup_fingerprint(file) != lineage.EMPTY_FINGERPRINT
    ]
    if copies:
        directories = " and ".join(sorted({str(file.parent.absolute()) for file in copies}))
        raise ConfigError(
            f"The database {engines.redact_url(database)} is missing or empty, but it has"
            " backups, such"
            f" as {copies[-1]}. To restore the newest, run `durakdos restore`. To start with an"
            f" empty database on purpose, move its backups out of {directories}."
        )


async def quarantine_stale_wal(database: str) -> None:
    """Rename a WAL that a crash left, if its database has since been deleted or overwritten."""
    file = engines.get_sqlite_path(database)
    with engines.translate_errors(database):
        if not file or not files.has_stale_wal(file):
            return
        async with leader_lock.hold_exclusively(database, "start"):
            target = files.find_unused_path(f"{file.resolve()}.stale-wal-")
            files.get_sidecar_path(file, "-shm").unlink(missing_ok=True)
            files.get_sidecar_path(file, "-wal").rename(target)
            log.warning("stale_wal_moved", file=target)


async def migrate_database(database: str, backup_directory: str) -> None:
    """Back up and migrate `database` under the leader lock, if its schema is older."""
    if not 0 < await migrator.read_stored_version(database) < migrator.get_latest_version():
        return
    async with leader_lock.hold_exclusively(database, "migrate it"):
        version = await migrator.read_stored_version(database)
        if version == migrator.get_latest_version():  # the previous holder of the lock migrated it
            return
        backups = BackupDirectory.for_database(database, backup_directory)
        copy = backups.allocate_copy_path(f"schema-{version}.backup")
        if file := engines.get_sqlite_path(database):
            await asyncio.to_thread(write_snapshot, file, copy)
        else:
            await write_backup(database, copy)
        files.inherit_owner(copy, file or copy.parent, copy.parent)
        log.info("backed_up_before_migration", file=copy)
        try:
            await migrator.apply_migrations(database)
        except Exception:
            # A service that keeps retrying would otherwise fill the disk with copies.
            if await migrator.read_stored_version(database) == version:
                copy.unlink()
            raise
