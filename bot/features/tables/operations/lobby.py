"""Operations before the first move: opening a table, and the deal."""

import secrets
from dataclasses import replace
from typing import Any

import engine
from bot.core import Channel, TurnSettings, User
from bot.core.errors import CommandError
from bot.features.tables.models import (
    Enrollment,
    Seat,
    Stage,
    Table,
    TableLocation,
    TableSettings,
    Timestamps,
)
from bot.features.tables.operations.play import sync_with_game
from bot.features.tables.operations.seating import vacate_seat
from bot.features.tables.state import SeatCommandError, TableState, compute_fingerprint
from bot.games.definition import AnyGameDefinition, get_effective_rules
from engine.record import FORMAT_VERSION

INVITE_CODE_LENGTH = 6
_CODE_LETTERS, _CODE_DIGITS = (
    "ABCDEFGHJKLMNPQRSTUVWXYZ",
    "23456789",
)  # omits the ambiguous O, 0, I and 1


def create_lobby(
    now: float,
    definition: AnyGameDefinition,
    location: TableLocation,
    settings: TableSettings,
    host_seat: Seat,
) -> TableState:
    table = create_table(now, definition, location, settings, (host_seat,))
    return TableState(replace(table, enrollment=Enrollment(generate_invite_code())))


def start_against_computers(state: TableState, now: float) -> TableState:
    """Add the minimum number of computers that the rules require, and start the game."""
    table = state.table
    computer_count = state.definition.lobby_rules.get_player_counts(table.settings.rules)[0] - len(
        table.seats
    )
    return start_game(state.with_seats((*table.seats, *[Seat(None)] * computer_count)), now)


def create_lesson(
    now: float, definition: AnyGameDefinition, location: TableLocation, language: str, learner: Seat
) -> TableState:
    """Create an untimed tutorial game against the easy computer, with a fixed deal."""
    turns = TurnSettings(turn_seconds=0, forced_moves=False)
    settings = TableSettings(
        language, definition.tutorial_record.get("rules", {}), turns, is_lesson=True
    )
    seats = (learner, Seat(None, difficulty="easy"))
    return start_game(TableState(create_table(now, definition, location, settings, seats)), now)


def create_exhibition(
    now: float, definition: AnyGameDefinition, location: TableLocation, language: str
) -> TableState:
    """Create a game between two computers."""
    settings = TableSettings(language, turn_settings=TurnSettings(turn_seconds=0))
    return start_game(
        TableState(create_table(now, definition, location, settings, (Seat(None), Seat(None)))), now
    )


def create_table(
    now: float,
    definition: AnyGameDefinition,
    location: TableLocation,
    settings: TableSettings,
    seats: tuple[Seat, ...],
) -> Table:
    host_id = seats[0].person.id if seats[0].person else 0
    return Table(
        generate_table_id(), definition.name, location, settings, host_id, seats, Timestamps(now)
    )


def generate_table_id() -> str:
    return secrets.token_hex(6)


def generate_invite_code() -> str:
    """Return a random invite code. It contains a digit, so it never matches a word or command."""
    code = [secrets.choice(_CODE_LETTERS + _CODE_DIGITS) for _ in range(INVITE_CODE_LENGTH - 1)]
    code.insert(secrets.randbelow(INVITE_CODE_LENGTH), secrets.choice(_CODE_DIGITS))
    return "".join(code)


def replace_in_slot(state: TableState, now: float, new_state: TableState) -> TableState:
    """Return `new_state` if it may take the slot of `state`, or raise `CommandError`.

    A finished table can always be replaced. In a private chat, so can a lesson or a one-person
    lobby.
    """
    old_table, is_in_group = state.table, new_state.table.location.channel is not None
    is_solo_lobby = len(old_table.people) == 1 and old_table.stage is Stage.LOBBY
    if old_table.stage is Stage.OVER or (
        not is_in_group and (is_solo_lobby or old_table.settings.is_lesson)
    ):
        return new_state
    raise CommandError("table_open" if is_in_group else "own_table_open")


