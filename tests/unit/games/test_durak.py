"""The text and buttons of Durak panels."""

from tests.support.positions import (
    DURAK,
    ENGLISH,
    build_position,
    build_roster,
    get_illegal_move_message,
    list_button_labels,
    parse_cards,
    render_panel_text,
    replace_hand,
)

ANN_HAND, BOB_HAND = "7C 7D 9D QS KS 6H", "8C JC 7H 10D 7S AH"
OTHER_HANDS = ["9C 6D 6S 8S 9S 10S", "10C QC KC AC JD QD", "6C 8D KD AD JS AS"]


def build_game(*moves, player_count=2, **rules):
    """Build a game in which hearts are trumps and Ann leads."""
    return build_position(
        "durak", [ANN_HAND, BOB_HAND, *OTHER_HANDS][:player_count], "9H", moves, **rules
    )


def test_the_defenders_hand_shows_the_whole_table():
    position = build_game("0 attack 7C", "1 defend JC on 7C", "0 attack 7D")
    panel = DURAK.presenter.build_panel(position.view(1), build_roster(position))
    assert (*panel.seat_lines, panel.log_lines[-1].text, *panel.card_lines, panel.prompt) == (
        "Trump: ♥ · Stock: 24, bottom card 9♥",
        "Ann 🃏 · 4 cards · attacks",
        "Bob (you) · 5 cards · defends",
        "Ann throws in 7♦.",
        "Table (2 of 6): J♣ on 7♣ | 7♦",
        "Your cards: 8♣ 10♦ 7♥ A♥ 7♠",
        "Your move: beat 7♦, or take.",
    )


def test_card_buttons_keep_their_positions_between_turns():
    assert list_button_labels(DURAK, build_game(), 1) == [
        ["(8♣)", "(J♣)", "(10♦)"],
        ["(7♥)", "(A♥)", "(7♠)"],
        ["(Take)"],
    ]
    assert list_button_labels(DURAK, build_game("0 attack 7C"), 1) == [
        ["8♣", "J♣", "(10♦)"],
        ["7♥", "A♥", "(7♠)"],
        ["Take"],
    ]


def test_a_played_card_leaves_a_gap():
    position = build_game("0 attack 7C", "1 defend 8C on 7C")
    assert list_button_labels(DURAK, position, 1, initial_hand=parse_cards(BOB_HAND))[0] == [
        "·",
        "(J♣)",
        "(10♦)",
    ]


def test_a_trump_that_could_beat_or_transfer_offers_both():
    position = build_game("0 attack 7C", transfer=True)
    assert list_button_labels(DURAK, position, 1)[:2] == [
        ["8♣", "J♣", "(10♦)"],
        ["7♥…", "A♥", "↪7♠"],
    ]
    assert list_button_labels(DURAK, position, 1, "7H") == [["7♥ on 7♣"], ["Transfer 7♥"], ["Back"]]


def test_trump_submenu_offers_show_when_rule_is_enabled():
    position = build_game("0 attack 7C", transfer=True, show_trump=True)
    choices = [label for row in list_button_labels(DURAK, position, 1, "7H") for label in row]
    assert choices == ["7♥ on 7♣", "Transfer 7♥", "Show 7♥", "Back"]
    assert "7♥" in render_panel_text(DURAK, position.play(1, "show 7H"), None)
    assert "7♥" not in render_panel_text(DURAK, position, None)


def test_a_transfer_names_the_next_defender():
    assert "makes Cyrus defend" in render_panel_text(
        DURAK, build_game("0 attack 7C", player_count=3, transfer=True), 1
    )
    assert "makes Ann defend" in render_panel_text(
        DURAK, build_game("0 attack 7C", transfer=True), 1
    )


def test_a_card_with_two_targets_offers_each():
    position = build_game("0 attack 7C", "0 attack 7D", throw_in="free")
    assert list_button_labels(DURAK, position, 1, "AH")[:2] == [["A♥ on 7♣"], ["A♥ on 7♦"]]


def test_the_last_bout_is_shown_even_to_the_player_who_ended_it():
    after_take = build_game("0 attack 7C", "1 take", "0 attack 7D", "0 pass")
    assert "Last bout: Bob picks up 7♣ 7♦." in render_panel_text(DURAK, after_take, 0)
    after_defence = build_game("0 attack 7C", "1 defend 8C on 7C", "0 pass")
    assert "Discarded: 7♣ 8♣." in render_panel_text(DURAK, after_defence, 0)


def test_blocked_throw_in_mentions_free_throw_in_rule():
    assert "Free throw-ins" in render_panel_text(DURAK, build_game("0 attack 7C"), 0)
    assert "Free throw-ins" not in render_panel_text(DURAK, build_game("0 attack 9D"), 0)
    assert "without waiting" in render_panel_text(
        DURAK, build_game("0 attack 7C", throw_in="free"), 0
    )
    message = get_illegal_move_message(DURAK, build_game("0 attack 7C"), 0, "attack 7D")
    assert "one card at a time under these rules" in message
    assert "Free throw-ins" in message


def test_non_neighbour_at_five_seats_is_told_why_it_cannot_attack():
    position = build_game("0 attack QS", player_count=5)
    assert "Only neighbours attack here. The house rule “All attack”" in render_panel_text(
        DURAK, position, 3
    )
    assert "neighbours" not in render_panel_text(DURAK, position, 4)


def test_panel_shows_teams_and_that_partner_defends():
    panel_text = render_panel_text(DURAK, build_game("0 attack 7C", player_count=4, teams=True), 3)
    assert "Bob · team 2 · 6 cards · defends" in panel_text
    assert "Your partner defends" in panel_text


def test_invalid_defence_error_lists_what_beats_the_card():
    assert get_illegal_move_message(DURAK, build_game("0 attack 7C"), 1, "defend 10D on 7C") == (
        "10♦ does not beat 7♣. Play a higher ♣ or any trump ♥, or take."
    )


def test_timeout_move_leads_lowest_non_trump_or_takes():
    assert str(DURAK.turn_rules.get_timeout_move(build_game().view(0))) == "attack 7C"
    assert str(DURAK.turn_rules.get_timeout_move(build_game("0 attack 7C").view(1))) == "take"


def test_the_durak_is_named_and_deals_next():
    endgame = replace_hand(build_game(), 0, parse_cards("7C"), stock=(), dealer=1)
    finished_game = endgame.play(0, "attack 7C").play(1, "take")
    assert render_panel_text(DURAK, finished_game, None).endswith("Bob is the durak!")
    assert DURAK.turn_rules.get_next_dealer(finished_game.view(None)) == 1
    assert [
        DURAK.presenter.format_score(finished_game.view(None), seat, ENGLISH) for seat in (0, 1)
    ] == [
        "",
        "7 cards left",
    ]
    assert [
        DURAK.turn_rules.get_finish_position(finished_game.view(None), seat) for seat in (0, 1)
    ] == [1, None]


def test_next_seat_deals_after_drawn_game():
    endgame = replace_hand(
        replace_hand(build_game(), 0, parse_cards("7C"), stock=()), 1, parse_cards("8C")
    )
    finished_game = endgame.play(0, "attack 7C").play(1, "defend 8C on 7C")
    assert render_panel_text(DURAK, finished_game, None).endswith(
        "A draw: nobody is left holding cards."
    )
    assert DURAK.turn_rules.get_next_dealer(finished_game.view(None)) == 0
