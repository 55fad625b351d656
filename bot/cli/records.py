"""Reads the record that `replay` or `review` is given, within the documented limits."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
lazy import json

import typer

lazy from bot.core.errors import OperatorError
lazy from bot.server.errors import report_error
lazy from engine import BadRecord

MAX_FILE_BYTES = 8 * 2**20
MAX_DEPTH = 32  # nesting levels of lists and objects
MAX_INTEGER_DIGITS = 100
STDIN_PATH = "-"

RecordFile = Annotated[
    str, typer.Argument(metavar="FILE", help="A game's JSON record; - for standard input.")
]


@contextmanager
def open_record(file: str) -> Iterator[Any]:
    """Yield the record in `file`. A `BadRecord` in the block exits with a one-line error."""
    try:
        yield _read_record(file)
    except BadRecord as error:
        name = file if file.isprintable() else repr(file)
        source = "standard input" if file == STDIN_PATH else name
        raise typer.Exit(report_error(OperatorError(f"{source}: {error}"))) from None


def _read_record(file: str) -> Any:
    """Return the JSON value in `file`, or raise `BadRecord`. The engine validates its fields."""
    try:
        value = json.loads(
            _read_content(file), object_pairs_hook=_build_object, parse_int=_parse_integer
        )
    except UnicodeDecodeError as error:
        raise BadRecord(f"is not valid {error.encoding.upper()}; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise BadRecord("the file is empty") from None
        reason = error.msg.removesuffix(" at").lower()
        if reason == "extra data":
            reason = "more follows the record, but a file holds only one"
        raise BadRecord(f"not JSON: line {error.lineno}, column {error.colno}: {reason}") from None
    except RecursionError:
        raise _build_depth_error() from None
    _check_depth(value)
    return value


def _read_content(file: str) -> bytes:
    try:
        if file == STDIN_PATH:
            content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if sys.stdin else b""
        elif Path(file).is_dir():  # Windows would report a permission error.
            raise BadRecord("this is a directory, not a file")
        else:
            with Path(file).open("rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadRecord(f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise BadRecord(f"a record's file may be at most {MAX_FILE_BYTES // 2**20} MiB")
    return content


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise BadRecord(f"the key {key[:40]!r} is given twice")
        result[key] = value
    return result


def _parse_integer(digits: str) -> int:
    if len(digits.lstrip("-")) > MAX_INTEGER_DIGITS:
        raise BadRecord(f"a number may have at most {MAX_INTEGER_DIGITS} digits")
    return int(digits)


def _check_depth(value: Any) -> None:
    containers = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        containers = [
            child
            for parent in containers
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, list | dict)
        ]
    if containers:
        raise _build_depth_error()


def _build_depth_error() -> BadRecord:
    return BadRecord(f"lists and objects may nest at most {MAX_DEPTH} deep")
