"""A mutable builder for a screen's content, which is addressed when it is built."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.core import Button, Channel, File, Picture, PrivateScreen, PublicScreen, Span, User
from bot.core.screen import AdviceLine
from bot.i18n import Translator

# Private-use characters that mark a span's start, index and end. User names are stripped of them.
_SPAN_START, _SPAN_INDEX_BASE, _SPAN_END = "\ue000", 0xE100, "\ue001"
_SPAN_PATTERN = re.compile(f"{_SPAN_START}(.)(.*?){_SPAN_END}")

# `MessageBuilder.mark_span` for a chat, or `skip_span` for a client without mentions or countdowns.
type SpanMarker = Callable[[str, User | float | None], str]


def skip_span(text: str, target: User | float | None) -> str:
    return text


@dataclass(slots=True)
class MessageBuilder:
    translate: Translator
    title: str = ""
    lines: list[str] = field(default_factory=list)
    rows: list[Sequence[Button]] = field(default_factory=list)
    picture: Picture | None = None
    file: File | None = None
    link: str = ""
    should_notify: bool = False
    caption: list[str] = field(default_factory=list)
    _span_targets: list[User | float] = field(default_factory=list)

    def mark_span(self, text: str, target: User | float | None) -> str:
        """Return `text` marked as a span, for use in one of this message's lines.

        `target` is the user to mention, or the timestamp to count down to.
        """
        if target is None:
            return text
        self._span_targets.append(target if isinstance(target, User) else float(target))
        return (
            f"{_SPAN_START}{chr(_SPAN_INDEX_BASE + len(self._span_targets) - 1)}{text}{_SPAN_END}"
        )

    def build_public(self, address: Channel) -> PublicScreen:
        return PublicScreen(address=address, **self._build_content())

    def build_private(self, address: User) -> PrivateScreen:
        return PrivateScreen(address=address, **self._build_content())

    def _build_content(self) -> dict[str, Any]:
        spans: dict[Span, None] = {}
        return {
            "title": self.translate.format_line(self.title),
            "link": self.link,
            "lines": tuple(self._finalize_line(line, spans) for line in self.lines),
            "caption": tuple(self._finalize_line(line, spans) for line in self.caption),
            "spans": tuple(spans),
            "rows": tuple(tuple(row) for row in self.rows if row),
            "picture": self.picture,
            "file": self.file,
            "should_notify": self.should_notify,
        }

    def _finalize_line(self, marked_line: str, spans: dict[Span, None]) -> str:
        line, positions = self.translate.format_line(marked_line), []
        while self._span_targets and (match := _SPAN_PATTERN.search(line)):
            line = type(marked_line)(line[: match.start()] + match[2] + line[match.end() :])
            positions.append(
                (match.start(), match.start() + len(match[2]), ord(match[1]) - _SPAN_INDEX_BASE)
            )
        spans.update(
            {Span(line, start, end, self._span_targets[n]): None for start, end, n in positions}
        )
        if isinstance(line, AdviceLine) and isinstance(marked_line, AdviceLine):
            line.statement = self._finalize_line(marked_line.statement, {})
        return line


def split_into_rows(buttons: Iterable[Button], row_length: int) -> list[Sequence[Button]]:
    button_list = list(buttons)
    return [
        button_list[start : start + row_length] for start in range(0, len(button_list), row_length)
    ]


def format_checked(label: str, is_checked: bool) -> str:
    return f"✓ {label}" if is_checked else label
