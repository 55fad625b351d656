"""Handlers for /tournament, its buttons, and the table commands that a tournament overrides."""

import re
from collections.abc import Awaitable, Callable
from functools import partial

from bot.commands import replies
from bot.commands.arguments import find_game_definition, parse_game_type, strip_punctuation
from bot.commands.context import Context
from bot.commands.message_builder import MessageBuilder
from bot.commands.permissions import require_games_channel
from bot.commands.request import EMPTY_REPLY, Reply
from bot.core.errors import CommandError
from bot.features.tables.cache import TableCache
from bot.features.tables.commands import hand
from bot.features.tables.models import Stage, TableLocation, TableSettings
from bot.features.tables.operations import play
from bot.features.tables.state import TableState
from bot.features.tables.views.links import build_personal_link_message
from bot.features.tournaments import lookup as tournament_lookup
from bot.features.tournaments import operations
from bot.features.tournaments import views as screens
from bot.features.tournaments.cache import TournamentCache
from bot.features.tournaments.messages import TournamentMessages
from bot.features.tournaments.models import (
    DEFAULT_MINUTES,
    MAX_MINUTES,
    MIN_MINUTES,
    Entrant,
    Tournament,
)
from bot.features.users import identity
from bot.features.users.repository import UserRepository
from bot.features.users.session_tokens import SessionTokens
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition, get_initial_rules
from bot.games.lexer import normalize_text
from bot.i18n import Translator

TournamentHandler = Callable[[Context, Tournament], Awaitable[Reply]]

_DURATION_PATTERN = re.compile(
    r"(?P<number>(?:(?<!\w)[-−])?(?<![^\W_])\d+(?:[.,٫]\d+)?) ?"
    r"(?:(?P<hours>h|hrs?|hours?|ч|час[а-я]*|ساعته?)|m|mins?|minutes?|м|мин[а-я]*|دقیقه(?:ای)?)?"
    r"(?![^\W_])"
)
_EXAMPLE_COMMAND = f"/tournament {next(iter(GAME_DEFINITIONS))} {DEFAULT_MINUTES}"
_SUGGESTED_MINUTES = (DEFAULT_MINUTES, 30, 90, 120)


# Creation


async def open_tournament(ctx: Context, text: str) -> Reply:
    channel, request, services = ctx.channel, ctx.request, ctx.services
    if not channel:
        raise CommandError("tournament_in_group")
    definition, minutes = _parse_arguments(text, ctx.chat.last_game_type if ctx.chat else "")
    if not request.can_post:
        raise CommandError("cannot_post")
    chat = await identity.ensure_chat(ctx)
    require_games_channel(ctx, chat)
    if services.delivery.is_overloaded(channel.platform):
        raise CommandError("bot_full")
    rules = chat.rules.get(
        definition.name, get_initial_rules(definition, channel, ctx.translate_public.language)
    )
    settings = TableSettings(
        ctx.translate_public.language, rules, ctx.turn_settings, chat.text_only
    )
    location = TableLocation(chat.id, chat.id, None, channel, request.title, request.channel_url)
    opener = await _build_entrant(ctx, location)
    tournament = operations.create_tournament(
        services.clock.now(), definition, location, settings, opener, minutes
    )
    await services[TournamentCache].open_tournament(tournament)
    if request.supports_live_reply:
        standings_message = await services.delivery.reconciler.wait_for_first_send(
            tournament.id, channel
        )
        if standings_message and standings_message.is_forbidden:
            raise CommandError("not_in_thread" if request.parent_channel_id else "cannot_post")
    return EMPTY_REPLY


def _parse_arguments(text: str, default_game_type: str) -> tuple[AnyGameDefinition, int]:
    """Parse a game type and a duration in minutes, each optional and in either order."""
    text, minutes = normalize_text(text), float(DEFAULT_MINUTES)
    if match := _DURATION_PATTERN.search(text):
        number = float(re.sub("[,٫]", ".", match["number"]).replace("−", "-"))
        minutes = number * (60 if match["hours"] else 1)
        text = f"{text[: match.start()]} {text[match.end() :]}".strip()
    if not MIN_MINUTES <= minutes <= MAX_MINUTES:
        raise CommandError(
            "tournament_length", least=MIN_MINUTES, most=MAX_MINUTES, example=_EXAMPLE_COMMAND
        )
    if strip_punctuation(text) and not find_game_definition(text):
        raise CommandError(
            "tournament_words", choices=", ".join(GAME_DEFINITIONS), example=_EXAMPLE_COMMAND
        )
    return parse_game_type(text, default_game_type), round(minutes)


