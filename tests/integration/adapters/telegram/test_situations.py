"""Error handling and edge cases that are specific to Telegram."""

import pytest

from bot.adapters.telegram import check_token
from bot.features.tables.models import CloseReason
from bot.games.card_text import format_card
from tests.support.error_messages import find_error_code
from tests.support.leak_checks import find_cards


@pytest.fixture
async def table(telegram_harness):
    """Yield a game of Ann (host), Bob and Cyrus after one move, with Dina as an admin."""
    group, *players, dina = telegram_harness.create_group(4, chat_type="group")
    group.admins.append(dina)
    table = await telegram_harness.start_game(group, *players)
    await table.play_move()
    yield table
    table.assert_no_leaks()


def shows_hand(table, person, text):
    return all(format_card(card) in text for card in table.game.hands[table.get_seat_index(person)])


async def test_group_added_by_link_is_greeted_once(telegram_harness, telegram_config):
    group, ann = telegram_harness.create_group(1, has_bot=False)
    payload = (await check_token(telegram_config)).invite_url.partition("=")[2]
    await group.add_bot(ann)
    await ann.send_command(f"/start@DurakDosBot {payload}", group)
    assert group.post_count == 1
    assert {"English", "فارسی", "Play Durak", "Learn DOS"} <= {
        button.label.removeprefix("✓ ") for button in group.last_message.buttons
    }


async def test_learn_starts_private_tutorial_for_new_user(telegram_harness):
    group, ann = telegram_harness.create_group(1, has_bot=False)
    ann.has_started_bot = False
    await group.add_bot(ann)
    await ann.open_start_link((await ann.click_button(group.last_message, "Learn Durak")).url)
    await telegram_harness.get_latest_table(ann).play_to_end()
    assert "That is the whole game" in ann.last_message.text
    assert group.post_count == 1


async def test_join_opens_private_chat_for_new_user_and_deal_waits(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    bob.has_started_bot = False
    table = await telegram_harness.create_lobby(group, ann)
    url = (await table.click_button(bob, "Join")).url
    assert "⏳ Bob" in table.board.text
    answer = (await table.click_button(ann, "Deal")).text
    assert find_error_code(answer) == "not_ready" and "Bob" in answer
    await bob.open_start_link(url)
    assert "✅ Bob" in table.board.text
    await table.click_button(ann, "Deal")
    assert shows_hand(table, bob, bob.last_message.text)
    assert len(bob.messages) == 1


async def test_join_link_rejects_other_users_with_reason(telegram_harness):
    group, ann, bob, cyrus, dina = telegram_harness.create_group(4)
    table = await telegram_harness.create_lobby(group, ann, cyrus)
    bob.has_started_bot = False
    url = (await table.click_button(bob, "Join")).url
    await dina.open_start_link(url)
    assert find_error_code(dina.last_message.text) == "link_not_yours"
    await ann.send_command("/kick bob", group)
    await bob.open_start_link(url)
    assert find_error_code(bob.last_message.text) == "kicked"
    await table.click_button(ann, "Deal")
    await dina.open_start_link(url)
    assert find_error_code(dina.last_message.text) == "already_dealt"
    assert len(table.state.table.seats) == 2


async def test_player_who_blocks_bot_keeps_playing_with_private_hand(telegram_harness, table):
    group, blocking_player = table.group, table.current_player
    await blocking_player.block_bot()
    await table.play_move(blocking_player, input_method="group")
    answer = await table.click_button(blocking_player, "My hand")
    assert answer.is_alert
    assert shows_hand(table, blocking_player, answer.text)

    while table.current_player is not blocking_player:
        await table.play_move()
    await telegram_harness.advance_time(25)
    assert (group.last_message.links, group.last_message.notifies) == (
        (f"tg://user?id={blocking_player.id}",),
        True,
    )
    await table.play_move(blocking_player, input_method="group")
    assert not any("🔔" in message.text for message in group.messages)

    await blocking_player.unblock_bot()
    assert shows_hand(table, blocking_player, table.get_hand(blocking_player).text)


async def test_my_hand_reposts_hand_at_bottom_of_private_chat(table):
    ann = table.get_person(0)
    await ann.send_command("/help")
    await ann.open_start_link((await table.click_button(ann, "My hand")).url)
    assert shows_hand(table, ann, ann.last_message.text)
    assert sum("Your cards:" in message.text for message in ann.messages) == 1


async def test_reminder_notifies_once_and_is_deleted_after_move(telegram_harness, table):
    await table.play_move()
    mover = table.current_player
    await telegram_harness.advance_time(45)
    assert [message.notifies for message in mover.messages] == [False, True]
    await table.play_move(mover)
    assert len(mover.messages) == 1


async def test_replies_in_group_do_not_leak_hand(table):
    group, defender = table.group, table.current_player
    hand = table.game.hands[table.get_seat_index(defender)]
    unplayable_card = next(
        c for c in hand if all(c not in m.cards for m in table.game.legal_moves(1))
    )
    commands = (
        "/hand",
        "/hint",
        "/replay",
        "/defend",
        f"/defend {unplayable_card}",
        f"/defend {table.game.table[0][0]}",
    )
    for text in commands:
        await defender.send_command(text, group)
    assert group.post_count == 1
    assert defender.last_message.notifies

    await defender.block_bot()
    for text in commands[3:]:
        await defender.send_command(text, group)
    answers = {(message.text, message.rows) for message in group.messages[1:]}
    assert (group.post_count, len(answers)) == (4, 1)
    assert not find_cards(group.last_message.text)


async def test_repeated_and_spectator_callbacks_have_no_effect(telegram_harness, table):
    mover, spectator = table.current_player, table.group.admins[0]
    hand, button = (
        table.get_hand(mover),
        await table.find_move_button(mover, table.suggest_move(mover)),
    )
    await mover.click_button(hand, button)
    step, post_count = table.game.step, telegram_harness.telegram.call_counts["sendMessage"]
    answers = [mover.enqueue_click(hand, button) for _ in range(20)]
    await telegram_harness.wait_for_answers(
        [*answers, spectator_answer := spectator.enqueue_click(table.board, "My hand")]
    )
    assert not any(answer.text for answer in answers), "a repeated callback must not get an error"
    assert find_error_code(spectator_answer.text) == "not_seated"
    assert (table.game.step, telegram_harness.telegram.call_counts["sendMessage"]) == (
        step,
        post_count,
    )


async def test_concurrent_duplicate_callbacks_apply_once(telegram_harness):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.create_lobby(group, ann)
    await telegram_harness.wait_for_answers(
        [bob.enqueue_click(table.board, "Join") for _ in range(2)]
    )
    assert len(table.state.table.seats) == 2
    answers = [person.enqueue_click(table.board, "Deal") for person in (ann, bob)]
    await telegram_harness.wait_for_answers(answers)
    assert sorted(bool(answer.text) for answer in answers) == [False, True]
    mover = table.current_player
    button = await table.find_move_button(mover, table.suggest_move(mover))
    await telegram_harness.wait_for_answers(
        [mover.enqueue_click(table.get_hand(mover), button) for _ in range(2)]
    )
    assert table.state.table.seats[table.get_seat_index(mover)].activity.move_count == 1


async def test_a_hand_twenty_minutes_old_still_works(telegram_harness):
    await telegram_harness.restart(turn_seconds=0)
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob)
    await telegram_harness.advance_time(20 * 60)
    await table.play_move()


