import asyncio
import logging
import sqlite3
import traceback
from contextlib import asynccontextmanager, closing

import asyncpg
import pytest
import sqlalchemy as sa

from bot.core import NULL_USER
from bot.core.errors import StorageError, VersionConflictError
from bot.features.tables.repository import TableChange
from bot.repositories import open_repositories
from tests.support.postgres import PASSWORD
from tests.support.store_factory import (
    SEED,
    StoreFactory,
    build_deal,
    build_moves,
    build_next_version,
    dump_database,
    execute_sql,
)


@asynccontextmanager
async def hold_write_lock(database):
    if database.startswith("postgresql://"):
        connection = await asyncpg.connect(database)
        await connection.execute("BEGIN; LOCK TABLE tables IN EXCLUSIVE MODE")
        yield
        await connection.close()
    else:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield


async def test_locked_database_fails_all_queued_writes_and_serves_reads(
    factory, repositories, database
):
    table = await factory.save_started_table()
    move = TableChange(build_next_version(table), moves=build_moves("0 pass"))
    original_rows = await dump_database(database)
    async with hold_write_lock(database):
        # If each commit waited for the lock timeout in sequence, this would take minutes.
        commits = asyncio.gather(
            *(repositories.tables.commit_changes(move) for _ in range(200)), return_exceptions=True
        )
        assert await repositories.users.find_person(factory.ann.user) == factory.ann
        errors = await asyncio.wait_for(commits, 30)
    assert {(isinstance(error, StorageError), "locked" in str(error)) for error in errors} == {
        (True, True)
    }
    assert not any(isinstance(error, VersionConflictError) for error in errors)
    assert await dump_database(database) == original_rows
    await repositories.tables.commit_changes(move)


async def test_full_disk_fails_the_commit_and_changes_no_rows(database_file):
    def build_page_limiter(page_count):
        return lambda db: db.exec_driver_sql(f"PRAGMA max_page_count = {page_count}").scalar()

    async with open_repositories(str(database_file)) as repositories:
        factory = await StoreFactory.open(repositories)
        move = TableChange(
            build_next_version(await factory.save_started_table()),
            moves=build_moves("0 attack 7C") * 1000,
        )
        original_rows = await dump_database(str(database_file))
        await repositories.database.write(build_page_limiter(1))
        with pytest.raises(StorageError, match="disk is full"):
            await repositories.tables.commit_changes(move)
        assert await dump_database(str(database_file)) == original_rows
        await repositories.database.write(build_page_limiter(10**6))
        await repositories.tables.commit_changes(move)


@pytest.mark.parametrize("in_memory", [False, True])
async def test_cancelled_call_does_not_block_later_calls(database, in_memory):
    async with open_repositories(":memory:" if in_memory else database) as repositories:
        factory = await StoreFactory.open(repositories)
        table = await factory.save_started_table()
        for yield_count in range(15):
            move = TableChange(
                build_next_version(table),
                moves=build_moves("0 pass"),
                first_move_index=table.version - 1,
            )
            tasks = [
                asyncio.create_task(call)
                for call in (
                    repositories.tables.commit_changes(move),
                    repositories.tables.list_tables(),
                )
            ]
            for _ in range(yield_count):
                await asyncio.sleep(0)
            for call in tasks:
                call.cancel()
            await asyncio.wait(tasks)
            await repositories.users.save_person(factory.ann)
            saved_table = await repositories.tables.find_table(table.id)
            table = saved_table.table
            assert len(saved_table.record["moves"]) == table.version - 1
        await repositories.tables.commit_changes(TableChange(build_next_version(table)))


async def test_close_completes_pending_writes_and_rejects_new_calls(database):
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)
        commit_task = asyncio.create_task(
            repositories.tables.commit_changes(TableChange(factory.build_table()))
        )
        await asyncio.sleep(0)
    assert await execute_sql(database, "SELECT id FROM tables") == [((await commit_task)[0].id,)]
    with pytest.raises(StorageError, match="closed"):
        await repositories.users.find_chat(NULL_USER)


async def test_errors_and_logs_contain_no_secrets(database, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "sqlalchemy")
    async with open_repositories(database) as repositories:
        factory = await StoreFactory.open(repositories)
        table = build_next_version(await factory.save_started_table())
        await repositories.tables.commit_changes(
            TableChange(table, moves=build_moves("0 attack 7C"))
        )
        outputs = [repr(await repositories.tables.list_tables())]
        for change in (
            TableChange(build_next_version(table), build_deal(), build_moves("0 attack 7C")),
            TableChange(factory.build_table(), build_deal()),
            TableChange(factory.build_table(chat_id=999), build_deal()),
            TableChange(factory.build_table(chat_id=SEED), build_deal()),
            TableChange(factory.build_table(game_type=object()), {"seed": SEED, "odd": object()}),
        ):
            with pytest.raises(StorageError) as error:
                await repositories.tables.commit_changes(change)
            assert error.value.__context__ is None
            outputs += [
                *traceback.format_exception(error.value),
                repr(change) if change.moves else "",
            ]
    for secret in (SEED, "7C", PASSWORD):
        assert secret not in "".join(outputs) + caplog.text


async def test_sqlite_syncs_every_commit_to_the_wal(database_file):
    def read_pragmas(db):
        names = ("journal_mode", "synchronous", "foreign_keys")
        return [db.scalar(sa.text(f"PRAGMA {name}")) for name in names]

    async with open_repositories(str(database_file)) as repositories:
        assert await repositories.database.write(read_pragmas) == ["wal", 2, 1]


async def test_repositories_reconnect_after_postgres_restarts(postgres, empty_postgres_url):
    async with open_repositories(empty_postgres_url) as repositories:
        factory = await StoreFactory.open(repositories)
        table = build_next_version(await factory.save_started_table())
        await asyncio.to_thread(postgres.restart)
        await repositories.tables.commit_changes(TableChange(table))
        assert (await repositories.tables.find_table(table.id)).table == table

        await asyncio.to_thread(postgres.stop)
        try:
            for call in (
                repositories.users.find_chat(NULL_USER),
                repositories.tables.commit_changes(TableChange(build_next_version(table))),
            ):
                with pytest.raises(StorageError, match="cannot be reached"):
                    await call
        finally:
            await asyncio.to_thread(postgres.start)
        await repositories.tables.commit_changes(TableChange(build_next_version(table)))
        await repositories.users.find_chat(NULL_USER)
