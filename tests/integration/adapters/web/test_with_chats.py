"""Web clients and chat players share the same table."""

from urllib.parse import urlsplit

import pytest

from bot.config import WebConfig
from bot.core.models import Route
from bot.features.tables.limits import WEB_FALLBACK_SECONDS
from tests.integration.adapters.discord.conftest import closed_address  # noqa: F401
from tests.support.discord.harness import DiscordHarness, list_buttons
from tests.support.web_client import SITE_URL, build_init_data, open_client_factory


async def open_mini_app(telegram_harness, browser, table, person):
    url = urlsplit(table.get_hand(person).find_button("live table").web_app_url)
    assert f"{url.scheme}://{url.netloc}" == SITE_URL
    signed_init_data = build_init_data(
        telegram_harness.telegram.token, person.id, telegram_harness.clock.now()
    )
    return await browser.open_client(init_data=signed_init_data, table=url.query.partition("=")[2])


@pytest.fixture
async def table(telegram_harness, client_factory):
    group, ann, bob = telegram_harness.create_group(2)
    return await telegram_harness.start_game(group, ann, bob, setup_labels=["Rules", "Forced"])


def get_route(table, person):
    return table.state.table.seats[table.get_seat_index(person)].routing.route


@pytest.mark.parametrize(
    "web", [WebConfig(), WebConfig(url=SITE_URL)], ids=["no section", "no port"]
)
async def test_messages_have_no_web_links_when_web_is_disabled(telegram_harness, web):
    await telegram_harness.restart(web=web)
    table = await telegram_harness.start_game(*telegram_harness.create_group(2))
    all_buttons = (*table.board.buttons, *table.get_hand(table.current_player).buttons)
    assert not any(button.url or button.web_app_url for button in all_buttons)


async def test_web_player_and_chat_player_complete_rated_game(
    telegram_harness, client_factory, table
):
    ann, bob = table.get_person(0), table.get_person(1)
    client, update_count = (
        await open_mini_app(telegram_harness, client_factory, table, ann),
        len(ann.history),
    )
    while not table.is_over:
        assert len(ann.history) == update_count  # Her chat hand is not updated.
        await (client.play_move() if table.current_player is ann else table.play_move(bob))
        await client.sync_frames()
        assert client.hand == table.game.hands[0]
    assert table.get_hand(ann).find_button("Rematch") and all(
        s.score.rating for s in table.state.table.seats
    )
    assert table.state.table.seats[0].person.name == "Ann"
    table.assert_no_leaks()


async def test_player_switches_between_web_and_chat_mid_turn(
    telegram_harness, client_factory, table
):
    mover = table.current_player
    client = await open_mini_app(telegram_harness, client_factory, table, mover)
    await table.play_move(mover)
    assert get_route(table, mover) is Route.DM and table.is_hand_current(mover)
    while table.current_player is not mover:
        await table.play_move()
    await (await client.sync_frames()).play_move()
    await client.sync_frames()
    assert get_route(table, mover) is Route.WEB


@pytest.mark.parametrize("disconnect_type", ["hidden", "cut off"])
async def test_handover_to_chat_grants_full_turn_time(
    telegram_harness, client_factory, table, disconnect_type
):
    first = table.current_player
    second = table.get_person(1 - table.get_seat_index(first))
    client = await open_mini_app(telegram_harness, client_factory, table, second)
    await (client.set_visibility(visible=False) if disconnect_type == "hidden" else client.close())
    await table.play_move(first)
    await telegram_harness.advance_time(WEB_FALLBACK_SECONDS - 1)
    assert not table.is_hand_current(second)
    await telegram_harness.advance_time(1)
    assert table.is_hand_current(second)
    await telegram_harness.advance_time(59)
    assert table.game.step == 1 and "🔔" in second.last_message.text


async def test_turn_timer_is_extended_for_only_one_handover(
    telegram_harness, client_factory, table
):
    mover = table.current_player
    client = await open_mini_app(telegram_harness, client_factory, table, mover)
    await telegram_harness.advance_time(55)
    assert len(mover.messages) == 1  # Web players get no reminder.
    for _ in range(3):
        await client.set_visibility(visible=False)
        await client.set_visibility()
    await telegram_harness.advance_time(24)
    assert table.game.step == 0
    await telegram_harness.advance_time(2)
    assert table.game.step > 0


