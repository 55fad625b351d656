"""The HTTP server for the web client: static files, the WebSocket and request validation."""

import asyncio
import ipaddress
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import WSCloseCode, web

from bot.adapters.web import limits
from bot.adapters.web.assets import load_assets
from bot.adapters.web.authentication import Authenticator
from bot.adapters.web.connection import Connection, ConnectionContext, build_denied_frame
from bot.adapters.web.frames import HelloFrame, MalformedFrameError
from bot.adapters.web.socket import Socket
from bot.adapters.web.subscriptions import SubscriptionRegistry
from bot.commands import CommandDispatcher
from bot.commands.services import Services
from bot.config import Config
from bot.core import WEB_PLATFORM, Address, Screen
from bot.core.errors import CommandError, StorageError
from bot.core.logs import get_logger
from bot.core.network import serve_http
from bot.core.tasks import TaskSet
from bot.core.token_bucket import RateLimiter
from bot.delivery.sender import ChatUnreachableError, RateLimits

log = get_logger(__name__)

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    # Safari before 16 does not treat a WebSocket to the same host as 'self'.
    "connect-src 'self' {socket}; base-uri 'none'; form-action 'none'; "
    "frame-ancestors https://web.telegram.org; require-trusted-types-for 'script'"
)
_COMMON_HEADERS = {
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
}
_KEEPALIVE_SECONDS = 15.0  # for plain HTTP connections, not WebSockets


def format_local_url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class GuestSender:
    """A `Sender` whose sends always fail, because a guest is reachable only on the web."""

    rate_limits = RateLimits()

    def __init__(self, config: Config) -> None:
        self._site_url = config.web.public_url if config.guest_policy != "nobody" else ""

    async def post_message(self, screen: Screen, png: bytes | None) -> str:
        raise ChatUnreachableError("a guest has no chat")

    async def edit_message(self, message_ref: str, screen: Screen, png: bytes | None) -> None:
        await self.post_message(screen, png)

    async def delete_message(self, address: Address, message_ref: str) -> None:
        pass

    def build_link(self, payload: str) -> str:
        return self._site_url and f"{self._site_url}/#join={payload}"

    def build_share_link(self, payload: str, text: str) -> str:
        return ""


