"""Estimates of other seats' hands, from card counting and their recent moves."""

from engine.ai.durak.masks import get_higher_mask, get_rank_mask, get_suit_mask
from engine.durak.view import DurakView


def infer_missing_cards(view: DurakView, opponent: int) -> tuple[int, int]:
    """Return two masks of cards that `opponent` would have played if it held them.

    The first is from this bout. The second is from earlier bouts, and may have been drawn since.
    """
    missing_now = missing_earlier = ranks = higher_cards = 0
    for _, seat, (verb, cards, on, _), _ in view.log:
        if seat == opponent:
            if verb == "pass":
                missing_now |= ranks & ~get_suit_mask(view.trump)
            elif verb == "take":
                missing_now |= higher_cards
            elif on:
                missing_now |= get_higher_mask(on) & ~get_higher_mask(cards[0])
        if cards and verb != "show":  # a shown card is not laid
            ranks |= get_rank_mask(cards[0].rank)
            higher_cards = higher_cards if on else get_higher_mask(cards[0])
        elif verb == "picked_up" and seat == opponent:
            ranks = 0
        elif verb in ("beat_off", "picked_up"):
            missing_now, missing_earlier, ranks = 0, missing_earlier | missing_now, 0
    return missing_now, missing_earlier


class HandEstimate:
    """The `card_count` cards of one or more seats: the mask `known`, and the rest from `unseen`.

    `missing_now` and `missing_earlier` are the masks from `infer_missing_cards`.
    """

    def __init__(
        self,
        known: int,
        card_count: int,
        unseen: int,
        missing_now: int = 0,
        missing_earlier: int = 0,
    ) -> None:
        self.hidden_count = card_count - known.bit_count()
        if self.hidden_count == unseen.bit_count():
            known, self.hidden_count = known | unseen, 0
        self.known, self.unseen = known, unseen if self.hidden_count else 0
        self._missing_now = self.unseen & missing_now
        self._missing_earlier = self.unseen & missing_earlier & ~missing_now
        self._total_weight = self._sum_weights(self.unseen) or 1

    def estimate_count(self, cards: int) -> int:
        """Return the expected number held of the mask `cards`, in eighths, capped at 32."""
        eighths = 8 * (self.known & cards).bit_count()
        if self.unseen & cards:
            eighths += 8 * self.hidden_count * self._sum_weights(cards) // self._total_weight
        return eighths if eighths < 32 else 32

    def _sum_weights(self, cards: int) -> int:
        """Sum the weights of the unseen `cards`: 8 each, or less if inferred to be missing."""
        missing_now = (self._missing_now & cards).bit_count()
        missing_earlier = (self._missing_earlier & cards).bit_count()
        return 8 * (self.unseen & cards).bit_count() - 7 * missing_now - 5 * missing_earlier
