"""The `durakdos` command."""

import io
import sys
lazy import traceback

lazy from bot.cli.commands import build_cli
lazy from bot.core.errors import OperatorError
lazy from bot.server.errors import redact_secrets, report_error


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        build_cli()(prog_name="durakdos")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if isinstance(error, OperatorError):
            sys.exit(report_error(error))
        sys.exit(redact_secrets(traceback.format_exc()).rstrip())
