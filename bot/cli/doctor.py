"""Prints the findings of `durakdos doctor`, one line each."""

import asyncio
from pathlib import Path

from bot.config import DEFAULT_FILE, load
from bot.core.errors import OperatorError
from bot.server.doctor import Finding, Severity, run_checks
from bot.server.errors import EXIT_FAILURE, redact_secrets
from bot.server.probes import silence_library_logs


def run_doctor(path: Path | None) -> int:
    silence_library_logs()
    try:
        config = load(path)
    except OperatorError as error:
        _print_finding((Severity.ERROR, "config", str(error)), set())
        return EXIT_FAILURE

    async def print_findings() -> int:
        exit_code = 0
        async for finding in run_checks(config, (path or DEFAULT_FILE).expanduser()):
            _print_finding(finding, config.get_secrets())
            exit_code = EXIT_FAILURE if finding[0] is Severity.ERROR else exit_code
        return exit_code

    return asyncio.run(print_findings())


def _print_finding(finding: Finding, secrets: set[str]) -> None:
    severity, subject, message = finding
    print(f"{severity:<8}{subject:<10}{redact_secrets(message, secrets)}", flush=True)
