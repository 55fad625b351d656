"""Text as an SVG path, from which the page draws the ranks of its cards."""

import pytest

from bot.rendering.text import build_text_path


@pytest.mark.parametrize("text", ["10", "K", "Д"])
def test_text_path_has_an_outline(text):
    """HarfBuzz swallows an exception in a drawing callback, which would leave the path empty."""
    path, width = build_text_path(text)
    assert path.startswith("M") and "L" in path and width > 0
