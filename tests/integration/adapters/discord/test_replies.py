"""Command registration with Discord, and the visibility of each type of reply."""

import re

import discord
import pytest
from simcord.backend import serializers

from bot.app import REGISTRY
from bot.commands import Reply
from bot.core import Channel, PrivateScreen, PublicScreen
from bot.delivery.sender import MessageNotFoundError
from bot.i18n import LANGUAGES, Translator
from tests.support.discord.harness import list_labels, open_discord_harness
from tests.support.error_messages import find_error_code
from tests.support.leak_checks import find_cards

pytestmark = pytest.mark.usefixtures("no_logged_errors")
SILENT_FLAG = 1 << 12


def stub_reply(harness, monkeypatch, reply):
    """Make the dispatcher return `reply` for every command and callback."""

    async def return_reply(*_):
        assert harness.env.http_requests[-1].path.endswith("/callback")
        return reply

    monkeypatch.setattr(harness.app.dispatcher, "handle_command", return_reply)
    monkeypatch.setattr(harness.app.dispatcher, "handle_callback", return_reply)


def get_default_channel(harness):
    return Channel("discord", str(harness.guild.id), str(harness.channel.id))


async def test_every_command_is_registered_within_discords_limits():
    async with open_discord_harness() as harness:
        (registered,) = (call.json for call in harness.list_requests("PUT", "/commands"))
        assert [definition["name"] for definition in registered] == [
            command.name for command in REGISTRY.menu
        ]
        for definition, command in zip(registered, REGISTRY.menu, strict=True):
            assert sorted(definition["contexts"]) == [0, 1]  # servers, and DMs with the bot
            assert len(definition["options"]) == bool(command.argument)
            for option in definition["options"]:
                assert (option["type"], option["required"], option["autocomplete"]) == (
                    3,
                    False,
                    True,
                )
            texts = (command.description, command.argument)
            for part, text in zip((definition, *definition["options"]), texts, strict=False):
                assert re.fullmatch("[a-z]{1,32}", part["name"])
                assert part["description"] == text and len(text) <= 100
                assert part["description_localizations"] == {"ru": Translator("ru")(text)}
                assert not part.get("name_localizations")
        assert harness.env.bot.intents == discord.Intents(guilds=True, dm_messages=True)


async def test_every_command_gets_reply_in_server_and_dm():
    async with open_discord_harness() as harness:
        ann = harness.add_member("Ann")
        for command in REGISTRY.menu:
            for channel in (harness.channel, ann.dm_channel):
                reply_message = await ann.send_slash_command(command.name, where=channel)
                assert not reply_message or find_error_code(reply_message.content) != "fault"
        public_texts = [message.content for message in harness.list_messages()]
        assert len(public_texts) == 4  # the board, the sign-up, the leaderboard and the stats


@pytest.mark.parametrize("command", ["help", "leaderboard"])
async def test_reply_visibility_is_independent_of_deferral_visibility(monkeypatch, command):
    async with open_discord_harness() as harness:
        ann = harness.add_member("Ann")
        stub_reply(harness, monkeypatch, Reply())
        await ann.send_slash_command(command)
        assert harness.list_messages(viewer=ann) == []

        stub_reply(
            harness, monkeypatch, Reply(screen=PrivateScreen(address=ann.user, lines=("Secret",)))
        )
        await ann.send_slash_command(command)
        assert [message.content for message in ann.ephemeral_messages] == ["Secret"]
        assert harness.list_messages() == []

        stub_reply(
            harness,
            monkeypatch,
            Reply(screen=PublicScreen(address=get_default_channel(harness), lines=("News",))),
        )
        await ann.send_slash_command(command)
        assert [message.content for message in harness.list_messages(viewer=ann)] == [
            "Secret",
            "News",
        ]
        assert [message.content for message in harness.list_messages()] == ["News"]


async def test_private_reply_is_dropped_if_public_placeholder_edit_fails(monkeypatch):
    async with open_discord_harness() as harness:
        ann = harness.add_member("Ann")
        stub_reply(
            harness, monkeypatch, Reply(screen=PrivateScreen(address=ann.user, lines=("Secret",)))
        )
        harness.env.inject_error("PATCH", "/webhooks/*", status=503)
        await ann.send_slash_command("leaderboard")
        assert not [message for message in harness.list_messages() if "Secret" in message.content]


async def test_a_private_screen_never_replaces_a_public_message(monkeypatch):
    async with open_discord_harness() as harness:
        ann, bob = await harness.start_game("Ann", "Bob")
        private_screen, board = (
            PrivateScreen(address=ann.user, lines=("Secret",)),
            harness.board.content,
        )
        sender = harness.app.delivery.queues["discord"].sender
        ephemeral = await bob.click_button(harness.board, "My hand")
        bob_message_refs = (
            f"{bob.user.id}/{bob.dm_channel.id}/{bob.dm_messages[0].id}",
            f"~{bob.user.id}/{ephemeral.id}",
        )
        for message in (str(harness.board.id), *bob_message_refs):
            with pytest.raises(
                MessageNotFoundError, match=r"another user|does not match the recipient"
            ):
                await sender.edit_message(message, private_screen, None)

        stub_reply(harness, monkeypatch, Reply(screen=private_screen, edit_source=True))
        assert (await ann.click_button(harness.board, "My hand")).is_ephemeral
        assert harness.board.content == board


