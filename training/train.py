"""Train a hard player's network by self-play, and write its weights into the engine.

    python -m training.train durak|dos [--games N] [--minutes M] [--only duel|crowd]
    python -m training.train durak --check    only checks the C++ copy of Durak against the engine

The learner is C++, as is Durak's self-play, so this needs a compiler: `c++`, or the one in CXX.
"""

import argparse
import ctypes
import os
import platform
import subprocess
import tempfile
from ctypes import c_char_p, c_double, c_int, c_void_p
from itertools import pairwise
from math import inf
from pathlib import Path
from random import Random
from time import monotonic
from typing import NamedTuple

import numpy as np

import engine
from engine.ai.dos import heuristics as dos
from engine.ai.dos.features import encode_moves as encode_dos_moves
from engine.ai.durak.features import WAIT
from engine.ai.durak.features import encode_moves as encode_durak_moves
from engine.cards import DURAK_CARDS
from engine.dos import Dos
from engine.durak import Durak

ROOT = Path(__file__).parent.parent
WEIGHTS_DIRECTORY = ROOT / "engine/ai/weights"
STAGE_COUNT = 1000
CHECKPOINT_COUNT = 10  # per run, so that an interrupted run still leaves weights
MAX_WEIGHT_COUNT = 1_000_000
DECAY_FRACTION = 0.4  # the final fraction of a run, in which the learning rate decays to 0
CHECK_GAME_COUNT = 200
SELF_PLAY_PROBABILITY = 0.4  # that the learner also plays each further DOS seat
DURAK_VERBS = ("attack", "defend", "transfer", "show", "take", "pass", "wait")


class TrainingConfig(NamedTuple):
    game: str
    game_count: int
    hidden_sizes: tuple[int, ...]  # each a multiple of 32
    replay_ratio: float  # how many times each sample is trained on
    strong_opponent_weight: float  # from 0 (optimize against weak opponents) to 1


# Durak has a network for tables of two, and one for larger tables.
TRAINING_CONFIGS = {
    "duel": TrainingConfig("durak", 3_600_000, (256, 96, 32), 1.5, 0.4),
    "crowd": TrainingConfig("durak", 3_200_000, (256, 64, 32), 1.5, 0.15),
    # DOS games cost far more to generate than to train on, so the replay ratio is higher.
    "dos": TrainingConfig("dos", 16_000, (128, 32), 12, 0),
}


def build_library(build_directory: str) -> ctypes.CDLL:
    flags = ["-std=c++17", "-O3", "-ffast-math", "-fopenmp-simd", "-shared", "-fPIC"]
    if platform.machine() == "x86_64":
        flags += ["-march=native", "-mprefer-vector-width=512"]
    library_path = Path(build_directory, "tune.so")
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, *flags, ROOT / "training/tune.cpp", "-o", library_path], check=True)
    library = ctypes.CDLL(str(library_path))
    library.start.restype = c_void_p
    library.start.argtypes = [c_int, c_void_p, c_int, c_double, c_double]
    library.sample_durak.restype = c_char_p
    library.set_left.argtypes = [c_void_p, c_double]
    library.choose.argtypes = [c_void_p, c_int, c_char_p, c_int]
    library.finish.argtypes = [c_void_p, c_int, c_double]
    library.play_durak.argtypes = [c_void_p, c_int, c_int]
    library.write_weights.argtypes = [c_void_p, c_void_p]
    return library


def check_durak(library: ctypes.CDLL, is_multiplayer: bool, game_count: int = 40) -> int:
    """Replay the C++ implementation's games in the engine, and return the input count."""
    for seed in range(game_count):
        lines = library.sample_durak(is_multiplayer, seed).splitlines()
        header, *moves = ([*map(int, line.split())] for line in lines)
        players, transfer, show_trump, teams, free, neighbours, *deck = header
        rules = {
            "deck": len(deck),
            "transfer": bool(transfer),
            "show_trump": bool(show_trump),
            "teams": bool(teams),
            "throw_in": "free" if free else "in_turn",
            "attackers": "neighbours" if neighbours else "all",
        }
        cards = [DURAK_CARDS[card] for card in deck]
        record = {"format": 1, "game": "durak", "players": players, "seed": ""}
        game = engine.replay(record | {"rules": rules, "deck": cards})
        for seat, move_count, verb, card, on, *inputs in moves:
            assert isinstance(game, Durak)
            played_cards = (DURAK_CARDS[card],) if card >= 0 else ()
            move = engine.Move(
                DURAK_VERBS[verb], played_cards, DURAK_CARDS[on] if on >= 0 else None
            )
            view = game.view(seat)
            wait_moves = () if seat in view.waiting_on else (WAIT,)
            candidates = dict(encode_durak_moves(view, view.legal + wait_moves))
            if len(candidates) != move_count or candidates.get(move) != bytes(inputs):
                raise SystemExit(f"The C++ copy and the engine differ in game {seed}, at {move}")
            if move not in wait_moves:
                game = game.play(seat, move)
        if not game.result:
            raise SystemExit(f"The C++ copy ends game {seed} before the engine does")
    return len(inputs)


def deal_dos(rng: Random) -> Dos:
    players = 2 if rng.random() < 0.6 else rng.choice((3, 4))
    target = 1 if rng.random() < 0.3 else 200
    return Dos(players, 0, f"tune {rng.random()}", {"target": target}, None)


