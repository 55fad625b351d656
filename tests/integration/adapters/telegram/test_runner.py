"""The Telegram adapter in isolation: update parsing, ordering and error recovery."""

import asyncio
import contextlib
import logging
import traceback

import pytest
from aiohttp import web

from bot.adapters.telegram import check_token, menus, polling, run_adapter
from bot.adapters.telegram.updates import UpdateDispatcher
from bot.app import REGISTRY
from bot.commands import Reply
from bot.config import TelegramConfig
from bot.core import Channel, PrivateScreen, PublicScreen
from bot.core.errors import OperatorError
from bot.i18n import Translator
from tests.support.proxy import open_proxy
from tests.support.telegram.accounts import TelegramButton
from tests.support.telegram.server import InjectedFault


class FakeCore:
    """A fake command dispatcher and delivery service that records the calls it receives."""

    registry = REGISTRY

    def __init__(self):
        self.received, self.requests, self.sent = [], [], []
        self.reply = Reply()
        self.gates = {}  # Command name or screen title -> event to wait for.
        self.gate_reached = asyncio.Event()
        self.sender = None
        self.connection_states = asyncio.Queue()

    async def handle_command(self, request, name, text=""):
        if name in self.gates:
            self.gate_reached.set()
            await self.gates[name].wait()
        self.received.append((name, text))
        self.requests.append(request)
        return self.reply

    async def handle_callback(self, request, data):
        return await self.handle_command(request, data)

    async def handle_member_left(self, platform, chat, user, by):
        self.received.append(("left", user.id))

    async def handle_connection_change(self, platform, is_connected):
        self.connection_states.put_nowait(is_connected)

    async def send_screen(self, screen, message=""):
        if screen.title in self.gates:
            await self.gates[screen.title].wait()
        self.sent.append(screen)
        return "a reference"

    send_reply = send_screen

    def attach_sender(self, platform, sender):
        self.sender = sender

    def detach_sender(self, platform):
        self.sender = None

    async def drain_sends(self):
        pass


@contextlib.asynccontextmanager
async def running_adapter(telegram_config):
    core, stop = FakeCore(), asyncio.Event()
    core.hosting = asyncio.create_task(run_adapter(core, core, telegram_config, stop))
    core.stop = stop
    try:
        async with asyncio.timeout(30):
            yield core
    finally:
        stop.set()
        await core.hosting


@pytest.fixture
async def core(telegram_config):
    async with running_adapter(telegram_config) as core:
        yield core


@pytest.fixture
def ann(telegram):
    return telegram.create_user("Ann", locale="ru")


@pytest.mark.parametrize(
    ("text", "expected_in_group", "expected_in_private"),
    [
        ("/play", ("play", ""), ("play", "")),
        ("/ATTACK@durakdosbot  7c 7d ", ("ATTACK", "7c 7d"), ("ATTACK", "7c 7d")),
        ("/attack\n7c", ("attack", "7c"), ("attack", "7c")),
        ("\u200f/take", ("take", ""), ("take", "")),
        ("/play@OtherBot", None, None),
        ("attack 7c", None, ("attack", "7c")),
        ("AB12CD", None, ("AB12CD", "")),
    ],
)
async def test_only_commands_addressed_to_this_bot_are_parsed(
    telegram, core, ann, text, expected_in_group, expected_in_private
):
    group = telegram.create_group("Friends", ann)
    group.privacy_mode = False
    await ann.send_command(text, group)
    await ann.send_command(text)
    assert core.received == [
        command for command in (expected_in_group, expected_in_private) if command
    ]


async def test_an_edited_command_is_not_played_again(telegram, core, ann):
    message = (await ann.send_command("/take"))["message"]
    telegram.deliver_update({"update_id": next(telegram.update_ids), "edited_message": message})
    await telegram.wait_until_idle()
    assert core.received == [("take", "")]


async def test_unparsable_message_does_not_stop_polling(telegram, core, ann):
    unparsable_message = ann.build_message_json(1, gift={"gift": {"in": "a newer shape"}})
    telegram.deliver_update({"update_id": next(telegram.update_ids), "message": unparsable_message})
    await ann.send_command("/take")
    assert core.received == [("take", "")]


