"""The Discord runner, configuration check and sender, against a fake server on loopback."""

import asyncio
import contextlib
import logging
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from discord.http import Route

from bot.adapters.discord import check_token, errors, runner
from bot.adapters.discord.client import DiscordClient
from bot.adapters.discord.sender import DiscordSender
from bot.app import open_app
from bot.config import Config, DiscordConfig
from bot.core import PrivateScreen, User
from bot.core.errors import OperatorError
from bot.delivery.sender import RateLimitError, SendError
from tests.support.discord.loopback import TOKEN, build_json_response, open_discord
from tests.support.leak_checks import find_cards
from tests.support.polling import wait_until
from tests.support.proxy import open_proxy

HELLO_SCREEN = PrivateScreen(address=User("discord", "7"), lines=("Hello",))
POST_DM_ROUTE = "POST /channels/70/messages"


@pytest.fixture
async def discord(monkeypatch, closed_address):
    async def skip_identify_delay(*_, **__):
        pass

    async with open_discord() as discord:
        monkeypatch.setattr(Route, "BASE", f"http://127.0.0.1:{discord.port}/api/v10")
        monkeypatch.setattr(runner, "MIN_BACKOFF_SECONDS", 0.01)
        monkeypatch.setattr(DiscordClient, "before_identify_hook", skip_identify_delay)
        yield discord


@contextlib.asynccontextmanager
async def run_adapter(stop=None, **config_overrides):
    config = Config(
        database=":memory:", discord=DiscordConfig(**{"token": TOKEN} | config_overrides)
    )
    stop = stop or asyncio.Event()
    async with open_app(config, render_pictures=False) as app:
        adapter_task = asyncio.create_task(app.run_discord(stop))
        try:
            yield app, adapter_task
        finally:
            stop.set()
            await asyncio.wait_for(adapter_task, 20)


@contextlib.asynccontextmanager
async def open_sender():
    config = Config(database=":memory:", discord=DiscordConfig(token=TOKEN))
    async with open_app(config) as app, app.discord_client() as client:
        await client.login(TOKEN)
        yield DiscordSender(client)


def build_error_handler(status, **body):
    async def respond_with_error():
        return build_json_response({"message": "No", "code": 0} | body, status)

    return respond_with_error


def record_connection_changes(app, monkeypatch):
    """Return a list that receives the new connection state on each change."""
    connection_states, original_handler = [], app.dispatcher.handle_connection_change

    async def record_change(platform, is_connected):
        connection_states.append(is_connected)
        await original_handler(platform, is_connected)

    monkeypatch.setattr(app.dispatcher, "handle_connection_change", record_change)
    return connection_states


async def test_check_returns_bot_name_and_invite_url(discord):
    identity = await check_token(DiscordConfig(token=TOKEN))
    assert identity.name == "durakdos"
    assert identity.invite_url.endswith(
        "client_id=42&scope=bot+applications.commands&permissions=309237697536"
    )
    assert not discord.identified_shards


async def test_check_errors_state_cause_and_fix(discord, closed_address):
    with pytest.raises(OperatorError, match=r"refused the token.*Reset Token"):
        await check_token(DiscordConfig(token="wrong"))
    with pytest.raises(OperatorError, match=r"Cannot reach Discord.*the proxy") as raised:
        await check_token(
            DiscordConfig(token=TOKEN, proxy=f"socks5://ann:hunter2@{closed_address}")
        )
    assert "hunter2" not in str(raised.value)
    discord.application = {"interactions_endpoint_url": "https://example.invalid/"}
    with pytest.raises(OperatorError, match="clear Interactions Endpoint URL"):
        await check_token(DiscordConfig(token=TOKEN))


async def test_rejected_token_is_tried_once_and_never_logged(discord, caplog):
    caplog.set_level(logging.DEBUG)
    discord.token = "another"
    with pytest.raises(OperatorError, match="refused the token") as raised:
        async with run_adapter() as (_, adapter_task):
            await asyncio.wait([adapter_task])
    assert len(discord.calls) == 1
    assert TOKEN not in caplog.text + str(raised.value)


async def test_token_reset_stops_running_adapter(discord):
    with pytest.raises(OperatorError, match="refused the token"):
        async with run_adapter() as (_, adapter_task):
            await wait_until(lambda: discord.sockets)
            discord.token = "another"
            await discord.sockets[0].close(code=4000)
            await asyncio.wait([adapter_task])


async def test_startup_errors_are_retried_with_exponential_backoff(discord, monkeypatch):
    wait_for = Mock(wraps=asyncio.wait_for)
    monkeypatch.setattr(
        runner, "asyncio", SimpleNamespace(**vars(asyncio) | {"wait_for": wait_for})
    )
    discord.queued_handlers["GET /users/@me"] = [build_error_handler(503)] * 3
    discord.queued_handlers["GET /gateway/bot"] = [build_error_handler(503)]
    async with run_adapter():
        await wait_until(lambda: discord.identified_shards)
    retry_delays = [call.args[1] for call in wait_for.call_args_list]
    assert retry_delays == [0.01, 0.02, 0.04, 0.08]


async def test_adapter_retries_without_network_until_stopped(monkeypatch, caplog):
    monkeypatch.setattr(runner, "MIN_BACKOFF_SECONDS", 0.01)
    async with run_adapter() as (_, adapter_task):
        await wait_until(lambda: caplog.text.count("retry_seconds") > 1)
        assert not adapter_task.done()


async def test_adapter_does_not_identify_when_login_quota_is_low(discord, caplog):
    discord.remaining_logins = 3
    async with run_adapter():
        await wait_until(lambda: "logins_nearly_spent" in caplog.text)
    assert not discord.identified_shards


