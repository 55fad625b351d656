"""Reviews and hints."""

# ruff: noqa: F811

import copy
from itertools import islice, repeat
from random import Random

import pytest

import engine
from engine.ai.durak.endgame import EndgameSolver, Outcome, is_endgame
from engine.analysis import Reason, advice, compute_hint, durak, resample_hidden_cards, review_game
from engine.analysis.comparison import find_reason
from engine.analysis.decisions import MAX_REVIEW_MOVES, Decision, list_decisions
from engine.analysis.dos import find_go_out_move
from engine.analysis.models import MoveAnnotation, Review
from engine.analysis.proofs import generate_endgame_annotations
from engine.cards import get_card, sort_cards
from engine.record import generate_positions
from tests.support.engine.games import make_record, reshuffle_hidden_cards
from tests.support.engine.mistakes import BLUNDER_RECORD, play_with_mistakes
from tests.support.engine.reference_solver import ReferenceSolver, can_force
from tests.support.reviews import (
    greedy_advice,  # noqa: F401
    no_advice,  # noqa: F401
)

TRANSFERS = {"deck": 24, "transfer": True}
TABLES = [
    (2, {}),
    (2, {"deck": 52, "first_five": True}),
    (2, TRANSFERS),
    (2, TRANSFERS | {"show_trump": True}),
    (2, TRANSFERS | {"throw_in": "free"}),
    (3, TRANSFERS),
    (4, {"deck": 24, "teams": True}),
]


def count_live_cards(game):
    return len(game.rules.cards) - len(game.discards)


def parse_cards(names):
    return sort_cards(map(get_card, names.split()))


def make_endgame(*hands, rules=None):
    """There is no stock, seat 0 is to lead, and hearts are trumps."""
    game = copy.copy(engine.replay(make_record(players=len(hands), rules=rules or {})))
    game.hands, game.stock, game.trump = tuple(map(parse_cards, hands)), (), "H"
    game.discards = tuple(c for c in game.rules.cards if c not in sum(game.hands, ()))
    game.trump_card, game.shown = get_card("6H"), frozenset()
    game._assign_roles(0)
    return game


def compare_with_reference_solver(players, rules, seed, max_cards):
    """Assert that the notes match the reference, and return the number of mistakes."""
    played = play_with_mistakes(make_record(players=players, seed=str(seed), rules=rules))
    games, reference, mistakes = list(generate_positions(played)), ReferenceSolver(), 0
    notes = {
        note.move_number: note for note in review_game(played, node_limit=max_cards**5).annotations
    }
    for number, (before, line) in enumerate(zip(games, played["moves"], strict=False), 1):
        if not is_endgame(before):
            assert number not in notes
        elif count_live_cards(before) <= max_cards:
            seat = int(line[0])
            value_before = reference.get_value(before, seat)
            value_after = reference.get_value(games[number], seat)
            assert (number in notes) == (value_after < value_before), (seed, number)
            if note := notes.get(number):
                assert (note.seat, note.outcomes) == (seat, (value_before, value_after))
                assert note.better_move or seat not in before.waiting_on
                better = before.play(seat, note.better_move) if note.better_move else before
                assert reference.get_value(better, seat) == value_before
                mistakes += 1
    return mistakes


@pytest.mark.parametrize(("players", "rules"), TABLES)
def test_exactly_the_worsening_endgame_moves_get_notes(no_advice, players, rules):
    result = (compare_with_reference_solver(players, rules, seed, 6) for seed in range(150))
    assert len(list(islice(filter(None, result), 3))) == 3


def compare_long_endgame(seed, max_cards):
    """Assert that the notes match the reference, and return the number of mistakes."""
    played, known = play_with_mistakes(make_record(seed=f"long-{seed}", rules={"deck": 24})), {}

    def get_value(game, seat):
        return sum(can_force(game, seat, min_value, known) for min_value in (0, 1)) - 1

    notes = {note.move_number: note for note in review_game(played).annotations}
    compared = [
        item for item in list_decisions(played) if count_live_cards(item.before) <= max_cards
    ]
    for before, seat, _, after in compared:
        worse = is_endgame(before) and get_value(after, seat) < get_value(before, seat)
        assert (after.step in notes) == worse, (seed, after.step)
        if worse:
            assert get_value(before.play(seat, notes[after.step].better_move), seat) == get_value(
                before, seat
            )
    return sum(item.move_number in notes for item in compared)


