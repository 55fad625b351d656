"""Reads standard input on a thread, because the Windows event loop cannot wait for it."""

import asyncio
import codecs
import io
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, TextIO
lazy import termios

_MAX_LINE_LENGTH = 1000  # Longer lines are truncated; commands are under a quarter of this.
_MAX_QUEUED_LINES = 64


class InputLine(NamedTuple):
    text: str
    entered_at: float  # from `time.monotonic`


class InputReader:
    def __init__(self, stream: TextIO | None) -> None:
        self.is_interactive = bool(stream and stream.isatty())
        self.has_input = False
        self._stream = stream
        self._lines: asyncio.Queue[InputLine | None] = asyncio.Queue()
        self._queue_capacity = threading.Semaphore(_MAX_QUEUED_LINES)
        self._first_read = asyncio.Event()
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read_stream, args=(loop,), daemon=True).start()

    async def is_empty_pipe(self, timeout_seconds: float) -> bool:
        """Return whether the input is a pipe that ends within `timeout_seconds` without a line."""
        if self.is_interactive:
            return False
        with suppress(TimeoutError):
            await asyncio.wait_for(self._first_read.wait(), timeout_seconds)
        return self._first_read.is_set() and not self.has_input

    async def read_line(self) -> InputLine | None:
        """Return the next line, or None at the end of input."""
        line = await self._lines.get()
        self._queue_capacity.release()
        return line

    @contextmanager
    def disable_echo(self) -> Iterator[None]:
        """Turn off terminal echo within the block, and discard an unfinished line on exit."""
        if sys.platform == "win32" or not (self._stream and self.is_interactive):
            yield
            return
        original_mode = termios.tcgetattr(self._stream)
        no_echo_mode = termios.tcgetattr(self._stream)
        no_echo_mode[3] &= ~termios.ECHO
        try:
            termios.tcsetattr(self._stream, termios.TCSANOW, no_echo_mode)
            yield
        finally:
            with suppress(termios.error):  # the terminal may have hung up
                termios.tcsetattr(self._stream, termios.TCSAFLUSH, original_mode)

    def _read_stream(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # the loop has closed
            if self._stream:
                # Read the raw stream: a thread blocked on the buffered one holds its lock, which
                # would block interpreter shutdown.
                source = getattr(self._stream.buffer, "raw", self._stream.buffer)
                for text in _read_lines(source):
                    self._queue_capacity.acquire()
                    loop.call_soon_threadsafe(self._enqueue_line, InputLine(text, time.monotonic()))
            loop.call_soon_threadsafe(self._enqueue_line, None)

    def _enqueue_line(self, line: InputLine | None) -> None:
        self.has_input = self.has_input or line is not None
        self._lines.put_nowait(line)
        self._first_read.set()


def _read_lines(source: IO[bytes]) -> Iterator[str]:
    partial_line = ""
    for text in _decode_stream(source):
        *complete_lines, partial_line = (
            line[:_MAX_LINE_LENGTH] for line in (partial_line + text).split("\n")
        )
        yield from complete_lines
    if partial_line:
        yield partial_line


def _decode_stream(source: IO[bytes]) -> Iterator[str]:
    """Yield the UTF-8 text of `source` as it arrives, with universal newlines."""
    utf8_decoder = codecs.getincrementaldecoder("utf-8-sig")(errors="replace")
    decoder = io.IncrementalNewlineDecoder(utf8_decoder, translate=True)
    while chunk := _read_chunk(source):
        yield decoder.decode(chunk)
    yield decoder.decode(b"", final=True)


def _read_chunk(source: IO[bytes]) -> bytes:
    try:
        # `read` returns None if another program left the input non-blocking.
        while (chunk := source.read(4096)) is None:
            time.sleep(0.05)
    except OSError, ValueError:
        return b""
    return chunk
