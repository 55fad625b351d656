"""Conversion of screens to Telegram messages, and of Telegram errors to `SendError` types."""

import pytest

from bot.adapters.telegram import transport
from bot.adapters.telegram.sender import TelegramSender
from bot.commands.message_builder import MessageBuilder
from bot.core import BoldLine, Button, ButtonStyle, Channel, File, PrivateScreen, PublicScreen, User
from bot.delivery.sender import (
    AttachmentRejectedError,
    ChatMigratedError,
    ChatUnreachableError,
    MessageNotFoundError,
    RateLimitError,
    SendError,
    SendPermissionError,
)
from bot.i18n import Translator
from tests.support.telegram.server import InjectedFault, build_rate_limit_fault

PNG = b"\x89PNG one"
ENGLISH = Translator()


@pytest.fixture
async def sender(telegram, telegram_config):
    telegram.rate_limited = False
    async with transport.open_bot(telegram_config) as bot:
        await bot.get_me()
        yield TelegramSender(bot)


@pytest.fixture
def ann(telegram):
    return telegram.create_user("Ann")


@pytest.fixture
def group(telegram, ann):
    return telegram.create_group("Friends", ann, chat_type="group")


def build_board_screen(group, *lines, topic="", **content):
    return PublicScreen(
        address=Channel("telegram", str(group.id), str(topic)), lines=lines, **content
    )


def build_hand_screen(person, *lines, **content):
    return PrivateScreen(address=User("telegram", str(person.id)), lines=lines, **content)


@pytest.mark.parametrize("text", ["<b>x", "a & b &amp; c", '<a href="tg://x">x</a>', "[a](b) _a_"])
async def test_markup_in_screen_is_escaped(sender, ann, text):
    await sender.post_message(build_hand_screen(ann, text, BoldLine(text), title=text), None)
    assert ann.last_message.text == "\n".join([text] * 3)
    assert ann.last_message.links == ()


def build_mention_screen(group, user, name, translate=ENGLISH, **content):
    message = MessageBuilder(translate, **content)
    message.lines = [translate("{name} to attack.", name=message.mark_span(name, user))]
    return message.build_public(build_board_screen(group).address)


async def test_title_is_linked_and_mention_notifies(sender, ann, group):
    content = {"title": "Durak", "link": "https://t.me/c/1/2", "should_notify": True}
    await sender.post_message(
        build_mention_screen(group, build_hand_screen(ann).address, "<Ann>", **content), None
    )
    assert group.last_message.text == "Durak\n<Ann> to attack."
    assert group.last_message.links == ("https://t.me/c/1/2", f"tg://user?id={ann.id}")
    assert group.last_message.notifies


async def test_latin_mention_keeps_persian_line_right_to_left(sender, ann, group):
    await sender.post_message(
        build_mention_screen(group, build_hand_screen(ann).address, "Ann", Translator("fa")), None
    )
    assert group.last_message.text.startswith("\u200f") and group.last_message.links


async def test_user_on_another_platform_is_named_but_not_mentioned(sender, group):
    await sender.post_message(build_mention_screen(group, User("discord", "1001"), "Dee"), None)
    assert (group.last_message.text, group.last_message.links, group.last_message.notifies) == (
        "Dee to attack.",
        (),
        False,
    )


async def test_buttons_keep_their_rows_and_only_enabled_ones_their_colour(sender, ann):
    cards = (
        Button("7♣", "a", style=ButtonStyle.BLUE),
        Button("8♣", "b", style=ButtonStyle.BLUE, enabled=False),
    )
    action_buttons = (
        Button("Take", "c", style=ButtonStyle.RED),
        Button("Group", url="https://t.me/c/1/2"),
    )
    await sender.post_message(build_hand_screen(ann, "Go", rows=(cards, action_buttons)), None)
    assert [[(b.data or b.url, b.style) for b in row] for row in ann.last_message.rows] == [
        [("a", "primary"), ("b", "")],
        [("c", "danger"), ("https://t.me/c/1/2", "")],
    ]


async def test_text_can_be_edited_into_photo_but_not_back(sender, ann):
    message = await sender.post_message(build_hand_screen(ann, "Lobby"), None)
    await sender.edit_message(message, build_hand_screen(ann, "Dealt"), PNG)
    assert [(m.text, m.photo) for m in ann.messages] == [("Dealt", PNG)]
    with pytest.raises(MessageNotFoundError):
        await sender.edit_message(message, build_hand_screen(ann, "Pictures"), None)


