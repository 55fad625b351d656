"""The `durakdos review` command."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any
lazy import json

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress

from bot.cli.records import RecordFile, open_record
lazy from bot.cli.replay import build_seat_names
lazy from bot.games import GAME_DEFINITIONS
lazy from bot.i18n import Translator
lazy from engine.analysis import MoveAnnotation, Review, review_game

ENDGAME_NODE_LIMIT = 30_000_000  # Ten times the bot's limit, since no other user waits.


def review(
    file: RecordFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print the notes as JSON.")] = False,
) -> None:
    """Find where a recorded game turned, and what was better."""
    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with open_record(file) as record, progress:
        task = progress.add_task("Reviewing", total=1)
        result = review_game(
            record, None, ENDGAME_NODE_LIMIT, lambda ratio: progress.update(task, completed=ratio)
        )
    if as_json:
        print(json.dumps([_serialize_annotation(annotation) for annotation in result.annotations]))
    else:
        print("\n".join(_format_review(record, result)).strip())
    if result.unchecked_move_numbers:
        move_range = f"{result.unchecked_move_numbers[0]} to {result.unchecked_move_numbers[-1]}"
        typer.echo(
            f"Moves {move_range} were not checked: the ending was too big to solve.", err=True
        )


def _serialize_annotation(annotation: MoveAnnotation) -> dict[str, Any]:
    return {
        "move": annotation.move_number,
        "seat": annotation.seat,
        "played": str(annotation.played_move),
        "better": annotation.better_move and str(annotation.better_move),
        "proven": annotation.is_proven,
    }


def _format_review(record: Mapping[str, Any], result: Review) -> Iterator[str]:
    definition, translate = GAME_DEFINITIONS[record["game"].strip().lower()], Translator()
    names = build_seat_names(record.get("names"), record["players"])
    if not result.annotations:
        yield "No mistake found."
    for annotation in result.annotations:
        view, outcomes = annotation.view, [o.name.lower() for o in annotation.outcomes or ()]
        basis = "proven: a {} became a {}".format(*outcomes) if outcomes else "advice"
        name = translate.isolate_text(names[annotation.seat])
        yield f"Move {annotation.move_number}, {name} ({basis})"
        yield from (f"  {line}" for line in definition.tutorial.describe_position(view, translate))
        yield f"  Played: {annotation.played_move}"
        yield f"  Better: {annotation.better_move or 'wait for the defence'}"
        yield (f"  {definition.tutorial.format_reason(view, annotation.reason, translate)}")
        yield ""
