"""Filters for visibly wasteful Durak moves, applied whatever the network's value.

The network cannot separate moves that barely change the expected result, but players notice them.
"""

from engine.ai.durak.masks import (
    CARD_BITS,
    expand_to_ranks,
    get_higher_mask,
    get_rank_mask,
    to_mask,
)
from engine.cards import Card, Cards, remove_card
from engine.durak.rules import HAND_SIZE, can_beat
from engine.durak.view import DurakView
from engine.moves import Move


def is_wasteful(view: DurakView, move: Move) -> bool:
    return any(
        predicate(view, move)
        for predicate in (is_futile_defence, is_needlessly_high, is_wasted_trump, is_needless_take)
    )


def is_futile_defence(view: DurakView, move: Move) -> bool:
    """Return whether another attack, or a known plain throw-in, is unbeatable after `move`."""
    if not move.on:
        return False
    hand, unbeaten = remove_card(view.hand, move.cards[0]), remove_card(view.unbeaten, move.on)
    if not _can_beat_all(hand, unbeaten, view.trump):
        return True
    ranks = expand_to_ranks(_get_table_mask(view) | to_mask(move.cards))
    return len(view.table) < view.limit and any(
        not _can_beat_all(hand, (*unbeaten, threat), view.trump)
        for seat in view.attackers
        for threat in view.known[seat]
        if threat.suit != view.trump and CARD_BITS[threat] & ranks
    )


def is_needlessly_high(view: DurakView, move: Move) -> bool:
    """Return whether a lower card of the suit suffices, and no pair or seen card favours `move`."""
    is_lead = move.verb == "attack" and not view.table and _is_early_game(view)
    if not (move.on or is_lead):
        return False
    card, hand = move.cards[0], to_mask(view.hand)
    seen = hand | _get_table_mask(view) | to_mask(view.discards)
    known_to_others = sum(map(to_mask, view.known)) & ~hand

    def is_sufficient(lower_card: Card) -> bool:
        if get_rank_mask(lower_card.rank) & (hand - CARD_BITS[lower_card] | known_to_others):
            return False
        if move.on:
            return (seen & get_rank_mask(card.rank)).bit_count() < 4
        return not known_to_others & get_higher_mask(lower_card) & ~get_higher_mask(card)

    if get_rank_mask(card.rank) & (hand - CARD_BITS[card] | _get_table_mask(view)):
        return False
    lower_cards = (
        lower_card
        for lower_card in view.hand
        if lower_card.suit == card.suit and lower_card.rank < card.rank
    )
    return any(
        move._replace(cards=(lower_card,)) in view.legal and is_sufficient(lower_card)
        for lower_card in lower_cards
    )


def is_wasted_trump(view: DurakView, move: Move) -> bool:
    """Return whether `move` wastes a trump on a lead, a take, or a transfer it could show."""
    if not (move.cards and move.cards[0].suit == view.trump and _is_early_game(view)):
        return False
    if move.verb == "transfer":
        return Move("show", move.cards) in view.legal
    return view.taken or (not view.table and any(card.suit != view.trump for card in view.hand))


def is_needless_take(view: DurakView, move: Move) -> bool:
    """Return whether `move` takes into an oversized hand whose plain cards beat every attack."""
    if move.verb != "take" or len(view.hand) <= HAND_SIZE or not _is_early_game(view):
        return False
    plain = tuple(card for card in view.hand if card.suit != view.trump)
    return _can_beat_all(plain, view.unbeaten, view.trump) and any(
        other.on and other.cards[0] in plain and not is_futile_defence(view, other)
        for other in view.legal
    )


def _is_early_game(view: DurakView) -> bool:
    """Return whether the stock is large. Later, a wasteful move may win its last cards."""
    return view.stock >= HAND_SIZE


def _get_table_mask(view: DurakView) -> int:
    return to_mask(card for pair in view.table for card in pair if card)


def _can_beat_all(hand: Cards, attacks: Cards, trump: str) -> bool:
    """Return whether `hand` beats all `attacks`, giving the highest the cheapest beater first."""
    for attack in sorted(attacks, key=lambda card: (card.suit == trump, card.rank), reverse=True):
        beaters = [card for card in hand if can_beat(card, attack, trump)]
        if not beaters:
            return False
        hand = remove_card(hand, min(beaters, key=lambda card: (card.suit == trump, card.rank)))
    return True
