"""Opens the database, and creates each feature's repository on it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bot.features.moderation.repository import ModerationRepository
from bot.features.ratings.rebuild import merge_chat_results
from bot.features.ratings.repository import RatingRepository
from bot.features.tables.repository import TableRepository, erase_person_from_tables
from bot.features.tournaments.repository import TournamentRepository
from bot.features.users.repository import UserRepository
from bot.storage import engines, migrator, startup
from bot.storage.database import Database, open_database
from bot.storage.messages import MessageRepository


class Repositories:
    """All repositories. A call runs to completion even if its caller is cancelled."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.users = UserRepository(database, merge_chat_results, erase_person_from_tables)
        self.ratings = RatingRepository(database)
        self.moderation = ModerationRepository(database)
        self.tables = TableRepository(database)
        self.tournaments = TournamentRepository(database)
        self.messages = MessageRepository(database)


@asynccontextmanager
async def open_repositories(
    database: str, backup_directory: str = ""
) -> AsyncIterator[Repositories]:
    """Open a SQLite file, ":memory:" or a postgresql:// URL. Raises `OperatorError`.

    An older schema is migrated under the hosting lock, after a backup. A PostgreSQL backup is
    written to `backup_directory`, by default the working directory.
    """
    async with AsyncExitStack() as stack:
        with engines.translate_errors(database):
            if database != engines.MEMORY:
                await startup.migrate_database(database, backup_directory)
                await migrator.prepare_database(database)
            opened_database = await stack.enter_async_context(open_database(database))
            if database == engines.MEMORY:
                await opened_database.write(migrator.upgrade_schema, database)
        await opened_database.truncate_wal()  # a crash may have left erased data in the WAL
        yield Repositories(opened_database)
