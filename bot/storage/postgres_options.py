"""Translate a libpq connection URL, its service and the PG* variables into asyncpg's arguments.

asyncpg skips some of libpq's options without an error, among them `sslrootcert` unless `sslmode`
is set. Here an option that selects or authenticates the server is either applied or rejected.
"""

import configparser
import os
import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

import certifi
from asyncpg.compat import get_pg_home_directory  # type: ignore[import-untyped]

from bot.core.network import get_ssl_context

DEFAULT_CONNECT_TIMEOUT_SECONDS = 5

# asyncpg reads the variables that are not listed, such as PGHOST and PGPASSWORD, by itself.
_VARIABLES = {
    "application_name": "PGAPPNAME",
    "channel_binding": "PGCHANNELBINDING",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "gssencmode": "PGGSSENCMODE",
    "hostaddr": "PGHOSTADDR",
    "options": "PGOPTIONS",
    "require_auth": "PGREQUIREAUTH",
    "requirepeer": "PGREQUIREPEER",
    "requiressl": "PGREQUIRESSL",
    "service": "PGSERVICE",
    "ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
    "ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION",
    "sslcert": "PGSSLCERT",
    "sslcertmode": "PGSSLCERTMODE",
    "sslcrl": "PGSSLCRL",
    "sslcrldir": "PGSSLCRLDIR",
    "sslkey": "PGSSLKEY",
    "sslmode": "PGSSLMODE",
    "sslnegotiation": "PGSSLNEGOTIATION",
    "sslrootcert": "PGSSLROOTCERT",
}
_OPTIONAL_TLS_MODES = ("disable", "allow", "prefer")
_SUPPORTED_VALUES = {
    "channel_binding": ("disable", "prefer", "require"),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "require_auth": (),
    "requirepeer": (),
    "requiressl": ("0", "1"),
    "sslcertmode": ("allow",),
    "sslcrldir": (),
    "sslmode": (*_OPTIONAL_TLS_MODES, "require", "verify-ca", "verify-full"),
}
# Tuning for other drivers. None of it changes which server is reached or how it is verified.
_IGNORED_OPTIONS = {
    "connection_limit",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "load_balance_hosts",
    "pgbouncer",
    "pool_timeout",
    "sslcompression",
    "sslsni",
}
_TRANSLATED_OPTIONS = {
    "channel_binding",
    "connect_timeout",
    "fallback_application_name",
    "gssencmode",
    "requiressl",
    "service",
    "sslcertmode",
}
# asyncpg applies these only to an SSLContext that it creates itself.
_SSL_CONTEXT_OPTIONS = {
    "ssl_max_protocol_version",
    "ssl_min_protocol_version",
    "sslcert",
    "sslcrl",
    "sslnegotiation",
}


class ConnectionOptionError(ValueError):
    """An option cannot be applied. The message names it and the fix, and quotes no value."""


def build_connect_arguments(url: str) -> dict[str, Any]:
    """Return the keyword arguments of `asyncpg.connect` for `url`."""
    base_url, _, query = url.partition("?")
    address = urlsplit(base_url)
    url_options = dict(parse_qsl(query.strip("&"), strict_parsing=True))
    _reject_conflicting_address(address, url_options)
    options = _merge_options(url_options)
    _validate_options(options)

    arguments: dict[str, Any] = {"timeout": _parse_connect_timeout(options)}
    # asyncpg would drop the `port` option if the URL names a host, and `dbname` after a bare "/".
    if "port" in options and not _get_port(address):
        arguments["port"] = [int(port) for port in options["port"].split(",")]
    if address.path == "/":
        base_url = base_url.removesuffix("/")
    options.setdefault("application_name", options.get("fallback_application_name", "durakdos"))

    host = unquote(address.hostname or "") or options.get("host") or os.environ.get("PGHOST")
    options |= _resolve_verification(options, is_unix_socket=not host or host.startswith("/"))
    if options.get("sslrootcert") == "system":
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
        if _SSL_CONTEXT_OPTIONS.isdisjoint(options):
            arguments["ssl"] = get_ssl_context()

    # asyncpg sends every option that it does not know to the server, which rejects it.
    for name in _IGNORED_OPTIONS | _TRANSLATED_OPTIONS:
        options.pop(name, None)
    return arguments | {"dsn": f"{base_url}?{urlencode(options)}"}


def _describe_option(name: str) -> str:
    return f"{name} (or {_VARIABLES[name]})"


