"""Error handling and edge cases that are specific to Discord."""

import re

import pytest

from bot.adapters.discord.sender import RATE_LIMITS
from bot.commands.callback_data import CallbackData
from bot.features.tables.views.panel import build_move_callback
from bot.games.card_text import format_card
from engine import Move
from tests.support.app_harness import build_deck
from tests.support.discord.harness import (
    DiscordMember,
    get_move_callbacks,
    list_labels,
    open_discord_harness,
)
from tests.support.error_messages import find_error_code
from tests.support.leak_checks import find_cards

pytestmark = pytest.mark.usefixtures("no_logged_errors")
SILENT_FLAG = 1 << 12


def shows_last_card(harness, message):
    """Return whether `message` contains the most recently played card."""
    attack, defence = harness.game.table[-1]
    return format_card(defence or attack) in message.content


async def send_concurrent_callbacks(harness, *callbacks):
    """Send `callbacks` concurrently, which simcord's actors do not support."""
    interactions = [member.emit_callback(message, data) for member, message, data in callbacks]
    await harness.env.settle()
    return interactions[-1]


async def test_concurrent_duplicate_callbacks_apply_once():
    async with open_discord_harness() as harness:
        ann, bob = *await harness.create_lobby("Ann"), harness.add_member("Bob")
        table_id = harness.state.table.id
        await send_concurrent_callbacks(harness, *[(bob, harness.board, f"b|join|{table_id}|")] * 2)
        await send_concurrent_callbacks(
            harness, *[(member, harness.board, f"b|deal|{table_id}|") for member in (ann, bob)]
        )
        mover = harness.current_player
        await send_concurrent_callbacks(
            harness, *[(mover, mover.hand, d) for d in get_move_callbacks(mover.hand).values()]
        )
        assert len(harness.game.hands) == 2
        assert [event.move.verb for event in harness.game.log].count("attack") == 1
        assert harness.list_messages() == [harness.board]


async def test_duplicate_interaction_is_applied_once():
    async with open_discord_harness() as harness:
        (ann,) = await harness.create_lobby("Ann")
        interaction = await send_concurrent_callbacks(
            harness, (ann, harness.board, f"b|addbot|{harness.state.table.id}|easy")
        )
        harness.backend.emit("INTERACTION_CREATE", interaction)
        await harness.env.settle()
        assert len(harness.state.table.seats) == 2


async def test_move_is_applied_when_acknowledgement_expires():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        harness.env.inject_error("POST", "/interactions/*", status=404, code=10062)
        await send_concurrent_callbacks(
            harness, (mover, mover.hand, get_move_callbacks(mover.hand)[mover.suggest_move()])
        )
        assert shows_last_card(harness, harness.board)


async def test_repeated_callback_is_ignored_and_spectator_gets_private_notice():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover, spectator = harness.current_player, harness.add_member("Cat")
        old_button = get_move_callbacks(mover.hand)[mover.suggest_move()]
        await mover.play_move()
        game, post_count = harness.game, len(harness.list_requests("POST", "/messages"))
        for _ in range(20):
            assert not await mover.send_callback(mover.hand, old_button), (
                "a repeated callback must not get an error reply"
            )
        for data in (old_button, f"b|hand|{harness.state.table.id}|", "nonsense"):
            notice = await spectator.send_callback(harness.board, data)
            assert notice.is_ephemeral and not find_cards(notice.content)
        assert (
            harness.game is game and len(harness.list_requests("POST", "/messages")) == post_count
        )


async def test_expired_ephemeral_hand_accepts_move_and_refreshes():
    async with open_discord_harness() as harness:
        members = await harness.start_game("Ann", "Bob")
        attacker = harness.current_player
        (defender,) = (member for member in members if member is not attacker)
        defender.close_dms()
        hand = await defender.click_button(harness.board, "My hand")
        await harness.env.advance_time(20 * 60)
        await attacker.play_move()
        assert not shows_last_card(harness, hand)

        # All buttons of the expired hand are disabled, so request a new one from the board.
        hand = await defender.click_button(harness.board, "My hand")
        await harness.env.advance_time(20 * 60)
        before = hand.content
        assert await defender.play_move() is None
        assert hand.content != before


async def test_an_ephemeral_hand_works_after_a_restart(tmp_path):
    async with open_discord_harness(tmp_path / "games.db") as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        hand = await mover.click_button(harness.board, "My hand")
        await harness.restart()
        await mover.play_move()
        assert f"{mover.name} (you) · 5 cards" in hand.content


