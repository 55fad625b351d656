"""Clickable commands, relative timestamps, mentions, Play here, plain-text DMs and threads."""

import re

import simcord

from bot.commands.callback_data import CallbackData
from tests.support.discord.harness import list_buttons, list_labels, open_discord_harness
from tests.support.leak_checks import find_cards


async def test_commands_are_clickable_and_turn_shows_countdown():
    async with open_discord_harness() as harness:
        ann, _ = await harness.start_game("Ann", "Bob")
        command_id = harness.backend.find_command("play", None)["id"]
        assert f"</play:{command_id}>" in (await ann.send_slash_command("help")).content
        deadline_markup = f"<t:{int(harness.clock.now()) + 60}:R>"
        assert (
            deadline_markup in harness.current_player.hand.content
            and deadline_markup in harness.board.content
        )


async def test_table_command_reposts_board_and_result_mentions_durak():
    async with open_discord_harness() as harness:
        ann, _ = await harness.start_game("Ann", "Bob")
        old_board = harness.board
        await ann.send_slash_command("table")
        assert harness.board.id > old_board.id and len(harness.list_messages()) == 1
        await harness.play_to_end()
        durak = harness.state.table.seats[harness.game.result.durak[0]].user
        assert re.findall(r"<@(\d+)>", harness.board.content) == [durak.id]


async def test_play_here_routes_hand_and_reminders_to_channel():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        await mover.click_button(harness.board, "Play here")
        assert mover.hand.is_ephemeral and find_cards(mover.hand.content)
        await harness.advance_time(25)
        (link_message,) = mover.dm_messages
        assert not find_cards(link_message.content)
        assert f"<@{mover.user.id}>" in harness.list_messages()[-1].content
        await mover.play_move()
        await mover.click_button(link_message, "Play in private")
        assert not mover.ephemeral_messages and find_cards(mover.dm_messages[-1].content)


async def test_plain_text_dm_is_parsed_as_move_or_gets_one_line_reply():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        card = harness.game.hands[mover.seat_index][0]
        await mover.actor.send_dm("good luck")
        await harness.app.wait_until_idle()
        assert harness.game.step == 0 and "\n" not in mover.dm_messages[-1].content
        await mover.actor.send_dm(str(card).lower())
        await harness.app.wait_until_idle()
        assert harness.game.log[0].move.cards == (card,)


async def enable_threads(harness):
    admin = harness.add_member("Eve", admin=True)
    await admin.send_callback(
        await admin.send_slash_command("settings"), str(CallbackData("chat", text="threads=1"))
    )
    return harness.add_member("Ann"), harness.add_member("Bob")


def get_table_thread(harness):
    thread = harness.backend.get_channel(int(harness.state.table.location.channel.channel_id))
    return simcord.ChannelHandle(harness.env, harness.guild, thread)


async def test_table_gets_thread_and_game_counts_on_server_leaderboard(tmp_path):
    async with open_discord_harness(tmp_path / "bot.db") as harness:
        ann, bob = await enable_threads(harness)
        await ann.send_slash_command("play")
        link_message, thread = harness.list_messages()[-1], get_table_thread(harness)
        assert thread.id != harness.channel.id and harness.get_board(thread) and not harness.board
        assert str(thread.id) in list_buttons(link_message)[-1]["url"]
        await bob.click_button(link_message, "Join")
        await harness.restart()
        await ann.send_slash_command("deal")
        await harness.play_to_end()
        assert "Rematch" in list_labels(harness.board) and "Rematch" in list_labels(
            harness.get_board(thread)
        )
        assert "Bob" in (await ann.send_slash_command("leaderboard")).content
        await bob.click_button(harness.board, "Rematch")
        assert get_table_thread(harness).id == thread.id and not harness.game.result
        await (cat := harness.add_member("Cat")).click_button(link_message, "Join")
        assert [seat.user for seat in harness.state.table.enrollment.waitlist] == [cat.user]


async def test_table_uses_channel_if_thread_creation_is_forbidden():
    async with open_discord_harness() as harness:
        ann, _ = await enable_threads(harness)
        path = f"/channels/{harness.channel.id}/threads"
        harness.env.inject_error("POST", path, status=403, code=50013)
        await ann.send_slash_command("play")
        assert harness.list_requests("POST", path) and "Join" in list_labels(harness.board)
