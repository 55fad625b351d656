"""A fake Telegram Bot API server on loopback, for use with the real client library.

Enter `open_telegram()` and start a bot with `telegram.token` and `api_url = telegram.url`. Add
accounts with `create_user` and `create_group`, act through them, and await the bot's output with
`wait_until`.
"""

import asyncio
import contextlib
import itertools
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field
from email.utils import formatdate

from aiohttp import web

from tests.support.telegram.accounts import TelegramGroup, TelegramUser
from tests.support.telegram.methods import BotApiMethods
from tests.support.telegram.validation import BotApiError, MalformedRequestError, SchemaValidator

TOKEN = "123456789:loopback-token-that-opens-nothing_0"
SEND_METHODS = ("sendMessage", "sendPhoto", "sendDocument", "editMessageText", "editMessageMedia")
_PLAIN_FIELDS = {"text", "caption", "parse_mode", "url", "callback_query_id", "language_code"}


@dataclass(frozen=True)
class InjectedFault:
    status: int = 502
    description: str = "Bad Gateway"
    parameters: dict = field(default_factory=dict)
    takes_effect: bool = False  # only the response is lost
    hangs: bool = False  # no response until the client times out


def build_rate_limit_fault(seconds):
    return InjectedFault(429, f"Too Many Requests: retry after {seconds}", {"retry_after": seconds})


