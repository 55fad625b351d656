"""The `durakdos replay` command, which prints a record as a move-by-move transcript."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any
lazy import json
lazy import unicodedata

import typer

from bot.cli.records import RecordFile, open_record
lazy import engine
lazy from bot.features.tables.state import compute_fingerprint
lazy from bot.games import GAME_DEFINITIONS
lazy from bot.games.card_text import format_cards
lazy from bot.games.definition import AnyGameDefinition, Roster
lazy from bot.i18n import Translator
lazy from engine.record import generate_positions

_MAX_NAME_LENGTH = 32
_JOINERS = "\u200c\u200d"  # needed in Persian names and emoji sequences


def replay(
    file: RecordFile,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only the final position, as JSON.")
    ] = False,
) -> None:
    """Tell a recorded game move by move, with the fingerprint of its deal."""
    with open_record(file) as record:
        game = engine.replay(record)
    if as_json:
        print(json.dumps(game.position()))
    else:
        print("\n".join(_format_transcript(record)))


def _format_transcript(record: Mapping[str, Any]) -> Iterator[str]:
    games = generate_positions(record)
    game = next(games)
    definition = GAME_DEFINITIONS[game.name]
    roster = Roster(build_seat_names(record.get("names"), game.players), Translator())
    yield from _format_heading(record, definition, roster)
    yield from _format_deal(game, definition, roster)
    for next_game in games:
        lines = (
            definition.presenter.format_event(event, roster, previous_event)
            for previous_event, event in zip((None, *next_game.log), next_game.log, strict=False)
            if event.step == next_game.step
        )
        for index, line in enumerate(filter(None, lines)):
            yield f"{'' if index else f'{next_game.step}.':>5} {line}"
        if next_game.dealer != game.dealer:
            yield from _format_deal(next_game, definition, roster)
        game = next_game
    yield ""
    yield from _format_forfeit_result(record, roster) or _format_result(game, definition, roster)


def _format_heading(
    record: Mapping[str, Any], definition: AnyGameDefinition, roster: Roster
) -> Iterator[str]:
    rules = {
        name: value.strip().lower() if isinstance(value, str) else value
        for name, value in (record.get("rules") or {}).items()
        if value is not None
    }
    yield f"{definition.title}: {roster.translate.join_items(roster.names)}"
    yield from definition.lobby_rules.describe_rules(rules, roster.translate)
    yield f"Seed: {json.dumps(record['seed'])}"
    yield f"Fingerprint: {compute_fingerprint(record['seed'])}"
    if record.get("deck") is not None:
        yield 'This record sets its own "deck": the fingerprint does not cover the first deal.'


def _format_deal(game: engine.Game, definition: AnyGameDefinition, roster: Roster) -> Iterator[str]:
    names = [roster.translate.isolate_text(name) for name in roster.names]
    yield ""
    yield f"{names[game.dealer]} deals."
    for name, hand in zip(names, game.hands, strict=True):
        yield f"  {name}: {format_cards(hand)}"
    yield from _format_position(game, definition, roster)
    yield ""


def _format_result(
    game: engine.Game, definition: AnyGameDefinition, roster: Roster
) -> Iterator[str]:
    view, translate = game.view(None), roster.translate
    if not game.result:
        yield "The record ends before the game does."
    yield from _format_position(game, definition, roster)
    finish_positions = game.result.places if game.result else ()
    for position, seat in sorted(zip(finish_positions, range(game.players), strict=False)):
        score = definition.presenter.format_score(view, seat, translate)
        yield (
            f"Place {position}: {translate.isolate_text(roster.names[seat])}"
            f"{f' ({score})' if score else ''}"
        )


def _format_position(
    game: engine.Game, definition: AnyGameDefinition, roster: Roster
) -> Iterator[str]:
    panel = definition.presenter.build_panel(game.view(None), roster)
    state_lines = () if game.result else (*panel.seat_lines, *panel.card_lines)
    yield from filter(None, (panel.summary, *state_lines, panel.prompt))


def _format_forfeit_result(record: Mapping[str, Any], roster: Roster) -> list[str]:
    """Return the result lines of a record with forfeits, or [].

    The engine ignores `places` and `forfeits`, so invalid values are not an error.
    """
    finish_positions, forfeits, names = record.get("places"), record.get("forfeits"), roster.names
    if not (isinstance(finish_positions, list) and isinstance(forfeits, list) and forfeits):
        return []
    if len(finish_positions) != len(names) or any(
        type(position) is not int for position in finish_positions
    ):
        return []
    return [
        f"Place {position}: {roster.translate.isolate_text(names[seat])}"
        f"{' (forfeited)' * (seat in forfeits)}"
        for position, seat in sorted(zip(finish_positions, range(len(names)), strict=True))
    ]


def build_seat_names(raw_names: object, player_count: int) -> tuple[str, ...]:
    """Return a unique name for each seat.

    The engine ignores names, so an invalid name is replaced and is not an error.
    """
    entries = (raw_names if isinstance(raw_names, list) else [])[:player_count]
    names = [_sanitize_name(n[:_MAX_NAME_LENGTH]) if isinstance(n, str) else "" for n in entries]
    names += [""] * (player_count - len(names))
    names = [name or f"Seat {seat}" for seat, name in enumerate(names)]
    if len(set(names)) == player_count:
        return tuple(names)
    return tuple(f"{name} (seat {seat})" for seat, name in enumerate(names))


def _sanitize_name(text: str) -> str:
    """Collapse `text` to one line and remove terminal control characters."""
    printable = (
        c for c in " ".join(text.split()) if c in _JOINERS or unicodedata.category(c)[0] != "C"
    )
    return "".join(printable).strip()
