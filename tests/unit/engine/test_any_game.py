"""Invariants of every game, under every house rule."""

import json
import pickle
from collections import Counter
from random import Random

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import engine
from engine.ai.players import LEVELS
from engine.cards import DOS_CARDS, DURAK_CARDS, sort_cards
from engine.dos.rules import DECK
from engine.errors import ERROR_MESSAGES
from engine.record import GAME_CLASSES
from tests.support.engine.games import make_record, reshuffle_hidden_cards

MAX_MOVES = 400
FULL_CHECK_PROBABILITY = 0.04  # that a position gets the expensive checks
VERBS = ("attack", "defend", "transfer", "show", "take", "pass")
VERBS += ("match", "lay", "draw", "dos", "catch")


@st.composite
def generate_deals(draw):
    name = draw(st.sampled_from(sorted(GAME_CLASSES)))
    game_type = GAME_CLASSES[name]
    players = draw(st.sampled_from(game_type.seats))
    rules = {
        rule: draw(st.integers(1, 200) if rule in game_type.open_rules else st.sampled_from(values))
        for rule, values in game_type.house_rules.items()
    }
    dealer = draw(st.integers(0, players - 1))
    deal = make_record(name, players, draw(st.text(max_size=8)), dealer=dealer, rules=rules)
    try:
        engine.replay(deal)
    except engine.BadRecord:
        assume(False)
    return deal


@settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
@given(generate_deals(), st.integers(0, 2**32))
def test_random_play_preserves_invariants(deal, seed):
    rng, game, moves = Random(seed), engine.replay(deal), []
    while not game.result and len(moves) < MAX_MOVES:
        assert all(map(game.legal_moves, game.waiting_on)) and game.waiting_on
        if rng.random() < FULL_CHECK_PROBABILITY:
            seat = rng.choice([*game.waiting_on, rng.randrange(game.players)])
            assert_only_legal_moves_play(game, seat, rng)
            assert_independent_of_hidden_cards(game, seat, rng)
        seat = rng.choice([seat for seat in range(game.players) if game.legal_moves(seat)])
        move = rng.choice(game.legal_moves(seat))
        game = game.play(seat, move)
        moves.append(f"{seat} {move}")
        assert_cards_conserved(game)
    assert_only_legal_moves_play(game, 0, rng)
    replayed = engine.replay(json.loads(json.dumps(deal | {"moves": moves})))
    assert replayed.position() == game.position()
    assert replayed.view(0) == game.view(0)


def assert_cards_conserved(game):
    if game.name == "dos":
        deck, open_cards = DECK, game.row + game.matched
    else:
        deck, open_cards = game.rules.cards, tuple(c for pair in game.table for c in pair if c)
    assert Counter(sum(game.hands, game.stock + game.discards + open_cards)) == Counter(deck)


def assert_only_legal_moves_play(game, seat, rng):
    legal, before = game.legal_moves(seat), dict(vars(game))
    assert len(set(legal)) == len(legal)
    for move in legal:
        assert game.play(seat, move).position() == game.play(seat, str(move)).position()
    for move in set(generate_candidate_moves(game, seat, rng)) - set(legal):
        try:
            game.play(seat, move)
        except engine.IllegalMove as error:
            assert error.code in ERROR_MESSAGES
        else:
            raise AssertionError(f"{move} was not listed, but played")
    assert vars(game) == before
    assert hash(tuple(before.values()))  # nothing in a game can be changed in place


def generate_candidate_moves(game, seat, rng):
    """Yield every verb with cards from the hand, the table and a random sample."""
    random_cards = (rng.choice(DURAK_CARDS), rng.choice(DOS_CARDS))
    hand = game.hands[seat] + random_cards
    table_cards = game.row if game.name == "dos" else tuple(attack for attack, _ in game.table)
    card_sets = [(), *zip(hand), *(sort_cards(rng.choices(hand, k=k)) for k in (2,) * 12 + (3,))]
    for verb in VERBS:
        yield from (engine.Move(verb, seat=other) for other in range(game.players + 1))
        targets = (
            (None, *table_cards, *random_cards)
            if verb in ("defend", "match")
            else (None, random_cards[0])
        )
        yield from (engine.Move(verb, cards, on) for cards in card_sets for on in targets)


def assert_independent_of_hidden_cards(game, seat, rng):
    assert reshuffle_hidden_cards(game, None, rng).view(None) == game.view(None)
    view, swapped = game.view(seat), reshuffle_hidden_cards(game, seat, rng).view(seat)
    assert swapped == view
    for level in LEVELS:
        move = engine.suggest(view, level, 7)
        assert move in view.legal or (move is None and seat not in game.waiting_on)
        # Pickled, as on the way to another process.
        assert engine.suggest(pickle.loads(pickle.dumps(swapped)), level, 7) == move