class FakeTelegramServer:
    def __init__(self, now, rate_limited, validate, keep_history):
        self.now = now
        self.rate_limited = rate_limited
        self.chat_rate_limit = None  # an extra (sends, seconds) limit for each chat
        self.latency_range = (0.0, 0.0)  # (min, max) per call, in real seconds
        self.ephemeral_mode = "knows"  # or "refuses" them, or "ignores" the parameter
        self.supports_countdowns = True  # the <tg-time> tag
        self.header_skew = 0  # seconds added to the Date header, as by a gateway
        self.token = TOKEN
        self.username = "DurakDosBot"
        self.bot_user = {
            "id": 123456789,
            "is_bot": True,
            "first_name": "Bot",
            "username": self.username,
        }
        self.port = 0
        self.id_counter = itertools.count(1001)
        self.update_ids = itertools.count(500_000)
        self.chats = {}
        self.menus = {}  # (scope, language): {command: description}
        self.has_webhook = False
        self.updates = []  # not yet confirmed
        self.pending_queries = {}  # unanswered callback queries, by id
        self.call_counts = Counter()  # by method
        self.throttled_count = 0  # calls rejected by a rate limit
        self.malformed_requests = []
        self.listeners = []  # called with (chat, message or callback answer)
        self.fault_rules = []  # called with (method, chat id); may return a fault to inject
        self.wait_for_bot = None  # awaited by `wait_until_idle`, for an in-process bot
        self._keep_history = keep_history
        self._validator = SchemaValidator() if validate else None
        self._methods = BotApiMethods(self)
        self._allowed_updates = None
        self._delivered_updates = []  # by the last poll; only these can be confirmed
        self._poll = None
        self._last_poll = (None, 0.0)
        self._waiters = set()
        self._runner = None
        self._latency_rng = random.Random(1)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def is_polled(self):
        """Whether a getUpdates long poll is pending."""
        return self._poll is not None

    def create_user(self, name, *, locale="en", started=True):
        return TelegramUser(self, next(self.id_counter), name, locale, started)

    def create_group(self, title, *members, admins=(), chat_type="supergroup", has_bot=True):
        id = -next(self.id_counter) - (0 if chat_type == "group" else 1001000000000)
        return TelegramGroup(self, id, title, members, admins, chat_type, has_bot)

    def inject_fault(self, methods, fault=None, *, chat=None, times=1):
        """Fail the next `times` calls of `methods`. Return a function that removes the fault."""
        methods, remaining = (methods,) if isinstance(methods, str) else methods, [times]

        def match_fault(method, chat_id):
            if remaining[0] > 0 and method in methods and (chat is None or chat.id == chat_id):
                remaining[0] -= 1
                return fault or InjectedFault()
            return None

        self.fault_rules.append(match_fault)
        return lambda: self.fault_rules.remove(match_fault)

    def push_update(self, **content):
        update = {"update_id": next(self.update_ids), **content}
        if self._validator:
            self._validator.check_update(update)
        if self._allowed_updates is None or content.keys() <= self._allowed_updates:
            self.deliver_update(update)
        return update

    def deliver_update(self, update):
        """Queue `update` for delivery, even if it has been delivered before."""
        self.updates.append(update)
        self._wake_poll()

    def record_output(self, chat, item):
        if self._keep_history:
            chat.history.append(item)
        for listener in self.listeners:
            listener(chat, item)

    async def wait_until(self, condition, seconds=20):
        """Wait until `condition` is truthy, checking it after each API call. Return its value."""
        async with asyncio.timeout(seconds):
            while not (result := condition()):
                self._waiters.add(waiter := asyncio.get_running_loop().create_future())
                await waiter
        return result

    async def wait_until_idle(self):
        """Wait until the bot has confirmed every update."""
        await self.wait_until(lambda: not self.updates)
        if self.wait_for_bot:
            await self.wait_for_bot()

    async def start_listening(self):
        app = web.Application(client_max_size=10 * 2**20)
        app.router.add_post("/bot{token}/{method}", self._handle_request)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def stop_listening(self):
        """Close every connection and refuse new ones until `start_listening` is called."""
        if self._runner:
            runner, self._runner = self._runner, None
            await runner.cleanup()

    async def _handle_request(self, request):
        """Handle an API call, adding half of its latency before it and half after."""
        fields, one_way_delay = (
            await _parse_fields(request),
            self._latency_rng.uniform(*self.latency_range) / 2,
        )
        if one_way_delay:
            await asyncio.sleep(one_way_delay)
        response = await self._build_response(request, fields)
        response.headers["Date"] = formatdate(self.now() + self.header_skew, usegmt=True)
        if one_way_delay:
            await asyncio.sleep(one_way_delay)
        return response

    async def _build_response(self, request, fields):
        method = request.match_info["method"]
        try:
            if request.match_info["token"] != self.token:
                raise BotApiError(401, "Unauthorized")
            result = await self._call_method(method, fields)
            return web.json_response({"ok": True, "result": result})
        except BotApiError as api_error:
            if isinstance(api_error, MalformedRequestError):
                self.malformed_requests.append(f"{method}: {api_error.description}")
            body = {
                "ok": False,
                "error_code": api_error.status,
                "description": api_error.description,
            }
            body |= {"parameters": api_error.parameters} if api_error.parameters else {}
            return web.json_response(body, status=api_error.status)
        except ConnectionError:
            raise
        except Exception as error:
            self.malformed_requests.append(f"{method}: {error!r}")
            raise
        finally:
            self._notify_waiters()

    async def _call_method(self, method, fields):
        self.call_counts[method] += 1
        if self._validator:
            uploads = {fields.get("media", {}).get("media", "").removeprefix("attach://")}
            self._validator.check_call(method, {k: fields[k] for k in fields.keys() - uploads})
        faults = (rule(method, fields.get("chat_id")) for rule in self.fault_rules)
        fault = next(filter(None, faults), None)
        if fault is None or fault.takes_effect:
            if method == "getUpdates":
                result = await self._get_updates(**fields)
            else:
                result = getattr(self._methods, method)(**fields)
        if fault is None:
            return result
        if fault.hangs:
            self._notify_waiters()
            await asyncio.Event().wait()
        raise BotApiError(fault.status, fault.description, fault.parameters)

    async def _get_updates(self, offset=0, limit=100, timeout=0, allowed_updates=None):  # noqa: ASYNC109
        if self.has_webhook:
            raise BotApiError(409, "Conflict: can't use getUpdates method while webhook is active")
        self._allowed_updates = set(allowed_updates) if allowed_updates else self._allowed_updates
        last_offset, last_poll_at = self._last_poll
        self._last_poll = offset, time.monotonic()
        if offset and offset == last_offset and time.monotonic() < last_poll_at + 0.5:
            limit = 1
        self._confirm_updates(offset)
        if not self.updates and timeout:
            self._wake_poll(BotApiError(409, "Conflict: terminated by other getUpdates request"))
            poll = self._poll = asyncio.get_running_loop().create_future()
            self._notify_waiters()
            try:
                await asyncio.wait([poll], timeout=timeout)
            finally:
                self._poll = None if self._poll is poll else self._poll
            if poll.done() and poll.result():
                raise poll.result()
        self._delivered_updates = self.updates[:limit]
        return self._delivered_updates

    def _confirm_updates(self, offset):
        confirmed_count = sum(update["update_id"] < offset for update in self._delivered_updates)
        del self.updates[:confirmed_count]
        self._delivered_updates = self._delivered_updates[confirmed_count:]

    def _wake_poll(self, error=None):
        if self._poll and not self._poll.done():
            self._poll.set_result(error)

    def _notify_waiters(self):
        while self._waiters:
            if not (waiter := self._waiters.pop()).done():
                waiter.set_result(None)


async def _parse_fields(request):
    fields = {}
    for name, value in (await request.post()).items():
        if isinstance(value, web.FileField):
            with value.file:
                fields[name] = (value.filename, value.file.read())
        else:
            fields[name] = value if name in _PLAIN_FIELDS else json.loads(value)
    return fields


@contextlib.asynccontextmanager
async def open_telegram(now=time.time, *, rate_limited=True, validate=True, keep_history=True):
    """Yield a running `FakeTelegramServer`.

    `validate` checks each call against aiogram's models; `keep_history` fills each chat's
    `history`.
    """
    telegram = FakeTelegramServer(now, rate_limited, validate, keep_history)
    await telegram.start_listening()
    try:
        yield telegram
    finally:
        await telegram.stop_listening()
        assert not telegram.malformed_requests, telegram.malformed_requests
