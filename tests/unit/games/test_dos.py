"""The text and buttons of DOS panels."""

from bot.games.definition import ForcedMove
from engine import Move
from tests.support.positions import (
    DOS,
    ENGLISH,
    build_position,
    build_roster,
    get_illegal_move_message,
    list_button_labels,
    parse_cards,
    render_panel_text,
    replace_hand,
)

ANN_HAND, BOB_HAND = "R1 R7 G5 B3 B6 Y10 Y10", "G1 G3 G4 G7 G8 Y1 W2"
CYRUS_HAND = "R3 R4 R6 R8 R9 R10 B1"


def build_game(*moves, hands=(ANN_HAND, BOB_HAND), **rules):
    """Build a game in which Ann moves first and the centre row is a red 5 and a blue 9."""
    return build_position("dos", hands, "R5 B9 Y8", moves, **rules)


def test_best_matches_are_listed_above_card_buttons():
    assert list_button_labels(DOS, build_game(), 0) == [
        ["🔵3+🔵6→🔵9 ★★", "🟢5→🔴5"],
        ["(🔴1)", "(🔴7)", "🟢5", "🔵3…"],
        ["🔵6…", "(🟡10)", "·"],
        ["Draw a card", "Dos!"],
    ]
    assert "★★ a bonus, and the others draw" in render_panel_text(DOS, build_game(), 0)


def test_dos_button_is_last_on_board_and_waiting_hand():
    assert list_button_labels(DOS, build_game(), None) == [["Dos!"]]
    assert list_button_labels(DOS, build_game(), 1)[-1] == ["(Draw a card)", "Dos!"]


def test_pass_button_label_depends_on_phase():
    assert list_button_labels(DOS, build_game("0 match G5 on R5"), 0)[-1][0] == "Finish turn"
    assert list_button_labels(DOS, build_game("0 match B3+B6 on B9"), 0)[-1][0] == "Go to bonus"
    assert (
        list_button_labels(DOS, build_game("0 match B3+B6 on B9", "0 pass"), 0)[-1][0]
        == "Give up bonus"
    )


def test_drawn_card_is_shown_only_to_its_holder():
    position = build_game("0 draw")
    assert "You drew 🟡8." in render_panel_text(DOS, position, 0)
    assert "🟡8" not in render_panel_text(DOS, position, 1) + render_panel_text(DOS, position, None)


def test_card_submenu_lists_only_matches_using_that_card():
    position = replace_hand(build_game(), 0, parse_cards("R1 R3 R4 G1 G4 G5 B6 Y8 W2"))
    rows = DOS.presenter.build_panel(position.view(0), build_roster(position)).button_rows
    (green_five_button,) = (button for row in rows for button in row if button.label == "🟢5…")
    *matches, last_row = list_button_labels(DOS, position, 0, green_five_button.submenu)
    assert [label for row in matches for label in row if "🟢5" not in label] == []
    assert sum(map(len, matches)) == 3
    assert last_row == ["Back", "Dos!"]


def test_forced_draw_pauses_but_forced_pass_does_not():
    matched_game = build_game("0 match G5 on R5", "0 match B3+B6 on B9")
    assert DOS.turn_rules.get_forced_move(matched_game.view(0)) == ForcedMove(
        Move("pass"), needs_delay=False
    )
    no_match_game = replace_hand(build_game(), 0, parse_cards("Y10 Y10 R7"))
    assert DOS.turn_rules.get_forced_move(no_match_game.view(0)) == ForcedMove(
        Move("draw"), needs_delay=True
    )


def test_dos_button_calls_if_exposed_else_catches_earliest_exposed_seat():
    initial_game = build_game(hands=(ANN_HAND, BOB_HAND, CYRUS_HAND))
    position = replace_hand(initial_game, 0, initial_game.hands[0], exposed=(None, 7, 4))
    assert DOS.turn_rules.get_exposure_steps(position.view(None)) == {1: 7, 2: 4}
    assert [str(DOS.turn_rules.get_call_or_catch(position.view(seat))) for seat in range(3)] == [
        "catch 2",
        "dos",
        "dos",
    ]
    assert DOS.turn_rules.get_call_or_catch(position.view(None)) is None
    assert DOS.turn_rules.get_call_or_catch(initial_game.view(0)) is None


def test_everyone_sees_an_exposed_seat_until_it_calls():
    position = replace_hand(build_game(), 0, parse_cards("R1 R7 G5")).play(0, "match G5 on R5")
    assert "Ann 🃏 · 2 cards · has not called Dos!" in render_panel_text(DOS, position, None)
    assert "call Dos before you are caught" in render_panel_text(DOS, position, 0)
    assert "has not called" not in render_panel_text(DOS, position.play(0, "dos"), None)


def test_round_score_stays_visible_for_first_turns_of_next_round():
    position = replace_hand(build_game(), 0, parse_cards("G5")).play(0, "match G5 on R5")
    for _ in range(4):
        for seat in (None, 0, 1):
            panel_text = render_panel_text(DOS, position, seat)
            assert "Ann goes out and scores 44 points." in panel_text
            assert "Scored from Bob: 🟢1 🟢3 🟢4 🟢7 🟢8 🟡1 🌈2" in panel_text
            assert "cards · 44 points" in panel_text
        seat = position.player
        position = position.play(seat, "draw")
        position = position.play(seat, DOS.turn_rules.get_timeout_move(position.view(seat)))
    assert "Scored" not in render_panel_text(DOS, position, None)


def test_final_round_announces_winner():
    finished_game = replace_hand(build_game(target=1), 0, parse_cards("G5")).play(
        0, "match G5 on R5"
    )
    assert render_panel_text(DOS, finished_game, None).endswith("Ann wins the game!")
    assert "🌈2" in render_panel_text(DOS, finished_game, None)
    assert DOS.presenter.format_score(finished_game.view(None), 0, ENGLISH) == "44 points"


def test_invalid_sum_error_shows_the_arithmetic():
    assert get_illegal_move_message(DOS, build_game(), 0, "match R1+R7 on B9").startswith(
        "1 and 7 make 8, not 9."
    )
    wild_game = replace_hand(build_game(), 0, parse_cards("R7 G5 B#"), row=parse_cards("R5 Y#"))
    assert "make 12, but a # counts at most 10" in get_illegal_move_message(
        DOS, wild_game, 0, "match R7+G5 on Y#"
    )
    assert "make 6 or more" in get_illegal_move_message(DOS, wild_game, 0, "match G5+B# on R5")