async def test_long_caption_rejects_picture_and_oversized_text_is_truncated(sender, ann):
    await sender.post_message(build_hand_screen(ann, "<" * 1024), PNG)
    with pytest.raises(AttachmentRejectedError):
        await sender.post_message(build_hand_screen(ann, "🔴" * 513), PNG)
    await sender.post_message(build_hand_screen(ann, BoldLine("🔴" * 3000), "more"), None)
    assert ann.last_message.text == "🔴" * 2047 + "…"


async def test_file_is_sent_as_document(sender, group):
    await sender.post_message(
        build_board_screen(group, "The last game", file=File("durak.json", b"{}")), None
    )
    assert (group.last_message.text, group.last_message.file) == (
        "The last game",
        ("durak.json", b"{}"),
    )


async def test_an_edit_that_changes_nothing_and_a_second_delete_succeed(sender, ann):
    screen = build_hand_screen(ann, "Same")
    message = await sender.post_message(screen, None)
    await sender.edit_message(message, screen, None)
    await sender.delete_message(screen.address, message)
    await sender.delete_message(screen.address, message)
    assert ann.messages == []
    with pytest.raises(MessageNotFoundError):
        await sender.edit_message(message, screen, None)


async def test_a_message_too_old_to_delete_loses_its_buttons(sender, ann, clock):
    screen = build_hand_screen(ann, "Old", rows=((Button("Take", "t"),),))
    message = await sender.post_message(screen, None)
    clock.time += 49 * 3600
    await sender.delete_message(screen.address, message)
    assert ann.last_message.rows == ()


async def test_a_hand_is_never_edited_over_a_message_of_another_chat(sender, ann, group):
    message = await sender.post_message(build_board_screen(group, "Board"), None)
    await sender.post_message(build_hand_screen(ann, "Hello"), None)
    with pytest.raises(MessageNotFoundError):
        await sender.edit_message(message, build_hand_screen(ann, "7♣"), None)
    await sender.delete_message(build_hand_screen(ann).address, message)
    assert (group.last_message.text, ann.last_message.text) == ("Board", "Hello")


async def test_closed_chats_are_unreachable(telegram, sender, ann, group):
    ann.has_blocked_bot, group.has_bot = True, False
    stranger, forum = (
        telegram.create_user("Bob", started=False),
        telegram.create_group("F", chat_type="forum"),
    )
    unknown = PrivateScreen(address=User("telegram", "7"), title="x")
    screens = (
        build_hand_screen(ann, "x"),
        build_hand_screen(stranger, "x"),
        unknown,
        build_board_screen(group, "x"),
    )
    for screen in (*screens, build_board_screen(forum, "x", topic=5)):
        with pytest.raises(ChatUnreachableError):
            await sender.post_message(screen, None)


async def test_upgraded_group_raises_with_new_chat_id(sender, group):
    supergroup = await group.migrate_to_supergroup(notify_bot=False)
    with pytest.raises(ChatMigratedError) as raised:
        await sender.post_message(build_board_screen(group, "x"), None)
    assert raised.value.new_group_id == str(supergroup.id)


async def test_429_raises_with_retry_delay(telegram, sender, ann):
    telegram.inject_fault("sendMessage", build_rate_limit_fault(17))
    with pytest.raises(RateLimitError) as raised:
        await sender.post_message(build_hand_screen(ann, "x"), None)
    assert raised.value.seconds == 17


@pytest.mark.parametrize(
    ("error", "expected_type"),
    [
        (InjectedFault(), SendError),
        (InjectedFault(500, "Internal Server Error"), SendError),
        (InjectedFault(hangs=True), SendError),
        (InjectedFault(403, "Access denied by the gateway"), SendError),
        (InjectedFault(400, "Bad Request: something new"), SendError),
        (
            InjectedFault(400, "Bad Request: not enough rights to send photos to the chat"),
            AttachmentRejectedError,
        ),
        (InjectedFault(400, "Bad Request: IMAGE_PROCESS_FAILED"), AttachmentRejectedError),
        (
            InjectedFault(400, "Bad Request: not enough rights to send text messages"),
            SendPermissionError,
        ),
        (InjectedFault(400, "Bad Request: TOPIC_CLOSED"), SendPermissionError),
        (InjectedFault(400, "Bad Request: have no write access to the chat"), SendPermissionError),
        (InjectedFault(403, "Forbidden: something new"), SendError),
        (InjectedFault(403, "Forbidden: user is deactivated"), ChatUnreachableError),
    ],
)
async def test_telegram_error_maps_to_send_error_type(
    telegram, sender, ann, monkeypatch, error, expected_type
):
    if error.hangs:
        monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 0.05)
    telegram.inject_fault("sendPhoto", error)
    with pytest.raises(SendError) as raised:
        await sender.post_message(build_hand_screen(ann, "x"), PNG)
    assert type(raised.value) is expected_type
