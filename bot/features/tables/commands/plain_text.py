"""Handles private chat text that is not a known command, such as a move without a slash."""

import re
from dataclasses import replace

from bot.commands import replies
from bot.commands.arguments import strip_punctuation
from bot.commands.context import Context
from bot.commands.request import Reply
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import joining, moves
from bot.features.tables.models import Stage
from bot.features.tables.state import TableState
from bot.games import GAME_DEFINITIONS
from bot.games.definition import MoveCommand
from bot.games.lexer import normalize_text


async def play_text_move(ctx: Context, text: str) -> Reply | None:
    move = parse_move_text(ctx, text)
    return move and await moves.handle_typed_move(move[0], ctx, move[1])


async def handle_unknown_command(ctx: Context, text: str) -> Reply:
    """Accept `text` if it is an invite code, or else reply with usage help."""
    code = joining.parse_invite_code(text)
    return await joining.accept_invite(ctx, code) if code else build_not_understood_reply(ctx)


def parse_move_text(ctx: Context, text: str) -> tuple[str, str] | None:
    """Return the verb and argument in `text`, or None. The verb is empty for cards alone."""
    normalized = normalize_text(text)
    states = _list_active_games(ctx)
    for definition in dict.fromkeys(state.definition for state in states):
        for verb in definition.move_commands:
            argument = _extract_argument(verb, normalized)
            has_command_name = normalized.startswith(f"{verb.name} ")  # a command without its slash
            if argument == "" or (
                argument
                and (has_command_name or any(_contains_cards(ctx, s, argument) for s in states))
            ):
                return verb.name, argument
    if any(_contains_cards(ctx, state, text) for state in states):
        return "", text
    # A bare verb is treated as its command, so that the user gets that command's error.
    verb_names = {
        verb.name for definition in GAME_DEFINITIONS.values() for verb in definition.move_commands
    }
    return (normalized, "") if normalized in verb_names else None


def _list_active_games(ctx: Context) -> list[TableState]:
    seated_states = (
        s
        for s in ctx.services[TableCache].list_for_user(ctx.user)
        if s.table.find_seat_index(ctx.user) is not None
    )
    return [state for state in seated_states if state.table.stage is Stage.PLAYING]


def _extract_argument(verb: MoveCommand, normalized: str) -> str | None:
    """Return the text after `verb` (before it in Persian), or None if `verb` is absent."""
    verb_pattern = f"{verb.name}|{verb.alias_pattern}"
    if re.fullmatch(verb_pattern, strip_punctuation(normalized)):
        return ""
    match = re.fullmatch(
        f"(?:{verb_pattern})[ :]+(?P<after>.+)|(?P<before>.+) (?:{verb_pattern})", normalized
    )
    return (match["after"] or match["before"]) if match and verb.argument_help else None


def _contains_cards(ctx: Context, state: TableState, text: str) -> bool:
    return state.definition.parser.is_card_text(
        state.get_view(state.require_seat_index(ctx.user)), text
    )


def build_not_understood_reply(ctx: Context) -> Reply:
    translate = ctx.translate
    if _list_active_games(ctx):
        line = translate("Tap a card, or type one or a move. For anything else: /help")
    else:
        line = translate("I only play cards. Start with /play, or see /help.")
    return replace(replies.build_notice(ctx, line), error_code="not_understood")
