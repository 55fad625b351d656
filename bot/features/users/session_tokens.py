"""Issues web session tokens, and resolves a token to its session."""

import asyncio
import secrets
from collections.abc import Callable
from hashlib import sha256

from bot.core import Clock, Person, User
from bot.core.clock import ClockJump
from bot.features.users.repository import UserRepository
from bot.features.users.sessions import (
    CHAT_USER_TTL_SECONDS,
    GUEST_TTL_SECONDS,
    LINK_TTL_SECONDS,
    Session,
)

_DAY_SECONDS = 86400


class SessionTokens:
    def __init__(self, repository: UserRepository, clock: Clock) -> None:
        # Each listener is called with a user whose earlier tokens may have been revoked.
        self.on_revoked: list[Callable[[User], None]] = []
        self._repository, self._clock = repository, clock
        # The time of the start or the last long jump, until stored sessions are adjusted to it.
        self._resumed_at: float | None = clock.now()
        self._rebase_lock = asyncio.Lock()
        self._telegram_offset: float | None = None  # Telegram's time minus the clock's

    def handle_clock_jump(self, jump: ClockJump) -> None:
        if self._telegram_offset is not None and not jump.is_stall:
            self._telegram_offset -= jump.seconds
        if abs(jump.seconds) > _DAY_SECONDS:
            self._resumed_at = self._clock.now()

    def record_telegram_time(self, telegram_time: float) -> None:
        self._telegram_offset = telegram_time - self._clock.now()

    def get_login_time(self) -> float:
        """Return the time to check a Mini App's `auth_date` against: Telegram's, if earlier."""
        return self._clock.now() + min(0.0, self._telegram_offset or 0.0)

    async def _get_rebased_time(self) -> float:
        """Return the clock's time, once the stored expiry times can be compared with it."""
        async with self._rebase_lock:
            while True:
                now = self._clock.now()  # this may report a stall, and so set `_resumed_at`
                if (resumed_at := self._resumed_at) is None:
                    return now
                await self._repository.rebase_sessions(resumed_at)
                if self._resumed_at == resumed_at:
                    self._resumed_at = None

    async def issue_token(self, person: Person, series_id: str = "") -> tuple[str, Session]:
        """Create a session for `person`, and return its token with it.

        With `series_id`, the token grants access only to that series of tables, and revokes the
        previous token for it.
        """
        lifetime = CHAT_USER_TTL_SECONDS if person.user.has_account else GUEST_TTL_SECONDS
        token, now = secrets.token_urlsafe(24), await self._get_rebased_time()
        session = Session(person, series_id, now + (LINK_TTL_SECONDS if series_id else lifetime))
        await self._repository.add_session(_hash_token(token), session, now)
        self.notify_revoked(person.user)
        return token, session

    async def find_session(self, token: str) -> Session | None:
        now = await self._get_rebased_time()
        session = await self._repository.find_session(_hash_token(token), now)
        if session and not session.person.user.has_account:
            expires_at = now + GUEST_TTL_SECONDS
            if expires_at > session.expires_at + _DAY_SECONDS:
                await self._repository.renew_session(_hash_token(token), expires_at)
                return session._replace(expires_at=expires_at)
        return session

    def notify_revoked(self, user: User) -> None:
        for listener in self.on_revoked:
            listener(user)


def _hash_token(token: str) -> str:
    return sha256(token.encode()).hexdigest()
