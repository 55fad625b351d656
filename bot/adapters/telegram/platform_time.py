"""Estimates Telegram's time, to compute a message's age without the local clock."""

from collections.abc import Callable

_CORRECTION_TTL_SECONDS = 600.0


class PlatformTime:
    """The `Date` header of the latest response, corrected by the dates of sent messages.

    The header alone is unreliable, because a gateway or a self-hosted server sets its own.
    """

    def __init__(self, on_time: Callable[[float], None] | None = None) -> None:
        """Call `on_time`, if given, with Telegram's time after each response."""
        self._on_time = on_time
        self._header_time: float | None = None
        self._correction, self._corrected_at = 0.0, float("-inf")

    def record_response(self, header_time: float | None) -> None:
        self._header_time = header_time
        if self._on_time and header_time is not None:
            self._on_time(header_time + self._correction)

    def record_sent_message(self, sent_at: float) -> None:
        """Update the correction from `sent_at`, the date of the message in the latest response."""
        if sent_at and self._header_time is not None:
            self._correction, self._corrected_at = sent_at - self._header_time, self._header_time

    def get_time(self, is_backlog: bool) -> float | None:
        """Return Telegram's time at the latest response, or None to treat its updates as new."""
        if self._header_time is None:
            return None
        is_corrected = abs(self._header_time - self._corrected_at) < _CORRECTION_TTL_SECONDS
        return self._header_time + self._correction if is_backlog or is_corrected else None
