"""A tournament's state: its entrants and all of its pairings. It holds no secret data."""

from dataclasses import dataclass

from bot.core.models import NULL_USER, Person, User
from bot.features.tables.models import Stage, TableLocation, TableSettings

MIN_ENTRANTS, MAX_ENTRANTS = 4, 64
MIN_MINUTES, DEFAULT_MINUTES, MAX_MINUTES = 10, 60, 240


@dataclass(frozen=True, slots=True)
class Entrant:
    person: Person
    nickname: str = ""  # the nickname in the tournament's chat
    supports_ephemeral: bool = False  # the hand can be shown privately in the group
    is_dm_closed: bool = False
    waiting_since: float = 0.0  # when the entrant last started to wait for a table
    is_sitting_out: bool = False  # excluded from pairing until they join again
    has_left: bool = False  # sitting out, and sent no more messages
    forfeited_table_number: int = 0  # the last table that they left mid-game, or 0
    rank: int = 0  # after their last game, out of `ranked_count` players
    ranked_count: int = 0

    @property
    def name(self) -> str:
        return self.nickname or self.person.name

    @property
    def user(self) -> User | None:
        """The entrant's user, or None after erasure."""
        return None if self.person.user == NULL_USER else self.person.user

    @property
    def is_unreachable(self) -> bool:
        """Whether there is no way to deliver the entrant's hand."""
        return self.is_dm_closed and not self.supports_ephemeral

    @property
    def is_ready(self) -> bool:
        return not (self.is_sitting_out or self.is_unreachable)


@dataclass(frozen=True, slots=True)
class Pairing:
    """One table of a tournament. It is stored before that table opens."""

    table_id: str
    table_number: int  # 1-based, in dealing order
    person_ids: tuple[int, ...]  # by seat
    finish_positions: tuple[int, ...] = ()  # by seat; empty unless the game counted
    ended_at: float | None = None


@dataclass(frozen=True, slots=True)
class TournamentStanding:
    """One row of a tournament's standings."""

    rank: int  # tied players have the same rank
    person_id: int
    points: int
    game_count: int
    win_count: int


@dataclass(frozen=True, slots=True)
class Tournament:
    id: str
    game_type: str
    location: TableLocation  # the standings are posted in its `channel`
    settings: TableSettings  # applied to every table of the tournament
    opener_id: int  # a person id; reassigned if that person leaves
    duration_minutes: int
    opened_at: float
    version: int = 0
    stage: Stage = Stage.LOBBY
    deadline: float = 0.0  # no table is dealt after it; 0 until the tournament starts
    ended_at: float = 0.0
    entrants: tuple[Entrant, ...] = ()
    pairings: tuple[Pairing, ...] = ()

    def find_entrant(self, user: User) -> Entrant | None:
        return next((e for e in self.entrants if e.user == user), None)

    @property
    def active_pairings(self) -> tuple[Pairing, ...]:
        return tuple(pairing for pairing in self.pairings if pairing.ended_at is None)

    @property
    def has_results(self) -> bool:
        """Whether any game has counted. Ranks are meaningless until then."""
        return any(pairing.finish_positions for pairing in self.pairings)

    @property
    def pairing_by_person(self) -> dict[int, Pairing]:
        """The active pairings by person id. A player who left is included until the game ends."""
        return {
            person_id: pairing
            for pairing in self.active_pairings
            for person_id in pairing.person_ids
        }

    @property
    def waiting_entrants(self) -> list[Entrant]:
        seated = self.pairing_by_person
        return [e for e in self.entrants if e.is_ready and e.person.id not in seated]

    def find_active_pairing(self, entrant: Entrant) -> Pairing | None:
        """Return the pairing that `entrant` is playing in, or None if they have forfeited it."""
        pairing = None if entrant.has_left else self.pairing_by_person.get(entrant.person.id)
        return (
            pairing if pairing and pairing.table_number != entrant.forfeited_table_number else None
        )

    def is_dealing(self, now: float) -> bool:
        return self.stage is Stage.PLAYING and now < self.deadline

    def find_last_pairing(self, person_id: int) -> Pairing | None:
        """Return the latest finished pairing of `person_id`, if any."""
        finished = (p for p in reversed(self.pairings) if p.ended_at is not None)
        return next((p for p in finished if person_id in p.person_ids), None)