async def test_closed_dms_cause_one_mention_that_is_deleted_after_move():
    async with open_discord_harness() as harness:
        members = await harness.start_game("Ann", "Bob")
        attacker = harness.current_player
        (defender,) = (member for member in members if member is not attacker)
        defender.close_dms()
        await attacker.play_move()
        await harness.advance_time(25)
        _, mention = harness.list_messages()
        assert mention.ping_user_ids == [defender.actor.id] and not mention.flags & SILENT_FLAG
        await defender.click_button(mention, "My hand")
        await defender.play_move()
        assert harness.list_messages() == [harness.board]
        assert shows_last_card(harness, defender.hand)


async def test_deal_and_reminder_trigger_notifications():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        await harness.advance_time(25)
        assert [bool(message.flags & SILENT_FLAG) for message in mover.dm_messages] == [
            False,
            False,
        ]
        await mover.play_move()
        assert mover.dm_messages == [mover.hand]


async def test_admin_can_stop_game_but_spectator_cannot():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        assert (
            find_error_code((await harness.add_member("Cat").send_slash_command("stop")).content)
            == "not_host_or_admin"
        )
        await harness.add_member("Dan", admin=True).send_slash_command("stop")
        assert not harness.app.tables.by_id
        assert "was closed" in harness.list_messages()[0].content


async def test_markup_and_mentions_in_names_are_escaped():
    names = ("@everyone", "[a](b)", "_a_ **b", "<@1> <t:0>", "\u202e# ab", "discord.gg/x")
    async with open_discord_harness() as harness:
        await harness.start_game(*names)
        content = re.sub(r"<t:\d{10}:R>$", "", harness.board.content)
        assert not harness.board.mention_everyone and not harness.board.ping_user_ids
        assert r"\[a](b)" in content and r"\_a\_ \*\*b" in content
        assert not re.search(r"@|(?<!\\)<|\u202e|^#|discord\.gg", content, re.MULTILINE)


async def test_each_thread_has_own_game_and_player_can_join_both():
    async with open_discord_harness() as harness:
        ann, threads = (
            harness.add_member("Ann"),
            [harness.create_thread("one"), harness.create_thread("two")],
        )
        for thread, game in zip(threads, ("durak", "dos"), strict=True):
            for name, text in (("play", game), ("addbot", ""), ("deal", "")):
                await ann.send_slash_command(name, text, where=thread)
        durak, dos = (harness.get_board(thread) for thread in threads)
        assert "Durak" in durak.content and "DOS" in dos.content and not harness.board
        assert [
            hand.content.count(str(t.id)) for hand, t in zip(ann.dm_messages, threads, strict=True)
        ] == [1, 1]

        harness.backend.delete_channel(threads[0].id)
        await harness.advance_time(0)
        assert [state.table.game_type for state in harness.app.tables.list_for_user(ann.user)] == [
            "dos"
        ]


@pytest.mark.parametrize("removal_type", ["channel", "server", "unnoticed"])
async def test_table_closes_and_releases_players_when_channel_is_removed(removal_type):
    async with open_discord_harness() as harness:
        ann, _ = await harness.start_game("Ann", "Bob")
        if removal_type == "channel":
            harness.backend.delete_channel(harness.channel.id)
        elif removal_type == "server":
            harness.backend.remove_guild(harness.guild.id)
        else:
            harness.inject_error("*", harness.channel, 404, 10003)
            await harness.current_player.play_move()
        await harness.advance_time(0)
        assert not harness.app.tables.list_for_user(ann.user)
        assert "can no longer post" in ann.dm_messages[0].content


@pytest.mark.parametrize(
    ("status", "code"),
    [(404, 10008), (400, 30046), (429, 30046), (400, 50083)],
    ids=["deleted", "too old", "too old, as a 429", "archived thread"],
)
async def test_a_board_that_cannot_be_edited_is_posted_again(status, code):
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        old_board = harness.board
        harness.inject_error("PATCH", harness.channel, status, code)
        await harness.current_player.play_move()
        assert harness.board.id != old_board.id and shows_last_card(harness, harness.board)
        assert harness.list_messages() == [harness.board]


async def test_a_deleted_hand_is_posted_again():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        harness.backend.delete_message(mover.dm_channel.id, mover.hand.id)
        await mover.send_slash_command("attack", mover.suggest_move().cards[0])
        assert shows_last_card(harness, mover.hand)


