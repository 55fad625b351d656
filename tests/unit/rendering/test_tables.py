import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from io import BytesIO
from itertools import combinations

import pytest
from PIL import Image, ImageChops

import engine
from bot.games.definition import Roster
from bot.games.dos import picture as dos
from bot.games.durak import picture as durak
from bot.i18n import Translator
from bot.rendering import Face, HandCard, Icon
from bot.rendering.canvas import Canvas
from bot.rendering.card_layout import lay_out_hand, lay_out_row
from bot.rendering.cards import INDEX_WIDTH_RATIO, SHADOW_PADDING, render_card
from bot.rendering.felt import TABLE_HEIGHT
from engine.cards import DOS_CARDS, DURAK_CARDS
from engine.dos.rules import DECK
from tests.support.paths import ROOT
from tests.support.pixels import (
    build_difference_mask,
    count_different_pixels,
    render_image,
    to_small_greyscale,
)

PLAYER_NAMES = ("Alice", "مریم 🌸", "Дмитрий", "Bob", "علی‌رضا", "Наташа")
GAME_TYPES = ("durak", "dos")


def deal_game(game_type, player_count=2, **record):
    return engine.replay(
        {"format": 1, "game": game_type, "players": player_count, "seed": "art", **record}
    )


def build_picture(game, seat, names=PLAYER_NAMES, language="en", **view_fields):
    roster = Roster(names[: game.players], Translator(language))
    view = replace(game.view(seat), **view_fields)
    return {"durak": durak, "dos": dos}[game.name].build_picture(view, roster)


def build_defence_position():
    """Build a game in which seat 0 must beat 7♣ and spades are trumps."""
    deck = "7C 6C 6S JC 8D 7S 9D 8H 10D 9H QD 10H AS"
    return deal_game("durak", deck=deck.split(), moves=["1 attack 7C"])


@pytest.mark.parametrize(("game_type", "player_count"), [("durak", 3), ("durak", 6), ("dos", 4)])
def test_picture_size_is_constant_throughout_game(game_type, player_count):
    game = deal_game(game_type, player_count)
    while not game.result and game.step < 120:
        seat = game.waiting_on[0]
        if game.step % 15 == 0:
            assert render_image(build_picture(game, None)).size == (720, 500)
            assert render_image(build_picture(game, seat, language="fa")).size == (720, 720)
            assert len(build_picture(game, seat).render_png()) < 50 * 1024
        game = game.play(seat, engine.suggest(game.view(seat), level="normal", seed=1))


@pytest.mark.parametrize("game_type", GAME_TYPES)
def test_visually_identical_views_give_equal_pictures(game_type):
    first, second = (
        build_picture(deal_game(game_type), 0),
        build_picture(deal_game(game_type), 0, step=9, turn=4, dealer=1),
    )
    assert len({first, second}) == 1
    assert first.render_png() == second.render_png()
    assert first != build_picture(deal_game(game_type), 1)


@pytest.mark.parametrize("game_type", GAME_TYPES)
@pytest.mark.parametrize("seat", [None, 0])
def test_picture_is_independent_of_opponents_hidden_cards(game_type, seat):
    game = deal_game(game_type, 3)
    swapped = copy(game)
    swapped.hands = (game.hands[0], game.hands[2], game.hands[1])
    assert build_picture(game, seat) == build_picture(swapped, seat)
    assert build_picture(game, 1) != build_picture(swapped, 1)


def test_picture_repr_omits_hand():
    assert repr(build_picture(deal_game("durak"), 0)) == repr(
        build_picture(deal_game("durak"), 0, hand=DURAK_CARDS[:6])
    )


