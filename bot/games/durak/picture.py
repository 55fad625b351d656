"""Builds the picture model of a Durak table."""

from bot.games.card_text import build_card_face
from bot.games.definition import Roster
from bot.i18n import Translator
from bot.rendering import (
    Face,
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
from engine.durak.view import DurakView


def build_picture(view: DurakView, roster: Roster) -> TablePicture:
    translate, player_count = roster.translate, len(view.counts)

    def build_face(card: Card) -> Face:
        return build_card_face(card, translate, view.trump)

    playable_cards = {card for move in view.legal for card in move.cards}
    hand = tuple(
        HandCard(build_face(c), c in playable_cards if view.legal else None) for c in view.hand
    )
    first_seat = view.seat or 0
    return TablePicture(
        theme=TableTheme.GREEN,
        panels=tuple(
            _build_nameplate(view, roster, (first_seat + offset) % player_count)
            for offset in range(player_count)
        ),
        stock=Stock(
            view.stock,
            translate.format_number(view.stock),
            # Translators: a caption in a picture, of at most 10 letters.
            (translate("Trump"),),
            build_face(view.trump_card) if view.stock else Face("", view.trump),
        ),
        pairs=tuple((build_face(a), build_face(d) if d else None) for a, d in view.table),
        awaits_defence=bool(view.unbeaten),
        placeholders=() if view.table else (Icon.SWORD,),
        hand=None if view.seat is None else hand,
        rtl=translate.is_rtl,
    )


def _build_nameplate(view: DurakView, roster: Roster, seat: int) -> SeatPanel:
    translate, has_teams = roster.translate, view.rules.teams
    return SeatPanel(
        name=roster.get_picture_name(seat),
        card_count=None if view.places[seat] else view.counts[seat],
        count_label=translate.format_number(view.counts[seat]),
        side_index=seat % 2 if has_teams else seat,
        is_active=seat in view.waiting_on,
        tag=_build_seat_tag(view, seat, translate),
        team=translate.format_number(seat % 2 + 1) if has_teams else "",
        has_fools_cap=seat in roster.fool_cap_seats,
        is_computer=seat in roster.computer_seats,
    )


def _build_seat_tag(view: DurakView, seat: int, translate: Translator) -> StatusTag | None:
    if view.places[seat]:
        # Translators: a tag on a seat that has no cards left and is safe. At most 11 letters.
        return StatusTag(translate("Out"), Icon.STAR, TagStyle.MUTED)
    if view.result:
        return None
    is_defender = seat == view.defender
    icon, tone = (Icon.SHIELD, TagStyle.BLUE) if is_defender else (Icon.SWORD, TagStyle.RED)
    if seat == view.seat and seat in view.waiting_on:
        # Translators: a tag on the reader's own seat. At most 11 letters.
        return StatusTag(translate("Your move"), icon, tone)
    if is_defender and view.taken:
        # Translators: a tag on the seat that picks the cards up. At most 11 letters.
        return StatusTag(translate("Taking"), Icon.TAKE, TagStyle.LIGHT)
    if is_defender:
        # Translators: a tag on a seat. At most 11 letters.
        return StatusTag(translate("Defending"), icon, tone)
    if seat in view.passed:
        # Translators: a tag on a seat that throws in no more. At most 11 letters.
        return StatusTag(translate("Passed"), Icon.TICK, TagStyle.MUTED)
    if seat == view.attacker or seat in view.waiting_on:
        # Translators: a tag on a seat. At most 11 letters.
        return StatusTag(translate("Attacking"), icon, tone)
    return None