async def complete_tournament(ctx: Context, text: str) -> list[tuple[str, str]]:
    """Suggest each game type with the default durations, or with the duration in `text`."""
    translate = ctx.translate
    typed_minutes = [int(digits) for digits in re.findall(r"\d+", normalize_text(text))[:1]]
    durations = [n for n in typed_minutes if MIN_MINUTES <= n <= MAX_MINUTES] or _SUGGESTED_MINUTES
    named_game = find_game_definition(next(iter(text.split()), ""))
    return [
        (
            translate.join_items([translate(definition.title), translate("{n} min", n=minutes)]),
            f"{definition.name} {minutes}",
        )
        for definition in ([named_game] if named_game else GAME_DEFINITIONS.values())
        for minutes in durations
    ]


async def _build_entrant(ctx: Context, location: TableLocation) -> Entrant:
    person = await identity.ensure_person(ctx)
    supports_ephemeral = ctx.request.supports_ephemeral or hand.prefers_hand_in_group(ctx)
    return Entrant(
        person,
        await ctx.services[UserRepository].get_nickname(person.id, location.chat_id),
        supports_ephemeral,
    )


# Participation


async def _handle_join(ctx: Context, tournament: Tournament) -> Reply:
    if ctx.channel != tournament.location.channel and not tournament.find_entrant(ctx.user):
        raise CommandError("not_entered")
    services, entrant = ctx.services, await _build_entrant(ctx, tournament.location)
    updated = await services[TournamentCache].apply_operation(
        tournament.id, operations.add_entrant, entrant
    )
    await ctx.services[TableCache].apply_to_each(
        _list_own_tables(ctx, tournament), play.reclaim_seat, ctx.user
    )
    services[TournamentMessages].retry_dm(ctx.user)
    current = updated.find_entrant(ctx.user) or entrant
    needs_dm = current.is_dm_closed or not ctx.person.has_opened_dm
    if ctx.is_callback and ctx.channel and needs_dm and not current.supports_ephemeral:
        # A bot cannot start a private chat, so the button opens it for the user.
        return Reply(url=services.delivery.build_link(ctx.user.platform, "tournament"))
    return _reply_with_status(ctx, updated)


async def _handle_sit_out(ctx: Context, tournament: Tournament) -> Reply:
    updated = await ctx.services[TournamentCache].apply_operation(
        tournament.id, operations.sit_out, ctx.user
    )
    return _reply_with_status(ctx, updated)


async def _handle_leave(ctx: Context, tournament: Tournament) -> Reply:
    updated = await ctx.services[TournamentCache].apply_operation(
        tournament.id, operations.withdraw_entrant, ctx.user
    )
    return _reply_with_status(ctx, updated)


async def _confirm_leave(ctx: Context, tournament: Tournament) -> Reply:
    """Ask for confirmation during a game, so that a mistaken press of Leave does not forfeit it."""
    entrant = tournament.find_entrant(ctx.user)
    if entrant and tournament.find_active_pairing(entrant):
        return replies.build_private(ctx, screens.build_leave_prompt(tournament, ctx.translate))
    return await _handle_leave(ctx, tournament)


def _reply_with_status(ctx: Context, tournament: Tournament) -> Reply:
    if ctx.channel and not ctx.is_callback and not ctx.request.supports_ephemeral:
        return EMPTY_REPLY  # the standings and the entrant's status message show the change
    if not (entrant := tournament.find_entrant(ctx.user)):
        return replies.build_notice(ctx, ctx.translate("You are no longer signed up."))
    now = ctx.services.clock.now()
    return replies.build_notice(ctx, screens.format_status(tournament, entrant, now, ctx.translate))


async def _show_rank(ctx: Context, tournament: Tournament) -> Reply:
    if not (entrant := tournament.find_entrant(ctx.user)):
        raise CommandError("not_entered")
    translate, standings = ctx.translate, ctx.services[TournamentCache].get_standings(tournament.id)
    own_rows = [
        row for row in standings if row.person_id == entrant.person.id and tournament.has_results
    ]
    lines = [screens.format_rank(row, len(standings), translate) for row in own_rows]
    lines.append(screens.format_status(tournament, entrant, ctx.services.clock.now(), translate))
    return replies.build_notice(ctx, "\n".join(lines))


async def _show_hand(ctx: Context, tournament: Tournament) -> Reply:
    if own_tables := _list_own_tables(ctx, tournament):
        return await hand.handle_hand(ctx, own_tables[-1], "")
    return await _show_rank(ctx, tournament)


def _list_own_tables(ctx: Context, tournament: Tournament) -> list[TableState]:
    return [
        s
        for s in ctx.services[TableCache].list_for_user(ctx.user)
        if s.table.location.tournament_id == tournament.id
    ]


async def _show_standings(ctx: Context, tournament: Tournament) -> Reply:
    if ctx.channel != tournament.location.channel or not ctx.channel:
        return await _show_hand(ctx, tournament)
    await ctx.services.delivery.reconciler.repost_message(tournament.id, ctx.channel)
    return EMPTY_REPLY


