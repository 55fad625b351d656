from io import BytesIO

from PIL import Image, ImageChops


def render_image(picture):
    return Image.open(BytesIO(picture.render_png())).convert("RGB")


def to_small_greyscale(image):
    return image.convert("L").resize((320, image.height * 320 // image.width), Image.BOX)


def build_difference_mask(first, second):
    """Return a mask of the pixels that differ by more than palette quantization explains."""
    return ImageChops.difference(first, second).convert("L").point(lambda v: 255 * (v > 48))


def count_different_pixels(first, second):
    return build_difference_mask(first, second).histogram()[255]