def play_dos(library: ctypes.CDLL, learner: int, rng: Random) -> None:
    """Play one game. Each round is an episode, rewarded by its points and a bonus for winning."""
    game = deal_dos(rng)
    seats = range(game.players)
    learner_seats = {
        rng.choice(seats),
        *(seat for seat in seats if rng.random() < SELF_PLAY_PROBABILITY),
    }
    opponent_policy = rng.choice((dos.choose_noisy_move, dos.choose_normal_move))
    while not game.result:
        seat = game.player
        move, *others = game.legal_moves(seat)
        if others and seat in learner_seats:
            moves, inputs = zip(*encode_dos_moves(game.view(seat)), strict=True)
            move = moves[library.choose(learner, seat, b"".join(inputs), len(moves))]
        elif others:
            move = opponent_policy(game.view(seat), rng)
        before, game = game, game.play(seat, move)
        for exposed in [other for other in seats if game.exposed[other]]:
            game = game.play(exposed, "dos")
        if game.scores != before.scores:
            points_gained = min(game.scores[seat], game.target) - before.scores[seat]
            reward = (10 + points_gained + 40 * bool(game.result)) / 80
            for other in learner_seats:
                library.finish(learner, other, reward if other == seat else -reward / seats[-1])


def train_network(library: ctypes.CDLL, name: str, game_count: int, minutes: float | None) -> None:
    """Train for `game_count` games or `minutes`, whichever ends first, decaying the rate to 0."""
    rng, config = Random(0), TRAINING_CONFIGS[name]
    if config.game == "durak":
        input_count = check_durak(library, name == "crowd")
    else:
        input_count = len(encode_dos_moves(deal_dos(rng).view(1))[0][1])
    hidden_sizes = (c_int * len(config.hidden_sizes))(*config.hidden_sizes)
    learner = library.start(
        input_count,
        hidden_sizes,
        len(hidden_sizes),
        config.replay_ratio,
        config.strong_opponent_weight,
    )
    start_time, played_count, progress, checkpoint_count = monotonic(), 0, 0.0, 0
    while progress < 1:
        library.set_left(learner, min(1, (1 - progress) / DECAY_FRACTION))
        if config.game == "durak":
            library.play_durak(learner, name == "crowd", game_count // STAGE_COUNT)
        else:
            for _ in range(game_count // STAGE_COUNT):
                play_dos(library, learner, rng)
        played_count += game_count // STAGE_COUNT
        progress = min(
            1, max(played_count / game_count, (monotonic() - start_time) / 60 / (minutes or inf))
        )
        print(f"\r{name} {progress:.0%}, {played_count:,} games", end="", flush=True)
        if int(progress * CHECKPOINT_COUNT) > checkpoint_count:
            checkpoint_count = int(progress * CHECKPOINT_COUNT)
            weights = (ctypes.c_float * MAX_WEIGHT_COUNT)()
            weight_count = library.write_weights(learner, weights)
            write_weights(WEIGHTS_DIRECTORY / f"{name}.npz", weights[:weight_count], played_count)


def write_weights(path: Path, serialized: list[float], game_count: int) -> None:
    """Write the learner's output to `path` in the format that engine/ai/network.py loads.

    `serialized` holds the layer count, the input count, each layer's unit count, then each matrix.
    """
    offset = 2 + int(serialized[0])
    arrays: dict[str, np.ndarray] = {"game_count": np.array(game_count)}
    for index, (input_count, unit_count) in enumerate(pairwise(map(int, serialized[1:offset]))):
        end = offset + (input_count + 1) * unit_count
        matrix = np.array(serialized[offset:end], np.float16)
        arrays[f"layer_{index}"] = matrix.reshape(input_count + 1, unit_count)
        offset = end
    np.savez_compressed(path, allow_pickle=False, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a hard player's network by self-play.")
    parser.add_argument("game", choices=("durak", "dos"))
    parser.add_argument("--games", type=int, help="how many each network learns from")
    parser.add_argument("--minutes", type=float, help="the longest that each network may take")
    parser.add_argument("--only", choices=("duel", "crowd"), help="one of Durak's two networks")
    parser.add_argument("--check", action="store_true", help="check Durak's C++ copy, and stop")
    arguments = parser.parse_args()
    if arguments.game != "durak" and (arguments.check or arguments.only):
        parser.error("--check and --only are for Durak; DOS has no C++ copy, and one network")
    if arguments.games is not None and arguments.games < 2 * STAGE_COUNT:
        parser.error(f"--games must be at least {2 * STAGE_COUNT}")
    if arguments.minutes is not None and not arguments.minutes >= 1:
        parser.error("--minutes must be at least 1")
    with tempfile.TemporaryDirectory() as build_directory:
        library = build_library(build_directory)
        if arguments.check:
            for is_multiplayer in (False, True):
                check_durak(library, is_multiplayer, CHECK_GAME_COUNT // 2)
            print(f"The C++ copy of Durak agrees with the engine in {CHECK_GAME_COUNT} games.")
            return
        for name, config in TRAINING_CONFIGS.items():
            if config.game == arguments.game and arguments.only in (None, name):
                train_network(
                    library, name, arguments.games or config.game_count, arguments.minutes
                )
                print(f"\nWrote {WEIGHTS_DIRECTORY / name}.npz")


if __name__ == "__main__":
    main()
