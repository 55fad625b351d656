"""Panel invariants, checked over random games, all house rules and every language."""

import re
from functools import cache
from random import Random

import pytest

from bot.core.screen import MAX_BUTTON_ROWS, MAX_BUTTONS_PER_ROW
from bot.core.text import get_utf16_length
from bot.games.card_text import format_card
from bot.games.definition import SPACER_BUTTON
from bot.games.keyboard_layout import MAX_ROW_WIDTH, get_display_width
from bot.i18n import LANGUAGES, Translator
from engine import IllegalMove, Move
from engine.cards import DOS_CARDS, DURAK_CARDS, sort_cards
from engine.dos import Phase
from engine.dos.rules import DECK
from engine.errors import ERROR_MESSAGES
from tests.support.positions import (
    DOS,
    DURAK,
    LONG_NAMES,
    build_position,
    build_roster,
    list_panel_lines,
    parse_cards,
    replace_hand,
    sample_positions,
)

parametrize_games = pytest.mark.parametrize("definition", [DURAK, DOS], ids=["durak", "dos"])
parametrize_languages = pytest.mark.parametrize(
    "translate", list(map(Translator, LANGUAGES)), ids=list(LANGUAGES)
)


@cache
def get_sample_positions(definition):
    return sample_positions(definition, seed=1, probability=0.025 if definition is DURAK else 0.1)


def assert_valid_buttons(rows, view):
    buttons = [button for row in rows for button in row if button is not SPACER_BUTTON]
    assert len(rows) <= (1 if view.seat is None else MAX_BUTTON_ROWS)
    for row in rows:
        assert 1 <= len(row) <= MAX_BUTTONS_PER_ROW
        assert len(row) * max(get_display_width(button.label) for button in row) <= MAX_ROW_WIDTH, (
            row
        )
    assert len({button.label for button in buttons}) == len(buttons)
    for button in buttons:
        assert re.fullmatch("[A-Za-z0-9]{0,12}", button.submenu)
        assert button.is_enabled == (button.move is None or button.move in view.legal)


def traverse_submenus(definition, game, seat, translate):
    """Validate every submenu and return the maximum number of clicks that any move needs."""
    view, players = game.view(seat), build_roster(game, translate, LONG_NAMES)
    root_panel = definition.presenter.build_panel(view, players)
    depths, tap_counts, queue = {"": 1}, {}, [""]
    for submenu in queue:
        panel = definition.presenter.build_panel(view, players, submenu)
        assert not submenu or panel != root_panel
        assert_valid_buttons(panel.button_rows, view)
        assert get_utf16_length("\n".join(list_panel_lines(panel))) < 1700
        assert panel.prompt
        if definition is DOS and not game.result:
            assert panel.button_rows[-1][-1].is_call_or_catch
            assert len(panel.button_rows[-1]) == (1 if seat is None else 2)
        for button in (
            button
            for row in panel.button_rows
            for button in row
            if button.is_enabled and not button.is_call_or_catch
        ):
            if button.move:
                tap_counts.setdefault(button.move, depths[submenu])
            elif button.submenu not in depths:
                depths[button.submenu] = depths[submenu] + 1
                queue.append(button.submenu)
    assert set(tap_counts) == {
        move for move in view.legal if move.verb not in definition.call_or_catch_verbs
    }
    return max(tap_counts.values(), default=0)


@parametrize_games
@parametrize_languages
def test_every_legal_move_has_button_within_layout_limits(definition, translate):
    for game in get_sample_positions(definition):
        for seat in {None, 0, *game.waiting_on}:
            traverse_submenus(definition, game, seat, translate)


@parametrize_languages
@pytest.mark.parametrize("hand_size", [1, 20, 21, 30, 31, 45, 46])
def test_every_card_is_reachable_in_durak_hand_of_any_size(hand_size, translate):
    hands = ["6C 6D 6H 6S 7C 8C", "AC AD AH AS KC KD"]
    initial_game = build_position("durak", hands, "2S", deck=52, transfer=True, throw_in="free")
    hand = tuple(card for card in DURAK_CARDS if card not in initial_game.hands[0])[-hand_size:]
    assert traverse_submenus(DURAK, replace_hand(initial_game, 0, hand), 0, translate) <= 2 + (
        hand_size > 45
    )
    attacked = initial_game.play(0, "attack 6C").play(0, "attack 6D").play(0, "attack 6H")
    assert traverse_submenus(DURAK, replace_hand(attacked, 1, hand), 1, translate) <= 3 + (
        hand_size > 45
    )
    assert (
        get_utf16_length(
            DURAK.presenter.format_hand(replace_hand(initial_game, 0, hand).view(0), translate)
        )
        <= 190
    )


@parametrize_languages
@pytest.mark.parametrize(
    ("hand_size", "row_size", "phase", "max_taps"),
    [
        *((30, 10, phase, 8) for phase in Phase),
        (45, 4, Phase.DRAWN, 24),
        (7, 60, Phase.START, 12),
    ],
)
def test_every_match_is_reachable_in_dos_hand_of_any_size(
    hand_size, row_size, phase, max_taps, translate
):
    deck = Random(hand_size).sample(DECK, len(DECK))
    hand, row = sort_cards(deck[:hand_size]), sort_cards(deck[hand_size : hand_size + row_size])
    game = replace_hand(build_position("dos", ["", ""]), 0, hand, row=row, phase=phase, bonuses=1)
    assert traverse_submenus(DOS, game, 0, translate) <= max_taps