def assert_corner_index_visible(image, placement):
    """Assert that the top-left corner of the card at `placement` is uncovered in `image`."""
    sprite = render_card(placement.card.face, placement.width, placement.is_uncovered)
    corner_box = (
        SHADOW_PADDING + 6,
        SHADOW_PADDING + 6,
        SHADOW_PADDING + round(placement.width * (INDEX_WIDTH_RATIO - 0.03)),
        SHADOW_PADDING + placement.width * 7 // 10,
    )
    left, top = round(placement.x - sprite.width / 2), round(placement.y - sprite.height / 2)
    actual = image.crop((left, top, left + sprite.width, top + sprite.height)).crop(corner_box)
    assert count_different_pixels(actual, sprite.convert("RGB").crop(corner_box)) < 12, placement


@pytest.mark.parametrize("card_count", [10, 11, 12, 13, 14, 26, 27, 39, 40, 51])
def test_large_durak_hand_shows_every_corner_index(card_count):
    picture = build_picture(deal_game("durak"), 0, hand=DURAK_CARDS[-card_count:], legal=())
    image, placements = render_image(picture), list(lay_out_hand(picture.hand, TABLE_HEIGHT))
    assert [s.card.face.rank + s.card.face.suit for s in placements] == list(
        DURAK_CARDS[-card_count:]
    )
    for placement in placements:
        assert_corner_index_visible(image, placement)


@pytest.mark.parametrize("cards", [DECK[:26], DECK[:27], DECK[::3], DECK[:106]], ids=len)
def test_large_dos_hand_shows_every_corner_index_and_copy_count(cards):
    picture = build_picture(deal_game("dos"), 0, hand=cards)
    image, placements = render_image(picture), list(lay_out_hand(picture.hand, TABLE_HEIGHT))
    rendered_cards = [
        s.card.face.suit + s.card.face.rank for s in placements for _ in range(s.copy_count)
    ]
    assert rendered_cards == list(cards)
    assert image.height < 1.5 * image.width
    for placement in placements:
        assert_corner_index_visible(image, placement)


def test_stack_of_duplicates_shows_copy_count():
    three_copies, two_copies = (
        render_image(build_picture(deal_game("dos"), 0, hand=DECK[start:60])) for start in (0, 1)
    )
    assert count_different_pixels(three_copies, two_copies) > 20


@pytest.mark.parametrize("card_count", [1, 3, 4, 5, 6, 11, 20, 26, 27, 41])
def test_long_centre_row_shows_every_corner_index(card_count):
    picture = build_picture(deal_game("dos", 4), 1, row=DOS_CARDS[:card_count])
    image, placements = render_image(picture), list(lay_out_row(picture.row))
    assert len(placements) == card_count
    for placement in placements:
        assert_corner_index_visible(image, placement)


@pytest.mark.parametrize("card_count", [1, 6, 9])
def test_every_suit_in_hand_is_visible_in_small_greyscale(card_count):
    picture = replace(
        build_picture(deal_game("durak"), 0), hand=(HandCard(Face("7", "S"), False),) * card_count
    )
    before = to_small_greyscale(render_image(picture))
    for position in range(card_count):
        hand = (
            *picture.hand[:position],
            HandCard(Face("7", "C"), False),
            *picture.hand[position + 1 :],
        )
        assert (
            count_different_pixels(
                before, to_small_greyscale(render_image(replace(picture, hand=hand)))
            )
            > 8
        )


@pytest.mark.parametrize("pair_count", [2, 3, 6])
def test_an_attack_card_shows_beneath_its_defence(pair_count):
    pair = (Face("6", "S"), Face("A", "S"))
    picture = replace(
        build_picture(deal_game("durak"), None), pairs=(pair,) * pair_count, placeholders=()
    )
    before = render_image(picture)
    for position in range(pair_count):
        pairs = (
            *picture.pairs[:position],
            (Face("7", "S"), pair[1]),
            *picture.pairs[position + 1 :],
        )
        assert count_different_pixels(before, render_image(replace(picture, pairs=pairs))) > 100


