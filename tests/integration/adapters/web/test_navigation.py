"""Every web screen offers a next action, and none refers to chat-only commands."""

import json

import pytest

from bot.features.users.session_tokens import SessionTokens
from bot.i18n import LANGUAGES
from tests.support.app_harness import AppHarness
from tests.support.tournament_driver import TournamentDriver, finish_game
from tests.support.web_client import open_client_factory


@pytest.fixture
async def harness(web_config, no_logged_errors):
    async with AppHarness(web=web_config) as world:
        yield world


@pytest.fixture
async def client_factory(harness):
    async with open_client_factory(harness.app) as browser:
        yield browser


async def test_start_screen_offers_rematch_started_by_opponent(harness, client_factory):
    ann, bob = await client_factory.create_table("Ann", "Bob")
    await finish_game(harness.app, ann.game["id"], harness.advance_time)
    await (await ann.sync_frames()).click_button("|home|")
    await (await bob.sync_frames()).click_button("|rematch|")
    await (await ann.sync_frames()).click_button("|show|")
    assert ann.scene["series"] == bob.scene["series"]


async def test_reconnect_restores_same_tournament_view(harness, client_factory):
    tournament_driver = TournamentDriver(harness)
    ann, *_ = await tournament_driver.start_tournament(8, "durak")
    tournament_id, own_table = tournament_driver.tournament.id, ann.state.table
    other_table = next(
        table for table in tournament_driver.active_tables if table.id != own_table.id
    )
    assert (
        await client_factory.open_client(watch=tournament_id, table=other_table.series_id)
    ).game["id"] == other_table.id
    assert (
        await client_factory.open_client(watch=own_table.series_id, table=other_table.series_id)
    ).game["id"] == own_table.id

    await tournament_driver.finish_games(own_table)
    token, _ = await SessionTokens(harness.app.repositories.users, harness.clock).issue_token(
        tournament_driver.get_entrant(ann).person
    )
    client = await client_factory.open_client(key=token, table=other_table.series_id)
    assert client.game["id"] == other_table.id and not client.hand
    client = await client_factory.open_client(key=token, table=tournament_id)
    assert "standings" in client.scene
    await client.click_button("|home|")
    await client.click_button("|show|")
    assert "standings" in client.scene

    (stranger,) = await client_factory.create_table("Zed", deal=False)
    for requested_id in (tournament_id, other_table.series_id):
        assert (
            await client_factory.open_client(key=stranger.session_token, table=requested_id)
        ).scene["series"] != requested_id


@pytest.mark.parametrize("locale", LANGUAGES)
async def test_guest_frames_mention_no_slash_commands(harness, client_factory, locale):
    ann, bob = await client_factory.create_table("Ann /play.", "Bob", locale=locale, deal=False)
    assert (await bob.click_button("page=rules"))["notice"]
    await ann.click_button("|deal|")
    await ann.click_button("|cancel|")
    assert "Ann ∕play." in (await bob.sync_frames()).game["notices"][0]
    await bob.click_button("|cancel|")
    assert (await ann.sync_frames()).text
    assert "/" not in json.dumps([ann.frames, bob.frames]).replace("https://cards.invalid/", "")


async def test_paused_game_shows_no_move_prompt(client_factory):
    ann, _ = await client_factory.create_table("Ann", "Bob")
    await ann.click_button("|pause|")
    assert ann.game["notices"] and not ann.game["prompt"]


async def test_result_marks_every_winner_and_shows_seed(harness, client_factory):
    team_actions = ("page=rules", "rule=teams:1", "page=")
    ann, *_ = await client_factory.create_table("Ann", "Bob", "Cat", "Dan", choose=team_actions)
    await finish_game(harness.app, ann.game["id"], harness.advance_time)
    line_types = [line["kind"] for line in (await ann.sync_frames()).scene["screen"]["lines"]]
    assert line_types.count("place first") == line_types.count("place") == 2
    assert harness.app.tables.by_id[ann.game["id"]].table.deal.seed in str(
        (await ann.click_button("|seed|"))["screen"]
    )
