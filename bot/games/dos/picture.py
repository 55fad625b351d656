"""Builds the picture model of a DOS table."""

from bot.games.card_text import build_card_face
from bot.games.definition import Roster
from bot.i18n import Translator
from bot.rendering import (
    HandCard,
    Icon,
    SeatPanel,
    StatusTag,
    Stock,
    TablePicture,
    TableTheme,
    TagStyle,
)
from engine import Card
from engine.dos.rules import ROW_SIZE
from engine.dos.view import DosView


def build_picture(view: DosView, roster: Roster) -> TablePicture:
    translate, player_count = roster.translate, len(view.counts)
    captions = (
        # Translators: a caption in a picture, of at most 11 characters.
        translate("Round {number}", number=view.round),
        # Translators: the score that wins, as a caption of at most 11 characters.
        translate("Goal: {points}", points=view.target),
    )
    first_seat = view.seat or 0
    return TablePicture(
        theme=TableTheme.VIOLET,
        panels=tuple(
            _build_nameplate(view, roster, (first_seat + offset) % player_count)
            for offset in range(player_count)
        ),
        stock=Stock(
            view.stock, translate.format_number(view.stock), captions if view.target > 1 else ()
        ),
        row=tuple(build_card_face(card, translate) for card in view.row),
        placeholders=() if view.row else (Icon.PLUS,) * ROW_SIZE,
        hand=None if view.seat is None else _build_hand(view, translate),
        rtl=translate.is_rtl,
    )


def _build_hand(view: DosView, translate: Translator) -> tuple[HandCard, ...]:
    matching_cards = {card for move in view.legal if move.on for card in move.cards}
    playable_cards = {card for move in view.legal for card in move.cards}

    def get_highlight(card: Card) -> bool | None:
        # After a draw any card may be laid, so none is dimmed and only matching cards are
        # highlighted.
        if view.seat not in view.waiting_on or (
            matching_cards and card in playable_cards - matching_cards
        ):
            return None
        return card in playable_cards

    drawn_index = max(
        (index for index, card in enumerate(view.hand) if card == view.drawn), default=None
    )
    return tuple(
        HandCard(build_card_face(c, translate), get_highlight(c), is_new=index == drawn_index)
        for index, c in enumerate(view.hand)
    )


def _build_nameplate(view: DosView, roster: Roster, seat: int) -> SeatPanel:
    translate = roster.translate
    return SeatPanel(
        name=roster.get_picture_name(seat),
        card_count=view.counts[seat],
        count_label=translate.format_number(view.counts[seat]),
        side_index=seat,
        is_active=seat in view.waiting_on,
        tag=_build_seat_tag(view, seat, translate),
        score=translate.format_number(view.scores[seat]) if view.target > 1 else "",
        has_fools_cap=seat in roster.fool_cap_seats,
        is_computer=seat in roster.computer_seats,
    )


def _build_seat_tag(view: DosView, seat: int, translate: Translator) -> StatusTag | None:
    if view.exposed[seat]:
        # Translators: a tag on a seat that holds two cards and has not called. At most 11 letters.
        return StatusTag(translate("No Dos call"), Icon.ALARM, TagStyle.RED)
    if seat not in view.waiting_on:
        return None
    if view.bonuses:
        # Translators: a tag on a seat that has earned bonuses. At most 11 characters.
        return StatusTag(translate("Bonus: {count}", count=view.bonuses), Icon.STAR, TagStyle.BLUE)
    if seat == view.seat:
        # Translators: a tag on the reader's own seat. At most 11 letters.
        return StatusTag(translate("Your move"), Icon.PLAY, TagStyle.LIGHT)
    # Translators: a tag on the seat whose turn it is. At most 11 letters.
    return StatusTag(translate("Playing"), Icon.PLAY, TagStyle.LIGHT)
