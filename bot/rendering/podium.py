"""The picture of a tournament's podium."""

from dataclasses import dataclass

from PIL import Image

from bot.rendering.canvas import WIDTH, Canvas
from bot.rendering.colors import BLACK, BRASS, DARK_NAVY, GOLD, LIGHT_GRAY, WHITE
from bot.rendering.felt import TableTheme
from bot.rendering.icons import TROPHY, render_sprite
from bot.rendering.pen import render_rounded_rect
from bot.rendering.scores import draw_confetti
from bot.rendering.text import get_initial

MAX_PODIUM_STEPS = 4  # with more, no name would be legible
_HEIGHT, _FLOOR_Y = 640, 560
# The height, fill colour and border colour of the step for each rank.
_STEP_STYLES = {
    1: (210, GOLD, BRASS),
    2: (160, "#e3e8ef", "#97a3b3"),
    3: (122, "#eba56b", "#a9662f"),
}
_RLM = "\u200f"


@dataclass(frozen=True, slots=True)
class PodiumStep:
    rank: int  # 1, 2 or 3
    label: str  # the rank, in the language's digits
    name: str
    points: str


@dataclass(frozen=True, slots=True)
class PodiumPicture:
    title: str
    steps: tuple[PodiumStep, ...]  # in rank order
    footer: str
    rtl: bool

    def render_png(self) -> bytes:
        canvas = Canvas(Image.new("RGB", (WIDTH, _HEIGHT), TableTheme.GREEN.cloth), self.rtl)
        # The confetti stays above the players' badges and clear of the winner's trophy.
        draw_confetti(canvas, center_margin=80, top=112, height=110)
        # The winner is in the centre, with the others on alternating sides.
        steps = (*self.steps[1::2][::-1], *self.steps[::2])
        width = min(224, (WIDTH - 32) // max(1, len(steps)))
        for index, step in enumerate(steps):
            _draw_step(canvas, step, WIDTH / 2 + width * (index - (len(steps) - 1) / 2), width - 8)
        for y, height, background in (
            (44, 96, TableTheme.GREEN.cloth_edge),
            (_FLOOR_Y + 44, 88, DARK_NAVY),
        ):
            canvas.draw_sprite(
                render_rounded_rect(WIDTH + 8, height, 0, background, BRASS, 4), WIDTH / 2, y
            )
        canvas.draw_text(
            _RLM * self.rtl + self.title, WIDTH / 2, 45, 38, WHITE, max_width=WIDTH - 60
        )
        canvas.draw_text(
            _RLM * self.rtl + self.footer, WIDTH / 2, _FLOOR_Y + 42, 28, LIGHT_GRAY, max_width=680
        )
        return canvas.encode_png()


def _draw_step(canvas: Canvas, step: PodiumStep, x: float, width: int) -> None:
    height, fill, border = _STEP_STYLES[step.rank]
    top = _FLOOR_Y - height
    canvas.draw_sprite(
        render_rounded_rect(width, height + 30, 18, fill, border, 5), x, top + (height + 30) / 2
    )
    canvas.draw_text(step.label, x, top + height * 0.36, height * 0.44, BLACK)
    canvas.draw_text(step.points, x, top + height * 0.76, 32, BLACK, max_width=width - 20)
    canvas.draw_text(step.name, x, top - 30, 32, WHITE, max_width=width)
    size = 156 if step.rank == 1 else 96
    y = top - 62 - size / 2
    canvas.draw_sprite(render_rounded_rect(size, size, size // 2, DARK_NAVY, border, 4), x, y)
    if step.rank == 1:
        canvas.draw_sprite(render_sprite(TROPHY, 100), x, y)
    else:
        canvas.draw_text(get_initial(step.name), x, y, 46, fill)
