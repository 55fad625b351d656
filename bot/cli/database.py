"""The commands that work on a whole database."""

import asyncio
import sys
from pathlib import Path

from pydantic import ValidationError

from bot.config import Config
from bot.config.schema import describe_validation_error
from bot.core.errors import ConfigError, OperatorError, StorageError
from bot.repositories import open_repositories
from bot.server.restore import restore_database
from bot.storage.engines import get_sqlite_path, redact_url, translate_errors
from bot.storage.leader_lock import is_locked
from bot.storage.maintenance import copy_database, require_schema_version, write_backup


def create_backup(config: Config, file: Path) -> None:
    asyncio.run(write_backup(config.database, file.expanduser()))
    print(f"Saved a copy of {redact_url(config.database)} in {file}.")


def restore_backup(config: Config, file: Path | None) -> None:
    # `folder`, not `backup_directory`: the operator's shell may lack the service's token.
    result = asyncio.run(
        restore_database(config.database, config.backup.folder, file and file.expanduser())
    )
    print(f"Restored {redact_url(config.database)} from {result.backup_file}.")
    if result.replaced_file:
        print(f"The replaced database is in {result.replaced_file}, until you delete it.")
    erasures = result.erasures
    print(f"People erased again, who sent /forgetme after the backup: {len(erasures.person_ids)}.")
    warnings = [
        f"cannot read all of {path}, so a /forgetme that only it records may have been missed."
        for path in erasures.unreadable_files
    ]
    if result.replaced_schema:
        warnings.append(
            "cannot export the replaced tables, so a /forgetme that only they record may have"
            f" been missed. They are in the PostgreSQL schema {result.replaced_schema}."
        )
    if erasures.ambiguous_ids:
        warnings.append(
            f"the people with ids {sorted(erasures.ambiguous_ids)} were not erased: another copy"
            " records a /forgetme for those ids, but they may mean other people there."
        )
    for warning in warnings:
        print(f"durakdos: warning: {warning}", file=sys.stderr)


def copy_to_target(source: str, target: str) -> None:
    source = _parse_database_argument("SOURCE", source)
    target = _parse_database_argument("TARGET", target)
    if asyncio.run(is_locked(source)):
        raise OperatorError(
            f"A bot is still hosting {redact_url(source)}, so a copy would lack its later"
            " moves. Stop it first, or run `durakdos backup FILE` for a snapshot."
        )
    asyncio.run(copy_database(source, target))
    print(
        f"Copied {redact_url(source)} to {redact_url(target)}. To use it, set `database` in"
        " the config."
    )


def rebuild_ratings(config: Config) -> None:
    file = get_sqlite_path(config.database)
    if file and not file.exists():
        raise OperatorError(f"There is no database at {file}; check `database` in the config.")

    async def run_rebuild() -> None:
        with translate_errors(config.database):
            await require_schema_version(config.database)
        async with open_repositories(config.database, config.backup.folder) as repositories:
            await repositories.ratings.rebuild_ratings()

    try:
        asyncio.run(run_rebuild())
    except StorageError as error:
        raise OperatorError(f"Not every rating was rebuilt: {error}. Run this again.") from None
    print(f"Rebuilt the ratings in {redact_url(config.database)}.")


def _parse_database_argument(argument_name: str, database: str) -> str:
    """Validate and normalize `database` in the same way as the `database` config key."""
    try:
        return Config(database=database).database
    except ValidationError as error:
        raise ConfigError(f"{argument_name} {describe_validation_error(error)}.") from None
