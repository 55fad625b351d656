"""Network helpers for all servers and clients: port binding and TLS certificates."""

import errno
import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING

import certifi

from bot.core.errors import OperatorError

if TYPE_CHECKING:
    from aiohttp import web

# Keyed by errno name, because Windows uses different numbers and `strerror` has no text for them.
_BIND_ERROR_MESSAGES = {
    "EADDRINUSE": "another program is using that port",
    "EADDRNOTAVAIL": "this machine has no such address",
    "EACCES": "this user may not use that port",
}


@cache
def get_ssl_context() -> ssl.SSLContext:
    """Return an SSL context that trusts the system's certificates and certifi's.

    Some Python installations have no system certificates.
    """
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


@asynccontextmanager
async def serve_http(
    runner: web.AppRunner, host: str, port: int, *, service_name: str, hint: str
) -> AsyncIterator[None]:
    """Serve `runner` on `host` and `port` until the context exits.

    Raises `OperatorError`, with `service_name` and `hint` in its message, if binding fails.
    """
    from aiohttp import web

    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except (OSError, UnicodeError) as error:
            raise OperatorError(
                f"Cannot serve {service_name} on {host} port {port}: "
                f"{_describe_bind_error(error)}. {hint}"
            ) from None
        yield
    finally:
        await runner.cleanup()


def _describe_bind_error(error: OSError | UnicodeError) -> str:
    if isinstance(error, socket.gaierror | UnicodeError):
        return "no such host"
    error_number = (
        error.errno or errno.EADDRNOTAVAIL
    )  # newer asyncio omits errno if nothing was bound
    return _BIND_ERROR_MESSAGES.get(
        errno.errorcode.get(error_number, "").removeprefix("WSA")
    ) or os.strerror(error_number)
