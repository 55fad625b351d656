"""Builders of replies, one for each level of visibility."""

from collections.abc import Callable
from dataclasses import replace

from bot.commands.context import Context
from bot.commands.error_messages import format_error
from bot.commands.message_builder import MessageBuilder
from bot.commands.request import Reply
from bot.core import Button, PublicScreen
from bot.core.errors import CommandError
from bot.core.text import get_utf16_length
from bot.games.definition import IllegalMoveError, MoveParseError
from bot.i18n import Translator

_MAX_NOTICE_LENGTH = 200
_PRIVATE_ERROR_CODES = ("too_late", "turn_ended")  # these reveal that the user held the cards


def build_public(ctx: Context, message: MessageBuilder, edit_source: bool = False) -> Reply:
    """Build a reply that everyone in the channel sees.

    With `edit_source`, the reply to a callback replaces the message that has the button.
    """
    screen = message.build_public(ctx.channel) if ctx.channel else message.build_private(ctx.user)
    return Reply(screen=screen, edit_source=edit_source and ctx.is_callback)


def build_private(ctx: Context, message: MessageBuilder, edit_source: bool = False) -> Reply:
    """Build a reply that only the requesting user sees.

    Its public fallback does not depend on `message`, so it reveals nothing.
    """
    screen = message.build_private(ctx.user)
    is_short = get_utf16_length(screen.text) <= _MAX_NOTICE_LENGTH
    return Reply(
        screen=screen,
        is_notice=is_short and not (message.rows or message.picture or edit_source),
        edit_source=edit_source and ctx.is_callback,
        fallback=_build_channel_screen(ctx, build_open_dm_message(ctx, "hand")),
    )


def build_notice(ctx: Context, *texts: str) -> Reply:
    """Build a private text reply, which is posted in the channel if it cannot be delivered."""
    # Splitting would turn an `AdviceLine` into a plain string.
    lines = [line for text in texts for line in (text.split("\n") if "\n" in text else [text])]
    message = MessageBuilder(ctx.translate, lines=lines)
    if ctx.request.is_anonymous and ctx.channel:
        return Reply(screen=message.build_public(ctx.channel))
    return replace(build_private(ctx, message), fallback=_build_channel_screen(ctx, message))


def build_ephemeral_or_public(
    ctx: Context, build_message: Callable[[Translator], MessageBuilder], edit_source: bool = False
) -> Reply:
    """Build a reply that is ephemeral if the platform supports that, and otherwise public."""
    if ctx.request.supports_ephemeral:
        return Reply(
            screen=build_message(ctx.translate).build_private(ctx.user),
            edit_source=edit_source and ctx.is_callback,
        )
    return build_public(
        ctx, build_message(ctx.translate_public if ctx.channel else ctx.translate), edit_source
    )


def build_error(ctx: Context, error: CommandError | IllegalMoveError | MoveParseError) -> Reply:
    """Build the reply for `error`. An error that depends on a player's cards is never public."""
    translate = ctx.translate
    if isinstance(error, IllegalMoveError):
        text = error.definition.presenter.format_move_error(
            error.view, error.move, error.code, translate
        )
    elif isinstance(error, MoveParseError):
        text = translate(error.message, **error.values)
    else:
        text = format_error(
            ctx.error_messages[error.code], translate, **error.format_values(translate)
        )
        if error.code not in _PRIVATE_ERROR_CODES:
            return replace(build_notice(ctx, text, *error.links), error_code=error.code)
    reply = build_private(ctx, MessageBuilder(translate, lines=[text]))
    return replace(reply, error_code=error.code)


def _build_channel_screen(ctx: Context, message: MessageBuilder) -> PublicScreen | None:
    return message.build_public(ctx.channel) if ctx.channel else None


def build_open_dm_message(ctx: Context, payload: str) -> MessageBuilder:
    translate, url = (
        ctx.translate_public,
        ctx.services.delivery.build_link(ctx.user.platform, payload),
    )
    line = translate("I can answer that only in private. Open our chat, and see your hand there.")
    return MessageBuilder(
        translate, lines=[line], rows=[[Button(translate("Open the chat"), url=url)]] if url else []
    )