def should_keep_for_guests(old_table: Table, new_table: Table) -> bool:
    """Return whether a private chat's `old_table` stays open when its owner opens `new_table`.

    It stays open if the owner has left it, or starts a lesson between its games.
    """
    if new_table.location.channel:
        return False
    is_practising = (
        new_table.settings.is_lesson and old_table.stage is Stage.OVER and len(old_table.people) > 1
    )
    return is_practising or all(
        old_table.find_seat_index(person.user) is None for person in new_table.people
    )


def release_slot(state: TableState, now: float) -> TableState:
    """Release the table's slot, so that another table can open while this one continues."""
    return state.with_table(replace(state.table, location=replace(state.table.location, slot=None)))


def set_group_id(state: TableState, now: float, group_id: str) -> TableState:
    """Point the table at its group's new `group_id` after a migration."""
    location = state.table.location
    location = replace(
        location, channel=location.channel and replace(location.channel, group_id=group_id), url=""
    )
    return state.with_table(replace(state.table, location=location))


def move_to_chat(state: TableState, now: float, chat_id: int) -> TableState:
    """Move the table to the merged chat `chat_id`, releasing its slot, which may be taken there."""
    location = replace(state.table.location, chat_id=chat_id, leaderboard_id=chat_id, slot=None)
    return state.with_table(replace(state.table, location=location))


def move_to_thread(state: TableState, now: float, channel: Channel) -> TableState:
    """Move the board to the thread of `channel`, if that is another thread of the same channel."""
    location = state.table.location
    if location.channel != channel or (
        location.channel and location.channel.thread_id == channel.thread_id
    ):
        return state
    return state.with_table(replace(state.table, location=replace(location, channel=channel)))


def deal_cards(
    state: TableState, now: float, user: User, skip_unreachable: bool = False
) -> TableState:
    """Start the game. Any seated `user` may deal, so that an idle host cannot block it."""
    state.require_stage(Stage.LOBBY)
    if (
        state.table.seats[state.require_seat_index(user)].routing.is_unreachable
        and skip_unreachable
    ):
        raise CommandError("not_ready_yourself")
    while unreachable_indexes := [
        seat_index
        for seat_index, seat in enumerate(state.table.seats)
        if seat.routing.is_unreachable
    ]:
        if not skip_unreachable:
            raise SeatCommandError("not_ready", state.table, unreachable_indexes)
        state = vacate_seat(state, now, unreachable_indexes[0])
    player_count, sizes = (
        len(state.table.seats),
        state.definition.lobby_rules.get_player_counts(state.table.settings.rules),
    )
    if player_count not in sizes:
        raise CommandError(
            "too_few", n=min(size for size in sizes if size > player_count) - player_count
        )
    return start_game(state, now)


def start_game(state: TableState, now: float) -> TableState:
    table = state.table
    record: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "game": table.game_type,
        "players": len(table.seats),
        "dealer": table.deal.dealer_index % len(table.seats),
        "seed": secrets.token_hex(16),
        "rules": get_effective_rules(state.definition, table.settings.rules),
    }
    if table.settings.is_lesson:
        record = dict(state.definition.tutorial_record)
    game = engine.replay(record)
    is_lead_earned = state.definition.turn_rules.is_lead_by_cards(game.view(game.waiting_on[0]))
    table = replace(
        table,
        stage=Stage.PLAYING,
        enrollment=replace(table.enrollment, invite_code=""),
        submenu="",
        deal=replace(
            table.deal,
            fingerprint=compute_fingerprint(record["seed"]),
            is_lead_earned=is_lead_earned,
        ),
    )
    dealt_state = TableState(table, game, record, game_at_turn_start=game).with_activity(now)
    return sync_with_game(dealt_state, now, None, is_new_turn=True)