@parametrize_languages
def test_the_whole_dos_deck_fits_an_alert(translate):
    game = replace_hand(build_position("dos", ["", ""]), 0, DECK)
    assert get_utf16_length(DOS.presenter.format_hand(game.view(0), translate)) <= 190


@parametrize_games
@pytest.mark.parametrize("submenu", ["nonsense", "9", "p99", "r0c0p7", "r99", "2C", "layp9", "p"])
def test_unknown_or_stale_submenu_falls_back_to_root_panel(definition, submenu):
    for game in get_sample_positions(definition)[:40]:
        view = game.view(game.waiting_on[0] if game.waiting_on else 0)
        if submenu not in view.hand:
            assert definition.presenter.build_panel(
                view, build_roster(game), submenu
            ) == definition.presenter.build_panel(view, build_roster(game))


@parametrize_games
def test_the_board_names_no_hidden_card(definition):
    deck = DURAK_CARDS if definition is DURAK else DOS_CARDS
    for game in get_sample_positions(definition):
        public_cards = {card for event in game.log for card in (*event.move.cards, event.move.on)}
        if definition is DURAK:
            public_cards |= {game.trump_card, *(card for pair in game.table for card in pair)}
        else:
            scored_hands = game.last_round.hands if game.last_round else ()
            public_cards |= {*game.row, *(card for hand in scored_hands for card in hand)}
        panel = definition.presenter.build_panel(game.view(None), build_roster(game))
        board_text = "\n".join(
            [
                *list_panel_lines(panel),
                *(entry.text for entry in panel.log_lines),
                *(button.label for row in panel.button_rows for button in row),
            ]
        )
        mentioned_cards = {
            card for card in deck if re.search(re.escape(format_card(card)) + r"(?!\d)", board_text)
        }
        assert mentioned_cards <= public_cards


@parametrize_games
def test_finished_game_has_no_buttons(definition):
    finished = [game for game in get_sample_positions(definition) if game.result]
    assert finished
    for game in finished:
        assert not any(
            definition.presenter.build_panel(game.view(s), build_roster(game)).button_rows
            for s in (None, 0, 1)
        )


@parametrize_games
@parametrize_languages
def test_each_legal_move_has_its_own_label(definition, translate):
    for game in get_sample_positions(definition):
        for view in map(game.view, range(game.players)):
            assert len(
                {
                    definition.presenter.format_move_label(view, move, translate)
                    for move in view.legal
                }
            ) == len(view.legal)
            assert (
                definition.tutorial.format_tip(view, translate) or view.seat not in view.waiting_on
            )
        assert all(
            definition.presenter.format_event(event, build_roster(game, translate))
            for event in game.log
        )


@parametrize_games
def test_the_fallback_and_a_forced_move_are_legal(definition):
    for game in get_sample_positions(definition):
        for view in map(game.view, game.waiting_on):
            assert definition.turn_rules.get_timeout_move(view) in view.legal
            choices = [
                move for move in view.legal if move.verb not in definition.call_or_catch_verbs
            ]
            forced = definition.turn_rules.get_forced_move(view)
            assert ([forced.move] if forced else []) == (choices if len(choices) == 1 else [])


def generate_move_attempts(definition, game, seat, rng):
    deck = DURAK_CARDS if definition is DURAK else DOS_CARDS
    first_card, second_card, third_card = rng.choices(game.hands[seat] * 9 + deck[:1], k=3)
    if definition is DURAK:
        target = rng.choice((*game.unbeaten * 3, first_card))
        yield from (Move(verb, (first_card,)) for verb in ("attack", "transfer", "show"))
        yield Move("defend", (second_card,), target)
    else:
        target = rng.choice((*game.row * 3, first_card))
        yield from (
            Move("match", (first_card, second_card, third_card)[:count], target)
            for count in (1, 2, 3)
        )
        yield from (Move("lay", (first_card,)), Move("catch", seat=rng.randrange(5)))
    yield from map(Move, ("take", "pass", "draw", "dos"))


def build_transfer_edge_cases():
    """Return two positions with an illegal transfer:

    Bob has already shown his trump in the first, and Ann has too few cards to defend in the second.
    """
    hands = ["7C 7D 7S 9D QS 6H", "7H 8C JC 10D AS AH"]
    initial_game = build_position("durak", hands, "9H", transfer=True, show_trump=True)
    trump_shown_game = initial_game.play(0, "attack 7C").play(1, "show 7H").play(0, "transfer 7D")
    short_hand_game = replace_hand(initial_game, 0, parse_cards("7C 9D")).play(0, "attack 7C")
    return [
        replace_hand(game, 1, parse_cards("7H")) for game in (trump_shown_game, short_hand_game)
    ]


@parametrize_languages
def test_every_illegal_move_code_has_specific_short_message(translate):
    rng, seen_codes = Random(1), set()
    for definition in (DURAK, DOS):
        for game in get_sample_positions(definition) + build_transfer_edge_cases() * (
            definition is DURAK
        ):
            for seat in range(game.players):
                for move in generate_move_attempts(definition, game, seat, rng):
                    try:
                        game.play(seat, move)
                    except IllegalMove as error:
                        view = game.view(seat)
                        message = definition.presenter.format_move_error(
                            view, move, error.code, translate
                        )
                        generic_message = definition.presenter.format_move_error(
                            view, move, "malformed", translate
                        )
                        assert 0 < get_utf16_length(message) <= 200
                        assert (message == generic_message) == (error.code == "malformed")
                        seen_codes.add(error.code)
    assert seen_codes == set(ERROR_MESSAGES)