async def test_adapter_uses_shard_count_requested_by_discord(discord):
    async with run_adapter():
        await wait_until(lambda: discord.sockets)
        discord.shard_count = 2
        await discord.sockets[0].close(code=4011)  # "sharding required"
        await wait_until(lambda: len(discord.identified_shards) == 3)
    assert discord.identified_shards == [[0, 1], [0, 2], [1, 2]]


async def test_outage_is_reported_while_any_shard_is_disconnected(discord, monkeypatch):
    discord.shard_count = 2
    async with run_adapter() as (app, _):
        connection_states = record_connection_changes(app, monkeypatch)
        await wait_until(lambda: connection_states == [False, True])
        await discord.sockets[1].close(code=4000)
        await wait_until(lambda: connection_states == [False, True, False, True])
    assert len(discord.identified_shards) == 2  # Resuming a session does not identify again.


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
async def test_calls_replies_and_the_gateway_all_go_through_the_proxy(discord, scheme):
    async with open_proxy(credentials=("ann", "p@ss:word")) as proxy:
        assert (await check_token(DiscordConfig(token=TOKEN, proxy=proxy.get_url(scheme)))).name
        async with run_adapter(proxy=proxy.get_url(scheme)):
            await wait_until(lambda: discord.sockets)
            await discord.send_slash_command("help")
            await wait_until(lambda: discord.list_request_bodies("PATCH", "@original"))
        assert proxy.has_relayed("Upgrade: websocket")
        proxied_bytes = b"".join(connection.sent_bytes for connection in proxy.connections)
        assert proxied_bytes.count(b" /api/v10/") == len(discord.calls)


async def test_shutdown_completes_in_flight_reply(discord):
    stop = asyncio.Event()

    async def respond_after_stop():
        await stop.wait()
        return build_json_response({"interaction": {"id": "1001", "type": 2}})

    async with run_adapter(stop):
        await wait_until(lambda: discord.sockets)
        discord.queued_handlers["POST /interactions/1001/interaction-secret-1001/callback"] = [
            respond_after_stop
        ]
        await discord.send_slash_command("help")
        await wait_until(lambda: discord.list_request_bodies("POST", "/callback"))
    assert "/play" in discord.list_request_bodies("PATCH", "@original")[0]["content"]


async def test_tokens_and_cards_are_never_logged(discord, caplog):
    caplog.set_level(logging.DEBUG)

    def get_sent_cards():
        return find_cards(
            " ".join(body["content"] for body in discord.list_request_bodies("POST", "/messages"))
        )

    async with run_adapter():
        await wait_until(lambda: discord.sockets)
        for name in ("play", "addbot", "deal", "hand"):
            call_count = len(discord.calls)
            await discord.send_slash_command(name)
            await wait_until(lambda: any("@original" in c[1] for c in discord.calls[call_count:]))  # noqa: B023
        await wait_until(lambda: len(get_sent_cards()) >= 6)
    assert "connected platform=discord" in caplog.text
    assert TOKEN not in caplog.text
    assert "interaction-secret" not in caplog.text
    assert not set("♣♦♥♠") & set(caplog.text)


async def test_short_429_is_retried_and_long_429_raises(discord):
    async with open_sender() as sender:
        discord.queued_handlers[POST_DM_ROUTE] = [build_error_handler(429, retry_after=0.05)]
        await sender.post_message(HELLO_SCREEN, None)
        assert len(discord.list_request_bodies("POST", "/messages")) == 2
        discord.queued_handlers[POST_DM_ROUTE] = [build_error_handler(429, retry_after=90.0)]
        with pytest.raises(RateLimitError) as raised:
            await sender.post_message(HELLO_SCREEN, None)
    assert raised.value.seconds == 90


async def test_hanging_request_times_out_and_next_request_succeeds(discord, monkeypatch):
    timeouts, create_timeout = [], asyncio.timeout

    def record_call_timeout(seconds):
        timeout = create_timeout(seconds)
        if seconds == errors.CALL_TIMEOUT_SECONDS:
            timeouts.append(timeout)
        return timeout

    monkeypatch.setattr(errors, "CALL_TIMEOUT_SECONDS", 3600)
    monkeypatch.setattr(asyncio, "timeout", record_call_timeout)
    async with open_sender() as sender:
        discord.queued_handlers[POST_DM_ROUTE] = [
            asyncio.Event().wait,
            build_error_handler(429, retry_after=20.0, **{"global": True}),
        ]
        for is_blocked in (
            lambda: discord.list_request_bodies("POST", "/messages"),
            lambda: not sender._client.http._global_over.is_set(),
        ):
            post_task = asyncio.create_task(sender.post_message(HELLO_SCREEN, None))
            await wait_until(is_blocked)
            timeouts[-1].reschedule(0)
            with pytest.raises(SendError, match="timed out"):
                await post_task
        assert await asyncio.wait_for(sender.post_message(HELLO_SCREEN, None), 10)
    assert len(discord.list_request_bodies("POST", "/users/@me/channels")) == 1


async def test_rejected_command_registration_is_logged_and_games_still_run(
    discord, get_log_entries
):
    discord.queued_handlers["PUT /applications/42/commands"] = [
        build_error_handler(400, code=30034)
    ]
    async with run_adapter() as (app, _):
        await wait_until(lambda: discord.sockets)
        await discord.send_slash_command("play")
        await wait_until(lambda: app.tables.by_id)
    assert len(get_log_entries("commands_refused")) == len(discord.identified_shards) == 1


async def test_429_retried_by_library_is_logged_once(discord, get_log_entries):
    async with open_sender() as sender:
        discord.queued_handlers[POST_DM_ROUTE] = [build_error_handler(429, retry_after=0.05)]
        await sender.post_message(HELLO_SCREEN, None)
    assert len(get_log_entries("rate_limited")) == 1
