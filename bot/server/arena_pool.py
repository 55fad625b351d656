"""Plays an arena match's deals in worker processes."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context

from bot.core.errors import OperatorError
from engine.analysis.arena import ArenaMatch, PlayerResult

MAX_JOBS = 61  # Windows cannot wait on more processes than this.


def play_deals(arena_match: ArenaMatch, job_count: int | None) -> Iterator[list[PlayerResult]]:
    job_count = min(job_count or os.process_cpu_count() or 1, MAX_JOBS, arena_match.deal_count)
    if job_count == 1:
        yield from map(arena_match.play_deal, range(arena_match.deal_count))
        return
    # Ctrl-C signals every process, so the workers ignore SIGINT and the parent handles it.
    pool = ProcessPoolExecutor(
        job_count, get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )
    try:
        yield from pool.map(arena_match.play_deal, range(arena_match.deal_count))
    except BrokenExecutor:
        raise OperatorError("A process of the arena was killed. Try fewer, with --jobs.") from None
    finally:
        pool.shutdown(cancel_futures=True)
