"""Factories for records and positions."""

import copy

import engine
from engine.cards import sort_cards


def make_record(game="durak", players=2, seed="test", **fields):
    return {"format": 1, "game": game, "players": players, "seed": seed, **fields}


def reshuffle_hidden_cards(game, seat, rng):
    """Return a copy of `game` with every card hidden from `seat` reshuffled."""
    shown = getattr(game, "shown", ())
    card_groups = [*game.hands, game.stock]
    hidden_indexes = [index for index in range(len(card_groups)) if index != seat]
    hidden = [card for index in hidden_indexes for card in card_groups[index] if card not in shown]
    rng.shuffle(hidden)
    for index in hidden_indexes:
        card_groups[index] = tuple(
            card if card in shown else hidden.pop() for card in card_groups[index]
        )
    other = copy.copy(game)
    other.hands = tuple(map(sort_cards, card_groups[:-1]))
    other.stock = card_groups[-1]
    other.seed = "other"
    return other


def generate_positions(levels, game, seed=0):
    """Yield every position of a game in which seat `n` plays at `levels[n]`."""
    yield game
    while not game.result:
        seat = game.waiting_on[0]
        game = game.play(seat, engine.suggest(game.view(seat), levels[seat], seed + seat))
        yield game