async def test_topic_is_separate_channel_but_reply_thread_is_not(telegram, core, ann):
    forum = telegram.create_group("Club", ann, chat_type="forum")
    topic = forum.create_topic()
    await ann.send_command("/play", forum, topic=topic)
    forum.push_message(**{"from": ann.to_json()}, text="/play", message_thread_id=9)
    await telegram.wait_until_idle()
    chat = str(forum.id)
    assert [r.channel for r in core.requests] == [
        Channel("telegram", chat, str(topic)),
        Channel("telegram", chat),
    ]
    assert core.requests[0].channel_url == f"https://t.me/c/{chat[4:]}/{topic}/2"
    assert (core.requests[0].title, core.requests[0].locale) == ("Club", "ru")


async def test_anonymous_admin_is_recognized_but_channel_sender_is_not(telegram, core, ann):
    bob = telegram.create_user("Bob")
    group = telegram.create_group("Friends", ann, bob, admins=[ann])
    for person, as_chat in ((ann, None), (bob, None), (ann, "group"), (bob, "channel")):
        await person.send_command("/stop", group, as_chat=as_chat)
    assert telegram.call_counts["getChatMember"] == 0
    assert [await request.is_admin() for request in core.requests] == [True, False, True, False]
    assert [request.is_anonymous for request in core.requests] == [False, False, True, True]


async def test_member_removal_is_detected_without_service_message(telegram, core, ann):
    group = telegram.create_group("Friends", ann)
    change = {"chat": group.build_chat_json(), "from": ann.to_json(), "date": 1}
    change["old_chat_member"] = {"status": "member", "user": ann.to_json()}
    change["new_chat_member"] = {"status": "left", "user": ann.to_json()}
    telegram.push_update(chat_member=change)
    await telegram.wait_until_idle()
    assert core.received == [("left", str(ann.id))]


async def test_blocked_user_keeps_update_order_without_blocking_others(
    telegram, core, ann, monkeypatch
):
    monkeypatch.setattr(polling, "HANDLER_WAIT_SECONDS", 0.01)
    core.gates["first"] = asyncio.Event()
    ann.enqueue_command("/first")
    ann.enqueue_command("/second")
    telegram.create_user("Bob").enqueue_command("/other")
    await telegram.wait_until(lambda: core.received)
    assert core.received == [("other", "")] and len(telegram.updates) == 3
    core.gates["first"].set()
    core.stop.set()
    await core.hosting
    assert [name for name, _ in core.received] == ["other", "first", "second"]


async def test_backlog_is_confirmed_only_up_to_handled_updates(telegram, core, monkeypatch):
    monkeypatch.setattr(polling, "HANDLER_WAIT_SECONDS", 0.01)
    await telegram.wait_until(lambda: telegram.is_polled)
    for name in "abcde":
        core.gates[name] = asyncio.Event()
        telegram.create_user(name).enqueue_command(f"/{name}")
    for pending_count, gate in zip((5, 4, 3, 2, 1), core.gates.values(), strict=True):
        poll_count = telegram.call_counts["getUpdates"] + 3
        await telegram.wait_until(
            lambda poll_count=poll_count: telegram.call_counts["getUpdates"] > poll_count
        )
        assert len(telegram.updates) == pending_count
        gate.set()
    await telegram.wait_until_idle()
    assert [name for name, _ in core.received] == list("abcde")


async def test_pending_reply_does_not_block_next_command(core, ann):
    core.gates["Slow"] = asyncio.Event()
    core.reply = Reply(screen=PrivateScreen(address=None, title="Slow"))
    await ann.send_command("/help")
    await ann.send_command("/take")
    assert len(core.received) == 2
    assert core.sent == []
    core.gates["Slow"].set()


async def test_unhandled_command_is_redelivered_after_crash(telegram, telegram_config, ann):
    core = FakeCore()
    core.gates["take"] = asyncio.Event()
    adapter_task = asyncio.create_task(run_adapter(core, core, telegram_config, asyncio.Event()))
    await telegram.wait_until(lambda: telegram.is_polled)
    ann.enqueue_command("/take")
    await core.gate_reached.wait()
    adapter_task.cancel()
    await asyncio.wait([adapter_task])
    async with running_adapter(telegram_config) as restarted_core:
        await telegram.wait_until_idle()
    assert (core.received, restarted_core.received) == ([], [("take", "")])


