"""The pictures of a finished game and of a leaderboard."""

from dataclasses import dataclass
from functools import cache, lru_cache

from PIL import Image

from bot.rendering.canvas import END, START, WIDTH, Canvas, rotate_sprite
from bot.rendering.cards import render_card
from bot.rendering.colors import (
    BLACK,
    BRASS,
    CORAL,
    DARK_NAVY,
    GOLD,
    LIGHT_GRAY,
    MINT,
    RED,
    SLATE,
    WHITE,
)
from bot.rendering.faces import Face
from bot.rendering.felt import TableTheme
from bot.rendering.icons import PIPS, TROPHY, Icon, render_fools_cap, render_icon, render_sprite
from bot.rendering.pen import render_rounded_rect
from bot.rendering.text import MARGIN, render_text

_MEDAL_COLORS = {1: (GOLD, BRASS), 2: ("#e3e8ef", "#97a3b3"), 3: ("#eba56b", "#a9662f")}
_RLM = "\u200f"


@dataclass(frozen=True, slots=True)
class ResultRow:
    finish_position: int
    label: str  # `finish_position`, in the language's digits
    name: str
    detail: str
    rating_change: str  # such as "+12", or empty
    is_durak: bool


@dataclass(frozen=True, slots=True)
class ResultPicture:
    title: str
    rows: tuple[ResultRow, ...]
    rtl: bool
    rank_labels: str = "JQKA"  # printed on the banner's cards

    def render_png(self) -> bytes:
        step = 104 if len(self.rows) <= 3 else 88
        has_durak = any(row.is_durak for row in self.rows)
        banner = _render_result_banner(has_durak, self.rank_labels)
        height = banner.height + 30 + step * len(self.rows)
        canvas = create_titled_canvas(banner, self.title, height, self.rtl)
        # If everyone shares first place, nobody has won.
        has_winner = has_durak or any(row.finish_position > 1 for row in self.rows)
        for index, row in enumerate(self.rows):
            y = banner.height + 15 + step * (index + 0.5)
            self._draw_row(
                canvas,
                row,
                y,
                step - 10,
                has_winner and row.finish_position == 1 and not row.is_durak,
            )
        return canvas.encode_png()

    def _draw_row(
        self, canvas: Canvas, row: ResultRow, y: float, height: int, is_winner: bool
    ) -> None:
        background, border = (
            (GOLD, WHITE) if is_winner else ("#4d1f2b", RED) if row.is_durak else (SLATE, None)
        )
        text_color, detail_color = (BLACK, BLACK) if is_winner else (WHITE, LIGHT_GRAY)
        canvas.draw_sprite(
            render_rounded_rect(WIDTH - 40, height, 22, background, border, 3), WIDTH / 2, y
        )
        if row.is_durak:
            canvas.draw_sprite(render_fools_cap(62), 70, y - 1)
        elif is_winner:
            canvas.draw_sprite(render_rounded_rect(58, 58, 29, BLACK), 70, y)
            canvas.draw_sprite(render_icon(Icon.CROWN, 36, GOLD), 70, y - 1)
        else:
            _draw_rank(canvas, row.finish_position, row.label, 70, y, 54)
        end = WIDTH - 40
        if row.rating_change:
            canvas.draw_sprite(render_rounded_rect(92, 44, 22, DARK_NAVY), end, y, END)
            change_color = (
                CORAL
                if set(row.rating_change) & set("-−")
                else MINT
                if "+" in row.rating_change
                else LIGHT_GRAY
            )
            canvas.draw_text(row.rating_change, end - 46, y, 28, change_color, max_width=78)
            end -= 106
        if row.detail:
            canvas.draw_text(
                _RLM * self.rtl + row.detail, 118, y + 20, 24, detail_color, START, end - 118
            )
        canvas.draw_text(row.name, 118, y - 15 * bool(row.detail), 34, text_color, START, end - 118)


@dataclass(frozen=True, slots=True)
class LeaderboardRow:
    rank: int
    label: str  # the rank, in the language's digits
    name: str
    cells: tuple[str, ...]
    is_highlighted: bool  # the requesting user's row


