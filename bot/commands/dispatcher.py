"""The single entry point for every adapter: routes a request to its handler, returns the reply."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress

from bot.commands import replies
from bot.commands.arguments import parse_command
from bot.commands.callback_data import BOARD_SOURCE, HAND_SOURCE, CallbackData
from bot.commands.context import Context
from bot.commands.deduplication import RequestDeduplicator
from bot.commands.limits import MAX_COMMAND_AGE_SECONDS, MAX_TEXT_LENGTH
from bot.commands.permissions import require_allowed_chat
from bot.commands.registry import Feature, Handler, OptionalHandler, Registry, Trigger
from bot.commands.request import EMPTY_REPLY, PlatformQueryError, Reply, Request
from bot.commands.services import Services
from bot.core import User
from bot.core.errors import CommandError, CommitUnknownError, StorageError, describe_error
from bot.core.events import ChatIdChanged, ChatLost, ConnectionChanged, MemberLeft
from bot.core.logs import get_logger
from bot.core.screen import MAX_CALLBACK_BYTES
from bot.core.token_bucket import RateLimiter
from bot.games.definition import IllegalMoveError, MoveParseError

log = get_logger(__name__)

_MAX_COMPLETIONS = 25
_EVENT_RETRY_SECONDS = 2.0


class CommandDispatcher:
    def __init__(
        self,
        registry: Registry,
        services: Services,
        features: Sequence[Feature],
        limiter: RateLimiter,
    ) -> None:
        """`limiter` is the rate limit for each user's requests."""
        self.registry = registry
        self._services, self._features, self._limiter = services, features, limiter
        self._reconciler = services.delivery.reconciler
        self._deduplicator = RequestDeduplicator()

    # Requests

    async def handle_command(self, request: Request, name: str, text: str = "") -> Reply:
        ctx = self._create_context(request, is_callback=False)
        full_text = f"{name} {text}".strip()
        name, text = parse_command(name[:MAX_TEXT_LENGTH], text, self.registry.takes_text)
        command = self.registry.commands.get(name)
        # Without a slash, "stop that" is conversation, and "take it" or "7♥" may be a move.
        if not request.has_slash and not (
            command and not command.is_move and (command.argument or not text)
        ):
            name, text, command = "", full_text, None
        if request.channel and not command:
            return EMPTY_REPLY
        if self._is_duplicate(request) or self._is_rate_limited(request.user):
            return EMPTY_REPLY
        return await _catch_errors(ctx, self._route_command(ctx, name, text))

    async def handle_callback(self, request: Request, data: str) -> Reply:
        if self._is_duplicate(request):
            return EMPTY_REPLY
        callback = (len(data) <= MAX_CALLBACK_BYTES and CallbackData.parse(data)) or CallbackData(
            ""
        )
        ctx = self._create_context(request, is_callback=True, table_id=callback.table_id)
        if self._is_rate_limited(request.user):
            return replies.build_error(ctx, CommandError("too_fast"))
        reply = await _catch_errors(ctx, self._route_callback(ctx, callback))
        if reply.error_code == "stale" and callback.source == HAND_SOURCE:
            self._reconciler.resend_message(callback.table_id, request.user)
        return reply

    async def list_completions(
        self, request: Request, name: str, text: str
    ) -> list[tuple[str, str]]:
        """Return `(label, argument text)` completions of `text` for the command `name`."""
        command, completions = self.registry.commands.get(name), []
        if command and command.completer:
            ctx = self._create_context(request, is_callback=False)
            with suppress(CommandError, StorageError):
                completions = await command.completer(ctx, text[:MAX_TEXT_LENGTH].strip())
        return list(dict.fromkeys(completions))[:_MAX_COMPLETIONS]

    async def handle_bot_added(self, request: Request) -> Reply:
        ctx = self._create_context(request, is_callback=False)
        return await _catch_errors(ctx, self._fire_trigger(Trigger.BOT_ADDED, ctx, ""))

    # Chat events. A platform reports each only once, so these return after the effect is saved.

    async def handle_member_left(
        self, platform: str, group_id: str, user: User, removed_by: User | None = None
    ) -> None:
        await self._publish_until_saved(MemberLeft(platform, group_id, user, removed_by))

    async def handle_chat_lost(
        self,
        platform: str,
        group_id: str,
        channel_id: str | None = None,
        removed_by: User | None = None,
    ) -> None:
        await self._publish_until_saved(ChatLost(platform, group_id, channel_id, removed_by))

    async def handle_chat_migrated(self, platform: str, old_id: str, new_id: str) -> None:
        await self._publish_until_saved(ChatIdChanged(platform, old_id, new_id))

    async def handle_connection_change(self, platform: str, is_connected: bool) -> None:
        await self._services.events.publish(ConnectionChanged(platform, is_connected))

    async def _publish_until_saved(self, event: object) -> None:
        clock = self._services.clock
        while True:
            try:
                return await self._services.events.publish(event)
            except StorageError:
                retry_event = asyncio.Event()
                clock.call_at(clock.now() + _EVENT_RETRY_SECONDS, retry_event.set)
                await retry_event.wait()

    # Routing

    def _create_context(self, request: Request, is_callback: bool, table_id: str = "") -> Context:
        ctx = Context(self._services, self.registry.error_messages, request, is_callback)
        ctx.table_id = table_id
        for feature in self._features:
            feature.prepare_context(ctx)
        return ctx

    def _is_duplicate(self, request: Request) -> bool:
        return bool(request.id) and (
            self._deduplicator.is_duplicate(request)
            or any(feature.is_duplicate(request) for feature in self._features)
        )

    def _is_rate_limited(self, user: User) -> bool:
        now = self._services.clock.now()
        if not self._limiter.has_token(user, now):
            return True
        self._limiter.consume_token(user, now)
        return False

    async def _begin_request(self, ctx: Context) -> None:
        for feature in self._features:
            await feature.load_context(ctx)
        if ctx.channel:
            self._reconciler.retry_boards(ctx.channel.platform, ctx.channel.group_id)
        elif not ctx.request.is_web:
            self._reconciler.retry_dm(ctx.user)

    async def _route_command(self, ctx: Context, name: str, text: str) -> Reply:
        await self._begin_request(ctx)
        is_plain_text = not name and len(text) <= MAX_TEXT_LENGTH
        text_handlers = self.registry.triggers[Trigger.TEXT] if is_plain_text else ()
        if reply := await _try_handlers(text_handlers, ctx, text):
            return reply
        command = self.registry.commands.get(name)
        if ctx.request.age_seconds > MAX_COMMAND_AGE_SECONDS and not (command and command.is_move):
            log.info(
                "old_command", platform=ctx.user.platform, seconds=f"{ctx.request.age_seconds:.0f}"
            )
            return EMPTY_REPLY
        if name and len(text) > MAX_TEXT_LENGTH:
            raise CommandError("too_long", n=MAX_TEXT_LENGTH)
        if ctx.request.is_anonymous and not (command and command.allows_anonymous):
            return await self._fire_trigger(Trigger.ANONYMOUS_COMMAND, ctx, text)
        if not command:
            text = name + text[:MAX_TEXT_LENGTH]
            return await self._fire_trigger(Trigger.UNKNOWN_COMMAND, ctx, text)
        if command.is_move:
            return await command.handler(ctx, text)
        return await self._dispatch_action(ctx, name, command.handler, text)

    async def _route_callback(self, ctx: Context, callback: CallbackData) -> Reply:
        await self._begin_request(ctx)
        if not (handler := self.registry.buttons.get(callback.action)):
            raise CommandError("stale")
        if address := {BOARD_SOURCE: ctx.channel, HAND_SOURCE: ctx.user}.get(callback.source):
            await self._reconciler.handle_message_used(
                callback.table_id, address, ctx.request.message_ref, ctx.channel
            )
        return await self._dispatch_action(ctx, callback.action, handler, callback.text)

    async def _dispatch_action(
        self, ctx: Context, action: str, handler: Handler, text: str
    ) -> Reply:
        ctx.action = action
        if ctx.channel and action not in self.registry.unrestricted_actions:
            await require_allowed_chat(ctx)
        overrides = self.registry.overrides.get(action, ())
        return await _try_handlers(overrides, ctx, text) or await handler(ctx, text)

    async def _fire_trigger(self, trigger: Trigger, ctx: Context, text: str) -> Reply:
        return await _try_handlers(self.registry.triggers[trigger], ctx, text) or EMPTY_REPLY


async def _try_handlers(
    handlers: Iterable[OptionalHandler], ctx: Context, text: str
) -> Reply | None:
    for handler in handlers:
        if reply := await handler(ctx, text):
            return reply
    return None


async def _catch_errors(ctx: Context, pending_reply: Awaitable[Reply]) -> Reply:
    """Await `pending_reply`, and convert any exception to an error reply."""
    try:
        try:
            return await pending_reply
        except (CommandError, IllegalMoveError, MoveParseError) as rejection:
            return replies.build_error(ctx, rejection)
    except StorageError as storage_error:
        may_be_saved = isinstance(storage_error, CommitUnknownError) or ctx.is_partly_saved
        return replies.build_error(ctx, CommandError("unsure" if may_be_saved else "store"))
    except PlatformQueryError:
        return replies.build_error(ctx, CommandError("unanswered"))
    except Exception as error:
        log.error("command_failed", error=describe_error(error))
        return replies.build_error(ctx, CommandError("fault"))
