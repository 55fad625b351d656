"""Compare the speed of random playouts with other Python engines, if they are installed.

The playouts use the public API. The engines alternate in short slices of CPU time, so that load on
the machine slows them equally.
"""

import random
from collections.abc import Callable
from importlib import import_module, metadata
from time import process_time

import engine

SLICE_COUNT = 10
SLICE_SECONDS = 0.2

# A playout plays one complete game of random moves and returns the move count.
Playout = Callable[[], int]


def create_engine_playout(game_type: str, **rules: int) -> Playout:
    def run_playout() -> int:
        seed = str(random.getrandbits(64))
        game = engine.replay(
            {"format": 1, "game": game_type, "players": 2, "seed": seed, "rules": rules}
        )
        while not game.result:
            seat = game.waiting_on[0]
            game = game.play(seat, random.choice(game.legal_moves(seat)))
        return game.step

    return run_playout


def durakgame() -> Playout:
    peer = import_module("durakgame")

    class PatchedPlayer(peer.Player):
        """A random player that removes thrown-in cards from its own hand.

        The package leaves cards thrown in after a take in both hands, so a random game might
        otherwise never end.
        """

        def nextMove(self, state: object, options: list[object]) -> int:  # noqa: N802
            choice = random.randrange(len(options))
            for card in getattr(options[choice], "cards", ()):
                self.hand.remove(card)
            return choice

    def run_playout() -> int:
        history = peer.play(PatchedPlayer(), PatchedPlayer())
        return len(history.p1Moves) + len(history.p2Moves)

    return run_playout


def rlcard() -> Playout:
    uno = import_module("rlcard").make("uno", config={"seed": 0})

    def run_playout() -> int:
        state, _ = uno.reset()
        move_count = 0
        while not uno.is_over():
            state, _ = uno.step(random.choice(list(state["legal_actions"])))
            move_count += 1
        return move_count

    return run_playout


def measure_throughput(playouts: list[Playout]) -> list[tuple[float, float]]:
    """Return (moves per second, games per second) for each of `playouts`."""
    move_counts, game_counts, seconds = ([0.0] * len(playouts) for _ in range(3))
    for _ in range(SLICE_COUNT):
        for index, playout in enumerate(playouts):
            started_at = process_time()
            while process_time() - started_at < SLICE_SECONDS:
                move_counts[index] += playout()
                game_counts[index] += 1
            seconds[index] += process_time() - started_at
    return [(m / s, g / s) for m, g, s in zip(move_counts, game_counts, seconds, strict=True)]


def compare_engines(
    label: str, playout: Playout, create_peer: Callable[[], Playout]
) -> list[tuple[str, str]]:
    package = create_peer.__name__
    try:
        peer_playouts = [create_peer()]
    except ImportError:
        peer_playouts = []
    engine_rates, *peer_rates = measure_throughput([playout, *peer_playouts])
    rows = [(label, _format_throughput(*engine_rates))]
    if not peer_rates:
        return [*rows, (package, "skipped; install the `bench` extra to compare")]
    move_ratio, game_ratio = (
        engine_rate / peer_rate
        for engine_rate, peer_rate in zip(engine_rates, peer_rates[0], strict=True)
    )
    return [
        *rows,
        (f"{package} {metadata.version(package)}", _format_throughput(*peer_rates[0])),
        (f"{label} / {package}", f"{move_ratio:.2f}x in moves, {game_ratio:.2f}x in games"),
    ]


def _format_throughput(move_rate: float, game_rate: float) -> str:
    return f"{move_rate:,.0f} moves/s, {game_rate:,.0f} games/s"


def run() -> list[tuple[str, str]]:
    random.seed(0)
    return [
        *compare_engines("Durak", create_engine_playout("durak"), durakgame),
        *compare_engines("DOS round", create_engine_playout("dos", target=1), rlcard),
    ]


if __name__ == "__main__":
    for label, measurement in run():
        print(f"{label}: {measurement}")
