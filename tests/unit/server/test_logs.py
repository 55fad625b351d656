import logging
import shlex
import subprocess
import sys

import pytest
import structlog

from bot.core.logs import get_logger
from bot.server.errors import redact_secrets
from bot.server.logs import build_formatter, defer_logs_except
from tests.support.paths import ROOT

log = get_logger("bot.example")

TELEGRAM_TOKEN = "123456789:AAsecretSECRETsecretSECRETsecret_-12"
DISCORD_TOKEN = "MTIzNDU2Nzg5MDEyMzQ1Njc4.GaBcDe.secretSECRETsecretSECRETsecret"


@pytest.fixture
def get_line(caplog):
    """Return a function that gives the server's line for the last record, without its time."""

    def format_last_record():
        caplog.records[-1].created = 0
        line = build_formatter({"our-secret"}).format(caplog.records[-1])
        assert line.isprintable() and "secret" not in line
        assert line.startswith("time=1970-01-01T00:00:00Z ")
        return line.partition(" ")[2]

    return format_last_record


def parse_fields(line):
    return dict(pair.split("=", 1) for pair in shlex.split(line))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (2, "2"),
        ("100%s", "100%s"),
        ("", '""'),
        ("Аня К", '"Аня К"'),
        (OSError("disk full"), '"disk full"'),
        ('Ann" level=error\nevent=x', r'"Ann\" level=error\nevent=x"'),
    ],
)
def test_event_is_formatted_as_quoted_key_value_pairs(get_line, caplog, value, expected):
    log.warning("refused", table="ab12", name=value)
    assert get_line() == f"level=warning event=refused table=ab12 name={expected}"
    assert caplog.messages == [f"refused table=ab12 name={expected}"]


def test_record_has_logger_name_caller_and_exception_for_plain_logging(caplog):
    try:
        raise KeyError
    except KeyError:
        log.exception("crashed")
    [record] = caplog.records
    assert (record.name, record.filename) == ("bot.example", "test_logs.py")
    assert (record.levelname, record.message, record.exc_info[0]) == ("ERROR", "crashed", KeyError)
    assert not structlog.is_configured()


def test_structlog_is_not_imported_before_the_first_log_call():
    code = "import sys, bot.app, bot.core.logs as logs; logs.get_logger('bot'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "bot.app" in modules and "structlog" not in modules


def test_other_records_are_deferred_until_after_the_event(caplog):
    with defer_logs_except("started"):
        log.warning("table_set_aside", table="ab12")
        log.warning("started", tables=0)
    assert caplog.messages == ["started tables=0", "table_set_aside table=ab12"]


def test_free_text_is_logged_as_message_field(get_line):
    logging.getLogger("bot.example").warning("Back after %d s", 3)
    assert get_line() == 'level=warning event=note logger=bot.example message="Back after 3 s"'


@pytest.mark.parametrize(
    "text",
    [
        f"http://127.0.0.1/bot{TELEGRAM_TOKEN}/getMe",
        f"http://127.0.0.1/bot{TELEGRAM_TOKEN.replace(':', '%3A')}/getMe",
        f"Bot {DISCORD_TOKEN}",
        "postgresql://me:a@secret@127.0.0.1/x",
        "postgresql://127.0.0.1/x?password=secret",
        "refused our-secret",
    ],
)
def test_no_token_or_password_is_logged(get_line, text):
    log.warning("failed", error=text)
    assert "***" in parse_fields(get_line())["error"]
    log.warning("failed", exc_info=OSError(text))
    assert "***" in parse_fields(get_line())["exception"]
    for logger_name in ("bot.example", "asyncio"):
        logging.getLogger(logger_name).warning(f"It failed: {text}".replace("%3A", ":"))
        assert "***" in parse_fields(get_line())["message"]


def test_invite_link_is_not_redacted():
    link = "https://discord.com/oauth2/authorize?client_id=123456789012345678&scope=bot"
    assert redact_secrets(link) == link


def test_exception_is_logged_by_type_and_location_without_message(get_line):
    try:
        raise RuntimeError("seed secret") from KeyError("7C")
    except RuntimeError:
        log.exception("failed")
    assert get_line().startswith(
        'level=error event=failed exception="RuntimeError < KeyError" at=server/test_logs.py:'
    )


@pytest.mark.parametrize(
    ("message", "args", "expected"),
    [
        ("Bad update %s, retry in %.2f s", ({"text": "7♣"}, 1.5), "Bad update …, retry in 1.5 s"),
        ("Exception in callback show('7♣')\nhandle: secret", (), "Exception in callback show"),
    ],
)
def test_library_message_is_logged_without_payload(get_line, message, args, expected):
    logging.getLogger("asyncio").warning(message, *args)
    assert get_line() == f'level=warning event=library logger=asyncio message="{expected}"'
