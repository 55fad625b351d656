"""Builds a review's messages: its progress, and one message for each key moment."""

from bot.commands.callback_data import CallbackData
from bot.commands.message_builder import MessageBuilder, format_checked
from bot.core import NULL_USER, BoldLine, Person
from bot.features.ratings.past_games import PastGame
from bot.features.tables.models import MoveOrigin, Seat
from bot.features.tables.views.names import get_seat_names
from bot.features.tables.views.result import build_try_again_button
from bot.features.users.display_names import format_picture_label
from bot.games import GAME_DEFINITIONS
from bot.games.definition import AnyGameDefinition, Roster
from bot.i18n import Translator
from engine.ai.durak.endgame import Outcome
from engine.analysis import MoveAnnotation, Reason, Review

_PROGRESS_BAR_WIDTH = 5


def format_moment_id(game_id: int, move_number: int) -> str:
    """Return the id of a review moment, for use in callback data."""
    return f"{game_id}.{move_number}"


def parse_moment_id(text: str) -> tuple[int, int] | None:
    parts = text.split(".")
    if len(parts) == 2 and all(part.isdecimal() and len(part) < 16 for part in parts):
        return int(parts[0]), int(parts[1])
    return None


def build_progress_message(
    fraction: float, moment_id: str, translate: Translator
) -> MessageBuilder:
    """Build the progress message. A restart stops its updates, so a button requests it again."""
    filled_count = min(int(fraction * _PROGRESS_BAR_WIDTH), _PROGRESS_BAR_WIDTH - 1)
    lines = [
        translate("🎓 Reviewing your game…"),
        "▰" * filled_count + "▱" * (_PROGRESS_BAR_WIDTH - filled_count),
    ]
    # Translators: a button, at most 15 letters, for a progress bar that has stopped moving.
    refresh_button = CallbackData("moment", text=moment_id).build_button(translate("🔄 Refresh"))
    return MessageBuilder(translate, lines=lines, rows=[[refresh_button]])


def build_review_message(
    game: PastGame, review: Review, move_number: int, translate: Translator, text_only: bool
) -> MessageBuilder:
    """Build the message for the moment at `move_number`, or for the first moment."""
    definition, roster, moments = (
        GAME_DEFINITIONS[game.record["game"]],
        _build_roster(game, translate),
        review.top_annotations,
    )
    message = MessageBuilder(
        translate, translate("🎓 Review: {game}", game=translate(definition.title))
    )
    if not moments:
        other_names = [name for index, name in enumerate(roster.names) if index != game.seat_index]
        message.lines = [
            BoldLine(translate("No mistake found.")),
            translate("I point out a move only when another was clearly better."),
            translate("Played with: {names}", names=translate.join_items(other_names)),
            *_format_search_warning(review, translate),
        ]
        return message
    annotation = next(
        (moment for moment in moments if moment.move_number == move_number), moments[0]
    )
    message.lines = [
        BoldLine(_format_verdict(game, review, annotation, translate)),
        *_format_moves(definition, annotation, translate),
        "",
    ]
    message.lines += [
        *definition.tutorial.describe_position(annotation.view, translate),
        "",
        _format_evidence(annotation, translate),
    ]
    origins = game.record.get("origins")
    if not origins or not origins[annotation.move_number - 1]:
        message.lines.append(
            translate("In a game this old, I cannot tell if that move was made for you.")
        )
    message.lines += _format_search_warning(review, translate)
    moment_buttons = [
        CallbackData("moment", text=format_moment_id(game.id, moment.move_number)).build_button(
            format_checked(translate.format_number(n), moment is annotation)
        )
        for n, moment in enumerate(moments, 1)
    ]
    message.rows = [
        moment_buttons if len(moments) > 1 else [],
        [build_try_again_button(format_moment_id(game.id, annotation.move_number), translate)],
    ]
    message.picture = (
        None if text_only else definition.presenter.build_picture(annotation.view, roster)
    )
    return message


def _build_roster(game: PastGame, translate: Translator) -> Roster:
    seats = [Seat(None if name is None else Person(0, NULL_USER, name)) for name in game.names]
    names = get_seat_names(seats, translate)
    return Roster(
        names,
        translate,
        picture_names=tuple(
            format_picture_label(name, index + 1, translate) for index, name in enumerate(names)
        ),
        computer_seats=frozenset(index for index, name in enumerate(game.names) if name is None),
    )


def is_losing_move(game: PastGame, review: Review, annotation: MoveAnnotation) -> bool:
    """Return whether the annotated move provably lost the game, with no later cause of the loss."""
    if (
        not annotation.outcomes
        or annotation.outcomes[1] is not Outcome.LOSS
        or annotation is not review.annotations[-1]
    ):
        return False
    moves = list(zip(game.record["moves"], game.record.get("origins") or (), strict=False))
    has_automatic_move = any(
        line.startswith(f"{game.seat_index} ")
        and origin in (MoveOrigin.TIMEOUT, MoveOrigin.COMPUTER)
        for line, origin in moves[annotation.move_number :]
    )
    return game.is_durak and not game.record.get("forfeits") and not has_automatic_move


def _format_verdict(
    game: PastGame, review: Review, annotation: MoveAnnotation, translate: Translator
) -> str:
    if not annotation.outcomes:
        if annotation.reason is Reason.GOES_OUT:
            return translate("You could have won the round here.")
        return translate("There was a better move here.")
    best_outcome, played_outcome = annotation.outcomes
    if is_losing_move(game, review, annotation):
        return translate("This lost the game.")
    if best_outcome is Outcome.DRAW:
        return translate("This gave up a sure draw.")
    if played_outcome is Outcome.DRAW:
        return translate("This turned a sure win into a draw.")
    return translate("This gave up a sure win.")


def _format_moves(
    definition: AnyGameDefinition, annotation: MoveAnnotation, translate: Translator
) -> list[str]:
    view, format_move = annotation.view, definition.presenter.format_move_label
    better_move = (
        format_move(view, annotation.better_move, translate)
        if annotation.better_move
        # Translators: the better move, where a card was thrown in before the defender had answered.
        else translate("wait for the defence")
    )
    return [
        translate("❌ Played: {move}", move=format_move(view, annotation.played_move, translate)),
        translate("✅ Better: {move}", move=better_move),
        definition.tutorial.format_reason(view, annotation.reason, translate),
    ]


def _format_evidence(annotation: MoveAnnotation, translate: Translator) -> str:
    if annotation.is_proven:
        return translate("Proven: every card could be known, and I searched to the end.")
    if annotation.reason is Reason.GOES_OUT:
        return translate("It needed only the cards that you could see.")
    return translate(
        "Advice, not proof: I played both moves out many times, guessing the hidden cards."
    )


def _format_search_warning(review: Review, translate: Translator) -> list[str]:
    return (
        [translate("The start of the ending was too big to check.")]
        if review.unchecked_move_numbers
        else []
    )
