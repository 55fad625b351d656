"""Authenticates web clients and decides which tables they may see."""

import secrets
from dataclasses import dataclass
from math import inf

from bot.adapters.web import limits
from bot.adapters.web.frames import HelloFrame
from bot.adapters.web.init_data import verify_init_data
from bot.commands.limits import INVITE_ATTEMPT_BURST, INVITE_ATTEMPT_SECONDS, MAX_NAME_LENGTH
from bot.commands.services import Services
from bot.core import WEB_PLATFORM, Person, User
from bot.core.errors import CommandError
from bot.core.token_bucket import RateLimiter
from bot.features.tables.cache import TableCache
from bot.features.tables.commands.joining import parse_invite_code
from bot.features.tables.models import Stage, TableLocation
from bot.features.tournaments.cache import TournamentCache
from bot.features.users.repository import UserRepository
from bot.features.users.session_tokens import SessionTokens
from bot.features.users.sessions import Session
from bot.i18n import parse_locale


@dataclass(slots=True)
class WebClient:
    address: str
    language: str
    session: Session | None = None  # None for a spectator or a guest who has not yet played
    session_token: str = ""
    name: str = ""
    series_id: str = ""  # the table series or tournament being viewed
    is_spectator: bool = False
    invitation_code: str = ""  # set until the invitation is accepted
    redirected_table_id: str = ""  # the last tournament table opened automatically

    @property
    def user(self) -> User | None:
        return self.session.person.user if self.session else None

    @property
    def is_series_scoped(self) -> bool:
        """Whether the client is restricted to one series, with no access to the home screen."""
        return self.is_spectator or bool(self.session and self.session.series_id)

    @property
    def hides_advice(self) -> bool:
        """Whether to omit advice to type a command, which a guest has no chat for."""
        return bool(self.user) and self.is_guest

    @property
    def is_guest(self) -> bool:
        return not (self.user and self.user.has_account)


