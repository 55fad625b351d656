"""The lessons, the manuals and their pictures."""

from random import Random

import pytest

import engine
from bot.core.text import get_utf16_length
from bot.features.tables.views.hand import format_hint
from bot.games import GAME_DEFINITIONS
from bot.i18n import LANGUAGES, Translator
from engine.ai.durak.heuristics import get_card_cost
from engine.analysis import Hint, Reason, dos, durak
from tests.support.positions import DOS, DURAK, ENGLISH, build_roster


def choose_coached_move(view, rng):
    """Choose the lowest card, saving trumps, or the second lowest with probability 1/4."""
    moves = [move for move in view.legal if move.cards]
    if view.table and view.stock and view.seat != view.defender:
        moves = [move for move in moves if move.cards[0].suit != view.trump]
    moves.sort(key=lambda move: get_card_cost(move.cards[0], view.trump))
    return rng.choice(moves[:1] * 3 + moves[1:2]) if moves else view.legal[-1]


def choose_top_button_move(view, rng):
    rows = DOS.presenter.build_panel(
        view, build_roster(engine.replay(DOS.tutorial_record))
    ).button_rows
    moves = [button.move for row in rows for button in row if button.move and button.is_enabled]
    candidates = [move for move in moves if move.verb == moves[0].verb]
    return rng.choice(candidates[:1] * 3 + candidates[1:2])


class FirstChoiceRandom:
    def choice(self, options):
        return options[0]


def play_lesson(definition, choose_move, rng):
    game, played_moves = engine.replay(definition.tutorial_record), []
    assert game.waiting_on == (0,)
    while not game.result:
        seat = (
            0 if 0 in definition.turn_rules.get_exposure_steps(game.view(0)) else game.waiting_on[0]
        )
        view = game.view(seat)
        if seat == 0:
            move = (
                definition.call_move
                if definition.call_move in view.legal
                else choose_move(view, rng)
            )
            played_moves.append(str(move))
        else:
            move = engine.suggest(view, "easy", seed=0)
        game = game.play(seat, move)
    return game, played_moves


def test_the_durak_lesson_opens_with_a_lead_a_throw_in_a_trump_a_take_and_a_defence():
    game, played_moves = play_lesson(DURAK, choose_coached_move, FirstChoiceRandom())
    assert game.trump == "C"
    assert played_moves[:6] == [
        "attack 10D",
        "attack 10S",
        "pass",
        "defend QC on 9D",
        "take",
        "defend JH on 9H",
    ]


def test_the_dos_lesson_opens_with_a_match_a_sum_a_call_and_a_bonus():
    _, played_moves = play_lesson(DOS, choose_top_button_move, FirstChoiceRandom())
    assert played_moves[:6] == [
        "match G1 on R1",
        "pass",
        "match R3+W2 on R5",
        "match R4+G4 on Y8",
        "dos",
        "pass",
    ]
    assert played_moves[6].startswith("lay")


@pytest.mark.parametrize(
    ("definition", "choose_move"), [(DURAK, choose_coached_move), (DOS, choose_top_button_move)]
)
def test_beginner_strategy_usually_wins_lesson_in_few_moves(definition, choose_move):
    games = [play_lesson(definition, choose_move, Random(seed))[0] for seed in range(30)]
    assert sum(game.result.places == (1, 2) for game in games) >= 26
    assert sum(game.step for game in games) / len(games) <= 45


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("game_type", GAME_DEFINITIONS)
def test_manual_and_longest_rules_fit_caption_limit(game_type, language):
    definition, translate = GAME_DEFINITIONS[game_type], Translator(language)
    rules = {"transfer": True, "first_five": True} if definition is DURAK else {}
    assert (
        get_utf16_length(
            "\n".join(
                definition.tutorial.format_manual(translate)
                + definition.lobby_rules.describe_rules(rules, translate)
            )
        )
        <= 980
    )
    assert definition.tutorial.build_example_picture(translate).render_png().startswith(b"\x89PNG")


def test_the_manuals_explain_the_cards_in_their_pictures():
    def get_card_codes(faces):
        return {face.rank + face.suit for face in faces if face}

    durak, dos = (
        DURAK.tutorial.build_example_picture(ENGLISH),
        DOS.tutorial.build_example_picture(ENGLISH),
    )
    assert [get_card_codes(pair) for pair in durak.pairs] == [{"7C", "JC"}, {"7S"}]
    assert get_card_codes(hand_card.face for hand_card in durak.hand if hand_card.playable) == {
        "10S",
        "8H",
    }
    assert "J♣ beat 7♣, then 7♠ was thrown in" in DURAK.tutorial.format_manual(ENGLISH)[-1]
    assert "10♠ or the trump 8♥" in DURAK.tutorial.format_manual(ENGLISH)[-1]
    assert get_card_codes(dos.row) == {"5R", "9B"}
    assert get_card_codes(hand_card.face for hand_card in dos.hand if hand_card.playable) == {
        "5G",
        "3B",
        "6B",
    }
    assert "🟢5 matches 🔴5, and 🔵3+🔵6 match 🔵9" in DOS.tutorial.format_manual(ENGLISH)[-1]


_REASONS_BY_GAME = {
    "durak": (*durak.MIN_DIFFERENCES, Reason.WINS, Reason.DRAWS, Reason.LOSES_ANYWAY),
    "dos": (*dos.MIN_DIFFERENCES, Reason.GOES_OUT, Reason.CALL, Reason.CATCH),
}
_LONGEST_MOVE = {"durak": "defend 10C on 10D", "dos": "match R10+R10 on R10"}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("game_type", GAME_DEFINITIONS)
def test_each_hint_reason_has_distinct_text_within_popup_limit(game_type, language):
    definition, translate, move = (
        GAME_DEFINITIONS[game_type],
        Translator(language),
        engine.Move.parse(_LONGEST_MOVE[game_type]),
    )
    view, reasons = (
        engine.replay(definition.tutorial_record).view(0),
        (*_REASONS_BY_GAME[game_type], Reason.ONLY_MOVE),
    )
    hints = [
        format_hint(definition, view, Hint(move, reason, move), translate) for reason in reasons
    ]
    hints.append(format_hint(definition, view, Hint(move, Reason.LONG_RUN, move), translate))
    assert len(set(map(tuple, hints))) == len(hints)
    assert (
        max(get_utf16_length("\n".join(map(translate.format_line, lines))) for lines in hints)
        <= 200
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_sheds_reason_text_differs_for_attacker_and_defender(language):
    game = engine.replay(DURAK.tutorial_record).play(0, "attack 10D")
    explanations = {
        DURAK.tutorial.format_reason(game.view(seat), Reason.SHEDS, Translator(language))
        for seat in (0, 1)
    }
    assert len(explanations) == 2
