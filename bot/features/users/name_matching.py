"""Resolves a command's target by mention, then username, then name, then replied-to message."""

import asyncio
import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.commands.arguments import strip_punctuation
from bot.commands.context import Context
from bot.core import Person, User
from bot.core.errors import CommandError
from bot.features.users.display_names import sanitize_name
from bot.features.users.repository import UserRepository
from bot.games.lexer import normalize_text

_HANDLE_PATTERN = re.compile(r"@([\w.]*\w)")
_MAX_COMPLETIONS = 25


class Candidate(NamedTuple):
    user: User | None
    handle: str
    names: tuple[str, ...]


def match_candidates(ctx: Context, text: str, candidates: Sequence[Candidate]) -> list[int]:
    """Return the indexes of all `candidates` that match `text` or the referenced user."""
    indexed = list(enumerate(candidates))
    if ctx.request.mentioned_user or not text:
        user = _get_referenced_user(ctx, text)
        return [index for index, candidate in indexed if user and candidate.user == user]
    handles = [candidate.handle.casefold() for candidate in candidates]
    if handle_match := _HANDLE_PATTERN.fullmatch(strip_punctuation(text, kept_chars="@_")):
        if matches := [
            index for index, other in enumerate(handles) if other == handle_match[1].casefold()
        ]:
            return matches
        # A display name can imitate a username, so match names only for people without a username.
        indexed = [(index, candidate) for index, candidate in indexed if not handles[index]]
    for name in filter(
        None,
        dict.fromkeys((normalize_text(text.lstrip("@")), normalize_text(strip_punctuation(text)))),
    ):
        if matches := [
            index for index, candidate in indexed if name in map(normalize_text, candidate.names)
        ]:
            return matches
    query = normalize_text(text)
    return [index for index, _ in indexed if handles[index] and handles[index] == query]


def _get_referenced_user(ctx: Context, text: str) -> User | None:
    return ctx.request.mentioned_user or (None if text else ctx.request.replied_to_user)


def to_candidate(person: Person) -> Candidate:
    """Build a candidate that matches both the full name and its truncated display form."""
    return Candidate(person.user, person.username, (person.name, sanitize_name(person.name)))


async def resolve_player(ctx: Context, text: str) -> Person:
    """Return the player whom `text` names. Only this group's players match, for privacy."""
    players = (
        await ctx.services[UserRepository].list_players(
            ctx.chat.id, _get_referenced_user(ctx, text)
        )
        if ctx.chat
        else []
    )
    # Matching thousands of names on the event loop would block every game.
    matches = await asyncio.to_thread(
        lambda: match_candidates(ctx, text, [*map(to_candidate, players)])
    )
    if len(matches) != 1:
        raise CommandError("several_players" if matches else "unknown_player")
    return players[matches[0]]


async def complete_player(ctx: Context, text: str) -> list[tuple[str, str]]:
    """Return (label, argument) for the group's players whose name or username contains `text`."""
    chat = ctx.channel and await ctx.services[UserRepository].find_chat(ctx.channel)
    players, query = (
        await ctx.services[UserRepository].list_players(chat.id) if chat else [],
        normalize_text(text).lstrip("@"),
    )
    matches = await asyncio.to_thread(
        lambda: [
            player
            for player in players
            if query in normalize_text(f"{player.name} {player.username}")
        ]
    )
    return [
        (f"{sanitize_name(player.name)} @{player.username}".strip(), f"@{player.username}")
        for player in matches[:_MAX_COMPLETIONS]
        if player.username
    ]
