"""Tests for `check_database_health`, which `durakdos doctor` calls."""

import pytest

from bot.core.errors import OperatorError
from bot.repositories import open_repositories
from bot.storage import engines
from bot.storage.health import check_database_health
from tests.support.corruption import zero_root_page
from tests.support.store_factory import StoreFactory, dump_database, execute_sql


async def create_database(database):
    async with open_repositories(str(database)) as repositories:
        await (await StoreFactory.open(repositories)).save_started_table()


async def test_a_new_database_passes_and_is_not_created(database, tmp_path):
    await check_database_health(database)
    assert not list(tmp_path.iterdir())


async def test_a_healthy_database_passes_unchanged(database, tmp_path):
    await create_database(database)
    rows, files = await dump_database(database), {p: p.read_bytes() for p in tmp_path.iterdir()}
    await check_database_health(database)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files
    assert await dump_database(database) == rows


@pytest.mark.parametrize("table_name", ["sqlite_master", "people", "results"])
async def test_zeroed_page_error_suggests_the_restore_command(database_file, table_name):
    await create_database(database_file)
    zero_root_page(database_file, table_name)
    with pytest.raises(OperatorError, match=r"damaged.*durakdos restore"):
        await check_database_health(str(database_file))


async def test_a_full_disk_fails_until_space_is_freed(database_file):
    resource = pytest.importorskip("resource")
    await create_database(database_file)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, limits[1]))
    try:
        with pytest.raises(OperatorError, match=engines.DISK_FULL):
            await check_database_health(str(database_file))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    await check_database_health(str(database_file))


async def test_dropped_table_is_reported_as_missing(database):
    await create_database(database)
    await execute_sql(database, "DROP TABLE moves")
    with pytest.raises(OperatorError, match=engines.TABLE_MISSING):
        await check_database_health(database)


async def test_a_read_only_postgresql_server_fails(postgres):
    url = postgres.create_database()
    await create_database(url)
    await execute_sql(
        url, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = on"
    )
    with pytest.raises(OperatorError, match="read-only"):
        await check_database_health(url)
