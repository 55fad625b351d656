"""Tests for connecting to PostgreSQL with different roles and connection pooler modes."""

import string

import asyncpg
import pytest

from bot.config import Config
from bot.core import NULL_USER
from bot.core.errors import ConfigError, OperatorError, StorageError
from bot.features.tables.repository import TableChange
from bot.repositories import open_repositories
from bot.storage.leader_lock import hold_leader_lock
from bot.storage.maintenance import inspect_database, write_backup
from tests.integration.storage.test_errors import hold_write_lock
from tests.integration.storage.test_maintenance import collect_error_tracebacks
from tests.support.postgres import PASSWORD
from tests.support.store_factory import StoreFactory, build_next_version, dump_database, execute_sql


async def lock_and_query(url):
    database = Config(database=url).database
    async with (
        hold_leader_lock(database, lambda: None),
        open_repositories(database) as repositories,
    ):
        await repositories.users.find_chat(NULL_USER)


async def test_unprivileged_role_with_punctuation_in_its_password_can_connect(postgres):
    password, server_url = f"p {string.punctuation} пароль", postgres.get_url("postgres")
    await execute_sql(server_url, f"CREATE ROLE plain LOGIN PASSWORD $p${password}$p$")
    await execute_sql(server_url, "CREATE DATABASE plains OWNER plain")
    await lock_and_query(f"postgresql://plain:{password}@127.0.0.1:{postgres.port}/plains")


async def test_a_pooler_in_session_mode_serves_games_and_backups(
    postgres, empty_postgres_url, database_file
):
    with postgres.run_pgbouncer("session") as get_pooler_url:
        url = get_pooler_url(empty_postgres_url)
        async with hold_leader_lock(url, pytest.fail), open_repositories(url) as repositories:
            factory = await StoreFactory.open(repositories)
            await factory.save_finished_game(factory.ann, factory.bob)
            move = TableChange(build_next_version(await factory.save_started_table()))
            async with hold_write_lock(empty_postgres_url):
                with pytest.raises(StorageError, match="locked"):
                    await repositories.tables.commit_changes(move)
            await write_backup(url, database_file)
        for database, expected_error in [
            (url.replace(PASSWORD, "wrong"), "refused the user or the password"),
            (f"{url}?colour=red", "refused an option"),
        ]:
            assert all(
                expected_error in traceback_text
                for traceback_text in await collect_error_tracebacks(database)
            )
        with pytest.raises(OperatorError, match="no such database"):
            await inspect_database(f"{url}_missing")
    assert await dump_database(str(database_file)) == await dump_database(empty_postgres_url)


async def open_backends(url, backend_count):
    """Leave `backend_count` idle backends in the connection pool at `url`."""
    connections = [await asyncpg.connect(url) for _ in range(backend_count)]
    for statement in ("BEGIN", "COMMIT"):
        for connection in connections:
            await connection.execute(statement)
    for connection in connections:
        await connection.close()


@pytest.mark.parametrize(("round_robin", "backend_count"), [(0, 2), (1, 1), (1, 2), (1, 3)])
async def test_pooler_in_transaction_mode_is_rejected(
    postgres, empty_postgres_url, monkeypatch, round_robin, backend_count
):
    monkeypatch.setattr("bot.storage.postgres.NOTIFICATION_TIMEOUT_SECONDS", 0.1)
    with postgres.run_pgbouncer("transaction", server_round_robin=round_robin) as get_pooler_url:
        for operation in (lock_and_query, inspect_database):
            await open_backends(get_pooler_url(empty_postgres_url), backend_count)
            with pytest.raises(ConfigError, match="session mode"):
                await operation(get_pooler_url(empty_postgres_url))


async def test_pooler_in_statement_mode_is_rejected(postgres, empty_postgres_url):
    with (
        postgres.run_pgbouncer("statement") as get_pooler_url,
        pytest.raises(ConfigError, match="session mode"),
    ):
        await lock_and_query(get_pooler_url(empty_postgres_url))


async def test_a_pooler_in_session_mode_is_accepted_with_round_robin(postgres, empty_postgres_url):
    with postgres.run_pgbouncer("session", server_round_robin=1) as get_pooler_url:
        await open_backends(get_pooler_url(empty_postgres_url), 3)
        await lock_and_query(get_pooler_url(empty_postgres_url))
