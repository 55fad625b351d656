"""Test that display names are sanitized and duplicate names are disambiguated."""

import re
import unicodedata

from tests.support.app_harness import AppHarness, get_plain_text


async def test_duplicate_and_blank_names_are_disambiguated_on_every_screen(harness):
    players = [harness.add_player(name) for name in ("Ann", "ann", "Ann 1", " ", "Computer")]
    await harness.create_lobby(*players, computers=1)
    screens = [harness.board]
    await players[0].send_command("/deal")
    screens += [harness.board, players[0].hand]
    await harness.finish_game()
    for screen in (*screens, harness.board):
        for name in ("Ann 2", "ann 3", "Ann 1", "Player", "Computer 1", "Computer 2"):
            assert name in get_plain_text(screen)


async def test_a_persian_line_stays_right_to_left_around_latin_names_and_cards(no_logged_errors):
    async with AppHarness(language="fa") as harness:
        ann, bob = harness.add_player("Ann"), harness.add_player("Bob")
        await harness.start_game(ann, bob)
        await harness.get_current_player().play_move()
        for line in filter(None, (*harness.board.lines, *ann.hand.lines)):
            assert line.startswith("\u200f")
            unisolated_text = re.sub("\u2068[^\u2068\u2069]*\u2069", "", line)
            assert not re.search(r"Ann|Bob|[0-9JQKA][♣♦♥♠]", unisolated_text)


async def test_persian_name_keeps_english_line_left_to_right(harness, bob):
    await harness.start_game(harness.add_player("سارا"), bob)
    for line in harness.board.lines:
        bidi_classes = (unicodedata.bidirectional(character) for character in line)
        assert (
            next((bidi_class for bidi_class in bidi_classes if bidi_class in ("L", "R", "AL")), "L")
            == "L"
        )
