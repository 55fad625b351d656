"""Test a tournament through the real platform client libraries and the web client."""

from urllib.parse import urlsplit

import pytest

from bot.commands.callback_data import CallbackData
from bot.core.models import Route
from bot.features.tables.models import Stage
from bot.features.tournaments.pairing import DEAL_DELAY_SECONDS
from tests.integration.adapters.web.conftest import (
    no_flood_limit,  # noqa: F401
    web_config,  # noqa: F401
)
from tests.support.app_harness import AppHarness, list_buttons
from tests.support.discord.fixtures import closed_address  # noqa: F401
from tests.support.leak_checks import find_cards
from tests.support.platform_fixtures import driver_context  # noqa: F401
from tests.support.telegram.fixtures import (
    clock,  # noqa: F401
    fast_polling,  # noqa: F401
    telegram,  # noqa: F401
    telegram_harness,  # noqa: F401
)
from tests.support.tournament_driver import NAMES, TournamentDriver, finish_game
from tests.support.web_client import SITE_URL, open_client_factory


async def test_tournament_runs_from_sign_up_to_podium(driver_context):  # noqa: F811
    async with driver_context as driver:
        ann, *others = people = [driver.add_person(name) for name in NAMES[:4]]
        await driver.send_command(ann, "/tournament dos 20")
        for person in others:
            await driver.click_button(person, "Join")
        await driver.click_button(others[0], "Deal")
        await driver.advance_time(0)
        assert all(any("🏆 DOS ·" in text for text in driver.list_private_texts(p)) for p in people)
        await finish_game(driver.app, driver.state.table.id, driver.advance_time)
        assert "of 4" in await driver.click_button(ann, "My place")
        assert all("of 4" in driver.list_private_texts(p)[-1] for p in people)
        await driver.advance_time(20 * 60 - 1 if not driver.state else 0)
        while state := driver.state:
            await finish_game(driver.app, state.table.id, driver.advance_time)
            await driver.advance_time(1)
        await driver.advance_time(5)
        standings, podium = driver.public_texts
        assert "Final standings" in standings and "🥇" in podium


async def test_new_telegram_user_gets_dm_link(telegram_harness):  # noqa: F811
    group, ann = telegram_harness.create_group(1)
    group.members.append(new_user := telegram_harness.telegram.create_user("New", started=False))
    await ann.send_command("/tournament", group)
    answer = await new_user.click_button(group.last_message, "Join")
    await telegram_harness.advance_time(0)
    [tournament] = telegram_harness.app.tournaments.by_id.values()
    assert len(tournament.waiting_entrants) == 1
    await new_user.open_start_link(answer.url)
    [tournament] = telegram_harness.app.tournaments.by_id.values()
    assert len(tournament.waiting_entrants) == 2 and len(new_user.messages) == 1


@pytest.fixture
async def site(web_config, no_logged_errors):  # noqa: F811
    async with AppHarness(web=web_config) as harness, open_client_factory(harness.app) as browser:
        yield TournamentDriver(harness), browser


def get_url_fragment_value(screen, key):
    [url] = [
        button.url
        for button in list_buttons(screen)
        if button.url.startswith(f"{SITE_URL}/#{key}=")
    ]
    return urlsplit(url).fragment.partition("=")[2]


async def test_spectator_can_view_standings_and_any_table(site):
    tournament_driver, browser = site
    await tournament_driver.start_tournament(8, "durak")
    client = await browser.open_client(
        watch=get_url_fragment_value(tournament_driver.standings_screen, "watch")
    )
    rows = client.scene["standings"]["rows"]
    assert len(rows) == 8 and len({row["token"] for row in rows}) == 2
    assert not find_cards(str(client.frames))

    await client.send_callback(rows[0]["token"])
    table = tournament_driver.harness.app.tables.by_id[client.game["id"]].table
    assert rows[0]["name"] in [seat.name for seat in table.seats]
    assert client.game["you"] is None and not client.hand and not client.game["offers"]
    assert (
        await client.send_callback(
            str(CallbackData("entry", tournament_driver.tournament.id, "end"))
        )
    )["refusal"] == "stale"
    other_client = await browser.open_client(watch=tournament_driver.tournament.id)
    await tournament_driver.finish_games(table)
    await (await client.sync_frames()).click_button("|show|")
    await other_client.sync_frames()
    for viewer in (client, other_client):
        rows = viewer.scene["standings"]["rows"]
        assert rows[0]["points"] == "+12" and sum(bool(row["token"]) for row in rows) == 4
    await tournament_driver.end_tournament()
    assert (await other_client.sync_frames()).scene["standings"]["rows"][0]["medal"] == "🥇"


async def test_session_token_works_across_tables_until_replaced(site):
    tournament_driver, browser = site
    ann, *_ = await tournament_driver.start_tournament(4)
    [link] = [button for button in list_buttons(ann.hand) if "|open|" in f"|{button.data}"]
    client = await browser.open_client(
        key=get_url_fragment_value((await ann.send_callback(link.data)).screen, "key")
    )
    assert sorted(client.hand) == sorted(ann.view.hand)
    await client.click_button("|show|")
    assert [row["name"] for row in client.scene["standings"]["rows"] if row["own"]] == ["Ann"]
    await client.click_button("|show|")
    await tournament_driver.finish_games()
    assert "screen" in (await client.sync_frames()).scene and "rematch" not in str(client.scene)
    await tournament_driver.harness.advance_time(DEAL_DELAY_SECONDS)
    await client.sync_frames()
    assert (
        client.game["id"] == tournament_driver.active_tables[0].id
        and ann.state.table.stage is Stage.PLAYING
    )
    assert ann.seat.routing.route is Route.WEB

    await ann.send_callback(str(CallbackData("open", tournament_driver.active_tables[0].id)))
    assert (await client.read_until("denied"))["code"] == "bad_key"
