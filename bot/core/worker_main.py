"""The program of a worker process: it reads pickled calls from stdin and answers on stdout.

`bot.core.worker_pool` runs this file by path, and it imports nothing from `bot`. So a worker loads
only the modules that a call names, and never the parent's `__main__` as multiprocessing would.
"""

import os
import pickle
import signal
import sys
import threading
from functools import partial
from queue import SimpleQueue
from typing import Any


def _read_calls(calls: SimpleQueue[Any]) -> None:
    """Exit at EOF, even during a call: the pipe closes however the parent process ends."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _send_message(tag: str, value: object) -> None:
    try:
        sys.stdout.buffer.write(pickle.dumps((tag, value)))
        sys.stdout.buffer.flush()
    except OSError:  # the parent process has ended
        os._exit(0)


def _serve_calls(niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C
    if hasattr(os, "nice"):  # Windows has none
        os.nice(niceness)
    calls: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_read_calls, args=(calls,), daemon=True).start()
    while True:
        function, args, reports_progress = calls.get()
        options = (
            {"report_progress": partial(_send_message, "progress")} if reports_progress else {}
        )
        try:
            _send_message("result", function(*args, **options))
        except Exception as error:
            _send_message("error", error)


if __name__ == "__main__":
    _serve_calls(int(sys.argv[1]))
