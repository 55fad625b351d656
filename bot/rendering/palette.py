"""The shared palette for pictures of a game in progress.

Pillow caches nearest-colour lookups in a palette. Reusing one palette therefore takes a third of
the time of choosing one for each picture.
"""

from functools import cache
from itertools import chain, product

from PIL import Image

from bot.rendering.canvas import WIDTH
from bot.rendering.cards import dim_sprite, render_card, render_card_back
from bot.rendering.faces import Face
from bot.rendering.felt import TABLE_HEIGHT, TableTheme, create_table_canvas
from bot.rendering.icons import Icon
from bot.rendering.seats import SeatPanel, StatusTag, TagStyle, draw_seats

_SAMPLE_FACES = {
    TableTheme.GREEN: [
        Face(n[0], n[1], is_trump) for n in ("KH", "QS", "JD") for is_trump in (False, True)
    ],
    TableTheme.VIOLET: [Face("6", color) for color in "RGBYW"],
}
_EMOJI_COLORS = list(product((0, 128, 255), repeat=3))  # for the emoji in names
_CARD_WIDTH = 116


@cache
def get_palette(theme: TableTheme) -> Image.Image:
    quantized = _render_sample(theme).quantize(256 - len(_EMOJI_COLORS), Image.Quantize.FASTOCTREE)
    palette = Image.new("P", (1, 1))
    palette.putpalette([*chain(*_EMOJI_COLORS), *(quantized.getpalette() or ())])
    # The first use allocates the lookup cache, which is not thread-safe, so do it here.
    Image.new("RGB", (1, 1)).quantize(palette=palette)
    return palette


def _render_sample(theme: TableTheme) -> Image.Image:
    """Render a sample of every element that a picture with `theme` can contain."""
    canvas = create_table_canvas(theme, TABLE_HEIGHT + 200)
    tags = [StatusTag("Tag", Icon.STAR, tone) for tone in TagStyle]
    plates = (
        SeatPanel(
            "Name",
            index or None,
            "6",
            index,
            index == 1,
            tags[index % len(tags)],
            "1",
            has_fools_cap=True,
        )
        for index in range(6)
    )
    draw_seats(canvas, tuple(plates), TABLE_HEIGHT, theme.back_color, rtl=False)
    for index, face in enumerate(_SAMPLE_FACES[theme]):
        x = (index + 0.5) * WIDTH / 6
        canvas.draw_sprite(render_card(face, _CARD_WIDTH), x, TABLE_HEIGHT / 2)
        canvas.draw_sprite(dim_sprite(render_card(face, _CARD_WIDTH)), x, TABLE_HEIGHT + 100)
    canvas.draw_sprite(render_card_back(theme.back_color, 72), 40, 150)
    canvas.draw_sprite(Image.new("RGBA", (60, 30), theme.line_color), WIDTH / 2, 145)
    return canvas.image
