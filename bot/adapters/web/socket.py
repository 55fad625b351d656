"""A WebSocket with non-blocking sends, which disconnects a peer that exceeds a limit."""

import asyncio
import socket
import time
from collections import deque
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic_core import to_json

from bot.adapters.web import limits
from bot.adapters.web.frames import Frame, MalformedFrameError, parse_frame
from bot.core.logs import get_logger
from bot.core.token_bucket import RateLimiter

log = get_logger(__name__)

_CLOSE_TIMEOUT_SECONDS = 1.0


class Socket:
    def __init__(self, request: web.Request) -> None:
        self._request = request
        self.response = web.WebSocketResponse(
            max_msg_size=limits.MAX_FRAME_BYTES, compress=False, autoping=False
        )
        self._frame_limiter = RateLimiter(limits.FRAMES_PER_SECOND, limits.FRAME_BURST)
        self._send_queue: deque[bytes] = deque()
        self._unsent_bytes, self._last_sent_at = 0, 0.0
        self._write_task: asyncio.Task[None] | None = None
        self._close_code: WSCloseCode | None = None  # set when closing starts
        self._deadline: asyncio.Timeout | None = None

    @property
    def seconds_since_send(self) -> float:
        return time.monotonic() - self._last_sent_at

    async def open(self) -> None:
        if (transport := self._request.transport) and (
            raw_socket := transport.get_extra_info("socket")
        ):
            raw_socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, limits.SEND_BUFFER_BYTES)
        await self.response.prepare(self._request)

    async def receive_frame(self, timeout_seconds: float = 0.0) -> Frame | None:
        """Return the next frame, or None on close or timeout. May raise `MalformedFrameError`."""
        if self._close_code:
            return None
        try:
            async with asyncio.timeout(
                timeout_seconds or limits.IDLE_TIMEOUT_SECONDS
            ) as self._deadline:
                message = await self.response.receive()
        except TimeoutError:
            return None
        finally:
            self._deadline = None
        if message.type is WSMsgType.ERROR:
            self.drop_peer("bad_frame", WSCloseCode.MESSAGE_TOO_BIG)
        elif not self._frame_limiter.has_token(0, now := time.monotonic()):
            self.drop_peer("flood", WSCloseCode.POLICY_VIOLATION)
        elif message.type is WSMsgType.TEXT and not self._close_code:
            self._frame_limiter.consume_token(0, now)
            return parse_frame(message.data)
        elif message.type in (WSMsgType.BINARY, WSMsgType.PING, WSMsgType.PONG):
            raise MalformedFrameError
        return None

    def send_frame(self, frame: dict[str, Any]) -> None:
        if self._close_code:
            return
        self._send_queue.append(data := to_json(frame))
        self._unsent_bytes, self._last_sent_at = self._unsent_bytes + len(data), time.monotonic()
        if self._unsent_bytes > limits.MAX_UNSENT_BYTES:
            self._send_queue.clear()
            self.drop_peer("unread", WSCloseCode.POLICY_VIOLATION)
        elif not self._write_task:
            self._write_task = asyncio.create_task(self._write_queue())

    async def _write_queue(self) -> None:
        try:
            while self._send_queue:
                self._unsent_bytes -= len(data := self._send_queue.popleft())
                await self.response.send_frame(data, WSMsgType.TEXT)
        except ConnectionError:
            self.close()
        finally:
            self._write_task = None

    def drop_peer(self, cause: str, close_code: WSCloseCode) -> None:
        log.info("socket_dropped", cause=cause)
        self.close(close_code)

    def close(self, close_code: WSCloseCode = WSCloseCode.OK) -> None:
        """Stop reading and queueing frames. `flush_and_close` sends those already queued."""
        self._close_code = self._close_code or close_code
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def flush_and_close(self) -> None:
        self.close()
        try:
            async with asyncio.timeout(_CLOSE_TIMEOUT_SECONDS):
                if self._write_task:
                    await self._write_task
                await self.response.close(code=self._close_code or WSCloseCode.OK)
        except TimeoutError, ConnectionError:
            if transport := self._request.transport:
                transport.abort()
