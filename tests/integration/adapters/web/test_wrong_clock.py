"""Web authentication when the system clock differs from Telegram's."""

from bot.adapters.web.init_data import MAX_AGE_SECONDS
from tests.support.web_client import build_init_data


async def test_mini_app_login_age_uses_telegram_clock(telegram_harness, client_factory):
    telegram = telegram_harness.telegram
    telegram.now = lambda: telegram_harness.clock.now() - 7200
    table = await telegram_harness.start_game(*telegram_harness.create_group(2))
    user_id = table.get_person(0).id
    fresh = build_init_data(telegram.token, user_id, telegram.now())
    stale = build_init_data(telegram.token, user_id, telegram.now() - MAX_AGE_SECONDS)
    assert not (await client_factory.open_client(init_data=fresh)).denial_code
    assert (await client_factory.open_client(init_data=stale)).denial_code == "bad_key"


async def test_a_clock_jump_does_not_sign_out_a_connected_guest(telegram_harness, client_factory):
    (client,) = await client_factory.create_table("Ann", deal=False)
    telegram_harness.clock.time += 93 * 86400
    assert await client.send_callback("") and not client.denial_code