def test_the_dos_colours_differ_in_shape():
    def get_symbol_mask(colour):
        symbol = render_card(Face("5", colour), 132).convert("L").crop((16, 64, 54, 102))
        background = symbol.point(lambda _: symbol.getpixel((0, 0)))
        return build_difference_mask(symbol, background)

    for first, second in combinations("RGBYW", 2):
        assert count_different_pixels(get_symbol_mask(first), get_symbol_mask(second)) > 80, (
            first,
            second,
        )


@pytest.mark.parametrize(("rank", "is_underlined"), [("6", True), ("9", True), ("8", False)])
def test_six_and_nine_are_underlined(rank, is_underlined):
    assert (
        min(render_card(Face(rank, "B"), 100).getpixel((SHADOW_PADDING + 23, SHADOW_PADDING + 41)))
        > 200
    ) is is_underlined


def test_cards_that_beat_attack_are_marked_playable():
    hand = build_picture(build_defence_position(), 0).hand
    assert [h.face.rank + h.face.suit for h in hand if h.playable] == ["JC", "7S"]
    assert {h.playable for h in build_picture(build_defence_position(), 1).hand} == {None}


def test_a_playable_card_is_higher_and_lighter():
    picture = build_picture(deal_game("durak"), 0)
    hand_box = (0, TABLE_HEIGHT, 720, 720)
    empty, raised, dimmed = (
        render_image(replace(picture, hand=hand)).crop(hand_box).convert("L")
        for hand in ((), (HandCard(Face("7", "C"), True),), (HandCard(Face("7", "C"), False),))
    )
    assert (
        build_difference_mask(empty, raised).getbbox()[1] + 20
        < build_difference_mask(empty, dimmed).getbbox()[1]
    )
    assert raised.getextrema()[1] > dimmed.getextrema()[1] + 60


def test_after_a_draw_the_new_card_is_marked_and_nothing_is_dimmed():
    deck = "R1 B1 R3 B1 R3 B1 R3 B3 G3 B3 G3 B3 G3 B4 R9 G10 Y9"
    hand = build_picture(deal_game("dos", deck=deck.split(), moves=["1 draw"]), 1).hand
    assert hand[-1] == HandCard(Face("9", "Y"), playable=True, is_new=True)
    assert hand[0] == HandCard(
        Face("1", "R"), playable=True
    )  # With the drawn 9, it matches the 10.
    assert {(held.playable, held.is_new) for held in hand[1:-1]} == {(None, False)}


@pytest.mark.parametrize("player_count", range(2, 7))
def test_current_seat_highlight_is_visible_in_small_greyscale(player_count):
    game = deal_game("durak", player_count)
    baseline = to_small_greyscale(render_image(build_picture(game, None, waiting_on=())))
    highlights = [
        build_difference_mask(
            baseline,
            to_small_greyscale(render_image(build_picture(game, None, waiting_on=(seat,)))),
        )
        for seat in range(player_count)
    ]
    assert all(plate.histogram()[255] > 1500 for plate in highlights)
    assert not any(ImageChops.multiply(*pair).getbbox() for pair in combinations(highlights, 2))


def test_hand_picture_lists_viewer_first_then_clockwise():
    assert [p.name for p in build_picture(deal_game("durak", 4), 2).panels] == [
        *PLAYER_NAMES[2:4],
        *PLAYER_NAMES[:2],
    ]


def test_seat_tags_show_current_role():
    def get_tag_texts(game, seat, **view_fields):
        return [
            plate.tag and plate.tag.text
            for plate in build_picture(game, seat, **view_fields).panels
        ]

    assert get_tag_texts(build_defence_position(), None) == ["Defending", "Attacking"]
    assert get_tag_texts(build_defence_position(), 0) == ["Your move", "Attacking"]
    assert get_tag_texts(build_defence_position().play(0, "take"), None) == ["Taking", "Attacking"]
    assert get_tag_texts(build_defence_position(), None, places=(None, 1)) == ["Defending", "Out"]
    assert get_tag_texts(deal_game("dos"), None) == [None, "Playing"]
    assert build_picture(deal_game("dos"), None, exposed=(3, None)).panels[0].tag.icon is Icon.ALARM


