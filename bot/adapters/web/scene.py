"""Serializes a scene: the JSON that one web client renders.

Game data comes only from that client's `View`, so hidden cards cannot leak.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from bot.commands.callback_data import CallbackData
from bot.core import BoldLine, Button, Screen
from bot.core.screen import omit_advice
from bot.features.tables.models import Seat, Table
from bot.features.tables.private import AutoMove
from bot.features.tables.views import notices
from bot.features.tables.views.lobby import LobbyView
from bot.features.tables.views.names import build_roster
from bot.features.tables.views.panel import (
    build_move_callback,
    get_race_button_style,
    hide_pending_catches,
)
from bot.features.tables.views.result import ClosedView, ResultView
from bot.features.tables.views.screens import InactiveView
from bot.games import GAME_DEFINITIONS
from bot.games.card_text import build_card_face, format_card
from bot.games.definition import AnyGameDefinition, Roster
from bot.i18n import Translator
from bot.rendering import Face, SeatPanel, TablePicture
from bot.rendering.svg import get_symbol_id
from engine import Event, View
from engine.cards import get_card as card_named

type Json = dict[str, Any]

_MAX_PLAYS, _MAX_LOG_LINES = 4, 4


def serialize_button(button: Button) -> Json:
    """Serialize `button`, whose callback must have no `source`: that routes a hand to the chat."""
    return {"label": button.label, "token": button.data, "style": button.style.value}


def serialize_rows(rows: Sequence[Sequence[Button]]) -> list[list[Json]]:
    enabled_rows = (
        [serialize_button(button) for button in row if button.data and button.enabled]
        for row in rows
    )
    return [row for row in enabled_rows if row]


def serialize_screen(screen: Screen) -> Json:
    lines = [*map(_serialize_line, screen.lines)]
    return {"title": screen.title, "lines": lines, "rows": serialize_rows(screen.rows)}


def _serialize_line(text: str, css_class: str = "") -> Json:
    return {"text": text, "kind": css_class or ("strong" if isinstance(text, BoldLine) else "")}


def serialize_view_line(
    line: str, css_class: str, translate: Translator, hide_advice: bool
) -> Json:
    """Serialize a view model's `line`, which unlike a screen's has no direction mark yet."""
    text = translate.format_line(omit_advice(line) if hide_advice else line)
    return _serialize_line(text, css_class)


def serialize_inactive_view(view: InactiveView, translate: Translator, hide_advice: bool) -> Json:
    """Serialize the lines and buttons of a table that has no game in progress."""
    match view:
        case ClosedView():
            lines = [(line, "") for line in view.lines]
        case LobbyView():
            lines = [*((line, "") for line in view.lines), (view.prompt, "strong")]
        case ResultView():
            lines = [(line, "") for line in (*view.summary, "")]
            lines += [(line, "place first" if n == 1 else "place") for n, line in view.positions]
            lines += [(line, "note") for line in view.notes]
    return {
        "lines": [serialize_view_line(*line, translate, hide_advice) for line in lines],
        "rows": [] if isinstance(view, ClosedView) else serialize_rows(view.rows),
    }


def serialize_game(
    table: Table, view: View, translate: Translator, now: float, auto_move: AutoMove | None
) -> Json:
    definition, players = (
        GAME_DEFINITIONS[table.game_type],
        replace(build_roster(table, translate), picture_names=()),
    )
    picture = definition.presenter.build_picture(view, players)
    assert isinstance(picture, TablePicture)
    first_seat, stock = view.seat or 0, picture.stock
    trump = stock.trump.suit if stock.trump else ""
    seat_order = [(first_seat + offset) % len(table.seats) for offset in range(len(table.seats))]
    recent_events = view.log[-_MAX_LOG_LINES - 1 :]
    event_pairs = list(zip((None, *recent_events), recent_events, strict=False))[-_MAX_LOG_LINES:]
    scene = {
        "id": table.id,
        "step": view.step,
        "turn": view.turn,
        "felt": picture.theme.name.lower(),
        "you": view.seat,
        "seats": [
            _serialize_seat(table, seat_index, plate, now)
            for seat_index, plate in zip(seat_order, picture.panels, strict=True)
        ],
        "stock": {
            "cards": stock.card_count,
            "count": stock.count_label,
            "captions": stock.captions,
            "suit": trump,
        },
        "cards": list(_serialize_cards(picture, translate)),
        "plays": [
            _serialize_play(event, trump, translate)
            for event in view.log[-_MAX_PLAYS:]
            if event.move.cards and event.move.verb not in definition.reveal_verbs
        ],
        "taker": definition.presenter.get_last_taker(view),
        "log": [
            _narrate_event(definition, event, players, previous_event)
            for previous_event, event in event_pairs
        ],
        "prompt": "",
        "notices": [],
        "offers": [],
        "buttons": [],
    }
    return scene if table.deal.seed else scene | _serialize_actions(table, view, players, auto_move)


@lru_cache(maxsize=8192)
def _narrate_event(
    definition: AnyGameDefinition, event: Event, players: Roster, previous_event: Event | None
) -> str:
    return players.translate.format_line(
        definition.presenter.format_event(event, players, previous_event)
    )


def _serialize_actions(
    table: Table, view: View, players: Roster, auto_move: AutoMove | None
) -> Json:
    translate, definition = players.translate, GAME_DEFINITIONS[table.game_type]
    seat = None if view.seat is None else table.seats[view.seat]
    table_notices = notices.build_notices_view(table, players, "", seat)
    lines, buttons = [*table_notices.pause_lines, *table_notices.early_end_lines], []
    if seat:
        lines += _format_seat_notices(table, seat, view, translate, auto_move)
        buttons = [
            *table_notices.resume_buttons,
            *table_notices.early_end_buttons,
            *table_notices.return_buttons,
        ]
    if not view.step:
        lines.append(definition.presenter.format_opening(view, players, table.deal.is_lead_earned))
    legal_moves = () if not seat or seat.status.is_away or table.is_paused else view.legal
    offers = [
        {
            "cards": move.cards,
            "on": move.on,
            "label": definition.presenter.format_move_label(view, move, translate),
            "token": str(build_move_callback(table, view, [move])),
        }
        for move in legal_moves
        if move.verb not in definition.call_or_catch_verbs
    ]
    if seat and definition.call_move and not (table.is_paused or seat.status.is_away):
        label = definition.presenter.format_move_label(view, definition.call_move, translate)
        style = get_race_button_style(table, view)
        buttons.append(CallbackData("press", table.id).build_button(label, style))
    # The prompt is hidden when no moves are offered.
    is_inactive = table.is_paused or (seat and seat.status.is_away)
    prompt = (
        ""
        if is_inactive
        else translate.format_line(definition.presenter.format_prompt(view, players))
    )
    return {
        "prompt": prompt,
        # Buttons replace the commands, so no reader gets the advice.
        "notices": [translate.format_line(omit_advice(line)) for line in lines],
        "offers": offers,
        "buttons": [*map(serialize_button, buttons)],
    }


def _format_seat_notices(
    table: Table, seat: Seat, view: View, translate: Translator, auto_move: AutoMove | None
) -> list[str]:
    if seat.status.is_away:
        return [notices.format_away_notice(translate)]
    lines = notices.format_auto_move(table, seat, auto_move, translate)
    if table.settings.is_lesson and not table.settings.retry_position_id:
        tutorial = GAME_DEFINITIONS[table.game_type].tutorial
        if tip := tutorial.format_tip(hide_pending_catches(table, view), translate):
            lines.append(f"💡 {tip}")
    return lines


def _serialize_seat(table: Table, seat_index: int, plate: SeatPanel, now: float) -> Json:
    tag = plate.tag
    return {
        "seat": seat_index,
        "name": plate.name,
        "cards": plate.card_count or 0,
        "count": plate.count_label,
        "side": plate.side_index,
        "moving": plate.is_active and not table.deal.seed,
        "role": tag and {"text": tag.text, "icon": tag.icon.name.lower(), "tone": tag.style.name},
        "score": plate.score,
        "team": plate.team,
        "cap": plate.has_fools_cap,
        "computer": plate.is_computer,
        "clock": _get_turn_timer(table, table.seats[seat_index], now),
    }


def _get_turn_timer(table: Table, seat: Seat, now: float) -> tuple[int, int] | None:
    """Return the remaining and total milliseconds of the turn, or None if it is untimed."""
    turn, turn_seconds = seat.timing.turn, table.settings.turn_settings.turn_seconds
    if not turn or not turn_seconds or seat.is_computer_controlled or table.is_paused:
        return None
    remaining = (
        turn_seconds
        if turn.clock_started_at is None
        else max(0.0, turn.clock_started_at + turn_seconds - now)
    )
    return round(1000 * remaining), 1000 * turn_seconds


def _serialize_cards(picture: TablePicture, translate: Translator) -> Iterator[Json]:
    """Yield the cards that are face up or in the viewer's hand."""
    if picture.stock.trump and picture.stock.card_count:
        yield _serialize_card(picture.stock.trump, "trump", 0, translate)
    for slot, (attack_face, defence_face) in enumerate(picture.pairs):
        yield _serialize_card(attack_face, "under", slot, translate)
        if defence_face:
            yield _serialize_card(defence_face, "over", slot, translate)
    for slot, face in enumerate(picture.row):
        yield _serialize_card(face, "row", slot, translate) | {
            "whole": get_symbol_id(face, is_uncovered=True)
        }
    for slot, hand_card in enumerate(picture.hand or ()):
        yield _serialize_card(hand_card.face, "hand", slot, translate) | (
            {"fresh": True} if hand_card.is_new else {}
        )


@lru_cache(maxsize=8192)
def _serialize_card(face: Face, zone: str, slot: int, translate: Translator) -> Json:
    """Serialize one card. The result is cached, so callers must not mutate it."""
    card = face.notation
    return {
        "card": card,
        "art": get_symbol_id(face),
        "label": translate.localize_cards(format_card(card_named(card))),
        "zone": zone,
        "slot": slot,
    }


@lru_cache(maxsize=4096)
def _serialize_play(event: Event, trump: str, translate: Translator) -> Json:
    cards = [
        _serialize_card(build_card_face(card, translate, trump), "played", 0, translate)
        for card in event.move.cards
    ]
    return {"step": event.step, "seat": event.seat, "on": event.move.on, "cards": cards}
