"""Full games over the WebSocket, with every frame checked for hidden cards."""

import json

import pytest

from bot.games import GAME_DEFINITIONS
from bot.i18n import LANGUAGES
from tests.support import leak_checks
from tests.support.app_harness import build_deck
from tests.support.web_client import play_to_end

TABLE_SETUPS = {
    "durak": ("durak", 2, ()),
    "perevodnoy for six": ("durak", 6, ("page=rules", "preset=2", "page=")),
    "teams": ("durak", 4, ("page=rules", "rule=teams:1", "page=")),
    "dos": ("dos", 2, ("target:1",)),
    "dos for four": ("dos", 4, ("target:1",)),
}


def watch_for_leaks(app, table_id):
    """Return a function that checks a client's frames for hidden cards of `table_id`."""
    state = app.tables.by_id[table_id]
    positions, seed = [state.game], state.deal["seed"]

    def record_position(changed_table_id, _):
        if changed_table_id == table_id and (state := app.tables.by_id.get(table_id)):
            positions.extend([state.game] * (state.game.step + 1 - len(positions)))

    def check_frames(client, seat):
        sent, step = [], 0
        for frame in client.frames:
            step = frame.get("game", {}).get("step", step)
            text = json.dumps(frame, ensure_ascii=False).replace("card-", " ")
            if not frame.get("start"):  # The start screen's cards are decorative.
                sent.append(leak_checks.SentMessage(seat, step, text))
        assert leak_checks.assert_no_leaks(positions, sent, seed=seed, max_lag=0) > 5

    app.tables.on_changed.append(record_position)
    return check_frames


async def test_the_first_button_deals_a_hand_against_the_computer(client_factory):
    client = await client_factory.open_client()
    assert (
        not client.session_token
        and client.scene["screen"]["rows"][0][0]["label"] == "Play the computer"
    )
    await client.send_callback(client.scene["screen"]["rows"][0][0]["token"])
    assert len(client.hand) == 6 and [seat["computer"] for seat in client.game["seats"]] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("name", "locale"), [*zip(TABLE_SETUPS, ["en", "ru", "fa"] * 2, strict=False)]
)
async def test_full_game_and_rematch_leak_no_hidden_cards(client_factory, name, locale):
    game, player_count, setup_actions = TABLE_SETUPS[name]
    clients = await client_factory.create_table(
        *"UVWXYZ"[:player_count], game=game, choose=setup_actions, locale=locale
    )
    first_table_id = clients[0].game["id"]
    check_frames = watch_for_leaks(client_factory.app, first_table_id)
    await play_to_end(*clients)
    for seat, client in enumerate(clients):
        check_frames(client, seat)
        result_lines = [
            line for line in client.scene["screen"]["lines"] if line["kind"].startswith("place")
        ]
        assert len(result_lines) == player_count and client.scene["language"] == locale
    await clients[-1].click_button("|rematch|")
    for client in clients:
        assert (await client.sync_frames()).game[
            "id"
        ] != first_table_id and "screen" not in client.scene


@pytest.mark.parametrize("game", GAME_DEFINITIONS)
async def test_spectator_gets_public_view_without_actions(telegram_harness, client_factory, game):
    table = await telegram_harness.start_game(*telegram_harness.create_group(3), game=game)
    check_frames = watch_for_leaks(client_factory.app, table.id)
    spectator = await client_factory.open_client(
        watch=table.board.find_button("Watch").url.partition("=")[2]
    )
    for _ in range(20):
        await table.play_move()
        await spectator.sync_frames()
    check_frames(spectator, None)
    assert spectator.game["step"] == table.game.step
    assert not (spectator.hand or spectator.game["offers"] or spectator.game["buttons"])
    player_callback = (
        await table.find_move_button(table.current_player, table.suggest_move(table.current_player))
    ).data
    assert (await spectator.send_callback(player_callback[1:]))["refusal"] == "stale"


@pytest.mark.parametrize("game", GAME_DEFINITIONS)
async def test_tutorial_shows_hints_in_web_client(client_factory, game):
    client = await client_factory.open_client()
    await client.click_button(f"learn||{game}")
    assert "💡" in (await client.sync_frames()).game["notices"][0]
    await play_to_end(client)
    assert "group" not in json.dumps(client.scene["screen"]), (
        "a guest has no group to add the bot to"
    )
    await client.click_button("|play|")
    assert client.find_token("|deal|")