@pytest.mark.parametrize(
    "fields",
    [
        {"has_fools_cap": True},
        {"is_computer": True},
        {"team": "2"},
        {"score": "57"},
        {"card_count": None},
    ],
)
def test_each_seat_field_changes_picture(fields):
    picture = build_picture(deal_game("durak", 6), None)
    modified = replace(picture, panels=(replace(picture.panels[0], **fields), *picture.panels[1:]))
    assert count_different_pixels(render_image(picture), render_image(modified)) > 150


def test_trump_suit_is_visible_when_stock_is_empty():
    spades, clubs = (
        render_image(
            build_picture(deal_game("durak"), None, stock=0, trump_card=DURAK_CARDS[position])
        )
        for position in (-1, 0)
    )
    assert count_different_pixels(spades, clubs) > 200


@pytest.mark.parametrize(
    "name", ["<b>x", "", "😀" * 64, "\u202eevil", "W" * 4000, "a" + "\u0336" * 500, "\u2068" * 900]
)
def test_unusual_name_stays_within_seat_label(name):
    game = deal_game("durak", 6)
    plain, unusual = (
        render_image(build_picture(game, None, names=(n, *PLAYER_NAMES[1:]))) for n in ("Ann", name)
    )
    left, top, right, bottom = build_difference_mask(plain, unusual).getbbox()
    assert right - left <= 228 and bottom - top <= 72


def test_concurrent_rendering_matches_sequential_rendering():
    pictures = [
        build_picture(deal_game(g, seed=str(n)), 0, names=(f"م{n}", "🎉"))
        for g in GAME_TYPES
        for n in range(4)
    ]
    with ThreadPoolExecutor(4) as pool:
        concurrent_pngs = list(pool.map(lambda picture: picture.render_png(), pictures))
    assert concurrent_pngs == [picture.render_png() for picture in pictures]


NO_SYSTEM_FONTS_SCRIPT = """
import sys
sys.modules["PIL._imagingft"] = None  # Pillow's binding to FreeType, Raqm and FriBiDi
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
from pathlib import Path
from tests.unit.rendering.test_tables import build_picture, deal_game
sys.stdout.buffer.write(build_picture(deal_game("durak", 6), 0, language="fa").render_png())
fonts = [Path(path) for path in opened if path.endswith((".ttf", ".otf", ".ttc"))]
assert [font.parts[-3:-1] for font in fonts] == [("rendering", "fonts")] * 3, fonts
maps = Path("/proc/self/maps")
assert not maps.exists() or not any(x in maps.read_text() for x in ("fribidi", "fontconfig"))
"""


def test_pictures_need_no_system_font_and_no_fribidi():
    root = ROOT
    subprocess_png = subprocess.check_output(
        [sys.executable, "-c", NO_SYSTEM_FONTS_SCRIPT], cwd=root
    )
    assert subprocess_png == build_picture(deal_game("durak", 6), 0, language="fa").render_png()


def test_png_is_valid_and_preserves_pixels():
    indexed_image = Image.effect_noise((33, 7), 80).convert("RGB").quantize(8)
    image = indexed_image.convert("RGB")
    expected = image.quantize(palette=indexed_image, dither=Image.Dither.NONE).convert("RGB")
    encoded = Canvas(image).encode_png(indexed_image)
    Image.open(BytesIO(encoded)).verify()
    assert Image.open(BytesIO(encoded)).convert("RGB").tobytes() == expected.tobytes()


@pytest.mark.parametrize("game", ["durak", "dos"])
def test_shared_palette_has_low_quantization_error(game, monkeypatch):
    picture = build_picture(deal_game(game, 4), 0)
    quantized = Image.open(BytesIO(picture.render_png())).convert("RGB")
    monkeypatch.setattr(Canvas, "encode_png", lambda canvas, _: canvas.image)
    errors = ImageChops.difference(quantized, picture.render_png()).convert("L").histogram()
    assert sum(errors[12:]) < sum(errors) / 100
