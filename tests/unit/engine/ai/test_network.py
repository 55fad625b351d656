"""Network inference, and the loading of its weights."""

import subprocess
import sys
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from engine.ai import network
from engine.moves import Move
from training.train import write_weights


def test_written_weights_evaluate_as_reference_arithmetic_highest_first(tmp_path, monkeypatch):
    rng, sizes = Random(0), (12, 9, 5, 3, 1)
    layers = [
        [[rng.randint(-64, 64) / 128 for _ in range(unit_count)] for _ in range(input_count + 1)]
        for input_count, unit_count in pairwise(sizes)
    ]
    weights = [weight for layer in layers for row in layer for weight in row]
    (tmp_path / "weights").mkdir()
    write_weights(tmp_path / "weights/test.npz", [len(layers), *sizes, *weights], game_count=1)
    monkeypatch.setattr(network, "files", lambda package: tmp_path)

    def evaluate_reference(inputs):
        for layer in layers:
            columns = zip(*layer, strict=True)
            sums = [sum(a * b for a, b in zip((*inputs, 1), c, strict=True)) for c in columns]
            inputs = [max(total, 0) for total in sums]
        return sums[0]

    candidates = [(Move(str(n)), bytes(rng.choices((0, 0, 1, 30), k=12))) for n in range(20)]
    actual = network.evaluate_candidates(candidates, "test")
    expected = {move: evaluate_reference(inputs) for move, inputs in candidates}
    assert actual == pytest.approx(expected, abs=0.005)
    assert list(actual.values()) == sorted(actual.values(), reverse=True)
    assert len(set(actual.values())) > 10


@pytest.mark.parametrize("network_name", ["duel", "crowd", "dos"])
def test_sums_are_exact_in_float64_for_any_input_and_summation_order(network_name):
    max_inputs = 255
    for weights, biases in network.load_layers(network_name):
        assert not (weights % 1).any() and not (biases % 1).any()
        max_sums = (np.abs(weights).T * max_inputs).sum(axis=1) + np.abs(biases)
        assert max_sums.max() < 2**53
        max_inputs = max_sums * network._ACTIVATION_SCALE / network._SUM_SCALE


def test_numpy_is_imported_only_when_a_network_is_evaluated():
    script = """
import sys, engine, engine.analysis
for name, rules in (("durak", {}), ("dos", {"target": 1})):
    for level, players in (("easy", 2), ("easy", 3), ("normal", 3)):
        record = {"format": 1, "game": name, "players": players, "seed": "", "rules": rules}
        game = start = engine.replay(record)
        while not game.result:
            seat = game.waiting_on[0]
            game = game.play(seat, engine.suggest(game.view(seat), level))
assert "numpy" not in sys.modules
engine.suggest(start.view(start.waiting_on[0]), "hard")
assert "numpy" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
