"""Builds the buttons that open the web client, whose public URL is `site_url`."""

from dataclasses import replace

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder
from bot.core import Button, ButtonStyle
from bot.core.screen import MAX_BUTTON_ROWS, MAX_BUTTONS_PER_ROW
from bot.features.tables.models import Table
from bot.i18n import Translator


def build_web_button(table: Table, site_url: str, translate: Translator) -> Button:
    """Build a button that opens a Mini App where supported, and otherwise requests a link."""
    data, app_url = str(CallbackData("open", table.id)), f"{site_url}/?table={table.series_id}"
    return Button(translate("🎴 Open the live table"), data, app_url=app_url)


def build_watch_button(table: Table, site_url: str, translate: Translator) -> Button:
    return Button(translate("👁 Watch"), url=f"{site_url}/#watch={table.series_id}")


def add_top_button(message: MessageBuilder, button: Button) -> None:
    """Add `button` as the top row, where it moves no other button.

    If the keyboard has `MAX_BUTTON_ROWS` rows, append only the button's icon to the last row.
    """
    rows = message.rows = [row for row in message.rows if row]
    if len(rows) < MAX_BUTTON_ROWS:
        rows.insert(0, [button])
    elif len(rows[-1]) < MAX_BUTTONS_PER_ROW:
        rows[-1] = [*rows[-1], replace(button, label=button.label.split()[0])]


def build_personal_link_message(site_url: str, token: str, translate: Translator) -> MessageBuilder:
    line = translate(
        "This link shows your cards, so keep it to yourself. A new one cancels the last."
    )
    button = Button(
        translate("🎴 Open the live table"), url=f"{site_url}/#key={token}", style=ButtonStyle.BLUE
    )
    return MessageBuilder(translate, lines=[line], rows=[[button]])
