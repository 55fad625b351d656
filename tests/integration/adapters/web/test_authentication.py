"""Invalid, altered, expired and revoked credentials and foreign origins are rejected."""

import aiohttp
import pytest

from bot.adapters.web.init_data import MAX_AGE_SECONDS
from bot.config import WebConfig
from bot.core import User
from bot.features.users.sessions import CHAT_USER_TTL_SECONDS, GUEST_TTL_SECONDS
from tests.support.store_factory import execute_sql
from tests.support.web_client import SITE_URL, build_init_data, open_client_factory


def is_denied(client, code):
    return [frame["type"] for frame in client.frames] == ["denied"] and client.denial_code == code


@pytest.fixture
async def table(telegram_harness, client_factory):
    return await telegram_harness.start_game(*telegram_harness.create_group(2))


async def test_init_data_must_be_recent_and_signed_for_this_bot(
    telegram_harness, client_factory, table
):
    token, now, (ann, bob) = (
        telegram_harness.telegram.token,
        telegram_harness.clock.now(),
        map(table.get_person, (0, 1)),
    )
    valid_init_data = build_init_data(token, ann.id, now, signature="kept", start_param="a&b=é")
    assert (await client_factory.open_client(init_data=valid_init_data)).hand == table.game.hands[0]
    for credential in (
        valid_init_data.replace(str(ann.id), str(bob.id)),
        valid_init_data.replace("signature=kept&", ""),
        valid_init_data.rpartition("&hash")[0],
        f"{valid_init_data}&user=%7B%22id%22%3A{bob.id}%7D",
        build_init_data("1:another", ann.id, now),
        build_init_data("", ann.id, now),
        build_init_data(token, ann.id, now - MAX_AGE_SECONDS),
        build_init_data(token, 999_999, now),  # An unknown user.
    ):
        assert is_denied(await client_factory.open_client(init_data=credential), "bad_key")


async def test_session_token_opens_only_own_seat_until_expiry(
    telegram_harness, client_factory, table
):
    signed_init_data = build_init_data(
        telegram_harness.telegram.token, table.get_person(0).id, telegram_harness.clock.now()
    )
    other_table = await telegram_harness.start_game(*telegram_harness.create_group(2))
    client = await client_factory.open_client(init_data=signed_init_data, table=other_table.id)
    assert client.game["id"] == table.id
    for credential in (client.session_token[:-1], client.session_token.swapcase(), "x"):
        assert is_denied(await client_factory.open_client(key=credential), "bad_key")
    assert not await execute_sql(
        telegram_harness.database, f"SELECT 1 FROM sessions WHERE hash = '{client.session_token}'"
    )
    await telegram_harness.advance_time(CHAT_USER_TTL_SECONDS)
    assert is_denied(await client_factory.open_client(key=client.session_token), "bad_key")
    assert await client.send_callback("") is None and client.denial_code == "bad_key"


async def test_erasure_revokes_guest_token_in_every_client(telegram_harness, client_factory):
    (client,) = await client_factory.create_table("Quill", deal=False)
    second_client = await client_factory.open_client(key=client.session_token)
    await client.click_button("|home|")
    confirmation = (await client.click_button("|forgetme|"))["screen"]
    await client.send_callback(confirmation["rows"][0][0]["token"])
    await second_client.read_until("denied")
    assert (
        second_client.denial_code
        == (await client_factory.open_client(key=client.session_token)).denial_code
        == "bad_key"
    )
    assert not await execute_sql(
        telegram_harness.database, "SELECT 1 FROM people WHERE name = 'Quill'"
    )


async def test_guest_name_is_erased_on_token_expiry_unless_renewed(
    telegram_harness, client_factory
):
    (inactive_guest,), (active_guest,) = [
        await client_factory.create_table(name, deal=False) for name in ("Gone", "Regular")
    ]
    for _ in range(2):
        await telegram_harness.advance_time(GUEST_TTL_SECONDS * 0.6)
        assert not (await client_factory.open_client(key=active_guest.session_token)).denial_code
    await client_factory.create_table("New", deal=False)
    assert (
        await client_factory.open_client(key=inactive_guest.session_token)
    ).denial_code == "bad_key"
    names = await execute_sql(telegram_harness.database, "SELECT name FROM people ORDER BY id")
    assert names == [("",), ("Regular",), ("New",)]


