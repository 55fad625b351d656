import csv
from random import Random

import pytest

import engine
from bot.games.card_text import format_card
from bot.games.definition import MoveParseError
from bot.games.dos import parser as dos
from bot.games.durak import parser as durak
from bot.games.lexer import normalize_text
from engine.cards import DURAK_CARDS
from tests.support.paths import CASE_DIRECTORY

PARSERS = {"durak": durak, "dos": dos}
VERBS = {
    "durak": ("attack", "defend", "take", "transfer", "pass"),
    "dos": ("match", "draw", "lay", "pass"),
}


def build_game(game_type, player_hand, opponent_hand, stock, moves=(), **rules):
    """Build a two-player game in which seat 1, which types the commands, holds `player_hand`."""
    deck = [
        card
        for pair in zip(player_hand.split(), opponent_hand.split(), strict=True)
        for card in pair
    ]
    record = {"format": 1, "game": game_type, "players": 2, "seed": "s", "rules": rules}
    return engine.replay(record | {"deck": deck + stock.split(), "moves": list(moves)})


def build_lead_position(*moves, **rules):
    return build_game("durak", "7C 7D 10H QS AH JD", "6C 8C 9C 10C JC QC", "KD", moves, **rules)


def build_defence_position(*moves, **rules):
    moves = ["0 attack 7C", *moves]
    return build_game("durak", "JC 6C 9H 7H QS 8S", "7C 7S 6D 8H 10H KH", "KD", moves, **rules)


def build_throw_in_position(*moves):
    moves = ["1 attack 7S", "0 take", *moves]
    return build_game("durak", "7S 7C 7D 6D AH JD", "6C 8C 9C 10C JC QC", "KD", moves)


def build_dos_position(*moves, hand="R5 G7 W2 Y# R1 R10 G10", row="G5 B9"):
    return build_game("dos", hand, "Y1 Y1 Y3 Y3 Y4 Y4 Y5", row + " Y10 Y9 Y8", moves)


def parse_outcome(game, command, seat=1):
    """Return the interpretations of `command` as text, or the parser's or engine's error code."""
    verb, _, text = command.removeprefix("/").partition(" ")
    try:
        interpretations = PARSERS[game.name].parse_moves(game.view(seat), verb.lower(), text)
    except MoveParseError as parse_error:
        return parse_error.code
    for moves in interpretations:
        next_game = game
        for move in moves:
            try:
                next_game = next_game.play(seat, move)
            except engine.IllegalMove as move_error:
                assert interpretations == [(move,)]
                return move_error.code
    return " | ".join(sorted("; ".join(map(str, moves)) for moves in interpretations))


def load_typed_cases():
    builders = {
        "lead": build_lead_position,
        "defe": build_defence_position,
        "the ": build_throw_in_position,
        "row ": build_dos_position,
    }
    path = CASE_DIRECTORY / "typed.tsv"
    build_position = None
    for row in csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t"):
        build_position = (
            build_position if row["position"] == "same" else builders[row["position"][:4]]
        )
        yield pytest.param(build_position, row["typed"], row["reading"], id=row["typed"])


OUTCOMES_BY_DESCRIPTION = {
    "ask: 7C or 7D": "attack 7C | attack 7D",
    "ask: on G5 or B9": "match Y# on B9 | match Y# on G5",
    "refuse both: one card at a time under these rules": "one_attack",
    "refuse: not a card": "not_a_card",
    "refuse, privately: not in your hand": "not_in_hand",
    "refuse, privately: too low": "too_low",
    "refuse: two cards at most": "too_many_cards",
    "refuse: 1 and 7 make 8": "no_match",
}


@pytest.mark.parametrize(("build_position", "command", "expected"), list(load_typed_cases()))
def test_typed_cases_parse_to_expected_outcomes(build_position, command, expected):
    assert parse_outcome(build_position(), command) == OUTCOMES_BY_DESCRIPTION.get(
        expected, expected
    )


def parse_common_outcome(game, verb, texts):
    """Assert that all " / "-separated `texts` have the same outcome, and return it."""
    outcomes = {text: parse_outcome(game, f"{verb} {text}") for text in texts.split(" / ")}
    assert len(set(outcomes.values())) == 1, outcomes
    return outcomes.popitem()[1]


