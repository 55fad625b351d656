"""The heuristic Durak players."""

from dataclasses import replace
from random import Random

from engine.cards import Card
from engine.durak.game import TAKE
from engine.durak.rules import can_beat
from engine.durak.view import DurakView
from engine.moves import PASS, Move

TRUMP_COST = 13


def get_card_cost(card: Card, trump: str) -> int:
    """Return the cost of spending `card`: its rank, with every trump above every plain card."""
    return card.rank + TRUMP_COST * (card.suit == trump)


def compute_lead_cost(rank: int, same_rank_count: int, has_stock: bool) -> float:
    """Return the cost of leading a plain card. Pairs weigh more once the stock is empty."""
    return rank - same_rank_count * (1.5 if has_stock else 6)


def choose_easy_move(view: DurakView, rng: Random) -> Move | None:
    """Defend when possible and save trumps, but choose plain cards and throw-ins randomly."""
    moves = _list_moves_by_cost(view, "defend") or _list_moves_by_cost(view, "attack")
    if (shows := _list_moves_by_cost(view, "show")) and rng.random() < 0.5:
        return shows[0]
    if not moves:
        return _find_take_or_pass(view)
    plain = [move for move in moves if move.cards[0].suit != view.trump]
    if view.table and view.seat != view.defender and (not plain or rng.random() < 0.4):
        return _find_take_or_pass(view)
    return rng.choice(plain) if plain and rng.random() < 0.6 else moves[0]


def choose_cautious_move(view: DurakView, rng: Random) -> Move | None:
    """Attack as the easy level while there is a stock, and otherwise as the normal level."""
    return (choose_easy_move if view.stock and view.seat != view.defender else choose_normal_move)(
        view, rng
    )


def choose_normal_move(view: DurakView, rng: Random) -> Move | None:
    """Shed low cards and pairs, and keep trumps for the endgame."""
    if view.seat == view.defender:
        return _choose_defence(view)
    attacks = _list_moves_by_cost(view, "attack")
    if not view.table:
        return min(attacks, key=lambda move: (_get_lead_cost(view, move.cards[0]), rng.random()))
    if attacks and _should_throw_in(view, attacks[0].cards[0]):
        return attacks[0]
    return _find_take_or_pass(view)


def choose_greedy_move(view: DurakView, rng: Random) -> Move | None:
    """Play the lowest legal card. This is the arena's fixed baseline."""
    return _rank_greedily(view)[0]


def choose_noisy_move(view: DurakView, rng: Random) -> Move | None:
    """Play greedily with random tie-breaks, and the second-best move with probability 0.2."""
    moves = _rank_greedily(replace(view, legal=tuple(rng.sample(view.legal, len(view.legal)))))
    return moves[1] if len(moves) > 1 and moves[1] and rng.random() < 0.2 else moves[0]


def _rank_greedily(view: DurakView) -> list[Move | None]:
    moves = _list_moves_by_cost(view, "defend") or _list_moves_by_cost(view, "attack")
    if view.table and view.stock and view.seat != view.defender:
        moves = [move for move in moves if move.cards[0].suit != view.trump]
    return [*moves, _find_take_or_pass(view)]


def _choose_defence(view: DurakView) -> Move:
    transfers = _list_moves_by_cost(view, "transfer")
    if transfers and transfers[0].cards[0].suit != view.trump:
        return transfers[0]
    if shows := _list_moves_by_cost(view, "show"):
        return shows[0]
    ranks = {card.rank for pair in view.table for card in pair if card}
    hand, plan = list(view.hand), []
    for attack in sorted(view.unbeaten, key=lambda card: -get_card_cost(card, view.trump)):
        beaters = [card for card in hand if can_beat(card, attack, view.trump)]
        if not beaters:
            return transfers[0] if transfers else TAKE
        # A rank that is already on the table lets nothing new be thrown in.
        card = min(
            beaters, key=lambda card: get_card_cost(card, view.trump) - 2.5 * (card.rank in ranks)
        )
        hand.remove(card)
        plan.append(Move("defend", (card,), attack))
    return plan[0]


def _get_lead_cost(view: DurakView, lead: Card) -> float:
    if lead.suit == view.trump:
        return get_card_cost(lead, view.trump)
    same_rank_count = sum(card.rank == lead.rank and card.suit != view.trump for card in view.hand)
    return compute_lead_cost(lead.rank, same_rank_count, bool(view.stock))


def _should_throw_in(view: DurakView, card: Card) -> bool:
    return card.suit != view.trump or (not view.stock and (not view.taken or len(view.hand) == 1))


def _list_moves_by_cost(view: DurakView, verb: str) -> list[Move]:
    moves = [move for move in view.legal if move.verb == verb]
    return sorted(moves, key=lambda move: get_card_cost(move.cards[0], view.trump))


def _find_take_or_pass(view: DurakView) -> Move | None:
    return next((move for move in view.legal if move in (TAKE, PASS)), None)
