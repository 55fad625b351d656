"""Prints screens as coloured text, with their buttons as numbered choices."""

import errno
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from bot.commands.callback_data import CallbackData
from bot.core import BoldLine, Button, ButtonRows, ButtonStyle, Screen

_MAX_HEADER_WIDTH = 60
_STYLES = {
    ButtonStyle.PLAIN: "",
    ButtonStyle.BLUE: "blue",
    ButtonStyle.GREEN: "green",
    ButtonStyle.RED: "red",
}
_RED_CARD_PATTERN = r"(?:10|[2-9JQKAВДКТ])?[♦♥]"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # By default Rich exits the process with a failure status.
        raise BrokenPipeError(errno.EPIPE, "the output is closed")


def list_choices(screen: Screen) -> list[Button]:
    """Return the enabled callback buttons of `screen` in the order of their numbers."""
    return [
        button for row in _sort_rows(screen) for button in row if button.enabled and button.data
    ]


def _sort_rows(screen: Screen) -> ButtonRows:
    """Move the row with the Hint button last, so that the lowest numbers are moves."""

    def has_hint(row: Sequence[Button]) -> bool:
        return any(
            (callback := CallbackData.parse(button.data)) and callback.action == "hint"
            for button in row
        )

    return tuple(sorted(screen.rows, key=has_hint))


class Display:
    def __init__(self, file: TextIO | None = None) -> None:
        self._console = _Console(file=file)

    def print_screen(self, screen: Screen, first_number: int = 1) -> None:
        """Print `screen`, numbering its choices from `first_number`."""
        self._print_lines(*self._render_lines(screen), *self._render_choices(screen, first_number))
        if screen.file:
            self._console.out(screen.file.content.decode(), highlight=False)

    def print_line(self, text: str, style: str = "") -> None:
        self._print_lines(_build_text(text, style))

    def print_numbered(self, number: str, sentences: Sequence[str]) -> None:
        label = Text(f"{number:>3}.", "dim")
        self._print_lines(
            *self._wrap_pieces([Text() + label, *map(_build_text, sentences)], len(label) + 1)
        )

    def print_prompt(self) -> None:
        self._console.print(Text("> ", "bold cyan"), end="")

    @contextmanager
    def open_live_view(self) -> Iterator[Callable[[Screen], None]]:
        """Yield a function that redraws a screen in place, without choices. Erase it on exit."""
        live = Live(console=self._console, auto_refresh=False, transient=True)

        def show_screen(screen: Screen) -> None:
            live.update(Group(*self._render_lines(screen)), refresh=True)
            live.start(refresh=True)

        try:
            yield show_screen
        finally:
            live.update(Text())  # `stop` draws it uncropped, which cannot be erased.
            live.stop()

    @property
    def can_redraw(self) -> bool:
        return self._console.is_interactive

    def _print_lines(self, *lines: Text) -> None:
        # Piped output is not wrapped, so that the consumer receives whole lines.
        self._console.print(Text("\n").join(lines), soft_wrap=not self._console.is_terminal)

    def _render_lines(self, screen: Screen) -> Iterator[Text]:
        if screen.title:
            title = _build_text(screen.title, "bold")
            rule_width = min(self._console.width, _MAX_HEADER_WIDTH) - title.cell_len - 4
            yield Text()
            yield Text.assemble(("── ", "dim"), title, (" " + "─" * rule_width, "dim"))
        for previous_line, line in pairwise(("", *screen.lines)):
            if line or previous_line:  # Repeated blank lines only pad a chat message's height.
                yield _build_text(line, "bold" if isinstance(line, BoldLine) else "")

    def _render_choices(self, screen: Screen, first_number: int) -> Iterator[Text]:
        labels = {
            button: Text.assemble(
                (f"[{number}]".rjust(5), "bold cyan"),
                " ",
                _build_text(button.label, _STYLES[button.style]),
            )
            for number, button in enumerate(list_choices(screen), first_number)
        }
        rows = [
            [labels[button] for button in row if button in labels] for row in _sort_rows(screen)
        ]
        # Rows with several choices are aligned in columns.
        column_width = max((c.cell_len for row in rows if len(row) > 1 for c in row), default=0)
        if labels:
            yield Text()
        for row in rows:
            for choice in row[:-1]:
                choice.pad_right(column_width - choice.cell_len)
            yield from self._wrap_pieces(row, indent=0)

    def _wrap_pieces(self, pieces: Iterable[Text], indent: int) -> Iterator[Text]:
        """Join `pieces` into lines that fit the console, without splitting a piece."""
        line = Text()
        for piece in pieces:
            if line and line.cell_len + 1 + piece.cell_len > self._console.width:
                yield line
                line = Text(" " * indent) + piece
            else:
                line = line + " " + piece if line else piece
        if line:
            yield line


def _build_text(content: str, style: str = "") -> Text:
    """Style `content`, removing control characters and bidi marks.

    Some terminals draw bidi marks as boxes.
    """
    printable = (c for c in content if c in "\n\u200c" or unicodedata.category(c)[0] != "C")
    text = Text("".join(printable))
    text.stylize(style)
    text.highlight_regex(_RED_CARD_PATTERN, "bright_red")
    return text
