"""Validation and replay of game records."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine.cards import Cards, get_card
from engine.dos import Dos
from engine.durak import Durak
from engine.errors import BadRecord, IllegalMove
from engine.game import Game, RuleValue

FORMAT_VERSION = 1
GAME_CLASSES: dict[str, type[Game]] = {"durak": Durak, "dos": Dos}
MAX_MOVES = 100_000
MAX_SEED_LENGTH = 1_000

_TYPE_NAMES: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    str: "text",
    list: "a list",
    dict: "an object",
}


def replay(record: Mapping[str, Any]) -> Game:
    """Return the position after the last move of `record`. Raises BadRecord."""
    positions = generate_positions(record)
    game = next(positions)
    for game in positions:  # noqa: B007
        pass
    return game


def generate_positions(record: Mapping[str, Any]) -> Iterator[Game]:
    """Yield the initial position, then the position after each move. Raises BadRecord."""
    game = _create_game(record)
    moves = _get_field(record, "moves", list, [])
    if len(moves) > MAX_MOVES:
        raise BadRecord(f"moves: a record holds at most {MAX_MOVES:,}")
    yield game
    for move_number, entry in enumerate(moves, 1):
        game = _apply_move_entry(game, move_number, entry)
        yield game


def _create_game(record: object) -> Game:
    if not isinstance(record, Mapping):
        raise BadRecord(f"a record must be an object, not {_format_value(record)}")
    version = _get_field(record, "format", int)
    if version != FORMAT_VERSION:
        comparison = "is newer than" if version > FORMAT_VERSION else "is not"
        raise BadRecord(
            f"format: {_format_value(version)} {comparison} the one this version reads, "
            f"{FORMAT_VERSION}"
        )
    name = _get_field(record, "game", str)
    game_class = GAME_CLASSES.get(name.strip().lower())
    if not game_class:
        raise BadRecord(f"game: {_format_value(name)} is not one of {', '.join(GAME_CLASSES)}")
    player_count = _get_field(record, "players", int)
    if player_count not in game_class.seats:
        raise BadRecord(
            f"players: {game_class.name} seats {game_class.seats[0]} to {game_class.seats[-1]}"
        )
    dealer = _get_field(record, "dealer", int, 0)
    if not 0 <= dealer < player_count:
        raise BadRecord(f"dealer: must be a seat from 0 to {player_count - 1}")
    rules = _parse_rules(game_class, _get_field(record, "rules", dict, {}))
    return game_class(player_count, dealer, _parse_seed(record), rules, _parse_top_cards(record))


def _get_field[T](
    record: Mapping[str, Any], key: str, expected_type: type[T], default: T | None = None
) -> T:
    value = record.get(key)
    if value is None:
        if default is None:
            raise BadRecord(f"{key}: is missing")
        return default
    if expected_type is list and isinstance(value, tuple):
        value = list(value)
    if not isinstance(value, expected_type) or isinstance(value, bool) != (expected_type is bool):
        raise BadRecord(f"{key}: must be {_TYPE_NAMES[expected_type]}, not {_format_value(value)}")
    return value


def _parse_seed(record: Mapping[str, Any]) -> str:
    seed = _get_field(record, "seed", str)
    if len(seed) > MAX_SEED_LENGTH:
        raise BadRecord(f"seed: must be at most {MAX_SEED_LENGTH:,} characters")
    try:
        seed.encode()
    except UnicodeEncodeError:
        raise BadRecord("seed: is not valid Unicode") from None
    return seed


def _parse_rules(game_class: type[Game], overrides: Mapping[str, Any]) -> dict[str, RuleValue]:
    for name in overrides:
        if name not in game_class.house_rules:
            known_names = ", ".join(game_class.house_rules)
            raise BadRecord(
                f"rules: {_format_value(name)} is unknown; {game_class.name} has {known_names}"
            )
    rules = {}
    for name, values in game_class.house_rules.items():
        if name not in overrides:
            rules[name] = values[0]
            continue
        try:
            value: RuleValue = _get_field(overrides, name, type(values[0]), values[0])
        except BadRecord as error:
            raise BadRecord(f"rules: {error}") from None
        if isinstance(value, str):
            value = value.strip().lower()
        if value not in values and name not in game_class.open_rules:
            allowed = ", ".join(map(str, values))
            raise BadRecord(f"rules: {name}: {_format_value(value)} is not one of {allowed}")
        rules[name] = value
    return rules


def _parse_top_cards(record: Mapping[str, Any]) -> Cards | None:
    if record.get("deck") is None:
        return None
    cards = []
    for name in _get_field(record, "deck", list):
        try:
            cards.append(get_card(name.strip()))
        except KeyError, AttributeError:
            raise BadRecord(f"deck: {_format_value(name)} is not a card") from None
    return tuple(cards)


def _apply_move_entry(game: Game, move_number: int, entry: object) -> Game:
    parts = entry.split(maxsplit=1) if isinstance(entry, str) else []
    if len(parts) != 2 or not parts[0].isdecimal() or len(parts[0]) > 3:
        raise BadRecord(
            f"move {move_number}: {_format_value(entry)} is not a seat and a move, as in '1 pass'"
        )
    try:
        return game.play(int(parts[0]), parts[1])
    except IllegalMove as error:
        raise BadRecord(
            f"move {move_number}, {_format_value(entry)}: {error} ({error.code})"
        ) from error


def _format_value(value: object) -> str:
    """Return a short, single-line representation of any `value` for an error message."""
    if isinstance(value, str):
        return repr(value if len(value) <= 40 else value[:40] + "…")
    if isinstance(value, int) and value.bit_length() > 64:
        return "a huge number"
    if value is None or isinstance(value, int | float):
        return str(value).lower().replace("none", "null")
    return _TYPE_NAMES.get(type(value), type(value).__name__)
