"""Move analysis: reviews of finished games, and hints. See docs/review.md."""

from engine.ai.durak.endgame import Outcome
from engine.analysis.comparison import resample_hidden_cards
from engine.analysis.game_review import review_game
from engine.analysis.hints import compute_hint
from engine.analysis.models import Hint, MoveAnnotation, Reason, Review

__all__ = [
    "Hint",
    "MoveAnnotation",
    "Outcome",
    "Reason",
    "Review",
    "compute_hint",
    "resample_hidden_cards",
    "review_game",
]
