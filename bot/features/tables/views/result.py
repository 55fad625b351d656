"""Builds the final view of a table: its result, or why it closed without one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.commands.callback_data import BOARD_SOURCE, CallbackData
from bot.commands.message_builder import MessageBuilder, SpanMarker
from bot.core import BoldLine, Button, ButtonStyle
from bot.core.screen import append_advice
from bot.features.ratings.models import RatingChange
from bot.features.ratings.views import format_rating
from bot.features.tables.models import CloseReason, ExitReason, Seat, Table
from bot.features.tables.views.names import build_roster
from bot.features.tables.views.waitlist import build_waitlist_buttons, format_waitlist
from bot.games import GAME_DEFINITIONS
from bot.games.card_text import format_cards
from bot.games.definition import Roster
from bot.games.layout import join_with_dots
from bot.i18n import N_, Translator
from bot.rendering import ResultPicture, ResultRow
from engine import View
from engine.cards import get_card

_CLOSE_MESSAGES = {
    CloseReason.STOPPED: N_("This table was closed. It counts for nothing."),
    CloseReason.AGREED: N_("Everyone agreed to end this game. It counts for nothing."),
    CloseReason.EXPIRED: N_("This table closed, as nobody was playing."),
    CloseReason.DESERTED: N_("This table closed, as everyone left."),
    CloseReason.REMOVED: N_("This table closed, as I can no longer post in its chat."),
}


@dataclass(frozen=True, slots=True)
class ClosedView:
    """A table that closed without a result."""

    lines: Sequence[str]


@dataclass(frozen=True, slots=True)
class ResultView:
    summary: Sequence[str]  # the first line is the headline
    positions: Sequence[tuple[int, str]]  # each seat's finish position and line, best first
    notes: Sequence[str]
    rows: Sequence[Sequence[Button]]
    picture: ResultPicture


def build_closed_view(
    reason: CloseReason, is_tournament: bool, translate: Translator
) -> ClosedView:
    lines = [translate(_CLOSE_MESSAGES[reason])]
    if not is_tournament:  # A tournament tells each player separately what happens next.
        lines.append(append_advice("", translate("Open a new one with /play.")))
    return ClosedView(lines)


def build_result_view(
    table: Table, view: View, translate: Translator, source: str, mark_span: SpanMarker
) -> ResultView:
    definition, roster = GAME_DEFINITIONS[table.game_type], build_roster(table, translate)
    durak_indexes = (
        table.get_durak_indexes(view.result.durak if view.result else ())
        if definition.has_durak
        else ()
    )
    marked_names = tuple(
        mark_span(
            name,
            table.seats[seat_index].user
            if source == BOARD_SOURCE and seat_index in durak_indexes
            else None,
        )
        for seat_index, name in enumerate(roster.names)
    )
    headline = _format_headline(table, view, replace(roster, names=marked_names), durak_indexes)
    summary = [BoldLine(headline), *_format_summary(table, view, roster)]
    seat_order = sorted(range(len(table.seats)), key=lambda i: table.seats[i].score.finish_position)
    entries = [_build_result_row(table, view, roster, i, i in durak_indexes) for i in seat_order]
    notes = [
        *_format_rating_notes(table, translate),
        *_format_series_totals(table, roster.names, translate),
    ]
    if table.settings.retry_position_id:
        notes.append(translate("That was practice, and counts for nothing."))
    elif table.settings.is_lesson and not any(person.user.has_account for person in table.people):
        notes.append(BoldLine(translate("That is the whole game! Now play a real one.")))
    elif table.settings.is_lesson:
        notes.append(
            BoldLine(translate("That is the whole game! Add me to a group, or play here."))
        )
    elif not table.close_reason:
        notes += format_waitlist(table, translate)
    picture = ResultPicture(
        _format_headline(table, view, replace(roster, names=roster.picture_names), durak_indexes),
        tuple(row for _, row in entries),
        translate.is_rtl,
        "".join(map(translate.format_rank, "JQKA")),
    )
    positions = [
        (table.seats[i].score.finish_position, line)
        for i, (line, _) in zip(seat_order, entries, strict=True)
    ]
    return ResultView(summary, positions, notes, _build_keyboard(table, translate, source), picture)


def format_seed(seed: str, fingerprint: str, translate: Translator) -> str:
    return translate("Deal {code}, seed {seed}", code=fingerprint, seed=seed)


def build_seed_message(seed: str, fingerprint: str, translate: Translator) -> MessageBuilder:
    lines = [
        format_seed(seed, fingerprint, translate),
        append_advice(
            translate("The seed made the shuffle, and the code was fixed at the deal."),
            translate("Check it: /replay"),
        ),
    ]
    return MessageBuilder(translate, lines=lines)


def _format_headline(table: Table, view: View, roster: Roster, durak_indexes: Sequence[int]) -> str:
    translate, names = roster.translate, roster.names
    if not table.forfeited_indexes:
        return GAME_DEFINITIONS[table.game_type].presenter.build_panel(view, roster).prompt
    # After a forfeit, the engine's result no longer describes the outcome.
    winner_names = [
        name
        for name, seat in zip(names, table.seats, strict=True)
        if seat.score.finish_position == 1
    ]
    if len(durak_indexes) > 1:
        return translate(
            "The duraks are {names}!",
            names=translate.join_items(names[seat_index] for seat_index in durak_indexes),
        )
    if durak_indexes:
        return translate("{name} is the durak!", name=names[durak_indexes[0]])
    return (
        translate("{name} wins the game!", name=winner_names[0])
        if len(winner_names) == 1
        else translate("The game is over.")
    )


def _format_summary(table: Table, view: View, roster: Roster) -> list[str]:
    definition, translate = GAME_DEFINITIONS[table.game_type], roster.translate
    named_seats = list(zip(roster.names, table.seats, strict=True))
    if table.forfeited_indexes:
        stopper_names = [
            name for name, seat in named_seats if seat.status.exit_reason is ExitReason.STOPPED
        ]
        return [translate("{name} stopped the game.", name=name) for name in stopper_names]
    lines = [
        translate(
            "{name} is left with {cards}.",
            name=name,
            cards=format_cards(map(get_card, seat.score.remaining_cards)),
        )
        for name, seat in named_seats
        if seat.score.remaining_cards
    ]
    for seat_index, epaulette_count in definition.turn_rules.count_epaulettes(view).items():
        epaulette_line = translate.pluralize(
            "🎖 Pogony! {name} finishes with {n} six on the durak's shoulders.",
            "🎖 Pogony! {name} finishes with {n} sixes on the durak's shoulders.",
            epaulette_count,
            name=roster.names[seat_index],
        )
        lines.append(BoldLine(epaulette_line))
    return lines or [*filter(None, [definition.presenter.build_panel(view, roster).summary])]


def _build_result_row(
    table: Table, view: View, roster: Roster, seat_index: int, is_durak: bool
) -> tuple[str, ResultRow]:
    """Return a seat's result as a line of text and as a row of the result image."""
    translate, seat = roster.translate, table.seats[seat_index]
    position_text, rating = translate.format_number(seat.score.finish_position), seat.score.rating
    score = GAME_DEFINITIONS[table.game_type].presenter.format_score(view, seat_index, translate)
    notes = [_format_exit_reason(seat, translate) if seat.status.has_forfeited else score]
    if rating:
        points = format_rating(rating.points, rating.is_provisional, translate)
        notes.append(translate("rating {rating}", rating=points))
    detail, change = join_with_dots(notes), _format_rating_change(rating, translate)
    line = join_with_dots(
        [f"{position_text}. {translate.isolate_text(roster.names[seat_index])}", detail]
    )
    row = ResultRow(
        seat.score.finish_position,
        position_text,
        roster.get_picture_name(seat_index),
        translate.format_line(detail),
        change,
        is_durak,
    )
    return f"{line} ({translate.isolate_text(change)})" if change else line, row


