"""Test house rules, settings, languages and invitations in the lobby."""

import asyncio

import pytest

from bot.commands.callback_data import CallbackData
from bot.core import Channel
from bot.features.tables.models import Stage
from bot.features.tables.views.lobby import SUBMENUS
from tests.support.app_harness import (
    AppHarness,
    get_plain_text,
    get_reply_text,
    is_error_reply,
    list_labels,
)


async def test_host_sets_rules_and_chat_persists_them(harness, ann, bob):
    await harness.create_lobby(ann, bob)
    assert is_error_reply(await bob.click_button("Rules"), "not_host", "Ann")
    for label in ("Rules", "Perevodnoy", "60 s", "House rules", "36 cards"):
        await ann.click_button(label)
    assert "24 cards" in get_plain_text(harness.board)
    await bob.send_command("/deal")
    rules = harness.state.game.rules
    assert (rules.transfer, rules.deck) == (True, 24)
    await ann.send_command("/stop")
    await bob.send_command("/play")
    assert "24 cards" in get_plain_text(harness.board) and "2 min a turn" in get_plain_text(
        harness.board
    )


async def test_the_lobby_offers_only_rules_that_seat_everyone(harness, ann):
    await harness.create_lobby(ann, computers=4, settings=["page=house"])
    await ann.click_button("36 cards")
    assert harness.table.settings.rules["deck"] == 52
    for text in ("rule=deck:1", "game=dos"):
        assert (
            await ann.send_callback(str(CallbackData("set", harness.table.id, text)))
        ).error_code == "too_many_for_rules"
    await ann.click_button("Back")
    assert "Play DOS" not in list_labels(harness.board)


async def test_the_dos_target_is_a_visible_choice(harness, ann):
    await harness.create_lobby(ann, game="dos", computers=1)
    assert [b.label for b in harness.board.rows[2]] == ["1 round", "To 50", "To 100", "To 200"]
    await ann.click_button("To 50")
    await ann.click_button("Deal")
    assert harness.state.game.target == 50


@pytest.mark.parametrize("first_action", ["rule", "deal"])
async def test_rule_change_concurrent_with_deal_is_atomic(harness, ann, bob, first_action):
    await harness.create_lobby(ann, bob)
    callbacks = [
        CallbackData("set", harness.table.id, "preset=2"),
        CallbackData("deal", harness.table.id),
    ]
    await asyncio.gather(
        *(
            ann.send_callback(str(callback))
            for callback in callbacks[:: 1 if first_action == "rule" else -1]
        )
    )
    assert harness.state.game.rules.transfer == harness.table.settings.rules.get("transfer", False)
    assert harness.state.game.rules.transfer == (first_action == "rule")


async def test_teams_are_picked_and_partners_share_the_result(harness, ann, bob):
    await harness.create_lobby(ann, bob, computers=1, settings=["rule=teams:1"])
    assert is_error_reply(await ann.click_button("Deal"), "too_few", "1")
    await ann.send_command("/addbot")
    await bob.click_button("Switch team")
    assert "Ann · host · team 1" in get_plain_text(
        harness.board
    ) and "Bob · team 1" in get_plain_text(harness.board)
    await ann.click_button("Deal")
    await harness.finish_game()
    assert (
        ann.seat.score.finish_position == bob.seat.score.finish_position
        and "Unrated" in get_plain_text(harness.board)
    )


async def test_shuffling_changes_the_order_and_keeps_everyone(harness, ann, bob, cat):
    await harness.create_lobby(ann, bob, cat, settings=["page=seats"])
    orders = set()
    for _ in range(30):
        await ann.click_button("Shuffle")
        orders.add(tuple(person.name for person in harness.table.people))
    assert len(orders) > 1 and {frozenset(order) for order in orders} == {
        frozenset(["Ann", "Bob", "Cat"])
    }


async def test_chat_settings_require_admin(harness, ann):
    admin = harness.add_player("Admin", admin=True)
    assert "Your settings" in get_reply_text(await ann.send_command("/settings"))
    settings = (await admin.send_command("/settings")).screen
    assert (await ann.click_button("Only here", settings)).error_code == "not_admin"
    await admin.click_button("Only here", settings)
    assert (
        await ann.send_command("/play", Channel("chat", "-1", "7"))
    ).error_code == "wrong_channel"
    assert not (await ann.send_command("/play")).screen


async def test_board_uses_first_host_language_and_hand_uses_player_language(harness, bob):
    olga = harness.add_player("Olga", locale="ru")
    await harness.start_game(olga, bob)
    assert harness.board.title == "Дурак" and bob.hand.title.startswith("Дурак")
    await bob.click_button("English", (await bob.send_private_command("/settings")).screen)
    assert harness.board.title == "Дурак" and bob.hand.title.startswith("Durak")
    await olga.send_command("/stop")
    await bob.send_command("/play")
    assert harness.board.title == "Дурак"


