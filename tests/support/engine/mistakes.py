"""Game records that contain mistakes."""

from random import Random

import engine
from engine.analysis.comparison import choose_playout_move
from tests.support.engine.games import make_record


def play_with_mistakes(start, mistake_probability=0.3):
    """Return the record of a game with random moves, including throw-ins out of turn."""
    game, rng, moves = engine.replay(start), Random(start["seed"]), []
    while not game.result:
        seat = game.waiting_on[0]
        move = choose_playout_move(game, seat, rng)
        if rng.random() < mistake_probability:
            seat, move = rng.choice(
                [(s, m) for s in range(game.players) for m in game.legal_moves(s)]
            )
        game = game.play(seat, move)
        moves.append(f"{seat} {move}")
    return start | {"moves": moves}


# Each seat loses a won endgame, and seat 0 is the durak.
BLUNDER_RECORD = play_with_mistakes(make_record(seed="careless-26"))