async def test_one_visible_client_keeps_web_route(telegram_harness, client_factory, table):
    clients = [
        await open_mini_app(telegram_harness, client_factory, table, table.current_player)
        for _ in range(2)
    ]
    await clients[0].close()
    await telegram_harness.advance_time(WEB_FALLBACK_SECONDS + 1)
    assert get_route(table, table.current_player) is Route.WEB


async def test_a_guest_joins_a_groups_table_by_its_link_and_is_not_rated(
    telegram_harness, client_factory
):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.create_lobby(group, ann, bob)
    await ann.send_command("/invite", group)
    code = next(line for line in group.last_message.text.split() if line.startswith(SITE_URL))[-6:]
    guest = await client_factory.open_client(join=code)
    await guest.click_button("|join|", name="Cat")
    await table.click_button(ann, "Deal")
    assert "Cat" in table.board.text and "My hand to see" not in table.board.text
    while not table.is_over:
        seat = table.game.waiting_on[0]
        await ((await guest.sync_frames()).play_move() if seat == 2 else table.play_move())
        await telegram_harness.wait_until_idle()
    assert [bool(seat.score.rating) for seat in table.state.table.seats] == [True, True, False]


async def test_discord_personal_link_opens_table_and_new_link_revokes_it(
    telegram_harness, web_config
):
    async def request_session_token(member):
        answer = await member.click_button(member.hand, "🎴 Open the live table")
        assert answer.channel_id == member.dm_channel.id
        return list_buttons(answer)[0]["url"].removeprefix(f"{SITE_URL}/#key=")

    await telegram_harness.restart(web=web_config)
    async with (
        open_client_factory(telegram_harness.app) as browser,
        DiscordHarness.open_for_app(
            telegram_harness.app, telegram_harness.clock
        ) as discord_harness,
    ):
        ann, _ = await discord_harness.start_game("Ann", "Bob")
        first = await browser.open_client(key=(token := await request_session_token(ann)))
        assert first.hand == discord_harness.game.hands[0]
        assert not any("home" in button["token"] for row in first.scene["menu"] for button in row)

        second = await browser.open_client(key=await request_session_token(ann))
        await first.read_until("denied")
        assert first.denial_code == (await browser.open_client(key=token)).denial_code == "bad_key"
        await second.set_visibility(visible=False)
        await discord_harness.advance_time(WEB_FALLBACK_SECONDS)
        await discord_harness.play_to_end()
        await (await second.sync_frames()).click_button("|rematch|")
        assert (
            second.game["id"] == discord_harness.state.table.id
            and second.hand == discord_harness.game.hands[0]
        )


async def test_web_players_join_with_web_route(client_factory):
    clients = await client_factory.create_table("Ann", "Bob", "Cat")
    seats = client_factory.app.tables.by_id[clients[0].game["id"]].table.seats
    assert [seat.routing.route for seat in seats] == [Route.WEB] * 3


async def test_connected_client_without_pings_cannot_delay_turn_timer(
    telegram_harness, client_factory, table
):
    first = table.current_player
    client = await open_mini_app(
        telegram_harness, client_factory, table, table.get_person(1 - table.get_seat_index(first))
    )
    await table.play_move(first)
    await client.sync_frames()
    await telegram_harness.advance_time(61)
    assert table.game.step > 1


@pytest.mark.parametrize("is_visible", [True, False])
async def test_rematch_is_sent_to_chat_only_if_player_left_web_client(
    telegram_harness, client_factory, table, is_visible
):
    ann = table.get_person(0)
    await table.play_to_end()
    client, post_count = (
        await open_mini_app(telegram_harness, client_factory, table, ann),
        ann.post_count,
    )
    await client.set_visibility(visible=is_visible)
    await table.click_button(table.get_person(1), "Rematch")
    await telegram_harness.advance_time(WEB_FALLBACK_SECONDS)
    assert ann.post_count - post_count == (0 if is_visible else 1)
