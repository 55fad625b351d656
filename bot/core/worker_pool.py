"""A bounded pool of worker processes, for CPU-bound calls that must stay off the event loop.

A call that times out or is cancelled kills its own worker only, and the slot is reused only after
that process has exited. ProcessPoolExecutor can only kill all its workers at once, and each of them
imports the parent's `__main__`.
"""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

_WORKER_PROGRAM = Path(__file__).with_name("worker_main.py")

ProgressCallback = Callable[[float], None]


class _Worker:
    def __init__(self, niceness: int) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", _WORKER_PROGRAM, str(niceness)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # An embedding program may have found the engine by changing sys.path.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def call_function(
        self, function: Callable[..., Any], args: tuple[Any, ...], progress: ProgressCallback | None
    ) -> Any:
        """Block until the result arrives. Raises EOFError or OSError if the process exits."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(pickle.dumps((function, args, progress is not None)))
        self.process.stdin.flush()
        while True:
            tag, value = pickle.load(self.process.stdout)
            if tag == "result":
                return value
            if tag == "error":
                raise value
            assert progress
            progress(value)

    def close(self) -> None:
        """Kill and reap the process, and close its pipes."""
        with suppress(OSError), self.process:
            self.process.kill()
        self.process.wait()


class WorkerPool:
    def __init__(self, size: int, niceness: int = 0) -> None:
        """Start up to `size` processes on demand, each with `niceness` added to this one's."""
        self._niceness = niceness
        self._slots = asyncio.Semaphore(size)
        self._threads = ThreadPoolExecutor(size, "worker-pipe")
        self._idle_workers: list[_Worker] = []
        self._busy_workers: set[_Worker] = set()
        self._is_closed = False

    async def run_function[T](
        self,
        function: Callable[..., T],
        *args: Any,
        run_timeout: float,
        queue_timeout: float | None = None,
        progress: ProgressCallback | None = None,
    ) -> T:
        """Return `function(*args)`, computed in a worker. Raises TimeoutError.

        `run_timeout` starts once a worker is free, so that a long queue does not kill workers.
        `progress` is passed on as the keyword `report_progress`, and is called in another thread.
        """
        async with asyncio.timeout(queue_timeout):
            await self._slots.acquire()
        try:
            worker = self._acquire_worker()
            try:
                call = self._threads.submit(worker.call_function, function, args, progress)
                result: T = await asyncio.wait_for(asyncio.wrap_future(call), run_timeout)
            except BaseException:
                worker.process.kill()
                await asyncio.to_thread(worker.close)
                raise
            finally:
                self._busy_workers.discard(worker)
            self._idle_workers.append(worker)
            return result
        finally:
            self._slots.release()

    def _acquire_worker(self) -> _Worker:
        if self._is_closed:
            raise RuntimeError("The worker pool is closed.")
        while self._idle_workers and self._idle_workers[-1].process.poll() is not None:
            self._idle_workers.pop().close()
        worker = self._idle_workers.pop() if self._idle_workers else _Worker(self._niceness)
        self._busy_workers.add(worker)
        return worker

    def close(self) -> None:
        """Kill every worker. Running and queued calls raise."""
        self._is_closed = True
        for worker in (*self._idle_workers, *self._busy_workers):
            worker.close()
        self._idle_workers.clear()
        self._threads.shutdown(wait=False)