async def test_board_and_replies_fall_back_to_text_without_attach_permission():
    async with open_discord_harness(render_pictures=True) as harness:
        ann, _ = await harness.create_lobby("Ann", "Bob")
        harness.inject_error("PATCH", harness.channel, 403, 50013)
        await ann.send_slash_command("deal")
        assert "Trump" in harness.board.content and not harness.board.attachments
        assert ann.hand.attachments

        harness.env.inject_error("POST", "/webhooks/*", status=403, code=50013)
        hand = await ann.click_button(harness.board, "My hand")
        assert hand.is_ephemeral and (hand.attachments or "Your cards" in hand.content)


@pytest.mark.parametrize(("status", "code"), [(500, 0), (503, 0), (429, 0), (400, 40003)])
async def test_failed_board_edit_is_retried_without_blocking_hands(status, code):
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        harness.inject_error("PATCH", harness.channel, status, code, times=2)
        await harness.current_player.play_move()
        assert shows_last_card(harness, harness.current_player.hand)
        assert not shows_last_card(harness, harness.board)
        await harness.advance_time(5)
        assert shows_last_card(harness, harness.board) == (status >= 500)  # A 429 delays the retry.
        await harness.advance_time(15)
        assert shows_last_card(harness, harness.board)


async def test_rapid_board_edits_are_coalesced_within_rate_limit():
    async with open_discord_harness(rate_limits=None) as harness:
        await harness.start_game("Ann", "Bob")
        await harness.advance_time(5)
        before = len(harness.list_requests("PATCH", f"/channels/{harness.channel.id}/"))
        for _ in range(24):
            move = harness.current_player.suggest_move()
            await harness.current_player.send_slash_command(
                move.verb, harness.state.definition.parser.format_move_arguments(move)
            )
            await harness.advance_time(0.25)
        edit_count = (
            len(harness.list_requests("PATCH", f"/channels/{harness.channel.id}/")) - before
        )
        assert 1 < edit_count <= 1 + 6 / RATE_LIMITS.board_edit_seconds
        await harness.advance_time(5)
        for member in harness.members.values():
            card_count = len(harness.game.hands[member.seat_index])
            assert f"{member.name} · {card_count} card" in harness.board.content
        assert set(get_move_callbacks(harness.current_player.hand)) == set(
            harness.state.get_view(harness.current_player.seat_index).legal
        )


async def test_turns_do_not_time_out_while_gateway_is_disconnected():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        harness.env.bot.dispatch("shard_disconnect", 0)
        await harness.advance_time(600)
        harness.env.bot.dispatch("shard_resumed", 0)
        await harness.advance_time(59)
        assert harness.game.step == 0
        await harness.advance_time(2)
        assert harness.game.step > 0


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_the_largest_hands_fit_a_message(game):
    async with open_discord_harness() as harness:
        ann, bob = await harness.start_game("Ann", "Bob", game=game)

        async def play_to_accumulate_cards(member):
            legal = harness.game.legal_moves(member.seat_index)
            preferred_verbs = (
                ("take", "pass", "draw", "lay") if member is ann or game == "dos" else ("attack",)
            )
            move = next(
                (move for move in legal if move.verb in preferred_verbs), member.suggest_move()
            )
            table, view = harness.state.table, harness.state.get_view(member.seat_index)
            await member.send_callback(
                member.hand, str(build_move_callback(table, view, [move], "h"))
            )

        def has_26_cards():
            return len(harness.game.row if game == "dos" else harness.game.hands[0]) >= 26

        await harness.play_to_end(play_to_accumulate_cards, until=has_26_cards)
        assert has_26_cards()
        for member in (ann, bob):
            assert find_cards(member.hand.content) >= set(harness.game.hands[member.seat_index])
            assert len(list_labels(member.hand)) <= 25
        if game == "dos":
            assert len(await harness.current_player.fetch_autocomplete("match")) == 25


async def test_latin_name_keeps_persian_line_right_to_left():
    async with open_discord_harness() as harness:
        ann, _ = await harness.create_lobby("Ann", "Bob")
        for label in ("🌐 English", "فارسی"):
            await ann.click_button(harness.board, label)
        await ann.send_slash_command("deal")
        for message in (harness.board, ann.hand):
            lines = [line.lstrip("*[") for line in message.content.splitlines() if line]
            assert all(line[0] == "\u200f" for line in lines)
            assert "\u2068Ann\u2069" in message.content


