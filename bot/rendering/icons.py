"""Vector paths for suits, DOS colour shapes and icons, in a 100 by 100 coordinate space."""

from enum import Enum
from functools import lru_cache

from PIL import Image

from bot.rendering.colors import BLACK, BLUE, BRASS, GOLD, RED, WHITE
from bot.rendering.pen import Pen

PIPS = {
    "C": "O50 24 23 23 O24 58 23 23 X M50 36 L38 50 L46 64 C45 82 41 92 32 99 L50 99 X",
    "D": "M50 -2 Q33 28 8 50 Q33 72 50 102 X",
    "H": "M50 98 C40 82 2 60 2 30 C2 14 14 4 27 4 C38 4 46 11 50 23 X",
    "S": "M50 -1 C40 17 4 36 4 60 C4 74 14 82 26 82 C35 82 42 78 46 71 C45 84 41 92 32 99 L50 99 X",
    "R": "O50 50 47 47",
    "G": "M50 -2 Q45 -2 42 3 L-2 81 Q-7 92 5 92 L50 92 X",
    "B": "M50 7 L17 7 Q7 7 7 17 L7 83 Q7 93 17 93 L50 93 X",
    "Y": "M50 -3 Q46 -3 43 0 L0 43 Q-6 50 0 57 L43 100 Q46 103 50 103 X",
}


class Icon(Enum):
    SWORD = (
        "M98 2 L94 24 L48 70 L30 52 L76 6 "
        "M12 50 L21 41 L59 79 L50 88 M28 62 L38 72 L18 92 L8 82 O12 88 10 10"
    )
    SHIELD = "M50 2 Q32 15 9 16 C7 58 18 84 50 99 X"
    TAKE = "M50 4 L37 4 L37 36 L16 36 L50 74 X M50 84 L20 84 L20 66 L4 66 L4 98 L50 98 X"
    TICK = "M2 54 L17 39 L38 60 L83 14 L98 29 L38 90"
    PLAY = "M16 6 L92 50 L16 94"
    FLAG = "M10 2 L22 2 L22 98 L10 98 M22 8 L96 8 L76 35 L96 62 L22 62"
    ALARM = "M50 2 L36 2 L41 64 L50 64 X O50 86 13 13"
    STAR = "M50 0 L33 30 L0 37 L22 63 L19 97 L50 83 X"
    SPARKLE = "M50 -4 Q43 43 -4 50 Q43 57 50 104 X"
    PLUS = "M50 4 L39 4 L39 39 L4 39 L4 61 L39 61 L39 96 L50 96 X"
    CROWN = "M50 12 L29 50 L2 26 L13 86 L50 86 X"


FOOLS_CAP = (
    (RED, "M14 84 C20 66 20 50 7 56 C10 26 42 36 50 84"),
    (BLUE, "M86 84 C80 66 80 50 93 56 C90 26 58 36 50 84"),
    ("#58d68a", "M33 84 C32 50 40 22 64 12 C56 34 68 56 67 84"),
    (GOLD, "M50 73 Q28 73 13 80 L15 95 Q30 88 50 88 X O8 59 8 8 X O65 12 8 8"),
)
TROPHY = (
    (BRASS, "M26 12 L2 12 C2 38 14 50 34 54 L32 46 C18 42 11 34 10 20 L26 20 X"),
    (BRASS, "M50 56 L44 56 Q46 74 34 82 L50 82 X"),
    (GOLD, "M50 2 L19 2 L19 8 L22 9 C22 42 32 63 50 65 X M50 79 L32 79 L30 86 L50 86 X"),
    (BRASS, "M50 16 L45.5 26 L35 27.5 L43 35 L41 45 L50 40 X"),
    ("#5b3620", "M50 86 L24 86 L22 100 L50 100 X"),
)
ROBOT = (
    (WHITE, "O50 10 8 8 M50 10 L47 10 L47 30 L50 30 X M2 48 L14 48 L14 72 L2 72 X"),
    (WHITE, "M50 28 L28 28 Q11 28 11 45 L11 73 Q11 90 28 90 L50 90 X"),
    (BLACK, "O34 53 8 9 X M50 72 L35 72 Q38 80 50 80 X"),
)


@lru_cache(maxsize=256)
def render_sprite(drawing: tuple[tuple[str, str], ...], size: int) -> Image.Image:
    pen = Pen(size + 4, size + 4)
    pen.draw_paths(drawing, size / 2 + 2, size / 2 + 2, size)
    return pen.render_image()


def render_icon(icon: Icon, size: int, color: str) -> Image.Image:
    return render_sprite(((color, icon.value),), size)


def render_fools_cap(size: int) -> Image.Image:
    return render_sprite(FOOLS_CAP, size)
