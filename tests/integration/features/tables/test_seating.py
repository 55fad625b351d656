"""Test who may join, leave, deal, kick and stop."""

import asyncio

import pytest

from bot.commands.callback_data import CallbackData
from bot.core import Channel, PrivateScreen, PublicScreen
from bot.features.tables.limits import MAX_TABLES_PER_PERSON
from bot.features.tables.models import Stage
from tests.support.app_harness import (
    AppHarness,
    get_plain_text,
    get_reply_text,
    is_error_reply,
    list_buttons,
    list_labels,
)


async def test_a_lobby_is_one_board_and_a_hand_for_each_player(harness, ann, bob):
    await ann.send_command("/play")
    await bob.click_button("Join")
    assert "✅ Ann · host\n✅ Bob\n4 free seats" in get_plain_text(harness.board)
    assert [
        len(harness.sender.list_messages(recipient))
        for recipient in (harness.group, ann.user, bob.user)
    ] == [1, 1, 1]


async def test_concurrent_play_commands_open_one_table(harness, ann, bob):
    replies = await asyncio.gather(ann.send_command("/play"), bob.send_command("/play dos"))
    assert sorted(reply.error_code for reply in replies) == ["", "table_open"]
    assert len(harness.app.tables.by_id) == 1


async def test_two_topics_of_one_group_each_keep_their_own_game(harness, ann, bob):
    topic = Channel("chat", "-1", "7")
    await harness.start_game(ann, computers=1)
    await harness.start_game(bob, computers=1, game="dos", channel=topic)
    assert (
        harness.board.title == "Durak"
        and harness.sender.get_latest_message(topic)[1].title == "DOS"
    )
    assert (await ann.send_command("/take", topic)).error_code == "not_seated"


async def test_concurrent_join_or_deal_taps_apply_once(harness, ann, bob):
    await ann.send_command("/play")
    await asyncio.gather(bob.click_button("Join"), bob.click_button("Join"))
    assert len(harness.table.seats) == 2
    replies = await asyncio.gather(ann.click_button("Deal"), bob.click_button("Deal"))
    assert [bool(reply.screen) for reply in replies].count(True) == 1
    await ann.click_button("History", ann.hand)
    assert harness.table.deal.fingerprint in get_plain_text(ann.hand)


async def test_deal_needs_enough_players_and_seventh_is_waitlisted(harness, ann, bob):
    await ann.send_command("/play")
    assert is_error_reply(await ann.send_command("/deal"), "too_few", "1")
    for _ in range(5):
        await ann.send_command("/addbot")
    assert (await ann.send_command("/addbot")).error_code == "full"
    await bob.send_command("/join")
    assert [seat.user for seat in harness.table.enrollment.waitlist] == [bob.user]


async def test_any_seated_player_can_deal_and_each_join_extends_the_lobby(harness, ann, bob, cat):
    await ann.send_command("/play")
    assert "30 min" in get_plain_text(harness.board) and "UTC" not in get_plain_text(harness.board)
    await harness.advance_time(20 * 60)
    await bob.send_command("/join")
    await harness.advance_time(20 * 60)
    assert (await cat.send_command("/deal")).error_code == "not_seated"
    await bob.send_command("/deal")
    assert harness.table.stage is Stage.PLAYING


async def test_deal_lists_unreachable_players_and_offers_to_proceed(harness, ann, bob, cat):
    harness.sender.unreachable.add(cat.user)
    await harness.create_lobby(ann, bob, cat)
    assert "⏳ Cat" in get_plain_text(harness.board)
    assert is_error_reply(await ann.click_button("Deal"), "not_ready", "Cat")
    await ann.click_button("Deal anyway")
    assert [person.name for person in harness.table.people] == ["Ann", "Bob"]
    assert harness.table.stage is Stage.PLAYING


async def test_join_links_new_user_to_dm_and_start_marks_them_ready(harness, ann, bob):
    harness.sender.unreachable.add(bob.user)
    await ann.send_command("/play")
    url = (await bob.click_button("Join")).url
    harness.sender.unreachable.clear()
    await bob.send_private_command(f"/start {url.split('=')[1]}")
    assert (
        "✅ Bob" in get_plain_text(harness.board)
        and len(harness.sender.list_messages(bob.user)) == 1
    )


