"""Builds the messages for chat settings, personal settings and the erasure confirmation."""

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder, split_into_rows
from bot.core import Button, ButtonStyle, Chat, Person, TurnSettings
from bot.features.users.turn_settings import (
    CallbackFactory,
    build_language_buttons,
    build_loser_button,
    build_turn_buttons,
    format_turn_settings,
)
from bot.i18n import Translator

SEATING_SUBMENU = "seating"  # the callback text that opens the seating settings


def _build_pictures_button(
    text_only: bool, translate: Translator, build_callback: CallbackFactory
) -> Button:
    label = (
        # Translators: buttons, two to a row: 15 characters at most.
        translate("Pictures: off")
        if text_only
        # Translators: buttons, two to a row: 15 characters at most.
        else translate("Pictures: on")
    )
    return build_callback(f"pictures={int(text_only)}").build_button(label)


def build_chat_settings_message(
    chat: Chat, turn_settings: TurnSettings, channel_id: str, translate: Translator
) -> MessageBuilder:
    def build_callback(text: str) -> CallbackData:
        return CallbackData("chat", text=text)

    is_allowed = channel_id in chat.channel_ids
    if not chat.channel_ids:
        channel_line = translate("Games can be played in any channel or topic.")
        # Translators: where games may be played; buttons, two to a row: 15 characters at most.
        channel_buttons = [build_callback("here=1").build_button(translate("Only here"))]
    else:
        channel_line = (
            translate("Games are kept to chosen channels or topics, this one among them.")
            if is_allowed
            else translate("Games are kept to other channels or topics.")
        )
        toggle = build_callback(f"here={int(not is_allowed)}")
        channel_buttons = [
            toggle.build_button(translate("Not here") if is_allowed else translate("Here too")),
            build_callback("anywhere=1").build_button(translate("Anywhere")),
        ]
    lines = [
        *format_turn_settings(turn_settings, True, translate),
        channel_line,
        translate("Only admins can change these."),
    ]
    toggles = [
        *build_turn_buttons(turn_settings, True, translate, build_callback),
        _build_pictures_button(chat.text_only, translate, build_callback),
    ]
    navigation_row = [
        CallbackData("mine").build_button(translate("My own settings")),
        build_callback(SEATING_SUBMENU).build_button(translate("Tables ›")),
    ]
    rows = [
        build_language_buttons(translate.language, build_callback),
        *split_into_rows(toggles, 2),
        channel_buttons,
        navigation_row,
    ]
    return MessageBuilder(translate, translate("⚙ This chat's settings"), lines, rows)


def build_seating_message(
    chat: Chat, turn_settings: TurnSettings, has_threads: bool, translate: Translator
) -> MessageBuilder:
    def build_callback(text: str) -> CallbackData:
        return CallbackData("chat", text=text)

    lines = [
        translate("When people are waiting, the loser can give their seat to the first in line.")
    ]
    row = [build_loser_button(turn_settings, translate, build_callback)]
    if has_threads:
        lines.append(translate("Each table can have a thread, where I may create public threads."))
        label = (
            # Translators: buttons, two to a row: 15 characters at most.
            translate("Threads: on")
            if chat.uses_threads
            # Translators: buttons, two to a row: 15 characters at most.
            else translate("Threads: off")
        )
        row.append(build_callback(f"threads={int(not chat.uses_threads)}").build_button(label))
    return MessageBuilder(
        translate,
        translate("⚙ This chat's settings"),
        lines,
        [row, [build_callback("").build_button(translate("‹ Back"))]],
    )


def build_personal_settings_message(person: Person, translate: Translator) -> MessageBuilder:
    def build_callback(text: str) -> CallbackData:
        return CallbackData("mine", text=text)

    lines = [
        translate("The language and pictures of your own hand. Without pictures it loads faster."),
        translate("A group's settings are for its admins."),
    ]
    rows = [
        build_language_buttons(person.language, build_callback),
        [_build_pictures_button(person.text_only, translate, build_callback)],
    ]
    return MessageBuilder(translate, translate("⚙ Your settings"), lines, [*rows])


def build_erasure_prompt(translate: Translator) -> MessageBuilder:
    lines = [
        translate("This removes your name and account from everything that I keep, in every chat."),
        translate("You leave your tables, and lose your ratings and record for good."),
        translate("A game that you are playing counts as your loss."),
    ]
    row = [
        CallbackData("forget", text="yes").build_button(translate("Forget me"), ButtonStyle.RED),
        CallbackData("forget", text="no").build_button(translate("Cancel")),
    ]
    return MessageBuilder(translate, translate("Forget you?"), lines, [row])
