"""Connect to PostgreSQL, explain a failure to connect, and reject an unsuitable pooler."""

import asyncio
import secrets
import ssl
from contextlib import suppress
from typing import Any

import asyncpg  # type: ignore[import-untyped]

from bot.core.errors import ConfigError
from bot.storage.postgres_options import ConnectionOptionError, build_connect_arguments

PROBE_QUERY_TIMEOUT_SECONDS = 5
NOTIFICATION_TIMEOUT_SECONDS = 5.0

LOGIN_FAILED = (
    "the server refused the user or the password; check that the role exists, and write a % in"
    " the password as %25"
)
NO_DATABASE = "the server has no such database; create it with createdb"
UNSUPPORTED_POOL_MODE = (
    "its pooler is in transaction or statement mode, where no connection can hold the hosting"
    " lock; connect directly, or through a pooler in session mode"
)
_UNKNOWN_OPTION = "the server refused an option after the ? in the URL; take it out"
_MALFORMED_URL = (
    "its URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/NAME, and check any options"
    " after the ?"
)
_NO_ROOT_CERTIFICATES = (
    "its URL asks for a certificate check; add sslrootcert=system, or sslrootcert=FILE"
)
_UNTRUSTED_CERTIFICATE = (
    "the server's certificate is not trusted; add sslrootcert=FILE to the URL, where FILE holds the"
    " certificate of the authority that signed it"
)
_HOST_MISMATCH = (
    "the server's certificate is not for the URL's host; use a host name that it lists, or"
    " sslmode=verify-ca with sslrootcert=FILE and no channel_binding"
)
_INVALID_PEM = "sslrootcert, sslcert, sslkey or sslcrl names a file that is not valid PEM"
_NO_TLS = (
    "the server offers no TLS; switch that on, or take sslmode, sslrootcert and channel_binding out"
)
_X509_MISMATCH_CODES = (62, 64)  # X509_V_ERR_HOSTNAME_MISMATCH, X509_V_ERR_IP_ADDRESS_MISMATCH
# PgBouncer uses one SQLSTATE for all of these, so only the message text distinguishes them.
_POOLER_CAUSES = {
    "authentication failed": LOGIN_FAILED,
    "no such user": LOGIN_FAILED,
    "no such database": "the pooler has no such database; add it to the pooler's settings",
    "does not exist": NO_DATABASE,
    "unsupported startup parameter": _UNKNOWN_OPTION,
}


class ConnectError(Exception):
    """A connection failed. The message gives the cause and the fix, and never quotes the URL."""


async def connect(url: str, query_timeout: float | None, **settings: str) -> Any:
    """Connect to `url` with a per-statement `query_timeout` and the session `settings`."""
    connection = await _open_connection(url, command_timeout=query_timeout)
    try:
        # Apply `settings` after connecting, because a pooler rejects unknown startup parameters.
        if settings:
            await connection.execute(";".join(f"SET {k} = {v}" for k, v in settings.items()))
    except BaseException:
        connection.terminate()
        raise
    return connection


async def require_dedicated_session(url: str) -> None:
    """Raise ConfigError unless a connection keeps its backend between transactions.

    Behind a pooler in transaction mode, two hosts could both be given the lock. Such a pooler
    detaches an idle client from every backend, so that client cannot receive a notification,
    whatever the pool's size, order or load.
    """
    channel = f"durakdos_{secrets.token_hex(8)}"
    notified = asyncio.Event()
    connections = []
    try:
        for _ in range(2):
            # Every pooler supports unnamed statements in a transaction, so disable the statement
            # cache.
            connections.append(
                await _open_connection(
                    url, command_timeout=PROBE_QUERY_TIMEOUT_SECONDS, statement_cache_size=0
                )
            )
        listener, notifier = connections
        async with listener.transaction():
            await listener.add_listener(channel, lambda *_: notified.set())
        await notifier.execute(f"NOTIFY {channel}")
        with suppress(TimeoutError):
            await asyncio.wait_for(notified.wait(), NOTIFICATION_TIMEOUT_SECONDS)
            return
        await listener.execute("SELECT 1")  # raises if the cause was a lost connection
    except asyncpg.PostgresError as error:
        if "statement pooling mode" not in str(error):
            raise
    finally:
        for connection in connections:
            connection.terminate()
    raise ConfigError(f"Cannot host on this database: {UNSUPPORTED_POOL_MODE}.")


async def _open_connection(url: str, **arguments: Any) -> Any:
    try:
        return await asyncpg.connect(**build_connect_arguments(url), **arguments)
    except (ValueError, OverflowError, OSError, asyncpg.PostgresError) as error:
        if cause := _describe_cause(error):
            raise ConnectError(cause) from None
        raise


def _describe_cause(error: Exception) -> str | None:
    message, sqlstate = str(error).lower(), getattr(error, "sqlstate", None)
    if isinstance(error, ConnectionOptionError):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            _HOST_MISMATCH if error.verify_code in _X509_MISMATCH_CODES else _UNTRUSTED_CERTIFICATE
        )
    if isinstance(error, ssl.SSLError) and ("[x509" in message or "pem" in message):
        return _INVALID_PEM
    if isinstance(error, ValueError | OverflowError):
        return _NO_ROOT_CERTIFICATES if "root certificate" in message else _MALFORMED_URL
    if "rejected ssl" in message:
        return _NO_TLS
    if sqlstate == "42704":
        return _UNKNOWN_OPTION
    if sqlstate == "08P01":
        return next(
            (cause for substring, cause in _POOLER_CAUSES.items() if substring in message), None
        )
    return None