def test_long_endgame_notes_match_reference_search(no_advice):
    assert sum(compare_long_endgame(seed, 8) for seed in range(8)) >= 2


@pytest.mark.parametrize("bouts", [0, 57, 59])
def test_solver_scores_cycles_as_draws(bouts):
    rng, outcomes = Random(1), set()
    for _ in range(25):
        dealt = rng.sample(["7C", "7D", "7H", "8C", "8S", "8H", "9D", "9S"], rng.choice((4, 5)))
        rules = {"transfer": True, "show_trump": rng.random() < 0.3}
        game = make_endgame(" ".join(dealt[:2]), " ".join(dealt[2:]), rules=rules)
        game.bouts_without_discard = bouts
        outcome = EndgameSolver(game, 10**6).get_outcome(game, 0)
        assert outcome == ReferenceSolver(count_bouts=bouts > 0).get_value(game, 0), dealt
        outcomes.add(outcome)
    assert outcomes == set(Outcome)


def test_moves_beyond_node_limit_are_reported_unchecked(no_advice):
    played = BLUNDER_RECORD
    whole, part = review_game(played), review_game(played, node_limit=200)
    assert part.unchecked_move_numbers and not whole.unchecked_move_numbers
    assert part.annotations == tuple(
        note for note in whole.annotations if note.move_number > part.unchecked_move_numbers[-1]
    )


@pytest.fixture(scope="module")
def record_with_note():
    """A record, and a proven note on it."""
    endgame = [item for item in list_decisions(BLUNDER_RECORD) if is_endgame(item.before)]
    return BLUNDER_RECORD, next(filter(None, generate_endgame_annotations(endgame, 10**6)))


@pytest.mark.parametrize("origin", ["timeout", "forced", "computer"])
def test_automatic_move_gets_no_note(no_advice, record_with_note, origin):
    played, note = record_with_note
    origins = ["person"] * len(played["moves"])
    assert note in review_game(played | {"origins": origins}, [note.seat]).annotations
    origins[note.move_number - 1] = origin
    for seats in (None, [note.seat]):
        assert note not in review_game(played | {"origins": origins}, seats).annotations


def test_a_seat_that_was_a_computers_throughout_has_its_notes(no_advice, record_with_note):
    played, note = record_with_note
    played = played | {"origins": ["computer"] * len(played["moves"])}
    assert note in review_game(played).annotations
    assert not review_game(played, [note.seat]).annotations


@pytest.mark.parametrize(
    "change",
    [{"origins": ["person"]}, {"origins": 5}, {"moves": ["0 pass"] * (MAX_REVIEW_MOVES + 1)}],
)
def test_unreviewable_record_error_names_key(record_with_note, change):
    with pytest.raises(engine.BadRecord, match=f"^{next(iter(change))}: .*(each move|at most)"):
        review_game(record_with_note[0] | change)


def test_the_moments_are_at_most_three_and_the_last_proven_one_comes_first(record_with_note):
    views = [game.view(0) for game in generate_positions(record_with_note[0])]

    def make_note(move, cost, outcomes=None):
        return MoveAnnotation(
            views[move - 1], engine.Move("take"), None, Reason.SHEDS, cost, outcomes
        )

    proven = make_note(9, 1, (Outcome.WIN, Outcome.DRAW))
    notes = make_note(2, 1.5), make_note(4, 0.1), make_note(5, 1.2), make_note(7, 1.1), proven
    assert [item.move_number for item in Review(notes).top_annotations] == [9, 2, 5]
    worse = [make_note(move, 2, (Outcome.WIN, Outcome.LOSS)) for move in (3, 6, 8)]
    assert [item.move_number for item in Review((*worse, proven)).top_annotations] == [9, 8, 6]


# Advice

_ACE_ON_A_SIX = make_record(
    dealer=1,
    deck="6C 7C 6H AH 8D 9D 9S 10S JD QD KS QS 7H".split(),  # noqa: SIM905
    moves=["0 attack 6C", "1 defend AH on 6C"],
)
SIX_LED = list(generate_positions(_ACE_ON_A_SIX))[1]


def test_advice_is_given_against_a_trump_ace_on_a_six_and_not_against_the_seven(greedy_advice):
    (note,) = review_game(_ACE_ON_A_SIX, [1]).annotations
    assert (note.move_number, note.is_proven, note.reason) == (2, False, Reason.KEEPS_TRUMPS)
    assert not review_game(
        _ACE_ON_A_SIX | {"moves": ["0 attack 6C", "1 defend 7C on 6C"]}, [1]
    ).annotations


