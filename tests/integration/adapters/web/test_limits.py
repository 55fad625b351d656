"""Invalid input is rejected at documented limits without affecting other clients."""

import asyncio
import json
import socket

import aiohttp
import pytest
from aiohttp import WSCloseCode
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.adapters.web import limits
from bot.adapters.web.frames import MalformedFrameError, parse_frame
from bot.adapters.web.init_data import verify_init_data
from bot.commands.limits import INVITE_ATTEMPT_BURST
from tests.support.web_client import build_init_data

DETERMINISTIC_SETTINGS = settings(derandomize=True, database=None, deadline=None, max_examples=300)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
FIELD_NAMES = st.sampled_from(["key", "init_data", "token", "name", "visible", "emoji", "type"])
FRAMES = st.builds(
    lambda expected_type, fields: json.dumps({"type": expected_type, **fields}),
    st.sampled_from(["hello", "tap", "ping", "react"]),
    st.dictionaries(FIELD_NAMES, JSON_VALUES, max_size=3),
)
SIGNED_INIT_DATA = build_init_data("1:token", 7, 1000)


@DETERMINISTIC_SETTINGS
@given(st.text() | JSON_VALUES.map(json.dumps) | FRAMES)
def test_any_text_parses_to_typed_frame_or_raises(text):
    try:
        frame = parse_frame(text)
    except MalformedFrameError:
        return
    payload = json.loads(text)
    for name, value in frame:
        assert type(value) is (bool if name == "visible" else str)
        assert type(payload.get(name, value)) is type(value), "values are never coerced"


@DETERMINISTIC_SETTINGS
@given(
    st.integers(0, len(SIGNED_INIT_DATA)), st.integers(0, 4), st.text(st.characters(), max_size=6)
)
def test_modified_init_data_never_authenticates_another_user(offset, deleted_length, text):
    assert verify_init_data(SIGNED_INIT_DATA, "1:token", 1000).id == "7"
    signer = verify_init_data(
        SIGNED_INIT_DATA[:offset] + text + SIGNED_INIT_DATA[offset + deleted_length :],
        "1:token",
        1000,
    )
    assert signer is None or signer.id == "7"


@DETERMINISTIC_SETTINGS
@given(JSON_VALUES, JSON_VALUES)
def test_signed_invalid_fields_return_no_user_without_raising(user, date):
    signed = build_init_data("1:token", 7, 0, user=json.dumps(user), auth_date=json.dumps(date))
    assert verify_init_data(signed, "1:token", 0) is None


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        ("not json", WSCloseCode.UNSUPPORTED_DATA),
        ("[" * 5000, WSCloseCode.UNSUPPORTED_DATA),
        ('{"type": "tap", "token": 1}', WSCloseCode.UNSUPPORTED_DATA),
        ('{"type": "hello"}', WSCloseCode.UNSUPPORTED_DATA),
        (b"bytes", WSCloseCode.UNSUPPORTED_DATA),
        ("x" * (limits.MAX_FRAME_BYTES + 1), WSCloseCode.MESSAGE_TOO_BIG),
    ],
    ids=["text", "deep", "type", "second hello", "binary", "long"],
)
async def test_malformed_frame_closes_only_its_socket(client_factory, frame, code):
    bad_client, good_client = await client_factory.open_client(), await client_factory.open_client()
    await (
        bad_client.socket.send_bytes if isinstance(frame, bytes) else bad_client.socket.send_str
    )(frame)
    assert await bad_client.read_until() is None and bad_client.socket.close_code == code
    assert not (await good_client.click_button("|quick|")).get("refusal")


async def test_frame_flood_closes_socket(client_factory, get_log_entries):
    client = await client_factory.open_client()
    for _ in range(3 * limits.FRAME_BURST):
        await client.socket.send_json({"type": "ping"})
    await client.read_until()
    assert get_log_entries("socket_dropped") == [{"cause": "flood"}]


@pytest.mark.parametrize("sends_hello", [False, True])
async def test_idle_socket_is_closed(client_factory, monkeypatch, sends_hello):
    timeout_name = "IDLE_TIMEOUT_SECONDS" if sends_hello else "HELLO_TIMEOUT_SECONDS"
    monkeypatch.setattr(limits, timeout_name, 0.3)
    client = await (client_factory.open_client() if sends_hello else client_factory.connect())
    assert await client.read_until() is None and not client_factory.site.subscriptions


async def test_a_reader_that_never_reads_is_dropped(client_factory, monkeypatch, get_log_entries):
    monkeypatch.setattr(limits, "FRAME_BURST", 10**9)
    monkeypatch.setattr(limits, "IDLE_TIMEOUT_SECONDS", 600)
    stalled_client, other_client = await client_factory.create_table("Ann", "Bob")
    transport = stalled_client.socket._response.connection.transport
    # Shrink the receive buffer, or the kernel could buffer megabytes for the client.
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    transport.pause_reading()
    for _ in range(1000):
        await other_client.click_button(
            "|pause|" if not other_client.game["buttons"] else "language=en"
        )
        if get_log_entries("socket_dropped"):
            break
    assert get_log_entries("socket_dropped") == [{"cause": "unread"}]


async def test_sockets_are_limited_per_address_per_user_and_in_total(client_factory, monkeypatch):
    (client,) = await client_factory.create_table("Ann", deal=False)
    clients = [
        await client_factory.open_client(key=client.session_token)
        for _ in range(limits.MAX_SOCKETS_PER_USER)
    ]
    assert [client.denial_code for client in clients[-2:]] == [None, "too_many_pages"]
    monkeypatch.setattr(limits, "MAX_SOCKETS_PER_ADDRESS", 2)
    for address in ("2001:db8::1", "2001:db8::2", "192.0.2.1"):
        clients.append(await client_factory.open_client(address))
    with pytest.raises(aiohttp.WSServerHandshakeError, match="429"):
        await client_factory.connect("192.0.2.9, 2001:db8::3")
    monkeypatch.setattr(limits, "MAX_SOCKETS", 5)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
        await client_factory.connect("192.0.2.2")


async def test_new_guests_and_wrong_codes_are_limited_for_each_address(client_factory):
    async def create_guest(address):
        return (await (await client_factory.open_client(address)).click_button("|play|")).get(
            "refusal"
        )

    error_codes = await asyncio.gather(
        *(create_guest("192.0.2.1") for _ in range(limits.GUEST_BURST + 2))
    )
    assert error_codes.count("busy") == 2 and not await create_guest("192.0.2.2")
    guesses = [
        (await client_factory.open_client("192.0.2.3", join="AAAAA2")).denial_code
        for _ in range(INVITE_ATTEMPT_BURST + 1)
    ]
    assert guesses[-2:] == ["bad_code", "busy"]


@pytest.mark.parametrize("name", ["\ud800", "\0", "x" * 5000, "\u202e@evil/stop"])
async def test_any_name_is_accepted_and_sanitized(client_factory, name):
    _, other_client = await client_factory.create_table(name, "Bob")
    display_name = other_client.game["seats"][1]["name"]
    assert 0 < len(display_name) <= 16 and not set(display_name) & set("\0\u202e@/")
