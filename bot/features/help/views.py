"""Builds the greeting, help and rules messages."""

from collections.abc import Sequence

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder
from bot.core import BoldLine, Button, ButtonStyle, Rules
from bot.features.users.turn_settings import build_language_buttons
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition
from bot.i18n import Translator


def _build_play_button(definition: AnyGameDefinition, translate: Translator) -> Button:
    label = translate("Play {game}", game=translate(definition.title))
    return CallbackData("play", text=definition.name).build_button(label, ButtonStyle.GREEN)


def _build_learn_button(definition: AnyGameDefinition, translate: Translator) -> Button:
    return CallbackData("learn", text=definition.name).build_button(
        translate("Learn {game}", game=translate(definition.title))
    )


def build_start_rows(translate: Translator) -> list[Sequence[Button]]:
    return [
        [build_button(definition, translate) for definition in GAME_DEFINITIONS.values()]
        for build_button in (_build_play_button, _build_learn_button)
    ]


def build_greeting_message(translate: Translator, in_group: bool) -> MessageBuilder:
    lines = [
        translate("The table is here in the chat, and your cards come to you in private.")
        if in_group
        else translate("Play here against the computer or a friend, or add me to a group."),
        translate("New to a game? Learn is a guided round of two minutes."),
    ]
    language_row = build_language_buttons(
        translate.language, lambda text: CallbackData("greet", text=text)
    )
    return MessageBuilder(
        translate,
        translate("👋 Hello! I host card games."),
        lines,
        [language_row, *build_start_rows(translate)],
    )


def build_help_message(translate: Translator) -> MessageBuilder:
    lines = [
        translate("Open a table with /play. Friends tap Join, then anyone taps Deal."),
        translate("Your cards come in a private message, with a button for each move."),
        translate("There you can also type a card or a move, with no slash."),
        "",
        BoldLine(translate("At a table")),
        "/join /leave /addbot /invite /deal /table /hand /pause /kick /stop /cancel",
        translate("/stop counts as your loss; /cancel asks everyone."),
    ]
    for definition in GAME_DEFINITIONS.values():
        lines.append(BoldLine(translate("Typed moves in {game}", game=translate(definition.title))))
        lines.append(" ".join(f"/{verb.name}" for verb in definition.move_commands))
    lines += [
        BoldLine(translate("Any time")),
        "/tournament /rules /hint /review /leaderboard /stats /replay /settings /moderate"
        " /forgetme",
    ]
    return MessageBuilder(
        translate, translate("❓ How it works"), lines, build_start_rows(translate)
    )


def build_rules_message(
    definition: AnyGameDefinition, table_rules: Rules | None, translate: Translator, text_only: bool
) -> MessageBuilder:
    message = MessageBuilder(
        translate,
        translate("How to play {game}", game=translate(definition.title)),
        definition.tutorial.format_manual(translate),
    )
    if table_rules is not None:
        message.lines += [
            "",
            BoldLine(translate("At this table")),
            *definition.lobby_rules.describe_rules(table_rules, translate),
        ]
    other_game_buttons = [
        CallbackData("rules", text=other.name).build_button(
            translate("{game} rules", game=translate(other.title))
        )
        for other in GAME_DEFINITIONS.values()
        if other is not definition
    ]
    message.rows = [[_build_learn_button(definition, translate), *other_game_buttons]]
    message.picture = None if text_only else definition.tutorial.build_example_picture(translate)
    return message
