"""Durak's house rules, card comparison and seat order."""

from dataclasses import dataclass
from functools import lru_cache

from engine.cards import DURAK_CARDS, Card, Cards
from engine.errors import BadRecord
from engine.game import RuleValue

HAND_SIZE = 6
BOUTS_TO_A_DRAW = 60
HOUSE_RULES: dict[str, tuple[RuleValue, ...]] = {
    "deck": (36, 24, 52),
    "attackers": ("auto", "all", "neighbours"),
    "first_five": (False, True),
    "transfer": (False, True),
    "throw_in": ("in_turn", "free"),
    "teams": (False, True),
    "show_trump": (False, True),
}
_DECKS = {
    size: tuple(card for card in DURAK_CARDS if card.rank >= min_rank)
    for size, min_rank in ((24, 9), (36, 6), (52, 2))
}


@dataclass(frozen=True, slots=True)
class Rules:
    deck: int
    attackers: str
    first_five: bool
    transfer: bool
    throw_in: str
    teams: bool
    show_trump: bool = False

    @property
    def cards(self) -> Cards:
        return _DECKS[self.deck]

    def is_adjacent_only(self, player_count: int) -> bool:
        if self.teams:
            return False
        return self.attackers == "neighbours" or (self.attackers == "auto" and player_count >= 5)

    def validate_player_count(self, player_count: int) -> None:
        if player_count * HAND_SIZE > self.deck:
            raise BadRecord(
                f"rules: {self.deck} cards seat at most {self.deck // HAND_SIZE} players"
            )
        if self.teams and player_count not in (4, 6):
            raise BadRecord("rules: teams need four or six players")


def can_beat(card: Card, attack: Card, trump: str) -> bool:
    if card.suit == attack.suit:
        return card.rank > attack.rank
    return card.suit == trump


# Each seat's finish position, or None while it is active. The functions below are cached, since
# every bout calls them and their arguments have few distinct values.
type FinishPositions = tuple[int | None, ...]
type Seats = tuple[int, ...]


@lru_cache(maxsize=1024)
def list_active_seats(finish_positions: FinishPositions, first_seat: int) -> Seats:
    """Return the seats that are not out, clockwise from `first_seat`."""
    seats = (
        (first_seat + offset) % len(finish_positions) for offset in range(len(finish_positions))
    )
    return tuple(seat for seat in seats if not finish_positions[seat])


@lru_cache(maxsize=1024)
def list_opponents(
    finish_positions: FinishPositions, has_teams: bool, seat: int, first_seat: int
) -> Seats:
    """Return the active opponents of `seat`, clockwise from `first_seat`."""
    side_count = 2 if has_teams else len(finish_positions)
    return tuple(
        other
        for other in list_active_seats(finish_positions, first_seat)
        if (other - seat) % side_count
    )


@lru_cache(maxsize=1024)
def get_bout_seats(
    finish_positions: FinishPositions, has_teams: bool, attacker: int
) -> tuple[int, Seats]:
    """Return the defender, and the defender's opponents clockwise from the main `attacker`."""
    defender = list_opponents(finish_positions, has_teams, attacker, attacker)[0]
    return defender, list_opponents(finish_positions, has_teams, defender, attacker)
