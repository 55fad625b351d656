"""Converts a screen to Telegram HTML and an inline keyboard."""

import html
import json

from telegram.constants import KeyboardButtonStyle

from bot.core import BoldLine, Button, ButtonStyle, Screen, User
from bot.core.text import get_utf16_length, truncate_text

_STYLES = {
    ButtonStyle.BLUE: KeyboardButtonStyle.PRIMARY,
    ButtonStyle.GREEN: KeyboardButtonStyle.SUCCESS,
    ButtonStyle.RED: KeyboardButtonStyle.DANGER,
}
COUNTDOWN_TAG = "tg-time"


class MessageText:
    """A screen's text, rendered as escaped HTML.

    The code that builds a screen must exclude any text that Telegram would auto-link.
    """

    def __init__(
        self, screen: Screen, with_picture: bool = False, use_countdowns: bool = True
    ) -> None:
        self._parts: list[tuple[str, bool, str]] = []  # (text, is_bold, enclosing tag)
        if screen.title:
            self._parts.append((screen.title, True, _format_link_tag(screen.link)))
        for line_index, line in enumerate(screen.get_lines(with_picture), bool(screen.title)):
            self._parts += [("\n", False, "")] * bool(line_index)
            for text, target in screen.split_at_spans(line):
                tag = ""
                if isinstance(target, User) and target.platform == screen.address.platform:
                    tag = _format_link_tag(f"tg://user?id={target.id}")
                elif isinstance(target, float) and use_countdowns:
                    tag = f'{COUNTDOWN_TAG} unix="{int(target)}" format="r"'
                self._parts += [(text, isinstance(line, BoldLine), tag)] * bool(text)

    def fits_within(self, max_length: int) -> bool:
        return sum(get_utf16_length(text) for text, _, _ in self._parts) <= max_length

    def render_html(self, max_length: int) -> str:
        """Return the HTML, truncated to `max_length` characters, not counting tags."""
        fragments = []
        for text, is_bold, tag in self._parts:
            if max_length <= 0:
                break
            part = html.escape(truncate_text(text, max_length), quote=False)
            max_length -= get_utf16_length(text)
            if tag:
                part = f"<{tag}>{part}</{tag.split()[0]}>"
            fragments.append(f"<b>{part}</b>" if is_bold else part)
        return "".join(fragments)


def _format_link_tag(url: str) -> str:
    return url and f'a href="{html.escape(url)}"'


def build_keyboard_options(screen: Screen, in_group: bool = False) -> dict[str, str]:
    """Return the `reply_markup` API argument for the buttons of `screen`.

    The JSON is built directly, because the library's button objects would take an eighth of a
    move's processing time.
    """
    rows = [[_serialize_button(button, in_group) for button in row] for row in screen.rows if row]
    markup = json.dumps({"inline_keyboard": rows}, separators=(",", ":"))
    return {"reply_markup": markup} if rows else {}


def _serialize_button(button: Button, in_group: bool) -> dict[str, object]:
    """Serialize `button`. Telegram cannot disable buttons, so a disabled one loses its colour."""
    action: dict[str, object] = (
        {"url": button.url} if button.url else {"callback_data": button.data}
    )
    if button.app_url and not in_group:  # a Mini App opens only from a private chat
        action = {"web_app": {"url": button.app_url}}
    is_coloured = button.enabled and button.style in _STYLES
    return {
        "text": button.label,
        **action,
        **({"style": _STYLES[button.style]} if is_coloured else {}),
    }
