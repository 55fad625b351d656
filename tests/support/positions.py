"""Builds game positions for presentation tests, from seeded random games or given hands."""

from copy import copy
from itertools import product
from random import Random

import engine
from bot.games import GAME_DEFINITIONS
from bot.games.definition import Roster
from bot.i18n import Translator
from engine.cards import get_card, sort_cards
from engine.durak.rules import HOUSE_RULES

ENGLISH = Translator()
DURAK, DOS = GAME_DEFINITIONS["durak"], GAME_DEFINITIONS["dos"]
NAMES = ("Ann", "Bob", "Cyrus", "Dasha", "Elena", "Farid")
LONG_NAMES = tuple(name.ljust(16, "x") for name in NAMES)
DURAK_RULE_SETS = [dict(zip(HOUSE_RULES, v, strict=True)) for v in product(*HOUSE_RULES.values())]


def build_roster(game, translate=ENGLISH, names=NAMES):
    return Roster(names[: game.players], translate, fool_cap_seats=frozenset({0}))


def parse_cards(text):
    return sort_cards(map(get_card, text.split()))


def build_position(game, hands, rest="", moves=(), **rules):
    """Return the position after dealing `hands`, seat 0 first, and playing `moves`.

    `rest` is the remainder of the deck, starting with the trump card or the centre row.
    """
    deck = [
        card_text
        for deal_round in zip(*map(str.split, hands), strict=True)
        for card_text in deal_round
    ]
    record = {"format": 1, "game": game, "players": len(hands), "dealer": len(hands) - 1}
    record |= {"seed": "s", "deck": deck + rest.split(), "rules": rules, "moves": list(moves)}
    return engine.replay(record)


def replace_hand(game, seat, hand, **fields):
    """Return a copy of `game` in which `seat` holds `hand`, for sizes that are rare in play."""
    position = copy(game)
    vars(position).update(fields)
    position.hands = tuple(
        hand if seat_index == seat else original_hand
        for seat_index, original_hand in enumerate(game.hands)
    )
    return position


def generate_positions(definition, seed, max_moves=150):
    """Yield every position of random games played under many sets of house rules."""
    rng = Random(seed)
    rule_sets = [{"target": t} for t in (1, 50, 100, 200) * 5]
    if definition is DURAK:
        rule_sets = rng.sample(DURAK_RULE_SETS, 100)
    for rules in rule_sets:
        player_count = rng.choice(definition.lobby_rules.get_player_counts(rules))
        record = {"format": 1, "game": definition.name, "players": player_count, "rules": rules}
        game = engine.replay(record | {"seed": str(rng.random())})
        while not game.result and game.step < max_moves:
            yield game
            seat = rng.choice([seat for seat in range(player_count) if game.legal_moves(seat)])
            move = engine.suggest(game.view(seat), "easy") if rng.random() < 0.6 else None
            game = game.play(seat, move or rng.choice(game.legal_moves(seat)))
        yield game


def sample_positions(definition, seed, probability):
    rng = Random(seed)
    return [
        game
        for game in generate_positions(definition, seed)
        if game.result or rng.random() < probability
    ]


def list_panel_lines(panel):
    """Return the text lines of `panel`, including only the latest move of its log."""
    latest_lines = [
        entry.text for entry in panel.log_lines if entry.step == panel.log_lines[-1].step
    ]
    return [
        *panel.seat_lines,
        *latest_lines,
        panel.summary,
        *panel.card_lines,
        panel.notice,
        panel.prompt,
    ]


def render_panel_text(definition, game, seat):
    return "\n".join(
        list_panel_lines(definition.presenter.build_panel(game.view(seat), build_roster(game)))
    )


def list_button_labels(definition, game, seat, submenu="", initial_hand=()):
    rows = definition.presenter.build_panel(
        game.view(seat), build_roster(game), submenu, initial_hand
    ).button_rows
    return [[button.label for button in row] for row in rows]


def get_illegal_move_message(definition, game, seat, move):
    try:
        game.play(seat, move)
    except engine.IllegalMove as error:
        return definition.presenter.format_move_error(
            game.view(seat), engine.Move.parse(move), error.code, ENGLISH
        )
    raise AssertionError(f"{move} is legal")
