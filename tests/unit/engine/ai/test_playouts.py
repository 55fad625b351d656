"""The hard player's Durak playouts."""

from dataclasses import replace
from itertools import islice
from random import Random

import pytest

import engine
from engine.ai.durak import hard
from engine.ai.durak.endgame import is_endgame
from engine.ai.durak.features import WAIT
from engine.ai.durak.heuristics import choose_normal_move
from engine.ai.durak.playouts import PlayoutSimulator
from engine.analysis.arena import compute_score
from tests.support.engine.games import make_record

FREE = {"throw_in": "free", "attackers": "all"}
TABLES = [
    (3, {}),
    (3, {"deck": 24, "transfer": True, "show_trump": True}),
    (4, {"deck": 24, "first_five": True, **FREE}),
    (4, {"teams": True, "transfer": True, **FREE}),
    (5, {"transfer": True}),
    (5, {"throw_in": "free", "first_five": True}),
    (6, {}),
    (6, {"teams": True}),
    (6, {"deck": 52, "transfer": True, "show_trump": True, **FREE}),
]


class ZeroRandom(Random):
    """Breaks every tie for the first."""

    def random(self):
        return 0


def choose_next_move(game, waiting=None):
    """Return the normal level's next seat and move. Throw-ins precede the defence."""
    index = game.attackers.index(game.chance)
    for seat in (*game.attackers[index:], *game.attackers[:index], game.defender):
        if seat != waiting and game.legal_moves(seat):
            # Of two attacks of one rank, playouts answer the later suit first.
            table = tuple(sorted(game.table, key=lambda pair: -pair[0].order))
            if move := choose_normal_move(replace(game.view(seat), table=table), ZeroRandom()):
                return seat, move
    raise AssertionError("nobody moves")


def score_in_engine(game, seat, move):
    game = game.play(*choose_next_move(game, seat)) if move == WAIT else game.play(seat, move)
    while not game.result:
        game = game.play(*choose_next_move(game))
    return compute_score(game.result, seat, game.rules.teams)


def generate_decisions(players, rules, seed):
    """Yield each position of a game between easy players, with a seat that can move."""
    rng, game = Random(seed), engine.replay(make_record("durak", players, str(seed), rules=rules))
    while not game.result:
        seat = rng.choice([seat for seat in range(players) if game.legal_moves(seat)])
        yield game, seat
        random_move = rng.choice(game.legal_moves(seat))
        game = game.play(seat, engine.suggest(game.view(seat), "easy", seed) or random_move)


def encode_actual_deal(simulator, game):
    encoding = simulator.encoding
    return [*map(encoding.to_mask, game.hands)], [
        encoding.bits[card] for card in reversed(game.stock)
    ]


@pytest.mark.parametrize(("players", "rules"), TABLES, ids=str)
def test_playout_score_matches_engine(players, rules):
    scores = set()
    for game, seat in islice(
        (c for s in range(3) for c in generate_decisions(players, rules, s)), 0, None, 4
    ):
        view = game.view(seat)
        simulator = PlayoutSimulator(view)
        for move in view.legal + (WAIT,) * (seat not in view.waiting_on):
            actual = simulator.score_move(encode_actual_deal(simulator, game), move)
            assert actual == score_in_engine(game, seat, move), (game.step, move)
            scores.add(actual)
    assert {0, 1} <= scores


def test_a_playout_is_a_draw_when_the_engine_would_call_one():
    game = engine.replay(make_record("durak", 3))
    game = game.play(game.attacker, game.legal_moves(game.attacker)[0])
    view = replace(game.view(game.defender), bouts_without_discard=59)
    simulator = PlayoutSimulator(view)
    assert simulator.score_move(encode_actual_deal(simulator, game), engine.Move("take")) == 0.5


@pytest.mark.parametrize(("players", "rules"), TABLES, ids=str)
def test_sampled_deal_is_consistent_with_view(players, rules):
    rng = Random(0)
    for game, seat in generate_decisions(players, rules, 0):
        simulator = PlayoutSimulator(game.view(seat))
        (hands, stock) = simulator.sample_deal(rng)
        (true_hands, true_stock) = encode_actual_deal(simulator, game)
        seen = simulator.encoding.to_mask(game.shown) | true_hands[seat]
        assert sum(hands) + sum(stock) == sum(true_hands) + sum(true_stock)
        assert [hand.bit_count() for hand in hands] == [*map(len, game.hands)]
        assert [hand & seen for hand in hands] == [hand & seen for hand in true_hands]
        assert (len(stock), stock[:1]) == (len(true_stock), true_stock[:1])
        others = [simulator.sample_deal(rng) for _ in range(20)]
        assert simulator.is_deterministic == all(other == (hands, stock) for other in others)


def test_playouts_break_network_ties(monkeypatch):
    monkeypatch.setattr(hard, "evaluate_moves", lambda view: dict.fromkeys(view.legal, 0))
    monkeypatch.setattr(hard, "is_wasteful", lambda view, move: False)
    decisive_count = 0
    for game, seat in (
        choice for seed in range(25) for choice in generate_decisions(3, {"deck": 24}, seed)
    ):
        view = game.view(seat)
        if (
            PlayoutSimulator(view).is_deterministic
            and not is_endgame(view)
            and len(view.legal) <= 4
        ):
            expected = {move: score_in_engine(game, seat, move) for move in view.legal}
            assert expected[engine.suggest(view, "hard")] == max(expected.values())
            decisive_count += expected[view.legal[0]] < max(expected.values())
    assert decisive_count >= 5


@pytest.mark.parametrize("players", [2, 3])
def test_hard_uses_playouts_only_with_three_players_and_low_stock(players, monkeypatch):
    stocks = set()
    monkeypatch.setattr(hard, "ENDGAME_NODE_LIMIT", 10)
    monkeypatch.setattr(
        hard, "PlayoutSimulator", lambda view: stocks.add(view.stock) or PlayoutSimulator(view)
    )
    for game, seat in generate_decisions(players, {}, 0):
        engine.suggest(game.view(seat), "hard")
    assert (0 < max(stocks) <= hard.MAX_PLAYOUT_STOCK) if players > 2 else not stocks
