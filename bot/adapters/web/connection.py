"""One authenticated WebSocket connection, which handles frames and sends scenes."""

import asyncio
from base64 import b64encode
from collections import deque
from dataclasses import dataclass, replace

from bot.adapters.web import scene, screens, standings
from bot.adapters.web.authentication import Authenticator, WebClient
from bot.adapters.web.frames import Frame, MalformedFrameError, PingFrame, ReactFrame, TapFrame
from bot.adapters.web.routing import build_language_fields, build_scene, collect_tokens
from bot.adapters.web.scene import Json
from bot.adapters.web.socket import Socket
from bot.adapters.web.subscriptions import SubscriptionRegistry
from bot.commands import CommandDispatcher, Reply, Request
from bot.commands.callback_data import CallbackData
from bot.commands.error_messages import format_error
from bot.commands.limits import MAX_NAME_LENGTH
from bot.commands.services import Services
from bot.core.errors import CommandError, StorageError, describe_error
from bot.core.logs import get_logger
from bot.core.screen import omit_advice
from bot.core.tasks import TaskSet
from bot.core.token_bucket import RateLimiter
from bot.features.tables.cache import TableCache
from bot.features.tables.messages import TableMessages
from bot.features.tables.state import TableState
from bot.features.users.session_tokens import SessionTokens
from bot.i18n import LANGUAGES, Translator

log = get_logger(__name__)

_SCENE_HISTORY_SIZE = 8  # Newer scenes may be sent while a client's action frame is in transit.
_PONG_IDLE_SECONDS = 3.0  # Any other outgoing frame also proves liveness.
_OPEN_TABLE_ACTIONS = ("quick", "play", "learn", "join", "retry")


@dataclass(frozen=True, slots=True)
class ConnectionContext:
    """The dependencies shared by all connections."""

    dispatcher: CommandDispatcher
    services: Services
    authenticator: Authenticator
    subscriptions: SubscriptionRegistry
    tasks: TaskSet
    reaction_limiter: RateLimiter


def build_denied_frame(code: str, language: str) -> Json:
    translate = Translator(language)
    return {
        "type": "denied",
        "code": code,
        "text": format_error(screens.ERROR_MESSAGES[code], translate),
        **_build_locale_fields(translate),
    }


def _build_locale_fields(translate: Translator) -> Json:
    return {"words": screens.build_ui_strings(translate), **build_language_fields(translate)}


