"""Renders the README's pictures with the bot's own renderer: `python -m tools.screenshots`."""

from collections.abc import Callable
from pathlib import Path

import engine
from bot.games import GAME_DEFINITIONS
from bot.games.definition import Roster
from bot.i18n import Translator
from engine import Game

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "docs" / "pictures"
# Players are named after compass points, in Latin, Cyrillic and Persian script.
NAMES = {
    "en": ("South", "West", "Север", "شرق"),
    "fa": ("جنوب", "غرب", "North", "شرق"),
    "ru": ("Юг", "Запад", "North", "Восток"),
}


def find_position(game_type: str, condition: Callable[[Game], bool]) -> Game:
    """Return the first position that meets `condition` with seat 0 to move.

    The search plays seeded games between four computer players.
    """
    for seed in range(1000):
        position = engine.replay({"format": 1, "game": game_type, "players": 4, "seed": f"{seed}"})
        while not position.result:
            seat = position.waiting_on[0]
            if seat == 0 and condition(position):
                return position
            position = position.play(seat, engine.suggest(position.view(seat), "normal", seed))
    raise LookupError(f"no {game_type} position met the condition in 1000 games")


def save_picture(name: str, game: Game, seat: int | None, language: str) -> None:
    roster = Roster(NAMES[language], Translator(language), frozenset({2} if seat is None else ()))
    png = GAME_DEFINITIONS[game.name].presenter.build_picture(game.view(seat), roster).render_png()
    (OUTPUT_DIRECTORY / f"{name}.png").write_bytes(png)


def main() -> None:
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    durak = find_position(
        "durak",
        lambda game: (
            len(game.table) == 3
            and len(game.stock) > 3
            and len(game.hands[0]) > 5
            and len(game.legal_moves(0)) == 3
            and bool(game.unbeaten)
        ),
    )
    dos = find_position(
        "dos",
        lambda game: (
            game.round == 3
            and len(game.row) == 3
            and len(game.hands[0]) == 6
            and len(game.legal_moves(0)) == 3
        ),
    )
    save_picture("durak-hand", durak, 0, "en")
    save_picture("dos-hand", dos, 0, "fa")
    save_picture("durak-board", durak, None, "ru")


if __name__ == "__main__":
    main()