async def test_shutdown_completes_and_confirms_in_flight_updates(telegram, core, ann, monkeypatch):
    drain_tasks, drain_started = UpdateDispatcher.drain_tasks, asyncio.Event()

    async def signal_and_drain(*args):
        drain_started.set()
        await drain_tasks(*args)

    monkeypatch.setattr(UpdateDispatcher, "drain_tasks", signal_and_drain)
    core.gates["take"] = asyncio.Event()
    await telegram.wait_until(lambda: telegram.is_polled)
    ann.enqueue_command("/take")
    await core.gate_reached.wait()
    core.stop.set()
    await drain_started.wait()
    for _ in range(20):  # Enough event loop iterations for a shutdown that does not wait to cancel.
        await asyncio.sleep(0)
    core.gates["take"].set()
    await core.hosting
    assert (core.received, telegram.updates, core.sender) == ([("take", "")], [], None)


async def test_request_id_is_stable_on_redelivery_and_update_ids_may_reset(telegram, core, ann):
    update = await ann.send_command("/take")
    telegram.deliver_update(update)
    await telegram.wait_until_idle()
    telegram.update_ids = iter(range(7, 9))
    await ann.send_command("/pass")
    first, repeated, other = (request.id for request in core.requests)
    assert first == repeated != other and core.received[-1] == ("pass", "")


@pytest.mark.parametrize(
    ("lines", "alert"),
    [(("Not yet.",), False), (("Your cards:", "7♣"), True), (("x" * 300,), True)],
)
async def test_a_notice_is_a_toast_or_an_alert(telegram, core, ann, lines, alert):
    await telegram.wait_until(lambda: core.sender)
    group = telegram.create_group("Friends", ann)
    await core.sender.post_message(
        PublicScreen(address=Channel("telegram", str(group.id)), title="x"), None
    )
    core.reply = Reply(screen=PrivateScreen(address=None, lines=lines), is_notice=True)
    telegram.inject_fault("answerCallbackQuery")
    answer = await ann.click_button(group.last_message, TelegramButton("x", "data"))
    assert answer.text[:199] == "\n".join(lines)[:199]
    assert (answer.is_alert, core.sent) == (alert, [])


async def test_menus_are_set_for_each_scope_and_language_after_retries(
    telegram, telegram_config, monkeypatch
):
    monkeypatch.setattr(menus, "RETRY_SECONDS", 0.01)
    telegram.inject_fault("setMyCommands", times=2)
    async with running_adapter(telegram_config):
        await telegram.wait_until(lambda: len(telegram.menus) == 6)
    for code, translate in (("", Translator()), ("fa", Translator("fa")), ("ru", Translator("ru"))):
        groups = {c.name: translate(c.description) for c in REGISTRY.menu if c.in_groups}
        private = {c.name: translate(c.description) for c in REGISTRY.menu if c.in_private}
        assert telegram.menus["all_group_chats", code] == groups
        assert telegram.menus["all_private_chats", code] == private


async def test_adapter_waits_for_network_at_startup(telegram, telegram_config, ann):
    await telegram.stop_listening()
    async with running_adapter(telegram_config) as core:
        assert await core.connection_states.get() is False
        await telegram.start_listening()
        assert await core.connection_states.get() is True
        await ann.send_command("/help")
    assert core.received == [("help", "")]


async def test_adapter_can_stop_while_waiting_for_network(telegram, telegram_config):
    await telegram.stop_listening()
    async with running_adapter(telegram_config) as core:
        assert await core.connection_states.get() is False
    assert core.hosting.result() is None


@pytest.mark.parametrize(
    "error",
    [
        InjectedFault(),
        InjectedFault(404, "Not Found"),
        InjectedFault(409, "Conflict: terminated by other getUpdates request"),
    ],
)
async def test_repeated_poll_failures_report_outage_and_recovery(telegram, core, ann, error):
    await telegram.wait_until(lambda: telegram.is_polled)
    telegram.inject_fault("getUpdates", error, times=3)
    await ann.send_command("/take")
    assert [await core.connection_states.get(), await core.connection_states.get()] == [False, True]
    assert core.received == [("take", "")]