async def test_a_defender_who_leaves_the_group_is_replaced_by_a_computer(table):
    defender = table.current_player
    await defender.leave_group(table.group)
    assert f"A computer plays for {defender.name}" in table.board.text
    await table.play_to_end()
    assert "left the game" in table.board.text
    assert table.group.post_count == 2


async def test_admin_can_stop_game_but_spectator_cannot(telegram_harness, table):
    spectator = telegram_harness.telegram.create_user("Egor", started=False)
    await spectator.send_command("/stop", table.group)
    assert find_error_code(table.group.last_message.text) == "not_host_or_admin"
    await table.group.admins[0].send_command("/stop", table.group)
    assert table.state.table.close_reason is CloseReason.STOPPED
    assert table.board.rows == ()


async def test_an_anonymous_admin_can_stop_but_not_join(telegram_harness, table):
    group, admin = table.group, table.group.admins[0]
    await admin.send_command("/stop", group, as_chat="channel")
    assert table.state.table.close_reason is None
    await admin.send_command("/stop", group, as_chat="group")
    assert table.state.table.close_reason is CloseReason.STOPPED
    lobby = await telegram_harness.create_lobby(group, table.get_person(0))
    await admin.send_command("/join", group, as_chat="group")
    assert find_error_code(group.last_message.text) == "anonymous"
    assert len(lobby.state.table.seats) == 1
    assert admin.history == []


async def test_two_topics_and_general_each_keep_their_own_game(telegram_harness):
    forum, *players = telegram_harness.create_group(6, chat_type="forum")
    topics = [forum.create_topic(), forum.create_topic(), None]
    pairs = zip(players[::2], players[1::2], topics, strict=True)
    tables = [
        await telegram_harness.start_game(forum, host, guest, topic=topic)
        for host, guest, topic in pairs
    ]
    await tables[1].play_move(input_method="group")
    assert [table.board.topic for table in tables] == topics
    assert [table.game.step > 0 for table in tables] == [False, True, False]
    await players[0].send_command("/help", forum, topic=topics[0])
    assert forum.last_message.topic == topics[0]


async def test_deleted_topic_closes_only_its_table(telegram_harness):
    forum, ann, bob = telegram_harness.create_group(2, chat_type="forum")
    topic = forum.create_topic()
    topic_table = await telegram_harness.start_game(forum, ann, bob, topic=topic)
    other_table = await telegram_harness.start_game(forum, ann, bob)
    forum.topics.clear()
    topic_table.board.delete()
    await topic_table.play_move()
    assert topic_table.state.table.close_reason is CloseReason.REMOVED
    await other_table.play_move()


