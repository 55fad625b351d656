"""Searches run in a bounded pool of worker processes, and fall back to a quick move."""

import asyncio
import os
import subprocess
import sys
import time

import pytest

import engine
from bot.core import worker_pool
from bot.core.errors import CommandError
from bot.core.worker_pool import WorkerPool
from bot.features.tables import search_pool as search_pool_module
from bot.features.tables.search_pool import SearchPool

GAME = engine.replay({"format": 1, "game": "durak", "players": 2, "seed": "think"})
VIEW = GAME.view(GAME.waiting_on[0])
LIST_MODULES = "list(__import__('sys').modules)"


@pytest.fixture
def processes(monkeypatch):
    """Map each started worker process to the number of workers alive when it started."""
    started, popen = {}, subprocess.Popen

    def start_process(*args, **options):
        alive_count = sum(process.poll() is None for process in started)
        process = popen(*args, **options)
        started[process] = alive_count
        return process

    monkeypatch.setattr(worker_pool.subprocess, "Popen", start_process)
    return started


@pytest.fixture
def search_pool(monkeypatch, processes):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 3)  # Gives two workers.
    monkeypatch.setattr(search_pool_module, "QUEUE_TIMEOUT_SECONDS", None)
    monkeypatch.setattr(search_pool_module, "SEARCH_TIMEOUT_SECONDS", None)
    search_pool = SearchPool()
    yield search_pool
    search_pool.close()


@pytest.fixture
def pool(processes):
    pool = WorkerPool(1)
    yield pool
    pool.close()


async def test_a_worker_returns_the_engines_move_and_is_reused(search_pool, processes):
    for _ in range(2):
        assert await search_pool.suggest_move(VIEW, "hard", 3) == engine.suggest(VIEW, "hard", 3)
    assert len(processes) == 1 and search_pool.fallback_count == 0


async def test_a_worker_imports_the_engine_and_no_other_package(search_pool):
    await search_pool.suggest_move(VIEW, "hard", 3)
    await search_pool.compute_hint(GAME, VIEW)
    modules = await search_pool._pool.run_function(eval, LIST_MODULES, run_timeout=None)
    packages = {name.partition(".")[0] for name in modules if not name.startswith("_")}
    assert packages - sys.stdlib_module_names - {"sitecustomize"} == {"engine", "numpy"}


async def test_a_worker_killed_while_idle_is_replaced(search_pool, processes):
    await search_pool.suggest_move(VIEW, "hard", 3)
    (process,) = processes
    process.kill()
    process.wait()
    await search_pool.suggest_move(VIEW, "hard", 3)
    assert len(processes) == 2 and search_pool.fallback_count == 0


async def test_a_worker_that_exits_during_a_call_raises_and_is_replaced(pool):
    with pytest.raises(EOFError):
        await pool.run_function(os._exit, 1, run_timeout=None)
    assert await pool.run_function(abs, -1, run_timeout=None) == 1


async def test_an_exception_in_a_worker_reaches_the_caller(pool):
    with pytest.raises(ZeroDivisionError):
        await pool.run_function(divmod, 1, 0, run_timeout=None)


async def test_searches_beyond_the_queue_limit_get_quick_moves(search_pool, processes):
    moves = await asyncio.gather(*(search_pool.suggest_move(VIEW, "hard", 3) for _ in range(20)))
    assert set(moves) <= set(VIEW.legal)
    assert (search_pool.fallback_count, len(processes)) == (12, 2)


async def test_timeouts_end_their_searches_and_never_exceed_the_pool_size(
    search_pool, processes, monkeypatch
):
    monkeypatch.setattr(search_pool_module, "SEARCH_TIMEOUT_SECONDS", 0)
    moves = await asyncio.gather(*(search_pool.suggest_move(VIEW, "hard", 3) for _ in range(8)))
    assert set(moves) == {engine.suggest(VIEW, "normal", 3)} and search_pool.fallback_count == 8
    with pytest.raises(CommandError, match="too_busy"):
        await search_pool.compute_hint(GAME, VIEW)
    assert len(processes) == 9 and max(processes.values()) <= 1
    assert all(process.returncode is not None for process in processes)


async def test_a_queue_timeout_leaves_the_running_call_and_cancellation_ends_it(pool, processes):
    running = asyncio.create_task(pool.run_function(time.sleep, 3600, run_timeout=None))
    await asyncio.sleep(0)
    with pytest.raises(TimeoutError):
        await pool.run_function(abs, -1, run_timeout=None, queue_timeout=0)
    (process,) = processes
    assert process.poll() is None
    running.cancel()
    await asyncio.wait([running])
    assert process.returncode is not None


async def test_close_ends_running_and_queued_calls(pool, processes):
    calls = asyncio.gather(
        *(pool.run_function(time.sleep, 3600, run_timeout=None) for _ in range(2)),
        return_exceptions=True,
    )
    await asyncio.sleep(0)
    pool.close()
    assert all(isinstance(result, Exception) for result in await calls)
    assert [process.returncode is not None for process in processes] == [True]


EMBEDDING_PROGRAM = """
import asyncio, sys
from bot.core.worker_pool import WorkerPool

print("imported", file=sys.stderr, flush=True)
SEARCH = "print('searching', file=__import__('sys').stderr, flush=True)\\nwhile True: pass"
asyncio.run(WorkerPool(1).run_function(exec, SEARCH, {}, run_timeout=None))
"""


def test_a_worker_does_not_import_its_parent_and_exits_when_the_parent_is_killed(tmp_path):
    (program := tmp_path / "embedding.py").write_text(EMBEDDING_PROGRAM)
    with subprocess.Popen([sys.executable, program], stderr=subprocess.PIPE, text=True) as parent:
        lines = [parent.stderr.readline() for _ in range(2)]
        parent.kill()
        assert lines == ["imported\n", "searching\n"]
        # The worker inherits stderr, so EOF means that it has exited too.
        assert parent.communicate(timeout=60)[1] == ""