def _get_port(address: SplitResult) -> str:
    match = re.search(r":(\d+)(,|$)", address.netloc.rpartition("@")[2])
    return match[1] if match else ""


def _reject_conflicting_address(address: SplitResult, url_options: dict[str, str]) -> None:
    """Reject a part that the URL gives twice: libpq would use the option, and asyncpg the other."""
    parts = {
        "host": address.hostname,
        "port": _get_port(address),
        "user": address.username,
        "password": address.password,
        "dbname": address.path.removeprefix("/"),
        "database": address.path.removeprefix("/"),
    }
    for name, part in parts.items():
        if part and url_options.get(name, unquote(part)) != unquote(part):
            raise ConnectionOptionError(
                f"its URL sets {name} both before and after the ?; keep one"
            )


def _merge_options(url_options: dict[str, str]) -> dict[str, str]:
    """Apply libpq's precedence: the URL, then the service, then the environment."""
    options = {name: os.environ[key] for name, key in _VARIABLES.items() if os.environ.get(key)}
    if service := (options | url_options).get("service"):
        options |= _read_service(service)
    if url_options.get("sslmode") == "disable":
        options.pop("sslrootcert", None)
        options.pop("sslcrl", None)
    options |= url_options
    if options.get("requiressl") == "1":
        options.setdefault("sslmode", "require")
    return options


def _read_service(name: str) -> dict[str, str]:
    default_file = (get_pg_home_directory() or Path()) / ".pg_service.conf"
    services = configparser.ConfigParser(interpolation=None)
    try:
        services.read(os.environ.get("PGSERVICEFILE") or default_file, encoding="utf-8")
        return {option: value for option, value in services.items(name) if value}
    except configparser.Error:
        raise ConnectionOptionError(
            f"{_describe_option('service')} names no valid section of PGSERVICEFILE or"
            " ~/.pg_service.conf; correct or remove it"
        ) from None


def _validate_options(options: dict[str, str]) -> None:
    for name, supported in _SUPPORTED_VALUES.items():
        if name in options and options[name] not in supported:
            problem = f"must be one of {', '.join(supported)}" if supported else "is not supported"
            raise ConnectionOptionError(f"{_describe_option(name)} {problem}; change or remove it")
    for name in ("sslrootcert", "sslcert", "sslkey", "sslcrl"):
        path = options.get(name)
        if not path or (name, path) == ("sslrootcert", "system"):
            continue
        if not (os.access(path, os.R_OK) and Path(path).is_file()):
            raise ConnectionOptionError(
                f"{_describe_option(name)} names no readable file; give the file's absolute path"
            )


def _parse_connect_timeout(options: dict[str, str]) -> int | None:
    """Return seconds, or None for no limit, which libpq writes as 0 or less."""
    try:
        seconds = int(options.get("connect_timeout", DEFAULT_CONNECT_TIMEOUT_SECONDS))
    except ValueError:
        raise ConnectionOptionError(
            f"{_describe_option('connect_timeout')} must be a whole number of seconds"
        ) from None
    return seconds if seconds > 0 else None


def _resolve_verification(options: dict[str, str], *, is_unix_socket: bool) -> dict[str, str]:
    """Return the `sslmode` and `sslrootcert` under which asyncpg verifies what `options` ask."""
    requires_binding = options.get("channel_binding") == "require"
    requested: list[str] = [name for name in ("sslrootcert", "sslcrl") if name in options]
    if requires_binding:
        requested.insert(0, "channel_binding")
    if not requested:
        return {}
    if options.get("sslmode") in _OPTIONAL_TLS_MODES:
        raise ConnectionOptionError(
            f"{_describe_option(requested[0])} needs TLS, which {_describe_option('sslmode')}"
            " does not require; add sslmode=verify-full to the URL"
        )
    if requires_binding and is_unix_socket:
        raise ConnectionOptionError(
            f"{_describe_option('channel_binding')} needs TLS, which a Unix socket lacks; name a"
            " host or remove it"
        )
    default_file = Path(os.path.expanduser("~/.postgresql/root.crt"))  # noqa: PTH111 (never raises)
    root = options.get("sslrootcert") or (str(default_file) if default_file.exists() else "system")
    # asyncpg has no channel binding. Only a check of the host name also excludes a man in the
    # middle who has a certificate from the same authority, and anyone can get a public one.
    checks_host = requires_binding or root == "system" or options.get("sslmode") == "verify-full"
    return {"sslmode": "verify-full" if checks_host else "verify-ca", "sslrootcert": root}