async def test_player_at_two_tables_is_asked_to_select_table_for_move(telegram_harness):
    (first_group, ann, bob), second_group = (
        telegram_harness.create_group(2),
        telegram_harness.telegram.create_group("Work"),
    )
    tables = [
        await telegram_harness.start_game(group, ann, bob) for group in (first_group, second_group)
    ]
    for table in tables:
        while table.current_player is not ann or table.game.table:
            await table.move()
    steps = [table.game.step for table in tables]
    await ann.send_command("/attack")
    assert "1. Durak · Friends\n2. Durak · Work" in ann.last_message.text
    await ann.click_button(ann.last_message, "2. ")
    assert [t.game.step > step for t, step in zip(tables, steps, strict=True)] == [False, True]


@pytest.mark.parametrize("is_notified", [True, False], ids=["notified", "detected on send"])
async def test_supergroup_migration_preserves_table_results_and_settings(
    telegram_harness, is_notified
):
    old_group, ann, bob = telegram_harness.create_group(2, chat_type="group")
    first = await telegram_harness.start_game(
        old_group, ann, bob, game="dos", setup_labels=["1 round"]
    )
    await first.play_to_end()
    table = await first.start_rematch(ann)
    table.group = supergroup = await old_group.migrate_to_supergroup(notify_bot=is_notified)
    await table.play_move()
    await table.play_move(input_method="group")
    assert supergroup.post_count == 1
    assert f"Stock: {len(table.game.stock)}" in table.board.text
    await ann.send_command("/leaderboard dos", supergroup)
    assert supergroup.last_message.text.count("1 game") == 2
    await ann.send_command("/stop", supergroup)
    assert (
        (await telegram_harness.create_lobby(supergroup, ann, game="")).state.table.settings.rules
        == first.state.table.settings.rules
        != {}
    )


@pytest.mark.parametrize(
    "name",
    ["<b>x", "@everyone", "[a](b)", "_a_", "\u3164", "😀" * 64, "\u202eevil", "t.me/spam", "/stop"],
)
async def test_name_cannot_inject_mention_link_or_direction_override(telegram_harness, name):
    player, same_name_player = (
        telegram_harness.telegram.create_user(name),
        telegram_harness.telegram.create_user(name),
    )
    group = telegram_harness.telegram.create_group(
        name, player, same_name_player, chat_type="group"
    )
    table = await telegram_harness.start_game(group, player, same_name_player)
    await table.play_move()
    await player.send_command("/stats", group)
    await player.send_command(f"/attack {name}")
    for message in (*group.history, *player.history):
        assert not getattr(message, "links", ())
        assert "\u202e" not in message.text
    seats = [line.partition(" · ")[0] for line in table.board.text.splitlines() if "cards" in line]
    assert len(set(seats[:2]) - {""}) == 2
    if name in ("<b>x", "[a](b)", "_a_"):
        assert name in table.board.text


async def test_a_persian_table_keeps_every_line_right_to_left(telegram_harness):
    ann, bob = (
        telegram_harness.telegram.create_user("Ann", locale="fa"),
        telegram_harness.telegram.create_user("Bob"),
    )
    table = await telegram_harness.start_game(
        telegram_harness.telegram.create_group("Friends"), ann, bob
    )
    await table.play_move()
    for message in (table.board, table.get_hand(ann)):
        assert all(line.isascii() or line[0] == "\u200f" for line in message.text.splitlines())
    assert "\u2068Ann\u2069" in table.board.text


async def test_command_of_4000_characters_is_rejected(table):
    step, mover = table.game.step, table.current_player
    await mover.send_command("/defend " + "7c " * 1330)
    assert find_error_code(mover.last_message.text) == "too_long"
    assert table.game.step == step


async def test_error_sent_to_private_chat_names_its_group(telegram_harness):
    group, ann = telegram_harness.create_group(1)
    await ann.send_command("/deal", group)
    assert (
        ann.last_message.text.startswith("Friends\n")
        and find_error_code(ann.last_message.text) == "no_table"
    )


@pytest.mark.parametrize("game", ["durak", "dos"])
async def test_largest_hand_or_row_is_fully_shown_with_reachable_moves(telegram_harness, game):
    group, ann, bob = telegram_harness.create_group(2)
    table = await telegram_harness.start_game(group, ann, bob, game=game)
    while len(table.game.row if game == "dos" else table.game.hands[0]) < 26:
        legal = table.game.legal_moves(table.get_seat_index(table.current_player))
        accumulates_cards = table.current_player is ann or game == "dos"
        preferred_verbs = ("take", "pass", "draw", "lay") if accumulates_cards else ("attack",)
        await table.play_move(
            move=next((move for move in legal if move.verb in preferred_verbs), None),
            input_method="private",
        )
    for person in (ann, bob):
        assert shows_hand(table, person, table.get_hand(person).text)
    legal = table.game.legal_moves(table.get_seat_index(table.current_player))
    for move in legal[:: max(1, len(legal) // 4)]:  # tests/unit/games checks every move.
        assert await table.find_move_button(table.current_player, move)
