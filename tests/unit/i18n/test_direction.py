"""The visual order of Persian lines under the bidirectional algorithm that clients apply."""

from bot.i18n import Translator
from bot.rendering.bidi import split_runs
from tests.support.error_messages import format_error_message

PERSIAN = Translator("fa")


def to_visual_order(line):
    """Return the characters of `line` in display order, from left to right."""
    return "".join("".join(run.graphemes[:: -1 if run.rtl else 1]) for run in split_runs(line))


def is_right_to_left(line, *parts):
    indexes = [to_visual_order(line).index(part) for part in parts]
    return indexes == sorted(indexes, reverse=True)


def test_persian_line_starting_with_latin_name_is_right_to_left():
    line = PERSIAN.format_line(
        PERSIAN("{name} beats {attack} with {card}.", name="Ann", attack="7♣", card="10♣")
    )
    assert is_right_to_left(line, "Ann", "7♣", "10♣", ".")


def test_cards_stay_left_to_right_in_persian_line():
    assert "7♣ J♦ 10♥" in to_visual_order(
        PERSIAN.format_line(PERSIAN("Your cards: {cards}", cards="7♣ J♦ 10♥"))
    )
    assert "🔴3+🔵#" in to_visual_order(
        PERSIAN.format_line(PERSIAN("Your cards: {cards}", cards="🔴3+🔵#"))
    )


def test_name_list_in_persian_line_is_right_to_left():
    line = PERSIAN.format_line(
        PERSIAN("The duraks are {names}!", names=PERSIAN.join_items(["Ann", "Bob", "Cat"]))
    )
    assert is_right_to_left(line, "Ann", "Bob", "Cat", "!")


def test_command_stays_intact_in_persian_line():
    for code, command in (("no_table", "/play"), ("code_needed", "/join")):
        line = PERSIAN.format_line(format_error_message(code, {}, PERSIAN))
        assert command in line and command in to_visual_order(line)
    assert "/draw" in to_visual_order(
        PERSIAN.format_line(
            format_error_message("other_game", {"command": "/draw", "game": "x"}, PERSIAN)
        )
    )


def test_russian_line_with_persian_name_stays_left_to_right():
    translate = Translator("ru")
    line = to_visual_order(
        translate.format_line(translate("{name} attacks with {card}.", name="سارا", card="7♣"))
    )
    assert line.startswith("سارا"[::-1]) and line.endswith("7♣.")


def test_persian_line_omits_middle_dot_that_resembles_zero():
    assert "·" not in PERSIAN.format_line(f"Ann · {PERSIAN.format_number(6)}")
    assert Translator("ru").format_line("Аня · 6") == "Аня · 6"