def _format_rating_notes(table: Table, translate: Translator) -> list[str]:
    lines = []
    changes = [seat.score.rating.delta for seat in table.seats if seat.score.rating]
    if sum(changes) < -len(changes):  # the net loss exceeds the rounding error
        lines.append(
            translate("A newcomer's lost points first replace those of a deleted account.")
        )
    if len(table.people) > 1 and any(seat.is_unrated for seat in table.seats):
        lines.append(translate("Guests with no chat account are not rated."))
    elif len(table.people) > 1 and not changes:
        lines.append(translate("Unrated: it takes two rated opponents who have each made a move."))
    return lines


def _format_exit_reason(seat: Seat, translate: Translator) -> str:
    if seat.status.exit_reason is ExitReason.STALLED:
        # Translators: beside the name of someone whose move was overdue.
        return translate("out of time")
    # Translators: beside the name of someone who did not play to the end.
    return translate("left the game")


def _build_keyboard(table: Table, translate: Translator, source: str) -> list[Sequence[Button]]:
    if table.settings.is_lesson:
        label = translate("Play {game}", game=translate(GAME_DEFINITIONS[table.game_type].title))
        retry_buttons = (
            build_retry_buttons(table, translate) if table.settings.retry_position_id else []
        )
        return [retry_buttons, [CallbackData("play", text=table.game_type).build_button(label)]]
    # The button holds the seed, which is public by now, so that it outlives the table.
    post_game_buttons = [
        # Translators: a button, at most 15 letters.
        CallbackData("seed", text=table.deal.seed).build_button(translate("🔎 Fair deal?"))
    ]
    post_game_buttons.insert(0, build_review_button(table, translate))
    if table.close_reason or table.location.tournament_id:
        return [post_game_buttons]
    rematch_button = CallbackData("rematch", table.id, source=source).build_button(
        translate("Rematch"), ButtonStyle.GREEN
    )
    return [[rematch_button], build_waitlist_buttons(table, translate, source), post_game_buttons]