@pytest.mark.parametrize(
    ("card", "texts"),
    [
        ("7C", "7 clubs / clubs 7 / the Seven of Clubs / 7-c / c / ７Ｃ / 7️⃣♣️ / 7♧ / (7c)."),
        ("7C", "7c @durak_bot / @DurakBot 7c / \u20687♣\u2069 / \u200f♣۷ / 7\u00a0c / 7c\r\n"),
        ("7C", "семёрка треф / семерку крестей / трефовой семёркой / 7-ка крести / 7т / 7к / 7с"),
        ("7C", "هفتِ گشنیز / هفت‌لو خاج / هفت لوی گشنیز / گشنیز ۷ / ۷خاج / هفت گشنیز رو / هفـت خاج"),
        ("7D", "trump 7 / козырная семёрка / 7 козырей / هفت حكم / семь бубей / 7 бубён / 7б"),
        ("10H", "10 / t / ht / 🔟♥ / ten hearts / десятку червей / 10ч / ده دل / ده‌ی دل / ۱۰♡"),
        ("QS", "qs / sq / queen / дамой / пиковую даму / Д♠ / дп / дама вини / بيبي پيك / ﺑﯽﺑﯽ"),
        ("AH", "a / ah / ace / туз / тузом червей / ТЧ / т / А♥ / اس دل / تك / تکدل / tak del"),
        ("JD", "j / jack / вальта / вальтом бубновым / В♦ / вб / سربازِ خشت / سربازو"),
    ],
)
def test_durak_card_aliases_parse_to_same_card(card, texts):
    assert parse_common_outcome(build_lead_position(), "attack", texts) == f"attack {card}"


def test_non_card_text_is_rejected():
    texts = "1c / 77 / 7x / cash / that / ??? / on / 7c not / семья / سلام / 🙂 / r5 / 7c \x00"
    assert parse_common_outcome(build_lead_position(), "attack", texts) == "not_a_card"
    assert (
        parse_common_outcome(build_dos_position(), "match", "11 / 0 / purple 5 / 72 / q♠ / +")
        == "not_a_card"
    )


def test_defence_accepts_card_and_target_in_either_order():
    texts = (
        "j / jc 7c / 7c jc / 7c with jc / with jc / on 7c jc / on 7 / 7c / jc->7c / J♣/7♣ / "
        "вальтом на семёрку / семёрку вальтом / на 7 валета / ۷ رو با سرباز / سرباز رو ۷ / "
        "سرباز رو روی هفت / "
    )
    assert parse_common_outcome(build_defence_position(), "defend", texts) == "defend JC on 7C"


def test_multiple_defences_parse_as_one_move_sequence():
    game = build_defence_position("0 attack 7S", throw_in="free")
    texts = "jc qs / j, q / jc on 7c, qs on 7s / jc on 7c qs on 7s / j q on 7c 7s / jc 7c qs 7s"
    assert parse_common_outcome(game, "defend", texts) == "defend JC on 7C; defend QS on 7S"
    assert parse_outcome(game, "defend on 7s") == "defend 8S on 7S | defend QS on 7S"
    assert parse_outcome(game, "defend jc 9h") == "wrong_suit"
    assert parse_outcome(game, "defend qs 8s") == "target_twice"


def test_equivalent_trump_assignments_are_not_ambiguous():
    moves = ["0 attack 7C", "0 attack 7S"]
    game = build_game(
        "durak", "JD QD 9H 7H 6S 6C", "7C 7S 6D 8H 10H KH", "KD", moves, throw_in="free"
    )
    assert parse_outcome(game, "defend j q") == "defend JD on 7C; defend QD on 7S"
    assert parse_outcome(game, "defend j") == "defend JD on 7C | defend JD on 7S"


def test_multiple_attacks_parse_as_one_move_sequence():
    texts = "7c 7d / 7♣7♦ / ♣7 ♦7 / 7 7 / 7c+7d / 7 треф и 7 бубен / ۷ خاج و ۷ خشت / ۷♣، ۷♦"
    assert (
        parse_common_outcome(build_throw_in_position(), "attack", texts) == "attack 7C; attack 7D"
    )
    assert (
        parse_common_outcome(build_lead_position(throw_in="free"), "attack", texts)
        == "attack 7C; attack 7D"
    )
    assert parse_outcome(build_throw_in_position(), "attack 7c 7c") == "card_twice"
    assert parse_outcome(build_throw_in_position(), "attack 7c ah") == "rank_not_on_table"
    assert parse_outcome(build_lead_position(throw_in="free"), "attack 7c ah") == "mixed_lead"