def test_suspect_not_confirmed_by_playouts_is_dropped():
    game, (seven, ace) = SIX_LED, map(engine.Move.parse, ("defend 7C on 6C", "defend AH on 6C"))
    assert not advice.confirm_mistake(
        advice.SuspectedMistake(1, Decision(game, 1, seven, game.play(1, seven)), ace)
    )


def test_a_small_gain_in_playouts_is_not_trusted_when_few_cards_are_hidden(monkeypatch):
    monkeypatch.setattr(advice, "generate_score_gains", lambda *_: repeat(0.12))

    def confirm_first_move(game):
        (seat,) = game.waiting_on
        played, better, *_ = game.legal_moves(seat)
        return advice.confirm_mistake(
            advice.SuspectedMistake(1, Decision(game, seat, played, game), better)
        )

    assert confirm_first_move(SIX_LED) and not confirm_first_move(
        make_endgame("7C 8D", "8C 9D", "9S 10S")
    )


def test_a_kind_of_advice_that_is_withheld_is_not_shown(greedy_advice, monkeypatch):
    monkeypatch.setattr(advice, "find_reason", lambda *_: Reason.LONG_RUN)
    assert not review_game(_ACE_ON_A_SIX, [1]).annotations
    assert review_game(_ACE_ON_A_SIX, [1], suppressed_reasons=()).annotations


def test_advice_does_not_depend_on_the_cards_that_were_hidden(greedy_advice):
    game, move, notes = list(generate_positions(_ACE_ON_A_SIX))[1], "defend AH on 6C", []
    for item in (game, reshuffle_hidden_cards(game, 1, Random(1))):
        suspect = advice.detect_mistake(
            Decision(item, 1, engine.Move.parse(move), item.play(1, move))
        )
        notes.append(advice.confirm_mistake(suspect))
    assert notes[0] and notes[0] == notes[1]


@pytest.mark.parametrize("name", ["durak", "dos"])
def test_redeal_preserves_view_and_discards_hidden_state(name):
    played = play_with_mistakes(make_record(name, 3, rules={"target": 1} if name == "dos" else {}))
    for game in list(generate_positions(played))[:-1:3]:
        other = reshuffle_hidden_cards(game, 0, Random(1))
        if name == "dos" and game.player != 0:
            other.drawn = get_card("W2")
        first, second = (resample_hidden_cards(item, 0, Random(2)) for item in (game, other))
        assert first.view(0) == game.view(0)
        assert vars(first) | {"seed": ""} == vars(second) | {"seed": ""}
        assert getattr(first, "seed", None) != played["seed"]


# Going out in DOS


def make_dos_turn(hand, row):
    game = copy.copy(engine.replay(make_record("dos", dealer=1)))
    game.hands, game.row = (parse_cards(hand), game.hands[1]), parse_cards(row)
    return game


def can_go_out(game, turn):
    if game.last_round or game.turn != turn:
        return bool(game.last_round)
    moves = (m for m in game.legal_moves(game.player) if m.verb in ("match", "lay", "pass"))
    return any(can_go_out(game.play(game.player, move), turn) for move in moves)


def detect_with_stub_network(monkeypatch, game, played, preferred):
    """Detect a mistake with a stub network that values only `preferred`, wherever it is legal."""

    def values(view):
        return dict(
            sorted(((m, float(str(m) == preferred)) for m in view.legal), key=lambda v: -v[1])
        )

    monkeypatch.setattr(advice, "evaluate_moves", values)
    return advice.detect_mistake(Decision(game, 0, engine.Move.parse(played), game.play(0, played)))


def test_the_same_matches_in_another_order_are_no_mistake(monkeypatch):
    game = make_dos_turn("R3 G4 G9 B6 B7 Y10", "R7 Y6")
    assert not detect_with_stub_network(monkeypatch, game, "match B6 on Y6", "match R3+G4 on R7")
    assert detect_with_stub_network(monkeypatch, game, "match B7 on R7", "match R3+G4 on R7")


def test_alternative_go_out_move_is_not_a_mistake(monkeypatch):
    game = make_dos_turn("R3 R4 R7", "R7 Y3 Y4")
    assert find_go_out_move(game.play(0, "match R7 on R7"))
    assert not detect_with_stub_network(monkeypatch, game, "match R7 on R7", "match R3+R4 on R7")


