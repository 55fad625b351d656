import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.rendering.bidi import split_runs
from bot.rendering.graphemes import EMOJI_FONT, load_font, split_graphemes
from bot.rendering.text import MARGIN, get_initial, render_text, shape_line

FSI, PDI, LRM, RLM, ZWNJ = "\u2068", "\u2069", "\u200e", "\u200f", "\u200c"


def shape_glyphs(text):
    return [(glyph.font_name, glyph.id) for glyph in shape_line(split_graphemes(text)).glyphs]


def list_visual_runs(text):
    """Return the directional runs of `text` from left to right, each in logical order."""
    return ["".join(run.graphemes) for run in split_runs(split_graphemes(text))]


def test_persian_letters_are_joined_right_to_left():
    names = [load_font(name).glyph_to_string(glyph) for name, glyph in shape_glyphs("حکم")]
    # Unicode's presentation forms: a final meem, a medial keheh, an initial hah.
    assert names == ["uniFEE2", "uniFB91", "uniFEA3"]


def test_zwnj_breaks_joining_and_adds_no_glyph():
    assert shape_glyphs(f"بی{ZWNJ}بی") == shape_glyphs("بی") * 2 != shape_glyphs("بیبی")


@pytest.mark.parametrize(
    ("text", "expected_runs"),
    [
        ("Sara و نگار", ["Sara ", "و نگار"]),
        ("نگار و Sara", ["Sara", "نگار و "]),
        ("رایانه ۱۲", ["۱۲", "رایانه "]),
        ("برد 54%", ["%", "54", "برد "]),
        ("علی (Ali) رضا", [") رضا", "Ali", "علی ("]),
        ("+۱۴", ["+۱۴"]),
        (f"{FSI}Bob 2{PDI} با {FSI}10♥{PDI} زد.", [" زد.", "10♥", " با ", "Bob 2"]),
        (f"{RLM}Bob برد", [" برد", "Bob"]),
        (f"{LRM}{FSI}علی{PDI} 3 cards", ["علی", " 3 cards"]),
        (f"{FSI}never closed", ["never closed"]),
    ],
)
def test_mixed_direction_runs_are_in_visual_order(text, expected_runs):
    assert list_visual_runs(text) == expected_runs


def test_emoji_after_persian_name_is_on_its_left():
    assert shape_glyphs("مریم 🌸")[0] == shape_glyphs("🌸")[0]


@pytest.mark.parametrize("emoji", ["👩‍👩‍👧", "👨🏽‍💻", "🇮🇷", "1️⃣", "❤", "🏳️‍🌈"])
@pytest.mark.parametrize("template", ["{}", "Zoë{}", "علی{}رضا"])
def test_emoji_sequence_is_one_glyph(emoji, template):
    assert [name for name, _ in shape_glyphs(template.format(emoji))].count(EMOJI_FONT) == 1


def test_emoji_keep_their_colours():
    heart = render_text("❤", 40, "#ffffff")
    red, green, blue, alpha = heart.getpixel((heart.width // 2, heart.height // 2))
    assert alpha == 255 and red > 2 * max(green, blue)


@pytest.mark.parametrize("name", ["Ёжик", "Ґалина", "Nguyễn", "Γιώργος", "שרה", "ڕێبوار"])
def test_supported_scripts_are_not_transliterated(name):
    assert "".join(split_graphemes(name)) == name
    assert len(shape_glyphs(name)) >= len(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("𝓐𝓵𝓲", "Ali"),
        ("さくら", "Sakura"),
        ("김민수", "Gimminsu"),
        ("शर्मा", "Sharmaa"),
        ("꧁Ali꧂", "Ali"),
        ("\u202eevil", "evil"),
        ("@\u2060everyone", "@everyone"),
        ("two\nlines\0", "two lines"),
        ("Zoe\u0308", "Zoë"),
        ("<b>x", "<b>x"),
    ],
)
def test_unsupported_characters_are_transliterated_or_dropped(name, expected):
    assert shape_glyphs(name) == shape_glyphs(expected)


def test_untransliterable_names_render_differently():
    assert len(shape_glyphs("李小龙")) == 3
    assert shape_glyphs("李小龙") != shape_glyphs("王小明")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("🇮🇷🇷🇺", ["🇮🇷", "🇷🇺"]),
        ("\u0301\u200dx", ["x"]),
        (f"{RLM}\u0301x\u2060\u0301", [RLM, "x\u0301"]),
    ],
)
def test_split_graphemes_pairs_flags_and_drops_marks_without_a_base(text, expected):
    assert split_graphemes(text) == expected


def test_combining_marks_are_limited_per_grapheme():
    assert len(shape_glyphs("x" + "\u0301" * 300)) == 3


@pytest.mark.parametrize(("name", "side"), [("Maximilian Featherstone", -1), ("محمدحسین" * 3, 0)])
def test_a_long_name_ends_in_an_ellipsis(name, side):
    truncated = render_text(name, 26, "#ffffff", 120)
    assert 90 < truncated.width - 2 * MARGIN <= 120
    left = MARGIN if side == 0 else truncated.width - MARGIN - 12
    _, top, _, bottom = truncated.crop((left, 0, left + 12, truncated.height)).getbbox()
    assert bottom - top <= 6  # The region contains only the ellipsis.


@pytest.mark.parametrize(("name", "expected"), [("_ann_", "A"), ("🌸 مریم", "م"), ("🇮🇷🌸", "🇮🇷")])
def test_a_badge_shows_the_first_letter(name, expected):
    assert get_initial(name) == expected


SPECIAL_CHARACTERS = st.sampled_from(f"{FSI}{PDI}{RLM}{ZWNJ}\u200d\ufe0f\u202e\u0301(ل) 1🇮😀ß")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.characters() | SPECIAL_CHARACTERS, max_size=40).map("".join))
def test_any_text_fits_max_width(text):
    assert render_text(text, 26, "#ffffff", 100).width <= 101 + 2 * MARGIN
    assert shape_glyphs(get_initial(text))