async def test_single_poll_failure_is_not_an_outage(telegram, core, ann):
    await telegram.wait_until(lambda: telegram.is_polled)
    telegram.inject_fault("getUpdates")
    await ann.send_command("/take")
    assert core.connection_states.empty()


async def test_a_webhook_left_by_another_program_is_removed(telegram, telegram_config, ann):
    telegram.has_webhook = True
    async with running_adapter(telegram_config) as core:
        await ann.send_command("/help")
    assert core.received == [("help", "")]


async def test_rejected_token_stops_adapter_at_startup_or_later(telegram, telegram_config, ann):
    core = FakeCore()
    adapter_task = asyncio.create_task(run_adapter(core, core, telegram_config, asyncio.Event()))
    await telegram.wait_until(lambda: telegram.is_polled)
    telegram.token = "1:revoked"
    ann.enqueue_command("/help")
    for attempt in (
        adapter_task,
        run_adapter(core, core, telegram_config, asyncio.Event()),
        check_token(telegram_config),
    ):
        with pytest.raises(OperatorError, match="refused the token"):
            await attempt


async def test_check_returns_bot_name_or_actionable_error(telegram, telegram_config):
    identity = await check_token(telegram_config)
    assert identity.name == "@DurakDosBot"
    assert identity.invite_url.startswith("https://t.me/DurakDosBot?startgroup")
    await telegram.stop_listening()
    with pytest.raises(OperatorError, match=r"cannot reach Telegram.*telegram\.proxy"):
        await check_token(telegram_config)


async def test_tokens_and_messages_are_never_logged(telegram, telegram_config, ann, caplog):
    caplog.set_level(logging.DEBUG)
    telegram.inject_fault("getMe", InjectedFault(502, f"no route to /bot{telegram.token}/getMe"))
    async with running_adapter(telegram_config) as core:
        await ann.send_command("/attack 7c")
        hand = PrivateScreen(address=core.requests[0].user, title="Your secret cards")
        await core.sender.post_message(hand, None)
    assert "no route" in caplog.text
    assert telegram.token.partition(":")[2] not in caplog.text
    assert "secret cards" not in caplog.text


@pytest.mark.parametrize("status", [200, 302, 502])
async def test_gateway_error_page_does_not_leak_token(telegram, caplog, status):
    async def serve_error_page(request):
        return web.Response(status=status, text=f"<h1>Cannot fetch {request.url}</h1>")

    caplog.set_level(logging.DEBUG)
    gateway = web.ServerRunner(web.Server(serve_error_page, access_log=None))
    await gateway.setup()
    await web.TCPSite(gateway, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{gateway.addresses[0][1]}"
    with pytest.raises(OperatorError) as raised:
        await check_token(TelegramConfig(token=telegram.token, api_url=url))
    await gateway.cleanup()
    logged_text = caplog.text + "".join(traceback.format_exception(raised.value.__context__))
    assert telegram.token.partition(":")[2] not in logged_text + str(raised.value)


@pytest.mark.parametrize("login", [None, ("me", "p@ss word")])
@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
async def test_polls_and_sends_go_through_a_proxy(telegram, ann, scheme, login):
    async with open_proxy(login) as proxy:
        telegram_config = TelegramConfig(
            token=telegram.token, api_url=telegram.url, proxy=proxy.get_url(scheme)
        )
        async with running_adapter(telegram_config) as core:
            await ann.send_command("/help")
            await core.sender.post_message(
                PrivateScreen(address=core.requests[0].user, title="Hi"), None
            )
    assert ann.last_message.text == "Hi"
    assert proxy.has_relayed("/getUpdates")
    assert proxy.has_relayed("/sendMessage")
    assert {connection.protocol for connection in proxy.connections} == {scheme.rstrip("h")}


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_proxy_rejection_is_reported_and_never_bypassed(telegram, scheme):
    async with open_proxy(("me", "right")) as proxy:
        url = proxy.get_url(scheme).replace("right", "wrong")
        with pytest.raises(OperatorError, match=r"check telegram\.proxy") as raised:
            await check_token(TelegramConfig(token=telegram.token, api_url=telegram.url, proxy=url))
    assert "wrong" not in str(raised.value)
    assert not telegram.call_counts
