"""The states of a live message. Its four parts change independently.

Part           Transition                    Cause
Reachability   REACHABLE -> UNREACHABLE      the platform reports the chat as unreachable
               any but NO_CHAT -> RETRYING   `allow_retry`
               RETRYING -> REACHABLE         the next send starts
PostedCopy     EDIT -> REPOST                a request, a new deal, or the message is missing
               REPOST -> EDIT                a post succeeds
               digest set, digest cleared    a send succeeds; one starts, or `force_resend`
SendSchedule   clean -> dirty                a plan, `enqueue`, or a send must be repeated
               dirty -> clean                the queue takes the message, or its plan is paused
SendAttempt    None -> in flight -> None     `prepare_send` has a call to make; the call ends
"""

from dataclasses import dataclass
from enum import Enum, auto


class Reachability(Enum):
    REACHABLE = auto()
    RETRYING = auto()  # reachable, whatever the send in flight reports
    UNREACHABLE = auto()
    NO_CHAT = auto()  # a web user without an account; never changes


class WriteMode(Enum):
    EDIT = auto()  # or post, if there is no copy yet
    REPOST = auto()  # post a new copy, and delete the old one


@dataclass(slots=True)
class PostedCopy:
    """The message as the platform has it."""

    ref: str  # the platform's message reference; empty until posted
    mode: WriteMode = WriteMode.EDIT
    digest: int | None = None  # of the screen that `digest_ref` shows; None if unknown
    digest_ref: str = ""

    @property
    def current_digest(self) -> int | None:
        return self.digest if self.digest_ref == self.ref else None

    @property
    def edit_ref(self) -> str:
        """The reference that the next send edits, or "" if it posts."""
        return self.ref if self.mode is WriteMode.EDIT else ""


@dataclass(slots=True)
class SendSchedule:
    """The inputs to a message's priority and earliest send time."""

    dirty_since: float | None = None
    is_move_only: bool = False  # only a move made the message dirty
    is_likely_current: bool = False  # restored after a clean shutdown, so checked last
    sent_at: float = 0.0
