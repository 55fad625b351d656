"""Builds the slash commands that are registered with Discord."""

from collections.abc import Awaitable, Callable

import discord
from discord import app_commands

from bot.commands import Command
from bot.core.text import truncate_text
from bot.i18n import Translator, parse_locale

MAX_DESCRIPTION_LENGTH = 100

Choices = list[app_commands.Choice[str]]
_DESCRIPTION_LOCATIONS = (
    app_commands.TranslationContextLocation.command_description,
    app_commands.TranslationContextLocation.parameter_description,
)


class DescriptionTranslator(app_commands.Translator):
    """Translates descriptions, but not command names. Discord has no Persian locale."""

    async def translate(
        self,
        string: app_commands.locale_str,
        locale: discord.Locale,
        context: app_commands.TranslationContextTypes,
    ) -> str | None:
        language = parse_locale(locale.value)
        if context.location not in _DESCRIPTION_LOCATIONS or language in ("", "en"):
            return None
        return truncate_text(Translator(language)(string.message), MAX_DESCRIPTION_LENGTH)


def build_slash_command(
    command: Command,
    handle_command: Callable[[discord.Interaction, Command, str], Awaitable[None]],
    list_completions: Callable[[discord.Interaction, Command, str], Awaitable[Choices]],
) -> app_commands.Command[app_commands.Group, ..., None]:
    async def list_choices(interaction: discord.Interaction, text: str) -> Choices:
        return await list_completions(interaction, command, text)

    async def run_without_text(interaction: discord.Interaction) -> None:
        await handle_command(interaction, command, "")

    @app_commands.rename(text=command.option_name)
    @app_commands.describe(text=command.argument)
    @app_commands.autocomplete(text=list_choices)
    async def run_with_text(interaction: discord.Interaction, text: str = "") -> None:
        await handle_command(interaction, command, text)

    return app_commands.Command(
        name=command.name,
        description=command.description,
        callback=run_with_text if command.argument else run_without_text,
        allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
        allowed_installs=app_commands.AppInstallationType(guild=True),
    )
