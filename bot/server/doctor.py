"""The read-only checks of `durakdos doctor`."""

import os
import shlex
import sys
import time
from collections.abc import AsyncIterator
from enum import StrEnum
from pathlib import Path

from bot.adapters.web import format_local_url
from bot.config import Config
from bot.config.loader import read_text
from bot.core.errors import OperatorError
from bot.server.backup_schedule import get_backup_directory
from bot.server.errors import require_token
from bot.server.probes import diagnose_web_url, fetch_bot_identity, measure_clock_skew
from bot.storage.backups import BackupDirectory
from bot.storage.engines import MEMORY
from bot.storage.health import check_database_health
from bot.storage.maintenance import inspect_database
from bot.storage.startup import require_database_not_lost
lazy from bot.adapters.discord.permissions import find_missing_permissions

MAX_CLOCK_SKEW_SECONDS = 10
MAX_LISTED_SERVERS = 3


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "FAULT"


Finding = tuple[Severity, str, str]


async def run_checks(config: Config, file: Path) -> AsyncIterator[Finding]:
    yield _check_config_file(config, file)
    try:
        summary = await inspect_database(config.database)
        await check_database_health(config.database)
        await require_database_not_lost(config.database, config.backup.folder)
        yield Severity.OK, "database", summary
    except OperatorError as error:
        yield Severity.ERROR, "database", str(error)
    yield await _check_backups(config)
    if finding := await _check_unmanaged_copies(config):
        yield finding
    try:
        require_token(config)
    except OperatorError as error:
        yield Severity.ERROR, "token", str(error)
    if config.web.port or config.web.url:
        yield await _check_web(config)
    clock_skew = None
    for platform in config.platforms:
        try:
            identity = await fetch_bot_identity(platform, config)
        except OperatorError as error:
            yield Severity.ERROR, platform, str(error)
            continue
        route = " through the proxy" if getattr(config, platform).proxy else ""
        yield Severity.OK, platform, f"{identity.name}{route}; invite it with {identity.invite_url}"
        if platform == "discord":
            yield await _check_permissions(config)
        clock_skew = (
            await measure_clock_skew(platform, config) if clock_skew is None else clock_skew
        )
    if clock_skew is not None:
        yield _check_clock(clock_skew)


def _check_config_file(config: Config, file: Path) -> Finding:
    if not file.is_file():
        return Severity.OK, "config", "no file; variables and defaults"
    # Windows has no POSIX permission bits.
    is_readable_by_others = sys.platform != "win32" and file.stat().st_mode & 0o044
    if is_readable_by_others and any(secret in read_text(file) for secret in config.get_secrets()):
        advice = f"chmod 600 {shlex.quote(str(file))}"
        return (
            Severity.WARNING,
            "config",
            f"Other users can read the secrets in {file}. Run: {advice}",
        )
    return Severity.OK, "config", str(file)


async def _check_backups(config: Config) -> Finding:
    if config.database == MEMORY:
        return Severity.OK, "backups", "off; the database is in memory"
    if not config.backup.folder:
        return (
            Severity.WARNING,
            "backups",
            'Off, because folder in [backup] is "" or "off". Configs copied from the example of'
            ' 0.2.0 have folder = "": delete that line to turn backups on.',
        )
    if not (backups := get_backup_directory(config)):
        return Severity.OK, "backups", "off until there is a token, or folder is set in [backup]"
    now, path = time.time(), backups.path.absolute()
    try:
        existing_path = next(candidate for candidate in (path, *path.parents) if candidate.exists())
        is_writable = existing_path.is_dir() and os.access(
            existing_path, os.R_OK | os.W_OK | os.X_OK
        )
        backup_count = len(backups.list_backups())
        try:
            latest_at = await backups.find_latest_timestamp(now)
        except OperatorError:  # the database line reports the cause
            latest_at = max(backups.list_backups().values(), default=None)
    except OSError, StopIteration:
        is_writable = False
    if not is_writable:
        return Severity.ERROR, "backups", f"This user cannot write in {path}; name another folder."
    if latest_at is None:
        return Severity.OK, "backups", f"none current in {path}; the running bot makes one"
    age_hours = (now - latest_at) / 3600
    message = f"{backup_count} in {path}; the newest is {age_hours:,.1f} hours old"
    if age_hours > config.backup.hours + 1:
        advice = "If the bot is running, look for backup_failed in its log."
        return Severity.WARNING, "backups", f"{message}, so one is overdue. {advice}"
    return Severity.OK, "backups", message


async def _check_unmanaged_copies(config: Config) -> Finding | None:
    if config.database == MEMORY:
        return None
    try:
        backups = BackupDirectory.for_database(config.database, config.backup.folder)
        copies = await backups.list_unmanaged_copies()
    except OperatorError, OSError:  # the database or backups line reports the cause
        return None
    if not copies:
        return None
    return (
        Severity.WARNING,
        "copies",
        "These never expire, because they are replaced databases, unreadable, or backups of other"
        f" data. Restore or delete them: {', '.join(map(str, copies))}",
    )


async def _check_permissions(config: Config) -> Finding:
    try:
        missing = await find_missing_permissions(config.discord)
    except OperatorError as error:
        return Severity.WARNING, "servers", f"{error} Run this again."
    if not missing:
        return Severity.OK, "servers", "none lacks a permission that the invite link asks for"
    descriptions = []
    for permission, servers in missing.items():
        # Server names are untrusted, so `repr` escapes any terminal control sequences.
        names = ", ".join(map(repr, servers[:MAX_LISTED_SERVERS]))
        suffix = (
            f" and {len(servers) - MAX_LISTED_SERVERS:,} more"
            if servers[MAX_LISTED_SERVERS:]
            else ""
        )
        descriptions.append(f"{permission} in {names}{suffix}")
    advice = "An admin there can open the invite link again, or give it to the bot's role."
    return Severity.WARNING, "servers", f"The bot lacks {'; '.join(descriptions)}. {advice}"


async def _check_web(config: Config) -> Finding:
    web = config.web
    if not web.port:
        return (
            Severity.WARNING,
            "page",
            "It has a url but no port, so it is off. Set port in [web].",
        )
    if web.port == config.metrics.port:
        return Severity.ERROR, "page", "It needs a port of its own, apart from that of [metrics]."
    url = format_local_url(web.host, web.port)
    if problem := await diagnose_web_url(url):
        return Severity.WARNING, "page", f"At {url} {problem}. Start the bot, and run this again."
    if not web.url:
        severity = Severity.WARNING if config.platforms else Severity.OK
        return severity, "page", f"{url}; chats link to it only once url is set in [web]"
    if problem := await diagnose_web_url(web.url):
        return Severity.ERROR, "page", f"It runs at {url}, but at {web.url} {problem}."
    return Severity.OK, "page", web.url


def _check_clock(clock_skew: float) -> Finding:
    if abs(clock_skew) <= MAX_CLOCK_SKEW_SECONDS:
        return Severity.OK, "clock", "agrees with the platform's"
    description = f"{abs(clock_skew):,.0f} s {'fast' if clock_skew > 0 else 'slow'}"
    return (
        Severity.WARNING,
        "clock",
        f"This machine's clock is {description}, so the log's times and the month's"
        " leaderboard are off. "
        "Switch on network time.",
    )
