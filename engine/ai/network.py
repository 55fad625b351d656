"""Inference for the ReLU networks that estimate a seat's result of the game or round.

Weights and activations are fixed-point integers held in float64. Every product and partial sum is
far below 2**53 and therefore exact, so the result does not depend on the order of summation, and
hence not on the BLAS kernel or thread count. training/train.py produces the weights.
"""

from collections.abc import Callable, Sequence
from functools import cache
lazy from importlib.resources import files

lazy import numpy as np

from engine.moves import Move

_SUM_SCALE = 2**22
_ACTIVATION_SCALE = 2**10

# A move, and the network inputs for the state that it leads to, one byte per input.
type Candidate = tuple[Move, bytes]
# A weight matrix with one row per input, and a bias vector.
type Layer = tuple[np.ndarray, np.ndarray]


def make_threshold_encoder(*thresholds: int) -> Callable[[int], bytes]:
    """Return a function that encodes a count as one input per threshold: 1 if it is reached."""
    return cache(lambda count: bytes(count >= threshold for threshold in thresholds))


def evaluate_candidates(candidates: Sequence[Candidate], network_name: str) -> dict[Move, float]:
    """Return the value of each move's best candidate, highest first. Ties keep their order."""
    (weights, biases), *upper_layers = load_layers(network_name)
    inputs = np.frombuffer(b"".join([encoded for _, encoded in candidates]), np.uint8)
    sums = inputs.reshape(len(candidates), len(weights)).astype(np.float64) @ weights + biases
    for weights, biases in upper_layers:
        activations = np.floor(np.maximum(sums, 0) * (_ACTIVATION_SCALE / _SUM_SCALE))
        sums = activations @ weights + biases
    scored = zip(candidates, (sums[:, 0] / _SUM_SCALE).tolist(), strict=True)
    move_values: dict[Move, float] = {}
    for (move, _), value in sorted(scored, key=lambda pair: -pair[1]):
        move_values.setdefault(move, value)
    return move_values


@cache
def load_layers(network_name: str) -> list[Layer]:
    """Load weights/`network_name`.npz and convert it to fixed point.

    Each array `layer_<index>` is float16, with one row per input and a last row of biases.
    """
    resource = files("engine.ai") / "weights" / f"{network_name}.npz"
    with resource.open("rb") as file, np.load(file) as arrays:
        layer_count = sum(name.startswith("layer_") for name in arrays)
        return quantize_layers([arrays[f"layer_{index}"] for index in range(layer_count)])


def quantize_layers(matrices: Sequence[np.ndarray]) -> list[Layer]:
    """Scale and round `matrices` so that each layer's sums are in units of 1 / _SUM_SCALE."""
    layers = []
    for index, matrix in enumerate(matrices):
        scaled = matrix.astype(np.float64) * _SUM_SCALE
        input_scale = _ACTIVATION_SCALE if index else 1
        layers.append((np.rint(scaled[:-1] / input_scale), np.rint(scaled[-1])))
    return layers
