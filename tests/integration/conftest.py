import pytest

from bot.repositories import open_repositories
from tests.support.postgres import postgres  # noqa: F401
from tests.support.store_factory import StoreFactory, execute_sql


@pytest.fixture(scope="session")
def shared_postgres_url(request):
    """Create one database per session, because emptying it is faster than creating hundreds."""
    return request.getfixturevalue("postgres").create_database()


@pytest.fixture
async def empty_postgres_url(shared_postgres_url):
    await execute_sql(shared_postgres_url, "DROP SCHEMA public CASCADE")
    await execute_sql(shared_postgres_url, "CREATE SCHEMA public")
    return shared_postgres_url


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Return the path or URL of an empty database that persists across restarts."""
    if request.param == "sqlite":
        return str(tmp_path / "durakdos.db")
    return request.getfixturevalue("empty_postgres_url")


@pytest.fixture
def database_file(tmp_path):
    return tmp_path / "durakdos.db"


@pytest.fixture
async def repositories(database):
    async with open_repositories(database) as repositories:
        yield repositories


@pytest.fixture
async def factory(repositories):
    return await StoreFactory.open(repositories)
