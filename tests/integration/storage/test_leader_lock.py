import asyncio
from contextlib import asynccontextmanager, suppress
from itertools import chain

import pytest

from bot.core.errors import OperatorError
from bot.repositories import open_repositories
from bot.storage import leader_lock
from bot.storage.leader_lock import hold_leader_lock, is_locked
from bot.storage.maintenance import write_backup


@pytest.fixture(autouse=True)
def shorten_lock_intervals(monkeypatch):
    assert (
        leader_lock.FAILOVER_DELAY_SECONDS
        > leader_lock.HEARTBEAT_INTERVAL_SECONDS + leader_lock.HEARTBEAT_TIMEOUT_SECONDS
    )
    for name in (
        "HEARTBEAT_INTERVAL_SECONDS",
        "HEARTBEAT_TIMEOUT_SECONDS",
        "FAILOVER_DELAY_SECONDS",
    ):
        monkeypatch.setattr(leader_lock, name, getattr(leader_lock, name) / 4)


class LockContender:
    """A task that holds the leader lock until it is lost and logs each state to `events`."""

    def __init__(self, name, database, events):
        self.started_waiting, self.acquired_lock = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._run(name, database, events))

    async def _run(self, name, database, events):
        def on_wait():
            events.append(f"{name} waits")
            self.started_waiting.set()

        async with hold_leader_lock(database, on_wait) as lock:
            events.append(f"{name} hosts")
            self.acquired_lock.set()
            await lock.wait_until_lost()
            events.append(f"{name} stops")

    async def stop(self):
        self.task.cancel()
        with suppress(asyncio.CancelledError):
            await self.task


@asynccontextmanager
async def start_leader_and_standby(database, leader_url=None):
    events = []
    async with asyncio.timeout(60):
        leader = LockContender("host", leader_url or database, events)
        await leader.acquired_lock.wait()
        standby = LockContender("standby", database, events)
        await standby.started_waiting.wait()
        yield leader, standby, events
        await leader.stop()
        await standby.stop()


async def test_second_lock_on_a_sqlite_file_fails_immediately(database_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with (
        hold_leader_lock(str(database_file), pytest.fail) as lock,
        open_repositories(str(database_file)),
    ):
        for name in (str(database_file), database_file.name):
            with pytest.raises(OperatorError, match="already running"):
                async with hold_leader_lock(name, pytest.fail):
                    pass
        await write_backup(str(database_file), "backup.db")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(lock.wait_until_lost(), 0.01)
    async with hold_leader_lock(str(database_file), pytest.fail):
        pass


async def test_lock_is_reported_as_held_only_until_released(database, postgres):
    async with hold_leader_lock(postgres.get_url("postgres"), pytest.fail):
        assert not await is_locked(database)
    async with hold_leader_lock(database, pytest.fail):
        assert await is_locked(database)
    async with asyncio.timeout(10):  # PostgreSQL releases the lock shortly after a disconnect.
        while await is_locked(database):
            pass


async def test_a_standby_takes_over_behind_a_pooler_in_session_mode(postgres, empty_postgres_url):
    with postgres.run_pgbouncer("session") as get_pooler_url:
        async with start_leader_and_standby(get_pooler_url(empty_postgres_url)) as (
            leader,
            standby,
            events,
        ):
            await leader.stop()
            await standby.acquired_lock.wait()
    assert events == ["host hosts", "standby waits", "standby hosts"]


async def test_different_databases_do_not_share_a_lock(postgres):
    for first_database, second_database in (
        (postgres.create_database(), postgres.create_database()),
        (":memory:", ":memory:"),
    ):
        async with (
            hold_leader_lock(first_database, pytest.fail),
            hold_leader_lock(second_database, pytest.fail),
        ):
            pass


async def test_standby_takes_over_when_the_leader_stops(empty_postgres_url):
    async with start_leader_and_standby(empty_postgres_url) as (leader, standby, events):
        await asyncio.sleep(
            leader_lock.FAILOVER_DELAY_SECONDS + 3 * leader_lock.HEARTBEAT_INTERVAL_SECONDS
        )
        assert events == ["host hosts", "standby waits"]
        await leader.stop()
        await standby.acquired_lock.wait()
    assert events == ["host hosts", "standby waits", "standby hosts"]


async def test_a_standby_can_be_stopped_while_it_waits(empty_postgres_url):
    async with start_leader_and_standby(empty_postgres_url) as (leader, standby, _):
        await standby.stop()
        assert standby.task.cancelled() and not leader.task.done()


async def test_postgres_restart_stops_the_leader_before_the_standby_starts(
    postgres, empty_postgres_url
):
    async with start_leader_and_standby(empty_postgres_url) as (_, standby, events):
        await asyncio.to_thread(postgres.restart)
        await standby.acquired_lock.wait()
    assert events == ["host hosts", "standby waits", "host stops", "standby hosts"]


async def test_partitioned_leader_stops_before_the_standby_starts(postgres, empty_postgres_url):
    writer_pairs = []

    async def forward_stream(reader, writer):
        while chunk := await reader.read(4096):
            if not writer.is_closing():
                writer.write(chunk)

    async def proxy_connection(client_reader, client_writer):
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", postgres.port)
        writer_pairs.append((server_writer, client_writer))
        await asyncio.gather(
            forward_stream(client_reader, server_writer),
            forward_stream(server_reader, client_writer),
        )
        client_writer.close()

    async with await asyncio.start_server(proxy_connection, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        leader_url = empty_postgres_url.replace(f":{postgres.port}", f":{port}")
        async with start_leader_and_standby(empty_postgres_url, leader_url) as (_, standby, events):
            writer_pairs[-1][0].close()  # The server releases the lock; the leader is not notified.
            await standby.acquired_lock.wait()
        # The proxy forwards no EOF, so an open connection would delay its shutdown.
        for writer in chain.from_iterable(writer_pairs):
            writer.close()
    assert events == ["host hosts", "standby waits", "host stops", "standby hosts"]
