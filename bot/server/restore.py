"""Replacing a database with a backup.

The backup is copied, checked, migrated and purged of erased people before the target changes. A
restore that is interrupted at any point leaves the old database whole, in place or under its new
name, and can be run again.
"""

import asyncio
import os
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from bot.core import Person, User
from bot.core.errors import OperatorError
from bot.features.tables.repository import erase_person_from_tables
from bot.features.users import erasure
from bot.storage import engines, files, leader_lock, lineage, maintenance, migrator, schema
from bot.storage.backups import BackupDirectory, list_sibling_backups
from bot.storage.erasure_matching import ErasureMatches, find_erased_people, match_erased_ids


@dataclass(frozen=True)
class RestoreResult:
    backup_file: Path
    replaced_file: Path | None
    replaced_schema: str  # PostgreSQL schema holding old tables that could not be exported
    erasures: ErasureMatches


async def restore_database(
    database: str, backup_directory: str, backup_file: Path | None = None
) -> RestoreResult:
    """Replace `database` with `backup_file`, by default its newest backup. Raises Unusable."""
    if database == engines.MEMORY:
        raise OperatorError("The database is in memory; set `database` to a file or a URL first.")
    backups = BackupDirectory.for_database(database, backup_directory)
    with engines.translate_errors(database, "Cannot restore"):
        source = backup_file or _select_newest_backup(backups, database)
        if not source.is_file():
            raise OperatorError(f"There is no backup file at {source}.")
        async with leader_lock.hold_exclusively(database, "restore"):
            with _create_staging_directory(backups) as directory:
                staged_file = directory / "staged.db"
                try:
                    await maintenance.stage_copy(str(source), staged_file)
                except OperatorError as error:
                    advice = _suggest_other_backup(backups, source)
                    raise OperatorError(f"{error} Nothing was changed.{advice}") from None
                if file := engines.get_sqlite_path(database):
                    return await asyncio.to_thread(
                        _restore_sqlite, file, backups, source, staged_file
                    )
                return await _restore_postgres(database, backups, source, staged_file)


def _list_candidates(backups: BackupDirectory) -> list[Path]:
    """Return the backups, newest first. Empty ones, made after a loss, come after all others."""
    newest_first = backups.list_restorable()[::-1]
    return sorted(
        newest_first,
        key=lambda file: lineage.read_backup_fingerprint(file) == lineage.EMPTY_FINGERPRINT,
    )


def _select_newest_backup(backups: BackupDirectory, database: str) -> Path:
    if candidates := _list_candidates(backups):
        return candidates[0]
    message = f"There is no backup of {engines.redact_url(database)} in {backups.path.absolute()}."
    # The hash in a backup's name changes when the database moves to another path or server.
    others = [*backups.path.glob("durakdos-*.db"), *backups.list_replaced_databases()]
    example = max(others, key=lambda file: file.stat().st_mtime, default="FILE")
    raise OperatorError(f"{message} Name the file to restore: `durakdos restore {example}`.")


def _suggest_other_backup(backups: BackupDirectory, failed_file: Path) -> str:
    candidates = [file.resolve() for file in _list_candidates(backups)]
    if failed_file.resolve() in candidates:
        candidates = candidates[candidates.index(failed_file.resolve()) + 1 :]
    return f" To try another backup: `durakdos restore {candidates[0]}`." if candidates else ""


@contextmanager
def _create_staging_directory(backups: BackupDirectory) -> Iterator[Path]:
    directory = backups.prepare_staging_path()
    directory.mkdir(mode=0o700)
    try:
        yield directory
    finally:
        shutil.rmtree(directory)


def _find_erasures(
    staged_file: Path, source: Path, backups: BackupDirectory, *current_files: Path
) -> ErasureMatches:
    copies = (
        *current_files,
        *backups.list_replaced_databases(),
        *reversed(backups.list_restorable()),
        *list_sibling_backups(source),
    )
    unique_copies = dict.fromkeys(file.resolve() for file in copies if files.has_content(file))
    return find_erased_people(staged_file, list(unique_copies))


def _apply_erasures(staged_file: Path, matches: ErasureMatches) -> None:
    engine = engines.create_sync_engine(str(staged_file))
    try:
        with engine.connect() as db:
            for person_id in sorted(matches.person_ids):
                row = db.execute(schema.people.select().filter_by(id=person_id)).one()
                person = Person(person_id, User(row.platform, row.account), row.name)
                erasure.erase_person(db, person, erase_person_from_tables)
            # An anonymous row reserves the ids that newer copies use. If they were assigned
            # again, a later restore could mistake one person's erasure for another's.
            if matches.max_person_id > lineage.read_max_id(db, "people"):
                anonymous = {"platform": "", "account": None, "name": "", "settings": "{}"}
                db.execute(schema.people.insert().values(id=matches.max_person_id, **anonymous))
            db.commit()
            if matches.person_ids:
                db.exec_driver_sql("VACUUM")  # page splits leave copies of deleted rows
    finally:
        engine.dispose()


