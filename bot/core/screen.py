"""The platform-neutral content of a message. All text is plain, and adapters escape it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import NamedTuple, Protocol

from bot.core.models import Channel, User

# The strictest of the platforms' limits, so that every screen is valid on all of them.
MAX_BUTTON_ROWS = 5
MAX_BUTTONS_PER_ROW = 5
MAX_CALLBACK_BYTES = 64


class BoldLine(str):
    """A line that is rendered in bold."""

    __slots__ = ()


class AdviceLine(str):
    """A line that ends with advice to type a command. `statement` is the text before the advice."""

    statement = ""


def append_advice(statement: str, advice: str) -> AdviceLine:
    """Return a line of `statement`, which may be empty, followed by `advice`."""
    line = AdviceLine(f"{statement} {advice}" if statement else advice)
    line.statement = statement
    return line


def omit_advice(line: str) -> str:
    """Return `line` for a reader who cannot type commands."""
    return line.statement if isinstance(line, AdviceLine) else line


class ButtonStyle(StrEnum):
    PLAIN = "plain"
    BLUE = "blue"
    GREEN = "green"
    RED = "red"


@dataclass(frozen=True, slots=True)
class Button:
    """A button that sends `data` as a callback, or opens `url`.

    A button that is not `enabled` keeps its position; on a platform that cannot disable it, its
    callback is rejected with the reason. `data` is unique within a screen. A platform that can
    embed a web app opens `app_url`, if it is set, and sends no callback.
    """

    label: str
    data: str = ""
    url: str = ""
    style: ButtonStyle = ButtonStyle.PLAIN
    enabled: bool = True
    app_url: str = ""
    action: str = ""  # the callback action that `data` encodes


type ButtonRows = tuple[tuple[Button, ...], ...]


class Picture(Protocol):
    """A hashable description of an image. Equal pictures render identically."""

    def render_png(self) -> bytes:
        """Render the picture as a PNG. This blocks, so call it off the event loop."""


@dataclass(frozen=True, slots=True)
class File:
    name: str
    content: bytes


class Span(NamedTuple):
    """A substring of `line` to render as a user mention, or as a countdown to a timestamp."""

    line: str
    start: int
    end: int
    target: User | float


@dataclass(frozen=True, slots=True, kw_only=True)
class _Content:
    title: str = ""  # a bold first line
    link: str = ""  # the URL that the title links to
    lines: tuple[str, ...] = ()
    caption: tuple[str, ...] = ()  # replaces `lines` if the picture is sent
    spans: tuple[Span, ...] = ()
    rows: ButtonRows = ()
    picture: Picture | None = None
    file: File | None = None
    should_notify: bool = False  # post it with a notification sound

    @property
    def text(self) -> str:
        return "\n".join((self.title, *self.lines) if self.title else self.lines)

    def get_lines(self, with_picture: bool) -> tuple[str, ...]:
        return self.caption if with_picture and self.caption else self.lines

    def split_at_spans(self, line: str) -> Iterator[tuple[str, User | float | None]]:
        """Split `line` at its spans, and yield each segment with its target or None."""
        offset = 0
        for span in self.spans:
            if span.line == line:
                yield line[offset : span.start], None
                yield line[span.start : span.end], span.target
                offset = span.end
        yield line[offset:], None


@dataclass(frozen=True, slots=True, kw_only=True)
class PublicScreen(_Content):
    address: Channel

    def to_private(self, user: User) -> PrivateScreen:
        """Return the same content, addressed to the private chat of `user`."""
        content = {field.name: getattr(self, field.name) for field in fields(_Content)}
        return replace(PrivateScreen(address=user, **content), should_notify=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class PrivateScreen(_Content):
    address: User


Screen = PublicScreen | PrivateScreen