class Connection:
    def __init__(self, ctx: ConnectionContext, socket: Socket, client: WebClient) -> None:
        self.client, self.is_visible = client, False
        self._ctx, self._socket, self._tables = ctx, socket, ctx.services[TableCache]
        self._state: TableState | None = None  # the series' latest state, kept after it closes
        self._sent_state: TableState | None = None
        self._reported_state: TableState | None = None  # the last state reported as seen
        self._menu: object = None
        self._menu_tokens: set[str] = set()
        self._scene_tokens: deque[set[str]] = deque(maxlen=_SCENE_HISTORY_SIZE)
        self._reply_tokens: set[str] = set()  # from the last reply that had tokens
        self._language, self._is_dirty, self._is_continuing = "", False, False

    def send_frame(self, frame: Json) -> None:
        self._socket.send_frame(frame)

    async def run(self) -> None:
        try:
            self._send_welcome()
            self._switch_series(self.client.series_id)
            while frame := await self._socket.receive_frame():
                await self._handle_frame(frame)
        finally:
            self.is_visible = False
            self._ctx.subscriptions.remove_subscriber(self)

    # Outgoing scenes

    def on_table_changed(self, state: TableState) -> None:
        """Record `state` and schedule a scene.

        Changes in one event loop iteration, such as a table closing and its rematch opening,
        produce one scene.
        """
        if (
            not state.table.close_reason
            or not self._state
            or self._state.table.id == state.table.id
        ):
            self._state = state
        self.mark_dirty()

    def mark_dirty(self) -> None:
        if not self._is_dirty:
            self._is_dirty = True
            asyncio.get_running_loop().call_soon(self._flush_scene)

    def _flush_scene(self) -> None:
        try:
            if self._is_dirty:
                self._send_scene()
        except Exception as error:
            log.error("scene_failed", error=describe_error(error))

    def _send_scene(self) -> None:
        client, ctx, self._is_dirty = self.client, self._ctx, False
        state = self._state = self._tables.find_by_series(client.series_id) or self._state
        if new_series_id := standings.take_redirect_series(client, state, ctx.services):
            self._switch_series(new_series_id)
            return
        payload = build_scene(
            client, state, ctx.services, ctx.authenticator.can_open_tables(client)
        )
        if payload["language"] != self._language:
            self._language = payload["language"]
            payload |= _build_locale_fields(Translator(self._language)) | {
                "reactions": screens.REACTIONS
            }
        if (menu := payload.pop("menu")) is not self._menu:
            payload["menu"] = self._menu = menu
            self._menu_tokens = collect_tokens({"menu": menu})
        self._scene_tokens.append(collect_tokens(payload))
        is_new_table = state and (
            not self._sent_state or self._sent_state.table.id != state.table.id
        )
        self._sent_state = state
        self.send_frame(payload)
        if is_new_table:
            self._claim_route()

    def _switch_series(self, series_id: str) -> None:
        self.client.series_id, self._state = series_id, None
        self._ctx.subscriptions.add_subscriber(self)
        self._send_scene()

    def _send_welcome(self) -> None:
        self.send_frame(
            {"type": "welcome", "key": self.client.session_token, "guest": self.client.is_guest}
        )

    def _claim_route(self) -> None:
        state, user = self._tables.find_by_series(self.client.series_id), self.client.user
        if self.is_visible and state and user:
            self._ctx.subscriptions.mark_visible(state, user)

    # Revoked and expired sessions

    def schedule_session_check(self) -> None:
        self._ctx.tasks.spawn(self._check_session())

    async def _check_session(self) -> None:
        try:
            if not await self._ctx.services[SessionTokens].find_session(self.client.session_token):
                self._reject_session()
        except StorageError:
            self._socket.close()  # The client reconnects and is checked again.

    def _reject_session(self) -> None:
        self.send_frame(build_denied_frame("bad_key", self._language))
        self._socket.close()

    # Incoming frames

    async def _handle_frame(self, frame: Frame) -> None:
        session = self.client.session
        if session and session.expires_at <= self._ctx.services.clock.now():
            self._reject_session()
        elif isinstance(frame, PingFrame):
            self._handle_ping(frame.visible)
        elif isinstance(frame, ReactFrame):
            self._handle_reaction(frame.emoji)
        elif isinstance(frame, TapFrame):
            await self._handle_tap(frame)
        else:
            raise MalformedFrameError
        self._report_hand_seen()

    def _report_hand_seen(self) -> None:
        """Report the last sent state as seen, which starts the player's turn timer.

        Every frame triggers this, so a client cannot stay connected and stall the game.
        """
        state, user = self._sent_state, self.client.user
        if self.is_visible and state and state is not self._reported_state and user and state.game:
            self._reported_state = state
            table_messages = self._ctx.services[TableMessages]
            table_messages.record_hand_delivery(
                state.table.id, user, state.game.step, delivered=True
            )

    def _handle_ping(self, is_visible: bool) -> None:
        if is_visible != self.is_visible:
            self._reported_state = None
        was_visible, self.is_visible, user = self.is_visible, is_visible, self.client.user
        if is_visible and not was_visible:
            self._claim_route()
        elif was_visible and not is_visible:
            self._ctx.subscriptions.mark_hidden(self.client.series_id, user)
        if self._socket.seconds_since_send > _PONG_IDLE_SECONDS:
            self.send_frame({"type": "pong"})

    def _handle_reaction(self, emoji: str) -> None:
        state, user, ctx = self._state, self.client.user, self._ctx
        seat_index = state.table.find_seat_index(user) if state and user else None
        now = ctx.services.clock.now()
        if (
            emoji in screens.REACTIONS
            and seat_index is not None
            and ctx.reaction_limiter.has_token(user, now)
        ):
            ctx.reaction_limiter.consume_token(user, now)
            for subscriber in ctx.subscriptions.list_subscribers(self.client.series_id):
                subscriber.send_frame({"type": "reaction", "seat": seat_index, "emoji": emoji})

    async def _handle_tap(self, frame: TapFrame) -> None:
        """Send exactly one reply to `frame`, after the scene that shows its effect."""
        try:
            callback = self._parse_offered_token(frame.token)
            reply = await self._route_callback(callback, frame.name.strip())
            payload = await self._serialize_reply(reply, is_persistent=callback.action == "seed")
            if reply.next_reply and not self._is_continuing:
                self._is_continuing = True
                self._ctx.tasks.spawn(self._send_continuations(reply))
        except (CommandError, StorageError) as error:
            code = error.code if isinstance(error, CommandError) else "store"
            notice = format_error(screens.ERROR_MESSAGES[code], Translator(self._language))
            payload = {"refusal": code, "notice": notice}
        if self._is_dirty:
            self._send_scene()
        self.send_frame({"type": "reply", "token": frame.token, **payload})

    async def _send_continuations(self, reply: Reply) -> None:
        try:
            while reply.next_reply:
                reply = await reply.next_reply()
                self.send_frame(
                    {"type": "reply", "token": "", **await self._serialize_reply(reply)}
                )
        finally:
            self._is_continuing = False

    def _parse_offered_token(self, token: str) -> CallbackData:
        callback = CallbackData.parse(token)
        token_sets = self._menu_tokens, self._reply_tokens, *self._scene_tokens
        if not callback or not any(token in tokens for tokens in token_sets):
            raise CommandError("stale")
        return callback

    async def _route_callback(self, callback: CallbackData, guest_name: str) -> Reply:
        client = self.client
        if client.is_guest and guest_name:
            client.name = guest_name[:MAX_NAME_LENGTH]
        if callback.action in (screens.HOME_ACTION, screens.SHOW_ACTION):
            state, client.invitation_code = self._tables.by_id.get(callback.table_id), ""
            self._switch_series(state.table.series_id if state else callback.text)
            return Reply()
        if callback.action == screens.LANGUAGE_ACTION:
            return await self._set_language(callback)
        if callback.action in _OPEN_TABLE_ACTIONS:
            return await self._open_table(callback)
        self._claim_route()
        return await self._dispatch_callback(callback)

    async def _dispatch_callback(self, callback: CallbackData) -> Reply:
        client = self.client
        if not client.user:
            raise CommandError("stale")
        request = Request(
            user=client.user, name=client.name, channel=None, locale=client.language, is_web=True
        )
        return await self._ctx.dispatcher.handle_callback(request, str(callback))

    async def _set_language(self, callback: CallbackData) -> Reply:
        self.client.language = next(code for code in LANGUAGES if callback.text.endswith(code))
        reply = await self._dispatch_callback(callback) if self.client.user else Reply()
        self._is_dirty = True
        return reply if reply.error_code else Reply()

    async def _open_table(self, callback: CallbackData) -> Reply:
        """Handle a callback that creates or joins a table, and switch to that table."""
        client, authenticator = self.client, self._ctx.authenticator
        invited_state = callback.action == "join" and self._tables.find_by_invite_code(
            callback.text
        )
        if not invited_state and (
            callback.action == "join" or not authenticator.can_open_tables(client)
        ):
            self._is_dirty = True
            raise CommandError("bad_code" if callback.action == "join" else "no_guests")
        if not client.user:
            await authenticator.create_guest(client)
            self._ctx.subscriptions.add_subscriber(self)
            self._send_welcome()
        reply = await self._dispatch_callback(callback)
        if (
            not reply.error_code
            and client.user
            and (user_states := self._tables.list_for_user(client.user))
        ):
            client.invitation_code = ""
            self._switch_series((invited_state or user_states[-1]).table.series_id)
        return reply

    async def _serialize_reply(self, reply: Reply, is_persistent: bool = False) -> Json:
        """Serialize `reply` as a screen, or as a temporary notice if it is brief or an error.

        `is_persistent` keeps a brief reply as a screen, so that it can be studied or copied.
        """
        if not (screen := reply.screen):
            return {}
        is_brief = reply.is_notice or not (screen.rows or screen.title)
        if self.client.hides_advice:
            screen = replace(screen, lines=tuple(map(omit_advice, screen.lines)))
        if reply.error_code or (is_brief and not is_persistent):
            return {"refusal": reply.error_code, "notice": screen.text or reply.screen.text}
        if not self._ctx.authenticator.can_open_tables(self.client):
            rows = (
                tuple(b for b in row if b.action not in _OPEN_TABLE_ACTIONS) for row in screen.rows
            )
            screen = replace(screen, rows=tuple(rows))
        payload = {"screen": scene.serialize_screen(screen)}
        if png := await self._ctx.services.delivery.render_png(screen):
            payload["screen"]["picture"] = f"data:image/png;base64,{b64encode(png).decode()}"
        self._reply_tokens = collect_tokens(payload)
        return payload
