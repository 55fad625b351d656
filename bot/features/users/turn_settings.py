"""The turn limit, forced moves and automatic calls, as the lobby and /settings show them."""

from collections.abc import Callable
from dataclasses import replace

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import format_checked
from bot.core import Button, TurnSettings
from bot.core.errors import CommandError
from bot.core.models import CLAIM_AFTER_SECONDS, TURN_SECONDS_CHOICES
from bot.i18n import LANGUAGES, Translator

# Builds the callback data that applies a setting, given as "name=value".
CallbackFactory = Callable[[str], CallbackData]


def format_duration(seconds: int, translate: Translator) -> str:
    if seconds >= 7200 and seconds % 3600 == 0:
        # Translators: hours, abbreviated.
        return translate("{n} h", n=seconds // 3600)
    if seconds >= 120 and seconds % 60 == 0:
        return translate("{n} min", n=seconds // 60)
    # Translators: seconds, abbreviated.
    return translate("{n} s", n=seconds)


def format_time_limit(seconds: int, translate: Translator) -> str:
    """Format static text that replaces a countdown on clients that cannot show one."""
    return translate("within {time}", time=format_duration(seconds, translate))


def format_turn_limit(settings: TurnSettings, translate: Translator) -> str:
    if not settings.turn_seconds:
        return translate("⏱ No turn limit")
    return translate("⏱ {time} a turn", time=format_duration(settings.turn_seconds, translate))


def format_claim_rule(translate: Translator) -> str:
    time = format_duration(CLAIM_AFTER_SECONDS, translate)
    return translate("After {time} without a move, the others can claim the game.", time=time)


def format_turn_settings(
    settings: TurnSettings, has_calls: bool, translate: Translator
) -> list[str]:
    lines = [format_turn_limit(settings, translate)]
    if not settings.turn_seconds:
        lines.append(format_claim_rule(translate))
    if settings.forced_moves:
        lines.append(translate("Forced moves: your only choice is played for you."))
    else:
        lines.append(translate("Forced moves: you make them yourself."))
    if has_calls and settings.auto_calls:
        lines.append(translate("Dos is called for everyone."))
    if settings.loser_sits_out:
        lines.append(translate("After each game the loser gives their seat to the first in line."))
    return lines


def build_turn_buttons(
    settings: TurnSettings, has_calls: bool, translate: Translator, build_callback: CallbackFactory
) -> list[Button]:
    """Return buttons that each show a setting's current value and select its next value."""
    seconds = settings.turn_seconds
    next_index = TURN_SECONDS_CHOICES.index(seconds) + 1 if seconds in TURN_SECONDS_CHOICES else 0
    # Translators: these six are buttons, two to a row: 15 characters at most.
    limit_label = f"⏱ {format_duration(seconds, translate)}" if seconds else translate("⏱ No limit")
    forced_label = (
        translate("Forced: auto") if settings.forced_moves else translate("Forced: by hand")
    )
    calls_label = translate("Dos: automatic") if settings.auto_calls else translate("Dos: by hand")
    buttons = [
        build_callback(
            f"turn={TURN_SECONDS_CHOICES[next_index % len(TURN_SECONDS_CHOICES)]}"
        ).build_button(limit_label),
        build_callback(f"forced={int(not settings.forced_moves)}").build_button(forced_label),
    ]
    if has_calls:
        buttons.append(
            build_callback(f"calls={int(not settings.auto_calls)}").build_button(calls_label)
        )
    return buttons


def build_loser_button(
    settings: TurnSettings, translate: Translator, build_callback: CallbackFactory
) -> Button:
    label = (
        # Translators: buttons, two to a row: 15 characters at most.
        translate("Loser sits out")
        if settings.loser_sits_out
        # Translators: buttons, two to a row: 15 characters at most.
        else translate("Loser stays")
    )
    return build_callback(f"loser={int(not settings.loser_sits_out)}").build_button(label)


def build_language_buttons(current_language: str, build_callback: CallbackFactory) -> list[Button]:
    return [
        build_callback(f"language={code}").build_button(
            format_checked(name, code == current_language)
        )
        for code, name in LANGUAGES.items()
    ]


def apply_turn_setting(settings: TurnSettings, name: str, value: str) -> TurnSettings:
    if name == "turn" and value in map(str, TURN_SECONDS_CHOICES):
        return replace(settings, turn_seconds=int(value))
    if name == "forced":
        return replace(settings, forced_moves=value == "1")
    if name == "calls":
        return replace(settings, auto_calls=value == "1")
    if name == "loser":
        return replace(settings, loser_sits_out=value == "1")
    raise CommandError("stale")
