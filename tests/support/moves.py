"""Chooses moves and computes expected hands for every harness and benchmark."""

from dataclasses import replace

import engine
from bot.commands.callback_data import CallbackData
from bot.features.tables.views import screens


def list_turn_moves(definition, view):
    """Return the legal moves of `view`, except calls and catches."""
    return tuple(move for move in view.legal if move.verb not in definition.call_or_catch_verbs)


def suggest_turn_move(definition, view, seed=0):
    """Return the normal computer player's choice among `list_turn_moves`."""
    return engine.suggest(replace(view, legal=list_turn_moves(definition, view)), "normal", seed)


def build_move_callback(state, seat_index, move, source=""):
    """Return the callback data of a button that plays `move` in the current turn."""
    move_count = state.table.seats[seat_index].activity.move_count
    return str(CallbackData.from_moves(state.table.id, state.game.turn, move_count, [move], source))


def render_expected_hand(state, seat_index):
    """Return the screen that the hand message of `seat_index` should show."""
    view = state.game and state.game.view(seat_index)
    return screens.render_hand(
        state.table, seat_index, view, hand_context=state.get_hand_context(seat_index)
    )