def test_a_card_past_the_limit_does_not_lead_the_next_bout():
    bout = ["1 attack 6C", "0 defend 7C on 6C", "1 attack 6S", "0 defend 8S on 6S"]
    bout += ["1 attack 6H", "0 defend 9H on 6H", "1 attack 6D", "0 take"]
    game = build_game(
        "durak", "6C 6S 6H 6D 7S 8H", "7C 8S 9H AC AS AH", "KD", bout, first_five=True
    )
    assert parse_outcome(game, "attack 7s 8h") == "past_limit"


@pytest.mark.parametrize(
    ("build_position", "command", "expected"),
    [
        (build_lead_position, "attack 8", "no_such_card"),
        (build_defence_position, "attack 10", "not_attacker"),
        (build_throw_in_position, "attack 7d with 7c", "attack 7C; attack 7D"),
        (build_lead_position, "attack 2c", "not_in_hand"),
        (build_lead_position, "defend", "not_defender"),
        (build_lead_position, "pass", "must_lead"),
        (build_defence_position, "attack", "not_attacker"),
        (build_defence_position, "defend 6", "too_low"),
        (build_defence_position, "defend 9h", "wrong_suit"),
        (build_defence_position, "defend jc on 8c", "nothing_to_beat"),
        (build_defence_position, "defend 7c 6c", "too_low"),
        (build_defence_position, "transfer 7", "no_transfers"),
        (build_defence_position, "take it", "take"),
        (lambda: build_defence_position(transfer=True), "transfer", "transfer 7H"),
        (lambda: build_defence_position(transfer=True), "transfer 7 on 7c", "transfer 7H"),
        (lambda: build_defence_position(transfer=True), "transfer j", "transfer_rank"),
        (build_dos_position, "match 9", "no_such_card"),
        (build_dos_position, "match 5+5", "not_in_hand"),
        (build_dos_position, "match 7", "no_match"),
        (build_dos_position, "match 5 on r5", "not_in_row"),
        (build_dos_position, "lay", "cannot_lay"),
        (lambda: build_dos_position("1 draw", "1 lay R1"), "match", "not_your_turn"),
        (lambda: build_dos_position(row="G# B9"), "match 5 on 5", "no_such_target"),
    ],
)
def test_command_resolves_to_intended_move_or_error_code(build_position, command, expected):
    assert parse_outcome(build_position(), command) == expected


def test_dos_match_spellings_parse_to_same_move():
    single_texts = (
        "5 / R 5 / 5r / five red / 5 on 5 / r5 g5 / g5 r5 / r5=g5 / g5=r5 / 🟥5️⃣ → 🟢5 ⭐ / к5"
    )
    single_texts += " / красную пятёрку на зелёную / پنج قرمز / ۵ قرمز روي سبز / green 5 with red 5"
    assert parse_common_outcome(build_dos_position(), "match", single_texts) == "match R5 on G5"
    sum_texts = (
        "g7w2 / 7,2 / 7 2 9 / 9 7 2 / 9=7+2 / 2+7 9 / on 9 7+2 / 9 with 7 and 2 / 7 + wild two"
    )
    sum_texts += (
        " / 🟢7+🌈2 / 7+🌈 / 7+g2 / 7 green 2 / семёрку и двойку на синюю девятку / 7 плюс дос"
    )
    sum_texts += " / هفت با دو روی نه / ۷ به‌علاوه دُز / ٧ و ٢ مساوي ٩"
    assert parse_common_outcome(build_dos_position(), "match", sum_texts) == "match G7+W2 on B9"
    wild_texts = "# on 9 / y# b9 / wild # on blue / wild on 9 / № на 9 / жёлтую решётку на 9 / #️⃣ 9"
    assert parse_common_outcome(build_dos_position(), "match", wild_texts) == "match Y# on B9"