async def test_trump_can_be_shown_in_web_client(client_factory, stack_deck):
    stack_deck(build_deck("8C JC 7H 10D 7S AH", "7C 7D 9D QS KS 6H", then="9H"))
    setup_actions = ("page=rules", "preset=2", "show_trump:1", "page=")
    ann, bob = await client_factory.create_table("Ann", "Bob", choose=setup_actions)
    for client, move in ((bob, "attack 7C"), (ann, "show 7H")):
        (offer,) = (
            offer for offer in (await client.sync_frames()).game["offers"] if move in offer["token"]
        )
        await client.send_callback(offer["token"])
    await bob.sync_frames()
    assert (
        "7H" in ann.hand
        and "7H" in leak_checks.find_cards(json.dumps(bob.game, ensure_ascii=False))
        and bob.game["offers"]
    )


async def test_duplicate_move_from_one_or_two_clients_applies_once(client_factory):
    clients = await client_factory.create_table(
        "Ann", "Bob", choose=("page=rules", "preset=1", "page=")
    )
    mover = next(client for client in clients if client.game["offers"])
    second_client, token = (
        await client_factory.open_client(key=mover.session_token),
        mover.suggest_offer()["token"],
    )
    replies = [await client.send_callback(token) for client in (mover, second_client, mover)]
    assert [reply.get("refusal") for reply in replies] == [None, None, None]
    assert second_client.game["step"] == 1 and second_client.hand == mover.hand


async def test_only_offered_action_tokens_are_accepted(client_factory):
    ann, _ = await client_factory.create_table("Ann", "Bob")
    for token in (f"|stop|{ann.game['id']}|", "|forget||yes", "|leaderboard||", "nonsense"):
        assert (await ann.send_callback(token))["refusal"] == "stale"


async def test_menu_pauses_shows_rules_and_changes_language(client_factory):
    ann, bob = await client_factory.create_table("Ann", "Bob")
    assert (await ann.click_button("|rules|"))["screen"]["lines"]
    await ann.click_button("|pause|")
    assert not (await bob.sync_frames()).game["offers"] and not ann.game["offers"]
    await bob.click_button("|resume|")
    await bob.click_button("language=fa")
    assert (bob.scene["direction"], (await ann.sync_frames()).scene["direction"]) == ("rtl", "ltr")
    assert any(frame.get("language") == "fa" and "words" in frame for frame in bob.frames)


async def test_reactions_are_broadcast_and_rate_limited(client_factory):
    ann, bob = await client_factory.create_table("Ann", "Bob")
    for emoji in ["<b>", *["👍"] * 10]:
        await ann.socket.send_json({"type": "react", "emoji": emoji})
    await ann.sync_frames()
    reactions = [frame for frame in (await bob.sync_frames()).frames if frame["type"] == "reaction"]
    assert reactions == [{"type": "reaction", "seat": 0, "emoji": "👍"}] * 3


async def test_disconnected_guest_times_out(telegram_harness, client_factory):
    clients = await client_factory.create_table("Ann", "Bob")
    mover, other = sorted(clients, key=lambda client: not client.game["offers"])
    await other.close()
    await mover.play_move()
    await telegram_harness.advance_time(75)
    assert (await mover.sync_frames()).game["step"] > 1


async def test_departed_or_kicked_player_returns_to_start_and_gets_no_game_frames(client_factory):
    ann, bob, cat = await client_factory.create_table("Ann", "Bob", "Cat", deal=False)
    await ann.click_button("page=")
    await (await bob.sync_frames()).click_button("|leave|")
    await ann.click_button("page=seats")
    await ann.click_button("|remove|")
    assert bob.scene["start"] and (await cat.sync_frames()).scene["start"] and "removed" in cat.text
    await ann.click_button("page=")
    await ann.click_button("|addbot|")
    await ann.click_button("|deal|")
    for client in (bob, cat):
        assert not any("game" in frame for frame in (await client.sync_frames()).frames)


@pytest.mark.parametrize("locale", LANGUAGES)
async def test_guest_gets_no_advice_to_type_commands(client_factory, locale):
    ann, bob = await client_factory.create_table("A. Lee", "Bob", deal=False, locale=locale)
    host_only_reply = await bob.click_button("page=")
    assert host_only_reply["refusal"] == "not_host" and "A. Lee" in host_only_reply["notice"]
    await ann.click_button("|deal|")
    await ann.click_button("|cancel|")
    [vote_notice, _] = (await bob.sync_frames()).game["notices"]
    assert "A. Lee" in vote_notice
    await bob.click_button("|cancel|")
    assert bob.text and "/" not in host_only_reply["notice"] + vote_notice + bob.text
