"""The computer players."""

from dataclasses import replace
from random import Random

import pytest

import engine
from engine.ai.durak import hard
from engine.ai.durak.endgame import EndgameSolver, SearchLimitError, is_endgame, reconstruct_game
from engine.ai.durak.expectimax import ExpectimaxSearch
from engine.ai.players import LEVELS, choose_player_move
from tests.support.engine.games import generate_positions, make_record

SHOW_TRUMP_RULES = {"transfer": True, "show_trump": True}


@pytest.fixture(autouse=True)
def reduce_node_limit(monkeypatch):
    monkeypatch.setattr(hard, "ENDGAME_NODE_LIMIT", 10_000)


def deal_durak(first, second, trump, moves=(), **rules):
    """Seat 1 holds `first`, and seat 0 `second`."""
    deck = [card for pair in zip(first.split(), second.split(), strict=True) for card in pair]
    return engine.replay(make_record(deck=[*deck, trump], moves=list(moves), rules=rules))


def deal_dos(hand, row, moves=()):
    """Seat 1 holds `hand`, and starts."""
    opponent_hand = ["Y6", "Y6", "Y7", "Y7", "Y8", "Y8", "Y9"]
    deck = [card for pair in zip(hand.split(), opponent_hand, strict=True) for card in pair]
    return engine.replay(make_record("dos", deck=deck + row.split(), moves=list(moves)))


def get_greedy_move(game):
    return str(choose_player_move(game.view(game.waiting_on[0]), "greedy", 0))


def make_exposed_game():
    """Seat 1 has two cards, has not called, and has finished its turn."""
    moves = ["1 match R3+R4 on R7", "1 match G4+B5 on G9", "1 pass", "1 lay B10"]
    return deal_dos("R3 R4 G4 B5 B10 G1 G3", "R7 G9", moves)


def test_an_unknown_level_is_an_error_that_names_the_levels():
    with pytest.raises(ValueError, match="'greedy'; the levels are easy, normal, hard"):
        engine.suggest(engine.replay(make_record()).view(0), "greedy")


@pytest.mark.parametrize("level", LEVELS)
def test_spectator_has_no_move(level):
    assert engine.suggest(make_exposed_game().view(None), level) is None
    assert engine.suggest(engine.replay(make_record()).view(None), level) is None


@pytest.mark.parametrize(
    "deal",
    [
        make_record("durak", 2, rules={"deck": 52, "transfer": True}),
        make_record("durak", 4, rules={"deck": 24, "teams": True, "first_five": True}),
        make_record("durak", 6, rules={"throw_in": "free", "transfer": True}),
        make_record("dos", 4, rules={"target": 1}),
    ],
    ids=str,
)
@pytest.mark.parametrize("level", LEVELS)
def test_a_table_of_one_level_finishes_its_game(level, deal):
    assert len(list(generate_positions([level] * deal["players"], engine.replay(deal)))) < 1000


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", ["durak", "dos"])
def test_a_computer_chooses_only_among_the_moves_that_it_is_offered(name, level):
    rng, start = Random(0), engine.replay(make_record(name, 3))
    for _, game in zip(range(40), generate_positions(["easy"] * 3, start), strict=False):
        view = game.view(game.waiting_on[0])
        subset = tuple(rng.sample(view.legal, rng.randint(1, len(view.legal))))
        assert engine.suggest(replace(view, legal=subset), level) in subset


@pytest.mark.parametrize("level", ["normal", "hard"])
def test_the_better_levels_always_call_and_always_catch(level):
    for seed in range(20):
        assert str(engine.suggest(make_exposed_game().view(1), level, seed)) == "dos"
        assert str(engine.suggest(make_exposed_game().view(0), level, seed)) == "catch 1"


def test_easy_misses_calls_consistently_per_exposure():
    now, later = make_exposed_game(), make_exposed_game().play(0, "draw")
    calls = [engine.suggest(now.view(1), "easy", seed) for seed in range(100)]
    assert 15 < calls.count(None) < 45
    assert [engine.suggest(later.view(1), "easy", seed) for seed in range(100)] == calls


def test_greedy_leads_its_lowest_plain_card_and_defends_with_its_lowest():
    game = deal_durak("6H 9C 8D KS AS AC", "7H 10D QD 8S 9S JS", "AH")
    assert get_greedy_move(game) == "attack 8D"
    assert get_greedy_move(game.play(1, "attack 8D")) == "defend 10D on 8D"
    assert get_greedy_move(game.play(1, "attack AC")) == "defend 7H on AC"


def test_greedy_throws_in_no_trump_while_there_is_a_stock_and_never_transfers():
    game = deal_durak(
        "6H 6C 8D KS AS AC", "7C 8S 9S JS QS 6D", "AH", ["1 attack 6C"], transfer=True
    )
    assert get_greedy_move(game) == "defend 7C on 6C"
    assert get_greedy_move(game.play(0, "defend 7C on 6C")) == "pass"
    assert (
        get_greedy_move(deal_durak("6H 6C 8D KS AS AC", "7C 8S 9S JS QS 6D", "AH", ["1 attack 8D"]))
        == "take"
    )


def test_greedy_sheds_the_most_cards_and_lays_its_highest_plain_card():
    game = deal_dos("R3 R4 G3 B7 B10 W2 G#", "R7 Y1")
    assert get_greedy_move(game) == "match R3+R4 on R7"
    assert get_greedy_move(game.play(1, "match R3+R4 on R7").play(1, "pass")) == "lay B10"