async def test_join_link_rejects_unseated_user_with_reason(harness, ann, bob, cat):
    await harness.create_lobby(ann, bob, computers=1)
    link = f"/start t_{harness.table.id}"
    assert (await cat.send_private_command(link)).error_code == "link_not_yours"
    await ann.send_command("/kick bob")
    assert (await bob.send_private_command(link)).error_code == "kicked"
    assert (await bob.send_command("/join")).error_code == "kicked"
    await ann.send_command("/deal")
    assert (await cat.send_private_command(link)).error_code == "already_dealt"
    assert [person.name for person in harness.table.people] == ["Ann"]


async def test_host_role_transfers_and_new_host_can_kick_only_idle_player(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat)
    await ann.send_command("/leave")
    assert (await cat.send_command("/kick Bob")).error_code == "not_host_or_admin"
    assert (await bob.send_command("/kick Cat")).error_code == "not_idle"
    await harness.play_until(lambda _: harness.get_current_player() is cat)
    await harness.advance_time(61)
    await bob.click_button("Cat", (await bob.send_command("/kick")).screen)
    assert "A computer plays for Ann and Cat" in get_plain_text(harness.board)
    assert (await harness.finish_game()).table.seats[1].score.finish_position == 1


async def test_spectator_cannot_stop_game_and_admin_stop_is_unrated(harness, ann, bob, cat):
    await harness.start_game(ann, bob)
    await harness.play_until(lambda state: state.game.step > 5)
    assert (await cat.send_command("/stop")).error_code == "not_host_or_admin"
    await harness.add_player("Admin", admin=True).send_command("/stop")
    assert "counts for nothing" in get_plain_text(harness.board) and not harness.board.rows
    assert "Nobody is on it yet" in get_reply_text(await ann.send_command("/leaderboard"))
    assert (await ann.send_command("/replay")).error_code == "no_record"


async def test_an_anonymous_admin_can_stop_but_is_told_to_join_by_the_button(harness, ann):
    anonymous_admin = harness.add_player("Group", admin=True)
    await ann.send_command("/play")
    reply = await anonymous_admin.send_command("/join", is_anonymous=True)
    assert isinstance(reply.screen, PublicScreen) and reply.error_code == "anonymous"
    assert len(harness.table.seats) == 1
    await anonymous_admin.send_command("/stop", is_anonymous=True)
    assert not harness.state


@pytest.mark.parametrize("method", ["command", "group"])
async def test_a_computer_takes_over_from_a_defender_who_leaves_mid_bout(harness, ann, bob, method):
    await harness.start_game(ann, bob)
    await harness.play_until(lambda state: state.game.step > 3 and state.game.unbeaten)
    leaver, before = harness.get_current_player(), harness.state.game.position()
    if method == "command":
        await leaver.send_command("/leave")
    else:
        await harness.app.dispatcher.handle_member_left("chat", "-1", leaver.user)
        await harness.app.wait_until_idle()
    assert harness.state.game.position() == before and not harness.sender.list_messages(leaver.user)
    await harness.finish_game()
    assert f"2. {leaver.name}" in get_plain_text(
        harness.board
    ) and "left the game" in get_plain_text(harness.board)
    assert len(harness.sender.list_messages(harness.group)) == 1


async def test_a_table_ends_when_its_last_person_leaves(harness, ann):
    await harness.start_game(ann, computers=2)
    await ann.send_command("/leave")
    assert "everyone left" in get_plain_text(harness.board)
    assert not harness.app.tables.by_id and not await harness.app.repositories.tables.list_tables()


async def test_rejoining_player_gets_no_hand_until_rematch(harness, ann, bob, cat):
    await harness.start_game(ann, bob)
    await harness.play_until(lambda state: state.game.step > 3)
    await bob.send_command("/leave")
    for player in (bob, cat):
        assert "seat at the rematch" in get_reply_text(await player.send_command("/join"))
    assert not harness.sender.list_messages(
        bob.user
    ) and "In for the rematch: Bob and Cat" in get_plain_text(harness.board)
    await harness.finish_game()
    assert "1 game" in get_reply_text(await bob.send_command("/stats"))
    await cat.click_button("Rematch")
    assert [person.name for person in harness.table.people] == ["Ann", "Bob", "Cat"]
    assert harness.table.stage is Stage.PLAYING


