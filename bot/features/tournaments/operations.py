"""Pure state transitions of a tournament. None does I/O, and each takes the time as `now`."""

import secrets
from collections.abc import Collection, Iterable
from dataclasses import replace
from hashlib import sha256

from bot.core import NULL_USER, Chat, Person, User
from bot.core.errors import CommandError
from bot.features.tables.models import Stage, Table, TableLocation, TableSettings
from bot.features.tournaments import pairing, scoring
from bot.features.tournaments.models import (
    MAX_ENTRANTS,
    MIN_ENTRANTS,
    Entrant,
    Pairing,
    Tournament,
)
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition

MAX_TURN_SECONDS = 60  # a slow table delays every other entrant
SIGN_UP_TIMEOUT_SECONDS = 12 * 3600


def create_tournament(
    now: float,
    definition: AnyGameDefinition,
    location: TableLocation,
    settings: TableSettings,
    opener: Entrant,
    duration_minutes: int,
) -> Tournament:
    """Create a tournament with the chat's `settings`, adjusted for short games without teams."""
    seconds = min(settings.turn_settings.turn_seconds or MAX_TURN_SECONDS, MAX_TURN_SECONDS)
    settings = replace(
        settings,
        rules={**settings.rules, **definition.tournament_rules},
        turn_settings=replace(settings.turn_settings, turn_seconds=seconds),
    )
    empty = Tournament(
        secrets.token_hex(6),
        definition.name,
        location,
        settings,
        opener.person.id,
        duration_minutes,
        now,
    )
    return add_entrant(empty, now, opener)


# Joining and leaving


def add_entrant(tournament: Tournament, now: float, entrant: Entrant) -> Tournament:
    """Add `entrant`, or reactivate them if they are sitting out."""
    if tournament.stage is not Stage.LOBBY and not tournament.is_dealing(now):
        raise CommandError("tournament_over" if tournament.stage is Stage.OVER else "last_games")
    if existing := tournament.find_entrant(entrant.person.user):
        rejoined = (
            replace(existing, is_sitting_out=False, has_left=False, waiting_since=now)
            if existing.is_sitting_out
            else existing
        )
        supports_ephemeral = existing.supports_ephemeral or entrant.supports_ephemeral
        return _replace_entrants(
            tournament,
            replace(rejoined, nickname=entrant.nickname, supports_ephemeral=supports_ephemeral),
        )
    if len(tournament.entrants) >= MAX_ENTRANTS:
        raise CommandError("tournament_full", n=MAX_ENTRANTS)
    return replace(tournament, entrants=(*tournament.entrants, replace(entrant, waiting_since=now)))


def sit_out(tournament: Tournament, now: float, user: User) -> Tournament:
    """Exclude `user` from new pairings. Their current game continues."""
    return _replace_entrants(
        tournament, replace(_require_entrant(tournament, user), is_sitting_out=True)
    )


def withdraw_entrant(tournament: Tournament, now: float, user: User) -> Tournament:
    """Withdraw `user`. If they have been paired, they stay ranked and forfeit any current game."""
    entrant = _require_entrant(tournament, user)
    if any(entrant.person.id in item.person_ids for item in tournament.pairings):
        active = tournament.pairing_by_person.get(entrant.person.id)
        forfeited_number = active.table_number if active else entrant.forfeited_table_number
        tournament = _replace_entrants(
            tournament,
            replace(
                entrant, is_sitting_out=True, has_left=True, forfeited_table_number=forfeited_number
            ),
        )
    else:
        others = tuple(item for item in tournament.entrants if item is not entrant)
        tournament = replace(tournament, entrants=others)
    remaining_ids = [item.person.id for item in tournament.entrants if not item.has_left]
    if not remaining_ids:
        return stop_tournament(tournament, now)
    return (
        tournament
        if tournament.opener_id in remaining_ids
        else replace(tournament, opener_id=remaining_ids[0])
    )


def handle_member_left(tournament: Tournament, now: float, user: User) -> Tournament:
    """Handle `user` leaving the group.

    Their current game is not forfeited here, because an opponent may have removed them.
    """
    is_playing = _require_entrant(tournament, user).person.id in tournament.pairing_by_person
    return (sit_out if is_playing else withdraw_entrant)(tournament, now, user)