def _restore_sqlite(
    file: Path, backups: BackupDirectory, source: Path, staged_file: Path
) -> RestoreResult:
    erasures = _find_erasures(staged_file, source, backups, file)
    _apply_erasures(staged_file, erasures)
    target = file.resolve()
    if files.has_content(target) and sys.platform != "win32":
        status = target.stat()
        with suppress(OSError):  # this user may not be in the old file's group
            os.chown(staged_file, -1, status.st_gid)
            staged_file.chmod(0o600 | (status.st_mode & (stat.S_IRGRP | stat.S_IWGRP)))
    files.inherit_owner(staged_file, target, target.parent)

    # The WAL is copied before the database is renamed, so that the database always has its WAL
    # beside it.
    replaced_file = backups.allocate_copy_path("replaced")
    for suffix in ("-wal", "-journal"):
        if files.has_content(sidecar := files.get_sidecar_path(target, suffix)):
            files.copy_private_file(sidecar, files.get_sidecar_path(replaced_file, suffix))
            files.inherit_owner(
                files.get_sidecar_path(replaced_file, suffix), target, target.parent
            )
    if files.has_content(target):
        target.rename(replaced_file)
    files.sync_directory(target.parent)
    for suffix in ("-wal", "-shm", "-journal"):
        files.get_sidecar_path(target, suffix).unlink(missing_ok=True)
    files.sync_directory(target.parent)
    staged_file.replace(target)
    files.sync_directory(target.parent)

    erasures.unreadable_files = [
        replaced_file if unreadable == target else unreadable
        for unreadable in erasures.unreadable_files
    ]
    return RestoreResult(source, replaced_file if replaced_file.exists() else None, "", erasures)


async def _restore_postgres(
    database: str, backups: BackupDirectory, source: Path, staged_file: Path
) -> RestoreResult:
    replaced_file, replaced_schema = None, ""
    async with engines.open_engine(database, no_timeout=True) as engine, engine.connect() as db:
        exists = await db.run_sync(lambda db: sa.inspect(db).has_table(migrator.VERSION_TABLE))
    if exists:
        replaced_file = backups.allocate_copy_path("replaced")
        try:
            await maintenance.write_backup(database, replaced_file)
            files.inherit_owner(replaced_file, replaced_file.parent)
        except OperatorError:  # the tables are damaged, or from a newer version
            replaced_file, replaced_schema = None, f"durakdos_replaced_{time.time_ns()}"
    erasures = await asyncio.to_thread(_find_erasures, staged_file, source, backups)
    if replaced_schema:
        async with engines.open_engine(database, no_timeout=True) as engine, engine.connect() as db:
            with suppress(sa.exc.DBAPIError):  # `people` or `departures` may be the damaged table
                erasures.person_ids |= await db.run_sync(match_erased_ids, staged_file)
    await asyncio.to_thread(_apply_erasures, staged_file, erasures)

    def clear_target(db: sa.Connection) -> None:
        if replaced_schema:
            _move_tables(db, replaced_schema)
        migrator.upgrade_schema(db, database)
        # Every reader starts at the version table, so this lock keeps out a concurrent backup,
        # for which TRUNCATE is not MVCC-safe. Unlike DROP, TRUNCATE keeps owners and grants.
        db.exec_driver_sql(f"LOCK TABLE {migrator.VERSION_TABLE}")
        db.exec_driver_sql(f"TRUNCATE {', '.join(schema.metadata.tables)} RESTART IDENTITY")

    await maintenance.copy_rows(str(staged_file), database, clear_target)
    with suppress(sa.exc.SQLAlchemyError, OSError):  # the restore is committed already
        await maintenance.analyze_tables(database)
    return RestoreResult(source, replaced_file, replaced_schema, erasures)


def _move_tables(db: sa.Connection, schema_name: str) -> None:
    """Move the bot's tables, and a newer version's that refer to them, to a new schema."""
    inspector, own_names = sa.inspect(db), {*schema.metadata.tables, migrator.VERSION_TABLE}
    names = [
        name
        for name in inspector.get_table_names()
        if name in own_names
        or any(key["referred_table"] in own_names for key in inspector.get_foreign_keys(name))
    ]
    db.execute(sa.schema.CreateSchema(schema_name))
    for name in names:
        quoted_name = db.dialect.identifier_preparer.quote(name)
        db.exec_driver_sql(f"ALTER TABLE {quoted_name} SET SCHEMA {schema_name}")