async def test_a_trump_that_could_beat_or_transfer_is_offered_both_ways(stack_deck):
    stack_deck(build_deck("7C 8C 9C 10C JC 6D", "7D 8S 9S 10S JS QS", then="AD"))
    async with open_discord_harness() as harness:
        _, bob = await harness.start_game("Ann", "Bob", preset="Perevodnoy")
        await harness.current_player.send_slash_command("attack", "7c")
        await bob.click_button(bob.hand, "7♦…")
        assert {"7♦ on 7♣", "Transfer 7♦"} <= set(list_labels(bob.hand))


async def test_button_rendered_before_dos_call_remains_valid(stack_deck):
    stack_deck(build_deck("G1 G1 G3 G3 G4 G4 G5", "R1 R4 B3 B6 Y10 Y9 Y8", then="R5 B9"))
    async with open_discord_harness() as harness:
        _, bob = await harness.start_game("Ann", "Bob", game="dos")
        for verb, text in (("match", "r1+r4 on r5"), ("match", "b3+b6 on b9"), ("lay", "y10")):
            await bob.send_slash_command(verb, text)
        earlier_button = get_move_callbacks(bob.hand)[Move.parse("lay Y9")]
        assert await bob.click_button(bob.hand, "Dos!") is None
        assert await bob.send_callback(bob.hand, earlier_button) is None
        assert harness.game.hands[bob.seat_index] == ("Y8",)


@pytest.mark.parametrize("code", [50001, 50013, 160005, 12345], ids=str)
async def test_transient_or_unknown_error_does_not_close_table(code):
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        harness.inject_error("*", harness.channel, 403, code, times=4)
        await harness.current_player.play_move()
        assert shows_last_card(harness, harness.current_player.hand)
        await harness.advance_time(15)
        assert shows_last_card(harness, harness.board)


async def test_inaccessible_private_thread_gets_error_then_board_after_join():
    async with open_discord_harness() as harness:
        ann, thread = harness.add_member("Ann"), harness.create_thread("secret")
        harness.inject_error("POST", thread, 403, 50001, times=None)
        assert (
            find_error_code((await ann.send_slash_command("play", where=thread)).content)
            == "not_in_thread"
        )
        await harness.advance_time(100)
        harness.backend.faults.clear()
        harness.env.bot.dispatch("thread_join", harness.env.bot.get_channel(thread.id))
        await harness.advance_time(1)
        assert harness.get_board(thread)


async def test_invited_player_without_shared_server_gets_hand_instructions():
    async with open_discord_harness() as harness:
        (ann,), guest = await harness.create_lobby("Ann"), harness.add_member("Guest")
        harness.inject_error("*", guest.dm_channel, 403, 50278, times=None)
        reply = await guest.send_slash_command(
            "join", harness.state.table.enrollment.invite_code, where=guest.dm_channel
        )
        assert list_labels(reply) == ["My hand"] and "/hand" in harness.board.content
        assert find_error_code((await ann.send_slash_command("deal")).content) == "not_ready"
        hand = await guest.click_button(reply, "My hand")
        assert await ann.send_slash_command("deal") is None
        assert find_cards(hand.content) >= set(harness.game.hands[guest.seat_index])


async def test_each_server_keeps_its_nickname_after_dm_callback():
    async with open_discord_harness() as harness:
        ann, other = harness.add_member("Ann"), harness.env.create_guild("Work")
        office = other.create_text_channel("office")
        work_member = DiscordMember(harness, other.add_member(ann.actor.user, nick="Boss"))
        harness.backend.get_member(harness.guild.id, ann.actor.id).nick = "Annie"
        await ann.send_slash_command("play")
        await work_member.send_slash_command("play", where=office)
        for hand in ann.dm_messages:
            await ann.click_button(hand, "🤖 Easy")
        boards = [harness.board.content, harness.get_board(office).content]
        for texts in (boards, [hand.content for hand in ann.dm_messages]):
            assert [("Annie" in text, "Boss" in text) for text in texts] == [(1, 0), (0, 1)]


async def test_channel_restriction_allows_threads_and_error_links_to_channel():
    async with open_discord_harness() as harness:
        ann, other_channel = (
            harness.add_member("Ann", admin=True),
            harness.guild.create_text_channel("talk"),
        )
        await ann.send_callback(
            await ann.send_slash_command("settings"), str(CallbackData("chat", text="here=1"))
        )
        await ann.send_slash_command(
            "play", where=(thread := harness.create_thread("cards tonight"))
        )
        assert harness.get_board(thread)
        error_text = (await ann.send_slash_command("play", where=other_channel)).content
        assert find_error_code(error_text) == "wrong_channel"
        assert f"https://discord.com/channels/{harness.guild.id}/{harness.channel.id}" in error_text
