"""Operations that change a table's settings: by the host in the lobby, or by a chat admin.

Buttons identify a preset or a rule value by its index, which is resolved here against the table's
current game type.
"""

from collections.abc import Iterable
from dataclasses import replace
from random import Random

from bot.core import Rules, User
from bot.core.errors import CommandError
from bot.features.tables.models import Stage
from bot.features.tables.operations.deadlines import restart_clocks
from bot.features.tables.operations.seating import seat_from_waitlist
from bot.features.tables.state import SeatCommandError, TableState
from bot.features.users.turn_settings import apply_turn_setting
from bot.games import GAME_DEFINITIONS
from bot.games.definition import can_seat_players, get_initial_rules

# Changes by the host


def set_lobby_submenu(state: TableState, now: float, user: User, submenu: str) -> TableState:
    return _set_submenu(_require_host(state, now, user), submenu)


def set_language(state: TableState, now: float, user: User, language: str) -> TableState:
    return _set_submenu(apply_chat_language(_require_host(state, now, user), now, language), "")


def set_turn_setting(
    state: TableState, now: float, user: User, name: str, value: str
) -> TableState:
    return _update_turn_settings(_require_host(state, now, user), name, value)


def set_game_type(state: TableState, now: float, user: User, game_type: str) -> TableState:
    state = _require_host(state, now, user)
    table = replace(state.table, game_type=game_type, submenu="")
    rules = get_initial_rules(
        GAME_DEFINITIONS[game_type], table.location.channel, table.settings.language
    )
    return _set_rules(state.with_table(table), rules)


def set_preset(state: TableState, now: float, user: User, choice_index: str) -> TableState:
    rules = state.table.settings.rules
    switch_rules = {
        o.name: rules[o.name]
        for o in state.definition.options
        if o.is_preset_independent and o.name in rules
    }
    return _set_rules(
        _require_host(state, now, user),
        {**_get_choice(state.definition.presets, choice_index).rules, **switch_rules},
    )


def set_rule(
    state: TableState, now: float, user: User, rule_name: str, choice_index: str
) -> TableState:
    state = _require_host(state, now, user)
    values = next(
        (option.labels for option in state.definition.options if option.name == rule_name), {}
    )
    return _set_rules(
        state, {**state.table.settings.rules, rule_name: _get_choice(values, choice_index)}
    )


def shuffle_seats(state: TableState, now: float, user: User) -> TableState:
    state = _require_host(state, now, user)
    seats = list(state.table.seats)
    Random().shuffle(seats)
    return state.with_seats(seats)


def _require_host(state: TableState, now: float, user: User) -> TableState:
    state.require_stage(Stage.LOBBY)
    if not state.is_host(user):
        table = state.table
        seats = enumerate(table.seats)
        host_indexes = [
            seat_index
            for seat_index, seat in seats
            if seat.person and seat.person.id == table.host_id
        ]
        raise SeatCommandError("not_host", table, host_indexes)
    return state.with_activity(now)


def _set_submenu(state: TableState, submenu: str) -> TableState:
    return state.with_table(replace(state.table, submenu=submenu))


def _set_rules(state: TableState, rules: Rules) -> TableState:
    if not can_seat_players(GAME_DEFINITIONS[state.table.game_type], rules, len(state.table.seats)):
        raise CommandError("too_many_for_rules")
    return seat_from_waitlist(state.with_settings(replace(state.table.settings, rules=dict(rules))))


def _update_turn_settings(state: TableState, name: str, value: str) -> TableState:
    settings = state.table.settings
    return state.with_settings(
        replace(settings, turn_settings=apply_turn_setting(settings.turn_settings, name, value))
    )


def _get_choice[T](choices: Iterable[T], choice_index: str) -> T:
    for index, choice in enumerate(choices):
        if str(index) == choice_index:
            return choice
    raise CommandError("stale")


# Changes to the chat's settings by an admin


def apply_chat_language(state: TableState, now: float, language: str) -> TableState:
    return state.with_settings(replace(state.table.settings, language=language))


def apply_chat_text_only(state: TableState, now: float, is_text_only: bool) -> TableState:
    return state.with_settings(replace(state.table.settings, is_text_only=is_text_only))


def apply_chat_turn_setting(
    state: TableState, now: float, admin: User, name: str, value: str
) -> TableState:
    """Apply a turn setting and restart every clock except that of `admin`.

    Otherwise the admin could stall by changing settings.
    """
    seat_index, restarted = (
        state.table.find_seat_index(admin),
        restart_clocks(_update_turn_settings(state, name, value), now),
    )
    return (
        restarted
        if seat_index is None
        else restarted.with_seat(seat_index, state.table.seats[seat_index])
    )