def erase_entrant(tournament: Tournament, now: float, user: User) -> Tournament:
    """Withdraw `user` and keep only their person id, so that the standings remain valid."""
    if tournament.stage is not Stage.OVER:
        tournament = withdraw_entrant(tournament, now, user)
    if not (entrant := tournament.find_entrant(user)):
        return tournament
    return _replace_entrants(
        tournament,
        Entrant(Person(entrant.person.id, NULL_USER, ""), is_sitting_out=True, has_left=True),
    )


def update_person(tournament: Tournament, now: float, person: Person) -> Tournament:
    entrant = tournament.find_entrant(person.user)
    return _replace_entrants(tournament, replace(entrant, person=person)) if entrant else tournament


def set_dm_status(tournament: Tournament, now: float, user: User, is_open: bool) -> Tournament:
    entrant = tournament.find_entrant(user)
    if not entrant or entrant.is_dm_closed != is_open:
        return tournament
    waiting_since = now if entrant.is_unreachable else entrant.waiting_since
    return _replace_entrants(
        tournament, replace(entrant, is_dm_closed=not is_open, waiting_since=waiting_since)
    )


def _require_entrant(tournament: Tournament, user: User) -> Entrant:
    if tournament.stage is Stage.OVER:
        raise CommandError("tournament_over")
    if not (entrant := tournament.find_entrant(user)):
        raise CommandError("not_entered")
    return entrant


def _replace_entrants(tournament: Tournament, *changed: Entrant) -> Tournament:
    by_id = {entrant.person.id: entrant for entrant in changed}
    entrants = tuple(by_id.get(e.person.id, e) for e in tournament.entrants)
    return tournament if entrants == tournament.entrants else replace(tournament, entrants=entrants)


# Lifecycle


def start_tournament(tournament: Tournament, now: float, user: User, is_admin: bool) -> Tournament:
    """Start the tournament. Any entrant may do so, so that an inactive opener cannot block it."""
    if tournament.stage is Stage.PLAYING:
        raise CommandError("tournament_started")
    if not is_admin or tournament.stage is Stage.OVER:
        _require_entrant(tournament, user)
    if (ready_count := len(tournament.waiting_entrants)) < MIN_ENTRANTS:
        raise CommandError("too_few_entrants", n=MIN_ENTRANTS, ready=ready_count)
    started = replace(
        tournament, stage=Stage.PLAYING, deadline=now + 60 * tournament.duration_minutes
    )
    return _add_pairings(started)


def stop_tournament(tournament: Tournament, now: float) -> Tournament:
    """Cancel the sign-up, or move the deadline to `now`. Games in progress continue."""
    if tournament.stage is Stage.LOBBY:
        return replace(tournament, stage=Stage.OVER, ended_at=now)
    if not tournament.is_dealing(now):
        return tournament
    return _end_if_done(replace(tournament, deadline=now), now)


def shift_times(tournament: Tournament, seconds: float) -> Tournament:
    """Add `seconds` to every timestamp. One that is 0 or None is unset, and stays so."""
    return replace(
        tournament,
        opened_at=tournament.opened_at + seconds,
        deadline=tournament.deadline and tournament.deadline + seconds,
        ended_at=tournament.ended_at and tournament.ended_at + seconds,
        entrants=tuple(
            replace(e, waiting_since=e.waiting_since + seconds) for e in tournament.entrants
        ),
        pairings=tuple(
            replace(p, ended_at=p.ended_at and p.ended_at + seconds) for p in tournament.pairings
        ),
    )


def clamp_times(tournament: Tournament, now: float) -> Tournament:
    """Shift a stored tournament back until none of its past events is later than `now`."""
    latest_at = max(
        tournament.opened_at,
        tournament.deadline - 60 * tournament.duration_minutes,
        tournament.ended_at,
        *(entrant.waiting_since for entrant in tournament.entrants),
        *(p.ended_at or 0.0 for p in tournament.pairings),
    )
    return shift_times(tournament, now - latest_at) if latest_at > now else tournament