def _format_rating_change(rating: RatingChange | None, translate: Translator) -> str:
    if not rating:
        return ""
    return ("−" if rating.delta < 0 else "+") + translate.format_number(abs(rating.delta))


def _format_series_totals(table: Table, names: tuple[str, ...], translate: Translator) -> list[str]:
    def format_counts(counts: list[int]) -> str:
        ranked = sorted(zip(counts, names, strict=True), key=lambda pair: -pair[0])
        return " · ".join(
            f"{translate.isolate_text(name)} {translate.format_number(n)}"
            for n, name in ranked
            if n
        )

    seats: tuple[Seat, ...] = table.seats
    lines: list[str] = []
    if table.deal.game_number == 1:
        return lines
    if win_totals := format_counts([seat.score.win_count for seat in seats]):
        heading = translate.pluralize(
            "Wins in {n} game:", "Wins in {n} games:", table.deal.game_number
        )
        lines.append(f"{heading} {win_totals}")
    if durak_totals := format_counts([seat.score.durak_count for seat in seats]):
        lines.append(f"{translate('Times the durak:')} {durak_totals}")
    if epaulette_totals := format_counts([seat.score.epaulette_count for seat in seats]):
        # Translators: sixes left on the durak as the last attack.
        lines.append(f"{translate('Pogony:')} {epaulette_totals}")
    return lines


def build_review_button(table: Table, translate: Translator) -> Button:
    # Translators: a button, at most 15 letters: go through the game's mistakes.
    return CallbackData("review", table.id).build_button(translate("🎓 Review"))


def build_retry_buttons(table: Table, translate: Translator) -> list[Button]:
    position_id = table.settings.retry_position_id
    return [
        build_try_again_button(position_id, translate),
        CallbackData("review", text=position_id).build_button(translate("🎓 Review")),
    ]


def build_try_again_button(position_id: str, translate: Translator) -> Button:
    return CallbackData("retry", text=position_id).build_button(
        # Translators: a button, at most 15 letters: play on from this moment of a finished game.
        translate("Try again"),
        ButtonStyle.GREEN,
    )
