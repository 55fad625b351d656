"""The delays and limits of tables."""

from dataclasses import dataclass

# A seat becomes catchable this long after its hand is delivered, or after the move if the hand is
# not delivered.
CALL_GRACE_SECONDS, UNDELIVERED_GRACE_SECONDS = 4.0, 8.0
COMPUTER_CATCH_DELAY_SECONDS = 2.0  # computers can catch this much later than people
CATCH_COOLDOWN_SECONDS = 2.0  # a race button press blocks that player's catches
REMINDER_DELAY_SECONDS = 20.0
WEB_FALLBACK_SECONDS = 10.0  # from hiding the web client to falling back to chat
WEB_FALLBACK_EXTENSION_SECONDS = 20.0  # a disconnect can take this long to detect and handle
MAX_MISSED_TURNS = 2
MIN_CLAIM_DELAY_SECONDS = 3600.0  # the time to move after downtime before a claim is allowed
MAX_TABLES_PER_PERSON = 10
MAX_TABLES_PER_CHANNEL = 6  # with more, Telegram's rate limit delays boards by over 30 s
MAX_WAITLIST_LENGTH = 24
RENEWAL_THRESHOLD_SECONDS = 3600.0  # a restart renews a table that expires sooner than this
CLOSED_RETENTION_SECONDS = 86400.0  # the maximum wait for a closed table's final messages


@dataclass(frozen=True, slots=True)
class Delays:
    """The (min, max) seconds of each random delay, and the per-user callback rate limit."""

    computer_move: tuple[float, float] = (1.0, 2.0)
    computer_call: tuple[float, float] = (1.0, 3.0)
    forced_move: tuple[float, float] = (0.8, 1.6)
    callbacks_per_second: float = 5.0
    callback_burst: float = 100.0


NO_DELAYS = Delays((0, 0), (0, 0), (0, 0), callback_burst=float("inf"))