def get_next_due_time(tournament: Tournament, now: float) -> float | None:
    """Return the time at which `advance_tournament` next has work, if any."""
    if tournament.stage is Stage.LOBBY:
        return tournament.opened_at + SIGN_UP_TIMEOUT_SECONDS
    if tournament.is_dealing(now):
        deal_at = pairing.get_next_deal_time(tournament)
        return tournament.deadline if deal_at is None else min(deal_at, tournament.deadline)
    return None if tournament.stage is Stage.OVER or tournament.active_pairings else now


def advance_tournament(tournament: Tournament, now: float) -> Tournament:
    """Perform the work due at `now`: pair entrants, end the tournament or expire its sign-up."""
    due_at = get_next_due_time(tournament, now)
    if due_at is None or due_at > now:
        return tournament
    if tournament.stage is Stage.LOBBY:
        return stop_tournament(tournament, now)
    return (
        _add_pairings(tournament) if tournament.is_dealing(now) else _end_if_done(tournament, now)
    )


def _add_pairings(tournament: Tournament) -> Tournament:
    existing = tournament.pairings
    sizes = GAME_DEFINITIONS[tournament.game_type].lobby_rules.get_player_counts(
        tournament.settings.rules
    )
    tables = pairing.pair_waiting_entrants(tournament, sizes)
    new_pairings = (
        Pairing(sha256(f"{tournament.id}:{number}".encode()).hexdigest()[:12], number, person_ids)
        for number, person_ids in enumerate(tables, len(existing) + 1)
    )
    return replace(tournament, pairings=(*existing, *new_pairings))


def score_table(
    tournament: Tournament,
    now: float,
    table_id: str,
    finish_positions: Iterable[int],
    forfeits: Collection[int],
) -> Tournament:
    """Record the result of `table_id`. Repeated calls have no effect.

    `finish_positions` is empty if the game does not count. Players in the `forfeits` seats sit out,
    so that an absent player affects only one game. A player who left this game and has rejoined is
    not treated as absent.
    """
    if not (
        active := next(
            (item for item in tournament.active_pairings if item.table_id == table_id), None
        )
    ):
        return tournament
    finished = replace(active, finish_positions=tuple(finish_positions), ended_at=now)
    pairings = tuple(finished if item is active else item for item in tournament.pairings)
    tournament = replace(tournament, pairings=pairings)
    ranks = {row.person_id: row.rank for row in scoring.compute_standings(tournament)}
    absent_ids = {active.person_ids[seat] for seat in forfeits}
    released = (
        replace(
            item,
            waiting_since=now,
            is_sitting_out=item.is_sitting_out
            or (
                item.person.id in absent_ids and item.forfeited_table_number != active.table_number
            ),
            rank=ranks[item.person.id],
            ranked_count=len(ranks),
        )
        for item in tournament.entrants
        if item.person.id in active.person_ids
    )
    return _end_if_done(_replace_entrants(tournament, *released), now)


def sync_entrants(tournament: Tournament, now: float, table: Table) -> Tournament:
    """Copy each player's nickname and game counts from the seats of `table` to their entrant."""
    seats = ((tournament.find_entrant(seat.user), seat) for seat in table.seats if seat.user)
    updated = (
        replace(
            entrant,
            person=replace(entrant.person, game_counts=s.person.game_counts),
            nickname=s.nickname,
        )
        for entrant, s in seats
        if entrant and s.person
    )
    return _replace_entrants(tournament, *updated)


def _end_if_done(tournament: Tournament, now: float) -> Tournament:
    if tournament.is_dealing(now) or tournament.active_pairings:
        return tournament
    return replace(tournament, stage=Stage.OVER, ended_at=now)


# Chat events


def apply_chat_settings(tournament: Tournament, now: float, chat: Chat) -> Tournament:
    language = chat.language or tournament.settings.language
    settings = replace(tournament.settings, language=language, is_text_only=chat.text_only)
    return tournament if settings == tournament.settings else replace(tournament, settings=settings)


def migrate_chat(tournament: Tournament, now: float, group_id: str, chat_id: int) -> Tournament:
    """Move the tournament to its group's new `group_id`, and to the stored chat `chat_id`."""
    old_location = tournament.location
    channel = old_location.channel and replace(old_location.channel, group_id=group_id)
    location = replace(old_location, chat_id=chat_id, leaderboard_id=chat_id, channel=channel)
    return (
        tournament
        if location == old_location
        else replace(tournament, location=replace(location, url=""))
    )
