"""The Durak state that is visible to one seat."""

from dataclasses import dataclass

from engine.cards import Card, Cards
from engine.durak.rules import Rules
from engine.game import View

type Pair = tuple[Card, Card | None]


@dataclass(frozen=True, slots=True)
class DurakView(View):
    rules: Rules
    trump_card: Card  # the stock's last card, for as long as there is a stock
    table: tuple[Pair, ...]  # attack and defence
    attacker: int  # the main attacker
    defender: int
    attackers: tuple[int, ...]  # clockwise from the main attacker
    chance: int  # the attacker who has priority to throw in
    passed: frozenset[int]
    taken: bool
    limit: int
    places: tuple[int | None, ...]  # finish positions; None while a seat is active
    known: tuple[Cards, ...]  # each seat's cards that everyone saw it get or show
    bouts_without_discard: int
    shown_trumps: Cards = ()  # already shown to transfer, so not showable again

    @property
    def trump(self) -> str:
        return self.trump_card.suit

    @property
    def unbeaten(self) -> Cards:
        """The cards that the defender has yet to beat or take."""
        return () if self.taken else tuple(a for a, defence in self.table if defence is None)
