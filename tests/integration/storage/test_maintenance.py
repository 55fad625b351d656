import asyncio
import re
import socket
import traceback

import pytest

from bot.core import NULL_USER
from bot.core.errors import OperatorError
from bot.features.tables.repository import TableChange
from bot.repositories import open_repositories
from bot.storage import schema
from bot.storage.leader_lock import hold_leader_lock
from bot.storage.maintenance import copy_database, inspect_database, write_backup
from bot.storage.messages import StoredMessage
from tests.support.paths import ROOT
from tests.support.postgres import PASSWORD
from tests.support.store_factory import (
    StoreFactory,
    build_moves,
    build_next_version,
    dump_database,
    execute_sql,
)


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


async def test_a_backup_made_while_games_run_is_consistent_and_restores(
    factory, database, tmp_path
):
    table = await factory.save_started_table()

    async def commit_moves_forever(table):
        while True:
            move = TableChange(
                build_next_version(table),
                moves=build_moves("0 pass"),
                first_move_index=table.version - 1,
            )
            [table] = await factory.repositories.tables.commit_changes(move)

    commit_task = asyncio.create_task(commit_moves_forever(table))
    copies = [tmp_path / f"backup-{index}.db" for index in range(3)]
    for copy in copies:
        await write_backup(database, copy)
    assert not commit_task.done()
    commit_task.cancel()

    assert [name for name in list_file_names(tmp_path) if "backup" in name] == [
        copy.name for copy in copies
    ]
    for copy in copies:
        async with open_repositories(str(copy)) as repositories:
            [saved] = await repositories.tables.list_tables()
            assert len(saved.record["moves"]) == saved.table.version - 1
            await repositories.tables.commit_changes(TableChange(build_next_version(saved.table)))
    assert saved.table.version > 1


async def test_backup_rejects_an_existing_file_or_missing_directory(
    repositories, database, tmp_path
):
    existing_file = tmp_path / "taken"
    existing_file.write_text("precious")
    with pytest.raises(OperatorError, match="exists already"):
        await write_backup(database, existing_file)
    assert existing_file.read_text() == "precious"
    with pytest.raises(OperatorError, match="folder"):
        await write_backup(database, tmp_path / "nowhere" / "backup.db")


async def test_missing_database_is_not_copied_or_created(database, tmp_path):
    for operation in (write_backup, copy_database):
        with pytest.raises(OperatorError, match="no durakdos database"):
            await operation(database, str(tmp_path / "copy.db"))
    for _ in range(2):
        assert "new" in await inspect_database(database)
    assert list_file_names(tmp_path) == []


async def test_database_copied_to_postgres_and_back_stays_usable(
    empty_postgres_url, database_file, tmp_path
):
    postgres_url, sqlite_path = empty_postgres_url, str(tmp_path / "home.db")
    async with open_repositories(str(database_file)) as repositories:
        factory = await StoreFactory.open(repositories)
        await factory.save_finished_game(factory.ann, factory.bob, factory.cy)
        await repositories.users.erase_person(factory.cy)
        table = build_next_version(await factory.save_started_table())
        await repositories.tables.commit_changes(
            TableChange(table, moves=build_moves("0 pass") * 2500)
        )
        await repositories.messages.save_message(
            StoredMessage(table.id, "hand", factory.ann.user, "1")
        )

    for source, target in ((str(database_file), postgres_url), (postgres_url, sqlite_path)):
        await copy_database(source, target)
        assert await dump_database(target) == await dump_database(source)
        async with open_repositories(target) as repositories:
            factory = await StoreFactory.open(repositories, group=target)
            await factory.save_finished_game(await factory.create_person(target), factory.ann)
            assert len((await repositories.tables.find_table(table.id)).record["moves"]) == 2500


async def test_copy_rejects_a_non_empty_target(factory, database, tmp_path):
    source = str(tmp_path / "source.db")
    async with open_repositories(source) as repositories:
        await StoreFactory.open(repositories, "-200")
    original_rows = await dump_database(database)
    for copy_source in (source, database):
        with pytest.raises(OperatorError, match="not empty"):
            await copy_database(copy_source, database)
    assert await dump_database(database) == original_rows


async def test_the_health_report_is_one_line_of_counts(factory, database):
    await factory.save_finished_game(factory.ann, factory.bob)
    await factory.save_started_table()
    report = await inspect_database(database)
    assert report.endswith("people 4, open tables 1, tables set aside 0, finished games 1")
    assert PASSWORD not in report


async def test_inspection_detects_a_corrupt_file(database_file):
    async with open_repositories(str(database_file)) as repositories:
        await StoreFactory.open(repositories)
    [(page_number,)] = await execute_sql(
        str(database_file), "SELECT rootpage FROM sqlite_master WHERE name = 'results'"
    )
    with database_file.open("r+b") as stream:
        stream.seek((page_number - 1) * 4096)
        stream.write(b"\xff" * 4096)
    with pytest.raises(OperatorError, match="damaged; restore a backup"):
        await inspect_database(str(database_file))


async def collect_error_tracebacks(database):
    """Return the tracebacks from opening, locking and inspecting the invalid `database`."""

    async def enter_context(context):
        async with context:
            pass

    tracebacks = []
    for operation in (
        enter_context(open_repositories(database)),
        enter_context(hold_leader_lock(database, print)),
        inspect_database(database),
    ):
        with pytest.raises(OperatorError) as error:
            await operation
        assert "\n" not in str(error.value)
        tracebacks.append("".join(traceback.format_exception(error.value)))
    return tracebacks


async def test_invalid_path_error_states_the_cause(tmp_path):
    for database, expected_error in [
        (tmp_path, "is a folder"),
        (tmp_path / "nowhere" / "x.db", "does not exist"),
        ("mysql://user:hush@127.0.0.1/x", "path or a postgresql:// URL"),
    ]:
        for traceback_text in await collect_error_tracebacks(str(database)):
            assert expected_error in traceback_text and "hush" not in traceback_text


async def test_invalid_url_error_states_the_cause_and_omits_the_password(
    postgres, empty_postgres_url
):
    url = empty_postgres_url
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        for database, expected_error in [
            (url.replace(PASSWORD, f"{PASSWORD}-not"), "refused the user or the password"),
            (f"{url}_missing?password={PASSWORD}", "no such database"),
            (
                url.replace(f":{postgres.port}", f":{unused_socket.getsockname()[1]}"),
                "cannot be reached",
            ),
            (url.replace(f":{postgres.port}", ":port"), "malformed"),
            (f"postgresql://127.0.0.1:{PASSWORD}/x@127.0.0.1/x", "malformed"),
            (f"{url}?colour=red", "refused an option"),
            (f"{url}?channel_binding=require", "offers no TLS"),
        ]:
            for traceback_text in await collect_error_tracebacks(database):
                assert expected_error in traceback_text and PASSWORD not in traceback_text


async def test_url_accepts_the_postgres_scheme_and_sslmode(empty_postgres_url):
    url = empty_postgres_url.replace("postgresql://", "postgres://") + "?sslmode=disable"
    async with open_repositories(url) as repositories:
        await repositories.users.find_chat(NULL_USER)


def test_data_docs_list_every_sql_table():
    document = (ROOT / "docs" / "data.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", document)) == set(schema.metadata.tables)
