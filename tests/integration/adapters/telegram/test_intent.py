"""A command is executed only if it is recent and its sender wrote it directly."""

import pytest

from bot.commands.limits import MAX_COMMAND_AGE_SECONDS
from bot.features.tables.models import Stage
from tests.support.error_messages import find_error_code

OTHER_BOT = {"id": 5, "is_bot": True, "first_name": "Other"}
INDIRECT_MESSAGE_FIELDS = {
    "forwarded": {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Bob"}},
    "scheduled": {"is_from_offline": True},
    "picked from another bot": {"via_bot": OTHER_BOT},
    "quoted": {"entities": [{"type": "blockquote", "offset": 0, "length": 5}]},
    "shown as code": {"entities": [{"type": "code", "offset": 0, "length": 5}]},
}


@pytest.fixture
async def table(telegram_harness):
    table = await telegram_harness.start_game(*telegram_harness.create_group(2))
    await table.play_move()
    return table


def is_table_unchanged(table):
    state = table.state.table
    return state.stage is Stage.PLAYING and not state.close_reason and len(state.people) == 2


@pytest.mark.parametrize("message_type", INDIRECT_MESSAGE_FIELDS)
async def test_indirect_command_is_ignored(table, message_type):
    host, post_count = table.get_person(0), table.group.post_count
    for line in ("/stop", "/leave"):
        await host.send_command(line, table.group, **INDIRECT_MESSAGE_FIELDS[message_type])
    assert is_table_unchanged(table) and table.group.post_count == post_count


async def test_forwarded_command_and_plain_text_in_private_chat_are_ignored(table):
    await table.get_person(0).send_command("/leave", **INDIRECT_MESSAGE_FIELDS["forwarded"])
    for text in ("stop that", "leave me alone"):
        await table.get_person(0).send_command(text)
    assert is_table_unchanged(table)


async def test_old_command_is_ignored_after_downtime_but_valid_move_is_played(
    telegram_harness, table, get_log_entries
):
    mover, step = table.current_player, table.game.step
    await telegram_harness.stop()
    table.get_person(0).enqueue_command("/stop", table.group)
    mover.enqueue_command(table.format_move_command(table.suggest_move(mover)))
    telegram_harness.clock.time += MAX_COMMAND_AGE_SECONDS + 5
    await telegram_harness.start()
    assert is_table_unchanged(table) and table.game.step > step
    assert len(get_log_entries("old_command")) == 1


@pytest.mark.parametrize("skew", [60, 3600, -60, -3600])
@pytest.mark.parametrize("is_gateway_skewed", [False, True], ids=["the host", "its gateway too"])
async def test_host_clock_skew_does_not_affect_command_age(
    telegram_harness, skew, is_gateway_skewed
):
    telegram, clock = telegram_harness.telegram, telegram_harness.clock
    telegram.now = lambda: clock.now() - skew
    telegram.header_skew = skew * is_gateway_skewed
    await telegram_harness.restart()
    await telegram.create_user("Dina").send_command("hello")
    table = await telegram_harness.start_game(*telegram_harness.create_group(2))
    for _ in range(8):
        await table.play_move(input_method="group")

    sent_at, mover = int(telegram.now()) - 5, table.current_player
    await mover.send_command(table.format_move_command(table.suggest_move(mover)), date=sent_at)
    assert find_error_code(mover.last_message.text) == "too_late"


@pytest.mark.parametrize("line", ["/join!", "/join.", "/JOIN!!!", "/join؟", "/join 🙂", "/join, "])
async def test_punctuation_after_command_is_ignored(telegram_harness, line):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.create_lobby(group, ann)
    await bob.send_command(line, group)
    assert table.get_seat_index(bob) == 1


async def test_a_kick_in_reply_to_a_message_removes_its_sender(telegram_harness):
    group, ann, bob, cyrus = telegram_harness.create_group(3)
    table = await telegram_harness.create_lobby(group, ann, bob, cyrus)
    target_message = group.build_message_json(99, text="hi", **{"from": cyrus.to_json()})
    await ann.send_command("/kick", group, reply_to_message=target_message)
    assert [table.get_seat_index(person) for person in (bob, cyrus)] == [1, None]


async def test_kick_by_username_ignores_matching_display_name(telegram_harness):
    group, ann, bob, cyrus = telegram_harness.create_group(3)
    bob.name, bob.username, cyrus.username = "night_owl", "bobby", "Night_Owl"
    table = await telegram_harness.create_lobby(group, ann, bob, cyrus)
    await ann.send_command("/kick @night_owl", group)
    assert [table.get_seat_index(person) for person in (bob, cyrus)] == [1, None]


async def test_board_and_replies_go_to_comment_thread(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    await ann.send_command("/play", group, message_thread_id=70)
    await bob.send_command("/rules", group, message_thread_id=80)
    assert [message.reply_to_id for message in group.messages] == [70, 80]
    await bob.send_command("/table", group, message_thread_id=80)
    assert [message.reply_to_id for message in group.messages] == [80, 80]


async def test_topic_restriction_error_links_to_allowed_topic(telegram_harness):
    forum, ann = telegram_harness.create_group(1, chat_type="forum")
    forum.admins.append(ann)
    game_topic, other_topic = forum.create_topic(), forum.create_topic()
    await ann.send_command("/settings", forum, topic=game_topic)
    await ann.click_button(
        forum.last_message, next(b for b in forum.last_message.buttons if "here=1" in b.data)
    )
    await ann.send_command("/play", forum, topic=other_topic)
    assert find_error_code(
        ann.last_message.text
    ) == "wrong_channel" and ann.last_message.text.endswith(f"/{game_topic}")
