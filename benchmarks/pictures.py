"""Measure the CPU time and size of rendered pictures: `python -m benchmarks pictures`."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import mean, quantiles
from time import process_time

import engine
from bot.core import Picture
from bot.games import GAME_DEFINITIONS
from bot.games.definition import Roster
from bot.i18n import Translator
from bot.rendering import LeaderboardPicture, LeaderboardRow, ResultPicture, ResultRow

PLAYER_NAMES = ("Alice", "مریم 🌸", "Дмитрий", "Bob", "علی‌رضا", "Наташа")
TABLE_SPECS = (("durak", 2), ("durak", 4), ("durak", 6), ("dos", 2), ("dos", 4))
MAX_MOVES = 60
FIRST_PICTURE_SCRIPT = """
from time import process_time
import engine
from bot.games import GAME_DEFINITIONS
from bot.games.definition import Roster
from bot.i18n import Translator
view = engine.replay({"format": 1, "game": "durak", "players": 2, "seed": "first"}).view(0)
roster = Roster(("Alice", "مریم 🌸"), Translator())
picture = GAME_DEFINITIONS["durak"].presenter.build_picture(view, roster)
start = process_time()
picture.render_png()
print(process_time() - start)
"""


def generate_game_pictures(show_hand: bool) -> Iterator[Picture]:
    """Yield the board, or the current player's hand, for the first moves of five games."""
    for game_type, player_count in TABLE_SPECS:
        game = engine.replay(
            {"format": 1, "game": game_type, "players": player_count, "seed": "pictures"}
        )
        roster = Roster(PLAYER_NAMES[:player_count], Translator())
        while not game.result and game.step < MAX_MOVES:
            seat = game.waiting_on[0]
            yield GAME_DEFINITIONS[game_type].presenter.build_picture(
                game.view(seat if show_hand else None), roster
            )
            move = engine.suggest(game.view(seat), level="normal", seed=game.step)
            assert move
            game = game.play(seat, move)


def measure_interleaved_moves(table_count: int = 50, move_count: int = 12) -> str:
    """Time a move's board and four hands while four-player Durak tables move in rotation."""
    record = {"format": 1, "game": "durak", "players": 4}
    games = [engine.replay(record | {"seed": f"busy{index}"}) for index in range(table_count)]
    rosters = [
        Roster(tuple(f"{n} {index}" for n in PLAYER_NAMES[:4]), Translator())
        for index in range(table_count)
    ]
    pictures = []
    for _ in range(move_count):
        for index, game in enumerate(games):
            views = map(game.view, (None, *range(4)))
            pictures += [
                GAME_DEFINITIONS["durak"].presenter.build_picture(view, rosters[index])
                for view in views
            ]
            seat = game.waiting_on[0]
            move = engine.suggest(game.view(seat), level="easy", seed=game.step)
            assert move
            games[index] = game.play(seat, move)
    started_at = process_time()
    for picture in pictures:
        picture.render_png()
    return f"{(process_time() - started_at) * 1000 / (table_count * move_count):.0f} ms"


def generate_score_pictures() -> Iterator[Picture]:
    for n in range(10):
        result_rows = (
            ResultRow(p, str(p), PLAYER_NAMES[p - 1], "", f"+{n + p}", p == 6) for p in range(1, 7)
        )
        yield ResultPicture(f"Game {n}", tuple(result_rows), rtl=False)
        leaderboard_rows = (
            LeaderboardRow(
                r, str(r), PLAYER_NAMES[r % 6], (str(1400 - r * n), str(r + n), "50%"), r == n
            )
            for r in range(1, 12)
        )
        yield LeaderboardPicture(
            f"Page {n}", ("Rating", "Games", "Won"), tuple(leaderboard_rows), rtl=False
        )


def measure_rendering(pictures: Iterator[Picture]) -> str:
    durations_ms, sizes_kib = [], []
    for picture in pictures:
        started_at = process_time()
        sizes_kib.append(len(picture.render_png()) / 1024)
        durations_ms.append((process_time() - started_at) * 1000)
    return (
        f"mean {mean(durations_ms):.0f} ms and {mean(sizes_kib):.0f} KiB; 95th percentile "
        f"{quantiles(durations_ms, n=20)[-1]:.0f} ms and {quantiles(sizes_kib, n=20)[-1]:.0f} KiB"
    )


def run() -> list[tuple[str, str]]:
    """Measure every picture type, including the time to fill the initially empty caches."""
    first_picture_seconds = float(
        subprocess.check_output([sys.executable, "-X", "utf8", "-c", FIRST_PICTURE_SCRIPT])
    )
    return [
        (
            "Picture of a board, CPU time",
            measure_rendering(generate_game_pictures(show_hand=False)),
        ),
        ("Picture of a hand, CPU time", measure_rendering(generate_game_pictures(show_hand=True))),
        (
            "Picture of a result or leaderboard, CPU time",
            measure_rendering(generate_score_pictures()),
        ),
        ("The five pictures of a move, at 50 tables, CPU time", measure_interleaved_moves()),
        ("First picture of a new process, CPU time", f"{first_picture_seconds * 1000:.0f} ms"),
    ]


if __name__ == "__main__":
    for label, measurement in run():
        print(f"{label}: {measurement}")