class Authenticator:
    def __init__(self, services: Services) -> None:
        self._services, self._config = services, services.config
        self._guess_limiter = RateLimiter(1 / INVITE_ATTEMPT_SECONDS, INVITE_ATTEMPT_BURST)
        self._guest_limiter = RateLimiter(1 / limits.GUEST_REFILL_SECONDS, limits.GUEST_BURST)
        self._global_guest_limiter = RateLimiter(
            limits.GLOBAL_GUESTS_PER_SECOND, limits.GLOBAL_GUEST_BURST
        )

    @property
    def is_public(self) -> bool:
        return self._config.guest_policy == "anyone"

    def resolve_language(self, hello: HelloFrame) -> str:
        return parse_locale(hello.locale) or self._config.language

    async def authenticate_client(self, hello: HelloFrame, address: str) -> WebClient:
        """Return the client that `hello` identifies. Raise `CommandError` if access is denied."""
        client = WebClient(address, self.resolve_language(hello))
        if hello.watch:
            state = self._services[TableCache].find_by_series(hello.watch)
            target = (
                state.table if state else self._services[TournamentCache].by_id.get(hello.watch)
            )
            if not target or not await self.allows_spectators(target.location):
                raise CommandError("closed")
            client.series_id, client.is_spectator = hello.watch, True
            self._restore_tournament_view(client, hello.table)
            return client
        await self._load_session(client, hello)
        if client.is_guest and self._config.guest_policy == "nobody":
            raise CommandError("no_guests")
        if client.session and client.session.series_id:
            client.series_id = client.session.series_id
        elif hello.join:
            self._apply_invitation(client, parse_invite_code(hello.join))
        elif client.user:
            client.series_id = self._select_user_series(client.user, hello.table)
        elif not self.is_public:
            raise CommandError("no_guests")
        if not hello.join:
            self._restore_tournament_view(client, hello.table)
        return client

    def _restore_tournament_view(self, client: WebClient, requested_id: str) -> None:
        """Reopen the tournament or tournament table `requested_id`, if `client` may view it."""
        state = self._services[TableCache].find_by_series(requested_id)
        tournament = self._services[TournamentCache].by_id.get(
            state.table.location.tournament_id if state else requested_id
        )
        if not tournament:
            return
        entrant = client.user and tournament.find_entrant(client.user)
        if client.series_id == tournament.id or (entrant and not client.is_series_scoped):
            client.series_id = requested_id

    async def _load_session(self, client: WebClient, hello: HelloFrame) -> None:
        services, bot_token = self._services, self._config.telegram.token.get_secret_value()
        session = await services[SessionTokens].find_session(hello.key) if hello.key else None
        now = services[SessionTokens].get_login_time()
        telegram_user = hello.init_data and verify_init_data(hello.init_data, bot_token, now)
        client.session_token = hello.key
        # Two Telegram accounts on one phone can share a browser's storage.
        if telegram_user and not (session and session.person.user == telegram_user):
            person = await services[UserRepository].find_person(telegram_user)
            client.session_token, session = (
                await services[SessionTokens].issue_token(person) if person else ("", None)
            )
        if not session:
            if hello.key or hello.init_data:
                raise CommandError("bad_key")
            return
        client.session, client.name = _disable_guest_expiry(session), session.person.name
        client.language = session.person.language or client.language

    def _apply_invitation(self, client: WebClient, code: str) -> None:
        now = self._services.clock.now()
        if not self._guess_limiter.has_token(client.address, now):
            raise CommandError("busy")
        if not (state := self._services[TableCache].find_by_invite_code(code)):
            self._guess_limiter.consume_token(client.address, now)
            # The user has probably reopened the invitation link after the game started.
            if not (client.user and (series_id := self._select_user_series(client.user, ""))):
                raise CommandError("bad_code")
            client.series_id = series_id
        elif client.user and state.table.find_seat_index(client.user) is not None:
            client.series_id = state.table.series_id
        else:
            client.invitation_code = code

    def _select_user_series(self, user: User, requested_id: str) -> str:
        """Return `requested_id` if `user` is in that series, else their newest unfinished one."""
        tables = [state.table for state in self._services[TableCache].list_for_user(user)]
        active_ids = [table.series_id for table in tables if table.stage is not Stage.OVER]
        return (
            requested_id
            if any(t.series_id == requested_id for t in tables)
            else active_ids[-1]
            if active_ids
            else ""
        )

    async def allows_spectators(self, location: TableLocation) -> bool:
        """Return whether `location` has a chat channel that `allowed_chats` permits."""
        channel, allowed_chats = location.channel, self._config.allowed_chats
        if not channel or not allowed_chats or channel.group_id in allowed_chats:
            return bool(channel)
        chat = await self._services[UserRepository].find_chat(channel)
        return bool(chat and chat.former_id in allowed_chats)

    def can_open_tables(self, client: WebClient) -> bool:
        return not client.is_series_scoped and (not client.is_guest or self.is_public)

    async def create_guest(self, client: WebClient) -> None:
        """Store `client` as a guest and create a session. Called on the guest's first action."""
        now = self._services.clock.now()
        if not (
            self._guest_limiter.has_token(client.address, now)
            and self._global_guest_limiter.has_token(0, now)
        ):
            raise CommandError("busy")
        self._guest_limiter.consume_token(client.address, now)
        self._global_guest_limiter.consume_token(0, now)
        guest = User(WEB_PLATFORM, secrets.token_hex(8))
        person = Person(0, guest, client.name[:MAX_NAME_LENGTH], client.language)
        person = await self._services[UserRepository].save_person(person)
        client.session_token, session = await self._services[SessionTokens].issue_token(person)
        client.session = _disable_guest_expiry(session)


def _disable_guest_expiry(session: Session) -> Session:
    """Return `session` with no expiry time if it belongs to a guest.

    A guest's session expires only through inactivity, so a clock jump must not end it while the
    client is connected.
    """
    return session if session.person.user.has_account else session._replace(expires_at=inf)