def test_go_out_search_is_exact_and_miss_gets_note(no_advice):
    missed = 0
    for seed in range(12):
        played = play_with_mistakes(
            make_record("dos", seed=str(seed), rules={"target": 1}), mistake_probability=0.5
        )
        games = list(generate_positions(played))
        for game in games[:-1]:
            if len(game.hands[game.player]) <= 5:
                way = find_go_out_move(game)
                assert bool(way) == can_go_out(game, game.turn)
                assert not way or can_go_out(game.play(game.player, way), game.turn)
        for note in review_game(played).annotations:
            before, after = games[note.move_number - 1 : note.move_number + 1]
            assert note.reason is Reason.GOES_OUT and not note.is_proven
            assert can_go_out(before.play(note.seat, note.better_move), before.turn)
            assert not can_go_out(after, before.turn)
            missed += 1
    assert missed


# Hints


def test_endgame_hint_is_optimal_and_reports_outcome():
    reasons = {1: Reason.WINS, 0: Reason.DRAWS, -1: Reason.LOSES_ANYWAY}
    seen_values = set()
    for seed in range(60):
        reference = ReferenceSolver()
        for game in generate_positions(
            play_with_mistakes(make_record(seed=str(seed), rules={"deck": 24}))
        ):
            if is_endgame(game) and count_live_cards(game) <= 6:
                seat = game.waiting_on[0]
                result, value = compute_hint(game, seat), reference.get_value(game, seat)
                assert result.reason is reasons[value]
                assert reference.get_value(game.play(seat, result.move), seat) == value
                seen_values.add(value)
        if seen_values == set(reasons):
            break
    assert seen_values == set(reasons)


def test_a_win_is_not_called_certain_if_a_quick_throw_in_could_stop_the_transfer():
    in_turn, free = (
        make_endgame("7C 7D 8D 9S", "7H 7S 9D", rules={"transfer": True, "throw_in": way})
        for way in ("in_turn", "free")
    )
    assert compute_hint(in_turn, 0).reason is Reason.WINS
    assert compute_hint(free, 0).reason is not Reason.WINS


def test_last_card_is_proven_win_except_in_teams():
    hands = "7C", "8C 9D", "9S 10S", "JD QD"
    assert compute_hint(make_endgame(*hands), 0).reason is Reason.WINS
    assert compute_hint(make_endgame(*hands, rules={"teams": True}), 0).reason is Reason.ONLY_MOVE
    assert compute_hint(make_endgame("7C 7D", *hands[1:]), 0).reason is not Reason.WINS


def test_a_partner_who_has_to_take_is_no_reason_for_a_move():
    for teams in (False, True):
        game = make_endgame(
            "7C 8D", "7D 8S", "6S 9S", "JD QD", rules={"teams": teams, "transfer": True}
        )
        line = [game]
        for seat, move in ((0, "attack 7C"), (1, "transfer 7D"), (2, "take")):
            line.append(line[-1].play(seat, move))
        assert durak.measure_playout(iter(line), 0)[Reason.FORCES_TAKING] != teams


def test_a_dos_hint_says_so_when_the_hand_can_be_emptied():
    game = make_dos_turn("R3 R4 G9 B6", "R7 Y6")
    result = compute_hint(game, 0)
    assert result.reason is Reason.GOES_OUT and can_go_out(game.play(0, result.move), game.turn)
    assert compute_hint(make_dos_turn("R3 G4 G9 B6", "R7 Y6"), 0).reason is not Reason.GOES_OUT


@pytest.mark.parametrize(
    ("game", "move", "other", "reason"),
    [
        (SIX_LED, "defend 7C on 6C", "defend AH on 6C", Reason.KEEPS_TRUMPS),
        (SIX_LED, "defend 7C on 6C", "take", Reason.AVOIDS_TAKING),
        (
            make_dos_turn("R3 G4 G9 B7 Y10", "Y7 R1"),
            "match R3+G4 on Y7",
            "match B7 on Y7",
            Reason.SHEDS,
        ),
    ],
)
def test_reason_follows_from_paired_playouts(game, move, other, reason):
    (seat,), move, other = game.waiting_on, engine.Move.parse(move), engine.Move.parse(other)
    assert find_reason(game, seat, move, other, Random(0)) is reason
    assert find_reason(game, seat, other, move, Random(0)) is not reason
    assert find_reason(game, seat, move, move, Random(0)) is Reason.LONG_RUN
