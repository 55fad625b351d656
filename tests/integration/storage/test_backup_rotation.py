"""Rotation of the pre-migration copies that an earlier database left at the same path."""

from bot.storage.backups import BackupDirectory
from tests.integration.server.test_restore import add_person, delete_database
from tests.integration.storage.test_backups import HOUR_SECONDS, create_migration_copy
from tests.support.store_factory import END_OF_MARCH


async def test_rotation_keeps_the_migration_copy_of_an_earlier_database(database_file, tmp_path):
    database, directory = str(database_file), tmp_path / "backups"
    await add_person(database, "Ann")
    earlier_copy = await create_migration_copy(database, directory)
    await delete_database(database)
    await add_person(database, "Eve")
    own_copy = await create_migration_copy(database, directory)
    backups = BackupDirectory(directory, database)
    await backups.create_backup(END_OF_MARCH + HOUR_SECONDS, keep_count=1)
    assert earlier_copy.exists()
    assert not own_copy.exists()
