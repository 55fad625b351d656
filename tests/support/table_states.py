"""Builds table states with the pure operations alone, without the app or a database."""

from contextlib import contextmanager

import pytest

import engine
from bot.core import Channel, Person, TurnSettings, User
from bot.core.errors import CommandError
from bot.features.tables.models import Stage, TableLocation, TableSettings
from bot.features.tables.operations import lobby, play, seating
from bot.games import GAME_DEFINITIONS

NOW = 1_800_000_000.0
LOCATION = TableLocation.from_chat(1, Channel("chat", "-1"))
PEOPLE = tuple(Person(n, User("chat", f"user{n}"), f"P{n}") for n in range(1, 70))
USERS = tuple(person.user for person in PEOPLE)


@contextmanager
def raises_command_error(expected_code):
    with pytest.raises(CommandError) as raised:
        yield
    assert raised.value.code == expected_code


def build_seat(person_index):
    return seating.create_seat(
        PEOPLE[person_index], NOW, nickname="", has_fool_cap=False, supports_ephemeral=False
    )


def join_people(state, *person_indexes):
    for person_index in person_indexes:
        state = seating.join_table(state, NOW, build_seat(person_index))
    return state


def build_lobby(player_count=2, game_type="durak", **turn_settings):
    """Return a lobby of the first `player_count` of `PEOPLE`, with automatic forced moves off."""
    settings = TableSettings("en", turn_settings=TurnSettings(forced_moves=False, **turn_settings))
    state = lobby.create_lobby(NOW, GAME_DEFINITIONS[game_type], LOCATION, settings, build_seat(0))
    return join_people(state, *range(1, player_count))


def build_game(*args, **turn_settings):
    """Return `build_lobby` after the deal."""
    return lobby.start_game(build_lobby(*args, **turn_settings), NOW)


def play_move(state, now=NOW):
    """Play the computer's suggestion as the person whose turn it is."""
    seat_index = state.game.waiting_on[0]
    move = engine.suggest(state.get_view(seat_index), "easy", 0)
    return play.play_typed_moves(state, now, state.table.seats[seat_index].user, [move], "", now)


def play_until(state, condition):
    while state.table.stage is Stage.PLAYING and not condition(state):
        state = play_move(state)
    return state


def play_to_end(state):
    return play_until(state, lambda _: False)


def list_users(seats):
    return tuple(seat.user for seat in seats)
