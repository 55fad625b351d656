"""Vector portraits of the jack, queen and king, in a 100 by 124 coordinate space."""

from bot.rendering.colors import BLACK, BRASS, GOLD, RED, WHITE
from bot.rendering.pen import PathLayers

_SKIN, _SHADE, _BLUSH, _SILVER = "#fbd3ae", "#e6a982", "#f5a595", "#dfe3ea"
# The robe, lining and hair colours for each suit.
_SUIT_COLORS = {
    "C": ("#1f7a5c", "#14503f", "#7a4524"),
    "D": ("#e2572b", "#a8351b", "#d9922e"),
    "H": ("#d8232f", "#8f1626", "#8a3f1c"),
    "S": ("#2c4a9e", "#1b2c63", "#2e2630"),
}
_ROBE = "M50 84 L36 86 C16 90 4 98 2 124 L50 124 X"
_NECK = "M50 70 L42 70 L41 88 L50 96 X"
_FACE = "M50 32 L31 34 L31 56 C31 72 41 80 50 80 X"
_FACIAL_FEATURES = (
    (_BLUSH, "O37.5 64 4 2.8 X"),
    (BLACK, "O41.5 56 2.2 2.7 X"),
    (_SHADE, "M50 57 L47 65 Q48 66.5 50 66.5 X"),
)
_BROWS = "M36 51.5 Q41 47 46.5 50 L46 51.6 Q41 49.8 36 51.5 X"


def build_court_figure(rank: str, suit: str) -> PathLayers:
    return {"J": _build_jack, "Q": _build_queen, "K": _build_king}[rank](*_SUIT_COLORS[suit])


def _build_jack(robe: str, lining: str, hair: str) -> PathLayers:
    return (
        (hair, "M50 30 L28 36 C22 52 20 66 25 76 Q32 80 40 76 L50 76 X"),
        (robe, _ROBE),
        (lining, "M50 88 L34 88 L36 124 L50 124 X"),
        (GOLD, "M31 88 L35 88 L37 124 L33 124 X M12 100 L16 97 L20 124 L16 124 X"),
        (GOLD, "O50 105 2.6 2.6 O50 115 2.6 2.6"),
        (_SHADE, _NECK),
        (WHITE, "M50 90 L40 81 L28 88 L40 101 X"),
        (_SKIN, _FACE),
        *_FACIAL_FEATURES,
        (hair, _BROWS + " M29 36 L71 36 L71 54 Q66 48 65 42 Q46 48 35 43 Q34 50 29 55"),
        ("#b8483f", "M50 71 Q46 71 43.5 69.5 Q46 74.5 50 74.5 X"),
        (GOLD, "M58 30 C56 10 72 0 92 2 C86 6 88 8 89 9 C82 12 85 14 85 16 C78 26 68 26 58 30"),
        (BRASS, "M59 30 Q68 12 86 5 Q70 15 62 30"),
        (robe, "M29 41 C10 36 16 18 42 15 C62 12 82 20 79 31 L71 38"),
        (lining, "M28 36 Q50 28 72 32 L72 39 Q50 36 29 44"),
        (GOLD, "O64 34 4.5 4.5"),
    )


def _build_queen(robe: str, lining: str, hair: str) -> PathLayers:
    return (
        (GOLD, "M50 1 C42 11 16 12 15 38 Q15 50 28 56 L50 56 X"),
        (robe, "M50 7 C42 15 20 16 19 38 Q19 48 28 52 L50 52 X"),
        (WHITE, "O24 40 2.2 2.2 X O27 30 2.2 2.2 X O34 23 2.2 2.2 X O42 19.5 2.2 2.2 X"),
        (GOLD, "M50 12 L46 19 L50 26 X"),
        (hair, "M50 28 C30 28 25 42 25 56 C25 70 16 76 19 88 Q24 98 50 96 X"),
        (robe, "M50 88 L36 88 C18 92 8 100 6 124 L50 124 X"),
        (lining, "M50 104 L36 104 L42 124 L50 124 X"),
        (GOLD, "M50 88 L35 88 L25 91 Q30 112 50 113 X"),
        (_SKIN, "M50 74 L43.5 74 Q44 87 30 89.5 Q35 107 50 108 X"),
        (_SHADE, "M50 74 L43.5 74 L43 81 Q46 84 50 84 X"),
        (WHITE, "O40 89 2 2 X O42.5 92.5 2 2 X O46 95 2 2 X"),
        (robe, "O50 98 3 4"),
        (_SKIN, "M50 36 Q44 46 32 50 L32 57 C32 70 43 79 50 79 X"),
        *_FACIAL_FEATURES,
        (BLACK, "M36.5 53.5 L42 53.5 L41 56.5 X"),
        (hair, "M37 50.5 Q41.5 47.5 46 50 L45.8 51 Q41.5 49.2 37 50.5 X"),
        (RED, "M50 70 Q48 68 44.5 71 Q47 75 50 75 X"),
        (GOLD, "O30.5 67 2.4 3.8 X"),
    )


def _build_king(robe: str, lining: str, hair: str) -> PathLayers:
    return (
        (hair, "M50 30 L28 34 C22 48 19 64 22 78 Q30 86 50 84 X"),
        (robe, _ROBE),
        (lining, "M50 88 L36 88 L38 124 L50 124 X"),
        (_SILVER, "M50 80 L32 80 C20 82 10 90 8 99 Q24 110 40 106 L50 96 X"),
        (BLACK, "O18 96 1.3 2.6 X O27 90 1.3 2.6 X O31 101 1.3 2.6 X"),
        (GOLD, "O50 113 6.5 6.5 O40 109 2.6 2.6 X"),
        (robe, "O50 113 3 3"),
        (_SKIN, _FACE),
        (hair, "M50 68 Q36 70 31 56 L29 56 C26 80 38 94 50 101 X"),
        (_SKIN, "M50 66 L40 68 Q42 78 50 78 X"),
        *_FACIAL_FEATURES,
        ("#b8483f", "O50 73 4.5 2"),
        (hair, "M50 66.5 C44 64 42 70 34 68 C37 76 46 74 50 70.5 X"),
        (hair, "M35 51 Q41 45.5 47 49.5 L46.5 52 Q41 49.5 35 51 X"),
        (lining, "M50 14 C36 14 28 22 28 36 L50 36 X"),
        (GOLD, "M50 7 L42 27 L34 14 L31 29 L20 18 L28 40 L50 40 X"),
        (GOLD, "O50 6 3.6 3.6 O34 13 2.8 2.8 X O20 17 2.8 2.8 X"),
        (BRASS, "M50 34 L26.5 35 L28.5 43 L50 42 X"),
        (WHITE, "O33 38.6 1.8 1.8 X O41 38.2 1.8 1.8 X"),
        (robe, "O50 38 2.8 2.8 M50 21 L47 26 L50 31 X"),
    )