@dataclass(frozen=True, slots=True)
class LeaderboardPicture:
    title: str
    headings: tuple[str, ...]  # one for each of a row's cells
    rows: tuple[LeaderboardRow, ...]
    rtl: bool

    def render_png(self) -> bytes:
        step = 68 if len(self.rows) <= 6 else 56
        canvas = create_titled_canvas(
            render_title_banner(), self.title, 160 + step * max(2, len(self.rows)), self.rtl
        )
        columns = self._lay_out_columns()
        for heading, (x, width) in zip(self.headings[::-1], columns[::-1], strict=False):
            canvas.draw_text(heading, x, 122, 22, LIGHT_GRAY, max_width=width)
        name_width = min((x - width / 2 for x, width in columns), default=WIDTH - 30) - 98
        for index, row in enumerate(self.rows):
            y = 148 + step * (index + 0.5)
            text_color = BLACK if row.is_highlighted else WHITE
            background = (GOLD, WHITE, 3) if row.is_highlighted else (SLATE, None, 0)
            canvas.draw_sprite(
                render_rounded_rect(WIDTH - 28, step - 6, 16, *background), WIDTH / 2, y
            )
            _draw_rank(canvas, row.rank, row.label, 50, y, 42, text_color)
            canvas.draw_text(row.name, 86, y, 29, text_color, START, name_width)
            for column, (cell, (x, width)) in enumerate(zip(row.cells, columns, strict=False)):
                canvas.draw_text(
                    cell,
                    x,
                    y,
                    27,
                    text_color if row.is_highlighted or column else GOLD,
                    max_width=width,
                )
        return canvas.encode_png()

    def _lay_out_columns(self) -> list[tuple[float, float]]:
        """Return each column's centre x and width, sized to its text within a maximum total."""
        column_count = max((len(row.cells) for row in self.rows), default=len(self.headings))
        preferred_widths = []
        for offset in range(1, column_count + 1):
            texts = [(row.cells[-offset], 27) for row in self.rows if len(row.cells) >= offset]
            texts += [(heading, 22) for heading in self.headings[::-1][offset - 1 : offset]]
            max_width = max(render_text(text, size, WHITE).width for text, size in texts)
            preferred_widths.append(min(140, max(56, max_width - 2 * MARGIN)))
        scale = min(1, (420 - 16 * column_count) / max(1, sum(preferred_widths)))
        columns, end = [], WIDTH - 30.0
        for preferred_width in preferred_widths:
            width = round(preferred_width * scale)
            columns.append((end - width / 2, float(width)))
            end -= width + 16
        return columns[::-1]


def _draw_rank(
    canvas: Canvas, rank: int, label: str, x: float, y: float, size: int, text_color: str = WHITE
) -> None:
    if rank in _MEDAL_COLORS:
        canvas.draw_sprite(
            render_rounded_rect(size, size, size // 2, *_MEDAL_COLORS[rank], 4), x, y
        )
        text_color = BLACK
    canvas.draw_text(label, x, y, size * 0.6, text_color, max_width=size + 16)


def create_titled_canvas(banner: Image.Image, title: str, height: int, rtl: bool) -> Canvas:
    image = Image.new("RGB", (WIDTH, height), DARK_NAVY)
    image.paste(banner)
    canvas = Canvas(image, rtl)
    canvas.draw_text(
        _RLM * rtl + title, WIDTH / 2, banner.height - 46, 38, WHITE, max_width=WIDTH - 120
    )
    return canvas


@cache
def render_title_banner() -> Image.Image:
    """Render the banner on which a title is drawn."""
    canvas = Canvas(Image.new("RGB", (WIDTH, 92), TableTheme.GREEN.cloth_edge))
    for x, suit in ((32, "S"), (WIDTH - 32, "H")):
        canvas.draw_sprite(render_sprite(((GOLD, PIPS[suit]),), 26), x, 46)
    canvas.draw_sprite(render_rounded_rect(WIDTH + 8, 92, 0, None, BRASS, 4), WIDTH / 2, 46)
    return canvas.image


def draw_confetti(canvas: Canvas, center_margin: int, top: int, height: int) -> None:
    """Draw confetti in a horizontal band, except within `center_margin` of the centre."""
    for index in range(22):
        x = 24 + 32 * index
        if abs(x - WIDTH / 2) > center_margin:
            pip = ((GOLD, CORAL, WHITE, MINT, GOLD)[index % 5], PIPS["CDHS"[index % 4]])
            sprite = rotate_sprite(render_sprite((pip,), 16 + index * 7 % 12), index * 53 % 80 - 40)
            canvas.draw_sprite(sprite, x, top + index * 43 % height)


@lru_cache(maxsize=4)
def _render_result_banner(has_durak: bool, rank_labels: str) -> Image.Image:
    """Render the title banner below confetti and a trophy, or the fool's cap if `has_durak`."""
    canvas = Canvas(Image.new("RGB", (WIDTH, 232), TableTheme.GREEN.cloth))
    draw_confetti(canvas, center_margin=190, top=22, height=100)
    for x, rank, suit, rank_label in zip(
        (-142, -88, 88, 142), "JQKA", "CHDS", rank_labels, strict=True
    ):
        card_image = render_card(Face(rank, suit, rank_label=rank_label), 72)
        canvas.draw_sprite(rotate_sprite(card_image, x / 8), WIDTH / 2 + x, 66 + abs(x) / 5)
    canvas.draw_sprite(render_rounded_rect(150, 150, 75, DARK_NAVY, BRASS, 4), WIDTH / 2, 82)
    canvas.draw_sprite(
        render_fools_cap(108) if has_durak else render_sprite(TROPHY, 96),
        WIDTH / 2,
        74 if has_durak else 82,
    )
    canvas.image.paste(render_title_banner(), (0, 140))
    return canvas.image