async def test_durak_deals_rematch_with_cap_and_scores_accumulate(harness, ann, bob, cat):
    await harness.start_game(ann, bob, cat)
    (durak,) = (await harness.finish_game()).game.result.durak
    result = harness.board
    replies = await asyncio.gather(
        ann.click_button("Rematch", result), bob.click_button("Rematch", result)
    )
    assert [bool(reply.screen) for reply in replies].count(True) == 1
    assert harness.state.game.dealer == durak
    assert [
        seat_index for seat_index, seat in enumerate(harness.table.seats) if seat.score.has_fool_cap
    ] == [durak]
    (_, old_result), _ = harness.sender.list_messages(harness.group)
    assert "is the durak" in get_plain_text(old_result) and "Rematch" not in list_labels(old_result)
    await harness.finish_game()
    assert "Wins in 2 games:" in get_plain_text(
        harness.board
    ) and "Times the durak:" in get_plain_text(harness.board)


async def test_durak_cap_carries_over_to_new_table(harness, ann, bob):
    await harness.start_game(ann, bob)
    while not (await harness.finish_game()).game.result.durak:
        await ann.click_button("Rematch")
    (durak,) = harness.state.game.result.durak
    await harness.create_lobby(ann, bob)
    assert [seat.score.has_fool_cap for seat in harness.table.seats] == [durak == 0, durak == 1]


async def test_unreachable_chat_closes_table_and_unseats_players(harness, ann, bob):
    await harness.start_game(ann, bob)
    harness.sender.unreachable.add(harness.group)
    await harness.get_current_player().play_move()
    assert not harness.app.tables.list_for_user(ann.user) and "no longer post" in get_plain_text(
        bob.hand
    )


async def test_a_person_has_a_limited_number_of_tables(harness, ann):
    for index in range(MAX_TABLES_PER_PERSON):
        assert not (await ann.send_command("/play", Channel("chat", str(index)))).screen
    assert is_error_reply(await ann.send_command("/play"), "too_many_tables", "10")


async def test_allowed_chats_rejects_outsiders_but_accepts_invite_code(no_logged_errors):
    async with AppHarness(allowed_chats=["-1"]) as harness:
        ann, outsider = harness.add_player("Ann"), harness.add_player("Stranger")
        assert (
            await outsider.send_command("/play", Channel("chat", "-2"))
        ).error_code == "not_allowed"
        assert (await outsider.send_private_command("/play")).error_code == "not_allowed"
        await ann.send_command("/play")
        await outsider.send_private_command(f"/join {harness.table.enrollment.invite_code}")
        assert len(harness.table.seats) == 2


async def test_a_private_table_has_no_board_and_offers_a_computer_or_a_friend(harness, ann):
    await ann.send_private_command("/play")
    assert {"Invite", "🤖 Easy"} <= set(list_labels(ann.hand))
    await ann.click_button("Easy", ann.hand)
    await ann.click_button("Deal", ann.hand)
    assert (await ann.send_private_command("/play dos")).error_code == "own_table_open"
    await harness.finish_game(ann.state.table.id)
    assert "Rematch" in list_labels(ann.hand)
    assert all(
        isinstance(call.screen, PrivateScreen) for call in harness.sender.calls if call.screen
    )


async def test_command_matching_two_tables_prompts_for_table(harness, ann):
    await ann.send_command("/play")
    await ann.send_command("/play dos", Channel("chat", "-2"))
    prompt = (await ann.send_private_command("/leave")).screen
    assert "1. Durak · Group -1\n2. DOS · Group -2" in get_plain_text(prompt)
    assert CallbackData.parse(list_buttons(prompt)[1].data).table_id == ann.state.table.id
    await ann.click_button("2", prompt)
    assert [state.table.game_type for state in harness.app.tables.list_for_user(ann.user)] == [
        "durak"
    ]


async def test_my_hand_button_links_new_user_in_rematch_to_dm(harness, ann, bob):
    harness.sender.unreachable.add(bob.user)
    await harness.start_game(ann, computers=1)
    await bob.send_command("/join")
    await harness.finish_game()
    await ann.click_button("Rematch")
    url = (await bob.click_button("My hand")).url
    harness.sender.unreachable.clear()
    await bob.send_private_command(f"/start {url.split('=')[1]}")
    assert "Your cards" in get_plain_text(bob.hand)