async def test_configured_language_is_default_for_chats(no_logged_errors):
    async with AppHarness(language="ru") as harness:
        await harness.add_player("Ann", locale="en-US").send_command("/play")
        assert harness.board.title == "Дурак"


@pytest.mark.parametrize("game_name", ["dos", "DOS", "دُز", "дос"])
async def test_game_name_is_parsed_in_any_language(harness, ann, game_name):
    await ann.send_command(f"/play {game_name}")
    assert harness.table.game_type == "dos"


async def test_unknown_game_or_level_error_lists_choices(ann):
    assert is_error_reply(await ann.send_command("/play chess"), "unknown_choice", "durak, dos")
    await ann.send_command("/play")
    assert is_error_reply(
        await ann.send_command("/addbot genius"), "unknown_choice", "easy, normal, hard"
    )


async def test_a_player_can_choose_text_only(no_logged_errors):
    async with AppHarness(render_pictures=True) as harness:
        ann, bob = harness.add_player("Ann"), harness.add_player("Bob")
        await bob.click_button("Pictures", (await bob.send_private_command("/settings")).screen)
        await harness.start_game(ann, bob)
        picture_recipients = {call.recipient for call in harness.sender.calls if call.png}
        assert picture_recipients == {harness.group, ann.user}


async def test_cross_platform_guest_joins_by_code_and_keeps_language(harness, ann):
    olga = harness.add_player("Olga", platform="other", locale="ru")
    await harness.create_lobby(ann)
    code = harness.table.enrollment.invite_code
    assert f"\n/join {code}\n" in (await ann.click_button("Invite")).screen.text
    persian_code = code.lower().translate(str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹"))
    await olga.send_private_command(f"/join {persian_code}")
    await olga.send_private_command("/deal")
    assert olga.hand.title.startswith("Дурак") and harness.board.title == "Durak"
    await harness.finish_game()
    assert "Olga" in get_reply_text(await ann.send_command("/leaderboard"))


async def test_two_players_can_play_without_group(harness, ann, bob):
    await ann.send_private_command("/play")
    await bob.send_private_command(ann.state.table.enrollment.invite_code)
    await bob.click_button("Deal", bob.hand)
    assert (await harness.finish_game(ann.state.table.id)).table.stage is Stage.OVER
    await bob.click_button("Rematch", bob.hand)
    assert ann.state.table.deal.game_number == 2


async def test_guest_can_rematch_after_host_starts_tutorial(harness, ann, bob):
    await ann.send_private_command("/play")
    await bob.send_private_command(ann.state.table.enrollment.invite_code)
    await bob.click_button("Deal", bob.hand)
    await harness.finish_game(ann.state.table.id)
    await ann.send_callback(str(CallbackData("learn", text="durak")))
    assert any(
        state.table.settings.is_lesson for state in harness.app.tables.list_for_user(ann.user)
    )
    await bob.click_button("Rematch", bob.hand)
    assert bob.state.table.deal.game_number == 2 and len(bob.state.table.people) == 2


async def test_expired_and_invalid_codes_get_same_error_and_are_rate_limited(harness, ann, bob):
    await harness.create_lobby(ann, computers=1)
    code = harness.table.enrollment.invite_code
    await ann.send_command("/deal")
    answers = {
        get_reply_text(await bob.send_private_command(line))
        for line in (f"/join {code}", "/join AAAAA2", "BBBBB2")
    }
    assert len(answers) == 1
    await ann.send_command("/stop")
    await ann.send_command("/play")
    for _ in range(2):
        await bob.send_private_command("/start CCCCC2")
    assert (
        await bob.send_private_command(f"/join {harness.table.enrollment.invite_code}")
    ).error_code == "too_many_guesses"
    await harness.advance_time(120)
    await bob.send_private_command(f"/join {harness.table.enrollment.invite_code}")
    assert len(harness.table.seats) == 2


@pytest.mark.parametrize("submenu", SUBMENUS[1:])
async def test_open_host_submenu_does_not_block_other_players(harness, ann, bob, submenu):
    await harness.create_lobby(ann, computers=1, settings=[f"page={submenu}"])
    await bob.click_button("Join")
    assert "‹ Back" in list_labels(ann.hand) and "Leave" in list_labels(bob.hand)
    await bob.click_button("Deal")
    assert harness.table.stage is Stage.PLAYING


async def test_only_first_deal_sets_chat_language(harness, ann):
    for language in ("fa", "ru"):
        await harness.start_game(ann, computers=1, settings=[f"language={language}"])
        await ann.send_command("/stop")
        await ann.send_command("/play")
        assert harness.table.settings.language == "fa"
        await ann.send_command("/stop")