def test_two_numbers_are_ambiguous_between_sum_and_match():
    game = build_dos_position(hand="R5 B5 G7 G8 G9 R7 R8", row="G5 B10")
    assert parse_outcome(game, "match r5 5") == "match R5 on G5 | match R5+B5 on B10"
    assert parse_outcome(game, "match 5+5") == "match R5+B5 on B10"


def test_multiple_matches_parse_as_one_move_sequence():
    texts = "5 on 5, 7+2 on 9 / r5 on g5 and 2+7 on b9 / 5, 7+2"
    assert (
        parse_common_outcome(build_dos_position(), "match", texts)
        == "match R5 on G5; match G7+W2 on B9"
    )


def test_lay_accepts_one_card_per_draw_or_bonus():
    drawn = build_dos_position("1 draw")
    assert parse_outcome(drawn, "lay wild") == "lay W2 | lay Y#"
    assert parse_outcome(drawn, "lay r1 r5") == "one_lay"
    turn = ["1 match G5 on G5", "1 match B9 on B9", "1 pass"]
    game = build_dos_position(*turn, hand="G5 B9 R1 R3 R4 R5 R6")
    assert parse_outcome(game, "lay 1 3") == "lay R1; lay R3"
    assert parse_outcome(game, "lay 1 3 4") == "one_lay"


def test_text_with_too_many_interpretations_is_rejected():
    game = build_dos_position(hand="R# G# B# Y# R# G# B#", row="Y# W2")
    assert parse_outcome(game, "match " + "# " * 100) == "too_many_named"
    assert parse_outcome(build_lead_position(), "attack " + "7 c 7, " * 28) == "too_vague"


def generate_random_positions(game_type, game_count):
    for seed in range(game_count):
        rng = Random(seed)
        rules = {"target": 1}
        if game_type == "durak":
            rules = {"transfer": True, "deck": 52, "throw_in": ("free", "in_turn")[seed % 2]}
        record = {"format": 1, "game": game_type, "players": 3, "seed": str(seed), "rules": rules}
        game = engine.replay(record)
        while not game.result and game.step < 120:
            yield game, rng
            seat = rng.choice([s for s in range(3) if game.legal_moves(s)])
            game = game.play(seat, rng.choice(game.legal_moves(seat)))


@pytest.mark.parametrize("game_type", PARSERS)
def test_every_legal_move_round_trips_through_notation_and_display_text(game_type):
    parser, verbs = PARSERS[game_type], set()
    for game, _ in generate_random_positions(game_type, 4):
        for view in map(game.view, range(3)):
            for move in (move for move in view.legal if move.verb in VERBS[game_type]):
                displayed_text = "+".join(map(format_card, move.cards)) + (
                    f" → {format_card(move.on)}" if move.on else ""
                )
                assert parser.parse_moves(view, move.verb, parser.format_move_arguments(move)) == [
                    (move,)
                ]
                assert parser.parse_moves(view, move.verb, displayed_text) == [(move,)]
                verbs.add(move.verb)
    assert verbs == set(VERBS[game_type])


@pytest.mark.parametrize("game_type", PARSERS)
def test_random_tokens_yield_legal_moves_or_specific_error_code(game_type):
    extra_tokens = ["on", "with", "+", ",", "=", "7", "9", "10", "2", "5"]
    extra_tokens += (
        ["c", "♦", "к", "т", "trump"] if game_type == "durak" else ["red", "g", "#", "wild"]
    )
    seen_separators = set()
    for game, rng in generate_random_positions(game_type, 6):
        for seat in (*game.waiting_on, rng.randrange(3)):
            tokens = [*extra_tokens, *game.hands[seat], *getattr(game, "row", DURAK_CARDS[:2])]
            text = " ".join(rng.choices(tokens, k=rng.randrange(7)))
            for verb in VERBS[game_type]:
                result = parse_outcome(game, f"{verb} {text}", seat)
                assert result not in ("", "malformed")
                seen_separators |= {separator for separator in "|_" if separator in result}
    assert seen_separators >= set("|_")


def test_text_normalization_unifies_case_digits_and_letter_variants():
    assert normalize_text(" ДурЁнь\u200f  ۱٢3️⃣ ") == "дурень 123"
    assert normalize_text("بي\u200cبي تك آس دُز") == "بیبی تک اس دز"
    assert normalize_text("лёгкий") == normalize_text("ле\u0308гкии\u0306") == "легкий"
