"""The canvas on which a picture is composited from sprites and text."""

from io import BytesIO

from PIL import Image

from bot.rendering.text import MARGIN, render_text

# Phones show a picture about 320 points wide, so the minimum font size is 22 pixels.
WIDTH = 720
START, MIDDLE, END = 0.0, 0.5, 1.0
_PALETTE_SIZE = 128
_PNG_COMPRESS_LEVEL = 2  # level 1 is 30% larger; higher levels are slower and gain little


class Canvas:
    """Positions sprites by their vertical centre. If `mirrored`, x is measured from the right."""

    def __init__(self, image: Image.Image, mirrored: bool = False) -> None:
        self.image, self._mirrored = image, mirrored

    def draw_sprite(self, sprite: Image.Image, x: float, y: float, anchor: float = MIDDLE) -> None:
        left = x - sprite.width * anchor
        if self._mirrored:
            left = self.image.width - left - sprite.width
        top_left = round(left), round(y - sprite.height / 2)
        if self.image.mode == "RGBA":
            self.image.alpha_composite(sprite, top_left)
        else:
            self.image.paste(sprite, top_left, sprite)

    def draw_text(
        self,
        text: str,
        x: float,
        y: float,
        size: float,
        color: str,
        anchor: float = MIDDLE,
        max_width: float = WIDTH,
    ) -> int:
        """Draw one line of `text`, shrunk or truncated to `max_width`, and return its width."""
        text_image = render_text(text, size, color, max_width)
        self.draw_sprite(text_image, x + MARGIN * (2 * anchor - 1), y, anchor)
        return text_image.width - 2 * MARGIN

    def encode_png(self, palette: Image.Image | None = None) -> bytes:
        """Encode the image as an indexed PNG. The default `palette` comes from sampled pixels."""
        image = self.image
        if not palette:
            sample = image.resize((image.width // 4, image.height // 4), Image.Resampling.NEAREST)
            palette = sample.quantize(_PALETTE_SIZE, Image.Quantize.FASTOCTREE)
        indexed_image = image.quantize(palette=palette, dither=Image.Dither.NONE)
        output = BytesIO()
        indexed_image.save(output, "PNG", compress_level=_PNG_COMPRESS_LEVEL)
        return output.getvalue()


def create_canvas(width: int, height: int, mirrored: bool = False) -> Canvas:
    return Canvas(Image.new("RGBA", (width, height)), mirrored)


def rotate_sprite(sprite: Image.Image, degrees: float) -> Image.Image:
    """Return `sprite` rotated clockwise about its centre by `degrees`."""
    if not degrees:
        return sprite
    # Nearest-neighbour rotation at double size is faster than Pillow's interpolated rotation.
    upscaled = sprite.convert("RGBa").resize(
        (2 * sprite.width, 2 * sprite.height), Image.Resampling.NEAREST
    )
    return upscaled.rotate(-degrees, expand=True).reduce(2).convert("RGBA")
