"""Data types for game results, ratings, statistics and moderation actions."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True, slots=True)
class PlayerResult:
    """One person's result in a finished game. The fields match the `results` columns."""

    person: int
    seat: int
    side: int  # partners have the same side
    place: int  # finish position; a player who resigned ranks last
    won: bool
    durak: bool
    rated: bool  # a rated game needs rated players on at least two sides
    epaulettes: int = 0  # sixes played on the durak in the final attack


@dataclass(frozen=True, slots=True)
class Standing:
    rank: int
    person_id: int
    name: str  # empty for an erased person
    points: int
    is_provisional: bool
    game_count: int
    win_count: int
    durak_count: int


@dataclass(frozen=True, slots=True)
class Leaderboard:
    rows: tuple[Standing, ...]
    requester_row: Standing | None  # set even if it is on another page
    page: int  # 1-based
    page_count: int  # 0 if the leaderboard is empty
    is_banned: bool = False  # an admin has banned the requester from the leaderboard


@dataclass(frozen=True, slots=True)
class HeadToHead:
    name: str
    win_count: int  # games finished ahead of this opponent
    loss_count: int
    draw_count: int


@dataclass(frozen=True, slots=True)
class RatingHistory:
    """One person's rating after each game on a chat's current leaderboard."""

    ratings: tuple[int, ...]  # starts with the initial rating
    first_game_at: float  # the end time of the first game
    last_game_at: float


@dataclass(frozen=True, slots=True)
class PlayerStats:
    """One person's statistics for one game type, including unrated games."""

    game_type: str
    game_count: int
    win_count: int
    durak_count: int
    streak: int  # current consecutive wins
    best_streak: int
    standing: Standing | None
    opponents: tuple[HeadToHead, ...]  # most frequent first
    epaulette_count: int = 0
    history: RatingHistory | None = None
    season: int = 0  # the season of `standing` and `history`; 0 in a chat without seasons
    is_banned: bool = False
    title_count: int = 0  # tournaments won


class ActionType(StrEnum):
    """The types of moderation action on a chat's leaderboards. The values are stored."""

    BAN = "bar"  # remove a person from the leaderboards
    VOID = "void"  # exclude a game from ratings and statistics
    SEASON = "season"  # start a new season


@dataclass(frozen=True, slots=True)
class ModerationAction:
    """An active or available moderation action, with the details needed to display it."""

    action_type: ActionType
    subject_id: int  # the id of the person, the game, or the last game before the season
    names: tuple[str, ...] = ()  # the person's name, or the game's players in finishing order
    game_count: int = 0  # the person's rated games
    game_type: str = ""
    game_ended_at: float = 0.0
    season: int = 0  # the season that the action starts
    admin_name: str = ""
    applied_at: float | None = None

    @property
    def is_active(self) -> bool:
        return self.applied_at is not None


@dataclass(frozen=True, slots=True)
class RatingChange:
    points: int
    delta: int
    is_provisional: bool