async def _send_web_link(ctx: Context, tournament: Tournament) -> Reply:
    """Send one web link that is valid for all of the requester's tables in `tournament`."""
    if not (site := ctx.services.config.web.public_url):
        raise CommandError("no_page")
    if not tournament.find_entrant(ctx.user):
        raise CommandError("not_entered")
    token, _ = await ctx.services[SessionTokens].issue_token(ctx.person, tournament.id)
    return replies.build_private(ctx, build_personal_link_message(site, token, ctx.translate))


async def _reject_unsupported(ctx: Context, tournament: Tournament) -> Reply:
    raise CommandError("not_in_tournament")


async def _reject_kick(ctx: Context, tournament: Tournament) -> Reply:
    raise CommandError("no_kicking")


# Starting and stopping


async def _handle_deal(ctx: Context, tournament: Tournament) -> Reply:
    is_admin = not tournament.find_entrant(ctx.user) and await _is_admin(ctx, tournament)
    await ctx.services[TournamentCache].apply_operation(
        tournament.id, operations.start_tournament, ctx.user, is_admin
    )
    return EMPTY_REPLY


async def _confirm_stop(ctx: Context, tournament: Tournament) -> Reply:
    await _require_opener_or_admin(ctx, tournament)
    # Confirm in the group, where admin permissions can be checked.
    return replies.build_ephemeral_or_public(
        ctx, lambda translate: screens.build_stop_prompt(tournament, translate)
    )


async def _handle_stop(ctx: Context, tournament: Tournament) -> Reply:
    await _require_opener_or_admin(ctx, tournament)
    updated = await ctx.services[TournamentCache].apply_operation(
        tournament.id, operations.stop_tournament
    )

    def build_message(translate: Translator) -> MessageBuilder:
        line = screens.format_progress(updated, ctx.services.clock.now(), translate)
        return MessageBuilder(
            translate,
            lines=[line if updated.active_pairings else translate("The tournament is over.")],
        )

    return replies.build_ephemeral_or_public(ctx, build_message, edit_source=True)


async def _is_admin(ctx: Context, tournament: Tournament) -> bool:
    is_in_channel = ctx.channel == tournament.location.channel
    return is_in_channel and (ctx.request.is_moderator or await ctx.request.is_admin())


async def _require_opener_or_admin(ctx: Context, tournament: Tournament) -> None:
    if tournament.stage is Stage.OVER:
        raise CommandError("tournament_over")
    if ctx.person.id != tournament.opener_id and not await _is_admin(ctx, tournament):
        raise CommandError("not_opener")


# Dispatch

# The table commands and buttons that a tournament overrides.
OVERRIDDEN_ACTIONS: dict[str, TournamentHandler] = {
    "join": _handle_join,
    "leave": _handle_leave,
    "hand": _show_hand,
    "deal": _handle_deal,
    "stop": _confirm_stop,
    "table": _show_standings,
    "open": _send_web_link,
    **dict.fromkeys(("pause", "rematch", "addbot", "invite"), _reject_unsupported),
    **dict.fromkeys(("kick", "remove"), _reject_kick),
}
_BUTTON_HANDLERS: dict[str, TournamentHandler] = OVERRIDDEN_ACTIONS | {
    "rest": _handle_sit_out,
    "go": _confirm_leave,
    "place": _show_rank,
    "end": _handle_stop,
}


async def handle_callback(ctx: Context, text: str) -> Reply:
    if not (tournament := ctx.services[TournamentCache].by_id.get(ctx.table_id)):
        raise CommandError("tournament_over")
    if text not in _BUTTON_HANDLERS:
        raise CommandError("stale")
    ctx.set_table_language(tournament.settings.language)
    return await _BUTTON_HANDLERS[text](ctx, tournament)


async def handle_start_link(ctx: Context, text: str) -> Reply | None:
    """An entrant who opens the private chat needs no reply: their status message is queued."""
    is_entrant = (
        text == "tournament"
        and not ctx.channel
        and ctx.services[TournamentCache].list_for_user(ctx.user)
    )
    return EMPTY_REPLY if is_entrant else None


async def intercept_command(ctx: Context, text: str) -> Reply | None:
    """Handle a table command that targets a tournament, or return None if it targets a table."""
    command = ctx.action
    if command == "join" and strip_punctuation(text):
        return None
    tournaments, states = tournament_lookup.resolve_targets(ctx, command)
    if not tournaments:
        return None
    if states or len(tournaments) > 1:
        tables = [state.table for state in states]
        build_prompt = partial(
            screens.build_target_prompt, tournaments, tables, command, bool(ctx.channel)
        )
        return replies.build_ephemeral_or_public(ctx, build_prompt)
    ctx.set_table_language(tournaments[0].settings.language)
    return await OVERRIDDEN_ACTIONS[command](ctx, tournaments[0])