async def test_public_reply_falls_back_to_ephemeral_if_posting_fails():
    async with open_discord_harness() as harness:
        (ann,) = await harness.create_lobby("Ann")
        harness.inject_error("POST", harness.channel, 403, 50013)
        reply_message = await ann.click_button(harness.board, "Invite")
        assert (
            reply_message.is_ephemeral
            and harness.state.table.enrollment.invite_code in reply_message.content
        )


async def test_commands_in_channel_post_no_private_information():
    async with open_discord_harness() as harness:
        (ann,) = await harness.create_lobby("Ann")
        await ann.send_slash_command("addbot")
        await ann.send_slash_command("deal")
        await harness.play_to_end(until=lambda: harness.current_player)
        harness.example_texts.append("That is not a card. Write cards like this: 9♣, 10h, Qs")
        verb, board = ann.suggest_move().verb, harness.board.content
        for name, text in (("hint", ""), ("hand", ""), ("replay", ""), (verb, ""), (verb, "zz")):
            assert (await ann.send_slash_command(name, text)).is_ephemeral
        assert [message.content for message in harness.list_messages()] == [board]
        assert await harness.add_member("Bob").fetch_autocomplete(verb) == {}


async def test_dm_and_ephemeral_hands_are_both_updated():
    async with open_discord_harness() as harness:
        await harness.start_game("Ann", "Bob")
        mover = harness.current_player
        (dm,), ephemeral = mover.dm_messages, await mover.send_slash_command("hand")
        previous_content = dm.content
        await mover.play_move()
        assert previous_content != dm.content == ephemeral.content


async def test_settings_edit_same_message_and_require_admin():
    async with open_discord_harness() as harness:
        ann, bob = harness.add_member("Ann", admin=True), harness.add_member("Bob")
        settings = await ann.send_slash_command("settings")
        assert await ann.click_button(settings, "Only here") is None
        assert ann.ephemeral_messages == [settings] and "Anywhere" in list_labels(settings)
        assert "Only here" not in list_labels(await bob.send_slash_command("settings"))
        other_channel = harness.guild.create_text_channel("general")
        assert (
            find_error_code((await bob.send_slash_command("play", where=other_channel)).content)
            == "wrong_channel"
        )


async def test_table_is_not_opened_without_send_permission():
    async with open_discord_harness() as harness:
        ann = harness.add_member("Ann")
        deny_send = {harness.guild.default_role: discord.PermissionOverwrite(send_messages=False)}
        read_only_channel = harness.guild.create_text_channel("news", overwrites=deny_send)
        assert (
            find_error_code((await ann.send_slash_command("play", where=read_only_channel)).content)
            == "cannot_post"
        )
        assert not harness.app.tables.by_id


async def test_new_server_is_greeted_once_in_writable_channel():
    async with open_discord_harness() as harness:
        guild = harness.env.create_guild("New")
        deny_send = {guild.default_role: discord.PermissionOverwrite(send_messages=False)}
        read_only_channel, general = (
            guild.create_text_channel("news", overwrites=deny_send),
            guild.create_text_channel("a"),
        )
        guild_payload = serializers.guild_create_payload(
            harness.backend, harness.backend.guilds[guild.id]
        )
        del guild_payload["unavailable"]  # Discord omits it for a newly joined server.
        for _ in range(2):
            harness.backend.emit("GUILD_CREATE", guild_payload)
            await harness.env.settle()
        (greeting,) = harness.list_messages(general)
        assert "Play Durak" in list_labels(greeting) and greeting.flags & SILENT_FLAG
        assert not harness.list_messages(read_only_channel)


async def test_learn_starts_tutorial_in_requesting_channel():
    async with open_discord_harness() as harness:
        ann = harness.add_member("Ann")
        hand = await ann.click_button(await ann.send_slash_command("help"), "Learn Durak")
        assert hand.is_ephemeral and find_cards(hand.content) >= set(harness.game.hands[0])
        await harness.play_to_end()
        assert "That is the whole game" in hand.content


async def test_closing_old_client_keeps_newer_client_attached():
    async with open_discord_harness() as harness:
        old_client, never_started = harness.env.bot, harness.app.discord_client()
        await harness.env.restart_bot(harness.app.discord_client())
        await old_client.close()
        await never_started.close()
        await harness.create_lobby("Ann")
        assert "Ann" in harness.board.content

        await harness.env.bot.close()
        assert harness.app.delivery.queues["discord"].sender is None


@pytest.mark.parametrize("language", ["fa", "ru"])
async def test_the_longest_texts_fit_one_message_in_every_language(language):
    async with open_discord_harness() as harness:
        (ann,) = await harness.create_lobby("Ann")
        await ann.click_button(await ann.send_slash_command("settings"), LANGUAGES[language])
        for name, text in (("help", ""), ("rules", "durak"), ("rules", "dos"), ("hand", "")):
            reply_message = await ann.send_slash_command(name, text)
            assert re.search("[ا-یа-я]{3}", reply_message.content) and not reply_message.embeds