async def test_only_a_table_with_a_board_can_be_watched(client_factory):
    ann, _ = await client_factory.create_table("Ann", "Bob")
    for series in (ann.scene["series"], "0" * 12):
        assert is_denied(await client_factory.open_client(watch=series), "closed")


@pytest.mark.parametrize("guests", ["invited", "nobody"])
async def test_guests_setting_controls_access_without_account(telegram_harness, web_config, guests):
    await telegram_harness.restart(web=WebConfig(**web_config.model_dump() | {"guests": guests}))
    async with open_client_factory(telegram_harness.app) as browser:
        code = (
            await telegram_harness.create_lobby(*telegram_harness.create_group(1))
        ).state.table.enrollment.invite_code
        assert is_denied(await browser.open_client(), "no_guests")
        guest = await browser.open_client(join=code)
        assert guest.denial_code == ("no_guests" if guests == "nobody" else None)
        if not guest.denial_code:
            await guest.click_button("|join|")
            await guest.click_button("|leave|")
            assert guest.scene["start"] and not guest.scene["screen"]["rows"]


async def test_allowed_chats_applies_to_web_client(telegram_harness, web_config):
    (group, ann), other_group = telegram_harness.create_group(1), telegram_harness.create_group(1)
    await telegram_harness.restart(web=web_config)
    disallowed_table = await telegram_harness.create_lobby(*other_group)
    await telegram_harness.restart(allowed_chats=[str(group.id)])
    async with open_client_factory(telegram_harness.app) as browser:
        allowed_table = await telegram_harness.create_lobby(group, ann)
        assert not (await browser.open_client(watch=allowed_table.id)).denial_code
        assert is_denied(await browser.open_client(watch=disallowed_table.id), "closed")
        assert (await (await browser.open_client()).click_button("|quick|"))[
            "refusal"
        ] == "not_allowed"
        assert len(telegram_harness.app.tables.by_id) == 2


async def test_web_login_does_not_mark_private_chat_as_opened(telegram_harness, client_factory):
    table = await telegram_harness.create_lobby(*telegram_harness.create_group(1))
    ann = table.get_person(0)
    client = await client_factory.open_client(
        init_data=build_init_data(
            telegram_harness.telegram.token, ann.id, telegram_harness.clock.now()
        )
    )
    await client.click_button("|addbot|", name="Another name")
    person = await telegram_harness.app.repositories.users.find_person(
        User("telegram", str(ann.id))
    )
    assert (person.name, person.has_opened_dm) == ("Ann", False)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": SITE_URL, "Host": "cards.invalid"}, 101),
        ({"Origin": SITE_URL}, 101),  # A tunnel rewrites the Host header.
        ({"Origin": "https://evil.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "http://evil.invalid", "Host": "evil.invalid"}, 421),
        ({"Origin": SITE_URL, "Host": "cards.invalid.evil.invalid"}, 421),
    ],
)
async def test_the_socket_checks_origin_and_host(client_factory, headers, status):
    try:
        await client_factory.connect(**headers)
    except aiohttp.WSServerHandshakeError as error:
        assert error.status == status
    else:
        assert status == 101


async def test_only_static_files_are_served_with_strict_csp(client_factory):
    async with client_factory.session.get(client_factory.url) as index_response:
        policy, etag = (
            index_response.headers["Content-Security-Policy"],
            index_response.headers["ETag"],
        )
    assert "default-src 'none'" in policy and "unsafe" not in policy and "*" not in policy
    expected_statuses = {
        "/": 304,
        "/metrics": 404,
        "/health": 404,
        "/%2e%2e/server.py": 404,
        "/main.js": 200,
    }
    for path, status in expected_statuses.items():
        async with client_factory.session.get(
            client_factory.url + path, headers={"If-None-Match": etag}
        ) as response:
            assert response.status == status


async def test_session_token_is_never_logged(client_factory, caplog, get_log_entries):
    caplog.set_level("DEBUG")
    await (await client_factory.connect()).socket.send_str("not a frame")
    ann, bob = await client_factory.create_table("Ann", "Bob")
    await next(client for client in (ann, bob) if client.game["offers"]).play_move()
    await client_factory.open_client(key=ann.session_token + "x")
    assert get_log_entries("socket_dropped") and ann.session_token not in caplog.text