class WebServer:
    def __init__(self, dispatcher: CommandDispatcher, services: Services, tasks: TaskSet) -> None:
        self._config = services.config.web
        self.local_url = format_local_url(self._config.host, self._config.port)
        self.subscriptions = SubscriptionRegistry(services, tasks)
        reaction_limiter = RateLimiter(1 / limits.REACTION_REFILL_SECONDS, limits.REACTION_BURST)
        authenticator = Authenticator(services)
        self._ctx = ConnectionContext(
            dispatcher, services, authenticator, self.subscriptions, tasks, reaction_limiter
        )
        self._sockets: set[Socket] = set()
        self._socket_counts: Counter[str] = Counter()
        self._connection_limiter = RateLimiter(
            limits.CONNECTIONS_PER_SECOND, limits.CONNECTION_BURST
        )

    async def handle_request(self, request: web.Request) -> web.StreamResponse:
        origins = self._list_allowed_origins(request.host.lower())
        if not origins:
            raise web.HTTPMisdirectedRequest(text="To use this name, set url in [web] to it.")
        if request.path == "/socket":
            if request.headers.get("Origin") not in origins:
                raise web.HTTPForbidden(text="This socket is for the bot's own page.")
            return await self._handle_socket(request)
        if not (asset := load_assets().get(request.path[1:])):
            raise web.HTTPNotFound
        socket_origins = " ".join(f"ws{origin.removeprefix('http')}" for origin in origins)
        headers = {
            "Content-Security-Policy": _CONTENT_SECURITY_POLICY.format(socket=socket_origins),
            "ETag": asset.etag,
        }
        if asset.etag in request.headers.get("If-None-Match", ""):
            return web.Response(status=304, headers=_COMMON_HEADERS | headers)
        accepts_gzip = "gzip" in request.headers.get("Accept-Encoding", "")
        headers |= {"Content-Encoding": "gzip"} if accepts_gzip else {}
        return web.Response(
            body=asset.gzip_body if accepts_gzip else asset.body,
            content_type=asset.content_type,
            charset="utf-8",
            headers=_COMMON_HEADERS | headers,
        )

    def _list_allowed_origins(self, host: str) -> list[str]:
        """Return the allowed origins for the Host header `host`, or [] if it is unknown.

        This prevents DNS rebinding: an attacker can point a domain at this machine, but cannot
        control an IP address or `localhost`.
        """
        public_origins = [self._config.url] if self._config.url else []
        name, port = host.rsplit(":", 1) if host[-1:].isdigit() and ":" in host else (host, "0")
        if port.isdecimal() and (
            name in ("localhost", self._config.host) or _parse_ip_address(name.strip("[]"))
        ):
            return [f"http://{host}", *public_origins]
        return public_origins if f"https://{host}".removesuffix(":443") in public_origins else []

    def _get_client_address(self, request: web.Request) -> str:
        """Return the rate limit key: the client's IPv4 address or IPv6 /64 prefix.

        Behind the operator's reverse proxy, the last `X-Forwarded-For` entry is used.
        """
        peer = _parse_ip_address(request.remote or "")
        if self._config.url and peer and peer.is_private:
            forwarded = ",".join(request.headers.getall("X-Forwarded-For", ()))
            peer = _parse_ip_address(forwarded.rpartition(",")[2].strip()) or peer
        if isinstance(peer, ipaddress.IPv6Address):
            return str(peer.ipv4_mapped or int(peer) >> 64)
        return str(peer)

    async def _handle_socket(self, request: web.Request) -> web.StreamResponse:
        address, now = self._get_client_address(request), time.monotonic()
        is_at_limit = self._socket_counts[address] >= limits.MAX_SOCKETS_PER_ADDRESS
        if is_at_limit or not self._connection_limiter.has_token(address, now):
            raise web.HTTPTooManyRequests(text="Too many sockets from this address.")
        if len(self._sockets) >= limits.MAX_SOCKETS:
            raise web.HTTPServiceUnavailable(text="The page has all the visitors that it can.")
        self._connection_limiter.consume_token(address, now)
        self._socket_counts[address] += 1
        self._sockets.add(socket := Socket(request))
        try:
            await socket.open()
            await self._receive_hello(socket, address)
            await socket.flush_and_close()
        finally:
            self._sockets.remove(socket)
            self._socket_counts[address] -= 1
            if not self._socket_counts[address]:
                del self._socket_counts[address]
        return socket.response

    async def _receive_hello(self, socket: Socket, address: str) -> None:
        try:
            if hello := await socket.receive_frame(limits.HELLO_TIMEOUT_SECONDS):
                if not isinstance(hello, HelloFrame):
                    raise MalformedFrameError
                await self._run_connection(socket, hello, address)
        except MalformedFrameError:
            socket.drop_peer("bad_frame", WSCloseCode.UNSUPPORTED_DATA)
        except StorageError:
            socket.close(WSCloseCode.TRY_AGAIN_LATER)

    async def _run_connection(self, socket: Socket, hello: HelloFrame, address: str) -> None:
        authenticator = self._ctx.authenticator
        try:
            client = await authenticator.authenticate_client(hello, address)
            if (
                client.user
                and len(self.subscriptions.list_subscribers(client.user))
                >= limits.MAX_SOCKETS_PER_USER
            ):
                raise CommandError("too_many_pages")
        except CommandError as error:
            can_go_home = error.code in ("bad_code", "closed") and authenticator.is_public
            socket.send_frame(
                build_denied_frame(error.code, authenticator.resolve_language(hello))
                | {"start": can_go_home}
            )
        else:
            await Connection(self._ctx, socket, client).run()

    def close_sockets(self) -> None:
        for socket in self._sockets:
            socket.close(WSCloseCode.SERVICE_RESTART)


def _parse_ip_address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


@asynccontextmanager
async def run_web_server(
    dispatcher: CommandDispatcher, services: Services, tasks: TaskSet
) -> AsyncIterator[WebServer]:
    config, server = services.config.web, WebServer(dispatcher, services, tasks)
    await asyncio.to_thread(load_assets)
    _raise_open_file_limit()
    app = web.Application()
    app.router.add_get("/{path:.*}", server.handle_request)
    runner = web.AppRunner(
        app, access_log=None, shutdown_timeout=2, keepalive_timeout=_KEEPALIVE_SECONDS
    )
    advice = "Choose another with --port, or in [web]."
    try:
        async with serve_http(
            runner, config.host, config.port, service_name="the page", hint=advice
        ):
            services.delivery.attach_sender(WEB_PLATFORM, GuestSender(services.config))
            log.info("page_served", url=config.url or server.local_url)
            try:
                yield server
            finally:
                server.close_sockets()
    finally:
        server.subscriptions.stop()


def _raise_open_file_limit() -> None:
    """Raise the soft limit on open files, which usually defaults to 1,024."""
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        target_limit = 2 * limits.MAX_SOCKETS
        target_limit = (
            target_limit if hard_limit == resource.RLIM_INFINITY else min(target_limit, hard_limit)
        )
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, target_limit), hard_limit))
