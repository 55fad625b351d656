"""Handlers for move buttons, typed moves and hints."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.commands import replies
from bot.commands.callback_data import parse_moves
from bot.commands.context import Context
from bot.commands.deduplication import hash_request_id
from bot.commands.message_builder import MessageBuilder, split_into_rows
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core import User
from bot.core.errors import CommandError
from bot.core.screen import MAX_BUTTON_ROWS, MAX_CALLBACK_BYTES
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import lookup
from bot.features.tables.models import Stage
from bot.features.tables.operations import play
from bot.features.tables.search_pool import SearchPool
from bot.features.tables.state import TableState
from bot.features.tables.views import screens
from bot.features.tables.views.hand import format_hint
from bot.features.tables.views.panel import build_move_callback, hide_pending_catches
from bot.games.definition import MoveParseError
from bot.games.keyboard_layout import MAX_ROW_WIDTH, get_display_width
from bot.i18n import N_
from engine import Move, View

_MAX_SUBMENU_LENGTH = 12
MoveSequence = tuple[Move, ...]


async def handle_move_button(ctx: Context, state: TableState, text: str) -> Reply:
    if not (parsed := parse_moves(text)):
        raise CommandError("stale")
    turn_and_move_count, moves = parsed
    await ctx.services[TableCache].apply_operation(
        state.table.id, play.play_button_moves, ctx.user, moves, turn_and_move_count
    )
    return EMPTY_REPLY


async def handle_race_button(ctx: Context, state: TableState, text: str) -> Reply:
    try:
        await ctx.services[TableCache].apply_operation(
            state.table.id, play.press_race_button, ctx.user
        )
    except CommandError:
        await ctx.services[TableCache].apply_without_redraw(
            state.table.id, play.record_race_press, ctx.user
        )
        raise
    return EMPTY_REPLY


async def handle_submenu(ctx: Context, state: TableState, text: str) -> Reply:
    submenu, _, turn = text.partition(";")
    view = state.get_view(state.require_seat_index(ctx.user))
    # The previous move may have left this card only one legal use, which is then played.
    if turn == str(view.turn) and (
        move := state.definition.presenter.get_only_submenu_move(view, submenu)
    ):
        return await handle_move_button(
            ctx, state, build_move_callback(state.table, view, [move]).text
        )
    await ctx.services[TableCache].apply_in_memory(
        state.table.id, play.set_hand_submenu, ctx.user, submenu[:_MAX_SUBMENU_LENGTH]
    )
    return EMPTY_REPLY


async def handle_spacer_button(ctx: Context, text: str) -> Reply:
    return EMPTY_REPLY


def _parse_candidates(
    state: TableState, ctx: Context, verb: str, text: str
) -> tuple[View, list[MoveSequence]]:
    state.require_stage(Stage.PLAYING)
    view = state.get_view(state.require_seat_index(ctx.user))
    if not verb:
        return view, _parse_without_verb(state, view, text)
    if not (
        matched_verb := next(
            (game_verb for game_verb in state.definition.move_commands if game_verb.name == verb),
            None,
        )
    ):
        raise CommandError(
            "other_game", command=f"/{verb}", game=ctx.translate(state.definition.title)
        )
    if matched_verb.is_call_or_catch:
        move = state.definition.turn_rules.get_call_or_catch(view)
        return view, [(move,)] if move else []
    return view, state.definition.parser.parse_moves(view, verb, text)


def _parse_without_verb(state: TableState, view: View, text: str) -> list[MoveSequence]:
    """Parse cards typed without a verb. Return every legal parse, or else the likeliest one."""
    parse = state.definition.parser.parse_moves
    legal_candidates: list[MoveSequence] = []
    for verb in dict.fromkeys(move.verb for move in view.legal if move.cards):
        with suppress(MoveParseError):
            legal_candidates += [
                candidate for candidate in parse(view, verb, text) if candidate[0] in view.legal
            ]
    return legal_candidates or parse(view, state.definition.parser.get_default_verb(view), text)


def _is_playable(state: TableState, ctx: Context, verb: str, text: str) -> bool:
    """Return whether the typed move is legal at the table in `state`."""
    try:
        view, candidates = _parse_candidates(state, ctx, verb, text)
    except CommandError, MoveParseError:
        return False
    return any(candidate[0] in view.legal for candidate in candidates)


async def handle_typed_move(verb: str, ctx: Context, text: str) -> Reply:
    """Play a typed move, or ask the user to choose if several tables or parses match."""
    states = lookup.resolve_tables(ctx)
    if len(states) > 1:
        playable_states = [state for state in states if _is_playable(state, ctx, verb, text)]
        states = playable_states or [
            max(states, key=lambda state: _get_relevance(state, ctx.user, verb))
        ]
    request, state = ctx.request, states[0]
    ctx.set_table_language(state.table.get_user_language(ctx.user))
    view, candidates = _parse_candidates(state, ctx, verb, text)
    matched_verb = next(
        (game_verb for game_verb in state.definition.move_commands if game_verb.name == verb), None
    )
    if matched_verb and matched_verb.is_call_or_catch and len(states) == 1:
        return await handle_race_button(ctx, state, "")
    is_missing_argument = (
        matched_verb and matched_verb.argument_help and not text and candidates[0][0] in view.legal
    )
    if is_missing_argument or len(candidates) > 1 or len(states) > 1:
        return replies.build_private(ctx, _build_move_picker_message(ctx, states, verb, text))
    await ctx.services[TableCache].apply_operation(
        state.table.id,
        play.play_typed_moves,
        ctx.user,
        candidates[0],
        hash_request_id(request),
        ctx.sent_at,
    )
    return EMPTY_REPLY


def _get_relevance(state: TableState, user: User, verb: str) -> tuple[bool, bool]:
    """Return the sort key that selects whose error to report when no table accepts a move."""
    table, seat_index = state.table, state.table.find_seat_index(user)
    has_verb = table.stage is Stage.PLAYING and any(
        verb in (v.name, "") for v in state.definition.move_commands
    )
    return has_verb, seat_index is not None and table.seats[seat_index].timing.turn is not None


def _build_move_picker_message(
    ctx: Context, states: Sequence[TableState], verb: str, text: str
) -> MessageBuilder:
    translate, has_many_tables = ctx.translate, len(states) > 1
    message = MessageBuilder(
        translate,
        lines=[
            translate("At which table?") if has_many_tables else translate("Which do you mean?")
        ],
    )
    buttons = {}
    for number, state in enumerate(states, 1):
        view, candidates = _parse_candidates(state, ctx, verb, text)
        if has_many_tables:
            message.lines.append(
                f"{translate.format_number(number)}. {screens.format_title(state.table, translate)}"
            )
        for candidate in candidates:
            label = ", ".join(
                state.definition.presenter.format_move_label(view, move, translate)
                for move in candidate
            )
            label = f"{translate.format_number(number)}. {label}" if has_many_tables else label
            button = build_move_callback(state.table, view, candidate).build_button(label)
            if len(button.data) > MAX_CALLBACK_BYTES:
                raise MoveParseError(
                    "several_readings",
                    N_("That has several readings. Send those cards one at a time."),
                )
            buttons[button.data] = button
    max_width = max(get_display_width(button.label) for button in buttons.values())
    column_count = 1 if 2 * max_width > MAX_ROW_WIDTH else 2
    visible_buttons = list(buttons.values())[: column_count * MAX_BUTTON_ROWS]
    if max_width > MAX_ROW_WIDTH:  # phones truncate long labels, so list them in the text
        message.lines += [
            f"{translate.format_number(n)}) {button.label}"
            for n, button in enumerate(visible_buttons, 1)
        ]
        visible_buttons = [
            replace(button, label=translate.format_number(n))
            for n, button in enumerate(visible_buttons, 1)
        ]
    message.rows = split_into_rows(visible_buttons, column_count)
    if len(buttons) > column_count * MAX_BUTTON_ROWS:
        message.lines.append(translate("There are more: your hand has them all."))
    return message


async def complete_move(verb: str, ctx: Context, text: str) -> list[tuple[str, str]]:
    completions = []
    for state in lookup.resolve_tables(ctx):
        ctx.set_table_language(state.table.get_user_language(ctx.user))
        with suppress(CommandError, MoveParseError):
            completions += _complete_at_table(ctx, state, verb, text)
    return completions


def _complete_at_table(
    ctx: Context, state: TableState, verb: str, text: str
) -> list[tuple[str, str]]:
    """Return the completions that match `text`, or else all legal moves for `verb`."""
    view, candidates = _parse_candidates(state, ctx, verb, "")
    if text and _is_playable(state, ctx, verb, text):
        candidates = _parse_candidates(state, ctx, verb, text)[1]
    definition = state.definition
    return [
        (
            ", ".join(
                definition.presenter.format_move_label(view, move, ctx.translate)
                for move in candidate
            ),
            ", ".join(map(definition.parser.format_move_arguments, candidate)),
        )
        for candidate in candidates
        if candidate[0] in view.legal
    ]


async def handle_hint(ctx: Context, state: TableState, text: str) -> Reply:
    state.require_stage(Stage.PLAYING)
    view, translate = (
        hide_pending_catches(state.table, state.get_view(state.require_seat_index(ctx.user))),
        ctx.translate,
    )
    if len(state.table.people) > 1:
        raise CommandError("no_hints")
    assert state.game
    hint = await ctx.services[SearchPool].compute_hint(state.game, view)
    lines, buttons = format_hint(state.definition, view, hint, translate), []
    if hint:
        label = state.definition.presenter.format_move_label(view, hint.move, translate)
        buttons = [build_move_callback(state.table, view, [hint.move]).build_button(label)]
    if ctx.request.is_web or (ctx.request.supports_ephemeral and not ctx.is_callback):
        return replies.build_private(ctx, MessageBuilder(translate, lines=lines, rows=[buttons]))
    # Show the hint in the hand message, which a separate message would scroll out of view.
    await ctx.services[TableCache].apply_in_memory(
        state.table.id, play.set_hint, " ".join(lines), state.game
    )
    return EMPTY_REPLY
