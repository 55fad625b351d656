"""Content that only the web client shows: home screen, invitation, menu, UI strings, errors."""

from dataclasses import replace
from typing import NamedTuple

from bot.commands.callback_data import CallbackData
from bot.commands.error_messages import ERROR_MESSAGES as SHARED_ERROR_MESSAGES
from bot.commands.error_messages import ErrorMessages
from bot.commands.message_builder import MessageBuilder
from bot.core import Button, ButtonStyle
from bot.features.help.views import build_start_rows
from bot.features.tables.error_messages import ERROR_MESSAGES as TABLE_ERROR_MESSAGES
from bot.features.tables.models import Stage, Table
from bot.features.tables.views import screens
from bot.features.tables.views.names import get_seat_names
from bot.features.users.turn_settings import build_language_buttons
from bot.games import GAME_DEFINITIONS
from bot.i18n import N_, Translator

# Callback actions that `Connection` intercepts before the command dispatcher.
HOME_ACTION, SHOW_ACTION, LANGUAGE_ACTION = "home", "show", "mine"
REACTIONS = ("👍", "😂", "😮", "😡", "👏", "🤡")
# The errors that the adapter reports outside any command.
ERROR_MESSAGES: ErrorMessages = {
    **SHARED_ERROR_MESSAGES,
    **TABLE_ERROR_MESSAGES,
    "bad_key": N_("This link is wrong or has run out. Open the table again from your chat."),
    "no_guests": N_("This page opens from a chat, or by a friend's invitation."),
    "busy": N_("Too many people are coming from your network. Try again in a few minutes."),
    "too_many_pages": N_("This is open in too many tabs. Close one, and reload."),
}


def build_ui_strings(translate: Translator) -> dict[str, str]:
    return {
        "menu": translate("Menu"),
        "close": translate("Close"),
        "name": translate("Your name"),
        "reconnecting": translate("Reconnecting…"),
        "soundOn": translate("🔊 Sound: on"),
        "soundOff": translate("🔇 Sound: off"),
        "react": translate("React"),
        "stock": translate("The stock"),
        "hand": translate("My hand"),
        "inviting": translate("Send this link to a friend. It works until the deal."),
        "copy": translate("Copy the link"),
        "copied": translate("Copied."),
        "share": translate("Share"),
        "choose": translate("Choose where it goes."),
        "add": translate("Choose a card to add to it."),
        "start": translate("Back to the start"),
    }


def build_home_button(translate: Translator) -> Button:
    return CallbackData(HOME_ACTION).build_button(translate("Back to the start"))


def build_standings_button(tournament_id: str, translate: Translator) -> Button:
    return CallbackData(SHOW_ACTION, text=tournament_id).build_button(
        translate("🏆 Standings"), ButtonStyle.BLUE
    )


def build_home_message(
    user_tables: list[Table],
    tournament_ids: list[str],
    can_open_tables: bool,
    translate: Translator,
) -> MessageBuilder:
    """Build the home screen, with buttons for the user's unfinished tables and tournaments."""
    message = MessageBuilder(
        translate,
        translate.join_items(
            (translate(definition.title) for definition in GAME_DEFINITIONS.values()), " · "
        ),
    )
    for table in user_tables:
        label = translate("Back to {table}", table=screens.format_title(table, translate))
        message.rows.append(
            [CallbackData(SHOW_ACTION, table.id).build_button(label, ButtonStyle.BLUE)]
        )
    message.rows += [[build_standings_button(item, translate)] for item in tournament_ids]
    if can_open_tables:
        message.rows += [
            [CallbackData("quick").build_button(translate("Play the computer"), ButtonStyle.GREEN)]
        ]
        message.rows += [
            [replace(button, style=ButtonStyle.PLAIN) for button in row]
            for row in build_start_rows(translate)
        ]
        message.lines.append(
            translate("Or set up a table: choose the rules and levels, and invite friends.")
        )
    else:
        message.lines.append(translate("This page opens from a chat, or by a friend's invitation."))
    return message


def build_invitation_message(table: Table, translate: Translator) -> MessageBuilder:
    names = translate.join_items(get_seat_names(table.seats, translate))
    lines = [translate("You are invited to play with {names}.", names=names)]
    join_button = CallbackData("join", text=table.enrollment.invite_code).build_button(
        translate("Join"), ButtonStyle.GREEN
    )
    return MessageBuilder(
        translate, translate(GAME_DEFINITIONS[table.game_type].title), lines, [[join_button]]
    )


class Menu(NamedTuple):
    """The inputs that determine a menu. They rarely change, so they serve as a cache key."""

    translate: Translator
    game_type: str = ""  # of the table where the user has a seat
    active_table_id: str = ""  # empty unless a game is in progress
    is_solo: bool = False
    has_stakes: bool = False
    has_home_button: bool = False
    has_erase_button: bool = False
    tournament_id: str = ""

    def with_table(self, table: Table) -> Menu:
        active_table_id = (
            table.id if table.stage is Stage.PLAYING and not table.close_reason else ""
        )
        is_solo = len(table.people) == 1
        menu = self._replace(
            game_type=table.game_type,
            active_table_id=active_table_id,
            is_solo=is_solo,
            has_stakes=table.is_underway,
        )
        return menu._replace(tournament_id=table.location.tournament_id)

    def build_rows(self) -> list[list[Button]]:
        translate, table_id = self.translate, self.active_table_id
        rows = (
            [[CallbackData("rules", text=self.game_type).build_button(translate("How to play"))]]
            if self.game_type
            else []
        )
        if table_id:
            rows[0] += [
                CallbackData("hint", table_id).build_button(translate("💡 Hint"))
            ] * self.is_solo
            pause, cancel = CallbackData("pause", table_id), CallbackData("cancel", table_id)
            first_button = (
                build_standings_button(self.tournament_id, translate)
                if self.tournament_id
                else pause.build_button(translate("Pause"))
            )
            rows.append([first_button, cancel.build_button(translate("End uncounted"))])
            leave_label = translate("Leave, and lose") if self.has_stakes else translate("Leave")
            rows.append(
                [CallbackData("leave", table_id).build_button(leave_label, ButtonStyle.RED)]
            )
        rows += [[build_home_button(translate)]] * self.has_home_button
        rows.append(
            build_language_buttons(
                translate.language, lambda text: CallbackData(LANGUAGE_ACTION, text=text)
            )
        )
        return (
            rows
            + [[CallbackData("forgetme").build_button(translate("Forget me"))]]
            * self.has_erase_button
        )