def sample_endgames(count, max_cards, **rules):
    """Return endgames from random games, with at most `max_cards` cards in play."""
    rng, endgames = Random(0), []
    while len(endgames) < count:
        game = engine.replay(make_record(seed=str(rng.random()), rules={"deck": 24, **rules}))
        while not game.result:
            seat = game.waiting_on[0]
            view = game.view(seat)
            if is_endgame(view) and 24 - len(game.discards) <= max_cards and len(view.legal) > 1:
                endgames.append(game)
            game = game.play(seat, choose_player_move(view, "noisy", rng.getrandbits(32)))
    return endgames


def solve_moves(view, node_limit=10_000):
    """Return the solver's outcome of each legal move, given only `view`."""
    game = reconstruct_game(view)
    solver = EndgameSolver(game, node_limit)
    return {move: solver.get_outcome(game.play(view.seat, move), view.seat) for move in view.legal}


def compute_minimax(game, seat, bouts=12):
    """Return the value for `seat` by exhaustive search in the engine. A cycle is a draw."""
    if game.result:
        return (1 - seat in game.result.durak) - (seat in game.result.durak)
    if game.bouts_without_discard > bouts:
        return 0
    mover = game.waiting_on[0]
    sign, best = (1 if mover == seat else -1), -1
    for move in game.legal_moves(mover):
        best = max(best, sign * compute_minimax(game.play(mover, move), seat))
        if best == 1:
            break
    return sign * best


@pytest.mark.parametrize("rules", [{}, {"transfer": True}, SHOW_TRUMP_RULES], ids=str)
def test_hard_plays_small_endgames_optimally(rules):
    decisive_count = show_count = 0
    for game in sample_endgames(150 if rules == SHOW_TRUMP_RULES else 60, 6, **rules):
        seat = game.waiting_on[0]
        view = game.view(seat)
        expected = {move: compute_minimax(game.play(seat, move), seat) for move in view.legal}
        assert solve_moves(view) == expected
        assert expected[engine.suggest(view, "hard")] == max(expected.values())
        decisive_count += len(set(expected.values())) > 1
        show_count += any(move.verb == "show" for move in expected)
    assert decisive_count > 10 and bool(show_count) == (rules == SHOW_TRUMP_RULES)


def test_a_shown_trump_is_known_to_everyone_and_each_level_may_show_one():
    game = deal_durak(
        "6H 7C 8D KS AS AC", "7H 8S 9S JS QS 6D", "AH", ["1 attack 7C"], **SHOW_TRUMP_RULES
    )
    for level in LEVELS:
        moves = {str(engine.suggest(game.view(0), level, seed)) for seed in range(8)}
        assert "show 7H" in moves, level
    after = game.play(0, "show 7H").view(None)
    assert (after.known, after.shown_trumps) == ((("7H",), ()), ("7H",))


def test_hard_maximizes_expected_value_in_lost_endgames():
    wins = 0
    for game in sample_endgames(300, 9):
        seat = game.waiting_on[0]
        view = game.view(seat)
        if max(solve_moves(view).values()) == -1:
            search = ExpectimaxSearch(view, Random(0), 10_000)
            if max(map(search.evaluate_move, view.legal)) > 0.5:
                *_, end = generate_positions(
                    ["hard" if s == seat else "normal" for s in (0, 1)], game
                )
                wins += end.result.durak == (1 - seat,)
    assert wins >= 5


def test_endgame_searches_stop_at_node_limit():
    game = max(sample_endgames(30, 16), key=lambda game: min(map(len, game.hands)))
    view = game.view(game.waiting_on[0])
    with pytest.raises(SearchLimitError):
        solve_moves(view, node_limit=3)
    with pytest.raises(SearchLimitError):
        ExpectimaxSearch(view, Random(0), 3).evaluate_move(view.legal[0])


@pytest.mark.parametrize(("name", "rules"), [("durak", {}), ("dos", {"target": 100})])
@pytest.mark.parametrize(("better", "worse"), [("hard", "normal"), ("normal", "easy")])
def test_each_level_wins_most_games_against_the_one_below(better, worse, name, rules):
    wins = 0
    for deal in range(24):
        levels = [better, worse][:: 1 if deal % 2 else -1]
        *_, end = generate_positions(
            levels, engine.replay(make_record(name, seed=str(deal), rules=rules))
        )
        wins += end.result.places[levels.index(better)] == 1
    assert wins >= 15


@pytest.mark.parametrize("players", [2, 3])
def test_normal_uses_network_sometimes_and_only_with_two_players(players, monkeypatch):
    game, evaluated_views = engine.replay(make_record(players=players)), []
    monkeypatch.setattr(
        hard,
        "evaluate_moves",
        lambda view: evaluated_views.append(view) or dict.fromkeys(view.legal, 0),
    )
    for seed in range(100):
        engine.suggest(game.view(game.attacker), "normal", seed)
    assert len(evaluated_views) in (range(35, 75) if players == 2 else [0])


def test_hard_throws_in_early_only_with_other_attackers():
    def generate_early_throw_ins(players):
        for deal in range(4):
            start = engine.replay(
                make_record("durak", players, str(deal), rules={"throw_in": "free"})
            )
            for game in generate_positions(["easy"] * players, start):
                if game.unbeaten:
                    yield engine.suggest(game.view(game.attacker), "hard")

    assert not any(generate_early_throw_ins(2))
    assert any(generate_early_throw_ins(4))
