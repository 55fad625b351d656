"""Converts a screen to the arguments of a Discord message."""

import re
import unicodedata
from collections.abc import Mapping
from io import BytesIO
from typing import Any, TypeGuard

import discord

from bot.core import BoldLine, Button, ButtonRows, ButtonStyle, Screen, User
from bot.core.text import get_utf16_length, truncate_text

PLATFORM = "discord"
MAX_CONTENT_LENGTH = 2000
MAX_EMBED_LENGTH = 4096
MAX_LABEL_LENGTH = 80

CommandIds = Mapping[str, int]
_NO_COMMAND_IDS: CommandIds = {}
# Matches a slash command, except inside a URL or an invitation, which must stay copyable as plain
# text. Player names cannot contain a slash.
_COMMAND_PATTERN = re.compile(r"(?<![\w/:.])/([a-z]+)(?![\w/]| [A-Z0-9]{6}$)")
_STYLES = {
    ButtonStyle.PLAIN: discord.ButtonStyle.secondary,
    ButtonStyle.BLUE: discord.ButtonStyle.primary,
    ButtonStyle.GREEN: discord.ButtonStyle.success,
    ButtonStyle.RED: discord.ButtonStyle.danger,
}
# The library's escape_markdown misses mentions, timestamps and a second masked link.
_MARKUP_PATTERN = re.compile(
    r"""(?P<url>https://[A-Za-z0-9_./?=&%+-]*[A-Za-z0-9_/=-])
      | (?P<ping>@(?=everyone|here))
      | ^(?P<before>[ ]*(?:[0-9]+(?=\.[ ]))?)(?P<opener>[-#>+]|(?<=[0-9])\.)
      | [\\*_~|`\[<]
      | :(?=[\w+-]+:)""",
    re.MULTILINE | re.VERBOSE,
)


def escape_markdown(text: str) -> str:
    """Escape `text` so that it renders literally. URLs stay links, without a preview."""

    def escape_match(match: re.Match[str]) -> str:
        if match["url"]:
            return f"<{match[0]}>"
        if match["ping"]:
            return "@\N{ZERO WIDTH SPACE}"
        return f"{match['before'] or ''}\\{match['opener'] or match[0]}"

    return _MARKUP_PATTERN.sub(escape_match, text)


def build_post_options(
    screen: Screen, png: bytes | None, command_ids: CommandIds = _NO_COMMAND_IDS
) -> dict[str, Any]:
    return _build_common_options(screen, png, command_ids) | {
        "files": _build_files(screen, png),
        "silent": not screen.should_notify,
    }


def build_edit_options(
    screen: Screen, png: bytes | None, command_ids: CommandIds = _NO_COMMAND_IDS
) -> dict[str, Any]:
    return _build_common_options(screen, png, command_ids) | {
        "attachments": _build_files(screen, png)
    }


def _build_common_options(
    screen: Screen, png: bytes | None, command_ids: CommandIds
) -> dict[str, Any]:
    lines = [_format_title(screen.title, screen.link)] if screen.title else []
    lines += [_format_line(screen, line, command_ids) for line in screen.get_lines(bool(png))]
    mentions = discord.AllowedMentions.none()
    if mentioned_ids := {span.target.id for span in screen.spans if _is_discord_user(span.target)}:
        mentions.users = [discord.Object(user_id) for user_id in sorted(mentioned_ids)]
    content, overflow = _split_overflow(lines)
    return {
        "content": content,
        "embeds": [discord.Embed(description=truncate_text(overflow, MAX_EMBED_LENGTH))]
        if overflow
        else [],
        "view": _build_view(screen.rows),
        "allowed_mentions": mentions,
    }


def _is_discord_user(target: User | float | None) -> TypeGuard[User]:
    return isinstance(target, User) and target.platform == PLATFORM


def _format_line(screen: Screen, line: str, command_ids: CommandIds) -> str:
    def link_command(command: re.Match[str]) -> str:
        return (
            f"<{command[0]}:{command_ids[command[1]]}>" if command[1] in command_ids else command[0]
        )

    parts = []
    for text, target in screen.split_at_spans(line):
        if isinstance(target, float):
            parts.append(f"<t:{int(target)}:R>")
        else:
            parts.append(
                f"<@{target.id}>"
                if _is_discord_user(target)
                else _COMMAND_PATTERN.sub(link_command, escape_markdown(text))
            )
    markdown = "".join(parts)
    return (
        f"**{markdown.strip()}**" if isinstance(line, BoldLine) and markdown.strip() else markdown
    )


def _format_bold(text: str) -> str:
    return text.strip() and f"**{escape_markdown(text.strip())}**"


def _format_title(title: str, link: str) -> str:
    if not link:
        return _format_bold(title)
    # Inside a masked link Discord shows backslashes, and an emoji breaks it.
    has_emoji = any(unicodedata.category(char) in ("So", "Me", "Cn") for char in title)
    if has_emoji or "]" in title or escape_markdown(f"x{title}") != f"x{title}":
        return f"{_format_bold(title)} [→](<{link}>)"
    return f"**[{title}](<{link}>)**"


def _split_overflow(lines: list[str]) -> tuple[str, str]:
    """Split `lines` into the message content and the overflow, which goes in an embed."""
    line_count = len(lines)
    while get_utf16_length("\n".join(lines[:line_count])) > MAX_CONTENT_LENGTH:
        line_count -= 1
    return "\n".join(lines[:line_count]), "\n".join(lines[line_count:]).strip()


def _build_view(rows: ButtonRows) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for row_index, buttons in enumerate(rows):
        for button in buttons:
            view.add_item(_build_button(button, row_index))
    # discord.py does not retain a stopped view. Button presses are routed by `custom_id` alone.
    view.stop()
    return view


def _build_button(button: Button, row_index: int) -> discord.ui.Button[discord.ui.View]:
    return discord.ui.Button(
        label=truncate_text(button.label, MAX_LABEL_LENGTH),
        url=button.url or None,
        custom_id=None if button.url else button.data,
        style=_STYLES[button.style],
        disabled=not button.enabled,
        row=row_index,
    )


def _build_files(screen: Screen, png: bytes | None) -> list[discord.File]:
    files = [discord.File(BytesIO(png), "table.png")] if png else []
    if screen.file:
        files.append(discord.File(BytesIO(screen.file.content), screen.file.name))
    return files
